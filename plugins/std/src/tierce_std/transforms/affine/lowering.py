"""From affine ops to arith, scf and memref ops."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from tierce import ir
from tierce.interfaces import Interface
from tierce.rewrite import Builder
from tierce_std.dialects import affine, arith, indexing, memref, scf
from tierce_std.dialects.indexing import Solver
from tierce_std.dialects.mixed import as_value

PlainAccess = Interface[Callable[[Any, Sequence[ir.Value]], ir.Operation]]("plain-access")
"""`fn(op, indices)` makes the op that does what an affine access does, with its subscripts as values."""

PlainAccess.register(affine.Load)(lambda op, indices: memref.Load(op.memref, indices))
PlainAccess.register(affine.Store)(lambda op, indices: memref.Store(op.value, op.memref, indices))
PlainAccess.register(affine.Prefetch)(
    lambda op, indices: memref.Prefetch(op.memref, indices, op.is_write, op.locality_hint, op.is_data_cache)
)


class Reduction(NamedTuple):
    op: type[ir.Operation]
    identity: float

    def start(self, b: Builder, type: ir.Type) -> ir.Value:
        element = ir.element_type(type)
        value = element.format.clamp(self.identity) if isinstance(element, ir.FloatType) else self.identity
        return arith.constant(b, value, type)


REDUCTIONS = {
    "addf": Reduction(arith.AddF, 0.0),
    "mulf": Reduction(arith.MulF, 1.0),
    "maximumf": Reduction(arith.MaximumF, -math.inf),
    "minimumf": Reduction(arith.MinimumF, math.inf),
    "addi": Reduction(arith.AddI, 0),
    "muli": Reduction(arith.MulI, 1),
    "andi": Reduction(arith.AndI, -1),
    "ori": Reduction(arith.OrI, 0),
}
"""By the kinds of `affine.parallel`. Its integer minima and maxima take types that arith does not."""


def _move_body(b: Builder, region: ir.Region, terminator: Callable[[Sequence[ir.Value]], ir.Operation]) -> ir.Region:
    for block in region.blocks:
        old = block.terminator
        with b.before(old):
            b.insert(terminator(old.operands))
        old.erase()
    return region.take()


def _own_attributes(op: ir.Operation) -> dict[str, ir.Attribute]:
    return {key: value for key, value in op.attributes.items() if key not in op.definition.property_keys}


def _bounds(b: Builder, loop: affine.Range, solver: Solver) -> tuple[ir.Value, ir.Value, ir.Value]:
    lower = indexing.expand_extremum(b, affine.Max, *loop.lower, solver)
    return lower, indexing.expand_extremum(b, affine.Min, *loop.upper, solver), as_value(b, loop.step)


def _map(op: affine.MapOp, b: Builder, solver: Solver) -> Sequence[ir.Value]:
    return [indexing.expand_extremum(b, type(op), op.map, op.operands, solver)]


def _digits(op: affine.MixedRadix, b: Builder, solver: Solver) -> Sequence[ir.Value]:
    return indexing.expand(b, *op.as_map(), solver)


def _digits_as_applies(op: affine.MixedRadix, b: Builder, solver: Solver) -> Sequence[ir.Value]:
    return [as_value(b, size) for size in indexing.apply_map(b, *op.as_map())]


def _digits_keeping_dims(op: affine.MixedRadix, b: Builder, solver: Solver) -> Sequence[ir.Value]:
    """An arith op of a loop's variable is no valid dim for the affine ops that stay."""
    validity = affine.Validity(op.parent)
    varying = [result for result in op.results if validity.is_only_dim(result)]
    is_needed = any(user.definition.dialect is affine.dialect for result in varying for user in result.users)
    return (_digits_as_applies if is_needed else _digits)(op, b, solver)


def _access(op: affine.Access, b: Builder, solver: Solver) -> Sequence[ir.Value]:
    plain = PlainAccess.of(op)
    if plain is None:
        raise op.error("is lowered to the vector dialect: install tierce-vector")
    return b.insert(plain(op, indexing.expand(b, op.map, op.indices, solver))).results


def _dma(op: affine.Dma, b: Builder, solver: Solver) -> Sequence[ir.Value]:
    elements, (count, *strides) = op.parts()
    *ends, tag = ([each.memref, *indexing.expand(b, each.map, each.indices, solver)] for each in elements)
    if isinstance(op, affine.DmaWait):
        return b.insert(memref.DmaWait(tag[0], tag[1:], count)).results
    source, target = ends
    return b.insert(memref.DmaStart([*source, *target, count, *tag, *strides])).results


def _for(op: affine.For, b: Builder, solver: Solver) -> Sequence[ir.Value]:
    operands, types = [*_bounds(b, op.ranges[0], solver), *op.inits], ir.types_of(op.results)
    return b.insert(scf.For.create(operands, types, _own_attributes(op), [_move_body(b, op.body, scf.Yield)])).results


def _if(op: affine.If, b: Builder, solver: Solver) -> Sequence[ir.Value]:
    condition, zero = arith.constant(b, 1, ir.i1), as_value(b, 0)
    values = indexing.expand(b, op.constraint_map, op.operands, solver)
    for value, (_, is_equality) in zip(values, op.condition.constraints, strict=True):
        condition = b(arith.AndI(b(arith.CmpI(value, zero, "eq" if is_equality else "sge")), condition))
    regions = [_move_body(b, region, scf.Yield) for region in op.regions]
    return b.insert(scf.If.create([condition], ir.types_of(op.results), _own_attributes(op), regions)).results


def _combiner(b: Builder, kind: str, type: ir.Type) -> ir.Region:
    block = ir.Block([type, type])
    with b.at(block):
        b.insert(scf.ReduceReturn(b(REDUCTIONS[kind].op(*block.arguments))))
    return ir.Region(block)


def _parallel(op: affine.Parallel, b: Builder, solver: Solver) -> Sequence[ir.Value]:
    reduced = list(zip(op.reductions, ir.types_of(op.results), strict=True))
    for kind, type in reduced:
        if kind not in REDUCTIONS or (isinstance(type, ir.IntegerType) and type.signedness):
            raise op.error(f"has a reduction '{kind}' of '{type}', which no arith op computes")
    # An scf.parallel needs a dimension, so a band of none gets one of a single step.
    loops = op.ranges or [affine.Range(op.body.block.add_argument(ir.index), affine.Bound.of(0), affine.Bound.of(1), 1)]
    lowers, uppers, steps = zip(*(_bounds(b, loop, solver) for loop in loops), strict=True)
    inits = [REDUCTIONS[kind].start(b, type) for kind, type in reduced]
    body = _move_body(b, op.body, lambda values: scf.Reduce(values, [_combiner(b, *pair) for pair in reduced]))
    return b.insert(scf.Parallel(lowers, uppers, steps, inits, [type for _, type in reduced], body)).results


_Lowering = Callable[[Any, Builder, Solver], Sequence[ir.Value]]
_LOWERINGS: dict[type[ir.Operation], _Lowering] = {
    cls: lowering
    for base, lowering in (
        (affine.MapOp, _map), (affine.MixedRadix, _digits), (affine.Access, _access), (affine.Dma, _dma),
        (affine.For, _for), (affine.If, _if), (affine.Parallel, _parallel),
    )
    for cls in affine.dialect.ops.values()
    if issubclass(cls, base)
}  # fmt: skip


def _lower(root: ir.Operation, lowerings: dict[type[ir.Operation], _Lowering]) -> None:
    solver = Solver()
    # Users go first, while their operands' bounds can still be read from the affine ops that define them.
    for op in reversed(root.walk()):
        if lowering := lowerings.get(type(op)):
            for old, new in zip(op.results, lowering(op, Builder.ahead_of(op), solver), strict=True):
                old.replace_uses(new)
            op.erase()


def lower_affine(op: ir.Operation, *, if_tensors: bool = False) -> None:
    """Replace every affine op with arith, scf, memref and vector ops.

    With `if-tensors`, do so only if one of them carries a tensor, which bufferization could not follow.
    """
    carried = (value.type for inner in op.walk() if type(inner) in _LOWERINGS for value in inner.results)
    if not if_tensors or any(isinstance(each, ir.TensorType) for each in carried):
        _lower(op, _LOWERINGS)


def expand_index_ops(op: ir.Operation) -> None:
    """Replace `affine.delinearize_index` and `affine.linearize_index` with arith ops.

    One that gives another affine op a dim becomes `affine.apply` instead.
    """
    _lower(op, dict.fromkeys((affine.DelinearizeIndex, affine.LinearizeIndex), _digits_keeping_dims))


def expand_index_ops_as_affine(op: ir.Operation) -> None:
    """Replace `affine.delinearize_index` and `affine.linearize_index` with `affine.apply`."""
    _lower(op, dict.fromkeys((affine.DelinearizeIndex, affine.LinearizeIndex), _digits_as_applies))
