"""The ops of the cf dialect, and which operands each branch passes to which block."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import accumulate
from typing import NamedTuple, Self

from tierce import ir
from tierce.dialect import (
    Dialect,
    I32Array,
    Kind,
    Parser,
    Printer,
    Pure,
    String,
    Terminator,
    attribute,
    operand,
    optional_attribute,
    successor,
    variadic_operand,
    variadic_successor,
)
from tierce.interfaces import Effect, Effects, SuccessorOperands

dialect = Dialect("cf")

_Integers: Kind[ir.DenseElementsAttr] = Kind(
    "integer elements attribute",
    lambda found: isinstance(found, ir.DenseElementsAttr) and isinstance(found.type.element, ir.IntegerType),
)


@dialect.op(format="$condition `,` $message attr-dict")
class Assert(ir.Operation):
    """Stops the program with a message unless a condition holds."""

    condition, message = operand(ir.i1), attribute(String, key="msg")


@dialect.op("br", traits=[Pure, Terminator], format="$target (`(` $values^ `:` type($values) `)`)? attr-dict")
class Branch(ir.Operation):
    """Goes to a block."""

    values, target = variadic_operand(), successor()


@dialect.op(
    "cond_br",
    traits=[Pure, Terminator],
    format="""$condition (`weights` `(` $branch_weights^ `)`)? `,`
        $true_dest (`(` $true_dest_operands^ `:` type($true_dest_operands) `)`)? `,`
        $false_dest (`(` $false_dest_operands^ `:` type($false_dest_operands) `)`)? attr-dict""",
)
class CondBranch(ir.Operation):
    """Goes to one of two blocks."""

    condition, true_dest_operands, false_dest_operands = operand(ir.i1), variadic_operand(), variadic_operand()
    branch_weights = optional_attribute(I32Array)
    true_dest, false_dest = successor(), successor()

    @classmethod
    def build(
        cls,
        condition: ir.Value,
        true_dest: ir.Block,
        false_dest: ir.Block,
        true_values: Sequence[ir.Value] = (),
        false_values: Sequence[ir.Value] = (),
    ) -> Self:
        return cls(condition, true_values, false_values, None, true_dest, false_dest)

    def verify(self) -> None:
        weights = self.branch_weights
        if weights and len(weights) != 2:
            raise self.error(f"expects number of branch weights to match number of successors: {len(weights)} vs 2")
        if weights and not any(weights):
            raise self.error("branch weights cannot all be zero")


class Case(NamedTuple):
    """Where a switch goes if its flag is `number`, and what it passes there."""

    number: int
    block: ir.Block
    values: Sequence[ir.Value]


@dialect.op(traits=[Pure, Terminator])
class Switch(ir.Operation):
    """Goes to the block of the case that equals an integer, or else to a default."""

    flag, default_operands, case_operands = operand(ir.IntegerType), variadic_operand(), variadic_operand()
    case_values, case_operand_segments = optional_attribute(_Integers), attribute(I32Array)
    default_destination, case_destinations = successor(), variadic_successor()

    @classmethod
    def build(
        cls,
        flag: ir.Value,
        default: ir.Block,
        default_values: Sequence[ir.Value],
        cases: Sequence[tuple[int, ir.Block, Sequence[ir.Value]]],
    ) -> Self:
        """Each case has the fields of a `Case`."""
        numbers = [number for number, _, _ in cases]
        values = ir.DenseElementsAttr.of(ir.VectorType((len(cases),), flag.type), numbers) if cases else None
        passed = [value for _, _, values in cases for value in values]
        sizes = [len(values) for _, _, values in cases]
        return cls(flag, default_values, passed, values, sizes, default, [block for _, block, _ in cases])

    @property
    def cases(self) -> list[Case]:
        numbers = [int(each.value) for each in self.case_values.scalars()] if self.case_values else []
        ends, values = list(accumulate(self.case_operand_segments, initial=0)), self.case_operands
        passed = (values[ends[i] : ends[i + 1]] for i in range(len(numbers)))
        return list(map(Case, numbers, self.case_destinations, passed))

    def verify(self) -> None:
        values, count, sizes = self.case_values, len(self.case_destinations), self.case_operand_segments
        if values and values.type.element is not self.flag.type:
            raise self.error(f"'flag' type ({self.flag.type}) should match case value type ({values.type.element})")
        if (found := values.type.size if values else 0) != count:
            raise self.error(f"number of case values ({found}) should match number of case destinations ({count})")
        if len(sizes) != count or sum(sizes) != len(self.case_operands) or min(sizes, default=0) < 0:
            raise self.error("'case_operand_segments' must divide the case operands among the case destinations")

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        def destination() -> tuple[ir.Block, list[ir.Value]]:
            parser.expect(":")
            block = parser.successor()
            return block, parser.closing(parser.typed_operands(), ")") if parser.accept("(") else []

        flag = parser.resolve_one(parser.closing(parser.operand(), ":"), parser.type())
        if not isinstance(flag.type, ir.IntegerType):
            raise parser.error(f"the flag must be an integer, but got '{flag.type}'", parser.position - 1)
        parser.expect(",", "[", "default")
        default, cases = destination(), []
        while parser.accept(","):
            cases.append((parser.integer(), *destination()))
        parser.expect("]")
        op = cls.build(flag, *default, cases)
        parser.attribute_dict(op.attributes)
        return op

    def print(self, printer: Printer) -> None:
        printer.write(f" {printer.typed_names([self.flag])}, [")
        for label, block, values in [("default", self.default_destination, self.default_operands), *self.cases]:
            printer.write("" if label == "default" else ",")
            printer.newline(1)
            printer.write(f"{label}: {printer.name(block)}" + (f"({printer.typed_names(values)})" if values else ""))
        printer.newline()
        printer.write("]" + printer.attribute_dict(self, self.definition.property_keys))


Effects.register(Assert)(lambda op: [Effect("write")])
SuccessorOperands.register(Branch)(lambda op, _: range(len(op.operands)))


@SuccessorOperands.register(CondBranch)
def _conditional_operands(op: CondBranch, number: int) -> range:
    return op.definition.span(op, "false_dest_operands" if number else "true_dest_operands")


@SuccessorOperands.register(Switch)
def _switch_operands(op: Switch, number: int) -> range:
    sizes = (len(op.default_operands), *op.case_operand_segments)
    start = 1 + sum(sizes[:number])
    return range(len(op.operands))[start : start + sum(sizes[number : number + 1])]
