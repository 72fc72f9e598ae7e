"""What the lanes of a warp do together, and the one approximation that tierce needs of the hardware."""

from __future__ import annotations

from tierce import ir
from tierce.dialect import (
    Bool,
    Pure,
    any_of,
    attribute,
    flag,
    operand,
    optional_operand,
    result,
)
from tierce_cuda.dialects.nvvm.base import Instruction, dialect
from tierce_llvm.dialects import llvm

_Word = any_of(ir.i32, ir.f32)


@dialect.op("bar.warp.sync", format="$mask attr-dict `:` type($mask)")
class SyncWarp(Instruction):
    """Waits for some lanes of the warp."""

    mask = operand(ir.i32)


@dialect.op(
    "shfl.sync",
    format="$kind $thread_mask `,` $val `,` $offset `,` $mask_and_clamp attr-dict `:` type($val) `->` type($result)",
)
class Shfl(Instruction):
    """Gives the value that another lane holds."""

    thread_mask, val, offset, mask_and_clamp = operand(ir.i32), operand(_Word), operand(ir.i32), operand(ir.i32)
    kind = attribute(dialect.enum("shfl_kind", ["bfly", "up", "down", "idx"], bracketed=False))
    return_value_and_is_valid, result = flag(), result()

    def verify(self) -> None:
        wanted = llvm.StructType((self.val.type, ir.i1)) if self.return_value_and_is_valid else self.val.type
        if self.result.type is not wanted:
            raise self.error(f"expected the return type to be {wanted}")


@dialect.op("vote.sync", format="$kind $mask `,` $pred attr-dict `->` type($result)")
class VoteSync(Instruction):
    """Combines a condition over some lanes."""

    mask, pred, result = operand(ir.i32), operand(ir.i1), result()
    kind = attribute(dialect.enum("vote_sync_kind", ["any", "all", "ballot", "uni"], bracketed=False))

    def verify(self) -> None:
        if self.result.type is not (wanted := ir.i32 if self.kind == "ballot" else ir.i1):
            raise self.error(f"of the kind {self.kind} returns an {wanted}")


_REDUCTIONS = ["add", "and", "max", "min", "or", "umax", "umin", "xor", "fmin", "fmax"]


@dialect.op("redux.sync", format="$kind $val `,` $mask_and_clamp attr-dict `:` type($val) `->` type($result)")
class Redux(Instruction):
    """Reduces a value over some lanes."""

    since = 80
    val, mask_and_clamp, result = operand(_Word), operand(ir.i32), result(_Word)
    kind = attribute(dialect.enum("redux_kind", _REDUCTIONS, bracketed=False))
    abs, nan = attribute(Bool, default=False), attribute(Bool, default=False)

    def verify(self) -> None:
        wanted = ir.f32 if self.kind.startswith("f") else ir.i32
        if self.val.type is not wanted or self.result.type is not wanted:
            raise self.error(f"of the kind {self.kind} works only on {wanted}")
        if (self.abs or self.nan) and wanted is ir.i32:
            raise self.error("may have 'abs' and 'nan' only for f32")


@dialect.op("elect.sync", format="($membermask^)? attr-dict `->` type($result)")
class ElectSync(Instruction):
    """Is true in one of the lanes."""

    since = 90
    membermask, result = optional_operand(ir.i32), result(ir.i1)


@dialect.op("rcp.approx.ftz.f", traits=[Pure], format="$arg attr-dict `:` type($result)")
class RcpApproxFtzF32(Instruction):
    """A reciprocal that is within 1 ULP, with subnormals taken for zero."""

    arg, result = operand(ir.f32), result(ir.f32)
