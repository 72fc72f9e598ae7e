"""Values of any type of the llvm dialect as their scalars, or leaves, and the nodes that compute and move those."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from functools import cache, partial, reduce
from typing import Any

from tierce import ir
from tierce.diagnostics import Location
from tierce.ir import divide_up
from tierce_gpu.grid.nodes import PHI, Branch, Detail, Item, Kind, Node
from tierce_llvm.dialects import llvm
from tierce_llvm.dialects.llvm.arithmetic import IntegerPredicate
from tierce_llvm.transforms.expressions import FOLDS, NEUTRAL

Leaves = list[Node]


def members(type: Any) -> list[tuple[int, ir.Type]]:
    """Each member of a vector, array or struct, after its offset in bytes."""
    if isinstance(type, llvm.StructType):
        return list(zip(llvm.field_offsets(type), type.elements))
    return [(position * llvm.size_of(type.element), type.element) for position in range(type.size)]


@cache
def leaf_types(type: ir.Type) -> tuple[ir.Type, ...]:
    """Pointers lose their address spaces."""
    if isinstance(type, ir.VectorType | llvm.ArrayType | llvm.StructType):
        return tuple(leaf for _, member in members(type) for leaf in leaf_types(member))
    return () if type is llvm.void else (llvm.ptr if isinstance(type, llvm.PointerType) else type,)


class NodeBuilder:
    """Appends nodes to `items`."""

    def __init__(self) -> None:
        self.items: list[Item] = []
        self.location: Location | None = None
        self._floating: dict[object, Node] = {}

    def floating(self, kind: Kind, type: ir.Type, detail: Detail = None, **attributes: ir.Attribute) -> Node:
        """A node without operands, which is made once and is in no list of items."""
        if (key := (kind, type, detail, *attributes.values())) not in self._floating:
            self._floating[key] = Node(kind, (), type, attributes, detail)
        return self._floating[key]

    def constant(self, number: int, type: Any = ir.i64) -> Node:
        return self.floating(llvm.Constant, type, value=ir.IntegerAttr(ir.wrap_integer(number, type), type))

    def zero(self, type: ir.Type) -> Node:
        return self.constant(0, type) if isinstance(type, ir.IntegerType) else self.floating(llvm.Zero, type)

    def add(self, kind: Kind, operands: Leaves, type: Any, attributes: Any = None, detail: Detail = None) -> Node:
        numbers = [each.number for each in operands]
        if kind in NEUTRAL and numbers[1] == ir.wrap_integer(NEUTRAL[kind], type):
            return operands[0]
        if kind in FOLDS and numbers[0] is not None and numbers[1] is not None:
            return self.constant(FOLDS[kind](numbers[0], numbers[1]), type)
        if kind in (llvm.SExt, llvm.Trunc) and numbers[0] is not None and operands[0].type is not ir.i1:
            return self.constant(numbers[0], type)
        if kind is llvm.GEP and numbers[1] == 0:
            return operands[0]
        self.items.append(node := Node(kind, operands, type, attributes, detail))
        node.location = self.location
        return node

    def binary(self, kind: Any, left: Node, right: Node | int) -> Node:
        return self.add(kind, [left, self.constant(right, left.type) if isinstance(right, int) else right], left.type)

    def compare(self, left: Node, predicate: str, right: Node | int) -> Node:
        right = self.constant(right, left.type) if isinstance(right, int) else right
        spelled = IntegerPredicate.wrap(predicate)
        return self.add(llvm.ICmp, [left, right], ir.i1, {"predicate": spelled})

    def select(self, condition: Node, yes: Node, no: Node) -> Node:
        return self.add(llvm.Select, [condition, yes, no], yes.type)

    def resize(self, node: Node, type: Any, signed: bool = False) -> Node:
        if node.type is type:
            return node
        extend = llvm.SExt if signed else llvm.ZExt
        return self.add(llvm.Trunc if type.width < node.type.width else extend, [node], type)

    def advance(self, pointer: Node, offset: Node | int) -> Node:
        return self.add(llvm.GEP, [pointer, self.constant(offset) if isinstance(offset, int) else offset], llvm.ptr)

    def recast(self, leaves: Leaves, types: Sequence[Any]) -> Leaves:
        """The same bits, with zeros after them, as other leaves."""

        def retype(node: Node, type: ir.Type) -> Node:
            return node if node.type is type else self.add(llvm.Bitcast, [node], type)

        old, new = llvm.bits_of(leaves[0].type), llvm.bits_of(types[0])
        if old == new:
            return list(map(retype, leaves, types))
        bits, found = [retype(leaf, ir.IntegerType(old)) for leaf in leaves], []
        for position, type in enumerate(types):
            start, parts = position * new, []
            for source in range(start // old, min(divide_up(start + new, old), len(bits))):
                part = self.binary(llvm.LShr, bits[source], max(start - source * old, 0))
                part = self.resize(part, ir.IntegerType(new))
                parts.append(self.binary(llvm.Shl, part, max(source * old - start, 0)))
            found.append(retype(reduce(partial(self.binary, llvm.Or), parts), type))
        return found

    def _places(self, type: Any, offset: int = 0) -> Iterator[tuple[int, Sequence[ir.Type], ir.Type]]:
        """For each access that a value takes: its offset, the leaves that it moves, and its type."""
        scalar = type.element if isinstance(type, ir.VectorType) else type
        if isinstance(scalar, ir.IntegerType) and scalar.width != 8 * llvm.size_of(scalar):
            yield offset, leaf_types(type), ir.IntegerType(8 * llvm.size_of(type))
        elif isinstance(type, ir.VectorType | llvm.ArrayType | llvm.StructType):
            for start, member in members(type):
                yield from self._places(member, offset + start)
        else:
            yield offset, leaf_types(type), leaf_types(type)[0]

    def load(self, pointer: Node, type: ir.Type, attributes: Any = None) -> Leaves:
        return [
            leaf
            for offset, types, moved in self._places(type)
            for leaf in self.recast([self.add(llvm.Load, [self.advance(pointer, offset)], moved, attributes)], types)
        ]

    def store(self, leaves: Leaves, pointer: Node, type: ir.Type, attributes: Any = None) -> Leaves:
        for offset, types, moved in self._places(type):
            value, leaves = self.recast(leaves[: len(types)], [moved]), leaves[len(types) :]
            self.add(llvm.Store, [*value, self.advance(pointer, offset)], None, attributes)
        return []

    def when(self, condition: Node, write: Callable[[], Leaves], otherwise: Leaves) -> Leaves:
        outer, self.items = self.items, []
        phis = [Node(PHI, pair, pair[0].type) for pair in zip(write(), otherwise)]
        outer.append(Branch(condition, (self.items, []), phis))
        self.items = outer
        return phis
