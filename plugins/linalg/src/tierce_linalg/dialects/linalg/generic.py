"""`linalg.generic`, and the base of the ops that spell their operands as it does."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Self

from tierce import ir
from tierce.diagnostics import Error
from tierce.dialect import (
    AnyShaped,
    I32Array,
    Parser,
    Printer,
    RankedTensor,
    String,
    array_of,
    attribute,
    optional_attribute,
    region,
    template,
    variadic_operand,
    variadic_result,
)
from tierce.ir import AffineMap, Value
from tierce_linalg.dialects.linalg.base import Structured, body_for, dialect, parse_operands, tensor_types

IteratorType = dialect.enum("iterator_type", ["parallel", "reduction"])
IndexingMaps = array_of(AffineMap)
MEMOIZED_MAPS = "linalg.memoized_indexing_maps"
"""A cache that upstream leaves in the generic form of named ops. It means nothing here."""

_LEADING = ("doc", "indexing_maps", "iterator_types", "library_call")
_ITERATORS: dict[ir.Attribute, ir.Attribute] = {
    ir.StringAttr(name): IteratorType.wrap(name) for name in ("parallel", "reduction")
}


@template()
class Segmented(Structured):
    """A structured op with any number of inputs and of inits."""

    inputs = variadic_operand()
    inits = variadic_operand(AnyShaped)
    outputs = variadic_result(RankedTensor)
    body = region()

    @classmethod
    def assemble(
        cls,
        inputs: Sequence[Value],
        inits: Sequence[Value],
        results: Sequence[ir.Type],
        attributes: dict[str, ir.Attribute],
        body: ir.Region,
    ) -> Self:
        attributes["operandSegmentSizes"] = I32Array.wrap((len(inputs), len(inits)))
        return cls.create([*inputs, *inits], results, attributes, [body])

    def print_results(self, printer: Printer) -> None:
        printer.write(printer.arrow_types(ir.types_of(self.results)))


@dialect.op()
class Generic(Segmented):
    """Runs its body at each point of a loop nest, on the elements that the indexing maps pick."""

    indexing_maps = attribute(IndexingMaps)
    iterator_types = attribute(array_of(IteratorType))
    doc = optional_attribute(String)
    library_call = optional_attribute(String)

    @classmethod
    def build(
        cls,
        inputs: Sequence[Value],
        inits: Sequence[Value],
        maps: Sequence[AffineMap],
        iterator_types: Sequence[str],
        body: ir.Region | None = None,
    ) -> Self:
        """Without a `body` it gets an empty block, for the caller to fill and end."""
        body = body or body_for([*inputs, *inits])
        return cls(inputs, inits, tuple(maps), tuple(iterator_types), outputs=tensor_types(inits), body=body)

    def argument_names(self, region: ir.Region) -> Sequence[str]:
        return ["in"] * len(self.inputs) + ["out"] * len(self.inits)

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        start = parser.position
        leading = parser.attribute()
        attributes = dict(leading.entries) if isinstance(leading, ir.DictionaryAttr) else {}
        iterators = attributes.get("iterator_types")
        if not isinstance(iterators, ir.ArrayAttr):
            raise parser.error("expected a dictionary with an 'iterator_types' array", start)
        try:
            attributes["iterator_types"] = ir.ArrayAttr(tuple([_ITERATORS[each] for each in iterators.values]))
        except KeyError as unknown:
            message = f'unexpected iterator type {unknown.args[0]}; expected "parallel" or "reduction"'
            raise Error(message, parser.location(start)) from None
        inputs, inits = parse_operands(parser, attributes)
        if parser.accept("attrs"):
            parser.expect("=")
            parser.attribute_dict(attributes)
        body = parser.region()
        return cls.assemble(inputs, inits, parser.arrow_types(), attributes, body)

    def print(self, printer: Printer) -> None:
        leading = {key: self.attributes[key] for key in _LEADING if key in self.attributes}
        leading["iterator_types"] = ir.ArrayAttr(tuple(map(ir.StringAttr, self.iterator_types)))
        printer.write(f" {printer.show(ir.DictionaryAttr.of(leading))}")
        self.print_operands(printer)
        if others := printer.attribute_dict(self, _LEADING):
            printer.write(f" attrs ={others}")
        printer.write(" ")
        printer.region(self.body)
        self.print_results(printer)
