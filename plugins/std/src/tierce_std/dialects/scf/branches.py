"""Ops that run one of their regions once."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import Self

from tierce import ir
from tierce.dialect import (
    I64Array,
    ImplicitTerminator,
    NoRegionArguments,
    Parser,
    Printer,
    RecursiveEffects,
    attribute,
    flag,
    operand,
    optional_region,
    region,
    variadic_region,
    variadic_result,
)
from tierce.interfaces import CanSpeculate
from tierce_std.dialects.scf.base import Yield, check_flow, dialect, has_pure_body, new_region

_TRAITS = [RecursiveEffects, NoRegionArguments, ImplicitTerminator("scf.yield")]


@dialect.op(traits=_TRAITS)
class If(ir.Operation):
    """Runs one region if a condition holds, and otherwise the other."""

    condition, outputs = operand(ir.i1), variadic_result()
    then_region, else_region = region(), optional_region()

    @classmethod
    def build(cls, condition: ir.Value, result_types: Sequence[ir.Type] = (), with_else: bool = False) -> Self:
        """The blocks have no terminators yet. With results there is always an else block."""
        otherwise = new_region() if with_else or result_types else ir.Region()
        return cls.create([condition], result_types, None, [new_region(), otherwise])

    def verify(self) -> None:
        if self.results and not self.else_region.blocks:
            raise self.error("must have an else block if defining values")
        for block in self.then_region.blocks + self.else_region.blocks:
            check_flow(self, "a branch's yield", block.terminator.operands, "the results", self.results)

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        condition = parser.resolve_one(parser.operand(), ir.i1)
        types = parser.arrow_types()
        regions = [parser.region(), parser.region() if parser.accept("else") else ir.Region()]
        return cls.create([condition], types, parser.attribute_dict(), regions)

    def print(self, printer: Printer) -> None:
        types = f" -> ({printer.types_of(self.results)})" if self.results else ""
        printer.write(f" {printer.name(self.condition)}{types} ")
        printer.region(self.then_region)
        if self.else_region.blocks:
            printer.write(" else ")
            printer.region(self.else_region)
        printer.write(printer.attribute_dict(self))


@dialect.op(traits=_TRAITS)
class IndexSwitch(ir.Operation):
    """Runs the region of the case that equals an index, or else a default."""

    arg, cases, outputs = operand(ir.index), attribute(I64Array), variadic_result()
    default_region, case_regions = region(), variadic_region()

    def verify(self) -> None:
        cases = self.cases
        if len(cases) != len(self.case_regions):
            raise self.error(f"has {len(self.case_regions)} case regions but {len(cases)} case values")
        if len(set(cases)) != len(cases):
            raise self.error(f"has duplicate case value: {next(case for case in cases if cases.count(case) > 1)}")
        for label, body in zip(["the default", *(f"case {case}" for case in cases)], self.regions, strict=True):
            if not body.blocks:
                raise self.error(f"the region of {label} must have a block")
            check_flow(self, f"the yield of {label}", body.block.terminator.operands, "the results", self.results)

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        arg, attributes = parser.index_operand(), parser.attribute_dict()
        types = parser.comma_list(parser.type) if parser.accept("->") else []
        cases, regions = [], []
        while parser.accept("case"):
            cases.append(parser.integer_of(ir.i64))
            regions.append(parser.region())
        parser.expect("default")
        return cls.create([arg], types, attributes | {"cases": I64Array.wrap(cases)}, [parser.region(), *regions])

    def print(self, printer: Printer) -> None:
        types = f" -> {printer.types_of(self.results)}" if self.results else ""
        printer.write(f" {printer.name(self.arg)}{printer.attribute_dict(self, ['cases'])}{types}")
        labels = [*(f"case {case}" for case in self.cases), "default"]
        for label, body in zip(labels, [*self.case_regions, self.default_region], strict=True):
            printer.newline()
            printer.write(f"{label} ")
            printer.region(body)


@dialect.op(traits=[RecursiveEffects, NoRegionArguments])
class ExecuteRegion(ir.Operation):
    """Runs its region once. The region may have several blocks."""

    no_inline, outputs, body = flag(), variadic_result(), region()

    @classmethod
    def build(cls, result_types: Iterable[ir.Type] = ()) -> Self:
        """The block has no terminator yet."""
        return cls.create((), result_types, None, [new_region()])

    def verify(self) -> None:
        for block in self.body.blocks:
            if isinstance(block.last, Yield):
                check_flow(self, "a yield", block.last.operands, "the results", self.results)

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        types = parser.arrow_types()
        attributes: dict[str, ir.Attribute] = {"no_inline": ir.unit} if parser.accept("no_inline") else {}
        body = parser.region()
        return cls.create((), types, attributes | parser.attribute_dict(), [body])

    def print(self, printer: Printer) -> None:
        printer.write(printer.arrow_types(ir.types_of(self.results)) + (" no_inline " if self.no_inline else " "))
        printer.region(self.body)
        printer.write(printer.attribute_dict(self, ["no_inline"]))


CanSpeculate.register(If, IndexSwitch)(has_pure_body)
