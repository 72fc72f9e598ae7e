"""Constants, and the specialization constants that a host may set."""

from __future__ import annotations

import math
from typing import Any, Self

from tierce import ir
from tierce.dialect import (
    AnyAttr,
    ConstantLike,
    FlatSymbolRef,
    HasParent,
    Parser,
    Printer,
    Pure,
    SingleBlock,
    Symbol,
    SymbolName,
    Terminator,
    TypedAttr,
    array_of,
    attribute,
    operand,
    region,
    result,
    type_attribute,
)
from tierce.ir.attributes import spell_name
from tierce.ir.symbols import lookup
from tierce_gpu_spirv.dialects.spirv import types
from tierce_gpu_spirv.dialects.spirv.base import dialect
from tierce_gpu_spirv.dialects.spirv.families import family, mismatch
from tierce_gpu_spirv.dialects.spirv.types import AnySpirv


def accept_clause(parser: Parser, keyword: str) -> bool:
    """Whether `keyword(` is next, and if so skips it."""
    found = parser.accept(keyword)
    if found:
        parser.expect("(")
    return found


def _fits(value: ir.Attribute, type: ir.Type) -> bool:
    if isinstance(value, ir.ArrayAttr):
        if not isinstance(type, types.ArrayType | types.StructType | types.MatrixType):
            return False
        parts = enumerate(value.values)
        return len(value.values) == types.length(type) and all(_fits(each, types.part(type, i)) for i, each in parts)
    if not isinstance(value, ir.DenseElementsAttr) or value.type is type:
        return ir.type_of(value) is type
    if isinstance(type, types.CooperativeMatrixType):
        return value.is_splat and value.type.element is type.element
    counts = []
    while isinstance(type, types.ArrayType):
        counts.append(type.count)
        type = type.element
    return bool(counts) and type is value.type.element and math.prod(counts) == value.type.size


@dialect.op("Constant", traits=[ConstantLike])
class Constant(ir.Operation):
    """A value that is known now. That of a cooperative matrix is a splat tensor of its shape."""

    value, result = attribute(AnyAttr), result(AnySpirv)

    def infer_result_types(self) -> list[ir.Type] | None:
        type = ir.type_of(self.value)
        return None if type is None or isinstance(type, ir.TensorType) else [type]

    def result_name(self) -> str | None:
        return "cst"

    def verify(self) -> None:
        if not _fits(self.value, self.result.type):
            raise self.error(f"has a value that does not match its result type '{self.result.type}'")

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        start = parser.position
        if parser.accept("dense"):
            parser.balanced()
            if parser.accept(":") and parser.token.startswith("!spirv.coopmatrix"):
                matrix = parser.type_of_class(types.CooperativeMatrixType)
                end, parser.position = parser.position, start + 2
                splat = parser.closing(parser.number(matrix.element), ">")
                parser.position = end
                return cls.splat(matrix, splat)
            parser.position = start
        type = ir.type_of(value := parser.attribute())
        if type is None or isinstance(type, ir.TensorType):
            parser.expect(":")
            type = parser.type()
        return cls(value, type)

    @classmethod
    def splat(cls, type: types.CooperativeMatrixType, value: ir.IntegerAttr | ir.FloatAttr) -> Self:
        return cls(ir.DenseElementsAttr.splat(ir.TensorType((type.rows, type.columns), type.element), value), type)

    def print(self, printer: Printer) -> None:
        value, type = self.value, self.result.type
        if isinstance(type, types.CooperativeMatrixType) and isinstance(value, ir.DenseElementsAttr):
            printer.write(f" dense<{value.literal()}> : {printer.show(type)}")
        else:
            printer.write(f" {printer.show(value)}" + ("" if ir.type_of(value) is type else f" : {printer.show(type)}"))


@dialect.op("SpecConstant", traits=[Symbol])
class SpecConstant(ir.Operation):
    """A scalar that the host may set when it builds the module."""

    sym_name, default_value = attribute(SymbolName), attribute(TypedAttr)

    @property
    def type(self) -> Any:
        return ir.type_of(self.default_value)

    @property
    def spec_id(self) -> int | None:
        return getattr(self.attributes.get("spec_id"), "value", None)

    def verify(self) -> None:
        if not isinstance(self.attributes.get("spec_id"), ir.IntegerAttr | None):
            raise self.error("SpecId must be an integer")
        if (self.spec_id or 0) < 0:
            raise self.error("SpecId cannot be negative")
        if not types.Scalar[self.type]:
            raise self.error("default value can only be a bool, integer, or float scalar of a width that SPIR-V has")

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        name = parser.symbol()
        extra = {"spec_id": parser.closing(parser.attribute(), ")")} if accept_clause(parser, "spec_id") else {}
        parser.expect("=")
        op = cls(name, parser.attribute())
        op.attributes |= extra
        return op

    def print(self, printer: Printer) -> None:
        number = "" if self.spec_id is None else f" spec_id({self.spec_id})"
        printer.write(f" @{spell_name(self.sym_name)}{number} = {printer.show(self.default_value)}")


@dialect.op("SpecConstantComposite", traits=[Symbol])
class SpecConstantComposite(ir.Operation):
    """A composite of specialization constants."""

    type, sym_name = attribute(type_attribute(ir.Type)), attribute(SymbolName)
    constituents = attribute(array_of(FlatSymbolRef))

    def verify(self) -> None:
        if not types.Composite[self.type] or types.length(self.type) != len(self.constituents):
            raise self.error(f"has {len(self.constituents)} constituents, which do not make a '{self.type}'")
        for position, name in enumerate(self.constituents):
            found = getattr(lookup(self, name), "type", None)
            if fault := mismatch(f"@{name}", found, types.part(self.type, position)):
                raise self.error(fault)

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        name, constituents = parser.symbol(), parser.closing(parser.delimited("(", ")", parser.symbol), ":")
        return cls(ir.TypeAttr(parser.type()), name, constituents)

    def print(self, printer: Printer) -> None:
        names = ", ".join(f"@{spell_name(name)}" for name in self.constituents)
        printer.write(f" @{spell_name(self.sym_name)} ({names}) : {printer.show(self.type)}")


@dialect.op("SpecConstantOperation", traits=[Pure, SingleBlock])
class SpecConstantOperation(ir.Operation):
    """One op on constants, evaluated when the host builds the module."""

    result, body = result(), region()

    def verify(self) -> None:
        ops = self.body.block.ops
        if len(ops) != 2 or ops[1].name != "spirv.mlir.yield" or ops[1].operands != ops[0].results:
            raise self.error("expected exactly one nested op, and a yield of its result")
        allowed = (self.name, Constant.name, "spirv.mlir.referenceof")
        if any(getattr(value.owner, "name", None) not in allowed for value in ops[0].operands):
            raise self.error("invalid operand, must be defined by a constant operation")

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        parser.expect("wraps")
        inner = parser.operation()
        if len(inner.results) != 1:
            raise parser.error("the wrapped op must have one result", parser.position - 1)
        return cls.build(inner)

    @classmethod
    def build(cls, inner: ir.Operation) -> Self:
        block = ir.Block()
        block.insert(inner)
        block.insert(dialect.ops["spirv.mlir.yield"](inner.result))
        return cls(inner.result.type, ir.Region(block))

    def print(self, printer: Printer) -> None:
        inner = self.body.block.ops[0]
        type = printer.functional_type(inner.operands, inner.results)
        printer.write(f' wraps "{inner.name}"({printer.names(inner.operands)}){printer.attribute_dict(inner)} : {type}')


def declare_reference(name: str, summary: str, key: str, kinds: tuple[Any, ...], type: Any) -> None:
    """An op that gives the value of a symbol of one of these kinds, which its attribute `key` names."""

    def rule(op: Any) -> str | None:
        if not isinstance(symbol := lookup(op, op.symbol), kinds):
            return f"expected {' or '.join(kind.name for kind in kinds)} symbol"
        return mismatch("its result", op.result.type, symbol.type)

    format = "$symbol attr-dict `:` type($result)"
    family(name, summary, format, rule, symbol=attribute(FlatSymbolRef, key=key), result=result(type))


_SPECIALIZED = (SpecConstant, SpecConstantComposite)
declare_reference("mlir.referenceof", "The value of a specialization constant.", "spec_const", _SPECIALIZED, AnySpirv)
family(
    "mlir.yield", "Ends a spirv.SpecConstantOperation.", "attr-dict $value `:` type($value)",
    traits=[Terminator, Pure, HasParent(SpecConstantOperation.name)], value=operand(),
)  # fmt: skip
