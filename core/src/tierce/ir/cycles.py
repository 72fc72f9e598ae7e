"""Orders the vertices of any control-flow graph so that each cycle can become a loop."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import TypeVar

_Vertex = TypeVar("_Vertex")


def components(
    vertices: Sequence[_Vertex], targets: Callable[[_Vertex], Iterable[_Vertex]]
) -> Iterator[tuple[list[_Vertex], bool]]:
    """The strongly connected components, each before those that it leads to, and whether each is a cycle."""
    allowed, reach, done = set(vertices), {vertex: set[_Vertex]() for vertex in vertices}, set[_Vertex]()
    for start, found in reach.items():
        pending = [start]
        while pending:
            fresh = allowed.intersection(targets(pending.pop())) - found
            found |= fresh
            pending += fresh
    # Whatever leads to a vertex reaches more than the vertex does.
    for vertex in sorted(vertices, key=lambda each: -len(reach[each] | {each})):
        if vertex not in done:
            cycle = [other for other in vertices if other in reach[vertex] and vertex in reach[other]]
            done.update(cycle)
            yield cycle or [vertex], bool(cycle)
