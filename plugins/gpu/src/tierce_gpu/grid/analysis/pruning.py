"""Removes the items that no effect depends on."""

from __future__ import annotations

from itertools import chain

from tierce_gpu.grid import primitives
from tierce_gpu.grid.nodes import (
    ARITHMETIC,
    Construct,
    Item,
    Node,
    constructs_in,
    walk,
)
from tierce_llvm.dialects import llvm


def _has_effect(node: Node) -> bool:
    only_reads = node.kind is llvm.Load and node.is_plain_access
    return not (only_reads or node.kind in ARITHMETIC or node.kind in primitives.EXCHANGES)


def prune(items: list[Item]) -> set[Node]:
    """Gives the nodes whose values are used."""
    constructs = constructs_in(items)
    holders: dict[Node | Construct, Construct] = {
        inner: each for each in constructs for inner in chain(each.phis, each.exits, *each.arms)
    }
    used, kept = set[Node](), set[Node | Construct]()
    pending: list[Node | Construct | None] = [
        each for each in walk(items) if isinstance(each, Node) and _has_effect(each)
    ]
    while pending:
        if (item := pending.pop()) and item not in kept:
            kept.add(item)
            needed = item.operands if isinstance(item, Node) else [item.condition]
            used.update(needed)
            pending += [*needed, holders.get(item)]
    for some in items, *(arm for each in constructs for arm in each.arms):
        some[:] = [item for item in some if item in kept]
    for each in constructs:
        each.phis = [phi for phi in each.phis if phi in kept]
        each.exits = [phi for phi in each.exits if phi in kept]
    return used
