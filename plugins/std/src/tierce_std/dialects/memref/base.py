"""The memref dialect's object, and the constraints and rules that several of its ops share."""

from collections.abc import Sequence

from tierce import ir
from tierce.dialect import Dialect, Trait
from tierce_std.dialects import arith
from tierce_std.dialects.memref.layouts import has_identity_layout

dialect = Dialect("memref", arith.materialize)

ViewLike = Trait("ViewLike")
"""Its first result refers to the memory of its first operand."""


def verify_index_count(op: ir.Operation, memref: ir.Value, indices: Sequence[ir.Value], role: str = "memref") -> None:
    if len(indices) != memref.type.rank:
        rank = memref.type.rank
        raise op.error(f"incorrect number of indices for the {role}: expected {rank}, but got {len(indices)}")


def verify_same_memory_space(op: ir.Operation) -> None:
    source, result = op.operands[0].type, op.result.type
    if source.memory_space is not result.memory_space:
        raise op.error(f"different memory spaces specified for source type '{source}' and result type '{result}'")


def verify_same_element(op: ir.Operation) -> None:
    source, result = op.operands[0].type, op.result.type
    if source.element is not result.element:
        raise op.error(f"different element types specified for source type '{source}' and result type '{result}'")


def verify_identity_layout(op: ir.Operation, role: str, type: ir.Type) -> None:
    if isinstance(type, ir.MemRefType) and not has_identity_layout(type):
        raise op.error(f"unsupported layout for the {role} type '{type}': it must be the identity")
