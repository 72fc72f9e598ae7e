"""The loops whose iterations may run in any order, or at once."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any, Self

from tierce import ir
from tierce.dialect import (
    AllocationScope,
    AnyAttr,
    Argument,
    GraphRegions,
    HasParent,
    I64Array,
    ImplicitTerminator,
    Loop,
    NoRegionArguments,
    NoTerminator,
    Parser,
    Printer,
    Pure,
    RankedTensor,
    RecursiveEffects,
    SingleBlock,
    Terminator,
    array_of,
    attribute,
    operand,
    optional_attribute,
    region,
    variadic_operand,
    variadic_region,
    variadic_result,
)
from tierce.interfaces import Interface
from tierce.rewrite import Builder, Rewriter, constant_int
from tierce_std.dialects.mixed import Size, merge, parse_list, spell_list, split, verify_list
from tierce_std.dialects.scf.base import Range, check_flow, dialect, new_region

Combine = Interface[Callable[[Any, ir.Value, Builder], ir.Value]]("combine")
"""For an op in `scf.forall.in_parallel`: `fn(op, whole, b)` makes its update to the value `whole`, in sequence."""


def destination_of(op: ir.Operation) -> ir.Value:
    """The shared output that an op in `scf.forall.in_parallel` updates."""
    return op.operands[op.definition.span(op, "dest").start]


def _parse_variables(parser: Parser) -> list[Argument]:
    return [name.of(ir.index) for name in parser.delimited("(", ")", parser.argument_name)]


def _parse_sizes(parser: Parser, count: int) -> list[Size]:
    start, listed = parser.position, parse_list(parser, "(", ")")
    sizes = [size if isinstance(size, int) else parser.resolve_one(size, ir.index) for size in listed]
    if len(sizes) != count:
        raise parser.error(f"expected {count} operands, one for each induction variable", start)
    return sizes


def _parse_extents(parser: Parser, count: int) -> list[list[Size]]:
    """`(uppers)`, of loops that count from 0 by 1."""
    return [[0] * count, _parse_sizes(parser, count), [1] * count]


def _parse_range(parser: Parser, count: int) -> list[list[Size]]:
    """`= (lowers) to (uppers) step (steps)`."""
    lists = []
    for keyword in ("=", "to", "step"):
        parser.expect(keyword)
        lists.append(_parse_sizes(parser, count))
    return lists


def _spell_sizes(printer: Printer, sizes: Sequence[Size]) -> str:
    return f"({spell_list(printer, sizes)})"


def _spell_range(printer: Printer, *lists: Sequence[Size]) -> str:
    return "= {} to {} step {}".format(*(_spell_sizes(printer, sizes) for sizes in lists))


@dialect.op(
    "forall.in_parallel",
    traits=[Pure, Terminator, HasParent("scf.forall"), GraphRegions, NoTerminator, SingleBlock, NoRegionArguments],
    format="$body attr-dict",
)
class InParallel(ir.Operation):
    """Ends a forall's body with the ops that write one iteration's part of each result."""

    body = region()

    def verify(self) -> None:
        loop = self.parent_op
        assert isinstance(loop, Forall)
        for op in self.body.block.ops:
            # A combining op of any dialect has no result, and updates its field `dest`.
            if op.results or "dest" not in op.definition.layouts["operands"].fields:
                raise self.error(f"expected only ops that combine into a shared output, but found '{op.name}'")
            if destination_of(op) not in loop.shared_args:
                raise op.error("may only insert into an output block argument")


@dialect.op(traits=[Loop, RecursiveEffects, AllocationScope, ImplicitTerminator("scf.forall.in_parallel")])
class Forall(ir.Operation):
    """Runs its body for every point of a grid, each on its own part of the shared outputs."""

    dynamic_lower_bound, dynamic_upper_bound = variadic_operand(ir.index), variadic_operand(ir.index)
    dynamic_step, shared_outs = variadic_operand(ir.index), variadic_operand(RankedTensor)
    static_lower_bound = attribute(I64Array, key="staticLowerBound")
    static_upper_bound = attribute(I64Array, key="staticUpperBound")
    static_step = attribute(I64Array, key="staticStep")
    mapping, outputs, body = optional_attribute(array_of(AnyAttr)), variadic_result(), region()

    @classmethod
    def build(
        cls,
        lowers: Sequence[Size],
        uppers: Sequence[Size],
        steps: Sequence[Size],
        shared_outs: Sequence[ir.Value] = (),
        body: ir.Region | None = None,
    ) -> Self:
        """Unless a body is given, the block holds just an empty `scf.forall.in_parallel`."""
        dynamic, static = zip(split(lowers), split(uppers), split(steps), strict=True)
        types = ir.types_of(shared_outs)
        if body is None:
            body = new_region([ir.index] * len(uppers) + types)
            body.block.insert(InParallel(new_region()))
        return cls(*dynamic, shared_outs, *static, None, types, body)

    @property
    def rank(self) -> int:
        return len(self.static_upper_bound)

    @property
    def lowers(self) -> list[Size]:
        return merge(self.static_lower_bound, self.dynamic_lower_bound)

    @property
    def uppers(self) -> list[Size]:
        return merge(self.static_upper_bound, self.dynamic_upper_bound)

    @property
    def steps(self) -> list[Size]:
        return merge(self.static_step, self.dynamic_step)

    @property
    def is_normalized(self) -> bool:
        """Whether every dimension counts from 0 by 1."""
        return set(self.static_lower_bound) <= {0} and set(self.static_step) <= {1}

    @property
    def induction_variables(self) -> Sequence[ir.Value]:
        return self.body.block.arguments[: self.rank]

    @property
    def ranges(self) -> list[Range]:
        return list(map(Range, self.induction_variables, self.lowers, self.uppers, self.steps))

    @property
    def shared_args(self) -> Sequence[ir.Value]:
        return self.body.block.arguments[self.rank :]

    @property
    def terminator(self) -> InParallel:
        found = self.body.block.last
        assert isinstance(found, InParallel)
        return found

    def verify(self) -> None:
        rank, arguments = self.rank, self.body.block.arguments
        check_flow(self, "the shared outputs", self.shared_outs, "the results", self.results)
        if len(arguments) != rank + len(self.results):
            raise self.error(f"region expects {rank + len(self.results)} arguments, but has {len(arguments)}")
        if any(variable.type is not ir.index for variable in self.induction_variables):
            raise self.error("expects its induction variables to be of type index")
        check_flow(self, "the shared outputs", self.shared_outs, "their block arguments", self.shared_args)
        verify_list(self, "lower bound", rank, self.static_lower_bound, self.dynamic_lower_bound)
        verify_list(self, "upper bound", rank, self.static_upper_bound, self.dynamic_upper_bound)
        verify_list(self, "step", rank, self.static_step, self.dynamic_step)
        # A mask says which processors take part, and so stands for no dimension.
        masks = sum(".mask<" in str(each) for each in self.mapping or ())
        if masks > 1:
            raise self.error("supports at most one device masking attribute")
        if self.mapping and len(self.mapping) - masks != rank:
            raise self.error("mapping attribute size must match op rank")
        if any(not str(each).startswith("#") for each in self.mapping or ()):
            raise self.error("attribute 'mapping' must be an array of device mapping attributes")

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        variables = _parse_variables(parser)
        rank = len(variables)
        lowers, uppers, steps = _parse_extents(parser, rank) if parser.accept("in") else _parse_range(parser, rank)
        names, outs = parser.assignments() if parser.accept("shared_outs") else ([], [])
        types = parser.arrow_types()
        parser.resolve(outs, types)
        body = parser.region(variables + [name.of(type) for name, type in zip(names, types, strict=True)])
        if isinstance(implied := body.block.last, InParallel) and not implied.regions:
            implied.erase()
            body.block.insert(InParallel(new_region()))
        op = cls.build(lowers, uppers, steps, outs, body)
        parser.attribute_dict(op.attributes)
        return op

    def print(self, printer: Printer) -> None:
        if self.is_normalized:
            text = f"in {_spell_sizes(printer, self.uppers)}"
        else:
            text = _spell_range(printer, self.lowers, self.uppers, self.steps)
        if outs := self.shared_outs:
            text += f" shared_outs{printer.assignments(self.shared_args, outs)} -> ({printer.types_of(outs)})"
        printer.write(f" ({printer.names(self.induction_variables)}) {text} ")
        printer.region(self.body, arguments=False, terminator=bool(outs or self.terminator.attributes))
        printer.write(printer.attribute_dict(self, ["staticLowerBound", "staticUpperBound", "staticStep"]))


@dialect.op(
    "reduce.return", traits=[Pure, Terminator, HasParent("scf.reduce")], format="$value attr-dict `:` type($value)"
)
class ReduceReturn(ir.Operation):
    """Gives the combination of two values of a reduction."""

    value = operand()

    def verify(self) -> None:
        assert self.parent is not None
        if self.parent.arguments and (wanted := self.parent.arguments[0].type) is not self.value.type:
            raise self.error(f"must have type '{wanted}' (the type of the reduction inputs)")


@dialect.op(
    traits=[Terminator, RecursiveEffects, SingleBlock, HasParent("scf.parallel")],
    format="(`(` $values^ `:` type($values) `)`)? $reductions attr-dict",
)
class Reduce(ir.Operation):
    """Ends a parallel loop's body with one value, and the way to combine two, for each result."""

    values, reductions = variadic_operand(), variadic_region()

    def verify(self) -> None:
        if len(self.regions) != len(self.operands):
            raise self.error(f"expects a reduction region for each of its {len(self.operands)} operands")
        for number, (value, body) in enumerate(zip(self.operands, self.regions, strict=True)):
            if not body.blocks or ir.types_of(body.block.arguments) != [value.type] * 2:
                raise self.error(f"expected two block arguments with type '{value.type}' in reduction region #{number}")
            if not isinstance(body.block.last, ReduceReturn):
                raise self.error("reduction bodies must be terminated with an 'scf.reduce.return' op")


@dialect.op(traits=[Loop, RecursiveEffects, AllocationScope, ImplicitTerminator("scf.reduce")])
class Parallel(ir.Operation):
    """Runs its body for every point of a grid, and reduces the values that it gives."""

    lower_bound, upper_bound = variadic_operand(ir.index), variadic_operand(ir.index)
    step, init_vals = variadic_operand(ir.index), variadic_operand()
    outputs, body = variadic_result(), region()

    @classmethod
    def build(
        cls,
        lowers: Sequence[ir.Value],
        uppers: Sequence[ir.Value],
        steps: Sequence[ir.Value],
        inits: Sequence[ir.Value] = (),
    ) -> Self:
        """The block has no terminator yet."""
        return cls(lowers, uppers, steps, inits, ir.types_of(inits), new_region([ir.index] * len(steps)))

    @property
    def induction_variables(self) -> Sequence[ir.Value]:
        return self.body.block.arguments

    @property
    def ranges(self) -> list[Range]:
        return list(map(Range, self.induction_variables, self.lower_bound, self.upper_bound, self.step))

    def verify(self) -> None:
        rank = len(self.step)
        if not rank:
            raise self.error("needs at least one tuple element for lowerBound, upperBound and step")
        if not len(self.lower_bound) == len(self.upper_bound) == rank:
            raise self.error("expects as many lower bounds and upper bounds as steps")
        if any((known := constant_int(step)) is not None and known <= 0 for step in self.step):
            raise self.error("constant step operand must be positive")
        if ir.types_of(self.induction_variables) != [ir.index] * rank:
            raise self.error(f"expects {rank} induction variables of type index, one for each step")
        check_flow(self, "the reductions", self.body.block.terminator.operands, "the results", self.results)
        check_flow(self, "the initial values", self.init_vals, "the results", self.results)

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        variables, start = _parse_variables(parser), parser.position
        ranges = _parse_range(parser, len(variables))
        if any(isinstance(size, int) for sizes in ranges for size in sizes):
            raise parser.error("expected SSA values as bounds and steps", start)
        inits = parser.delimited("(", ")", parser.operand) if parser.accept("init") else []
        types = parser.arrow_types()
        op = cls(*ranges, parser.resolve(inits, types), types, parser.region(variables))
        parser.attribute_dict(op.attributes)
        return op

    def print(self, printer: Printer) -> None:
        text = _spell_range(printer, self.lower_bound, self.upper_bound, self.step)
        if self.init_vals:
            text += f" init ({printer.names(self.init_vals)}){printer.arrow_types(ir.types_of(self.results))}"
        printer.write(f" ({printer.names(self.induction_variables)}) {text} ")
        printer.region(self.body, arguments=False, terminator=True)
        printer.write(printer.attribute_dict(self))


def inline_iteration(
    rewriter: Rewriter, op: Parallel, point: Sequence[ir.Value], totals: Sequence[ir.Value]
) -> list[ir.Value]:
    """Move a parallel loop's body here, for one point, and then its reductions. Gives the new totals."""
    reductions = [region.take() for region in op.body.block.terminator.regions]
    values = rewriter.inline_body(op.body.block, point)
    steps = zip(reductions, totals, values, strict=True)
    return [rewriter.inline_body(region.block, [total, value])[0] for region, total, value in steps]
