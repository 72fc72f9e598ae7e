"""`affine.parallel`, which keeps all its lower bounds in one map and all its upper bounds in another."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import accumulate, pairwise
from typing import Self

from tierce import ir
from tierce.dialect import (
    I64,
    Kind,
    Parser,
    Printer,
    array_of,
    attribute,
    region,
    variadic_operand,
    variadic_result,
)
from tierce_std.dialects.affine.base import dialect
from tierce_std.dialects.affine.bounds import Bound, Range, joined
from tierce_std.dialects.affine.control import LOOP_TRAITS
from tierce_std.dialects.affine.validity import AffineLoop, verify_inputs
from tierce_std.dialects.arith import AtomicRMWKind

_Counts: Kind[tuple[int, ...]] = Kind(
    "32-bit signless integer elements attribute",
    lambda found: isinstance(found, ir.DenseElementsAttr) and found.type.element is ir.i32 and found.type.size < 2**16,
    lambda found: tuple(count.value for count in found.scalars()),
    lambda counts: ir.DenseElementsAttr.of(ir.TensorType((len(counts),), ir.i32), counts),
)


def _grouped(map: ir.AffineMap, operands: Sequence[ir.Value], counts: Sequence[int]) -> list[Bound]:
    spans = pairwise(accumulate(counts, initial=0))
    return [Bound(ir.AffineMap(map.dims, map.symbols, map.results[start:stop]), operands) for start, stop in spans]


def _parse_bounds(parser: Parser, keyword: str) -> list[Bound]:
    def one() -> Bound:
        return Bound(*parser.affine_map_of_operands(*("()" if parser.accept(keyword) else ("", ""))))

    return parser.delimited("(", ")", one)


def _spell_bounds(printer: Printer, bounds: Sequence[Bound], keyword: str) -> str:
    texts = ((printer.affine_map_of_operands(*bound), len(bound.map.results)) for bound in bounds)
    return f"({', '.join(text if count == 1 else f'{keyword}({text})' for text, count in texts)})"


def _parse_step(parser: Parser) -> int:
    start, step = parser.position, Bound(*parser.affine_map_of_operands("", "")).constant
    if step is None:
        raise parser.error("steps must be constant integers", start)
    return step


def can_reduce(kind: str, type: ir.Type) -> bool:
    """Whether `affine.parallel` takes this kind of reduction for a type."""
    if kind in ("xori", "maxnumf", "minnumf"):
        return False
    if kind.endswith("f"):
        return isinstance(type, ir.FloatType)
    if kind.startswith(("min", "max")):
        return isinstance(type, ir.IntegerType) and type.signedness == kind[-1]
    return kind == "assign" or isinstance(type, ir.IntegerType)


@dialect.op(traits=LOOP_TRAITS)
class Parallel(AffineLoop):
    """A band of loops whose iterations may run in any order, with a reduction of what each yields."""

    map_operands, reductions = variadic_operand(ir.index), attribute(array_of(AtomicRMWKind))
    lower_bounds_map = attribute(ir.AffineMap, key="lowerBoundsMap")
    lower_bounds_groups = attribute(_Counts, key="lowerBoundsGroups")
    upper_bounds_map = attribute(ir.AffineMap, key="upperBoundsMap")
    upper_bounds_groups = attribute(_Counts, key="upperBoundsGroups")
    steps, outputs, body = attribute(array_of(I64)), variadic_result(), region()

    @classmethod
    def build(
        cls,
        lowers: Sequence[Bound],
        uppers: Sequence[Bound],
        steps: Sequence[int],
        reductions: Sequence[str] = (),
        types: Sequence[ir.Type] = (),
        body: ir.Region | None = None,
    ) -> Self:
        """Without a `body` it gets an empty block, which the caller ends."""
        low, high = joined(lowers), joined(uppers)
        low_counts, high_counts = ([len(bound.map.results) for bound in bounds] for bounds in (lowers, uppers))
        body = body or ir.Region(ir.Block([ir.index] * len(steps)))
        operands = [*low.operands, *high.operands]
        return cls(operands, reductions, low.map, low_counts, high.map, high_counts, steps, types, body)

    @property
    def lowers(self) -> list[Bound]:
        map = self.lower_bounds_map
        return _grouped(map, self.operands[: map.dims + map.symbols], self.lower_bounds_groups)

    @property
    def uppers(self) -> list[Bound]:
        skipped = self.lower_bounds_map.dims + self.lower_bounds_map.symbols
        return _grouped(self.upper_bounds_map, self.operands[skipped:], self.upper_bounds_groups)

    @property
    def induction_variables(self) -> list[ir.Value]:
        return self.body.block.arguments

    @property
    def ranges(self) -> list[Range]:
        return list(map(Range, self.induction_variables, self.lowers, self.uppers, self.steps))

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        variables = parser.closing(parser.delimited("(", ")", parser.argument_name), "=")
        lowers, uppers = parser.closing(_parse_bounds(parser, "max"), "to"), _parse_bounds(parser, "min")
        steps = [1] * len(variables)
        if parser.accept("step"):
            steps = parser.delimited("(", ")", lambda: _parse_step(parser))
        kinds = parser.delimited("(", ")", lambda: AtomicRMWKind.parse(parser)) if parser.accept("reduce") else []
        types, body = parser.arrow_types(), parser.region([variable.of(ir.index) for variable in variables])
        op = cls.build(lowers, uppers, steps, [AtomicRMWKind.unwrap(kind) for kind in kinds], types, body)
        parser.attribute_dict(op.attributes)
        return op

    def print(self, printer: Printer) -> None:
        lowers, uppers = _spell_bounds(printer, self.lowers, "max"), _spell_bounds(printer, self.uppers, "min")
        printer.write(f" ({printer.names(self.induction_variables)}) = {lowers} to {uppers} ")
        if any(step != 1 for step in self.steps):
            printer.write(f"step ({', '.join(map(str, self.steps))}) ")
        if self.results:
            kinds = ", ".join(f'"{kind}"' for kind in self.reductions)
            printer.write(f"reduce ({kinds}) -> ({printer.types_of(self.results)}) ")
        printer.region(self.body, arguments=False)
        printer.write(printer.attribute_dict(self, self.definition.property_keys))

    def verify(self) -> None:
        lower, upper = self.lower_bounds_map, self.upper_bounds_map
        lower_counts, upper_counts = self.lower_bounds_groups, self.upper_bounds_groups
        if not len(self.induction_variables) == len(lower_counts) == len(upper_counts) == len(self.steps):
            raise self.error("the numbers of region arguments, lower bounds, upper bounds and steps must all match")
        if any(variable.type is not ir.index for variable in self.induction_variables):
            raise self.error("expected its induction variables to be of index type")
        for noun, bounds, counts in (("lower", lower, lower_counts), ("upper", upper, upper_counts)):
            if any(count < 1 for count in counts):
                raise self.error(f"expected each {noun} bound to have at least one result")
            if sum(counts) != len(bounds.results):
                raise self.error(f"expected {noun} bounds map to have {sum(counts)} results")
        if len(self.reductions) != len(self.results):
            raise self.error("a reduction must be specified for each output")
        for kind, value in zip(self.reductions, self.results, strict=True):
            if not can_reduce(kind, value.type):
                raise self.error(f"result type '{value.type}' cannot match reduction attribute '{kind}'")
        verify_inputs(self, lower, self.operands[: lower.dims + lower.symbols])
        verify_inputs(self, upper, self.operands[lower.dims + lower.symbols :])
