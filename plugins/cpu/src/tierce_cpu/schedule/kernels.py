"""`cpu-outline-kernels`: moves each bufferized group into a function, so that identical ones are compiled once."""

from __future__ import annotations

from tierce import ir
from tierce.backend import COLD
from tierce.dialect import Loop
from tierce.ir.equivalence import structure
from tierce.ir.symbols import nearest_table
from tierce.rewrite import Builder
from tierce_cpu.marks import KERNEL, SCHEDULED
from tierce_linalg.dialects import linalg
from tierce_linalg.transforms import remaking
from tierce_linalg.transforms.analysis import independence
from tierce_linalg.transforms.analysis.ordering import must_keep_order
from tierce_linalg.transforms.graph.groups import points
from tierce_linalg.transforms.register_tiles import chains
from tierce_std.dialects import cf, func, memref
from tierce_std.transforms.func.outline import outline_ops

_WORTH_A_CALL = 2048  # iterations


def outline_kernels(op: ir.Operation) -> None:
    """Small ops inside the program's own loops stay where they are, as do ops whose bodies have side effects."""
    known: dict[object, func.Func] = {}
    for copy in op.walk(memref.Copy):
        _spell_out(copy)
    for function in op.walk(func.Func):
        for inner in function.walk():
            if not function.contains(inner):
                continue
            if inner.attributes.pop(KERNEL, None):
                _outline([inner], function, known)
            elif isinstance(inner, linalg.Generic) and _is_kernel(inner):
                _outline(_chain(inner), function, known)


def _is_kernel(op: linalg.Generic) -> bool:
    if not op.inits or not independence.is_strided(op) or must_keep_order(op) or _is_prologue(op):
        return False
    small = ir.DYNAMIC in op.static_loop_ranges() or points(op) < _WORTH_A_CALL
    return not (small and any(Loop in outer.traits for outer in op.ancestors()))


def _spell_out(copy: memref.Copy) -> None:
    """A copy that is no plain memcpy is quicker as a generic, which is vectorised."""
    source, target = copy.operands
    if not all(isinstance(each.type, ir.MemRefType) and each.type.size for each in copy.operands):
        return
    if (source.type.layout or target.type.layout) and not memref.may_alias(source, target):
        remaking.copy(Builder.ahead_of(copy), source, target, *[ir.AffineMap.identity(source.type.rank)] * 2)
        copy.erase()


def _is_prologue(op: linalg.Generic) -> bool:
    return any(isinstance(user, linalg.Generic) and chains.prologue_of(user) is op for user in op.operands[-1].users)


def _chain(op: linalg.Generic) -> list[ir.Operation]:
    """The op with those that share its registers, and a buffer that only they use."""
    prologue = chains.prologue_of(op)
    epilogue = chains.epilogue_of(op, prologue)
    ops: list[ir.Operation] = [each for each in (prologue, op, epilogue) if each]
    output = op.operands[-1]
    if epilogue and epilogue.operands[-1] is not output and isinstance(output.owner, memref.Allocation):
        is_own = output.owner.parent is op.parent and set(output.users) <= set(ops)
        if is_own:
            ops.insert(0, output.owner)
    return ops


def _outline(ops: list[ir.Operation], caller: func.Func, known: dict[object, func.Func]) -> None:
    kernel, call = outline_ops(ops, f"kernel{len(known)}")
    buffers = [(i, value) for i, value in enumerate(call.operands) if isinstance(value.type, ir.AnyMemRefType)]
    for position, value in buffers:
        others = (other for i, other in buffers if i != position)
        if isinstance(value.type, ir.MemRefType) and not any(memref.may_alias(value, other) for other in others):
            kernel.set_argument_attribute(position, memref.NO_ALIAS, ir.unit)
    kernel.attributes |= {SCHEDULED: ir.unit, "no_inline": ir.unit}
    if COLD in caller.attributes:
        kernel.attributes[COLD] = ir.unit
    name = kernel.attributes.pop("sym_name")
    # A call reaches only its own module, and a failed check must name its own line.
    key = (nearest_table(caller), structure(kernel), *(check.location for check in kernel.walk(cf.Assert)))
    kernel.attributes["sym_name"] = name
    if (twin := known.setdefault(key, kernel)) is not kernel:
        call.callee = twin.sym_name
        kernel.erase()
