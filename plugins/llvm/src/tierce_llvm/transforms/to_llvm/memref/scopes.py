"""Inlines `memref.alloca_scope`, ahead of a conversion, since the loops in one can only then become branches."""

from __future__ import annotations

from tierce import ir
from tierce.dialect import SingleBlock
from tierce.rewrite import Rewriter
from tierce_llvm.dialects import llvm
from tierce_std.dialects import memref


def inline_scopes(root: ir.Operation) -> None:
    """Put the body of each `memref.alloca_scope` in its place, between a save and a restore of the stack."""
    regions: dict[ir.Region, None] = {}
    for scope in root.walk(memref.AllocaScope):
        b = Rewriter.ahead_of(scope)
        assert scope.parent is not None
        if any(op.regions for op in scope.body.block.ops) and scope.parent.parent:
            regions[scope.parent.parent] = None
        top = b.insert(llvm.INTRINSICS["stacksave"](llvm.ptr)).result
        values = b.inline_body(scope.body.block, ())
        b.insert(llvm.INTRINSICS["stackrestore"](top))
        b.replace(scope, values)
    for region in regions:
        if region.parent and SingleBlock not in region.parent.traits:
            from tierce_std.transforms.scf.to_cf import flatten

            flatten(region)
