"""The sequential loops."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Self

from tierce import ir
from tierce.dialect import (
    AllocationScope,
    HasParent,
    ImplicitTerminator,
    IntegerOrIndex,
    Loop,
    Parser,
    Printer,
    Pure,
    RecursiveEffects,
    SingleBlock,
    Terminator,
    Variable,
    flag,
    operand,
    region,
    variadic_operand,
    variadic_result,
)
from tierce.interfaces import CanSpeculate
from tierce.rewrite import constant_int
from tierce_std.dialects.scf.base import (
    Range,
    Yield,
    check_flow,
    count_trips,
    dialect,
    has_pure_body,
    new_region,
)

_T = Variable(IntegerOrIndex)


@dialect.op(traits=[Loop, RecursiveEffects, AllocationScope, ImplicitTerminator("scf.yield")])
class For(ir.Operation):
    """Counts from a lower bound up to an upper one, carrying values from each iteration to the next."""

    lower_bound, upper_bound, step, init_args = operand(_T), operand(_T), operand(_T), variadic_operand()
    unsigned_cmp, outputs, body = flag(key="unsignedCmp"), variadic_result(), region()

    @classmethod
    def build(cls, lower: ir.Value, upper: ir.Value, step: ir.Value, inits: Sequence[ir.Value] = ()) -> Self:
        """The block has no terminator yet."""
        types = ir.types_of(inits)
        return cls.create([lower, upper, step, *inits], types, None, [new_region([lower.type, *types])])

    @property
    def induction_variable(self) -> ir.Value:
        return self.body.block.arguments[0]

    @property
    def iter_args(self) -> Sequence[ir.Value]:
        return self.body.block.arguments[1:]

    @property
    def yielded(self) -> Sequence[ir.Value]:
        return self.body.block.terminator.operands

    @property
    def ranges(self) -> list[Range]:
        return [Range(self.induction_variable, self.lower_bound, self.upper_bound, self.step)]

    def constant_bounds(self) -> list[int | None]:
        """The lower bound, upper bound and step where they are constants, as the loop compares them."""
        width = self.step.type.width
        found = [constant_int(value) for value in self.operands[:3]]
        if self.unsigned_cmp:
            return [None if each is None else each % (1 << width) for each in found]
        return [-each if each and width == 1 else each for each in found]

    @property
    def trip_count(self) -> int | None:
        """How many times the body runs, if constants say so."""
        return 0 if self.lower_bound is self.upper_bound else count_trips(*self.constant_bounds())

    def verify(self) -> None:
        arguments = self.body.block.arguments
        if not arguments or arguments[0].type is not self.step.type:
            raise self.error("expected induction variable to be same type as bounds and step")
        check_flow(self, "the initial values", self.init_args, "the results", self.results)
        check_flow(self, "the region's iter_args", self.iter_args, "the results", self.results)
        check_flow(self, "the yielded values", self.yielded, "the results", self.results)

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        attributes: dict[str, ir.Attribute] = {"unsignedCmp": ir.unit} if parser.accept("unsigned") else {}
        variable = parser.closing(parser.argument_name(), "=")
        bounds = [parser.closing(parser.operand(), "to"), parser.closing(parser.operand(), "step"), parser.operand()]
        arguments, inits = parser.assignments() if parser.accept("iter_args") else ([], [])
        types = parser.arrow_types()
        if len(types) != len(inits):
            raise parser.error(f"mismatch in number of loop-carried values ({len(inits)}) and results ({len(types)})")
        type = parser.type() if parser.accept(":") else ir.index
        operands = parser.resolve(bounds + inits, [type, type, type, *types])
        body = parser.region([name.of(each) for name, each in zip([variable, *arguments], [type, *types], strict=True)])
        return cls.create(operands, types, attributes | parser.attribute_dict(), [body])

    def print(self, printer: Printer) -> None:
        variable, lower, upper, step = map(printer.name, (self.induction_variable, *self.operands[:3]))
        text = f"{' unsigned' * self.unsigned_cmp} {variable} = {lower} to {upper} step {step}"
        if inits := self.init_args:
            text += f" iter_args{printer.assignments(self.iter_args, inits)} -> ({printer.types_of(inits)})"
        printer.write(f"{text} " if self.step.type is ir.index else f"{text} : {self.step.type} ")
        printer.region(self.body, arguments=False)
        printer.write(printer.attribute_dict(self, ["unsignedCmp"]))


@CanSpeculate.register(For)
def _ends_without_fault(op: For) -> bool:
    return (constant_int(op.step) == 1 or op.trip_count is not None) and has_pure_body(op)


@dialect.op(
    traits=[Pure, Terminator, HasParent("scf.while")], format="`(` $condition `)` attr-dict ($args^ `:` type($args))?"
)
class Condition(ir.Operation):
    """Passes values to a while loop's second region if a condition holds, and otherwise out of the loop."""

    condition, args = operand(ir.i1), variadic_operand()


@dialect.op(traits=[Loop, RecursiveEffects, SingleBlock])
class While(ir.Operation):
    """Runs two regions in turn until the first says to stop."""

    inits, outputs, before, after = variadic_operand(), variadic_result(), region(), region()

    @classmethod
    def build(cls, inits: Sequence[ir.Value], result_types: Sequence[ir.Type]) -> Self:
        """The blocks have no terminators yet."""
        return cls.create(inits, result_types, None, [new_region(ir.types_of(inits)), new_region(result_types)])

    @property
    def condition_op(self) -> Condition:
        found = self.before.block.last
        assert isinstance(found, Condition)
        return found

    @property
    def yielded(self) -> Sequence[ir.Value]:
        return self.after.block.terminator.operands

    def verify(self) -> None:
        before, after = self.before.block, self.after.block
        if not isinstance(before.last, Condition):
            raise self.error("expects the 'before' region to terminate with 'scf.condition'")
        if not isinstance(after.last, Yield):
            raise self.error("expects the 'after' region to terminate with 'scf.yield'")
        check_flow(self, "the initial values", self.operands, "the 'before' arguments", before.arguments)
        check_flow(self, "the yielded values", self.yielded, "the 'before' arguments", before.arguments)
        check_flow(self, "the forwarded values", before.last.args, "the 'after' arguments", after.arguments)
        check_flow(self, "the forwarded values", before.last.args, "the results", self.results)

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        arguments, inits = parser.assignments() if parser.token == "(" else ([], [])
        parser.expect(":")
        signature = parser.function_type()
        parser.resolve(inits, signature.inputs)
        before = parser.region([name.of(type) for name, type in zip(arguments, signature.inputs, strict=True)])
        parser.expect("do")
        after, attributes = parser.region(), dict[str, ir.Attribute]()
        parser.keyword_attribute_dict(attributes)
        return cls.create(inits, signature.results, attributes, [before, after])

    def print(self, printer: Printer) -> None:
        inits = f" {printer.assignments(self.before.block.arguments, self.operands)}" if self.operands else ""
        printer.write(f"{inits} : {printer.functional_type(self.operands, self.results)} ")
        printer.region(self.before, arguments=False)
        printer.write(" do ")
        printer.region(self.after)
        printer.write(printer.attribute_dict(self, keyword=True))
