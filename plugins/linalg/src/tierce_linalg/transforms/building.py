"""Short ways to build the ops that many rewrites need, and to put one op in the place of another."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from tierce import ir
from tierce.rewrite import Builder, Rewriter
from tierce_linalg.dialects import linalg
from tierce_std.dialects import indexing
from tierce_std.dialects.mixed import Size, as_value
from tierce_tensor.dialects import tensor


def in_place_of(op: ir.Operation, rewriter: Rewriter) -> Rewriter:
    """The rewriter, set to insert ahead of an op with its location."""
    rewriter.block, rewriter.anchor, rewriter.location = op.parent, op, op.location
    return rewriter


def filled(b: Builder, value: ir.Value, sizes: Sequence[Size]) -> ir.Value:
    """A new tensor with one value in every element."""
    return b.insert(linalg.Fill.build(value, b(tensor.Empty.build(sizes, value.type)))).result


def generic(
    b: Builder,
    inputs: Sequence[ir.Value],
    init: ir.Value,
    maps: Sequence[ir.AffineMap],
    body: Callable[..., ir.Value],
) -> linalg.Generic:
    """A generic whose body gives the init's new element from the operands'. Loops that the init lacks reduce."""
    kinds = ["parallel" if loop in maps[-1].used_dims() else "reduction" for loop in range(maps[-1].dims)]
    op = b.insert(linalg.Generic.build(inputs, [init], maps, kinds))
    with b.at(op.body.block):
        b.insert(linalg.Yield([body(*op.body.block.arguments)]))
    return op


def copy_discardable(source: ir.Operation, target: ir.Operation) -> None:
    """Give `target` the attributes that are no part of the definition of `source`."""
    own = source.definition.property_keys | {linalg.MEMOIZED_MAPS}
    target.attributes.update((key, value) for key, value in source.attributes.items() if key not in own)


def shift_uses(b: Builder, position: ir.Value, offset: Size) -> None:
    """Have the users of an index see it `offset` further on."""
    if users := set(position.users):
        shifted = as_value(b, indexing.total(b, position, offset))
        position.replace_uses(shifted, users.__contains__)
