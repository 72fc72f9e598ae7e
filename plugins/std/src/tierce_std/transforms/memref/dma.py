"""`memref-expand-dma`: from DMA transfers to loops that copy, for machines that have no such engine."""

from __future__ import annotations

from collections.abc import Sequence

from tierce import ir
from tierce.rewrite import Builder
from tierce_std.dialects import affine, arith, indexing, memref, scf
from tierce_std.dialects.mixed import as_value
from tierce_std.transforms.affine.lowering import lower_affine


def _advanced(b: Builder, element: Sequence[ir.Value], distance: ir.Value) -> list[ir.Value]:
    """The indices of the element that lies `distance` after this one. Any excess is left in the first."""
    buffer, *indices = element
    for axis in reversed(range(len(indices))):
        indices[axis] = total = b(arith.AddI(indices[axis], distance))
        if axis:
            size = as_value(b, indexing.dim(b, buffer, axis))
            distance = b(arith.FloorDivSI(total, size))
            indices[axis] = b(arith.SubI(total, b(arith.MulI(distance, size))))
    return indices


def _copy(op: memref.DmaStart) -> None:
    b, transfer = Builder.ahead_of(op), op.parts()
    source, target = transfer.source, transfer.target
    if source[0].type.layout or target[0].type.layout or source[0].type.element is not target[0].type.element:
        raise op.error("can be lowered only between memrefs that have one element type and no layout")
    loop = b.insert(scf.For.build(as_value(b, 0), transfer.length, as_value(b, 1)))
    with b.at(loop.body.block):
        read = written = loop.induction_variable
        if transfer.striding:
            position, (stride, run) = loop.induction_variable, transfer.striding
            spread = b(arith.AddI(b(arith.MulI(b(arith.DivSI(position, run)), stride)), b(arith.RemSI(position, run))))
            read, written = (position, spread) if transfer.strides_target else (spread, position)
        element = b(memref.Load(source[0], _advanced(b, source, read)))
        b.insert(memref.Store(element, target[0], _advanced(b, target, written)))
        b.insert(scf.Yield())


def expand_dma(op: ir.Operation) -> None:
    """A transfer ends as soon as it starts.

    Its runs lie a stride apart in the memory space of the lower number, or in the source if both are the same.
    """
    if op.walk(affine.Dma):
        lower_affine(op)
    for inner in op.walk():
        if isinstance(inner, memref.DmaStart):
            _copy(inner)
        if isinstance(inner, memref.DmaStart | memref.DmaWait):
            inner.erase()
