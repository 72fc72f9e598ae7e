"""Lowers structured ops on buffers to loop nests of loads, the body, and stores."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from itertools import groupby

from tierce import ir
from tierce.rewrite import Builder, Rewriter
from tierce_linalg.dialects import linalg
from tierce_linalg.transforms.decompose.softmax import decompose_softmax
from tierce_std.dialects import affine, indexing, memref, scf
from tierce_std.dialects.mixed import Size, as_value

_Loops = Callable[[linalg.Structured, Sequence[Size], Builder], list[ir.Value]]
"""Builds the loops for an op's ranges, leaves the builder in the innermost, and gives the induction variables."""


def _enter(b: Builder, loop: ir.Operation, terminator: ir.Operation) -> list[ir.Value]:
    b.block, b.anchor = b.insert(loop).regions[0].block, None
    b.anchor = b.insert(terminator)
    return b.block.arguments


def _scf_nest(kinds: Sequence[str], ranges: Sequence[Size], b: Builder) -> list[ir.Value]:
    if not ranges:
        return []
    zero, one, *uppers = (as_value(b, size) for size in (0, 1, *ranges))
    variables: list[ir.Value] = []
    for kind, run in groupby(zip(kinds, uppers, strict=True), lambda pair: pair[0]):
        bounds = [upper for _, upper in run]
        if kind == "parallel":
            variables += _enter(b, scf.Parallel.build([zero] * len(bounds), bounds, [one] * len(bounds)), scf.Reduce())
        else:
            for upper in bounds:
                variables += _enter(b, scf.For.build(zero, upper, one), scf.Yield())
    return variables


def _sequential(op: linalg.Structured, ranges: Sequence[Size], b: Builder) -> list[ir.Value]:
    return _scf_nest(["reduction"] * len(ranges), ranges, b)


def _parallel(op: linalg.Structured, ranges: Sequence[Size], b: Builder) -> list[ir.Value]:
    return _scf_nest(op.iterator_types, ranges, b)


def _affine(op: linalg.Structured, ranges: Sequence[Size], b: Builder) -> list[ir.Value]:
    validity = affine.Validity(b.block)
    if not all(isinstance(size, int) or validity.is_symbol(size) for size in ranges):
        raise op.error("cannot become affine loops: its loop ranges are not valid affine symbols here")
    return [_enter(b, affine.For.build(0, size), affine.Yield())[0] for size in ranges]


def lower_to_loops(op: linalg.Structured, rewriter: Rewriter, nest: _Loops = _sequential) -> list[ir.Operation]:
    """Replace a structured op on buffers with a loop nest, and give the loops, outermost first."""
    if not op.has_buffer_semantics:
        raise op.error("cannot become loops while it works on tensors; bufferize it first")
    rewriter.location, block = op.location, op.body.block
    with rewriter.before(op) as b:
        variables = nest(op, op.loop_ranges(b), b)
        maps = op.indexing_maps
        points: dict[ir.AffineMap, list[ir.Value]] = {}

        def access(position: int, *stored: ir.Value) -> ir.Operation:
            buffer, map = op.operands[position], maps[position]
            if nest is _affine:
                return b.insert((affine.Store if stored else affine.Load)(*stored, buffer, variables, map))
            if map not in points:
                points[map] = [as_value(b, index) for index in indexing.apply_map(b, map, variables)]
            return b.insert((memref.Store if stored else memref.Load)(*stored, buffer, points[map]))

        for index in op.index_ops():
            rewriter.replace(index, variables[index.dim])
        elements = [
            access(position).result if linalg.is_array(value) and op.reads(position) else value
            for position, value in enumerate(op.operands)
        ]
        for position, value in enumerate(rewriter.inline_body(block, elements), len(op.inputs)):
            access(position, value)
    rewriter.erase(op)
    blocks = dict.fromkeys(variable.block for variable in variables)
    return [block.parent_op for block in blocks if block and block.parent_op]


def _lower_all(root: ir.Operation, nest: _Loops) -> None:
    rewriter = Rewriter()
    for op in root.walk():
        if isinstance(op, linalg.Softmax) and not op.results:
            for step in decompose_softmax(op, rewriter):
                lower_to_loops(step, rewriter, nest)
        elif isinstance(op, linalg.Structured) and op.has_buffer_semantics:
            lower_to_loops(op, rewriter, nest)


def to_loops(op: ir.Operation) -> None:
    """Lower structured ops on buffers to `scf.for` nests."""
    _lower_all(op, _sequential)


def to_parallel_loops(op: ir.Operation) -> None:
    """Lower structured ops on buffers to `scf.parallel`, with `scf.for` for their reductions."""
    _lower_all(op, _parallel)


def to_affine_loops(op: ir.Operation) -> None:
    """Lower structured ops on buffers to `affine.for` nests."""
    _lower_all(op, _affine)
