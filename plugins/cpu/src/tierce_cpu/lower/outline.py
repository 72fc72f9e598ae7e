"""The pass `cpu-outline-tasks`: each outermost parallel loop becomes a call of a function over a range of tasks.

The result still runs serially; `cpu-dispatch-tasks` later hands such calls to the thread pool.
"""

import math
from collections.abc import Iterator, Sequence
from functools import reduce

from tierce.backend import COLD
from tierce.declare.functions import FunctionLike
from tierce.ir import Block, IntegerAttr, Operation, Region, Value, index, unit
from tierce.ir.symbols import symbols_of
from tierce.rewrite import Builder
from tierce_cpu import marks
from tierce_cpu.lower.functions import call_graph, callees, definitions, module_of, reachable
from tierce_std.dialects import arith, func, scf
from tierce_std.dialects.mixed import as_value
from tierce_std.transforms.func.outline import outline_region
from tierce_vector.dialects import vector

_WORTH_SHARING = 50_000
"""About how many ops an scf.parallel must run before threads gain more than they cost."""
_GUESSED_TRIPS = 16
_ORDERED = ("print", "_mlir_ciface_print", "puts", "putchar", "rtrand")
"""Calls of these keep a loop serial, so that its output does not depend on the thread count."""


def outline_tasks(op: Operation) -> None:
    loops = [(loop, function) for function in definitions(op) for loop in _outermost_loops(function)]
    module = module_of(op)
    graph = call_graph(module) if any(callees(loop) for loop, _ in loops) else {}
    symbols = symbols_of(module)

    def keeps_order(loop: Operation) -> bool:
        called = reachable(graph, callees(loop))
        bodies = [loop, *(symbols[name] for name in called if name in symbols)]
        return any(name.startswith(_ORDERED) for name in called) or any(body.walk(vector.Print) for body in bodies)

    for loop, function in [(loop, function) for loop, function in loops if not keeps_order(loop)]:
        _outline(loop, function)


def _outermost_loops(op: Operation) -> Iterator[scf.Forall | scf.Parallel]:
    for inner in (inner for region in op.regions for block in region.blocks for inner in block.ops if inner.regions):
        if isinstance(inner, scf.Forall | scf.Parallel) and not inner.results and _worth_outlining(inner):
            yield inner
        else:
            yield from _outermost_loops(inner)


def _ranges(op: Operation) -> list[scf.Range]:
    return op.ranges if isinstance(op, scf.For | scf.Forall | scf.Parallel) else []


def _trips(ranges: Sequence[scf.Range]) -> int:
    return math.prod(_GUESSED_TRIPS if (trips := each.trip_count) is None else trips for each in ranges)


def _body_cost(op: Operation) -> int:
    nested = (inner for region in op.regions for block in region.blocks for inner in block.ops)
    return 1 + sum(_trips(_ranges(inner)) * _body_cost(inner) if inner.regions else 1 for inner in nested)


def _worth_outlining(loop: scf.Forall | scf.Parallel) -> bool:
    if any(bounds.trip_count is None for bounds in loop.ranges):
        return True
    count = _trips(loop.ranges)
    return count > 1 and (isinstance(loop, scf.Forall) or count * _body_cost(loop) >= _WORTH_SHARING)


def _trip_count(b: Builder, bounds: scf.Range) -> Value:
    lower, upper, step = (as_value(b, each) for each in (bounds.lower, bounds.upper, bounds.step))
    extent = b(arith.MaxSI(b(arith.SubI(upper, lower)), as_value(b, 0)))
    return b(arith.CeilDivUI(extent, step))


def _variables_of_task(b: Builder, number: Value, counts: Sequence[Value], ranges: Sequence[scf.Range]) -> list[Value]:
    """The induction variables that a task's number stands for. The last varies fastest."""
    positions = []
    for count in reversed(counts[1:]):
        positions.append(b(arith.RemUI(number, count)))
        number = b(arith.DivUI(number, count))
    return [
        b(arith.AddI(as_value(b, bounds.lower), b(arith.MulI(position, as_value(b, bounds.step)))))
        for position, bounds in zip([number, *reversed(positions)], ranges)
    ]


def _enter_loop(b: Builder, bounds: scf.Range) -> Value:
    """End the builder's block with a loop, move into that, and give its variable."""
    lower, upper, step = (as_value(b, each) for each in (bounds.lower, bounds.upper, bounds.step))
    loop = b.insert(scf.For.build(lower, upper, step))
    b.insert(scf.Yield([]))
    b.block = loop.body.block
    return loop.induction_variable


def _outline(loop: scf.Forall | scf.Parallel, parent: FunctionLike) -> None:
    ranges, fewest = loop.ranges, 2
    shared = len(ranges)
    if isinstance(loop, scf.Parallel):
        # Its iterations are single elements, so the inner dimensions stay loops that LLVM can vectorise.
        shared = next(i + 1 for i, bounds in enumerate(ranges) if bounds.trip_count != 1)
        fewest = max(fewest, _WORTH_SHARING // max(1, _trips(ranges[shared:]) * _body_cost(loop)))
    outside = Builder.ahead_of(loop)
    counts = [_trip_count(outside, bounds) for bounds in ranges[:shared]]
    total = reduce(lambda one, other: outside(arith.MulI(one, other)), counts)

    holder = outside.insert(scf.ExecuteRegion.create(regions=[Region(entry := Block([index, index]))]))
    b = Builder(entry, None, loop.location)
    tasks = b.insert(scf.For.build(entry.arguments[0], entry.arguments[1], as_value(b, 1)))
    b.insert(func.Return([]))
    b.block = tasks.body.block
    variables = _variables_of_task(b, tasks.induction_variable, counts, ranges[:shared])
    variables += [_enter_loop(b, bounds) for bounds in ranges[shared:]]
    body = loop.regions[0].block
    for argument, variable in zip(body.arguments, variables):
        argument.replace_uses(variable)
    for op in body.ops[:-1]:
        op.detach()
        b.insert(op)
    b.insert(scf.Yield([]))

    function, captures = outline_region(holder.regions[0], f"{parent.sym_name}_tasks")
    function.attributes |= {key: unit for key in (marks.SCHEDULED, COLD) if key in parent.attributes}
    function.attributes[marks.TASKS] = IntegerAttr.of(fewest)
    outside.insert(func.Call([as_value(outside, 0), total, *captures], function.sym_name, outputs=[]))
    holder.erase()
    loop.erase()
