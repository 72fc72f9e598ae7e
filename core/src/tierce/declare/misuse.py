"""A call of an op's constructor that failed in; an error that names the field which was given wrongly out."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from tierce.declare.fields import ListField
from tierce.ir.nodes import Operation, TypedValue


def check_constructor_call(op: Operation, given: Sequence[Any], named: Mapping[str, Any]) -> None:
    """Raise TypeError if the cause is an operand or an attribute. The half-made op stops using any value."""
    for value in getattr(op, "operands", ()):
        getattr(value, "users", {}).pop(op, None)
    signature = op.definition.signature
    call = f"{op.name}({', '.join(signature.parameters)})"
    try:
        arguments = signature.bind(*given, **named)
    except TypeError as error:
        raise TypeError(f"{call}: {error}") from None
    arguments.apply_defaults()
    for name, field in op.definition.layouts["operands"].fields.items():
        if fault := _fault(field, arguments.arguments[name]):
            raise TypeError(f"{call}: '{name}' {fault}") from None
    for name, attribute in op.definition.attributes.items():
        try:
            attribute.store({}, value := arguments.arguments[name])
        except (AttributeError, KeyError, TypeError):
            raise TypeError(f"{call}: '{name}' cannot be {value!r}: {attribute.kind.description}") from None


def _fault(field: ListField, given: Any) -> str | None:
    if given is None:
        return None if field.arity == "optional" else "is missing"
    if field.arity == "variadic" and not isinstance(given, Iterable):
        return f"takes a list of values, but was given {given!r}"
    for item in given if field.arity == "variadic" else [given]:
        if isinstance(item, Operation):
            return f"takes a value, but was given the op {item.name}; `builder(op)` inserts an op and gives its value"
        if not isinstance(item, TypedValue):
            return f"takes a value, such as a constant op's result, but was given {item!r}"
    return None
