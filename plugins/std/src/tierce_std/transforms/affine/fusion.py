"""`affine-loop-fusion`: neighbouring loops of one range become one loop, where dependences allow."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import pairwise
from typing import Literal

from tierce import ir
from tierce.pipeline import ignores
from tierce.rewrite import Rewriter
from tierce_std.dialects import affine, memref
from tierce_std.dialects.indexing import simplified
from tierce_std.transforms.affine.dependence import Order, Touch, may_conflict, touches

_Mode = Literal["greedy", "producer", "sibling"]


# These weigh recomputed slices and private buffers, and this fusion makes neither.
@ignores("compute-tolerance fast-mem-space local-buf-threshold maximal")
def fuse_loops(op: ir.Operation, *, mode: _Mode = "greedy") -> None:
    """Merge neighbouring loops that have the same range and use the same buffer, and then the loops inside them.

    In `mode` `producer` the first must write a buffer that the second reads, and in `sibling` both must read one.
    """
    for block in (block for region in op.regions for block in region.blocks):
        for first, second in pairwise([inner for inner in block.ops if isinstance(inner, affine.For)]):
            if _can_fuse(first, second, mode):
                b = Rewriter(second.body.block, second.body.block.first)
                b.inline_body(first.body.block, [second.induction_variable])
                b.erase(first)
        for inner in block.ops:
            fuse_loops(inner, mode=mode)


def _share_a_buffer(earlier: Sequence[Touch], later: Sequence[Touch], mode: _Mode) -> bool:
    if mode != "greedy":
        earlier = [touch for touch in earlier if touch.writes == (mode == "producer")]
        later = [touch for touch in later if not touch.writes]
    one, other = ({memref.origin(touch.memref) for touch in each if touch.memref} for each in (earlier, later))
    return not one.isdisjoint(other)


def _can_fuse(first: affine.For, second: affine.For, mode: _Mode) -> bool:
    ranges = [(simplified(each, each.lower), simplified(each, each.upper), each.step) for each in (first, second)]
    if first.results or second.results or ranges[0] != ranges[1]:
        return False
    earlier, later = touches(first), touches(second)
    if not _share_a_buffer(earlier, later, mode):
        return False
    between = first.next
    while between is not None and between is not second:
        if may_conflict(earlier, touches(between)):
            return False
        between = between.next
    return not may_conflict(earlier, later, None, [Order(first.induction_variable, second.induction_variable, -1)])
