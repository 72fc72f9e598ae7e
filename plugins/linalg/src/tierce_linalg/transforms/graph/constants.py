"""Which values of the entry function are the same in every call, and which of those are worth storing."""

from __future__ import annotations

from typing import NamedTuple

from tierce import ir
from tierce.backend import CONSTANT_ARGUMENT
from tierce.diagnostics import Error, suggestion
from tierce.dialect import ConstantLike
from tierce.effects import effects_of
from tierce.ir import Value
from tierce.ir.symbols import references, symbols_of
from tierce.rewrite import constant_of
from tierce_linalg.dialects import linalg
from tierce_std.dialects import func, indexing
from tierce_tensor.dialects import bufferization, tensor

_VIEWS = (tensor.ExtractSlice, tensor.CollapseShape, tensor.ExpandShape, tensor.Cast)
_MOVABLE = (linalg.Generic, tensor.Empty, tensor.InsertSlice, bufferization.AllocTensor, *_VIEWS)


def entry_function(module: ir.Operation, name: str) -> func.Func | None:
    """The function of this name, if only the host calls it, so that its signature may change.

    It is an error if there is none, unless the name is the default: a module that is only translated needs no entry.
    """
    function = symbols_of(module).get(name)
    if function is None and name != "main":
        raise Error(f"the program has no entry function @{name}{suggestion(name, symbols_of(module))}", module.location)
    if not isinstance(function, func.Func) or len(function.body.blocks) != 1:
        return None
    return None if any(each.root == name for op in module.walk() for each in references(op)) else function


def bound_arguments(function: func.Func) -> list[Value]:
    """The arguments whose values are given when the function is compiled."""
    return [value for value in function.arguments if CONSTANT_ARGUMENT in function.argument_attributes(value.index)]


def constant_values(function: func.Func | None) -> dict[Value, bool]:
    """The values that are the same in every call, each with whether it holds weights and not just one number."""
    if function is None:
        return {}
    known = dict.fromkeys(bound_arguments(function), True)
    for op in function.body.block.ops:
        if ConstantLike in op.traits:
            is_tensor = isinstance(op.result.type, ir.TensorType)
            known[op.result] = is_tensor and not ir.uniform_scalar(constant_of(op.result))
        elif isinstance(op, _MOVABLE) and all(value in known for value in op.operands):
            used = [*op.operands, *op.captures()]
            if all(value in known for value in used) and _can_move(op):
                known |= dict.fromkeys(op.results, any(known[value] for value in used))
    return known


def _can_move(op: ir.Operation) -> bool:
    """Only static ops that cannot fault move, since the checks stay behind."""
    if isinstance(op, bufferization.AllocTensor):
        return not op.operands
    if not op.results:
        return False
    types = [value.type for value in op.operands + op.results]
    static = all(type.is_static if isinstance(type, ir.ShapedType) else type is not ir.index for type in types)
    if not static or any(isinstance(type, ir.UnrankedTensorType) for type in types) or effects_of(op) != []:
        return False
    return not isinstance(op, linalg.Generic) or _stays_in_bounds(op)


def _stays_in_bounds(op: linalg.Generic) -> bool:
    """Whether a static generic is sure to pass the check of its indexing maps."""
    solver = indexing.Solver()
    loops = [solver.unknown([0], [extent - 1]) for extent in op.static_loop_ranges()]
    return all(
        solver.at_most(0, index) and solver.at_most(index, size - 1)
        for value, map in zip(op.operands, op.indexing_maps)
        for index, size in zip(solver.results(map, loops), linalg.shape_of(value))
    )


def _worth_keeping(value: Value, known: dict[Value, bool]) -> bool:
    """Whether to store a value rather than make it again in each call."""
    op = value.owner
    if isinstance(op, ir.Block):
        return True
    if not known[value] or ConstantLike in op.traits or isinstance(op, _VIEWS):
        return False
    # A broadcast that another op then overwrites would have to be copied, which is slower than making it.
    overwritten = any(isinstance(user, linalg.Generic) and value in user.inits for user in value.users)
    return not (overwritten and isinstance(op, linalg.Generic) and len(op.body.block.ops) == 1)


class Division(NamedTuple):
    """A function's work, divided between what is done once and what each call does."""

    stored: list[Value]
    """The constant values to keep for the calls."""
    spared: set[ir.Operation]
    """The ops that a call then has no need of."""


def divide(function: func.Func, known: dict[Value, bool]) -> Division:
    ops = function.body.block.ops
    spared = {op for op in ops if op.results and op.results[0] in known}
    pending = [value for op in ops if op not in spared for value in (*op.operands, *op.captures())]
    stored: dict[Value, None] = {}
    while pending:
        if (value := pending.pop()) not in known:
            continue
        if _worth_keeping(value, known):
            stored[value] = None
        elif value.owner in spared and isinstance(value.owner, ir.Operation):
            spared.remove(value.owner)
            pending += [*value.owner.operands, *value.owner.captures()]
    return Division(list(stored), spared)


def precomputed(function: func.Func | None) -> set[ir.Operation]:
    """The ops that `linalg-hoist-constants` would take out of a function."""
    return divide(function, constant_values(function)).spared if function else set()
