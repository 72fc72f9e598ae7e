"""Which ops of a program a device can run, and where they may be launched from. The rest stays on the host."""

from __future__ import annotations

from collections.abc import Iterator

from tierce import ir
from tierce.backend import COLD
from tierce.effects import is_pure
from tierce.ir import Value
from tierce.rewrite import constant_int
from tierce_gpu.dialects import gpu
from tierce_gpu.schedule.code import indices
from tierce_gpu.schedule.code.bodies import LOOKUPS
from tierce_linalg.dialects import linalg
from tierce_linalg.transforms.analysis import generics, independence
from tierce_std.dialects import affine, cf, func, memref, scf
from tierce_std.transforms.checks import REPORT_VALUE
from tierce_tensor.dialects import tensor

_DIALECTS = ("arith.", "math.", "index.", "ub.")
_FLOW = (scf.If, scf.For, scf.While, scf.Yield, scf.Condition, linalg.Index, linalg.Yield, cf.Assert)
_NO_LAUNCH_INSIDE = (linalg.Structured, gpu.Launch, scf.Forall, scf.Parallel, tensor.Pad)


def host_functions(op: ir.Operation) -> list[func.Func]:
    """Those whose work goes to the device. What runs once, at load, is not worth compiling kernels for."""
    return [each for each in op.walk(func.Func) if COLD not in each.attributes and not each.enclosing(gpu.Module)]


def host_ops(op: ir.Operation) -> Iterator[ir.Operation]:
    """The ops that could be launched from where they stand, in order."""
    for inner in (inner for region in op.regions for block in region.blocks for inner in block.ops):
        yield inner
        if inner.regions and not isinstance(inner, _NO_LAUNCH_INSIDE):
            yield from host_ops(inner)


def _is_storable(type: ir.Type) -> bool:
    """Whether a device's buffers can hold it."""
    if isinstance(type, ir.IntegerType):
        return type.width in (1, 8, 16, 32, 64) and not type.signedness
    return type in (ir.f16, ir.bf16, ir.f32, ir.f64)


def is_array(type: ir.Type) -> bool:
    if isinstance(type, ir.MemRefType):
        return type.strided() is not None and type.memory_space is None and _is_storable(type.element)
    return isinstance(type, ir.TensorType) and type.encoding is None and _is_storable(type.element)


def _is_scalar(value: Value) -> bool:
    return value.type is ir.index or _is_storable(value.type)


def _can_run_inside(generic: linalg.Generic, op: ir.Operation) -> bool:
    scalars = op.operands
    if isinstance(op, (*LOOKUPS, tensor.Dim, memref.Dim)):
        array, scalars = op.operands[0], op.operands[1:]
        is_known = is_array(array.type) and not generic.defines(array)
        is_known = is_known and (isinstance(op, LOOKUPS) or constant_int(scalars[0]) in range(array.type.rank))
    elif isinstance(op, affine.Apply):
        is_known = indices.can_evaluate(op.map)
    elif isinstance(op, func.Call):
        is_known = op.callee == REPORT_VALUE
    else:
        is_known = isinstance(op, _FLOW) or op.name.startswith(_DIALECTS)
    return is_known and all(map(_is_scalar, (*scalars, *op.results)))


def _can_run(op: linalg.Generic) -> bool:
    """Whether a kernel can compute its body and reach its operands."""
    return (
        all(_can_run_inside(op, inner) for inner in op.walk()[1:])
        and all(is_array(value.type) or _is_scalar(value) for value in op.operands)
        and all(map(indices.can_evaluate, op.indexing_maps))
    )


def is_harmless(op: linalg.Generic) -> bool:
    """Whether its body may run on any values."""
    return all(is_pure(inner) or isinstance(inner, (*LOOKUPS, linalg.Index)) for inner in op.body.block.ops[:-1])


def is_whole(op: ir.Operation | ir.Block) -> bool:
    """Whether it is a generic on tensors that a device can run, and that gives every element of its results."""
    if not generics.on_tensors(op):
        return False
    parallel = generics.parallel_dims(op)
    maps = [map.positions() for map in op.init_maps]
    return all(loops is not None and sorted(loops) == parallel for loops in maps) and _can_run(op)


def is_launchable(op: linalg.Generic) -> bool:
    """Whether a generic on memrefs gives the same with its parallel loops in any order."""
    fits = independence.is_strided(op) and bool(op.inits) and independence.writes_each_once(op)
    return fits and not independence.possible_overlaps(op) and _can_run(op)
