"""Packing: copies a contraction's operand into panels, in the order that a register tile will read it."""

from __future__ import annotations

from collections.abc import Container, Sequence
from typing import NamedTuple

from tierce import ir
from tierce.ir import AffineDim, AffineMap, Value
from tierce.rewrite import Builder, Rewriter
from tierce_linalg.dialects import linalg
from tierce_linalg.transforms import remaking
from tierce_linalg.transforms.analysis.divisibility import residues
from tierce_std.dialects import indexing
from tierce_std.dialects.mixed import Size
from tierce_tensor.dialects import tensor


class _Layout(NamedTuple):
    order: tuple[int, ...]
    """The dimensions, outermost first. One that is cut into blocks counts blocks here."""
    blocks: tuple[tuple[int, int], ...]
    """Then, for some of them, the place within a block of this size."""

    def map(self) -> AffineMap:
        outer = (AffineDim(i) // dict(self.blocks).get(i, 1) for i in self.order)
        return AffineMap.of(len(self.order), [*outer, *(AffineDim(i) % size for i, size in self.blocks)])

    def sizes(self, b: Builder, sizes: Sequence[Size]) -> list[Size]:
        outer = (indexing.apply(b, AffineDim(i).ceildiv(dict(self.blocks).get(i, 1)), sizes) for i in self.order)
        return [*outer, *(size for _, size in self.blocks)]


class Packer:
    """Packs operands, and a constant only once however many ops read it."""

    def __init__(self, constants: Container[Value]) -> None:
        self.constants = constants
        self.packed: dict[tuple[Value, _Layout], Value] = {}

    def pack(self, op: linalg.Generic, operand: int, blocks: Sequence[tuple[int, int]]) -> linalg.Generic:
        """Replace `op` with one that reads an operand, whose map is a projected permutation, from panels.

        The first of `blocks` is a loop and how many of its steps a panel holds, for the whole reduction. A second
        puts that many steps of a reduction loop side by side. The spare end of a last block is never read.
        """
        value, loops = op.operands[operand], op.indexing_maps[operand].positions()
        assert loops is not None
        # Batch dimensions, then the panel's number, then the reduction in the order that it runs.
        order = sorted(loops, key=lambda loop: (loop in op.reduction_dims, loop == blocks[0][0], loop))
        layout = _Layout(tuple(map(loops.index, order)), tuple((loops.index(loop), size) for loop, size in blocks))
        rewriter, source = Rewriter.ahead_of(op), value.owner
        packed = self._of_weights(value, layout, op) or self._panels(value, layout, op)
        operands, maps = list(op.operands), list(op.indexing_maps)
        operands[operand], maps[operand] = packed, layout.map().compose(maps[operand])
        new = remaking.remake(op, rewriter, operands, maps)
        rewriter.replace(op, new)
        rewriter.erase_if_dead(source)
        return new

    def _of_weights(self, value: Value, layout: _Layout, user: ir.Operation) -> Value | None:
        """If a value is weights, or a slice of them that cuts between blocks: that part of their panels."""
        op, b = value.owner, Builder.ahead_of(user)
        if value in self.constants:
            return self._panels(value, layout, user)
        if not isinstance(op, tensor.ExtractSlice) or op.dropped_dims or any(stride != 1 for stride in op.strides):
            return None
        aligned = all(residues(op.offsets[i], size) == {0} for i, size in layout.blocks)
        if not aligned or (whole := self._of_weights(op.source, layout, user)) is None:
            return None
        offsets = indexing.apply_map(b, layout.map(), op.offsets)[: len(layout.order)] + [0] * len(layout.blocks)
        return b(tensor.ExtractSlice.build(whole, offsets, layout.sizes(b, op.sizes)))

    def _panels(self, value: Value, layout: _Layout, user: ir.Operation) -> Value:
        if (value, layout) in self.packed:
            return self.packed[value, layout]
        b = Builder(location=user.location)
        # Weights are packed where they are defined; anything else just before the loops that do not change it.
        with b.after_value(value) if value in self.constants else b.before(user.ancestor_in(value.block) or user):
            init = b.insert(tensor.Empty.build(layout.sizes(b, indexing.sizes_of(b, value)), value.type.element)).result
            packed = remaking.copy(b, value, init, AffineMap.identity(value.type.rank), layout.map()).result
        if value in self.constants:
            self.packed[value, layout] = packed
        return packed
