"""Which generics must run their iterations one by one, in the order written, because of what the body does."""

from __future__ import annotations

from tierce import ir
from tierce.dialect import RecursiveEffects
from tierce.effects import effects_of
from tierce.interfaces import Effects
from tierce.ir.symbols import lookup
from tierce.rewrite import constant_int
from tierce_linalg.dialects import linalg
from tierce_std.dialects import cf, func, memref, scf


def is_check(op: ir.Operation) -> bool:
    """Whether all that an op does is to end the run on a condition, so that running it twice changes nothing."""
    if isinstance(op, scf.If) and not op.results and not op.else_region.blocks:
        last = op.then_region.block.terminator.previous
        return isinstance(last, cf.Assert) and constant_int(last.operands[0]) == 0
    return isinstance(op, cf.Assert)


def must_keep_order(op: linalg.Generic) -> bool:
    """Whether the body prints, writes memory, or reaches memory that is none of its operands and captures."""
    pending, called = op.body.block.ops[:-1], set[ir.Operation]()
    while pending:
        inner = pending.pop()
        if is_check(inner):
            continue
        if isinstance(inner, func.Call):
            callee = lookup(inner, inner.callee)
            if not isinstance(callee, func.Func) or callee.is_declaration:
                return True
            if callee not in called:
                called.add(callee)
                pending += _nested(callee)
        elif RecursiveEffects in inner.traits:
            if (own := Effects.of(inner)) and any(effect.kind == "write" for effect in own(inner)):
                return True
            pending += _nested(inner)
        else:
            effects = effects_of(inner)
            if effects is None or isinstance(inner, memref.GetGlobal) or any(each.kind != "read" for each in effects):
                return True
    return False


def _nested(op: ir.Operation) -> list[ir.Operation]:
    return [inner for region in op.regions for block in region.blocks for inner in block.ops]
