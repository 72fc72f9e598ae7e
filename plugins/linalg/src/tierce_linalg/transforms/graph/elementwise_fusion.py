"""`linalg-fuse-elementwise-ops`: merges the body of an elementwise generic into the generic that reads it.

Two ops become one, and no loop is made. To compute one op inside the loops over another's tiles, see `fusion`.
"""

from __future__ import annotations

from typing import NamedTuple

from tierce import ir
from tierce.dialect import FunctionLike
from tierce.effects import effects_of, is_dead
from tierce.ir import AffineMap, Value
from tierce.rewrite import Rewriter, apply_patterns, constant_of, pattern
from tierce_linalg.dialects import linalg
from tierce_linalg.transforms import remaking
from tierce_linalg.transforms.analysis import generics
from tierce_linalg.transforms.graph.reshapes import reshape_fill, sink_collapse, sink_expansion, slice_before_moving
from tierce_std.dialects import arith
from tierce_tensor.dialects import tensor


def fuse_elementwise(op: ir.Operation, *, recompute: bool = True) -> None:
    """A producer is merged into its only user. Without `recompute`, not where that user reads an element twice.

    Fills, copies, transposes and broadcasts cost nothing, so they become indexing maps in all their users.
    """

    @pattern(linalg.Generic)
    def merge_producers(consumer: linalg.Generic, rewriter: Rewriter) -> None:
        while merger := _mergeable(consumer, recompute):
            with rewriter.before(consumer):
                consumer = _merge(consumer, merger, rewriter)

    moves = [sink_expansion, sink_collapse, slice_before_moving, reshape_fill]
    apply_patterns(op, [inline_splats, forget_unread_inits, merge_producers, *moves], canonical=True)


@pattern(linalg.Generic)
def inline_splats(op: linalg.Generic, rewriter: Rewriter) -> None:
    """An input that is one number all over is that number."""
    for value, argument in zip(op.inputs, op.body.block.arguments):
        if not argument.users:
            continue
        if not isinstance(value.type, ir.ShapedType):
            rewriter.replace_uses(argument, value)
            continue
        scalar = ir.uniform_scalar(constant_of(value))
        if scalar and (constant := arith.materialize(scalar, argument.type)):
            rewriter.replace_uses(argument, rewriter.insert(constant).result)
    if rewriter.changed:
        rewriter.modified(op)


@pattern(linalg.Generic)
def forget_unread_inits(op: linalg.Generic, rewriter: Rewriter) -> None:
    """What would be overwritten unread need be neither computed nor, if it must survive, copied."""
    if generics.is_elementwise(op) and not op.reads(-1):
        init = op.operands[-1]
        owner = init.owner.parent_op if isinstance(init.owner, ir.Block) else init.owner
        if isinstance(owner, linalg.Generic | FunctionLike | arith.Constant) and not init.type.encoding:
            op.set_operand(len(op.inputs), tensor.empty_like(rewriter, init))
            rewriter.modified(op)
            rewriter.erase_if_dead(init.owner)


class _Merger(NamedTuple):
    """How the producer of one input would join its consumer."""

    position: int
    producer: linalg.Generic
    loops: AffineMap
    """The producer's loops in terms of the consumer's."""
    maps: dict[int, AffineMap]
    """The new maps of the operands that the producer reads, by their positions there."""


def _plan(consumer: linalg.Generic, position: int, producer: linalg.Generic) -> _Merger | None:
    """None if the merged op's maps would say other things of the sizes, or leave a loop without a range."""
    inverse = producer.indexing_maps[-1].inverse()
    assert inverse is not None
    loops = inverse.compose(consumer.indexing_maps[position])
    maps = {i: map.compose(loops) for i, map in enumerate(producer.indexing_maps) if producer.reads(i)}
    for i, map in maps.items():
        for old, new in zip(producer.indexing_maps[i].results, map.results):
            # An index that is just a loop says that the dimension is as long as the loop, so none may become one.
            if generics.plain_loop(new) is not None and generics.plain_loop(old) is None:
                return None
    kept = [map for i, map in enumerate(consumer.indexing_maps) if i != position]
    sized = {generics.plain_loop(result) for map in (*kept, *maps.values()) for result in map.results}
    return _Merger(position, producer, loops, maps) if sized.issuperset(range(loops.dims)) else None


def _has_other_users(value: Value, consumer: linalg.Generic) -> bool:
    """A reshape that has just been moved away may linger, dead, and its erasure would not bring the consumer back."""
    return any(user is not consumer and not is_dead(user) for user in value.users)


def _mergeable(consumer: linalg.Generic, recompute: bool) -> _Merger | None:
    if not generics.on_tensors(consumer):
        return None
    for position, value in enumerate(consumer.inputs):
        producer = value.owner
        if not generics.is_elementwise(producer) or not consumer.reads(position):
            continue
        if not generics.is_free(producer):
            maps = {map for operand, map in zip(consumer.operands, consumer.indexing_maps) if operand is value}
            once = len(maps) == 1 and maps.pop().is_permutation and producer.parent is consumer.parent
            if _has_other_users(value, consumer) or not (once or recompute) or effects_of(producer) != []:
                continue
        if merger := _plan(consumer, position, producer):
            return merger
    return None


def _merge(consumer: linalg.Generic, merger: _Merger, rewriter: Rewriter) -> linalg.Generic:
    position, producer, loops, maps = merger
    block, count = consumer.body.block, len(consumer.inputs)
    inputs: dict[tuple[Value, AffineMap], Value] = {}
    for operand, map, argument in zip(consumer.inputs, consumer.indexing_maps, block.arguments):
        argument.replace_uses(inputs.setdefault((operand, map), argument))
    replaced = inputs.pop((consumer.operands[position], consumer.indexing_maps[position]))
    arguments = list(producer.body.block.arguments)
    for i, map in maps.items():
        arguments[i] = inputs.setdefault((producer.operands[i], map), Value(arguments[i].type, block, 0))
    block.set_arguments([*inputs.values(), *block.arguments[count:]])
    known = set(consumer.index_ops())
    with rewriter.at(block, block.first):
        replaced.replace_uses(rewriter.clone_body(producer.body.block, arguments)[0])
    brought = [index for index in consumer.index_ops() if index not in known]
    remaking.reindex(brought, loops.results, loops.dims, rewriter)
    operands = [*(operand for operand, _ in inputs), *consumer.inits]
    new = remaking.remake(consumer, rewriter, operands, [*(map for _, map in inputs), *consumer.indexing_maps[count:]])
    rewriter.replace(consumer, new)
    rewriter.erase_if_dead(producer)
    return new
