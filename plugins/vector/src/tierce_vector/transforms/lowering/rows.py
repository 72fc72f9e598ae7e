"""What the lowerings share: n-D vectors as 1-D rows, rows as shuffles of other rows, and ops under masks."""

from collections.abc import Callable, Sequence
from typing import Any

from tierce import ir
from tierce.rewrite import Builder, Pattern, Rewriter
from tierce_std.dialects import arith, mixed, ub
from tierce_vector.dialects import vector
from tierce_vector.dialects.vector.queries import Position, extract, flat_index, positions, uniform_mask

Lane = tuple[ir.Value, int]
"""One element of a 1-D vector."""

Replacement = ir.Value | Sequence[ir.Value] | None


def is_scalable(op: ir.Operation) -> bool:
    return any(getattr(value.type, "scalable", ()) for value in op.operands + op.results)


def lowering(*roots: type[ir.Operation]) -> Callable[[Callable[[Any, Rewriter], Replacement]], Pattern]:
    """Declare a pattern on fixed-length vectors that gives the op's new results, or None to leave it.

    For an op in a `vector.mask`, the function builds ahead of that, honours `mask_of(op)`, and replaces both.
    """

    def declare(function: Callable[[Any, Rewriter], Replacement]) -> Pattern:
        def apply(op: ir.Operation, rewriter: Rewriter) -> None:
            if is_scalable(op):
                return
            whole = vector.enclosing_mask(op) or op
            rewriter.block, rewriter.anchor = whole.parent, whole
            if (new := function(op, rewriter)) is not None:
                rewriter.replace(whole, new)

        return Pattern(roots, apply)

    return declare


def mask_of(op: ir.Operation) -> ir.Value | None:
    """The mask of the `vector.mask` round an op, unless it is all true."""
    holder = vector.enclosing_mask(op)
    return holder.mask if holder and not uniform_mask(holder.mask) else None


def intersect(b: Builder, *masks: ir.Value | None) -> ir.Value | None:
    """The conjunction of masks or of conditions, of which None is always true."""
    found = None
    for mask in masks:
        if mask and not uniform_mask(mask):
            found = b(arith.AndI(found, mask)) if found else mask
    return found


def poison(b: Builder, type: ir.Type) -> ir.Value:
    return b.insert(ub.Poison(result=type)).result


def row_type(type: ir.VectorType) -> ir.VectorType:
    return ir.VectorType(type.shape[-1:], type.element)


def assemble(b: Builder, type: ir.VectorType, row: Callable[[Position], ir.Value]) -> ir.Value:
    """The vector that has `row(position)` at each position of its leading dimensions."""
    if type.rank <= 1:
        return row(())
    whole = poison(b, type)
    for position in positions(type.shape[:-1]):
        whole = b.insert(vector.Insert(row(position), whole, (), position)).result
    return whole


def operand_rows(b: Builder, op: ir.Operation, position: Position) -> list[ir.Value]:
    """The row of each of an op's vector operands at a position, and its other operands as they are."""
    return [extract(b, value, position) if vector.shape_of(value.type) else value for value in op.operands]


def from_scalars(b: Builder, type: ir.Type, scalars: Sequence[ir.Value]) -> ir.Value:
    """A scalar or vector of `type` from its elements in row-major order."""
    return b(vector.FromElements(scalars, type)) if isinstance(type, ir.VectorType) else scalars[0]


class Rows(dict[Position, ir.Value]):
    """The rows of a vector, each extracted when it is first wanted. A 0-D vector is one row of one lane."""

    def __init__(self, b: Builder, value: ir.Value) -> None:
        self.b, self.value = b, value

    def __missing__(self, position: Position) -> ir.Value:
        row = extract(self.b, self.value, position)
        if not self.value.type.rank:
            row = self.b(vector.Broadcast(row, ir.VectorType((1,), row.type)))
        self[position] = row
        return row

    def lane(self, position: Position) -> Lane:
        return self[position[:-1]], position[-1] if position else 0

    def lanes(self) -> list[Lane]:
        """Every element, in row-major order."""
        return [self.lane(position) for position in positions(self.value.type.shape)]


def pick(b: Builder, lanes: Sequence[Lane]) -> ir.Value:
    """The 1-D vector of these lanes, from a tree of shuffles whose two operands have one type."""
    sources = list(dict.fromkeys(source for source, _ in lanes))
    if len(sources) == len(lanes) > 2:
        scalars = [extract(b, source, (lane,)) for source, lane in lanes]
        return from_scalars(b, ir.VectorType((len(lanes),), scalars[0].type), scalars)
    if len(sources) > 2:
        early = set(sources[: len(sources) // 2])
        merged: dict[Lane, Lane] = {}
        for side in (True, False):
            part = [lane for lane in lanes if (lane[0] in early) is side]
            half = pick(b, part)
            merged.update((lane, (half, number)) for number, lane in enumerate(part))
        return pick(b, [merged[lane] for lane in lanes])
    width = max(source.type.size for source in sources)
    first, second = (_widen(b, source, width) for source in (sources[0], sources[-1]))
    return b(vector.Shuffle(first, second, [lane if source is sources[0] else width + lane for source, lane in lanes]))


def _widen(b: Builder, row: ir.Value, width: int) -> ir.Value:
    size = row.type.size
    return row if size == width else b(vector.Shuffle(row, row, [*range(size), *[vector.POISON] * (width - size)]))


def from_lanes(b: Builder, type: ir.VectorType, lanes: Sequence[Lane]) -> ir.Value:
    """The vector of `type` that has these lanes in row-major order."""
    if not type.rank:
        ((source, lane),) = lanes
        return b(vector.Broadcast(extract(b, source, (lane,)), type))
    width = type.shape[-1]

    def row(position: Position) -> ir.Value:
        start = flat_index(position, type.shape)
        return pick(b, lanes[start : start + width])

    return assemble(b, type, row)


def transposed(b: Builder, value: ir.Value, permutation: Sequence[int]) -> ir.Value:
    return value if list(permutation) == sorted(permutation) else b(vector.Transpose(value, permutation))


def shifted(b: Builder, index: ir.Value, offset: mixed.Size) -> ir.Value:
    return index if offset == 0 else b(arith.AddI(index, mixed.as_value(b, offset)))
