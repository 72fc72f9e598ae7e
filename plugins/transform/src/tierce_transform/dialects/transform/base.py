"""The dialect object, the types of handles and parameters, and the way that ops are declared from tables."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any, Self, TypeAlias

from tierce import ir
from tierce.diagnostics import Error
from tierce.dialect import I64, Bool, Dialect, Parser, Trait, any_of, attribute, operand, result
from tierce.ir.attributes import quote
from tierce.ir.interning import Show, interned
from tierce_transform.dialects.transform.directives import DIRECTIVES

dialect = Dialect("transform")

ConsumesTarget = Trait("ConsumesTarget")
"""The op may erase the payload of its first operand, so no handle to that or anything in it may be used again."""
PatternDescriptor = Trait("PatternDescriptor")
"""The op names patterns, in the body of `transform.apply_patterns`."""


@dialect.type("any_op")
@interned
class AnyOpType(ir.Type):
    """A handle to ops of any kind."""

    def spell(self, show: Show) -> str:
        return "!transform.any_op"


@dialect.type("op")
@interned
class OperationType(ir.Type):
    """A handle to ops of one name."""

    name: str

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        parser.expect("<")
        name = parser.string()
        parser.expect(">")
        return cls(name)

    def spell(self, show: Show) -> str:
        return f"!transform.op<{quote(self.name)}>"


@dialect.type("any_value")
@interned
class AnyValueType(ir.Type):
    """A handle to values."""

    def spell(self, show: Show) -> str:
        return "!transform.any_value"


@dialect.type("any_param")
@interned
class AnyParamType(ir.Type):
    """A list of attributes."""

    def spell(self, show: Show) -> str:
        return "!transform.any_param"


@dialect.type("type")
@interned
class TypeParamType(ir.Type):
    """A list of types."""

    def spell(self, show: Show) -> str:
        return "!transform.type"


@dialect.type("param")
@interned
class ParamType(ir.Type):
    """A list of integers of one type."""

    type: ir.Type

    def check(self) -> None:
        if not isinstance(self.type, ir.IntegerType) or self.type.width > 64:
            raise Error("a parameter must have an integer type of at most 64 bits")

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        parser.expect("<")
        type = parser.type()
        parser.expect(">")
        return cls(type)

    def spell(self, show: Show) -> str:
        return f"!transform.param<{show(self.type)}>"


OpHandle = any_of(AnyOpType, OperationType, description="a handle to ops")
ValueHandle = any_of(AnyValueType, description="a handle to values")
Param = any_of(ParamType, AnyParamType, TypeParamType, description="a parameter")
AnyHandle = any_of(OpHandle, ValueHandle, Param, description="a handle or a parameter")

TransformOp: TypeAlias = Any
"""An op declared by `declare`, whose fields a type checker cannot see."""

Positive = I64.where("that is positive", lambda number: number > 0)
SIGNATURE = " attr-dict `:` functional-type(operands, results)"
TARGET_TYPE = " attr-dict `:` type($target)"


def switch(default: bool = False) -> Any:
    """An attribute that is spelled `name = true` or `name = false`."""
    return attribute(Bool, default=default)


def declare(name: str, summary: str, format: str, traits: Iterable[Trait] = (), /, **members: Any) -> None:
    """Declare an op whose class has `members` as its body."""
    body = {"__doc__": summary, **members}
    cls = type(name.title().replace("_", "").replace(".", ""), (ir.Operation,), body)
    dialect.op(name, traits=traits, format=format, directives=DIRECTIVES)(cls)


def declare_step(
    name: str, summary: str, gives: str = "", format: str = "", /, *, consumes: bool = True, **members: Any
) -> None:
    """Declare an op on the handle `target`, whose first results are the handles named in `gives`."""
    results = {each: result(OpHandle) for each in gives.split()}
    format = format or "$target" + (SIGNATURE if gives else TARGET_TYPE)
    traits = [ConsumesTarget] if consumes else []
    declare(name, summary, format, traits, target=operand(OpHandle), **results, **members)


def op_class(name: str) -> type[ir.Operation]:
    """The class of the op `transform.NAME`."""
    return dialect.ops[f"transform.{name}"]
