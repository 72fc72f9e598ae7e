"""Which memrefs are sure to lie in different buffers."""

from __future__ import annotations

from tierce import ir
from tierce.ir import Value
from tierce_std.dialects import func, memref

NO_ALIAS = "llvm.noalias"
"""On a function's argument: no other argument reaches its buffer."""

_VIEWS = (
    memref.SubView,
    memref.Cast,
    memref.CollapseShape,
    memref.ExpandShape,
    memref.ReinterpretCast,
    memref.Transpose,
)


def may_fold_over(value: Value) -> bool:
    """Whether two indices of a memref may reach the same element, as they do with a stride of 0."""
    while value.type.layout is not None:
        op = value.owner
        if not isinstance(op, _VIEWS) or isinstance(op, memref.ReinterpretCast):
            return True
        if isinstance(op, memref.SubView) and not all(isinstance(stride, int) and stride for stride in op.strides):
            return True
        value = op.operands[0]
        if not isinstance(value.type, ir.MemRefType):
            return True
    return False


def buffer_of(value: Value) -> Value:
    """The memref that a value is a view of."""
    while isinstance(value.owner, _VIEWS):
        value = value.owner.operands[0]
    return value


def is_allocation(value: Value) -> bool:
    return isinstance(value.owner, memref.Alloc | memref.Alloca)


def _argument_attributes(value: Value) -> dict[str, ir.Attribute] | None:
    function = value.owner.parent_op if isinstance(value.owner, ir.Block) else None
    if isinstance(function, func.Func) and value.owner is function.body.block:
        return function.argument_attributes(value.index)
    return None


def are_distinct(one: Value, other: Value) -> bool:
    """Whether two memrefs are known to lie in different buffers."""
    one, other = buffer_of(one), buffer_of(other)
    if one is other:
        return False
    if isinstance(one.owner, memref.GetGlobal) and isinstance(other.owner, memref.GetGlobal):
        return one.owner.attributes["name"] is not other.owner.attributes["name"]
    exclusive = False
    for value in (one, other):
        attributes = _argument_attributes(value)
        if attributes is None and not is_allocation(value) and not isinstance(value.owner, memref.GetGlobal):
            return False
        exclusive |= is_allocation(value) or NO_ALIAS in (attributes or ())
    return exclusive


def users_of_buffer(value: Value) -> set[ir.Operation]:
    """The ops that use a memref or a view of it, other than to view it or ask its size."""
    found = set[ir.Operation]()
    for user in value.users:
        if isinstance(user, _VIEWS):
            found |= users_of_buffer(user.result)
        elif not isinstance(user, memref.Dim):
            found.add(user)
    return found
