"""A function of the llvm dialect in; a tree of choices and loops over its ops out.

Blocks' arguments become variables. Diamonds and loops with one exit are found as they are. Any other graph runs each
block when a variable names it, in an order that lets invocations meet again as soon as they can.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from tierce import ir
from tierce.ir.cycles import components
from tierce.ir.dominance import reverse_post_order
from tierce_llvm.dialects import llvm


class Assign(NamedTuple):
    """Sets variables, all at once."""

    targets: Sequence[ir.Value]
    sources: Sequence[ir.Value | int]


class Test(NamedTuple):
    """Whether a variable equals a number, or with `holds` false whether it differs."""

    variable: ir.Value
    number: int
    holds: bool = True


class Choice(NamedTuple):
    test: Test
    arms: tuple[list[Statement], list[Statement]]


class Repeat(NamedTuple):
    """Runs its first arm, and then while the test holds its second and its first again."""

    test: Test
    arms: tuple[list[Statement], list[Statement]]


Statement = ir.Operation | Assign | Choice | Repeat


class _Vertex:
    """Has no target, one, or two that its test chooses between."""

    def __init__(self, statements: list[Statement], *targets: _Vertex, test: Test | None = None) -> None:
        self.statements, self.targets, self.test = statements, targets, test


def _graph(function: llvm.Func, result: ir.Value) -> list[_Vertex]:
    """The vertices, in reverse post-order. Each edge that a test chooses has one of its own."""
    end, found = _Vertex([]), []
    vertices = {block: _Vertex([*block.ops[:-1]]) for block in reverse_post_order(function.body)}

    def edge(target: ir.Block, values: Sequence[ir.Value]) -> _Vertex:
        found.append(_Vertex([Assign(target.arguments, values)] if values else [], vertices[target]))
        return found[-1]

    for block, vertex in vertices.items():
        found.append(vertex)
        op = block.terminator
        if isinstance(op, llvm.Br):
            vertex.targets = (edge(op.dest, op.operands),)
        elif isinstance(op, llvm.CondBr):
            vertex.test = Test(op.condition, 1)
            vertex.targets = edge(op.true_dest, op.true_dest_operands), edge(op.false_dest, op.false_dest_operands)
        elif isinstance(op, llvm.Switch):
            for number, case in enumerate(op.cases, 1):
                taken = edge(op.successors[number], [op.operands[i] for i in op.passed(number)])
                found.append(rest := _Vertex([]))
                vertex.test, vertex.targets, vertex = Test(op.value, case.value), (taken, rest), rest
            vertex.targets = (edge(op.default_destination, op.default_operands),)
        elif op.successors:
            raise op.error("cannot run in a kernel on the CPU")
        else:
            vertex.statements += [Assign([result], op.operands)] if op.operands else []
            vertex.targets = (end,)
    return [*found, end]


def _absorb(vertex: _Vertex, entries: Counter[_Vertex]) -> Sequence[_Vertex]:
    """Merge into a vertex those of its targets that form a sequence, a diamond or a loop with it, and give them."""
    targets, test = vertex.targets, vertex.test
    if test is None:
        if not targets or entries[targets[0]] != 1 or targets[0] is vertex:
            return ()
        vertex.statements += targets[0].statements
        vertex.targets, vertex.test = targets[0].targets, targets[0].test
        return targets
    yes, no = targets
    for body, other, holds in (yes, no, True), (no, yes, False):
        if body.targets == (vertex,):
            vertex.statements = [Repeat(test._replace(holds=holds), (vertex.statements, body.statements))]
            vertex.targets, vertex.test = (other,), None
            entries[vertex] -= 1
            return (body,)
    if yes.targets != no.targets or yes.test:
        return ()
    vertex.statements.append(Choice(test, (yes.statements, no.statements)))
    vertex.targets, vertex.test = yes.targets, None
    entries.subtract(yes.targets)
    return targets


def _dispatch(vertices: list[_Vertex], following: ir.Value) -> list[Statement]:
    numbers = {vertex: number for number, vertex in enumerate(vertices)}

    def statements(vertex: _Vertex) -> list[Statement]:
        jumps: list[list[Statement]] = [[Assign([following], [numbers[target]])] for target in vertex.targets]
        if vertex.test:
            return [*vertex.statements, Choice(vertex.test, (jumps[0], jumps[1]))]
        return [*vertex.statements, *(jumps[0] if jumps else ())]

    def sequence(some: list[_Vertex]) -> list[Statement]:
        found: list[Statement] = []
        for (first, *rest), is_cycle in components(some, lambda vertex: vertex.targets):
            is_next = Test(following, numbers[first])
            guarded: list[Statement] = [Choice(is_next, (statements(first), [])), *sequence(rest)]
            found += [Repeat(is_next, (guarded, []))] if is_cycle else guarded
        return found

    return statements(vertices[0]) + sequence(vertices[1:])


def structure(function: llvm.Func) -> tuple[list[Statement], ir.Value]:
    """The function's statements, and the variable that they leave its result in."""
    result, following = (ir.TypedValue(type, function.body.block, 0) for type in (function.type.result, ir.i32))
    vertices = _graph(function, result)
    entries = Counter(target for vertex in vertices for target in vertex.targets)
    while True:
        merged: set[_Vertex] = set()
        for vertex in reversed(vertices):
            while vertex not in merged and (absorbed := _absorb(vertex, entries)):
                merged.update(absorbed)
        if not merged:
            return _dispatch(vertices, following), result
        vertices = [vertex for vertex in vertices if vertex not in merged]
