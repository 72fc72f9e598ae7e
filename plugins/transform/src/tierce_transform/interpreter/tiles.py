"""Applies the ops that tile, split and fuse."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Any

from tierce import ir
from tierce_std.dialects.mixed import Size
from tierce_transform import schedule
from tierce_transform.dialects.transform import TransformOp
from tierce_transform.interpreter.state import Payloads, State, applies
from tierce_transform.interpreter.steps import Given, Step, for_each, refuse_options, steps_of, without_options


def _loops(
    op: TransformOp, name: str, sizes: Sequence[Size], loops: Sequence[ir.Operation]
) -> Iterator[ir.Operation | None]:
    """The loop of each result. A dynamic size that turns out to be 0 has a result, but no loop."""
    made = iter(loops)
    for static, size in zip(getattr(op, f"static_{name}"), sizes, strict=True):
        if static:
            yield None if size == 0 else next(made, None)


@for_each("structured.tile_using_for")
def _tile(op: TransformOp, target: ir.Operation, step: Step) -> Given:
    tiled = schedule.tile_using_for(target, sizes := step.sizes("sizes"), op.interchange)
    return [tiled.op, *_loops(op, "sizes", sizes, tiled.loops)]


def _mapped(op: TransformOp, loops: Sequence[Any]) -> list[ir.Operation]:
    """The loops, each an `scf.forall`, with the op's mapping to processors if it has one."""
    if op.mapping:
        for loop in loops:
            loop.mapping = op.mapping
            loop.verify()
    return list(loops)


@for_each("structured.tile_using_forall")
def _tile_forall(op: TransformOp, target: ir.Operation, step: Step) -> Given:
    tiled = schedule.tile_using_forall(target, step.sizes("tile_sizes"), num_threads=step.sizes("num_threads"))
    return [tiled.op, _mapped(op, tiled.loops)]


@for_each("structured.tile_reduction_using_for", "structured.tile_reduction_using_forall")
def _tile_reduction(op: TransformOp, target: ir.Operation, step: Step) -> Given:
    if op.name.endswith("forall"):
        tiled = schedule.tile_reduction_using_forall(
            target, op.tile_sizes, num_threads=op.num_threads, reduction_dims=op.reduction_dims
        )
        _mapped(op, tiled.loops)
    else:
        tiled = schedule.tile_reduction_using_for(target, op.tile_sizes, reduction_dims=op.reduction_dims)
    return [*tiled.fills, tiled.op, *tiled.merges, tiled.loops[0]]


@for_each("structured.fuse")
def _fuse(op: TransformOp, target: ir.Operation, step: Step) -> Given:
    sizes = step.sizes("tile_sizes")
    tiled = schedule.fuse(target, sizes, step.integers("tile_interchange"), parallel=op.use_forall)
    return [tiled.op, *([tiled.loops] if op.use_forall else _loops(op, "tile_sizes", sizes, tiled.loops))]


@applies("structured.fuse_into_containing_op")
def _fuse_into(op: TransformOp, state: State) -> Payloads:
    container = state.one(op.container)
    return [schedule.fuse_into_containing_op(state[op.target], container), [container]]


@applies("structured.split")
def _split(op: TransformOp, state: State) -> Payloads:
    """The handle has every first part, and then every second part."""
    refuse_options(op, "multiway")
    chunk = op.dynamic_chunk or op.static_chunk_sizes
    parts = [schedule.split(step.target, op.dimension, step.size(chunk)) for step in steps_of(op, state)]
    return [[each[0] for each in parts] + [second for each in parts for second in each[1:]]]


@for_each("structured.split_reduction")
def _split_reduction(op: TransformOp, target: ir.Operation, step: Step) -> Given:
    refuse_options(op, "use_scaling_algorithm")
    return schedule.split_reduction(
        target,
        op.split_factor,
        position=op.insert_split_dimension,
        inner_parallel=op.inner_parallel,
        allocate=op.use_alloc,
    )


without_options("structured.scalarize", schedule.scalarize)
