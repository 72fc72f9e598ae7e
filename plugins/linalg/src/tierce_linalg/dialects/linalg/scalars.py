"""The arithmetic of named ops' bodies: from a function's name and its operands' types to scalar ops."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from tierce import ir, plugins
from tierce.builtin import unregistered
from tierce.diagnostics import Error
from tierce.ir import Value

UNARY = (
    "exp", "log", "abs", "ceil", "floor", "negf", "reciprocal", "round", "sqrt", "rsqrt", "square", "tanh", "erf",
)  # fmt: skip


class _Versions(NamedTuple):
    """The op that computes a binary function on each family of types, if one does."""

    floats: str | None
    integers: str | None
    booleans: str | None
    complex: str | None

    def for_type(self, type: ir.Type) -> str | None:
        if isinstance(type, ir.IntegerType):
            return self.booleans if type.width == 1 else self.integers
        if isinstance(type, ir.FloatType):
            return self.floats
        return self.complex if isinstance(type, ir.ComplexType) else None


BINARY = {
    "add": _Versions("arith.addf", "arith.addi", "arith.ori", "complex.add"),
    "sub": _Versions("arith.subf", "arith.subi", None, "complex.sub"),
    "mul": _Versions("arith.mulf", "arith.muli", "arith.andi", "complex.mul"),
    "div": _Versions("arith.divf", "arith.divsi", None, "complex.div"),
    "div_unsigned": _Versions(None, "arith.divui", None, None),
    "max_signed": _Versions("arith.maximumf", "arith.maxsi", "arith.maxsi", None),
    "min_signed": _Versions("arith.minimumf", "arith.minsi", "arith.minsi", None),
    "max_unsigned": _Versions(None, "arith.maxui", "arith.maxui", None),
    "min_unsigned": _Versions(None, "arith.minui", "arith.minui", None),
    "powf": _Versions("math.powf", None, None, None),
}
ARITY = {**dict.fromkeys(UNARY, 1), **dict.fromkeys(BINARY, 2), "select": 3}
_RENAMED = {"abs": "math.absf", "negf": "arith.negf"}


def op_class(name: str) -> type[ir.Operation] | None:
    """The op of this name, if its dialect is installed and has it."""
    dialect = plugins.find_dialect(name.partition(".")[0])
    return dialect.ops.get(name) if dialect else None


def _cast_name(source: ir.Type, target: ir.Type, sign: str) -> str | None:
    numbers = ir.IntegerType | ir.FloatType
    if source is ir.index and isinstance(target, ir.IntegerType):
        return "index_cast"
    if not (isinstance(source, numbers) and isinstance(target, numbers)):
        return None
    is_float = isinstance(target, ir.FloatType)
    if type(source) is not type(target):
        return f"{sign}itofp" if is_float else f"fpto{sign}i"
    if source.width == target.width:
        return None
    if source.width > target.width:
        return "truncf" if is_float else "trunci"
    return "extf" if is_float else f"ext{sign}i"


class Scalars:
    """Appends ops to a body. Nothing is folded, since upstream's bodies are not."""

    def __init__(self, block: ir.Block, unsigned: bool = False) -> None:
        self.block = block
        self.unsigned = unsigned

    def append(self, op: ir.Operation) -> Value:
        self.block.insert(op)
        return op.result

    def emit(self, name: str, operands: Sequence[Value], type: ir.Type, **attributes: ir.Attribute) -> Value:
        # Complex arithmetic is read and printed even where no plugin defines its ops.
        return self.append((op_class(name) or unregistered(name)).create(operands, [type], attributes))

    def constant(self, value: float, type: ir.Type) -> Value:
        return self.emit("arith.constant", (), type, value=ir.number_attr(value, type))

    def cast(self, value: Value, type: ir.Type) -> Value:
        if value.type is type:
            return value
        name = _cast_name(value.type, type, "u" if self.unsigned else "s")
        if name is None:
            raise Error(f"a named linalg op cannot convert '{value.type}' to '{type}'")
        return self.emit(f"arith.{name}", [value], type)

    def apply(self, function: str, *values: Value) -> Value:
        """One of the functions in `ARITY`."""
        type = values[-1].type
        if function == "select":
            return self.emit("arith.select", values, type)
        if function in BINARY:
            name = BINARY[function].for_type(type) if values[0].type is type else None
        else:
            name = _RENAMED.get(function, f"math.{function}") if isinstance(type, ir.FloatType) else None
        if name is None:
            listed = " and ".join(f"'{value.type}'" for value in values)
            raise Error(f"linalg's function '{function}' is not defined for {listed}")
        if function == "reciprocal":
            return self.apply("div", self.constant(1, type), *values)
        return self.apply("mul", *values, *values) if function == "square" else self.emit(name, values, type)
