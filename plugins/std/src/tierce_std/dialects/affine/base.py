"""The affine dialect's object, and what its ops share: maps applied to operands, in text and in the verifier."""

from __future__ import annotations

from collections.abc import Sequence

from tierce import ir
from tierce.dialect import Dialect, Directive, Parser, Printer
from tierce_std.dialects import arith

dialect = Dialect("affine", arith.materialize)

Inputs = ir.AffineMap | ir.IntegerSet
"""Something with dims and symbols."""


def parse_inputs(parser: Parser, of: Inputs) -> list[ir.Value]:
    """`(dims)[symbols]`."""
    start = parser.position
    dims = parser.delimited("(", ")", parser.index_operand)
    symbols = parser.delimited("[", "]", parser.index_operand) if parser.token == "[" else []
    for noun, given, wanted in (("dim", dims, of.dims), ("symbol", symbols, of.symbols)):
        if len(given) != wanted:
            raise parser.error(f"{noun} operand count ({len(given)}) and {noun} count ({wanted}) must match", start)
    return dims + symbols


def spell_applied(printer: Printer, of: Inputs, operands: Sequence[ir.Value]) -> str:
    """`#map(dims)[symbols]`."""
    symbols = f"[{printer.names(operands[of.dims :])}]" if operands[of.dims :] else ""
    return f"{printer.show(of)}({printer.names(operands[: of.dims])}){symbols}"


def parse_applied(parser: Parser) -> tuple[ir.AffineMap, list[ir.Value]]:
    start, map = parser.position, parser.attribute()
    if not isinstance(map, ir.AffineMap):
        raise parser.error(f"expected an affine map, but found {map}", start)
    return map, parse_inputs(parser, map)


Applied = Directive("Applied", parse_applied, lambda printer, *parts: printer.write(spell_applied(printer, *parts)))
Subscripts = Directive(
    "Subscripts",
    lambda parser: parser.affine_map_of_operands(),
    lambda printer, map, operands: printer.write(f"[{printer.affine_map_of_operands(map, operands)}]"),
)


def verify_input_count(op: ir.Operation, of: Inputs, operands: Sequence[ir.Value]) -> None:
    if len(operands) != of.dims + of.symbols:
        raise op.error(f"operand count ({len(operands)}) and the dimension and symbol count of {of} must match")
