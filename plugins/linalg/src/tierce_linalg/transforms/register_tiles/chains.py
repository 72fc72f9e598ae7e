"""Which neighbours of a reduction on memrefs can share its registers."""

from __future__ import annotations

from tierce import ir
from tierce.effects import effects_of
from tierce_linalg.dialects import linalg
from tierce_linalg.transforms.analysis.independence import is_strided, possible_overlaps, touched_memrefs
from tierce_std.dialects import memref


def _neighbour(op: ir.Operation, forwards: bool) -> linalg.Generic | None:
    """The nearest op that reads or writes memory, if it is a plain elementwise generic."""
    other = op.next if forwards else op.previous
    while other and (effects := effects_of(other)) is not None and all(e.kind == "allocate" for e in effects):
        other = other.next if forwards else other.previous
    if not isinstance(other, linalg.Generic) or "reduction" in other.iterator_types or len(other.inits) != 1:
        return None
    plain = is_strided(other) and other.indexing_maps[-1].is_permutation and not possible_overlaps(other)
    return other if plain and all(effects_of(inner) == [] for inner in other.body.block.ops) else None


def _accumulates(op: linalg.Generic) -> bool:
    return "reduction" in op.iterator_types and len(op.inits) == 1 and op.indexing_maps[-1].positions() is not None


def prologue_of(op: linalg.Generic) -> linalg.Generic | None:
    """The generic just before a reduction that sets its output."""
    before, output = _neighbour(op, forwards=False), op.operands[-1]
    if before is None or not _accumulates(op) or before.operands[-1] is not output:
        return None
    others = [value for each in (before, op) for value in each.inputs if isinstance(value.type, ir.MemRefType)]
    return before if not any(memref.may_alias(value, output) for value in others) else None


def epilogue_of(op: linalg.Generic, prologue: linalg.Generic | None) -> linalg.Generic | None:
    """The generic just after a reduction that is the last to need its output."""
    after, output = _neighbour(op, forwards=True), op.operands[-1]
    if after is None or not _accumulates(op):
        return None
    maps = {map for value, map in zip(after.operands, after.indexing_maps) if value is output}
    if len(maps) != 1 or not maps.pop().is_permutation:
        return None
    if any(value is not output and memref.may_alias(value, output) for value, _ in touched_memrefs(after)):
        return None
    target, buffer = after.operands[-1], memref.origin(output)
    if target is output:
        return after
    earlier = [value for each in (prologue, op) if each for value, _ in touched_memrefs(each)]
    temporary = isinstance(buffer.owner, memref.Allocation) and memref.users_of_buffer(buffer) <= {prologue, op, after}
    return after if temporary and not any(memref.may_alias(value, target) for value in earlier) else None
