"""What tierce-llvm provides, as names and import paths for the plugin registry."""

from tierce.manifest import Entry, Extension, Level, hookimpl

_PASSES = {
    "convert-to-llvm": ("Convert every op that has a lowering to the llvm dialect", "convert_to_llvm"),
    "convert-arith-to-llvm": ("Convert arith to the llvm dialect", "convert_arith"),
    "convert-cf-to-llvm": ("Convert branches and assertions to the llvm dialect", "convert_cf"),
    "convert-func-to-llvm": ("Convert functions and calls to the llvm dialect", "convert_func"),
    "convert-index-to-llvm": ("Convert index to the llvm dialect", "convert_index"),
    "convert-math-to-funcs": ("Convert math.ipowi and fpowi, and ctlz if asked", "convert_math_to_funcs"),
    "convert-math-to-libm": ("Convert math ops to calls of the C library", "convert_math_to_libm"),
    "convert-math-to-llvm": ("Convert math to intrinsics, or else to calls of the C library", "convert_math"),
    "convert-ub-to-llvm": ("Convert ub to the llvm dialect", "convert_ub"),
    "convert-vector-to-llvm": ("Lower vector ops and convert them to the llvm dialect", "convert_vector"),
    "finalize-memref-to-llvm": ("Convert memref to the llvm dialect", "finalize_memref"),
    "llvm-request-c-wrappers": ("Ask for a C interface to each function", "request_c_wrappers"),
}
_LOWERINGS = {
    **{dialect: [dialect] for dialect in ("arith", "builtin", "cf", "func", "index", "math", "ub")},
    "llvm": ["matrices"],
    "memref": ["memref.buffers", "memref.copies", "memref.elements", "memref.globals", "memref.views"],
    "vector": ["vector.arithmetic", "vector.lanes", "vector.memory", "vector.printing"],
}
"""For each dialect, the modules of `transforms.to_llvm` that lower its ops."""


@hookimpl
def tierce_dialects() -> list[Entry]:
    return [Entry("llvm", "The part of LLVM IR that computes", "tierce_llvm.dialects.llvm:dialect")]


@hookimpl
def tierce_passes() -> list[Entry]:
    return [Entry(name, summary, f"tierce_llvm.transforms.passes:{path}") for name, (summary, path) in _PASSES.items()]


@hookimpl
def tierce_extensions() -> list[Extension]:
    return [Extension("promotable", "llvm", "tierce_llvm.transforms.promotion")] + [
        Extension("to-llvm", dialect, f"tierce_llvm.transforms.to_llvm.{module}")
        for dialect, modules in _LOWERINGS.items()
        for module in modules
    ]


@hookimpl
def tierce_levels() -> list[Level]:
    takes = "builtin llvm func arith math index ub cf memref"
    return [Level("llvm", takes, "convert-to-llvm,reconcile-unrealized-casts", "llvm", "to-llvm")]
