"""Asynchronous copies, and the addresses in a cluster that they reach."""

from __future__ import annotations

from tierce import ir
from tierce.dialect import (
    I32,
    Bool,
    any_of,
    attribute,
    flag,
    operand,
    optional_operand,
    result,
    variadic_operand,
)
from tierce_cuda.dialects.nvvm.base import CLUSTER, GENERIC, GLOBAL, PREDICATE, SHARED, Instruction, bare, dialect
from tierce_gpu.dialects.targets import BarePointer


@dialect.op(
    "cp.async.shared.global",
    format="$dst `,` $src `,` $size `,` `cache` `=` $modifier (`,` $cp_size^)? attr-dict `:` type(operands)",
)
class CpAsync(Instruction):
    """Starts a copy of `size` bytes to workgroup memory. Those past `cp_size` become zero."""

    since = 80
    dst, src, cp_size, size = operand(SHARED), operand(GLOBAL), optional_operand(ir.i32), attribute(I32)
    modifier = attribute(dialect.enum("load_cache_modifier", ["ca", "cg", "cs", "lu", "cv"], bracketed=False))

    def verify(self) -> None:
        if self.size not in {"ca": (4, 8, 16), "cg": (16,)}.get(self.modifier, ()):
            raise self.error("copies 4, 8 or 16 bytes with the cache modifier ca, or 16 with cg")


CpAsyncCommitGroup = bare("cp.async.commit.group", "Makes a group of the copies started since the last.", 80)
CpAsyncBulkCommitGroup = bare("cp.async.bulk.commit.group", "Makes a group of the latest bulk copies.", 90)


@dialect.op("cp.async.wait.group", format="$n attr-dict")
class CpAsyncWaitGroup(Instruction):
    """Waits until at most `n` groups of copies are unfinished."""

    since = 80
    n = attribute(I32)


@dialect.op("cp.async.bulk.wait_group", format="$group attr-dict")
class CpAsyncBulkWaitGroup(Instruction):
    """Waits until at most so many groups of bulk copies are unfinished or, with `read`, have yet to read."""

    since = 90
    group, read = attribute(I32.where("that is not negative", lambda count: count >= 0)), flag()


class TensorCopy(Instruction):
    """A copy of one box of the array that a tensor map describes."""

    __slots__ = ()
    since = 90

    def check_rank(self, rank: int) -> None:
        if not 1 <= rank <= 5:
            raise self.error("expects coordinates between 1 to 5 dimension")


@dialect.op(
    "cp.async.bulk.tensor.shared.cluster.global",
    format="""$dst_mem `,` $tma_descriptor `,` $mbar `,` `box` `[` $coordinates `]` (`im2col` `[` $im2col_offsets^ `]`)?
        (`multicast_mask` `=` $multicast_mask^)? (`l2_cache_hint` `=` $l2_cache_hint^)? (`predicate` `=` $predicate^)?
        attr-dict `:` type($dst_mem) `,` type($tma_descriptor)""",
)
class CpAsyncBulkTensorGlobalToSharedCluster(TensorCopy):
    """Starts a copy of a box into the memory of one workgroup or of several, which counts its bytes on a barrier."""

    dst_mem, tma_descriptor, coordinates = operand(any_of(SHARED, CLUSTER)), operand(GENERIC), variadic_operand(ir.i32)
    mbar, im2col_offsets, multicast_mask = operand(SHARED), variadic_operand(ir.i16), optional_operand(ir.i16)
    l2_cache_hint, predicate = optional_operand(ir.i64), optional_operand(ir.i1)
    mode = attribute(dialect.enum("tma_load_mode", ["tile", "im2col"], bracketed=True), default="tile")
    is_cta_only = attribute(Bool, default=False, key="isCTAOnly")

    def verify(self) -> None:
        self.check_rank(rank := len(self.coordinates))
        if self.mode == "im2col" and rank < 3:
            raise self.error("needs at least 3 dimensions in the mode im2col")
        if len(self.im2col_offsets) != (wanted := rank - 2 if self.mode == "im2col" else 0):
            raise self.error(f"expects {wanted} im2col offsets")


@dialect.op(
    "cp.async.bulk.tensor.global.shared.cta",
    format=f"""$tma_descriptor `,` $src_mem `,` `box` `[` $coordinates `]` (`l2_cache_hint` `=` $l2_cache_hint^)?
        {PREDICATE} attr-dict `:` type($tma_descriptor) `,` custom<Pointer>(type($src_mem))""",
    directives=[BarePointer],
)
class CpAsyncBulkTensorSharedCTAToGlobal(TensorCopy):
    """Starts a copy of a box out of workgroup memory. What lies outside the array is dropped."""

    tma_descriptor, src_mem, coordinates = operand(GENERIC), operand(SHARED), variadic_operand(ir.i32)
    l2_cache_hint, predicate = optional_operand(ir.i64), optional_operand(ir.i1)
    mode = attribute(dialect.enum("tma_store_mode", ["tile"], bracketed=True), default="tile")

    def verify(self) -> None:
        self.check_rank(len(self.coordinates))


@dialect.op(format="$a `,` $b attr-dict `:` type($a) `->` type($result)")
class Mapa(Instruction):
    """The same place in the memory of the cluster's workgroup `b`."""

    since = 90
    a, b, result = operand(any_of(GENERIC, SHARED)), operand(ir.i32), result(any_of(GENERIC, CLUSTER))
