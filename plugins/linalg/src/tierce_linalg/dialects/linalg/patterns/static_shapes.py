"""Patterns that absorb casts and constants, so that the types of operands become as static as is known."""

from __future__ import annotations

from collections.abc import Sequence

from tierce import ir
from tierce.diagnostics import Error
from tierce.interfaces import Canonicalize
from tierce.rewrite import Rewriter
from tierce_linalg.dialects import linalg
from tierce_std.dialects import memref, mixed
from tierce_tensor.dialects import tensor


def _before_cast(value: ir.Value) -> ir.Value:
    """The source of a cast that only forgets sizes, or else the value itself."""
    source = value.owner.operands[0] if isinstance(value.owner, tensor.Cast) else value
    if source is value or not (linalg.is_array(source) and linalg.is_array(value)):
        return value
    return source if value.type.with_shape(map(max, value.type.shape, source.type.shape)) is source.type else value


def _is_valid(op: ir.Operation) -> bool:
    """Whether an op's own rules hold. More static types may show a fault in code that never runs."""
    try:
        op.verify()
    except Error:
        return False
    return True


def _replace_if_valid(op: ir.Operation, trial: ir.Operation, sources: Sequence[ir.Value], rewriter: Rewriter) -> None:
    """`trial` is a more static version of `op`, whose first operands only stand in for `sources` under new types."""
    if not _is_valid(trial):
        trial.erase()
        return
    for position, source in enumerate(sources):
        trial.set_operand(position, tensor.cast(rewriter, source, trial.operands[position].type))
    results = zip(rewriter.insert(trial).results, op.results, strict=True)
    rewriter.replace(op, [tensor.cast(rewriter, new, old.type) for new, old in results])


@Canonicalize.register(linalg.Structured)
def _absorb_buffer_casts(op: linalg.Structured, rewriter: Rewriter) -> None:
    old = op.operands
    if not op.results and any(isinstance(value.owner, memref.Cast) for value in old):
        op.set_operands([memref.without_cast(value) for value in old])
        if op.operands != old and _is_valid(op):
            rewriter.modified(op)
            for value in old:
                rewriter.erase_if_dead(value.owner)
        else:
            op.set_operands(old)


def _known_shapes(op: linalg.Structured) -> list[list[int]]:
    """The most that is known of each operand's shape, from casts on either side and from the other operands."""
    shapes = [list(linalg.shape_of(_before_cast(value))) for value in op.operands]
    for result in op.results:
        user = next(iter(result.users)) if len(result.users) == 1 else None
        if isinstance(user, tensor.Cast) and user.parent is op.parent and linalg.is_array(user.result):
            at = len(op.inputs) + result.index
            shapes[at] = list(map(max, shapes[at], user.result.type.shape))
    for sources in linalg.loop_sources(op.indexing_maps):
        size = max(shapes[operand][dimension] for operand, dimension in sources)
        for operand, dimension in sources:
            if shapes[operand][dimension] == ir.DYNAMIC:
                shapes[operand][dimension] = size
    return shapes


@Canonicalize.register(linalg.Structured)
def _infer_static_shapes(op: linalg.Structured, rewriter: Rewriter) -> None:
    if not op.results or not any(ir.DYNAMIC in linalg.shape_of(value) for value in op.operands):
        return
    pairs = zip(op.operands, _known_shapes(op), strict=True)
    types = [value.type.with_shape(shape) if linalg.is_array(value) else value.type for value, shape in pairs]
    if types == ir.types_of(op.operands):
        return
    trial = op.with_operands(ir.Block(types).arguments)
    _replace_if_valid(op, trial, [_before_cast(value) for value in op.operands], rewriter)


@Canonicalize.register(linalg.Relayout)
def _static_relayout(op: linalg.Relayout, rewriter: Rewriter) -> None:
    """Takes in constant tile sizes, and the sizes that casts of its operands forget."""
    sources = [_before_cast(op.source), _before_cast(op.dest)]
    types, packed, rank = [value.type for value in sources], 1 if isinstance(op, linalg.Pack) else 0, op.plain.type.rank
    outer, inner = types[packed].shape[:rank], types[packed].shape[rank:]
    tiles = [mixed.as_extent(tile) if size == ir.DYNAMIC else size for tile, size in zip(op.tiles, inner, strict=True)]
    dynamic, static = mixed.split(tiles)
    types[packed] = types[packed].with_shape([*outer, *static])
    if types == [op.source.type, op.dest.type]:
        return
    trial = op.create([*ir.Block(types).arguments, *op.operands[2:]], types[1:], dict(op.attributes))
    trial.inner_tiles, trial.static_inner_tiles = dynamic, static
    _replace_if_valid(op, trial, sources, rewriter)
