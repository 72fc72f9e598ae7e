"""map, reduce, transpose and broadcast: structured ops whose maps follow from their ranks and one attribute."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cache
from typing import ClassVar, Self

from tierce import ir
from tierce.diagnostics import Error
from tierce.dialect import (
    AnyTensor,
    I64Array,
    Parser,
    Printer,
    RankedMemRef,
    RankedTensor,
    SameVariadicSize,
    any_of,
    attribute,
    operand,
    region,
    template,
    variadic_operand,
    variadic_result,
)
from tierce.ir import AffineMap, Value
from tierce.ir.attributes import spell_entries
from tierce_linalg.dialects.linalg.base import (
    Maps,
    Structured,
    Yield,
    body_for,
    dialect,
    parse_operands,
    scalar_type,
    shape_of,
    tensor_types,
)
from tierce_linalg.dialects.linalg.scalars import op_class

_Array = any_of(RankedTensor, RankedMemRef)


_identity = cache(AffineMap.identity)


@cache
def _without(rank: int, dropped: tuple[int, ...]) -> AffineMap:
    return AffineMap.projection(rank, [position for position in range(rank) if position not in dropped])


@template()
class Shaping(Structured):
    """`{ payload }? ins(...) outs(...) key = [...]? {attributes}`, with results implied by the inits."""

    outputs = variadic_result(AnyTensor)
    body = region()
    key: ClassVar[str] = ""
    """The attribute that is spelled after the operands."""
    noun: ClassVar[str]

    @property
    def iterator_types(self) -> tuple[str, ...]:
        return ("parallel",) * len(shape_of(self.operands[-1]))

    def result_name(self) -> str:
        return self.noun

    def argument_names(self, region: ir.Region) -> Sequence[str]:
        return ["in"] * len(self.inputs) + ["init"] * len(self.inits)

    @classmethod
    def parse_common(cls, parser: Parser) -> tuple[list[Value], list[ir.Type], dict[str, ir.Attribute]]:
        """The operands, the result types and the attributes."""
        attributes: dict[str, ir.Attribute] = {}
        inputs, inits = parse_operands(parser, attributes)
        if not inits:
            raise parser.unexpected("'outs' and an init")
        if len(inits) != (wanted := len(inputs) if SameVariadicSize in cls.traits else 1):
            raise Error(f"'{cls.name}' op expects {wanted} init(s) for its {len(inputs)} input(s), not {len(inits)}")
        if cls.key:
            parser.expect(cls.key, "=")
            attributes[cls.key] = I64Array.parse(parser)
        return inputs + inits, tensor_types(inits), parser.attribute_dict(attributes)

    def print(self, printer: Printer) -> None:
        self.print_operands(printer)
        if self.key:
            printer.write(f" {self.key} = {list(I64Array.unwrap(self.attributes[self.key]))}")
        printer.write(printer.attribute_dict(self, [self.key]))

    def expect_shape(self, value: Value, wanted: Sequence[int], reason: str) -> None:
        if value.type.shape != tuple(wanted):
            raise self.error(f"expected '{value.type.with_shape(wanted)}', {reason}, but got '{value.type}'")

    def expect_dimensions(self, dimensions: Sequence[int], rank: int) -> None:
        if len(set(dimensions)) != len(dimensions) or not all(0 <= each < rank for each in dimensions):
            raise self.error(f"expected its {self.key} to be distinct and in the range [0, {rank - 1}]")


@template()
class WithPayload(Shaping):
    """Has a body of the user's, which is spelled as one op's name where that says it all."""

    @staticmethod
    def payload_operands(arguments: Sequence[Value]) -> Sequence[Value]:
        """The operands of the one op in a body of the short form."""
        raise NotImplementedError

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        if not parser.accept("{"):
            operands, results, attributes = cls.parse_common(parser)
            body = parser.region(parser.delimited("(", ")", parser.argument))
            return cls.create(operands, results, attributes, [body])
        location, name = parser.location(), parser.keyword()
        if (payload_class := op_class(name)) is None:
            raise parser.error(f"'{name}' is not an op of an installed dialect", parser.position - 1)
        payload_attributes = parser.closing(parser.attribute_dict(), "}")
        operands, results, attributes = cls.parse_common(parser)
        body = body_for(operands)
        arguments = cls.payload_operands(body.block.arguments)
        payload = payload_class.create(arguments, [scalar_type(operands[-1])], payload_attributes)
        for op in (payload, Yield(payload.results)):
            op.location = location
            body.block.insert(op)
        return cls.create(operands, results, attributes, [body])

    def _lone_payload(self) -> ir.Operation | None:
        """The op that the short form would name, if that says all there is to the body."""
        block = self.body.block
        if len(block.ops) != 2:
            return None
        payload, end = block.ops
        if len(payload.results) != 1 or end.operands != payload.results or end.attributes:
            return None
        if payload.regions or op_class(payload.name) is None:
            return None
        return payload if list(payload.operands) == list(self.payload_operands(block.arguments)) else None

    def print(self, printer: Printer) -> None:
        if payload := self._lone_payload():
            defaults = payload.definition.defaults
            entries = sorted(item for item in payload.attributes.items() if defaults.get(item[0]) is not item[1])
            printer.write(f" {{ {payload.name}{f' {spell_entries(entries, printer.show)}' if entries else ''} }}")
        super().print(printer)
        if payload is None:
            printer.write(f" ({printer.arguments(self.body.block.arguments)}) ")
            printer.region(self.body, arguments=False)


@dialect.op()
class Map(WithPayload):
    """Applies its body to the elements at each position of equally shaped operands."""

    inputs = variadic_operand(_Array)
    init = operand(_Array)
    noun = "mapped"

    @property
    def inits(self) -> Sequence[Value]:
        return self.operands[-1:]

    @property
    def indexing_maps(self) -> Maps:
        return (_identity(self.init.type.rank),) * len(self.operands)

    @staticmethod
    def payload_operands(arguments: Sequence[Value]) -> Sequence[Value]:
        return arguments[:-1]

    def verify(self) -> None:
        for value in self.inputs:
            self.expect_shape(value, self.init.type.shape, "the shape of the init")
        super().verify()


@dialect.op(traits=[SameVariadicSize])
class Reduce(WithPayload):
    """Combines the elements of its inputs along some dimensions into its inits."""

    inputs = variadic_operand(_Array)
    inits = variadic_operand(_Array)
    dimensions = attribute(I64Array.where("in increasing order", lambda each: list(each) == sorted(set(each))))
    key, noun = "dimensions", "reduced"

    @property
    def rank(self) -> int:
        return len(shape_of(self.operands[0])) if self.operands else 0

    @property
    def iterator_types(self) -> tuple[str, ...]:
        return tuple(["reduction" if loop in self.dimensions else "parallel" for loop in range(self.rank)])

    @property
    def indexing_maps(self) -> Maps:
        count = len(self.operands) // 2
        return (_identity(self.rank),) * count + (_without(self.rank, self.dimensions),) * count

    @staticmethod
    def payload_operands(arguments: Sequence[Value]) -> Sequence[Value]:
        return [*arguments[-1:], *arguments[:-1]]

    def verify(self) -> None:
        if not self.operands:
            raise self.error("expected at least one input")
        shape = self.inputs[0].type.shape
        self.expect_dimensions(self.dimensions, len(shape))
        for value, init in zip(self.inputs, self.inits, strict=True):
            self.expect_shape(value, shape, "the shape of the first input")
            self.expect_shape(init, self.indexing_maps[-1].evaluate(shape), "the shape after the reduction")
        super().verify()


def _copying_body(operands: Sequence[Value]) -> ir.Region:
    body = body_for(operands)
    body.block.insert(Yield(body.block.arguments[:1]))
    return body


@template()
class Rearrangement(Shaping):
    """Copies the elements of its input to other positions."""

    input = operand(_Array)
    init = operand(_Array)

    @property
    def inputs(self) -> Sequence[Value]:
        return self.operands[:1]

    @property
    def inits(self) -> Sequence[Value]:
        return self.operands[1:]

    @classmethod
    def build(cls, input: Value, init: Value, positions: Sequence[int]) -> Self:
        """`positions` is the permutation of a transpose, or the dimensions that a broadcast adds."""
        return cls(input, init, tuple(positions), tensor_types([init]), _copying_body([input, init]))

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        operands, results, attributes = cls.parse_common(parser)
        return cls.create(operands, results, attributes, [_copying_body(operands)])


@dialect.op()
class Transpose(Rearrangement):
    """Permutes dimensions: the init's dimension `i` is the input's `permutation[i]`."""

    permutation = attribute(I64Array)
    key, noun = "permutation", "transposed"

    @property
    def indexing_maps(self) -> Maps:
        order = self.permutation
        return AffineMap.projection(len(order), ir.inverse_permutation(order)), _identity(len(order))

    def verify(self) -> None:
        order, shape = self.permutation, self.input.type.shape
        if len(order) != len(shape):
            raise self.error(f"the size of the permutation ({len(order)}) is not the input's rank ({len(shape)})")
        self.expect_dimensions(order, len(shape))
        self.expect_shape(self.init, [shape[position] for position in order], "the input's shape permuted")
        super().verify()


@dialect.op()
class Broadcast(Rearrangement):
    """Repeats its input along new dimensions."""

    dimensions = attribute(I64Array)
    key, noun = "dimensions", "broadcasted"

    @property
    def indexing_maps(self) -> Maps:
        rank = self.init.type.rank
        return _without(rank, self.dimensions), _identity(rank)

    def verify(self) -> None:
        shape = self.init.type.shape
        self.expect_dimensions(self.dimensions, len(shape))
        self.expect_shape(self.input, self.indexing_maps[0].evaluate(shape), "the init without the added dimensions")
        super().verify()
