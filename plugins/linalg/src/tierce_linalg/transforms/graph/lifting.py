"""`linalg-lift-to-tensors`: lets generics on memrefs be scheduled as those on tensors are.

That is only right if no output overlaps another operand. Where this cannot be proven it is tested at run time,
and the op as it was written stays as the other branch.
"""

from __future__ import annotations

from functools import reduce
from typing import NamedTuple

from tierce import ir
from tierce.effects import effects_of
from tierce.ir import Value
from tierce.rewrite import Builder
from tierce_linalg.dialects import linalg
from tierce_linalg.transforms.analysis import independence
from tierce_linalg.transforms.graph.groups import points
from tierce_std.dialects import arith, indexing, memref, scf
from tierce_std.dialects.indexing import D0
from tierce_std.dialects.mixed import Size, as_value
from tierce_std.transforms.memref.flattening import multiply_add
from tierce_tensor.dialects import bufferization

# Under these numbers of iterations, neither a test nor threads would pay.
_WORTH_TESTING, _WORTH_LIFTING = 64, 16_384


def lift_to_tensors(op: ir.Operation, *, only_test: bool = False) -> None:
    """Small ops stay on memrefs. With `only-test` all do, and those found apart are just marked so."""
    for inner in op.walk(linalg.Generic):
        if not independence.is_strided(inner) or not independence.writes_each_once(inner) or not inner.inits:
            continue
        if inner.enclosing(linalg.Structured) or any(effects_of(each) != [] for each in inner.body.block.ops):
            continue
        size = _WORTH_LIFTING if ir.DYNAMIC in inner.static_loop_ranges() else points(inner)
        if overlaps := independence.possible_overlaps(inner):
            if size < _WORTH_TESTING or not all(_can_measure(view) for pair in overlaps for view in pair if view):
                continue
            inner = _where_apart(inner, overlaps)
        if size >= _WORTH_LIFTING and not only_test:
            lift(inner)


def _can_measure(view: Value) -> bool:
    """Whether the bytes that a memref covers can be worked out at run time."""
    type = view.type
    if not isinstance(type, ir.MemRefType) or type.strided() is None:
        return False
    return isinstance(type.element, ir.IntegerType | ir.FloatType)


def _where_apart(op: linalg.Generic, overlaps: list[tuple[Value, Value | None]]) -> linalg.Generic:
    """Put the op under a test of its overlaps, and give the copy of it that runs if there is none."""
    b = Builder.ahead_of(op)
    views = {view: _extent(b, view) for pair in overlaps for view in pair if view}
    tests = [extent.in_order for extent in views.values()]
    for one, other in overlaps:
        if other:
            before = b(arith.CmpI(views[one].end, views[other].start, "ule"))
            after = b(arith.CmpI(views[other].end, views[one].start, "ule"))
            tests.append(b(arith.OrI(before, after)))
    branch = b.insert(scf.If.build(reduce(lambda x, y: b(arith.AndI(x, y)), tests), with_else=True))
    op.detach()
    apart = op.clone()
    apart.attributes[independence.INDEPENDENT] = ir.unit
    for region, version in ((branch.then_region, apart), (branch.else_region, op)):
        with b.at(region.block):
            b.insert(version)
            b.insert(scf.Yield())
    return apart


class _Extent(NamedTuple):
    """The addresses between which a view lies."""

    start: Value
    end: Value
    in_order: Value
    """Whether its strides are in row-major order, as these assume."""


def _extent(b: Builder, view: Value) -> _Extent:
    base, offset, sizes, strides = memref.strided_metadata(b, view)
    span: Size = 1
    in_order = arith.constant(b, 1, ir.i1)
    for size, stride in reversed(list(zip(sizes, strides))):
        if size != 1:
            in_order = b(arith.AndI(in_order, b(arith.CmpI(as_value(b, stride), as_value(b, span), "sge"))))
            span = multiply_add(b, indexing.apply(b, D0 - 1, [size]), stride, span)
    width = 1 << ((view.type.element.width + 7) // 8 - 1).bit_length()  # bytes, rounded up to a power of two
    start = multiply_add(b, width, offset, b(memref.ExtractAlignedPointerAsIndex(base)))
    return _Extent(as_value(b, start), as_value(b, multiply_add(b, width, span, start)), in_order)


def lift(op: linalg.Generic) -> linalg.Generic:
    """Replace a generic on memrefs that lie apart with one on tensors."""
    b, tensors = Builder.ahead_of(op), dict[Value, Value]()
    for value in op.operands:
        if isinstance(value.type, ir.MemRefType) and value not in tensors:
            type = ir.TensorType(value.type.shape, value.type.element)
            lifted = bufferization.ToTensor(value, restrict=True, writable=value in op.inits, result=type)
            tensors[value] = b.insert(lifted).result
    new = b.insert(op.with_operands([tensors.get(value, value) for value in op.operands]))
    for result, init in zip(new.results, op.inits):
        b.insert(bufferization.MaterializeInDestination(result, init, writable=True))
    op.erase()
    return new
