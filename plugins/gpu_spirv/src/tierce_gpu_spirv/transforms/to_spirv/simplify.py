"""A module with any ops that a kernel may hold in; only those that `ToSPIRV` has a form for out."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial, reduce
from typing import Any

import tierce
from tierce import builtin, ir
from tierce.rewrite import Builder
from tierce_gpu.dialects import gpu
from tierce_gpu.transforms.device_code.arguments import positions
from tierce_gpu_spirv.dialects import spirv
from tierce_gpu_spirv.transforms.to_spirv.emitter import is_held_as_bits
from tierce_std.dialects import arith, math, memref
from tierce_std.transforms.approximation.expansion import approximate_math
from tierce_std.transforms.arith.formulas import Emitter, Term
from tierce_std.transforms.arith.rounding import expand_rounding_mode
from tierce_vector.dialects import vector

_IN_SINGLE = {"exp", "exp2", "expm1", "tanh", "erf", "log", "log2", "log1p", "atan", "rsqrt", "ipowi"}
"""The functions whose polynomials need no f64 for an f32."""
_EXACT_IN_OPENCL = {"exp", "log", "sin", "cos", "asin", "acos", "sinh", "cosh", "asinh", "acosh", "rsqrt"}
"""The functions that OpenCL promises within 4 ULP."""


def simplify(holder: builtin.Module, target: spirv.TargetEnv) -> None:
    if passes := _passes_for({op.name for op in holder.walk()}):
        tierce.run_pipeline(holder, ",".join(passes))
    for op in holder.walk():
        if (expand := _EXPANSIONS.get(type(op))) and (values := expand(op, Builder.ahead_of(op))):
            for result, value in zip(op.results, values, strict=True):
                result.replace_uses(value)
            op.erase()
    has_doubles = target.has("Float64") and target.has("Int64")
    for op in holder.walk():
        dialect, _, name = op.name.partition(".")
        is_exact = target.is_kernel and name in _EXACT_IN_OPENCL
        if dialect == math.dialect.name and not is_exact and (has_doubles or name in _IN_SINGLE):
            approximate_math(op)
    tierce.run_pipeline(holder, "arith-expand")


def _passes_for(names: set[str]) -> list[str]:
    """Only those that have work to do on ops of these names."""
    dialects, passes = {name.partition(".")[0] for name in names}, []
    if "func.call" in names:
        passes.append("inline")
    if "scf.forall" in names:
        passes.append("scf-forall-to-for")
    if "vector" in dialects:
        passes += ["lower-affine", "lower-vector"]
    if passes or dialects & {"memref", "affine"}:
        passes += ["expand-strided-metadata", "lower-affine"]
    return passes


# `arith-expand` computes with the floats that SPIR-V lacks, but only in the ops of arith and math.


def _fma(op: vector.FMA, b: Builder) -> list[ir.Value]:
    return [b.insert(math.Fma(*op.operands)).result]


def _reduction(op: vector.Reduction, b: Builder) -> list[ir.Value] | None:
    if not is_held_as_bits(op.result.type):
        return None
    source, *start = op.operands
    lanes = [b(vector.Extract.build(source, position)) for position in positions(source.type)]
    return [reduce(partial(vector.combine, b, op.kind), start + lanes)]


def _subgroup_reduce(op: gpu.SubgroupReduce, b: Builder) -> list[ir.Value] | None:
    if not is_held_as_bits(op.result.type):
        return None
    narrow = Term(Emitter(b), op.value)
    wide = narrow.resized(ir.f32).value
    total = narrow.emit(op.create([wide], [wide.type], dict(op.attributes)))
    return [total.resized(narrow.element).value]


def _atomic(op: memref.AtomicRMW, b: Builder) -> list[ir.Value] | None:
    if not is_held_as_bits(op.result.type) or op.kind == "assign":
        return None
    generic = b.insert(memref.GenericAtomicRMW.build(op.memref, op.indices))
    kind = {"addf": "add", "mulf": "mul"}.get(op.kind, op.kind)
    with b.at(body := generic.atomic_body.block):
        b.insert(memref.AtomicYield(vector.combine(b, kind, body.arguments[0], op.value)))
    return [generic.result]


def _sine_and_cosine(op: math.Sincos, b: Builder) -> list[ir.Value] | None:
    if not is_held_as_bits(op.operands[0].type):
        return None
    return [b.insert(kind(*op.operands)).result for kind in (math.Sin, math.Cos)]


def _directed_rounding(op: arith.TruncF, b: Builder) -> list[ir.Value] | None:
    """SPIR-V's own rounding modes are for few targets."""
    rounded = None if is_held_as_bits(op.result.type) else expand_rounding_mode(op, b)
    return [rounded] if rounded else None


_EXPANSIONS: dict[type[ir.Operation], Callable[[Any, Builder], list[ir.Value] | None]] = {
    vector.FMA: _fma,
    vector.Reduction: _reduction,
    gpu.SubgroupReduce: _subgroup_reduce,
    memref.AtomicRMW: _atomic,
    math.Sincos: _sine_and_cosine,
    arith.TruncF: _directed_rounding,
}
"""`fn(op, b)` inserts what computes an op's results and gives those, or gives None if the op may stay."""
