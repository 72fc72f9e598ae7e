"""From views and reshapes to reinterpretations of a buffer and plain index arithmetic."""

from __future__ import annotations

from tierce import ir
from tierce.rewrite import Rewriter, apply_patterns, pattern
from tierce_std.dialects import arith, memref
from tierce_std.dialects.indexing import size_from_producer
from tierce_std.dialects.memref.metadata import buffer_under, is_derived
from tierce_std.dialects.mixed import Size, as_value


def _base_buffer(rewriter: Rewriter, buffer: ir.Value) -> ir.Value:
    return rewriter.insert(memref.ExtractStridedMetadata.build(buffer)).base_buffer


def _unless_negative(rewriter: Rewriter, size: Size) -> Size:
    """The verifier takes a negative offset or size only as a value."""
    return as_value(rewriter, size) if isinstance(size, int) and size < 0 else size


@pattern(memref.SubView, memref.ExpandShape, memref.CollapseShape, memref.Transpose)
def _view_as_reinterpretation(op: ir.Operation, rewriter: Rewriter) -> None:
    if ir.DYNAMIC < memref.layout_of(op.result.type).offset < 0:
        return  # which no reinterpret_cast may state
    base, offset, sizes, strides = memref.strided_metadata(rewriter, op.result)
    start, *extents = (_unless_negative(rewriter, size) for size in (offset, *sizes))
    buffer = _base_buffer(rewriter, base)
    rewriter.replace(op, memref.ReinterpretCast.build(buffer, start, extents, strides, op.result.type))


@pattern(memref.ExtractStridedMetadata)
def _resolve_metadata(op: memref.ExtractStridedMetadata, rewriter: Rewriter) -> None:
    derived = is_derived(op.source) and buffer_under(op.source) is not op.source
    if not (derived or (op.source.type.layout is None and any(value.users for value in op.results[1:]))):
        return
    base, offset, sizes, strides = memref.strided_metadata(rewriter, op.source)
    values = [as_value(rewriter, size) for size in (offset, *sizes, *strides)]
    rewriter.replace(op, [_base_buffer(rewriter, base), *values])


@pattern(memref.ExtractAlignedPointerAsIndex)
def _pointer_of_buffer(op: memref.ExtractAlignedPointerAsIndex, rewriter: Rewriter) -> None:
    if (buffer := buffer_under(op.source)) is not op.source:
        rewriter.replace(op, memref.ExtractAlignedPointerAsIndex(buffer))


def expand_strided_metadata(op: ir.Operation) -> None:
    """Turn subviews, reshapes and transposes into a `reinterpret_cast` of their buffer, with explicit arithmetic."""
    # The size of a subview may be an affine symbol where that of a reinterpret_cast is not, so sizes go first.
    for dim in op.walk(memref.Dim):
        size_from_producer(dim, Rewriter.ahead_of(dim))
    apply_patterns(op, [_view_as_reinterpretation, _resolve_metadata, _pointer_of_buffer])


@pattern(memref.Reshape)
def _reshape_as_reinterpretation(op: memref.Reshape, rewriter: Rewriter) -> None:
    type = op.result.type
    if not isinstance(type, ir.MemRefType):
        return
    sizes: list[Size] = list(type.shape)
    for position, size in enumerate(type.shape):
        if size == ir.DYNAMIC:
            loaded = rewriter(memref.Load(op.shape, [as_value(rewriter, position)]))
            sizes[position] = loaded if loaded.type is ir.index else rewriter(arith.IndexCast(loaded, ir.index))
    strides = memref.contiguous_strides(rewriter, sizes)
    rewriter.replace(op, memref.ReinterpretCast.build(op.source, 0, sizes, strides, type))


def memref_expand(op: ir.Operation) -> None:
    """Turn each `memref.reshape` to a ranked type into a `reinterpret_cast`."""
    apply_patterns(op, [_reshape_as_reinterpretation])
