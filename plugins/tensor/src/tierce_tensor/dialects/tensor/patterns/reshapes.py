"""The canonical patterns of `collapse_shape` and `expand_shape`: two in a row become one, or none."""

from __future__ import annotations

import math
from collections.abc import Sequence
from itertools import accumulate

from tierce import ir
from tierce.interfaces import Canonicalize
from tierce.ir import DYNAMIC
from tierce.rewrite import Rewriter
from tierce_std.dialects import indexing
from tierce_std.dialects.mixed import Groups, Size, as_extent, as_value, collapsed_shape, compose_groups, static_shape
from tierce_tensor.dialects import tensor
from tierce_tensor.dialects.tensor.casting import replace_through_cast, without_cast
from tierce_tensor.dialects.tensor.patterns.creation import uniform_like


def _grouping(expanded: Sequence[int], collapsed: Sequence[int]) -> list[list[int]] | None:
    """The reassociation between two shapes of equally many elements, if their types show that there is one."""
    if expanded.count(DYNAMIC) > 1 or 0 in expanded or 0 in collapsed:
        return None
    if not collapsed:
        return [] if set(expanded) <= {1} else None
    if len(collapsed) == 1:
        groups = [list(range(len(expanded)))]
    elif DYNAMIC in expanded:
        groups = [[position] for position in range(len(expanded))]
    else:
        groups, position = [], 0
        for size in collapsed:
            groups.append([])
            product = 1
            while position < len(expanded) and (product < size or not groups[-1]):
                groups[-1].append(position)
                product, position = product * expanded[position], position + 1
        groups[-1] += range(position, len(expanded))
    return groups if all(groups) and collapsed_shape(expanded, groups) == tuple(collapsed) else None


def _reshape_directly(op: ir.Operation, source: ir.Value, sizes: Sequence[Size] | None, rewriter: Rewriter) -> None:
    """Replace the last of some reshapes of `source` with one that does it all, where the shapes allow."""
    before, after = source.type.shape, op.result.type.shape
    if (groups := _grouping(before, after)) is not None:
        rewriter.replace(op, tensor.CollapseShape(source, groups, op.result.type))
    elif sizes is not None and (groups := _grouping(after, before)) is not None:
        replace_through_cast(op, tensor.ExpandShape.build(source, groups, sizes), rewriter)


def _regroup(coarse: Groups, fine: Groups) -> list[list[int]] | None:
    """Of two groupings of the same dimensions, which of the fine groups make up each coarse one."""
    ends = list(accumulate(map(len, fine)))
    wanted = list(accumulate(map(len, coarse)))
    if not (coarse and set(wanted) <= set(ends)):
        return None
    stops = [ends.index(end) + 1 for end in wanted]
    return [list(range(start, stop)) for start, stop in zip([0, *stops], stops, strict=False)]


@Canonicalize.register(tensor.CollapseShape)
def _simplify_collapse(op: tensor.CollapseShape, rewriter: Rewriter) -> None:
    source, groups = without_cast(op.source), op.reassociation
    inner = source.owner

    def products(sizes: Sequence[Size]) -> list[Size]:
        return [indexing.product(rewriter, [sizes[position] for position in group]) for group in groups]

    if source is not op.source:
        replace_through_cast(op, tensor.CollapseShape.build(source, groups), rewriter)
    elif isinstance(inner, tensor.Empty | tensor.Splat):
        if uniform := uniform_like(source, products(inner.sizes), rewriter):
            replace_through_cast(op, uniform, rewriter)
    elif isinstance(inner, tensor.CollapseShape):
        rewriter.replace(
            op, tensor.CollapseShape(inner.source, compose_groups(groups, inner.reassociation), op.result.type)
        )
    elif isinstance(inner, tensor.ExpandShape):
        if merged := _regroup(groups, inner.reassociation):
            replace_through_cast(op, tensor.CollapseShape.build(inner.source, merged), rewriter)
        elif split := _regroup(inner.reassociation, groups):
            pairs = zip(products(inner.sizes), op.result.type.shape, strict=True)
            sizes = [as_value(rewriter, size) if known == DYNAMIC else known for size, known in pairs]
            rewriter.replace(op, tensor.ExpandShape.build(inner.source, split, sizes))
        else:
            _reshape_directly(op, inner.source, op.result.type.shape if op.result.type.is_static else None, rewriter)


def _undoes(op: tensor.ExpandShape, inner: tensor.CollapseShape) -> bool:
    """Whether an expansion is sure to give back the shape that was collapsed."""
    if inner.reassociation != op.reassociation or inner.source.type is not op.result.type:
        return False
    sizes = enumerate(op.sizes)
    unsure = {
        axis
        for axis, size in sizes
        if not isinstance(size, int) and indexing.measured_dim(size) != (inner.source, axis)
    }
    for group in op.reassociation:
        # The others of its group settle one dynamic size, unless one of them is 0.
        count = len(unsure.intersection(group))
        if count > 1 or (count and any(op.result.type.shape[axis] == 0 for axis in group)):
            return False
    return True


def _settled(sizes: Sequence[Size], groups: Groups, collapsed: Sequence[int]) -> list[Size]:
    """The sizes of an expansion, with an int for each that alone is dynamic in a group whose product is static."""
    settled = list(sizes)
    for group, whole in zip(groups, collapsed, strict=True):
        known = static_shape(sizes[position] for position in group)
        others = math.prod(size for size in known if size != DYNAMIC)
        if known.count(DYNAMIC) == 1 and whole != DYNAMIC and others and whole % others == 0:
            settled[group[known.index(DYNAMIC)]] = whole // others
    return settled


@Canonicalize.register(tensor.ExpandShape)
def _simplify_expansion(op: tensor.ExpandShape, rewriter: Rewriter) -> None:
    source, groups, sizes = without_cast(op.source), op.reassociation, list(map(as_extent, op.sizes))
    inner = source.owner
    if uniform := uniform_like(source, sizes, rewriter):
        replace_through_cast(op, uniform, rewriter)
        return
    sizes = _settled(sizes, groups, source.type.shape)
    implied = source.type.with_shape(collapsed_shape(static_shape(sizes), groups))
    if static_shape(sizes) != op.result.type.shape:
        if ir.compatible_shapes(implied.shape, source.type.shape):
            new = tensor.ExpandShape.build(tensor.cast(rewriter, source, implied), groups, sizes)
            replace_through_cast(op, new, rewriter)
    elif source is not op.source:
        return
    elif isinstance(inner, tensor.ExpandShape):
        rewriter.replace(op, tensor.ExpandShape.build(inner.source, compose_groups(inner.reassociation, groups), sizes))
    elif isinstance(inner, tensor.CollapseShape) and _undoes(op, inner):
        rewriter.replace(op, inner.source)
    elif isinstance(inner, tensor.CollapseShape):
        _reshape_directly(op, inner.source, sizes, rewriter)
