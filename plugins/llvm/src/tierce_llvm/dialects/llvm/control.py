"""The ops that end blocks."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import chain
from typing import Self

from tierce.dialect import (
    I32Array,
    Parser,
    Printer,
    Pure,
    SignlessInteger,
    Terminator,
    attribute,
    operand,
    optional_attribute,
    optional_operand,
    successor,
    variadic_operand,
    variadic_successor,
)
from tierce.interfaces import Jump, SuccessorOperands
from tierce.ir import Block, DenseElementsAttr, IntegerAttr, Operation, Value, VectorType, i1
from tierce_llvm.dialects.llvm.base import dialect
from tierce_llvm.dialects.llvm.functions import Func
from tierce_llvm.dialects.llvm.records import LoopAnnotation
from tierce_llvm.dialects.llvm.types import AnyValue

Edge = tuple[Block, Sequence[Value]]


def _edge(block: str, values: str) -> str:
    return f"${block} (`(` ${values}^ `:` type(${values}) `)`)?"


def _verify_weights(op: CondBr | Switch) -> None:
    if op.branch_weights is not None and len(op.branch_weights) != len(op.successors):
        raise op.error(f"expects a branch weight for each of its {len(op.successors)} successors")


@dialect.op(traits=[Pure, Terminator], format=f"{_edge('dest', 'dest_operands')} attr-dict")
class Br(Operation):
    """Goes to a block."""

    dest_operands, dest = variadic_operand(AnyValue), successor()
    loop_annotation = optional_attribute(LoopAnnotation)

    @classmethod
    def build(cls, dest: Block, values: Sequence[Value] = ()) -> Self:
        return cls.create(values, (), None, (), [dest])


@dialect.op(
    traits=[Pure, Terminator],
    format=f"""$condition (`weights` `(` $branch_weights^ `)`)? `,` {_edge("true_dest", "true_dest_operands")}
        `,` {_edge("false_dest", "false_dest_operands")} attr-dict""",
)
class CondBr(Operation):
    """Goes to one of two blocks."""

    condition = operand(i1)
    true_dest_operands, false_dest_operands = variadic_operand(AnyValue), variadic_operand(AnyValue)
    branch_weights, loop_annotation = optional_attribute(I32Array), optional_attribute(LoopAnnotation)
    true_dest, false_dest = successor(), successor()

    @classmethod
    def build(
        cls,
        condition: Value,
        true_dest: Block,
        false_dest: Block,
        true_values: Sequence[Value] = (),
        false_values: Sequence[Value] = (),
    ) -> Self:
        return cls(condition, true_values, false_values, None, None, true_dest, false_dest)

    def verify(self) -> None:
        _verify_weights(self)


@dialect.op(traits=[Pure, Terminator])
class Switch(Operation):
    """Goes to the block whose case equals an integer, or else to the default."""

    value = operand(SignlessInteger)
    default_operands, case_operands = variadic_operand(), variadic_operand()
    case_values, case_operand_segments = optional_attribute(DenseElementsAttr), attribute(I32Array)
    branch_weights = optional_attribute(I32Array)
    default_destination, case_destinations = successor(), variadic_successor()

    @classmethod
    def build(cls, value: Value, default: Edge, cases: Sequence[tuple[int, Edge]]) -> Self:
        numbers = DenseElementsAttr.of(VectorType((len(cases),), value.type), [n for n, _ in cases]) if cases else None
        blocks, passed = [block for _, (block, _) in cases], [values for _, (_, values) in cases]
        return cls(value, default[1], list(chain(*passed)), numbers, list(map(len, passed)), None, default[0], blocks)

    @property
    def cases(self) -> list[IntegerAttr]:
        return [n for n in self.case_values.scalars() if isinstance(n, IntegerAttr)] if self.case_values else []

    def passed(self, successor: int) -> range:
        """The positions of the operands that go to a successor."""
        sizes = [len(self.default_operands), *self.case_operand_segments]
        return range(start := 1 + sum(sizes[:successor]), start + sizes[successor])

    def verify(self) -> None:
        segments = self.case_operand_segments
        if not len(self.cases) == len(self.case_destinations) == len(segments):
            raise self.error("expects number of case values to match number of case destinations")
        if sum(segments) != len(self.case_operands) or min(segments, default=0) < 0:
            raise self.error("has case operands that do not divide as 'case_operand_segments' says")
        if self.case_values and self.case_values.type.element is not self.value.type:
            raise self.error("expects case value type to match condition value type")
        _verify_weights(self)

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        def edge() -> Edge:
            return parser.successor(), parser.closing(parser.typed_operands(), ")") if parser.accept("(") else []

        value = parser.closing(parser.operand(), ":")
        parser.resolve_one(value, parser.closing(parser.type(), ","))
        if not SignlessInteger[value.type]:
            raise parser.error(f"a switch needs a signless integer, not {value.type}")
        default = edge()
        op = cls.build(
            value, default, parser.delimited("[", "]", lambda: (parser.closing(parser.integer(), ":"), edge()))
        )
        parser.attribute_dict(op.attributes)
        return op

    def print(self, printer: Printer) -> None:
        def edge(successor: int) -> str:
            values = [self.operands[i] for i in self.passed(successor)]
            return printer.name(self.successors[successor]) + (f"({printer.typed_names(values)})" if values else "")

        printer.write(f" {printer.typed_names([self.value])}, {edge(0)} [")
        for number, case in enumerate(self.cases, 1):
            printer.newline(1)
            printer.write(f"{case.value}: {edge(number)}{',' * (number < len(self.case_destinations))}")
        printer.newline()
        printer.write("]" + printer.attribute_dict(self, ["case_values", "case_operand_segments"]))


@dialect.op(traits=[Pure, Terminator], format="attr-dict ($value^ `:` type($value))?")
class Return(Operation):
    """Leaves a function, or gives a global its first value."""

    value = optional_operand(AnyValue)

    def verify(self) -> None:
        holder = self.parent_op
        if isinstance(holder, Func):
            wanted = holder.type.results
            if tuple(value.type for value in self.operands) != wanted:
                raise self.error(f"must return {wanted[0] if wanted else 'nothing'}, as its function's type says")


@dialect.op(traits=[Terminator], format="attr-dict")
class Unreachable(Operation):
    """Says that control never gets here."""


SuccessorOperands.register(Br)(lambda op, _: range(len(op.operands)))
SuccessorOperands.register(CondBr)(lambda op, n: op.definition.span(op, f"{'false' if n else 'true'}_dest_operands"))
SuccessorOperands.register(Switch)(Switch.passed)
Jump.register(Return)(Br.build)
