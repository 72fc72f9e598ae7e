"""The ops that the invocations of a workgroup or subgroup carry out together."""

from __future__ import annotations

from typing import Any

from tierce import ir
from tierce.dialect import Constraint, Variable, attribute, operand, optional_operand, result
from tierce.rewrite import constant_int
from tierce_gpu_spirv.dialects.spirv import types
from tierce_gpu_spirv.dialects.spirv.enums import GroupOperation, Scope
from tierce_gpu_spirv.dialects.spirv.families import Bool, Bools, Floats, Integers, family, prefixed
from tierce_gpu_spirv.dialects.spirv.types import Integer

_UNSIGNED = Constraint("signless or unsigned integer", lambda type: Integer[type] and type.signedness != "s")
_BALLOT, _SHARED = types.vector_of(_UNSIGNED, (4,)), Variable(types.or_vector(types.Scalar))
_NON_UNIFORM = "GroupNonUniform"


def _rule(op: Any) -> str | None:
    if op.execution_scope not in ("Workgroup", "Subgroup"):
        return "execution scope must be 'Workgroup' or 'Subgroup'"
    if size := getattr(op, "cluster_size", None):
        if (known := constant_int(size)) is None:
            return "cluster size operand must come from a constant op"
        if known <= 0 or known & (known - 1):
            return "cluster size operand must be a power of two"
    elif getattr(op, "group_operation", None) == "ClusteredReduce" and hasattr(op, "cluster_size"):
        return "cluster size operand must be provided for 'ClusteredReduce' group operation"
    return None


def _group(names: str, summary: str, format: str, **fields: Any) -> None:
    family(names, summary, f"$execution_scope {format}", _rule, traits=(), execution_scope=attribute(Scope), **fields)


for _names, _allowed in (
    ("GroupFAdd GroupFMax GroupFMin KHR.GroupFMul", Floats),
    ("GroupIAdd GroupSMax GroupSMin GroupUMax GroupUMin KHR.GroupIMul", Integers),
):
    T = Variable(_allowed)
    _group(
        _names, "Reduces or scans over all of a group.", "$group_operation $value attr-dict `:` type($value)",
        group_operation=attribute(GroupOperation), value=operand(T), result=result(T),
    )  # fmt: skip

for _names, _allowed in (
    ("BitwiseAnd BitwiseOr BitwiseXor IAdd IMul SMax SMin UMax UMin", Integers),
    ("FAdd FMax FMin FMul", Floats),
    ("LogicalAnd LogicalOr LogicalXor", Bools),
):
    T = Variable(_allowed)
    _group(
        prefixed(_NON_UNIFORM, _names), "Reduces or scans over a group's active invocations.",
        """$group_operation $value (`cluster_size` `` `(` $cluster_size^ `)`)? attr-dict `:` type($value)
        (`,` type($cluster_size)^)? `->` type($result)""",
        group_operation=attribute(GroupOperation), value=operand(T), cluster_size=optional_operand(Integer),
        result=result(T),
    )  # fmt: skip

_FROM_LANE = "$value `,` $lane attr-dict `:` type($value) `,` type($lane)"
for _names, _allowed in (
    ("GroupBroadcast", Integers),
    ("GroupNonUniformBroadcast", Integer),
    (prefixed(_NON_UNIFORM, "Shuffle ShuffleDown ShuffleUp ShuffleXor"), _UNSIGNED),
):
    _group(
        _names, "The value of another invocation.", _FROM_LANE,
        value=operand(_SHARED), lane=operand(_allowed), result=result(_SHARED),
    )  # fmt: skip
_group(
    "GroupNonUniformQuadSwap", "Swaps values within a group of four.",
    "$value $lane attr-dict `:` type($value) `,` type($lane)",
    value=operand(_SHARED), lane=operand(_UNSIGNED), result=result(_SHARED),
)  # fmt: skip
_group(
    "GroupNonUniformRotateKHR", "The value of an invocation further round the group.",
    """$value `,` $lane (`,` `cluster_size` `(` $cluster_size^ `)`)? attr-dict `:` type($value) `,` type($lane)
    (`,` type($cluster_size)^)? `->` type($result)""",
    value=operand(_SHARED), lane=operand(_UNSIGNED), cluster_size=optional_operand(_UNSIGNED), result=result(_SHARED),
)  # fmt: skip
_group("GroupNonUniformElect", "True in just one invocation.", "attr-dict `:` type($result)", result=result(Bool))
for _names, _allowed in (("All Any", Bool), ("Ballot", _BALLOT)):
    _group(
        prefixed(_NON_UNIFORM, _names), "Gathers a condition from the active invocations.",
        "$value attr-dict `:` type($result)", value=operand(ir.i1), result=result(_allowed),
    )  # fmt: skip
for _names, _allowed, _given in (("AllEqual", _SHARED, Bool), ("BallotFindLSB BallotFindMSB", _BALLOT, _UNSIGNED)):
    _group(
        prefixed(_NON_UNIFORM, _names), "The instruction {}.",
        "$value attr-dict `:` type($value) `,` type($result)", value=operand(_allowed), result=result(_given),
    )  # fmt: skip
_group(
    "GroupNonUniformBallotBitCount", "Counts the bits of a ballot.",
    "$group_operation $value attr-dict `:` type($value) `->` type($result)",
    group_operation=attribute(GroupOperation), value=operand(_BALLOT), result=result(_UNSIGNED),
)  # fmt: skip
family(
    "KHR.SubgroupBallot", "Gathers a condition from a subgroup.", "$value attr-dict `:` type($result)", traits=(),
    value=operand(ir.i1), result=result(_BALLOT),
)  # fmt: skip
