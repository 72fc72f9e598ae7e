"""An op in; a key out that is equal for ops that compute the same thing from the same values."""

from tierce.declare.traits import Commutative
from tierce.ir.nodes import Operation


def structure(op: Operation) -> object:
    """A key that is equal for ops that are the same but for the names inside them."""
    if not op.regions:
        operands = frozenset(op.operands) if Commutative in op.traits and len(op.operands) == 2 else op.operands
        return type(op), operands, frozenset(op.attributes.items()), tuple([result.type for result in op.results])
    numbers: dict[object, int] = {}
    parts: list[object] = []
    for inner in op.walk():
        shape = [[[argument.type for argument in block.arguments] for block in r.blocks] for r in inner.regions]
        for block in (block for region in inner.regions for block in region.blocks):
            numbers.update({each: len(numbers) + i for i, each in enumerate((block, *block.arguments))})
        used = tuple(
            [
                numbers.get(each, each)
                for each in (inner.parent if inner is not op else None, *inner.operands, *inner.successors)
            ]
        )
        parts.append((type(inner), used, frozenset(inner.attributes.items()), *[r.type for r in inner.results]))
        parts += [tuple(map(tuple, region)) for region in shape]
        numbers.update({result: len(numbers) + i for i, result in enumerate(inner.results)})
    return tuple(parts)
