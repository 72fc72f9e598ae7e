"""Where all accesses to a private array have one size, lays each element's copies side by side, as one vector."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator

from tierce_gpu.grid.nodes import (
    PRIVATE_MEMORY,
    Item,
    Node,
    constructs_in,
)
from tierce_gpu.grid.scalarize.leaves import NodeBuilder
from tierce_llvm.dialects import llvm


def _private_pointers(node: Node) -> Iterator[tuple[int, Node]]:
    """The position of each operand that points into private memory, and that memory."""
    for position, operand in enumerate(node.operands):
        if operand.type is llvm.ptr and operand.root.kind == PRIVATE_MEMORY:
            yield position, operand.root


def _access_size(node: Node, position: int) -> int:
    """0 if the operand is used for anything but an address, and so may go anywhere."""
    is_address = (node.kind, position) in ((llvm.Load, 0), (llvm.Store, 1))
    return llvm.size_of(node.type or node.operands[0].type) if is_address else 0


def _divisor(offset: Node) -> int:
    number = (offset.operands[1] if offset.kind is llvm.Mul else offset).number
    return 1 if number is None else number


def interleave_private_memory(items: list[Item], lanes: int) -> None:
    constructs = constructs_in(items)
    sizes: dict[Node, set[int]] = defaultdict(set)
    steps: dict[Node, list[tuple[list[Item], Node]]] = defaultdict(list)
    for phi in (phi for each in constructs for phi in (*each.phis, *each.exits)):
        for _, memory in _private_pointers(phi):
            sizes[memory].add(0)
    for some in items, *(arm for each in constructs for arm in each.arms):
        for node in (item for item in some if isinstance(item, Node)):
            for position, memory in _private_pointers(node):
                if node.kind is llvm.GEP:
                    steps[memory].append((some, node))
                else:
                    sizes[memory].add(_access_size(node, position))
    for memory, (size, *others) in sizes.items():
        if size and not others and all(_divisor(step.operands[1]) % size == 0 for _, step in steps[memory]):
            memory.detail = memory.memory._replace(interleaved=size)
            for some, step in steps[memory]:
                b, at = NodeBuilder(), some.index(step)
                step.operands[1] = b.binary(llvm.Mul, step.operands[1], lanes)
                some[at:at] = b.items
