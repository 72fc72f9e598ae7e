"""The index dialect, whose ops are those of arith at 64 bits."""

from __future__ import annotations

from tierce import ir
from tierce_interp.elementwise import elementwise, integers, mnemonic
from tierce_interp.elementwise.integers import Kernel
from tierce_interp.evaluation import Frame, evaluates, prepares
from tierce_interp.ops.arith import constant
from tierce_std.dialects import index


@elementwise(*[f"index.{name.removesuffix('i')}" for name in integers.BINARY])
def _binary(op: ir.Operation, source: ir.Type, result: ir.Type) -> Kernel:
    return integers.binary(mnemonic(op) + "i", source)


@elementwise("index.cmp")
def _compare(op: index.Cmp, source: ir.Type, result: ir.Type) -> Kernel:
    return integers.compare(op.pred, source)


@elementwise("index.casts", "index.castu")
def _cast(op: ir.Operation, source: ir.Type, result: ir.Type) -> Kernel:
    return integers.convert(source, result, signed=op.name.endswith("s"))


prepares("index.constant", "index.bool.constant", batched=True)(constant)


@evaluates("index.sizeof", batched=True)
def _width(op: ir.Operation, frame: Frame) -> int:
    return ir.index.width
