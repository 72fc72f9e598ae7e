"""Branches, returns, calls, and the structured selections and loops that hold them."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import accumulate
from typing import Any, ClassVar, Self

from tierce import ir
from tierce.dialect import (
    I32,
    FlatSymbolRef,
    FunctionLike,
    HasParent,
    I32Array,
    Parser,
    Printer,
    RecursiveEffects,
    Terminator,
    array_of,
    attribute,
    operand,
    optional_attribute,
    optional_region,
    optional_result,
    successor,
    template,
    variadic_operand,
    variadic_result,
    variadic_successor,
)
from tierce.interfaces import SuccessorOperands
from tierce.ir.symbols import lookup
from tierce_gpu_spirv.dialects.spirv.base import dialect
from tierce_gpu_spirv.dialects.spirv.enums import LoopControl, SelectionControl, parse_word, spell_word
from tierce_gpu_spirv.dialects.spirv.families import family, mismatch
from tierce_gpu_spirv.dialects.spirv.types import AnySpirv, Integer

Edge = tuple[ir.Block, Sequence[ir.Value]]


def edges(op: ir.Operation) -> list[Edge]:
    """Each successor of a terminator, with the values passed to it."""
    positions = SuccessorOperands.of(op)
    return [(block, [op.operands[i] for i in positions(op, n)]) for n, block in enumerate(op.successors) if positions]


def _parse_edge(parser: Parser) -> Edge:
    return parser.successor(), parser.closing(parser.typed_operands(), ")") if parser.accept("(") else []


def _spell_edge(printer: Printer, edge: Edge) -> str:
    return printer.name(edge[0]) + (f"({printer.typed_names(edge[1])})" if edge[1] else "")


@dialect.op("Branch", traits=[Terminator], format="$target (`(` $values^ `:` type($values) `)`)? attr-dict")
class Branch(ir.Operation):
    """Goes to a block."""

    values, target = variadic_operand(AnySpirv), successor()


@dialect.op("BranchConditional", traits=[Terminator])
class BranchConditional(ir.Operation):
    """Goes to one of two blocks."""

    condition, true_values, false_values = operand(ir.i1), variadic_operand(AnySpirv), variadic_operand(AnySpirv)
    branch_weights = optional_attribute(array_of(I32))
    true_target, false_target = successor(), successor()

    def verify(self) -> None:
        if (weights := self.branch_weights) is not None and (len(weights) != 2 or not any(weights)):
            raise self.error("must have exactly two branch weights, which cannot both be zero")

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        condition = parser.resolve_one(parser.operand(), ir.i1)
        weights = parser.delimited("[", "]", parser.integer) if parser.token == "[" else None
        parser.expect(",")
        (yes, yes_values), (no, no_values) = parser.closing(_parse_edge(parser), ","), _parse_edge(parser)
        return cls(condition, yes_values, no_values, weights, yes, no)

    def print(self, printer: Printer) -> None:
        weights = f" {list(self.branch_weights)}" if self.branch_weights else ""
        targets = ", ".join(_spell_edge(printer, edge) for edge in edges(self))
        printer.write(f" {printer.name(self.condition)}{weights}, {targets}")


@dialect.op("Switch", traits=[Terminator])
class Switch(ir.Operation):
    """Goes to the block that is listed for a number."""

    selector, default_values, target_values = operand(Integer), variadic_operand(), variadic_operand()
    literals, case_operand_segments = optional_attribute(ir.DenseElementsAttr), attribute(I32Array)
    default_target, targets = successor(), variadic_successor()

    @classmethod
    def build(cls, selector: ir.Value, default: Edge, cases: Sequence[tuple[int, Edge]]) -> Self:
        numbers, taken = [number for number, _ in cases], [edge for _, edge in cases]
        literals = ir.DenseElementsAttr.of(ir.VectorType((len(cases),), selector.type), numbers) if cases else None
        passed, sizes = [value for _, values in taken for value in values], [len(values) for _, values in taken]
        return cls(selector, default[1], passed, literals, sizes, default[0], [block for block, _ in taken])

    @property
    def numbers(self) -> list[int]:
        return [int(each.value) for each in self.literals.scalars()] if self.literals else []

    def verify(self) -> None:
        if self.literals and self.literals.type.element is not self.selector.type:
            raise self.error(f"'selector' type ({self.selector.type}) should match the literals' type")
        if not len(self.numbers) == len(self.targets) == len(self.case_operand_segments):
            raise self.error(f"number of literals ({len(self.numbers)}) should match number of targets")

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        selector = parser.resolve_one(parser.closing(parser.operand(), ":"), parser.type_of_class(ir.IntegerType))
        parser.expect(",", "[", "default", ":")
        default, cases = _parse_edge(parser), []
        while parser.accept(","):
            cases.append((parser.closing(parser.integer(), ":"), _parse_edge(parser)))
        op = parser.closing(cls.build(selector, default, cases), "]")
        parser.attribute_dict(op.attributes)
        return op

    def print(self, printer: Printer) -> None:
        pairs = zip(["default", *self.numbers], edges(self), strict=True)
        cases = ", ".join(f"{label}: {_spell_edge(printer, edge)}" for label, edge in pairs)
        extra = printer.attribute_dict(self, self.definition.property_keys)
        printer.write(f" {printer.typed_names([self.selector])}, [{cases}]{extra}")


@SuccessorOperands.register(Branch, BranchConditional, Switch)
def _passed(op: Any, number: int) -> range:
    if isinstance(op, Branch):
        return range(len(op.operands))
    if isinstance(op, Switch):
        sizes = (len(op.default_values), *op.case_operand_segments)
    else:
        sizes = (len(op.true_values), len(op.false_values))
    ends = list(accumulate(sizes, initial=1))
    return range(len(op.operands))[ends[number] : ends[number + 1]]


@dialect.op(
    "mlir.merge",
    traits=[Terminator, HasParent("spirv.mlir.selection", "spirv.mlir.loop")],
    format="attr-dict ($values^ `:` type($values))?",
)
class Merge(ir.Operation):
    """Leaves a selection or a loop, with its results."""

    values = variadic_operand()


@template(traits=[RecursiveEffects])
class Construct(ir.Operation):
    """A region whose last block is its merge block."""

    outputs, body = variadic_result(), optional_region()
    control_key: ClassVar[str]

    def verify(self) -> None:
        if not (blocks := self.body.blocks):
            return
        merge = blocks[-1].first
        if not isinstance(merge, Merge) or any(isinstance(block.last, Merge) for block in blocks[:-1]):
            raise self.error("last block must be the merge block with only one 'spirv.mlir.merge' op, and no other")
        if len(blocks) == 1:
            raise self.error("must have a header block")
        if [value.type for value in merge.values] != [value.type for value in self.results]:
            raise self.error("result types do not match types yielded with `spirv.mlir.merge`")

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        kind: Any = cls.definition.attributes["control"].kind
        given = parser.delimited("(", ")", lambda: parse_word(parser, kind)) if parser.accept("control") else []
        types = parser.types() if parser.accept("->") else []
        return cls.create((), types, {cls.control_key: given[0] if given else kind.wrap(())}, [parser.region()])

    def print(self, printer: Printer) -> None:
        word = spell_word(self.attributes[self.control_key])
        printer.write("" if word == "None" else f" control({word})")
        printer.write(f" -> {printer.types_of(self.results)} " if self.results else " ")
        printer.region(self.body, arguments=False)


@dialect.op("mlir.selection")
class Selection(Construct):
    """A structured choice: the header block, the blocks of the cases, and the merge block."""

    control_key = "selection_control"
    control = attribute(SelectionControl, key=control_key)


@dialect.op("mlir.loop")
class Loop(Construct):
    """A structured loop: the entry block, the header, the body's blocks, the continue block and the merge block."""

    control_key = "loop_control"
    control = attribute(LoopControl, key=control_key)

    def verify(self) -> None:
        super().verify()
        if not (blocks := self.body.blocks):
            return
        if len(blocks) < 4:
            raise self.error("must have an entry block, a loop header block, a loop continue block and a merge block")
        entry, header, *body, latch, _ = blocks
        if not isinstance(entry.first, Branch) or entry.first.target is not header:
            raise self.error("entry block must only have one 'spirv.Branch' op to the second block")
        if header not in latch.terminator.successors:
            raise self.error(
                "second to last block must be the loop continue block that branches to the loop header block"
            )
        if any(header in block.terminator.successors for block in body):
            raise self.error("can only have the entry and loop continue block branching to the loop header block")


def _returns(op: ir.Operation) -> str | None:
    if (function := op.enclosing(FunctionLike)) is None:
        return "must appear in a function-like op's block"
    listed = [", ".join(map(str, types)) for types in ([v.type for v in op.operands], function.signature.results)]
    return mismatch("the returned types", *listed)


_ENDS = [Terminator]
family("Return", "Returns nothing.", "attr-dict", _returns, traits=_ENDS)
family(
    "ReturnValue", "Returns a value.", "$value attr-dict `:` type($value)", _returns, traits=_ENDS,
    value=operand(AnySpirv),
)  # fmt: skip
family("Unreachable", "Ends a block that is never reached.", "attr-dict", traits=_ENDS)


@dialect.op("FunctionCall", format="$callee `(` $arguments `)` attr-dict `:` functional-type($arguments, results)")
class FunctionCall(ir.Operation):
    """Calls a function."""

    callee, arguments, output = attribute(FlatSymbolRef), variadic_operand(AnySpirv), optional_result(AnySpirv)

    def verify(self) -> None:
        if not isinstance(callee := lookup(self, self.callee), FunctionLike):
            raise self.error(f"callee function '{self.callee}' not found in nearest symbol table")
        called = ir.FunctionType(*(tuple(value.type for value in values) for values in (self.operands, self.results)))
        if fault := mismatch("its type", called, callee.signature):
            raise self.error(fault)
