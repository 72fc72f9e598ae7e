"""`affine.for` and `affine.if`, whose bounds and conditions are affine, and the terminator of their regions."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Self

from tierce import ir
from tierce.dialect import (
    AllocationScope,
    HasParent,
    ImplicitTerminator,
    Index,
    Loop,
    NoRegionArguments,
    Parser,
    Printer,
    Pure,
    RecursiveEffects,
    Terminator,
    attribute,
    optional_region,
    region,
    variadic_operand,
    variadic_result,
)
from tierce_std.dialects.affine.base import dialect, parse_applied, parse_inputs, spell_applied
from tierce_std.dialects.affine.bounds import SYMBOL, Bound, Range
from tierce_std.dialects.affine.validity import AffineLoop, verify_inputs
from tierce_std.dialects.mixed import Size

BODY_TRAITS = [ImplicitTerminator("affine.yield"), RecursiveEffects]
LOOP_TRAITS = [*BODY_TRAITS, Loop, AllocationScope]


def _parse_bound(parser: Parser, keyword: str) -> Bound:
    prefixed = parser.accept(keyword)
    if parser.token.startswith("%"):
        return Bound.of(parser.index_operand())
    if parser.token == "-" or parser.token[:1].isdigit():
        return Bound.of(parser.integer_of(ir.index))
    start, bound = parser.position, Bound(*parse_applied(parser))
    if len(bound.map.results) > 1 and not prefixed:
        raise parser.error(f"a loop bound whose affine map has multiple results requires the '{keyword}' prefix", start)
    return bound


def _spell_bound(printer: Printer, bound: Bound, keyword: str) -> str:
    if bound.constant is not None and not bound.operands:
        return str(bound.constant)
    if bound.map is SYMBOL:
        return printer.name(bound.operands[0])
    return (f"{keyword} " if len(bound.map.results) > 1 else "") + spell_applied(printer, *bound)


@dialect.op(traits=LOOP_TRAITS)
class For(AffineLoop):
    """A loop with affine bounds and a constant step, which may carry values between iterations."""

    lower_bound_operands, upper_bound_operands = variadic_operand(ir.index), variadic_operand(ir.index)
    inits = variadic_operand()
    lower_bound_map = attribute(ir.AffineMap, key="lowerBoundMap")
    upper_bound_map = attribute(ir.AffineMap, key="upperBoundMap")
    step = attribute(Index.where("that is not negative", lambda step: step >= 0))
    outputs, body = variadic_result(), region()

    @classmethod
    def build(
        cls,
        lower: Size | Bound,
        upper: Size | Bound,
        step: int = 1,
        inits: Sequence[ir.Value] = (),
        body: ir.Region | None = None,
    ) -> Self:
        """Without a `body` it gets an empty block, which the caller ends."""
        low, high, types = Bound.of(lower), Bound.of(upper), ir.types_of(inits)
        body = body or ir.Region(ir.Block([ir.index, *types]))
        return cls(low.operands, high.operands, inits, low.map, high.map, step, types, body)

    @property
    def lower(self) -> Bound:
        return Bound(self.lower_bound_map, self.lower_bound_operands)

    @lower.setter
    def lower(self, bound: Bound) -> None:
        self.lower_bound_map, self.lower_bound_operands = bound

    @property
    def upper(self) -> Bound:
        return Bound(self.upper_bound_map, self.upper_bound_operands)

    @upper.setter
    def upper(self, bound: Bound) -> None:
        self.upper_bound_map, self.upper_bound_operands = bound

    @property
    def induction_variable(self) -> ir.Value:
        return self.body.block.arguments[0]

    @property
    def induction_variables(self) -> list[ir.Value]:
        return self.body.block.arguments[:1]

    @property
    def iter_args(self) -> list[ir.Value]:
        return self.body.block.arguments[1:]

    @property
    def ranges(self) -> list[Range]:
        return [Range(self.induction_variable, self.lower, self.upper, self.step)]

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        variable = parser.closing(parser.argument_name(), "=").of(ir.index)
        lower, upper = parser.closing(_parse_bound(parser, "max"), "to"), _parse_bound(parser, "min")
        step = parser.integer_of(ir.index) if parser.accept("step") else 1
        if step < 0:
            raise parser.error("expected step to be representable as a positive signed integer", parser.position - 1)
        names, inits = parser.assignments() if parser.accept("iter_args") else ([], [])
        types = parser.arrow_types() if names else []
        parser.resolve(inits, types)
        body = parser.region([variable, *(name.of(type) for name, type in zip(names, types, strict=True))])
        op = cls.build(lower, upper, step, inits, body)
        parser.attribute_dict(op.attributes)
        return op

    def print(self, printer: Printer) -> None:
        lower, upper = _spell_bound(printer, self.lower, "max"), _spell_bound(printer, self.upper, "min")
        printer.write(f" {printer.name(self.induction_variable)} = {lower} to {upper} ")
        if self.step != 1:
            printer.write(f"step {self.step} ")
        if self.results:
            printer.write(f"iter_args{printer.assignments(self.iter_args, self.inits)}")
            printer.write(f" -> ({printer.types_of(self.results)}) ")
        printer.region(self.body, arguments=False)
        printer.write(printer.attribute_dict(self, self.definition.property_keys))

    def verify(self) -> None:
        if ir.types_of(self.induction_variables) != [ir.index]:
            raise self.error("expected body to have a single index argument for the induction variable")
        for noun, bound in (("lower", self.lower), ("upper", self.upper)):
            verify_inputs(self, *bound)
            if not bound.map.results:
                raise self.error(f"expected {noun} bound map to have at least one result")
        for noun, values in (("loop-carried values", self.inits), ("basic block args", self.iter_args)):
            if ir.types_of(values) != ir.types_of(self.results):
                raise self.error(f"mismatch between the {noun} and results")


@dialect.op(traits=[*BODY_TRAITS, NoRegionArguments])
class If(ir.Operation):
    """Runs one of two regions, as its operands lie in an integer set or not."""

    values, condition, outputs = variadic_operand(ir.index), attribute(ir.IntegerSet), variadic_result()
    then_region, else_region = region(), optional_region()

    @property
    def constraint_map(self) -> ir.AffineMap:
        """What each constraint compares with zero."""
        condition = self.condition
        return ir.AffineMap(condition.dims, condition.symbols, tuple(expr for expr, _ in condition.constraints))

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        start, condition = parser.position, parser.attribute()
        if not isinstance(condition, ir.IntegerSet):
            raise parser.error(f"expected an integer set, but found {condition}", start)
        values, types, then = parse_inputs(parser, condition), parser.arrow_types(), parser.region()
        op = cls(values, condition, types, then, parser.region() if parser.accept("else") else None)
        parser.attribute_dict(op.attributes)
        return op

    def print(self, printer: Printer) -> None:
        types = printer.arrow_types(ir.types_of(self.results))
        printer.write(f" {spell_applied(printer, self.condition, self.operands)}{types} ")
        printer.region(self.then_region)
        if self.else_region.blocks:
            printer.write(" else ")
            printer.region(self.else_region)
        printer.write(printer.attribute_dict(self, self.definition.property_keys))

    def verify(self) -> None:
        verify_inputs(self, self.condition, self.operands)
        if self.results and not self.else_region.blocks:
            raise self.error("must have an else region, as it defines values")


@dialect.op(
    traits=[Pure, Terminator, HasParent("affine.for", "affine.if", "affine.parallel")],
    format="attr-dict ($values^ `:` type($values))?",
)
class Yield(ir.Operation):
    """Ends the body of an affine op, with the values for its results or its next iteration."""

    values = variadic_operand()

    def verify(self) -> None:
        assert self.parent_op is not None
        if len(self.operands) != len(self.parent_op.results):
            raise self.error("parent of yield must have same number of results as the yield operands")
        if ir.types_of(self.operands) != ir.types_of(self.parent_op.results):
            raise self.error("types mismatch between yield op and its parent")
