"""Lowers scf and calls."""

from __future__ import annotations

from functools import partial
from typing import Any

from tierce import ir
from tierce_gpu_spirv.dialects import spirv
from tierce_gpu_spirv.transforms.to_spirv.emitter import Emitter, Pieces, ToSPIRV
from tierce_gpu_spirv.transforms.to_spirv.regions import emit_region
from tierce_std.dialects import func, memref, scf


@ToSPIRV.register(scf.If)
def _if(op: scf.If, e: Emitter) -> None:
    otherwise = (lambda: e.body(op.else_region.block)) if op.else_region.blocks else None
    e.bind(op.results, e.choose(e.one(op.condition), lambda: e.body(op.then_region.block), otherwise))


@ToSPIRV.register(scf.IndexSwitch)
def _switch(op: scf.IndexSwitch, e: Emitter) -> None:
    cases = [
        (number, partial(e.body, region.block))
        for number, region in zip(op.cases, op.case_regions)
        if ir.wrap_integer(number, e.index) == number  # no index of the target equals any other
    ]
    e.bind(op.results, e.switch(e.one(op.arg), cases, partial(e.body, op.default_region.block)))


@ToSPIRV.register(scf.For)
def _for(op: scf.For, e: Emitter) -> None:
    def test(state: Pieces) -> Pieces:
        return [e("ULessThan" if op.unsigned_cmp else "SLessThan", state[0], e.one(op.upper_bound)), *state]

    def step(state: Pieces) -> Pieces:
        e.induction[state[0]] = e.one(op.lower_bound), e.one(op.step)
        carried = e.body(op.body.block, state)
        return [e("IAdd", state[0], e.one(op.step)), *carried]

    e.bind(op.results, e.repeat(e.flat([op.lower_bound, *op.init_args]), test, step)[1:])


@ToSPIRV.register(scf.While)
def _while(op: scf.While, e: Emitter) -> None:
    e.bind(op.results, e.repeat(e.flat(op.inits), partial(e.body, op.before.block), partial(e.body, op.after.block)))


@ToSPIRV.register(scf.ExecuteRegion, memref.AllocaScope)
def _inline(op: Any, e: Emitter) -> None:
    e.bind(op.results, emit_region(e, op.body, [value.type for value in op.results]))


@ToSPIRV.register(func.Call)
def _call(op: func.Call, e: Emitter) -> None:
    types = [type for value in op.results for type in e.types(value.type)]
    if len(types) > 1:
        raise op.error("could not be inlined, and a SPIR-V function gives only one value")
    e.bind(op.results, e.b.insert(spirv.FunctionCall(e.flat(op.operands), op.callee, *types)).results)
