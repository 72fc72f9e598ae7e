"""From memref values to whether they may share memory. The answer errs only towards yes.

In particular a function's memref arguments may overlap, unless they come through `memref.distinct_objects` or have the
attribute `llvm.noalias`.
"""

from __future__ import annotations

from tierce import ir
from tierce.dialect import FunctionLike
from tierce_std.dialects.memref import buffers, views
from tierce_std.dialects.memref.base import ViewLike

NO_ALIAS = "llvm.noalias"
"""On a function's argument: no other argument reaches its buffer."""


def origin(value: ir.Value) -> ir.Value:
    """The memref that a chain of views starts from."""
    while isinstance(op := value.owner, ir.Operation) and ViewLike in op.traits:
        value = op.operands[0]
    return value


def users_of_buffer(value: ir.Value) -> set[ir.Operation]:
    """The ops that use a memref or a view of it, other than to view it or ask its size."""
    found = set[ir.Operation]()
    for user in value.users:
        if ViewLike in user.traits and value not in user.operands[1:]:
            found |= users_of_buffer(user.results[0])
        elif not isinstance(user, buffers.Dim):
            found.add(user)
    return found


def _function_of_argument(value: ir.Value) -> FunctionLike | None:
    block = value.owner
    function = block.parent_op if isinstance(block, ir.Block) else None
    return function if isinstance(function, FunctionLike) and function.regions[0].block is block else None


def _is_restricted(value: ir.Value) -> bool:
    function = _function_of_argument(value)
    listed = function and function.attributes.get("arg_attrs")
    own = listed.values[value.index] if isinstance(listed, ir.ArrayAttr) and value.index < len(listed.values) else None
    return isinstance(own, ir.DictionaryAttr) and NO_ALIAS in dict(own.entries)


def _is_identified(value: ir.Value) -> bool:
    """Whether it is known where a memref comes from, as it is not of one that was loaded, selected or returned."""
    return isinstance(value.owner, buffers.Allocation | buffers.GetGlobal) or _function_of_argument(value) is not None


def may_alias(one: ir.Value, other: ir.Value) -> bool:
    one, other = origin(one), origin(other)
    if one is other:
        return True
    if isinstance(one.owner, buffers.GetGlobal) and isinstance(other.owner, buffers.GetGlobal):
        return one.owner.symbol == other.owner.symbol
    if one.owner is other.owner and isinstance(one.owner, views.DistinctObjects):
        return False
    if not (_is_identified(one) and _is_identified(other)):
        return True
    return not any(isinstance(each.owner, buffers.Allocation) or _is_restricted(each) for each in (one, other))


def is_injective(value: ir.Value) -> bool:
    """Whether different indices are sure to mean different elements."""
    op, layout = value.owner, value.type.strided()
    if value.type.layout is None:
        return True
    if layout and value.type.is_static and ir.DYNAMIC not in layout.strides:
        reach = 0
        for stride, size in sorted(zip(map(abs, layout.strides), value.type.shape, strict=True)):
            if size > 1 and stride <= reach:
                return False
            reach += stride * (size - 1)
        return True
    if isinstance(op, views.SubView) and not {0, ir.DYNAMIC} & set(op.static_strides):
        return is_injective(op.source)
    if isinstance(op, views.Cast):
        return isinstance(op.source.type, ir.MemRefType) and is_injective(op.source)
    return isinstance(op, views.Transpose | views.ExpandShape | views.CollapseShape) and is_injective(op.source)


def is_memref(value: ir.Value) -> bool:
    return isinstance(value.type, ir.AnyMemRefType)
