"""Finds for each node among which invocations it is the same, and whether it is cheap to compute again."""

from __future__ import annotations

from collections.abc import Sequence

from tierce_gpu.grid import primitives
from tierce_gpu.grid.analysis.layout import Layout
from tierce_gpu.grid.nodes import (
    ARITHMETIC,
    PRIVATE_MEMORY,
    Branch,
    Construct,
    Item,
    Level,
    Loop,
    Node,
    constructs_in,
    walk,
)
from tierce_llvm.dialects import llvm

RECOMPUTED_DEPTH = 16
"""The longest chain of arithmetic that is computed again after a barrier, rather than kept."""
_NEVER = 1 << 20


def _least_level(node: Node, layout: Layout) -> Level:
    kind = node.kind
    if kind == primitives.LOCAL_ID:
        return layout.level(node.position)
    if kind in (primitives.SUBGROUP_ID, primitives.BALLOT, llvm.Load, llvm.Store, llvm.Fence, primitives.BARRIER):
        return Level.GANG  # memory may change between one gang's turn and the next
    if kind in ARITHMETIC or not (node.operands or kind in (primitives.LANE, PRIVATE_MEMORY, llvm.Call)):
        return Level.WORKGROUP
    return Level.LANE


def is_divergent(item: Construct) -> bool:
    """Whether invocations that run it together may part ways."""
    return item.condition.level > (Level.WORKGROUP if item.has_barrier else Level.GANG)


def find_levels(items: list[Item], used: set[Node], layout: Layout) -> None:
    constructs = constructs_in(items)
    if layout.gangs == 1:  # whose lanes are always in step
        for some in items, *(arm for item in constructs for arm in item.arms):
            some[:] = [item for item in some if getattr(item, "kind", None) != primitives.BARRIER]
    for item in reversed(constructs):
        item.has_barrier = any(has_barrier(inner) for arm in item.arms for inner in arm)
    phis = {phi for item in constructs for phi in (*item.phis, *item.exits)}
    for node in used.union(item for item in walk(items) if isinstance(item, Node)) - phis:
        node.level = _least_level(node, layout)
    while _raise_levels(items):
        pass


def has_barrier(item: Item) -> bool:
    return item.kind == primitives.BARRIER if isinstance(item, Node) else item.has_barrier


def is_shared(item: Item) -> bool:
    return item.level is Level.WORKGROUP if isinstance(item, Node) else item.is_shared


def _raise_level(node: Node, least: Level = Level.WORKGROUP) -> bool:
    old = node.level
    if node.kind != primitives.BALLOT:
        node.level = max(old, least, *(operand.level for operand in node.operands), Level.WORKGROUP)
    if node.kind in ARITHMETIC and node.level:
        node.depth = 1 + max(operand.depth for operand in node.operands)
        if node.depth > RECOMPUTED_DEPTH and node.level is not Level.LANE:
            node.depth = 0  # it is kept as a scalar, from which a new chain may start
    else:
        node.depth = _NEVER if node.level is Level.LANE else 0
    return node.level is not old


def _raise_levels(items: Sequence[Item]) -> bool:
    changed = False
    for item in items:
        if isinstance(item, Node):
            changed |= _raise_level(item)
            continue
        for arm in item.arms:
            changed |= _raise_levels(arm)
        inside = [item.condition, *item.arms[0], *item.arms[1], *(x for phi in item.phis for x in phi.operands)]
        # A loop that ran ahead of the gangs would not wait for the check of its step.
        item.is_shared = isinstance(item, Branch) and all(map(is_shared, inside))
        least = Level.WORKGROUP if item.is_shared or item.has_barrier else Level.GANG
        merged = Level.LANE if is_divergent(item) else least
        for phi in item.phis:
            changed |= _raise_level(phi, least if isinstance(item, Loop) else merged)
        for phi in item.exits:
            changed |= _raise_level(phi, merged)
    return changed


def is_recomputed(node: Node) -> bool:
    return node.kind in ARITHMETIC and 0 < node.depth <= RECOMPUTED_DEPTH
