"""Launches, and what an invocation can ask of its grid.

Workgroups run one after another. In each, every invocation runs until it ends or waits at a collective op.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator, Sequence
from itertools import product
from typing import Any, NamedTuple

from tierce import Error, ir
from tierce.ir import divide_up
from tierce.ir.blame import located
from tierce_gpu.dialects import gpu
from tierce_gpu.dialects.gpu.subgroups import USUAL_LANES, lanes_needed
from tierce_gpu.evaluation.host import DONE
from tierce_gpu.library.printf import format_line
from tierce_interp import library
from tierce_interp.evaluation import Frame, Running, Step, evaluates, prepares, thread
from tierce_interp.memory import Allocation, MemRef, layout_for
from tierce_std.runner import write

Point = Sequence[int]


class Grid(NamedTuple):
    blocks: Point
    threads: Point
    cluster: Point
    shared_bytes: int
    lanes: int


class Invocation(NamedTuple):
    grid: Grid
    block: Point
    thread: Point
    number: int
    """Its position in the workgroup, with x varying fastest."""
    shared: MemRef

    @property
    def lane(self) -> int:
        return self.number % self.grid.lanes


class Meeting(NamedTuple):
    """Yielded to wait for the others. `resolve` takes the values of all, by their lane or number, and answers all."""

    op: ir.Operation
    whole_workgroup: bool
    value: Any
    resolve: Callable[[dict[int, Any]], Any]


def invocation(frame: Frame) -> Invocation:
    found: Invocation | None = frame.context.get(Invocation)
    if found is None:
        raise Error("has a meaning only inside a kernel")
    return found


_ALONG_AXIS: dict[str, Callable[[Invocation, int], int]] = {
    "gpu.block_id": lambda me, axis: me.block[axis],
    "gpu.thread_id": lambda me, axis: me.thread[axis],
    "gpu.grid_dim": lambda me, axis: me.grid.blocks[axis],
    "gpu.block_dim": lambda me, axis: me.grid.threads[axis],
    "gpu.cluster_id": lambda me, axis: me.block[axis] // me.grid.cluster[axis],
    "gpu.cluster_dim": lambda me, axis: me.grid.blocks[axis] // me.grid.cluster[axis],
    "gpu.cluster_block_id": lambda me, axis: me.block[axis] % me.grid.cluster[axis],
    "gpu.cluster_dim_blocks": lambda me, axis: me.grid.cluster[axis],
    "gpu.global_id": lambda me, axis: me.block[axis] * me.grid.threads[axis] + me.thread[axis],
}
"""The first six are a launch's block arguments, in order."""
_QUERIES: dict[str, Callable[[Invocation], Any]] = {
    "gpu.lane_id": lambda me: me.lane,
    "gpu.subgroup_id": lambda me: me.number // me.grid.lanes,
    "gpu.subgroup_size": lambda me: me.grid.lanes,
    "gpu.num_subgroups": lambda me: divide_up(math.prod(me.grid.threads), me.grid.lanes),
    "gpu.dynamic_shared_memory": lambda me: me.shared,
}


@prepares(*_ALONG_AXIS)
def _along_axis(op: gpu.AxisQuery) -> Step:
    query, axis = _ALONG_AXIS[op.name], op.axis
    return lambda frame: query(invocation(frame), axis)


@evaluates(*_QUERIES)
def _query(op: ir.Operation, frame: Frame) -> Any:
    return _QUERIES[op.name](invocation(frame))


@evaluates("gpu.printf")
def _printf(op: gpu.Printf, frame: Frame) -> None:
    kinds = (float if isinstance(value.type, ir.FloatType) else int for value in op.args)
    numbers = [kind(library.printable(frame, frame[value])) for kind, value in zip(kinds, op.args)]
    write(format_line(op.format, numbers))


@prepares("gpu.launch", "gpu.launch_func")
def _launch(op: gpu.Launching) -> Step:
    kernel = op.callee if isinstance(op, gpu.LaunchFunc) else op
    assert isinstance(kernel, gpu.Attributed)
    lanes = max(USUAL_LANES, lanes_needed(kernel))

    def step(frame: Frame) -> list[bool]:
        blocks, threads, cluster = map(frame.sizes, (op.grid_size, op.block_size, op.cluster_size or (1, 1, 1)))
        (shared,) = frame.sizes([op.dynamic_shared_memory_size or 0])
        if min(*blocks, *threads, shared) < 0:
            raise Error(f"has a negative size: its grid is {blocks} and its workgroups are {threads}")
        if min(cluster) < 1 or any(count % size for count, size in zip(blocks, cluster)):
            raise Error(f"has clusters of {cluster}, which do not divide its grid of {blocks}")
        arguments = frame.all(op.kernel_operands) if isinstance(op, gpu.LaunchFunc) else None
        run_kernel(kernel, frame, Grid(blocks, threads, cluster, shared, lanes), arguments)
        return DONE

    return step


def _points(sizes: Point) -> Iterator[Point]:
    return (point[::-1] for point in product(*map(range, sizes[::-1])))


def _fresh(kernel: ir.Operation, type: ir.MemRefType) -> MemRef:
    return MemRef.allocate(Allocation("stack", kernel.location), type.element, type.shape, layout_for(type, type.shape))


def run_kernel(kernel: gpu.Attributed, frame: Frame, grid: Grid, arguments: Sequence[Any] | None) -> None:
    """Run a `gpu.func` with its arguments, or without any the body of a `gpu.launch`."""
    if arguments is not None:
        frame = Frame(frame.program, frame.heap, frame.context)
    queries = list(_ALONG_AXIS.values())[: kernel.leading_arguments // 3]
    order = {op: position for position, op in enumerate(kernel.walk())}
    for block in _points(grid.blocks):
        shared = _fresh(kernel, ir.MemRefType((grid.shared_bytes,), ir.i8))
        memories = [_fresh(kernel, value.type) for value in kernel.workgroup_attributions]
        threads = []
        for number, point in enumerate(_points(grid.threads)):
            me = Invocation(grid, block, point, number, shared)
            leading = [query(me, axis) for query in queries for axis in range(3)] if arguments is None else arguments
            private = [_fresh(kernel, value.type) for value in kernel.private_attributions]
            body = frame.fork({Invocation: me}).scope(kernel.regions[0], [*leading, *memories, *private])
            threads.append(thread(body))
        _run_workgroup(threads, grid.lanes, order)


def _run_workgroup(threads: list[Running], lanes: int, order: dict[ir.Operation, int]) -> None:
    waiting: dict[int, Meeting] = {}
    replies: dict[int, Any] = dict.fromkeys(range(len(threads)))
    while replies:
        for number in sorted(replies):
            try:
                waiting[number] = threads[number].send(replies[number])
            except StopIteration:
                waiting.pop(number, None)
        replies = {}
        for first, members in _ready(waiting, len(threads), lanes, order):
            meeting = waiting[members[0]]
            with located(meeting.op):
                answer = meeting.resolve({number - first: waiting[number].value for number in members})
            replies |= dict.fromkeys(members, answer)


def _ready(
    waiting: dict[int, Meeting], size: int, lanes: int, order: dict[ir.Operation, int]
) -> list[tuple[int, list[int]]]:
    """The groups that may go on, each with the number of its lane 0. Lanes that parted take the earliest op first."""
    groups = []
    for first in range(0, size, lanes):
        present = [n for n in range(first, first + lanes) if n in waiting and not waiting[n].whole_workgroup]
        if present:
            op = min((waiting[number].op for number in present), key=lambda op: order.get(op, -1))
            groups.append((first, [number for number in present if waiting[number].op is op]))
    if groups or not waiting:
        return groups
    op = next(iter(waiting.values())).op
    if (count := sum(meeting.op is op for meeting in waiting.values())) != size:
        raise op.error(f"is reached by {count} of the {size} invocations of a workgroup, but needs them all")
    return [(0, sorted(waiting))]
