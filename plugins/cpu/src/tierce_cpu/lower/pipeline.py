"""The pipelines `cpu-lower` and `test-lower-to-llvm`."""


def lower(*, cpu: str = "") -> str:
    from tierce_cpu.machine import describe

    passes = [
        "cpu-rename-definitions",
        "cpu-outline-tasks",
        "lower-vector",
        "lower-affine",
        "arith-expand",
        f"math-polynomial-approximation{{outline ldexp={describe(cpu or None).has_scale}}}",
        "cpu-bound-stack",
        "cpu-lower-assertions",
        "convert-scf-to-cf",
        "convert-to-llvm{allocate=tierce_allocate free=tierce_free}",
        "cpu-dispatch-tasks",
    ]
    return ",".join(passes)


def lower_plainly(*, reassociate_fp_reductions: bool = False) -> str:
    """Unlike `cpu-lower`, it leaves no call of tierce's runtime."""
    vectors = f"convert-vector-to-llvm{{reassociate-fp-reductions={reassociate_fp_reductions}}}"
    loops = "convert-linalg-to-loops,lower-vector,lower-affine,arith-expand,convert-scf-to-cf"
    return f"{loops},canonicalize,cse,{vectors},convert-to-llvm,reconcile-unrealized-casts"
