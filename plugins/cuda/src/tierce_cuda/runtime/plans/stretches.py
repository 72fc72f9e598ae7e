"""Launches that follow each other, whose buffers lie at offsets from bases that change from call to call."""

from __future__ import annotations

import ctypes
import weakref
from collections.abc import Sequence
from typing import Any, NamedTuple

from tierce_cuda.runtime.card.driver import Context, failure
from tierce_cuda.runtime.card.launches import Launch

LEAST_FOR_GRAPH = 3
WORKSPACE, ZERO = -2, -1
"""The positions of the two bases that follow the arguments' and the results'. Constants count from the second."""
_UNBOUND = -1


class Place(NamedTuple):
    base: int
    """Its position among the bases."""
    offset: int


class PlacedLaunch(NamedTuple):
    launch: Launch
    places: list[Place]
    """Of its buffers."""


class _Node(NamedTuple):
    handle: Any
    parameters: Any


class Stretch:
    """From their second run on, if the launches are many, they start as one graph."""

    def __init__(self, context: Context, launches: list[PlacedLaunch]) -> None:
        self.context, self.api, self.launches = context, context.api, launches
        self._users: dict[int, list[int]] = {}
        """For each base, the launches that have a buffer in it."""
        for number, (_, places) in enumerate(launches):
            for base in {place.base for place in places}:
                self._users.setdefault(base, []).append(number)
        self._bound = dict.fromkeys(self._users, _UNBOUND)
        self._wants_graph = False
        self._graph: Any = None
        self._nodes: list[_Node] = []

    def bind(self, bases: Sequence[int]) -> None:
        stale: set[int] = set()
        for base, address in self._bound.items():
            if address != bases[base]:
                stale.update(self._users[base])
        try:
            for number in stale:
                launch, places = self.launches[number]
                launch.bind([bases[base] + offset for base, offset in places])
                if self._graph:
                    (status,) = self.api.cuGraphExecKernelNodeSetParams(self._graph, *self._nodes[number])
                    if status:
                        raise failure("cuGraphExecKernelNodeSetParams", status)
        except BaseException:  # some launches have the new addresses, and some the old
            self._bound = dict.fromkeys(self._users, _UNBOUND)
            raise
        self._bound = {base: bases[base] for base in self._users}

    def _build_graph(self) -> None:
        call, nodes = self.context.call, list[_Node]()
        graph = call("cuGraphCreate", 0)
        weakref.finalize(self, self.api.cuGraphDestroy, graph).atexit = False
        for launch, _ in self.launches:
            after, parameters = [node.handle for node in nodes[-1:]], launch.node_parameters()
            nodes.append(_Node(call("cuGraphAddKernelNode", graph, after, len(after), parameters), parameters))
        self._graph, self._nodes = call("cuGraphInstantiate", graph, 0), nodes
        self._graph_address = ctypes.c_void_p(int(self._graph))
        weakref.finalize(self, self.api.cuGraphExecDestroy, self._graph).atexit = False

    def start(self, stream: int, is_captured: bool) -> None:
        if self._wants_graph and not is_captured:
            if self._graph is None:
                self._build_graph()
            if status := self.context.launch_graph(self._graph_address, ctypes.c_void_p(stream)):
                raise failure("cuGraphLaunch", status)
            return
        for launch, _ in self.launches:
            launch.start(stream)
        self._wants_graph = len(self.launches) >= LEAST_FOR_GRAPH
