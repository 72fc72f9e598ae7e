"""The transform dialect. Its ops are rows of tables: find an op's class with `op_class("structured.match")`."""

from tierce_transform.dialects.transform import handles, loops, patterns, rewrites, structured
from tierce_transform.dialects.transform.base import (
    AnyHandle,
    AnyOpType,
    AnyParamType,
    AnyValueType,
    ConsumesTarget,
    OperationType,
    OpHandle,
    Param,
    ParamType,
    PatternDescriptor,
    TransformOp,
    ValueHandle,
    dialect,
    op_class,
)
from tierce_transform.dialects.transform.control import NamedSequence, Yield

__all__ = [
    "AnyHandle", "AnyOpType", "AnyParamType", "AnyValueType", "ConsumesTarget", "NamedSequence", "OpHandle",
    "OperationType", "Param", "ParamType", "PatternDescriptor", "TransformOp", "ValueHandle", "Yield", "dialect",
    "handles", "loops", "op_class", "patterns", "rewrites", "structured",
]  # fmt: skip
