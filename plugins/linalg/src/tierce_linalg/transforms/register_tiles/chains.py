"""Which generics on memrefs can be a nest, and which neighbours can share its registers."""

from __future__ import annotations

from tierce import ir
from tierce.effects import effects_of
from tierce_linalg.dialects import linalg
from tierce_linalg.transforms.analysis.aliasing import (
    are_distinct,
    buffer_of,
    is_allocation,
    may_fold_over,
    users_of_buffer,
)
from tierce_linalg.transforms.graph import generics

INDEPENDENT = "tierce.independent"
"""On a generic whose iterations are known not to see each other's writes, as it once worked on tensors."""


def writes_each_once(op: linalg.Generic) -> bool:
    """Whether the parallel loops, and only they, pick the output element, and no two iterations pick the same."""
    parallel = set(generics.parallel_dims(op))
    for map in op.init_maps:
        results = set(map.results)
        split = (each for each in results if isinstance(each, ir.AffineBinary) and each.kind == "mod")
        results |= {each.lhs for each in split if each.lhs // each.rhs in results}
        if map.used_dims() != parallel or not results.issuperset(ir.AffineDim(loop) for loop in parallel):
            return False
    return True


def is_strided(op: linalg.Generic) -> bool:
    """Whether it works on memrefs, all of which have strides."""
    types = [value.type for value in op.operands if isinstance(value.type, ir.ShapedType)]
    return not op.results and all(isinstance(type, ir.MemRefType) and type.strided() for type in types)


def _touched(op: linalg.Generic) -> list[tuple[ir.Value, ir.AffineMap | None]]:
    """The memrefs of an op with their maps, and with None those that its body captures."""
    inner = [value for value in op.captures() if isinstance(value.type, ir.MemRefType | ir.UnrankedMemRefType)]
    listed = [pair for pair in zip(op.operands, op.indexing_maps) if isinstance(pair[0].type, ir.MemRefType)]
    return [*listed, *((value, None) for value in inner)]


def possible_overlaps(op: linalg.Generic) -> list[tuple[ir.Value, ir.Value | None]]:
    """The outputs whose overlap with another memref, or with themselves (None), would make the order matter."""
    if INDEPENDENT in op.attributes:
        return []
    touched, found = _touched(op), list[tuple[ir.Value, ir.Value | None]]()
    for output in zip(op.inits, op.init_maps):
        in_place = "reduction" not in op.iterator_types and op.inits.count(output[0]) == 1
        others = list(touched)
        others.remove(output)
        found += [
            (output[0], value)
            for value, map in others
            if not (in_place and (value, map) == output) and not are_distinct(output[0], value)
        ]
        if may_fold_over(output[0]):
            found.append((output[0], None))
    return found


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
    return before if all(are_distinct(value, output) for value in others) else None


def epilogue_of(op: linalg.Generic, prologue: linalg.Generic | None) -> linalg.Generic | None:
    """The generic just after a reduction that is the last to need its output."""
    after, output = _neighbour(op, forwards=True), op.operands[-1]
    if after is None or not _accumulates(op):
        return None
    maps = {map for value, map in zip(after.operands, after.indexing_maps) if value is output}
    if len(maps) != 1 or not maps.pop().is_permutation:
        return None
    if not all(value is output or are_distinct(value, output) for value, _ in _touched(after)):
        return None
    target, buffer = after.operands[-1], buffer_of(output)
    if target is output:
        return after
    earlier = [value for each in (prologue, op) if each for value, _ in _touched(each)]
    temporary = is_allocation(buffer) and users_of_buffer(buffer) <= {prologue, op, after}
    return after if temporary and all(are_distinct(value, target) for value in earlier) else None
