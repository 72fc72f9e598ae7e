"""The functions of a module, and who calls whom."""

from collections.abc import Iterable

from tierce.builtin import Module
from tierce.declare.functions import FunctionLike
from tierce.ir import Block, Operation, SymbolRefAttr
from tierce.ir.symbols import references, symbol_name
from tierce.rewrite import Builder
from tierce_llvm.dialects import llvm
from tierce_std.dialects import func

INDIRECT = ""
"""A node of the call graph that calls every function whose address is taken."""

_CALLS = (func.Call, func.CallIndirect, llvm.Call)


def module_of(op: Operation) -> Module:
    """The module of a pass that runs on one, or on one of its functions."""
    module = op if isinstance(op, Module) else op.enclosing(Module)
    if module is None:
        raise op.error("is not in a module")
    return module


def top_level(op: Operation) -> Block:
    """The block that holds the symbols."""
    return module_of(op).regions[0].block


def definitions(op: Operation) -> list[FunctionLike]:
    """The functions with bodies that a pass should work on."""
    candidates = top_level(op).ops if isinstance(op, Module) else [op]
    return [each for each in candidates if isinstance(each, FunctionLike) and not each.is_declaration]


def callee_of(op: Operation) -> str | None:
    callee = op.attributes.get("callee")
    return callee.root if isinstance(callee, SymbolRefAttr) else None


def callees(op: Operation) -> set[str]:
    """What the calls inside an op name, with `INDIRECT` for those that go through a pointer."""
    return {callee_of(inner) or INDIRECT for inner in op.walk() if isinstance(inner, _CALLS)}


def call_graph(op: Operation) -> dict[str, set[str]]:
    """The callees of each function that a pass should work on, and of `INDIRECT`."""
    graph: dict[str, set[str]] = {INDIRECT: set()}
    for function in definitions(op):
        called = graph[function.sym_name] = set()
        for inner in function.walk():
            if isinstance(inner, _CALLS):
                called.add(callee_of(inner) or INDIRECT)
            elif isinstance(inner, func.Constant | llvm.AddressOf):
                graph[INDIRECT].update(reference.root for reference in references(inner))
    return graph


def reachable(edges: dict[str, set[str]], starts: Iterable[str]) -> set[str]:
    """The starts, and all the names that edges lead to from them."""
    seen = set(starts)
    pending = list(seen)
    while pending:
        fresh = edges.get(pending.pop(), set()) - seen
        seen |= fresh
        pending += fresh
    return seen


def declare(op: Operation, functions: Iterable[FunctionLike]) -> None:
    """Add declarations of runtime functions to the module, unless it has them."""
    block = top_level(op)
    taken = {symbol_name(each): each for each in block.ops}
    for function in functions:
        found = taken.get(function.sym_name)
        if found is None:
            Builder(block, block.first, op.location).insert(function)
        elif type(found) is not type(function) or not found.is_declaration or found.signature is not function.signature:
            raise found.error(f"takes the name @{function.sym_name}, which belongs to the CPU runtime")


def back_edges(function: Operation) -> list[Operation]:
    """The branches that go backwards, of which every loop has one."""
    blocks = function.regions[0].blocks
    order = {block: position for position, block in enumerate(blocks)}
    return [
        block.terminator for block in blocks if any(order[to] <= order[block] for to in block.terminator.successors)
    ]
