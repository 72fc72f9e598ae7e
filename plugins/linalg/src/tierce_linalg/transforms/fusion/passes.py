"""The passes that fuse producers into loops: those that a program has, or those that tiling makes."""

from __future__ import annotations

from collections.abc import Sequence

from tierce import ir
from tierce.diagnostics import Error, remark
from tierce.dialect import Loop
from tierce.rewrite import Rewriter, apply_patterns
from tierce_linalg.dialects import linalg
from tierce_linalg.transforms.fusion.producers import Remarks, fuse_producers
from tierce_linalg.transforms.tiling import Tiling, tile
from tierce_linalg.transforms.tiling.loops import plan_cuts
from tierce_std.dialects import memref


def greedy_fusion(op: ir.Operation) -> None:
    """Wherever a loop slices a tensor that a tileable op produced, compute only that tile inside the loop."""
    if not any(each.results and Tiling.of(each) for each in op.walk()):
        return  # and spare a walk for each loop, which in a deep nest is quadratic
    rewriter, remarks, fused = Rewriter(), Remarks(), False
    # Outer loops come first, so that what they take in may go on into their inner loops.
    for loop in op.walk():
        if Loop in loop.traits and loop.parent:
            fused |= bool(fuse_producers(loop, rewriter, decline=remarks))
    if fused:
        apply_patterns(op, canonical=True)


def _require_apart(op: ir.Operation) -> None:
    """Tiles reorder the iterations, which matters if one of them reads what another writes."""
    if not isinstance(op, linalg.Structured) or op.has_tensor_semantics:
        return
    for init, init_map in zip(op.inits, op.init_maps):
        for value, map in zip(op.inputs, op.indexing_maps):
            in_place = value is init and map is init_map and not op.reduction_dims
            if not in_place and memref.origin(value) is memref.origin(init):
                raise op.error("is not tiled: an input is a view of the buffer that it writes")


def tile_and_fuse(
    op: ir.Operation, *, tile_sizes: Sequence[int] = (), interchange: Sequence[int] = (), parallel: bool = False
) -> None:
    """Tile each op that is left once its consumers have been, last first, and fuse its producers into its loops.

    An op with fewer loops than there are sizes takes the first ones. With `parallel`, reductions stay whole.
    """
    if not tile_sizes or min(tile_sizes) < 0:
        raise Error("linalg-tile-and-fuse needs 'tile-sizes', none of them negative")
    if sorted(interchange) != list(range(len(interchange))):
        raise Error(f"linalg-tile-and-fuse: the interchange {list(interchange)} is not a permutation")
    rewriter, remarks = Rewriter(), Remarks()
    for root in reversed(op.walk()):
        if root.parent is None or (tiling := Tiling.of(root)) is None:
            continue
        kinds = tiling.iterator_types(root)
        sizes = [0 if parallel and kind != "parallel" else size for size, kind in zip(tile_sizes, kinds, strict=False)]
        order = [loop for loop in interchange if loop < len(kinds)]
        try:
            plan_cuts(root, sizes, order, parallel)
            _require_apart(root)
        except Error as refusal:
            remark(refusal.message, refusal.location)
            continue
        if loops := tile(root, sizes, rewriter, parallel=parallel, interchange=order).loops:
            fuse_producers(loops[0], rewriter, decline=remarks)
