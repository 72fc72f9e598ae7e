"""The calls through which a kernel in the llvm dialect reaches its grid. The package's README lists them."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from tierce import ir
from tierce.ir.symbols import symbol_name
from tierce.rewrite import Builder
from tierce_llvm.dialects import llvm
from tierce_llvm.transforms.expressions import Code

PREFIX = "tierce_grid."
FAILURE = "tierce_failure_"
"""Starts the name of a function that ends the launch with an error."""

LOCAL_ID, GROUP_ID, GROUP_SIZE, GROUP_COUNT = AXIS_QUERIES = ("local_id", "group_id", "group_size", "group_count")
LANE, SUBGROUP_ID, SUBGROUP_SIZE, SUBGROUP_COUNT = SUBGROUP_QUERIES = (
    "lane", "subgroup_id", "subgroup_size", "subgroup_count",
)  # fmt: skip
BARRIER = "barrier"
SHUFFLE, BALLOT, REDUCE, SCAN, EXCLUSIVE_SCAN = EXCHANGES = ("shuffle", "ballot", "reduce", "scan", "exclusive_scan")

COMBINERS: dict[str, Any] = {
    "add": llvm.Add, "mul": llvm.Mul, "and": llvm.And, "or": llvm.Or, "xor": llvm.XOr,
    "fadd": llvm.FAdd, "fmul": llvm.FMul,
    **{name: llvm.INTRINSICS[name] for name in ("smin", "smax", "umin", "umax")},
    "fmin": llvm.INTRINSICS["minnum"], "fmax": llvm.INTRINSICS["maxnum"],
    "fminimum": llvm.INTRINSICS["minimum"], "fmaximum": llvm.INTRINSICS["maximum"],
}  # fmt: skip
"""By the names that LLVM's vector reductions have."""


class Primitives(Code):
    """Writes such calls, and declares what they call in `module`."""

    def __init__(self, b: Builder, module: ir.Operation) -> None:
        super().__init__(b)
        self.symbols = module.regions[0].block
        self.declared = {symbol_name(op) for op in self.symbols.ops}

    def call(self, name: str, arguments: Sequence[ir.Value] = (), result: ir.Type = llvm.void) -> ir.Operation:
        if name not in self.declared:
            self.declared.add(name)
            declaration = llvm.Func.build(name, [value.type for value in arguments], result, declaration=True)
            Builder(self.symbols, self.symbols.first, self.b.location).insert(declaration)
        return self.b.insert(llvm.Call.build(name, arguments, result))

    def query(self, name: str, type: ir.Type = ir.i64, axis: int | None = None) -> ir.Value:
        suffix = "" if axis is None else f".{'xyz'[axis]}"
        return self.resize(self.call(f"{PREFIX}{name}{suffix}", (), ir.i64).result, type)

    def barrier(self) -> None:
        self.call(PREFIX + BARRIER)

    def ballot(self, condition: ir.Value | None = None) -> ir.Value:
        """A bit for each active lane in which the condition holds."""
        return self.call(PREFIX + BALLOT, [condition or self.constant(1, ir.i1)], ir.i64).result

    def first_lane(self) -> ir.Value:
        return self.resize(self.intrinsic("cttz", self.ballot(), is_zero_poison=False), ir.i32)

    def exchange(self, name: str, value: ir.Value, number: ir.Value) -> ir.Value:
        """`number` is the lane that a shuffle reads, or the constant size of a reduction's clusters."""
        spelled = "".join(letter for letter in str(value.type) if letter.isalnum())
        return self.call(f"{PREFIX}{name}.{spelled}", [value, self.resize(number, ir.i32)], value.type).result
