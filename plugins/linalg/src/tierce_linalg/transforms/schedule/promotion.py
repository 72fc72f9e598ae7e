"""Has a structured op on memrefs work on dense copies of its subviews."""

from __future__ import annotations

from collections.abc import Sequence

from tierce import ir
from tierce.rewrite import Rewriter
from tierce_linalg.dialects import linalg
from tierce_linalg.transforms.building import in_place_of
from tierce_std.dialects import indexing, memref


def promote(
    op: linalg.Structured,
    positions: Sequence[int] | None,
    rewriter: Rewriter,
    *,
    alignment: int | None = None,
    memory_space: ir.Attribute | None = None,
    on_stack: bool = False,
) -> None:
    """Copy in the subviews among the operands, or among those at `positions`, and copy back those that it writes."""
    if op.results:
        raise op.error("cannot be promoted: it works on tensors")
    if any(not 0 <= position < len(op.operands) for position in positions or ()):
        raise op.error(f"has {len(op.operands)} operands, so {list(positions or ())} cannot be promoted")
    chosen = op.operands if positions is None else [op.operands[position] for position in positions]
    views = dict.fromkeys(value for value in chosen if isinstance(value.owner, memref.SubView))
    if not views:
        raise op.error("cannot be promoted: none of those operands is a subview")
    if alignment is not None and (alignment < 1 or alignment.bit_count() != 1):
        raise op.error(f"cannot be promoted: the alignment {alignment} is not a power of two")
    if on_stack:
        _enclose_in_scope(op, rewriter)
    b, inits, allocation = in_place_of(op, rewriter), list(op.inits), memref.Alloca if on_stack else memref.Alloc
    for view in views:
        buffer = b(allocation.build(indexing.sizes_of(b, view), view.type.element, alignment, memory_space))
        b.insert(linalg.Copy.build(view, buffer))
        op.set_operands([buffer if value is view else value for value in op.operands])
        with b.after(op):
            if view in inits:
                b.insert(linalg.Copy.build(buffer, view))
            if not on_stack:
                b.insert(memref.Dealloc(buffer))
    b.modified(op)


def _enclose_in_scope(op: ir.Operation, rewriter: Rewriter) -> None:
    """Without one, the stack would grow with each iteration of the loops round the op."""
    b, body = in_place_of(op, rewriter), ir.Region(ir.Block())
    b.insert(memref.AllocaScope.create((), (), {}, [body]))
    with b.at(body.block):
        op.move_before(b.insert(memref.AllocaScopeReturn([])))
