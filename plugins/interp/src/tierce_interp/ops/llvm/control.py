"""The llvm dialect's branches and calls, and the constructors and destructors of a module."""

from __future__ import annotations

from collections.abc import Sequence

from tierce import ir
from tierce.diagnostics import Error
from tierce.dialect import FunctionLike
from tierce.ir.symbols import lookup
from tierce_interp.evaluation import Frame, Lifetime, Running, Step, evaluates, prepares
from tierce_interp.ops import cf, func, ub
from tierce_llvm.dialects import llvm

prepares("llvm.br")(cf.branch)
prepares("llvm.cond_br")(cf.conditional_branch)
prepares("llvm.switch")(cf.switch)
evaluates("llvm.unreachable")(ub.unreachable)


def _pointed_at(op: llvm.Call, frame: Frame) -> FunctionLike:
    """The function of an indirect call, whose type no verifier could check."""
    function = frame.program.addresses.functions.get(int(frame[op.operands[0]]))
    if function is None:
        raise Error("calls through a pointer that leads to no function")
    inputs, results = function.signature.inputs, function.signature.results
    given = tuple(value.type for value in op.arguments)
    if given[: len(inputs)] != inputs or (op.results and (op.result.type,) != results):
        raise Error(f"calls @{function.sym_name}, whose type is {function.signature}, as a function of another type")
    return function


@prepares("llvm.call")
def _call(op: llvm.Call) -> Step:
    arguments, callee = op.arguments, op.callee and func.function_named(op, "callee")

    def step(frame: Frame) -> Running:
        return func.invoke(op, frame, callee or _pointed_at(op, frame), frame.all(arguments))

    return step


@Lifetime.register(llvm.GlobalCtors, llvm.GlobalDtors)
def _listed(op: llvm.GlobalFunctions, starting: bool) -> Sequence[ir.Operation]:
    if starting != isinstance(op, llvm.GlobalCtors):
        return []
    ordered = sorted(zip(op.priorities, op.functions), key=lambda pair: pair[0], reverse=not starting)
    return [function for _, name in ordered if (function := lookup(op, name))]
