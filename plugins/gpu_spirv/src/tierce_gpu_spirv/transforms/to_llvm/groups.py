"""The rules for barriers and subgroup ops, which become calls of the grid's primitives."""

from __future__ import annotations

from functools import reduce
from typing import Any

from tierce import ir
from tierce.diagnostics import Error
from tierce_gpu.grid import primitives
from tierce_gpu_spirv.dialects.spirv.families import prefixed
from tierce_gpu_spirv.transforms.to_llvm.converter import Converter, Rule, rule
from tierce_gpu_spirv.transforms.to_llvm.types import convert_type
from tierce_llvm.dialects import llvm

_KINDS = {
    "IAdd": "add", "IMul": "mul", "FAdd": "fadd", "FMul": "fmul", "FMin": "fmin", "FMax": "fmax", "SMin": "smin",
    "SMax": "smax", "UMin": "umin", "UMax": "umax", "BitwiseAnd": "and", "BitwiseOr": "or", "BitwiseXor": "xor",
    "LogicalAnd": "and", "LogicalOr": "or", "LogicalXor": "xor",
}  # fmt: skip
_OPERATIONS = {
    "Reduce": primitives.REDUCE, "ClusteredReduce": primitives.REDUCE,
    "InclusiveScan": primitives.SCAN, "ExclusiveScan": primitives.EXCLUSIVE_SCAN,
}  # fmt: skip
_BALLOT = ir.IntegerType(128)


@rule("ControlBarrier")
def _barrier(c: Converter, op: Any) -> None:
    if op.memory_scope in ("Device", "CrossDevice", "QueueFamily"):
        _fence(c, op)
    if op.execution_scope != "Subgroup":  # whose lanes are always in step
        c.barrier()


@rule("MemoryBarrier")
def _fence(c: Converter, op: Any) -> None:
    c.b.insert(llvm.Fence("seq_cst"))


def _in_subgroup(names: str, convert: Rule) -> None:
    @rule(names)
    def checked(c: Converter, op: Any, *operands: ir.Value) -> Any:
        if getattr(op, "execution_scope", "Subgroup") != "Subgroup":
            raise Error("can be lowered to LLVM only for a subgroup")
        return convert(c, op, *operands)


def _combining(kind: str) -> Rule:
    def convert(c: Converter, op: Any, value: ir.Value, cluster: ir.Value | None = None) -> ir.Value:
        if op.group_operation not in _OPERATIONS:
            raise Error(f"cannot be lowered to LLVM as a {op.group_operation}")
        return c.exchange(f"{_OPERATIONS[op.group_operation]}.{kind}", value, cluster or c.constant(0, ir.i32))

    return convert


for _name, _kind in _KINDS.items():
    _in_subgroup(f"GroupNonUniform{_name} Group{_name} KHR.Group{_name}", _combining(_kind))


def _lane(c: Converter, type: ir.Type = ir.i32) -> ir.Value:
    return c.query(primitives.LANE, type)


def _shuffling(kind: Any) -> Rule:
    return lambda c, op, value, by: c.exchange(
        primitives.SHUFFLE, value, c(kind, _lane(c, by.type), by) if kind else by
    )


def _rotate(c: Converter, op: Any, value: ir.Value, by: ir.Value, cluster: ir.Value | None = None) -> ir.Value:
    lane, last = _lane(c), c(llvm.Sub, c.resize(cluster or c.query(primitives.SUBGROUP_SIZE), ir.i32), 1)
    moved = c.all(c(llvm.Add, lane, c.resize(by, ir.i32)), last)
    return c.exchange(primitives.SHUFFLE, value, c(llvm.Or, c.all(lane, c.negate(last)), moved))


def _all(c: Converter, op: Any, condition: ir.Value) -> ir.Value:
    return c.compare(c.ballot(c.negate(condition)), "eq", 0)


def _all_equal(c: Converter, op: Any, value: ir.Value) -> ir.Value:
    first = c.exchange(primitives.SHUFFLE, value, c.first_lane())
    is_float = isinstance(ir.element_type(value.type), ir.FloatType)
    equal = c.put(llvm.FCmp(value, first, "oeq")) if is_float else c.compare(value, "eq", first)
    return _all(c, op, reduce(c.all, c.lanes(equal)))


def _in_ballot(c: Converter, op: Any, ballot: ir.Value) -> ir.Value:
    operation = getattr(op, "group_operation", "Reduce")
    end = c.query(primitives.SUBGROUP_SIZE) if operation == "Reduce" else _lane(c, ir.i64)
    end = c.resize(c(llvm.Add, end, int(operation == "InclusiveScan")), _BALLOT)
    bits = c.resize(c.all(c.bitcast(ballot, _BALLOT), c.negate(c(llvm.Shl, -1, end))), ir.i64)
    if op.name.endswith("BitCount"):
        found = c.intrinsic("ctpop", bits)
    elif op.name.endswith("LSB"):
        found = c.intrinsic("cttz", bits, is_zero_poison=False)
    else:
        found = c(llvm.Sub, 63, c.intrinsic("ctlz", bits, is_zero_poison=False))
    return c.resize(found, convert_type(op.result.type))


_NON_UNIFORM: dict[str, Rule] = {
    "Shuffle Broadcast": _shuffling(None),
    "ShuffleXor": _shuffling(llvm.XOr),
    "ShuffleUp": _shuffling(llvm.Sub),
    "ShuffleDown": _shuffling(llvm.Add),
    "QuadSwap": lambda c, op, value, way: _shuffling(llvm.XOr)(c, op, value, c(llvm.Add, way, 1)),
    "RotateKHR": _rotate,
    "Elect": lambda c, op: c.compare(_lane(c), "eq", c.first_lane()),
    "All": _all,
    "Any": lambda c, op, condition: c.compare(c.ballot(condition), "ne", 0),
    "AllEqual": _all_equal,
    "Ballot": lambda c, op, condition: c.bitcast(c.resize(c.ballot(condition), _BALLOT), convert_type(op.result.type)),
    "BallotBitCount BallotFindLSB BallotFindMSB": _in_ballot,
}
for _names, _rule in _NON_UNIFORM.items():
    _in_subgroup(prefixed("GroupNonUniform", _names), _rule)
_in_subgroup("KHR.SubgroupBallot", _NON_UNIFORM["Ballot"])
