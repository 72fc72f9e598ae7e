"""The ops that invocations carry out together: barriers, reductions and exchanges between lanes."""

from __future__ import annotations

from typing import Self

from tierce import ir
from tierce.dialect import (
    I32,
    I64,
    ImplicitTerminator,
    IsolatedFromAbove,
    Parser,
    Predicated,
    Printer,
    Pure,
    RecursiveEffects,
    SignlessInteger,
    Terminator,
    Variable,
    any_of,
    attribute,
    container_of,
    flag,
    operand,
    optional_attribute,
    optional_operand,
    optional_region,
    region,
    result,
    variadic_operand,
    variadic_result,
)
from tierce.interfaces import Canonicalize, Effect, Effects, Fold
from tierce.rewrite import Rewriter
from tierce_gpu.dialects.gpu.base import dialect

_FOR_FLOATS = ("minnumf", "maxnumf", "minimumf", "maximumf")
_FOR_INTEGERS = ("minui", "minsi", "maxui", "maxsi", "and", "or", "xor")
ReductionKind = dialect.enum("all_reduce_op", ["add", "mul", *_FOR_INTEGERS, *_FOR_FLOATS], bracketed=False)
"""The cases are spelled as the vector dialect's combining kinds are."""
ShuffleMode = dialect.enum("shuffle_mode", ["xor", "up", "down", "idx"], bracketed=False)
BroadcastType = dialect.enum("broadcast", ["first_active_lane", "specific_lane"], bracketed=False)

_Number = any_of(SignlessInteger, ir.FloatType, description="integer or float")
_Scalar = Variable(_Number)
_Lanes = Variable(any_of(_Number, container_of(ir.VectorType, _Number, ranks=(1,))))
_Any = Variable()


def _is_power_of_two(number: int) -> bool:
    return number > 0 and number.bit_count() == 1


def _check_fixed_length(op: ir.Operation) -> None:
    if getattr(op.operands[0].type, "scalable", ()):
        raise op.error("operand #0 must not be a scalable vector")


def _check_kind(op: ir.Operation, kind: str) -> None:
    type = op.result.type
    if kind in (_FOR_INTEGERS if isinstance(ir.element_type(type), ir.FloatType) else _FOR_FLOATS):
        raise op.error(f"`{kind}` reduction operation is not compatible with type '{type}'")


@dialect.op(format="attr-dict")
class Barrier(ir.Operation):
    """Waits for the whole workgroup, and makes its writes so far visible to it."""


@dialect.op(traits=[Pure, Terminator], format="attr-dict ($values^ `:` type($values))?")
class Yield(ir.Operation):
    """Ends a region with its values."""

    values = variadic_operand()


@dialect.op(
    traits=[IsolatedFromAbove],
    format="($op^)? $value (`uniform` $uniform^)? $body attr-dict `:` functional-type(operands, results)",
)
class AllReduce(ir.Operation):
    """Reduces a value over the workgroup, with a named operation or with its body."""

    value, op, uniform, result = operand(_Scalar), optional_attribute(ReductionKind), flag(), result(_Scalar)
    body = optional_region()

    def verify(self) -> None:
        if bool(self.body.blocks) == bool(self.op):
            raise self.error("expected either an op attribute or a non-empty body")
        if self.op:
            _check_kind(self, self.op)
            return
        type, arguments = self.result.type, self.body.block.arguments
        if len(arguments) != 2:
            raise self.error("expected two region arguments")
        if any(argument.type is not type for argument in arguments):
            raise self.error("incorrect region argument type")
        if not (yields := [block.last for block in self.body.blocks if isinstance(block.last, Yield)]):
            raise self.error("expected gpu.yield op in region")
        if any([value.type for value in each.values] != [type] for each in yields):
            raise self.error(f"expected one gpu.yield operand, of type '{type}'")


@dialect.op(
    format="""$op $value (`uniform` $uniform^)?
        (`cluster` `(` `size` `=` $cluster_size^ (`,` `stride` `=` $cluster_stride^)? `)`)?
        attr-dict `:` functional-type(operands, results)"""
)
class SubgroupReduce(ir.Operation):
    """Reduces a value over the subgroup, or over clusters of its lanes."""

    value, op, uniform, result = operand(_Lanes), attribute(ReductionKind), flag(), result(_Lanes)
    cluster_size, cluster_stride = optional_attribute(I32), attribute(I32, default=1)

    def verify(self) -> None:
        if getattr(self.value.type, "scalable", ()):
            raise self.error("is not compatible with scalable vector types")
        _check_kind(self, self.op)
        if self.cluster_size is None and self.cluster_stride != 1:
            raise self.error("cluster stride can only be specified if cluster size is specified")
        for name, number in (("size", self.cluster_size), ("stride", self.cluster_stride)):
            if number is not None and not _is_power_of_two(number):
                raise self.error(f"cluster {name} {number} is not a power of two")


@dialect.op(format="$mode $value `,` $offset `,` $width attr-dict `:` type($value)")
class Shuffle(ir.Operation):
    """Gives each of the first `width` lanes the value of another, and says whether there is such a lane."""

    value, offset, width, mode = operand(_Lanes), operand(ir.i32), operand(ir.i32), attribute(ShuffleMode)
    shuffle_result, valid = result(_Lanes), result(ir.i1)

    def verify(self) -> None:
        _check_fixed_length(self)


@dialect.op(format="$value `,` $offset `,` $width attr-dict `:` type($value)")
class Rotate(ir.Operation):
    """Gives each of the first `width` lanes the value of the one `offset` further on, wrapping round."""

    value = operand(_Lanes)
    offset = attribute(I32.where("whose minimum value is 0", lambda offset: offset >= 0))
    width = attribute(I32.where("whose value is a power of two > 0", _is_power_of_two))
    rotate_result, valid = result(_Lanes), result(ir.i1)

    def verify(self) -> None:
        _check_fixed_length(self)
        if self.offset >= self.width:
            raise self.error(f"offset must be in the range [0, {self.width})")


@dialect.op(format="$src `,` $broadcast_type ($lane^)? attr-dict `:` type($result)")
class SubgroupBroadcast(ir.Operation):
    """Gives every lane the value of one."""

    src, lane, broadcast_type, result = operand(_Any), optional_operand(ir.i32), attribute(BroadcastType), result(_Any)

    def verify(self) -> None:
        if (self.lane is None) == (self.broadcast_type == "specific_lane"):
            raise self.error("lane must be specified for a `specific_lane` broadcast, and only for that")


@dialect.op("warp_execute_on_lane_0", traits=[RecursiveEffects, Predicated, ImplicitTerminator("gpu.yield")])
class WarpExecuteOnLane0(ir.Operation):
    """Runs its region on one lane, on whole vectors that outside are spread over the subgroup."""

    laneid, warp_size, args, outputs = operand(ir.index), attribute(I64), variadic_operand(), variadic_result()
    warp_region = region()

    def verify(self) -> None:
        block = self.warp_region.block
        if len(self.args) != len(block.arguments):
            raise self.error("expected same number op arguments and block arguments")
        if len(self.results) != len(block.terminator.operands):
            raise self.error("expected same number of yield operands and return values")
        for whole, part in zip([*block.arguments, *block.terminator.operands], [*self.args, *self.results]):
            if whole.type is not part.type:
                self._verify_distribution(whole.type, part.type)

    def _verify_distribution(self, whole: ir.Type, part: ir.Type) -> None:
        if not (isinstance(whole, ir.VectorType) and isinstance(part, ir.VectorType)):
            raise self.error("expected vector type for distributed operands")
        if whole.rank != part.rank or whole.element is not part.element:
            raise self.error("expected distributed vectors to have same rank and element type")
        if any(size % piece for size, piece in zip(whole.shape, part.shape)):
            raise self.error(f"expected each dimension of '{whole}' to be a multiple of that of '{part}'")
        if whole.size != part.size * self.warp_size:
            raise self.error(f"incompatible distribution from '{whole}' to '{part}' with warp size = {self.warp_size}")

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        parser.expect("(")
        values = [parser.index_operand()]
        parser.expect(")", "[")
        attributes = {"warp_size": I64.wrap(parser.closing(parser.integer(), "]"))}
        if parser.accept("args"):
            parser.expect("(")
            values += parser.closing(parser.typed_operands(), ")")
        types, body = parser.arrow_types(), parser.region()
        return cls.create(values, types, parser.attribute_dict(attributes), [body])

    def print(self, printer: Printer) -> None:
        printer.write(f"({printer.name(self.laneid)})[{self.warp_size}]")
        printer.write(f" args({printer.typed_names(self.args)})" if self.args else "")
        printer.write(f" -> ({printer.types_of(self.results)}) " if self.results else " ")
        printer.region(self.warp_region)
        printer.write(printer.attribute_dict(self, ["warp_size"]))


# What an exchange gives depends on which lanes reach it, so it may be dropped when unused but never hoisted.
Effects.register(Shuffle, Rotate, SubgroupBroadcast)(lambda op: [Effect("read")])
Fold.register(SubgroupReduce)(lambda op, _: op.value if op.cluster_size == 1 else None)


@Canonicalize.register(Barrier)
def _merge_barriers(op: Barrier, rewriter: Rewriter) -> None:
    if isinstance(op.next, Barrier):
        rewriter.erase(op)
