"""The folds and canonical patterns of the memref ops. They move static knowledge into types and drop idle ops."""

from __future__ import annotations

from tierce import ir
from tierce.dialect import Loop
from tierce.effects import effects_of
from tierce.interfaces import Canonicalize, Fold, Inlinable
from tierce.rewrite import Rewriter, constant_int
from tierce_std.dialects import indexing, memref, mixed
from tierce_std.dialects.arith.evaluation import Constants
from tierce_std.dialects.memref.casting import absorb_casts, replace_through_cast, without_cast
from tierce_std.dialects.mixed import as_extent, as_value, static_shape

Canonicalize.register(memref.Access, memref.Prefetch, memref.DmaStart, memref.DmaWait)(absorb_casts)


@Canonicalize.register(memref.Dealloc, memref.Dim, memref.Rank, memref.ExtractAlignedPointerAsIndex)
def _look_through_cast(op: ir.Operation, rewriter: Rewriter) -> None:
    source = without_cast(op.operands[0], unranked=True)
    if source is not op.operands[0] and (source.type.rank or not isinstance(op, memref.Dim)):
        cast = op.operands[0].owner
        op.set_operand(0, source)
        rewriter.modified(op)
        rewriter.erase_if_dead(cast)


Fold.register(memref.Dim)(indexing.fold_dim)
Fold.register(memref.Rank)(indexing.fold_rank)
Canonicalize.register(memref.Dim)(indexing.size_from_producer)


@Fold.register(memref.Cast, memref.MemorySpaceCast)
def _cast_to_own_type(op: ir.Operation, constants: Constants) -> ir.Value:
    source = op.operands[0]
    if source.type is not op.result.type and isinstance(source.owner, type(op)):
        return source.owner.operands[0]
    return source  # a fold to a value of another type is ignored


@Canonicalize.register(memref.Cast)
def _cast_of_cast(op: memref.Cast, rewriter: Rewriter) -> None:
    inner = op.source.owner
    if isinstance(inner, memref.Cast) and memref.cast_compatible(inner.source.type, op.dest.type):
        rewriter.replace(op, memref.Cast(inner.source, op.dest.type))


@Canonicalize.register(memref.Allocation, memref.View)
def _constant_sizes(op: memref.Allocation | memref.View, rewriter: Rewriter) -> None:
    dynamic, shape = mixed.split([as_extent(size) for size in op.sizes])
    if len(dynamic) < len(op.dynamic_sizes):
        new = op.clone()
        new.dynamic_sizes, new.result.type = dynamic, op.result.type.with_shape(shape)
        replace_through_cast(op, rewriter.insert(new).result, rewriter)


@Canonicalize.register(memref.Allocation)
def erase_if_never_read(op: memref.Allocation, rewriter: Rewriter) -> None:
    """Drop a buffer, with its views and all that writes it, if nothing else depends on what it holds."""
    aliases, doomed = [op.result], list[ir.Operation]([op])
    writers: dict[ir.Operation, None] = {}
    for alias in aliases:
        for user in alias.users:
            if memref.ViewLike in user.traits and len(user.results) == 1 and user.operands[0] is alias:
                aliases.append(user.result)
                doomed.append(user)
            elif user.results:
                return
            else:
                writers[user] = None
    for writer in writers:
        changed = [value for kind, value in effects_of(writer) or () if kind != "read"]
        if not changed or not set(changed) <= set(aliases):
            return
    for each in (*writers, *reversed(doomed)):
        if each.parent:
            rewriter.erase(each)


@Canonicalize.register(memref.AllocaScope)
def _scope_without_allocas(op: memref.AllocaScope, rewriter: Rewriter) -> None:
    if not op.walk(memref.Alloca) and effects_of(op) is not None:
        rewriter.replace(op, rewriter.inline_body(op.body.block, ()))


@Inlinable.register(memref.Alloca)
def _outside_loops(op: memref.Alloca, call: ir.Operation) -> bool:
    """In a loop the stack would grow with each iteration, where each call used to release it."""
    regions = (each.parent.parent for each in (call, *call.ancestors()) if each.parent)
    return not any(region and _may_repeat(region) for region in regions)


def _may_repeat(region: ir.Region) -> bool:
    return len(region.blocks) > 1 or (region.parent is not None and Loop in region.parent.traits)


@Canonicalize.register(memref.Copy)
def _simplify_copy(op: memref.Copy, rewriter: Rewriter) -> None:
    source, target = (without_cast(value, unranked=True) for value in op.operands)
    shapes = [value.type.shape for value in (source, target) if isinstance(value.type, ir.MemRefType)]
    if len(shapes) == 2 and not ir.compatible_shapes(*shapes):
        return
    if source is target or any(0 in shape for shape in shapes):
        rewriter.erase(op)
    elif (source, target) != op.operands:
        rewriter.insert(memref.Copy(source, target))
        rewriter.erase(op)


@Canonicalize.register(memref.SubView)
def _whole_subview(op: memref.SubView, rewriter: Rewriter) -> None:
    if any(op.static_offsets) or any(stride != 1 for stride in op.static_strides):
        return
    if memref.cast_compatible(op.source.type, op.result.type):
        solver = indexing.Solver()
        if all(solver.equal(size, solver.dim(op.source, position)) for position, size in enumerate(op.sizes)):
            replace_through_cast(op, op.source, rewriter)


@Canonicalize.register(memref.SubView)
def _more_static_subview(op: memref.SubView, rewriter: Rewriter) -> None:
    source = without_cast(op.source)
    if source is op.source and all(constant_int(value) is None for value in op.operands[1:]):
        return
    offsets, sizes, strides = op.with_constants()
    static = static_shape(offsets), static_shape(sizes), static_shape(strides)
    unchanged = source is op.source and static == (op.static_offsets, op.static_sizes, op.static_strides)
    # A window that is out of bounds may sit in code that never runs, and must still pass the verifier.
    if not unchanged and not mixed.slice_fault(source.type.shape, *static):
        type = memref.subview_type(source.type, *static, op.dropped_dims)
        if memref.cast_compatible(type, op.result.type):
            new = rewriter.insert(memref.SubView.build(source, offsets, sizes, strides, type))
            replace_through_cast(op, new.result, rewriter)


@Canonicalize.register(memref.SubView)
def compose_subviews(op: memref.SubView, rewriter: Rewriter) -> None:
    inner = op.source.owner
    if not isinstance(inner, memref.SubView):
        return
    box, kept = indexing.compose_slices(rewriter, inner, op), inner.kept_dims
    dropped = inner.dropped_dims | {kept[position] for position in op.dropped_dims}
    new = rewriter.insert(memref.SubView.build(inner.source, *box, dropped=dropped))
    replace_through_cast(op, new.result, rewriter)


@Canonicalize.register(memref.ReinterpretCast)
def _simplify_reinterpretation(op: memref.ReinterpretCast, rewriter: Rewriter) -> None:
    producer, stated = op.source.owner, op.result.type
    source = producer.source if isinstance(producer, memref.ReinterpretCast | memref.Cast) else op.source
    (offset,), sizes, strides = op.with_constants()
    if source is op.source and ([offset], sizes, strides) == (op.offsets, op.sizes, op.strides):
        return
    new = memref.ReinterpretCast.build(source, offset, sizes, strides)
    if stated.layout is None and memref.is_as_static(stated, new.result.type):
        new.result.type = stated
    replace_through_cast(op, rewriter.insert(new).result, rewriter)


@Canonicalize.register(memref.ExtractStridedMetadata)
def _static_metadata(op: memref.ExtractStridedMetadata, rewriter: Rewriter) -> None:
    type, layout = op.source.type, memref.layout_of(op.source.type)
    for value, known in zip(op.results[1:], (layout.offset, *type.shape, *layout.strides), strict=True):
        if known != ir.DYNAMIC and value.users:
            rewriter.replace_uses(value, as_value(rewriter, known))
    absorb_casts(op, rewriter)


@Fold.register(memref.CollapseShape, memref.ExpandShape)
def _reshape_to_own_shape(op: memref.CollapseShape | memref.ExpandShape, constants: Constants) -> ir.Value | None:
    if op.source.type is op.result.type:
        return op.source
    inner = op.source.owner
    if not isinstance(inner, memref.CollapseShape | memref.ExpandShape) or type(inner) is type(op):
        return None
    if inner.reassociation != op.reassociation:
        return None
    if isinstance(op, memref.ExpandShape):  # two dynamic sizes could share their product in another way
        for group in op.reassociation:
            sizes = [op.result.type.shape[position] for position in group]
            if 0 in sizes or sizes.count(ir.DYNAMIC) > 1:
                return None
    return inner.source


@Canonicalize.register(memref.CollapseShape)
def _simplify_collapse(op: memref.CollapseShape, rewriter: Rewriter) -> None:
    source, groups = without_cast(op.source), op.reassociation
    if isinstance(inner := source.owner, memref.CollapseShape):
        source, groups = inner.source, mixed.compose_groups(groups, inner.reassociation)
    type = memref.collapsed_type(source.type, groups) if source is not op.source else None
    if type and memref.cast_compatible(type, op.result.type):
        replace_through_cast(op, rewriter.insert(memref.CollapseShape(source, groups, type)).result, rewriter)


@Canonicalize.register(memref.ExpandShape)
def _simplify_expansion(op: memref.ExpandShape, rewriter: Rewriter) -> None:
    source, groups, sizes = without_cast(op.source), op.reassociation, [as_extent(size) for size in op.sizes]
    if isinstance(inner := source.owner, memref.ExpandShape):
        source, groups = inner.source, mixed.compose_groups(inner.reassociation, groups)
    shape = static_shape(sizes)
    if (source is op.source and shape == op.result.type.shape) or (not groups and set(shape) - {1}):
        return
    consistent = mixed.collapsed_shape(shape, groups) == source.type.shape
    if consistent and memref.cast_compatible(memref.expanded_type(source.type, shape, groups), op.result.type):
        replace_through_cast(op, rewriter.insert(memref.ExpandShape.build(source, groups, sizes)).result, rewriter)


@Fold.register(memref.Transpose)
def _identity_transpose(op: memref.Transpose, constants: Constants) -> ir.Value | None:
    return op.source if op.permutation.is_identity else None
