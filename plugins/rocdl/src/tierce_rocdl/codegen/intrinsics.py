"""`Export` for rocdl: ops in, calls of LLVM's intrinsics out. Nothing calls AMD's device libraries."""

from __future__ import annotations

from typing import Any

from tierce import ir
from tierce.declare.fields import AttributeField
from tierce_gpu.llvm_targets.export import spell_range
from tierce_llvm.export import Emitter, Export
from tierce_llvm.export.spelling import spell_type
from tierce_rocdl.dialects import rocdl

# Where the hidden kernel arguments of code objects 5 and 6 hold each size along x, and its type. y and z follow.
_HIDDEN = {
    cls: (start + axis * type.width // 8, type)
    for family, start, type in ((rocdl.GRID_DIM, 0, ir.i32), (rocdl.WORKGROUP_DIM, 12, ir.i16))
    for axis, cls in enumerate(family)
}
_QUERIES = (*rocdl.WORKITEM_ID, *rocdl.WORKGROUP_ID, rocdl.WavefrontSize)


def _define(op: ir.Operation, emitter: Emitter, name: str, type: ir.IntegerType) -> None:
    """Give a query's result, in whatever width it asks for."""
    wanted = op.result.type
    if not isinstance(wanted, ir.IntegerType):
        raise op.error(f"must give an integer, not {wanted}")
    if wanted is type:
        emitter.names[op.result] = name
    else:
        emitter.write(op, f"{'zext' if wanted.width > type.width else 'trunc'} {type} {name} to {wanted}")


def _arguments(op: ir.Operation, emitter: Emitter) -> str:
    listed = []
    for name, field in op.definition.fields.items():
        value = getattr(op, name)
        if isinstance(field, AttributeField):
            stored: Any = field.kind.wrap(value)
            listed.append(f"{stored.type} {int(stored.value)}")
        elif field.group == "operands":
            listed += map(emitter.typed, value if field.arity == "variadic" else [value])
    return ", ".join(listed)


@Export.register(*rocdl.INTRINSICS.values())
def _intrinsic(op: Any, emitter: Emitter) -> None:
    cls, name = type(op), f"llvm.amdgcn.{op.intrinsic}"
    if cls in _HIDDEN:
        offset, stored = _HIDDEN[cls]
        hidden = emitter.local("call ptr addrspace(4) @llvm.amdgcn.implicitarg.ptr()")
        place = emitter.local(f"getelementptr inbounds i8, ptr addrspace(4) {hidden}, i64 {offset}")
        _define(op, emitter, emitter.local(f"load {stored}, ptr addrspace(4) {place}, !invariant.load !{{}}"), stored)
    elif cls in _QUERIES:
        _define(op, emitter, emitter.local(f"call {spell_range(op.range, ir.i32)}i32 @{name}()"), ir.i32)
    elif cls is rocdl.Barrier:
        emitter.lines.append('  fence syncscope("workgroup") release')
        emitter.call_intrinsic(op, "llvm.amdgcn.s.barrier", "")
        emitter.lines.append('  fence syncscope("workgroup") acquire')
    elif ".atomic." in name and not op.results:  # the intrinsic gives the old value, which the op drops
        emitter.local(f"call {spell_type(op.vdata.type)} @{name}({_arguments(op, emitter)})")
    else:
        emitter.call_intrinsic(op, name, _arguments(op, emitter))
