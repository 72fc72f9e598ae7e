"""The fields of an op's declaration. Each function is typed as the value that its field reads as."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any, Literal, TypeVar, cast

from tierce.declare.constraints import Allowed, AnyType, Constraint, as_constraint
from tierce.declare.kinds import I32Array, Kind, Unit, as_kind
from tierce.ir.interning import Attribute
from tierce.ir.nodes import Block, Operation, Region, Value

_T = TypeVar("_T")
Group = Literal["operands", "results", "regions", "successors"]
Arity = Literal["one", "optional", "variadic"]

SEGMENT_SIZES = {"operands": "operandSegmentSizes", "results": "resultSegmentSizes"}


class ListField:
    """A run of an op's operands, results, regions or successors."""

    def __init__(self, group: Group, arity: Arity, allowed: Allowed = AnyType) -> None:
        self.group = group
        self.arity = arity
        self.constraint: Constraint = as_constraint(allowed)


class AttributeField:
    def __init__(self, kind: Kind[Any], key: str | None, optional: bool, default: Any) -> None:
        self.kind = kind
        self.key = key or ""
        self.optional = optional
        self.default = default

    def __set_name__(self, owner: type, name: str) -> None:
        self.key = self.key or name

    def store(self, attributes: dict[str, Attribute], value: Any) -> None:
        """Set the attribute from a Python value. None or the default leaves it out."""
        if value is None or (self.optional and value == self.default):
            attributes.pop(self.key, None)
        else:
            attributes[self.key] = self.kind.wrap(value)

    def accessor(self) -> property:
        key, unwrap, default = self.key, self.kind.unwrap, self.default

        def get(op: Operation) -> Any:
            found = op.attributes.get(key)
            return default if found is None else unwrap(found)

        return property(get, lambda op, value: self.store(op.attributes, value))


def operand(allowed: Allowed = AnyType) -> Value:
    """One operand. `allowed` is a constraint, a type or a class of types."""
    return cast("Value", ListField("operands", "one", allowed))


def optional_operand(allowed: Allowed = AnyType) -> Value | None:
    return cast("Value | None", ListField("operands", "optional", allowed))


def variadic_operand(allowed: Allowed = AnyType) -> Sequence[Value]:
    return cast("Sequence[Value]", ListField("operands", "variadic", allowed))


def result(allowed: Allowed = AnyType) -> Value:
    """One result, whose type the constructor works out if `allowed` or another field fixes it."""
    return cast("Value", ListField("results", "one", allowed))


def optional_result(allowed: Allowed = AnyType) -> Value | None:
    return cast("Value | None", ListField("results", "optional", allowed))


def variadic_result(allowed: Allowed = AnyType) -> Sequence[Value]:
    return cast("Sequence[Value]", ListField("results", "variadic", allowed))


def region() -> Region:
    """A region with at least one block."""
    return cast("Region", ListField("regions", "one"))


def optional_region() -> Region:
    """A region that may have no block."""
    return cast("Region", ListField("regions", "optional"))


def variadic_region() -> Sequence[Region]:
    return cast("Sequence[Region]", ListField("regions", "variadic"))


def successor() -> Block:
    """A block that the op may branch to."""
    return cast("Block", ListField("successors", "one"))


def variadic_successor() -> Sequence[Block]:
    return cast("Sequence[Block]", ListField("successors", "variadic"))


def attribute(kind: Kind[_T] | type[_T], *, default: _T | None = None, key: str | None = None) -> _T:
    """An attribute, required unless it has a default. `key` is its name in the text, if not the field's."""
    return cast("_T", AttributeField(as_kind(kind), key, default is not None, default))


def optional_attribute(kind: Kind[_T] | type[_T], *, key: str | None = None) -> _T | None:
    return cast("_T | None", AttributeField(as_kind(kind), key, True, None))


def flag(*, key: str | None = None) -> bool:
    """A unit attribute, which reads as whether it is there."""
    return attribute(Unit, default=False, key=key)


def _picker(group: Group, where: int | slice) -> Callable[[Operation], Any]:
    pickers: dict[Group, Callable[[Operation], Any]] = {
        "operands": lambda op: op.operands[where],
        "results": lambda op: op.results[where],
        "regions": lambda op: op.regions[where],
        "successors": lambda op: op.successors[where],
    }
    return pickers[group]


class Layout:
    """Where each field of one group lies in the op's flat tuple."""

    def __init__(self, group: Group, fields: dict[str, ListField], same_size: bool) -> None:
        self.group = group
        self.fields = fields
        # A region is always there, if empty.
        fixed = ("one", "optional") if group == "regions" else ("one",)
        self.varying = [name for name, field in fields.items() if field.arity not in fixed]
        self.sizes_key = SEGMENT_SIZES[group] if len(self.varying) > 1 and not same_size else None

    def sizes(self, op: Operation) -> Sequence[int]:
        """How many items each field has."""
        if self.sizes_key:
            return I32Array.unwrap(op.attributes[self.sizes_key])
        spare = len(getattr(op, self.group)) - len(self.fields) + len(self.varying)
        return [spare // len(self.varying) if name in self.varying else 1 for name in self.fields]

    def span(self, op: Operation, name: str) -> range:
        """The positions of a field's items."""
        sizes, position = self.sizes(op), list(self.fields).index(name)
        start = sum(sizes[:position])
        return range(start, start + sizes[position])

    def accessor(self, name: str) -> property:
        group, names, arity = self.group, list(self.fields), self.fields[name].arity
        position = names.index(name)
        after = len(names) - position - 1
        single = name not in self.varying
        items: Callable[[Operation], Any]
        if single and not set(self.varying) & set(names[:position]):
            items = _picker(group, position)
        elif single and len(self.varying) == 1:
            items = _picker(group, -after - 1)
        elif self.varying == [name] and arity == "variadic":
            items = _picker(group, slice(position, -after or None))
        else:

            def items(op: Operation) -> Any:
                sizes = self.sizes(op)
                start = sum(sizes[:position])
                found = getattr(op, group)[start : start + sizes[position]]
                return found if arity == "variadic" else found[0] if found else None

        def assign(op: Operation, value: Any) -> None:
            new = tuple(value) if arity == "variadic" else () if value is None else (value,)
            span, old = self.span(op, name), getattr(op, group)
            whole = old[: span.start] + new + old[span.stop :]
            if self.sizes_key:
                sizes = [len(new) if i == position else size for i, size in enumerate(self.sizes(op))]
                op.attributes[self.sizes_key] = I32Array.wrap(sizes)
            if group == "operands":
                op.set_operands(whole)
            else:
                op.successors = whole

        return property(items, assign if group in ("operands", "successors") else None)
