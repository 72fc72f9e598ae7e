"""The run-time checks of the linalg ops: that the operands' sizes agree with one another and with the indexing maps."""

from __future__ import annotations

from tierce import ir
from tierce.ir.affine import as_expr
from tierce.rewrite import Rewriter
from tierce_linalg.dialects import linalg
from tierce_linalg.transforms.generalize import generalize
from tierce_std.dialects import indexing
from tierce_std.dialects.indexing import D0, D1, Bounds, Solver, Sum
from tierce_std.dialects.mixed import Size
from tierce_std.transforms.checks import DIVISIONS, Checker, Checks, shapes
from tierce_std.transforms.checks.hoisting import extreme


@Bounds.register(linalg.Index)
def _position_in_loop(op: linalg.Index, value: ir.Value, solver: Solver) -> Sum | None:
    parent = op.parent_op
    if not isinstance(parent, linalg.Structured):
        return None
    sources = linalg.loop_sources(parent.indexing_maps)[op.dim]
    return solver.unknown([0], [solver.dim(parent.operands[operand], dim) - 1 for operand, dim in sources])


def _check_loop_ranges(op: linalg.Structured, b: Checker) -> list[Size]:
    ranges = []
    for (first, first_dim), *others in linalg.loop_sources(op.indexing_maps):
        wanted = b.dim(op.operands[first], first_dim)
        for operand, dim in others:
            size = b.dim(op.operands[operand], dim)
            if size != wanted:
                found = f"operand #{operand} has size {{}} in dimension {dim}"
                message = f"{found}, but operand #{first} has size {{}} in dimension {first_dim}, of the same loop"
                b.check(b.equal(size, wanted), message, size, wanted)
        ranges.append(wanted)
    return ranges


def _check_subscript(b: Checker, value: ir.Value, dim: int, expr: ir.AffineExpr, ranges: list[Size], of: str) -> None:
    solver = b.solver
    index = solver.evaluate(expr, [solver.unknown([0], [solver.of(size) - 1]) for size in ranges])
    if b.proves(index) and b.proves(solver.dim(value, dim) - index - 1):
        return
    idle = b.any(*(b.equal(size, 0) for size in ranges))
    ends = {loop: (as_expr(0), ir.AffineDim(loop) - 1) for loop in range(len(ranges))}
    low, high = (extreme(expr, sign, ends, lambda factor: factor.evaluate(()) >= 0) for sign in (-1, 1))
    if low and high:
        b.check_ends(value, dim, indexing.apply(b, low, ranges), indexing.apply(b, high, ranges), idle, of)
        return
    loops = sorted(expr.used_dims())
    with b.each_point([ranges[loop] for loop in loops]) as point:
        at = indexing.apply(b, expr, [point[loops.index(loop)] if loop in loops else 0 for loop in range(len(ranges))])
        b.check_ends(value, dim, at, at, idle, of)


@Checks.register(linalg.Structured)
def _structured(op: linalg.Structured, b: Checker) -> ir.Operation | None:
    ranges = _check_loop_ranges(op, b)
    for number, (value, map) in enumerate(zip(op.operands, op.indexing_maps, strict=True)):
        for dim, expr in enumerate(map.results):
            if not isinstance(expr, ir.AffineDim):
                _check_subscript(b, value, dim, expr, ranges, f" of operand #{number}")
    if not isinstance(op, linalg.Generic) and any(isinstance(inner, DIVISIONS) for inner in op.body.block.ops):
        return generalize(op, Rewriter.ahead_of(op))  # a named op's body is implied, so it cannot hold a check
    return None


@Checks.register(linalg.Relayout)
def _relayout(op: linalg.Relayout, b: Checker) -> None:
    plain, tiles = indexing.sizes_of(b, op.plain), op.tiles
    for position, tile in zip(op.inner_dims_pos, tiles, strict=True):
        b.check(b.at_most(1, tile), "has the tile size {}, which is not positive", tile)
        if isinstance(op, linalg.Pack) and op.padding_value is None:
            divides = b.equal(indexing.apply(b, D0 % D1, [plain[position], tile]), 0)
            message = f"has no padding value, but tiles of {{}} do not divide dimension {position} of size {{}}"
            b.check(divides, message, tile, plain[position])
    wanted = linalg.packed_sizes(b, plain, op.inner_dims_pos, tiles, op.outer_dims_perm)
    shapes.check_same_sizes(b, indexing.sizes_of(b, op.packed), wanted, "packed operand", "the tiling of the other")


@Checks.register(linalg.Softmax)
def _softmax(op: linalg.Softmax, b: Checker) -> None:
    shapes.check_same_sizes(b, indexing.sizes_of(b, op.input), indexing.sizes_of(b, op.output), "input", "the output")
