"""`linalg-raise-extracts`: a `tensor.extract` at a generic's own indices becomes an input with an indexing map.

Front ends spell a broadcast of dynamic sizes so. As an input it needs no bounds check, and it fuses and vectorises.
"""

from __future__ import annotations

from tierce import ir
from tierce.ir import AffineConstant, AffineDim, AffineExpr, AffineMap, Value
from tierce.rewrite import Rewriter, constant_int
from tierce_linalg.dialects import linalg
from tierce_linalg.transforms import remaking
from tierce_linalg.transforms.analysis import generics
from tierce_std.dialects import arith, indexing
from tierce_std.dialects.mixed import Size, as_size
from tierce_tensor.dialects import tensor


def raise_extracts(op: ir.Operation) -> None:
    """Only where the tensor is known to be exactly as long as the loops that index it."""
    for extract in op.walk(tensor.Extract):
        generic, source = extract.parent_op, extract.tensor
        if not generic or not generics.is_elementwise(generic) or source not in generic.captures():
            continue
        if generic.enclosing(linalg.Structured) or all(_loop_of(index) is None for index in extract.indices):
            continue
        rewriter = Rewriter.ahead_of(generic)
        loops = dict(zip(generic.indexing_maps[-1].results, indexing.sizes_of(rewriter, generic.inits[0])))
        results = [_raised(*each, loops) for each in zip(extract.indices, indexing.sizes_of(rewriter, source))]
        if len(known := tuple(result for result in results if result is not None)) == len(results):
            _read_as_input(generic, extract, AffineMap(len(loops), 0, known), rewriter)
        for made in reversed(list(rewriter.touched)):
            if made.parent and not made.regions:
                rewriter.erase_if_dead(made)


def _loop_of(index: Value) -> int | None:
    """The loop whose index this is, or is unless a test picks zero."""
    owner = index.owner
    if isinstance(owner, arith.Select) and constant_int(owner.true_value) == 0:
        owner = owner.false_value.owner
    return owner.dim if isinstance(owner, linalg.Index) else None


def _raised(index: Value, size: Size, loops: dict[AffineExpr, Size]) -> AffineExpr | None:
    if (number := constant_int(index)) is not None:
        return AffineConstant(number) if isinstance(size, int) and 0 <= number < size else None
    loop = _loop_of(index)
    if loop is None or not _are_equal(loops.get(AffineDim(loop)), size):
        return None
    if isinstance(select := index.owner, arith.Select):
        # Picking zero changes nothing if that is only done when the loop has one step.
        test = select.condition.owner
        if not isinstance(test, arith.CmpI) or test.predicate != "eq" or constant_int(test.rhs) != 1:
            return None
        if not _are_equal(as_size(test.lhs), size):
            return None
    return AffineDim(loop)


def _are_equal(one: Size | None, other: Size) -> bool:
    if one is not None and not isinstance(one, int) and not isinstance(other, int):
        first, second = one.owner, other.owner
        if isinstance(first, tensor.Dim) and isinstance(second, tensor.Dim):
            return first.source is second.source and as_size(first.index) == as_size(second.index)
    return one == other


def _read_as_input(generic: linalg.Generic, extract: tensor.Extract, map: AffineMap, rewriter: Rewriter) -> None:
    block, source = generic.body.block, extract.tensor
    element = Value(extract.result.type, block, 0)
    block.set_arguments([element, *block.arguments])
    rewriter.replace(extract, element)
    new = remaking.remake(generic, rewriter, [source, *generic.operands], [map, *generic.indexing_maps])
    rewriter.replace(generic, new)
