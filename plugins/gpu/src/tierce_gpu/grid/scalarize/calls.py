"""A kernel in the llvm dialect in; its items out, with calls inlined and variables in SSA form."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Any

from tierce import ir
from tierce.diagnostics import Error
from tierce.dialect import Terminator
from tierce.ir.blame import located
from tierce.ir.symbols import symbols_of
from tierce_gpu.grid import primitives
from tierce_gpu.grid.nodes import ARGUMENT, PHI, PRIVATE_MEMORY, SHARED_MEMORY, Branch, Item, Loop, Memory, Node
from tierce_gpu.grid.scalarize.leaves import Leaves, NodeBuilder, leaf_types
from tierce_gpu.grid.scalarize.ops import split
from tierce_gpu.grid.scalarize.structure import Assign, Choice, Repeat, Statement, Test, structure
from tierce_gpu.llvm_targets.conversion import WORKGROUP
from tierce_llvm.dialects import llvm


def to_items(kernel: llvm.Func) -> list[Item]:
    assert kernel.parent_op is not None
    b = NodeBuilder()
    arguments = [[b.floating(ARGUMENT, leaf_types(value.type)[0], value.index)] for value in kernel.arguments]
    _Call(b, symbols_of(kernel.parent_op), [kernel]).run(arguments)
    return b.items


def _is_variable(op: llvm.Alloca) -> bool:
    """Whether memory is only ever read and written whole."""
    return all(
        (isinstance(user, llvm.Load) and user.result.type is op.elem_type)
        or (isinstance(user, llvm.Store) and user.value.type is op.elem_type and user.value is not op.result)
        for user in op.result.users
    )


def _leaves_its_block(value: ir.Value) -> bool:
    return any(user.parent is not value.block or Terminator in user.traits for user in value.users)


def _separate_start(b: NodeBuilder, loop: Loop) -> None:
    """Count each sum from zero, and add its first value after. Invocations that start apart then share the count."""
    for position, phi in enumerate(loop.phis):
        first, following = phi.operands
        if following.kind is llvm.Add and phi in following.operands and first.number is None:
            left, right = following.operands
            step = right if left is phi else left
            count = loop.phis[position] = Node(PHI, [b.zero(phi.type)], phi.type)
            count.operands.append(Node(llvm.Add, [count, step], phi.type))
            phi.kind, phi.operands = llvm.Add, [first, count]
            loop.arms[0].insert(0, phi)
            loop.arms[1].append(count.operands[1])


class _Call:
    """One call of the last of `callers`."""

    def __init__(self, b: NodeBuilder, symbols: dict[str, Any], callers: list[llvm.Func]) -> None:
        self.b, self.symbols, self.callers = b, symbols, callers
        self.variables = {op.result: op.elem_type for op in callers[-1].walk(llvm.Alloca) if _is_variable(op)}
        self.leaves: dict[ir.Value, Leaves] = {}

    def run(self, arguments: list[Leaves]) -> Leaves:
        statements, result = structure(self.callers[-1])
        self.leaves.update(zip(self.callers[-1].arguments, arguments))
        self.statements(statements)
        return self[result]

    def __getitem__(self, value: ir.Value) -> Leaves:
        """What has not been set yet is zero."""
        if (found := self.leaves.get(value)) is None:
            return [self.b.zero(type) for type in leaf_types(self.variables.get(value, value.type))]
        return found

    def assigned(self, statements: Sequence[Statement]) -> Iterator[ir.Value]:
        """The variables that statements set, and the values that they define for other blocks."""
        for each in statements:
            if isinstance(each, Assign):
                yield from each.targets
            elif isinstance(each, Choice | Repeat):
                yield from self.assigned(each.arms[0] + each.arms[1])
            elif isinstance(each, llvm.Store) and each.addr in self.variables:
                yield each.addr
            else:
                yield from filter(_leaves_its_block, each.results)

    def statements(self, statements: Sequence[Statement]) -> None:
        for each in statements:
            if isinstance(each, Assign):
                sources = [[self.b.constant(v, ir.i32)] if isinstance(v, int) else self[v] for v in each.sources]
                self.leaves.update(zip(each.targets, sources))
            elif isinstance(each, Choice):
                self.choice(each)
            elif isinstance(each, Repeat):
                self.repeat(each)
            else:
                self.b.location = each.location
                try:
                    found = self.op(each)
                except Error:
                    with located(each):
                        raise
                if found is not None and each.results:
                    self.leaves[each.result] = found

    def test(self, test: Test) -> Node:
        (value,) = self[test.variable]
        if value.type is not ir.i1:
            return self.b.compare(value, "eq" if test.holds else "ne", test.number)
        return self.b.binary(llvm.XOr, value, int(bool(test.number) != test.holds))

    def choice(self, choice: Choice) -> None:
        b, condition, outer = self.b, self.test(choice.test), self.b.items
        before = {value: self[value] for value in self.assigned([choice])}
        arms, outcomes, phis = list[list[Item]](), [], []
        for arm in choice.arms:
            self.leaves.update(before)
            b.items = []
            self.statements(arm)
            arms.append(b.items)
            outcomes.append([self[value] for value in before])
        for value, yes, no in zip(before, *outcomes):
            merged = self.leaves[value] = [x if x is y else Node(PHI, [x, y], x.type) for x, y in zip(yes, no)]
            phis += [phi for phi, x in zip(merged, yes) if phi is not x]
        b.items = outer
        outer.append(Branch(condition, arms, phis))

    def repeat(self, repeat: Repeat) -> None:
        b, outer = self.b, self.b.items
        carried = {value: [Node(PHI, [x], x.type) for x in self[value]] for value in self.assigned([repeat])}
        self.leaves.update(carried)
        b.items = first = list[Item]()
        self.statements(repeat.arms[0])
        condition = self.test(repeat.test)
        exits = {value: [Node(PHI, [x], x.type) for x in self[value]] for value in carried}
        b.items = []
        self.statements(repeat.arms[1])
        for value, phis in carried.items():
            for phi, following in zip(phis, self[value]):
                phi.operands.append(following)
        loop = Loop(condition, (first, b.items), [phi for phis in carried.values() for phi in phis])
        loop.exits = [each for leaves in exits.values() for each in leaves]
        _separate_start(b, loop)
        self.leaves.update(exits)
        b.items = outer
        outer.append(loop)

    def op(self, op: ir.Operation) -> Leaves | None:
        if isinstance(op, llvm.Alloca):
            if op.result in self.variables:
                return None
            if (count := self[op.array_size][0].number) is None:
                raise Error("allocates a size that is not constant, which a kernel cannot")
            return [Node(PRIVATE_MEMORY, (), llvm.ptr, detail=Memory(count * llvm.size_of(op.elem_type)))]
        if isinstance(op, llvm.Load) and op.addr in self.variables:
            return self[op.addr]
        if isinstance(op, llvm.Store) and op.addr in self.variables:
            self.leaves[op.addr] = self[op.value]
            return None
        if isinstance(op, llvm.AddressOf):
            symbol = self.symbols[op.global_name]
            if not isinstance(symbol, llvm.Global):
                raise Error("takes the address of a function, which a kernel cannot")
            if symbol.addr_space == WORKGROUP:
                return [
                    self.b.floating(SHARED_MEMORY, llvm.ptr, Memory(llvm.size_of(symbol.global_type), symbol=symbol))
                ]
            return [self.b.floating(llvm.AddressOf, llvm.ptr, None, **op.attributes)]
        operands = [self[value] for value in op.operands]
        if isinstance(op, llvm.Call):
            if not isinstance(name := op.attributes.get("callee"), ir.SymbolRefAttr):
                raise Error("calls through a pointer, which a kernel cannot")
            if name.root.startswith(primitives.PREFIX):
                return self.primitive(name.root.split(".")[1:], operands)
            if (callee := self.symbols[name.root]) in self.callers:
                raise Error(f"calls @{name.root} recursively, which a kernel cannot")
            if not callee.is_declaration:
                return _Call(self.b, self.symbols, [*self.callers, callee]).run(operands)
        return split(self.b, op, operands)

    def primitive(self, words: list[str], operands: list[Leaves]) -> Leaves:
        b, name = self.b, words[0]
        if name in primitives.AXIS_QUERIES:
            return [b.floating(name, ir.i64, "xyz".index(words[1]))]
        if name in primitives.SUBGROUP_QUERIES:
            return [b.floating(name, ir.i64)]
        if name == primitives.BARRIER:
            return [b.add(name, [], None)]
        if name == primitives.BALLOT:
            return [b.add(name, operands[0], ir.i64)]
        if name not in primitives.EXCHANGES:
            raise Error(f"calls '{name}', which is no primitive of a grid")
        return [b.add(name, [leaf, *operands[1]], leaf.type, detail=words[1]) for leaf in operands[0]]
