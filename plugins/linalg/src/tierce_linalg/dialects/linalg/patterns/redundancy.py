"""Patterns that drop what a structured op does not need: operands, results, or the whole op."""

from __future__ import annotations

from collections.abc import Sequence

from tierce import ir
from tierce.effects import effects_of
from tierce.interfaces import Canonicalize, Fold
from tierce.rewrite import Rewriter
from tierce_linalg.dialects import linalg
from tierce_tensor.dialects import tensor


@Fold.register(linalg.Index)
def _only_position(op: linalg.Index, constants: object) -> ir.Attribute | None:
    parent = op.parent_op
    is_unit = isinstance(parent, linalg.Structured) and parent.static_loop_ranges()[op.dim] == 1
    return ir.IntegerAttr(0, ir.index) if is_unit else None


def _needed_values(op: linalg.Generic, kept: set[int]) -> set[ir.Value]:
    """What the body needs for its effects and for the inits in `kept`, which gains those that these read."""
    block, first_init = op.body.block, len(op.inputs)
    yielded = block.terminator.operands
    pending = [yielded[number] for number in kept]
    for inner in block.ops[:-1]:
        if effects_of(inner) != []:
            pending += [value for nested in inner.walk() for value in nested.operands]
    needed: set[ir.Value] = set()
    while pending:
        if (value := pending.pop()) in needed or value.block is not block:
            continue
        needed.add(value)
        if isinstance(value.owner, ir.Operation):
            pending += [operand for nested in value.owner.walk() for operand in nested.operands]
        elif (number := value.index - first_init) >= 0:
            kept.add(number)
            pending.append(yielded[number])
    return needed


def _spans_loops(maps: Sequence[ir.AffineMap]) -> bool:
    return bool(maps) and all(linalg.loop_sources(tuple(maps)))


@Canonicalize.register(linalg.Generic)
def _drop_unneeded_operands(op: linalg.Generic, rewriter: Rewriter) -> None:
    """Drops unused results, such as an argmax's index, and unused or repeated inputs."""
    block, first_init, maps = op.body.block, len(op.inputs), op.indexing_maps
    firsts: dict[tuple[ir.Value, ir.AffineMap], ir.Value] = {}
    for value, map, argument in zip(op.inputs, maps, block.arguments, strict=False):
        rewriter.replace_uses(argument, firsts.setdefault((value, map), argument))
    if op.library_call or (all(each.users for each in (*op.results, *block.arguments[:first_init]))):
        return
    # An operand also stays if it alone gives a loop its range, and an op needs some init.
    live = {result.index for result in op.results if result.users} if op.results else set(range(len(op.inits)))
    if op.inits and not live:
        live = {0}
    if not _spans_loops([*maps[:first_init], *(op.init_maps[number] for number in live)]):
        live = set(range(len(op.inits)))
    needed = _needed_values(op, live)
    kept = [*range(first_init), *(first_init + number for number in sorted(live))]
    for position in range(first_init):
        if block.arguments[position] not in needed and _spans_loops([maps[at] for at in kept if at != position]):
            kept.remove(position)
    if len(kept) < len(maps):
        _keep_only(op, kept, rewriter)


def _keep_only(op: linalg.Generic, kept: list[int], rewriter: Rewriter) -> None:
    block, first_init = op.body.block, len(op.inputs)
    numbers = [position - first_init for position in kept if position >= first_init]
    block.terminator.set_operands([block.terminator.operands[number] for number in numbers])
    for inner in reversed(block.ops[:-1]):
        if not any(result.users for result in inner.results) and effects_of(inner) == []:
            rewriter.erase(inner)
    block.set_arguments([block.arguments[position] for position in kept])
    inputs = [op.operands[position] for position in kept if position < first_init]
    inits = [op.inits[number] for number in numbers]
    smaller = linalg.Generic.assemble(inputs, inits, linalg.tensor_types(inits), dict(op.attributes), op.body.take())
    smaller.indexing_maps = tuple(op.indexing_maps[position] for position in kept)
    for result, number in zip(rewriter.insert(smaller).results, numbers, strict=False):
        rewriter.replace_uses(op.results[number], result)
    rewriter.erase(op)


def overwrites(op: linalg.Structured, number: int) -> bool:
    """Whether every element of an init is replaced without being read."""
    return op.init_maps[number].is_permutation and not op.reads(len(op.inputs) + number)


@Canonicalize.register(linalg.Structured)
def _drop_identity(op: linalg.Structured, rewriter: Rewriter) -> None:
    block, maps = op.body.block, op.indexing_maps
    if block.first is not block.last:
        return
    sources = []
    for init, map, value in zip(op.inits, op.init_maps, block.terminator.operands, strict=True):
        if value.owner is not block or maps[value.index] is not map or not map.is_permutation:
            return
        source = op.operands[value.index]
        # A copy between tensors says where the data should live, which bufferization heeds.
        must_be_same = isinstance(op, linalg.Copy) or not op.results
        if source is not init and (
            must_be_same or not linalg.is_array(source) or source.type.encoding is not init.type.encoding
        ):
            return
        sources.append(source)
    rewriter.replace(
        op, [tensor.cast(rewriter, each, result.type) for each, result in zip(sources, op.results, strict=False)]
    )
