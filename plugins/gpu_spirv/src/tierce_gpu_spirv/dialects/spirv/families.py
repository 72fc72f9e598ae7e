"""How a row of a table becomes ops. Fields are listed in the order of the binary form, which is derived from them."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import Any

from tierce import ir
from tierce.diagnostics import Error
from tierce.dialect import Constraint, Directive, NoMemoryEffect, Trait, any_of
from tierce_gpu_spirv.dialects.spirv import types
from tierce_gpu_spirv.dialects.spirv.base import dialect

Rule = Callable[[Any], "str | bool | None"]
"""Gives what is wrong with an op, or something false."""

OPS: dict[str, Any] = {}
"""The op classes by name, without `spirv.`."""

Bool = Constraint("bool", lambda type: type is ir.i1)
Integers, Floats, AnyFloats, Bools = map(types.or_vector, (types.Integer, types.Float, types.AnyFloat, Bool))


def or_matrix(allowed: Constraint) -> Constraint:
    def test(type: ir.Type) -> bool:
        return isinstance(type, types.CooperativeMatrixType) and allowed[type.element]

    return any_of(allowed, Constraint("cooperative matrix of them", test))


def family(
    names: str,
    summary: str,
    format: str,
    rule: Rule | None = None,
    *,
    traits: Iterable[Trait] = (NoMemoryEffect,),
    directives: Iterable[Directive] = (),
    infer: Callable[[Any], ir.Type] | None = None,
    **fields: Any,
) -> None:
    """Declare an op for each of the names, which spaces part. `{}` in the summary stands for the name.

    With an empty format, `fields` holds the methods `parse` and `print`. `infer` gives the result's type."""

    def verify(op: ir.Operation) -> None:
        try:
            fault = rule and rule(op)
        except Error as error:
            fault = error.message
        if fault:
            raise op.error(str(fault))

    members = {"verify": verify, **fields}
    if infer:
        members["infer_result_types"] = lambda op: [infer(op)]
    for name in names.split():
        body = {"__doc__": summary.format(name.rpartition(".")[2]), "__module__": __name__, **members}
        cls = type(name.replace(".", ""), (ir.Operation,), body)
        OPS[name] = dialect.op(name, traits=traits, format=format or None, directives=directives)(cls)


def prefixed(prefix: str, names: str) -> str:
    return " ".join(prefix + name for name in names.split())


def mismatch(role: str, found: object, wanted: object) -> str | None:
    """What is wrong, if the two differ."""
    return None if found == wanted else f"expects {role} to be '{wanted}', but found '{found}'"
