"""The scf dialect. Parallel loops run their iterations in order."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from itertools import product
from typing import Any

from tierce import ir
from tierce.diagnostics import Error
from tierce.interfaces import Interface
from tierce.ir.blame import locate, located
from tierce_interp.elementwise.integers import integers
from tierce_interp.evaluation import Frame, Running, evaluates
from tierce_interp.memory import Cells
from tierce_interp.unsupported import Unsupported
from tierce_std.dialects import scf

Contribution = Interface[Callable[[Any, Frame], tuple[ir.Value, Any, Any]]]("evaluate")
"""For an op in `scf.forall.in_parallel`: the shared tensor that it writes, a numpy index, and what goes there."""


def steps(lower: int, upper: int, step: int) -> range:
    if step <= 0 and lower < upper:
        raise Error(f"needs a positive step, but has {step}")
    return range(lower, upper, max(step, 1))


def _grid(frame: Frame, *lists: Iterable[int | ir.Value]) -> Iterable[tuple[int, ...]]:
    return product(*map(steps, *map(frame.sizes, lists)))


@evaluates("scf.for")
def _for(op: scf.For, frame: Frame) -> Running:
    kind, body, carried = integers(op.lower_bound.type), op.body, frame.all(op.init_args)
    bounds = map(kind.reader(not op.unsigned_cmp), frame.sizes(op.operands[:3]))
    for position in steps(*bounds):
        carried = yield from frame.run(body, [kind.wrap(position), *carried])
    return carried


@evaluates("scf.while")
def _while(op: scf.While, frame: Frame) -> Running:
    carried = frame.all(op.inits)
    while True:
        again, *carried = yield from frame.run(op.before, carried)
        if not again:
            return carried
        carried = yield from frame.run(op.after, carried)


@evaluates("scf.if")
def _if(op: scf.If, frame: Frame) -> Running | None:
    region = op.then_region if frame[op.condition] else op.else_region
    return frame.run(region) if region.blocks else None


@evaluates("scf.index_switch")
def _index_switch(op: scf.IndexSwitch, frame: Frame) -> Running:
    return frame.run(dict(zip(op.cases, op.case_regions)).get(int(frame[op.arg]), op.default_region))


@evaluates("scf.execute_region")
def _execute_region(op: scf.ExecuteRegion, frame: Frame) -> Running:
    return frame.run(op.body)


@evaluates("scf.parallel")
def _parallel(op: scf.Parallel, frame: Frame) -> Running:
    totals, reducers = frame.all(op.init_vals), op.body.block.terminator.regions
    for point in _grid(frame, op.lower_bound, op.upper_bound, op.step):
        parts = yield from frame.scope(op.body, point)
        for position, (reducer, part) in enumerate(zip(reducers, parts)):
            (totals[position],) = yield from frame.run(reducer, [totals[position], part])
    return totals


@evaluates("scf.forall")
def _forall(op: scf.Forall, frame: Frame) -> Running:
    shared = frame.all(op.shared_outs)
    outputs = dict(zip(op.shared_args, map(Cells.holding, shared)))
    for point in _grid(frame, op.lowers, op.uppers, op.steps):
        yield from frame.scope(op.body, [*point, *shared])
        for inner in op.terminator.body.block.ops:
            if (contribute := Contribution.of(inner)) is None:
                raise locate(Unsupported("cannot be run by the interpreter: no plugin says what it contributes"), inner)
            with located(inner):
                target, index, part = contribute(inner, frame)
            outputs[target].put(index, part)
    return [cells.get() for cells in outputs.values()]
