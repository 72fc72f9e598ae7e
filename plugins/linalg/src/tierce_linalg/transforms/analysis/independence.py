"""Whether the iterations of a generic on memrefs may run in any order."""

from __future__ import annotations

from tierce import ir
from tierce_linalg.dialects import linalg
from tierce_linalg.transforms.analysis import generics
from tierce_std.dialects import memref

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


def touched_memrefs(op: linalg.Generic) -> list[tuple[ir.Value, ir.AffineMap | None]]:
    """The memrefs of an op with their maps, and with None those that its body captures."""
    inner = [value for value in op.captures() if isinstance(value.type, ir.AnyMemRefType)]
    listed = [pair for pair in zip(op.operands, op.indexing_maps) if isinstance(pair[0].type, ir.MemRefType)]
    return [*listed, *((value, None) for value in inner)]


def possible_overlaps(op: linalg.Generic) -> list[tuple[ir.Value, ir.Value | None]]:
    """The outputs whose overlap with another memref, or with themselves (None), would make the order matter."""
    if INDEPENDENT in op.attributes:
        return []
    touched, found = touched_memrefs(op), list[tuple[ir.Value, ir.Value | None]]()
    for output in zip(op.inits, op.init_maps):
        in_place = "reduction" not in op.iterator_types and op.inits.count(output[0]) == 1
        others = list(touched)
        others.remove(output)
        found += [
            (output[0], value)
            for value, map in others
            if not (in_place and (value, map) == output) and memref.may_alias(output[0], value)
        ]
        if not memref.is_injective(output[0]):
            found.append((output[0], None))
    return found
