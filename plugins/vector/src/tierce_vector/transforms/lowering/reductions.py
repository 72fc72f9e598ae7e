"""Patterns that turn contractions, outer products, reductions and scans into arithmetic on 1-D rows."""

from collections.abc import Callable, Mapping, Sequence
from functools import cache

from tierce import ir
from tierce.diagnostics import Error
from tierce.rewrite import Builder, Rewriter
from tierce_std.dialects import arith
from tierce_vector.dialects import vector
from tierce_vector.dialects.vector.queries import Position, extract, positions
from tierce_vector.transforms.lowering.rows import (
    Replacement,
    assemble,
    from_scalars,
    lowering,
    mask_of,
    poison,
    transposed,
)

Indexed = tuple[ir.Value, Sequence[int]]
"""A scalar or vector, and the iterator that indexes each of its dimensions."""
Point = Mapping[int, int]

# Reducing a row to a scalar costs about this many ops on whole rows.
_COST_OF_REDUCTION = 4


def _convert(b: Builder, value: ir.Value, element: ir.Type) -> ir.Value:
    """A factor in the accumulator's element type. Integers are signed, as upstream has it."""
    old, type = ir.element_type(value.type), ir.with_element(value.type, element)
    if old is element:
        return value
    growth = ir.bit_width(element) - ir.bit_width(old)
    if isinstance(old, ir.FloatType) and isinstance(element, ir.FloatType):
        if not growth:
            return _convert(b, _convert(b, value, ir.f64), element)
        return b((arith.ExtF if growth > 0 else arith.TruncF)(value, result=type))
    if isinstance(old, ir.IntegerType) and isinstance(element, ir.FloatType):
        return b(arith.SIToFP(value, result=type))
    if isinstance(old, ir.IntegerType) and isinstance(element, ir.IntegerType):
        return b((arith.ExtSI if growth > 0 else arith.TruncI)(value, result=type))
    raise Error(f"cannot accumulate products of {old} into {element}", b.location)


def _rows_along(b: Builder, indexed: Indexed, lane: int, width: int) -> Callable[[Point], ir.Value]:
    """For a point of the other iterators, the row along the iterator `lane`: a splat if that does not index it."""
    value, iterators = indexed
    others = [iterator for iterator in iterators if iterator != lane]
    if lane in iterators:
        value = transposed(b, value, [iterators.index(iterator) for iterator in (*others, lane)])
    type = ir.VectorType((width,), ir.element_type(value.type))
    row = cache(lambda position: b(vector.Broadcast(extract(b, value, position), type)))
    return lambda point: row(tuple(point[iterator] for iterator in others))


def _neutralize(b: Builder, kind: str, row: ir.Value, mask: ir.Value | None) -> ir.Value:
    """A row in which the lanes that are masked off cannot change a reduction."""
    if mask is None:
        return row
    element = row.type.element
    signless = ir.IntegerType(element.width) if isinstance(element, ir.IntegerType) else element
    neutral = arith.constant(b, vector.identity(kind, signless), row.type.with_element(signless))
    return b(arith.Select(mask, row, b(vector.BitCast(neutral, row.type))))


class _Accumulation:
    """`acc = kind(acc, the product of the factors)`, at each point of an iteration space whose mask is true.

    Either form meets the points of one accumulator in order, so both give the sum that a loop nest would.
    """

    def __init__(self, b: Builder, kind: str, factors: Sequence[Indexed], acc: Indexed, mask: ir.Value | None) -> None:
        self.b, self.kind, self.mask = b, kind, mask
        self.acc, self.kept = acc[0], list(acc[1])
        element = ir.element_type(self.acc.type)
        self.factors = [(_convert(b, value, element), iterators) for value, iterators in factors]
        self.extents = {i: n for value, iterators in factors for i, n in zip(iterators, vector.shape_of(value.type))}
        self.reduced = sorted(self.extents.keys() - self.kept)

    def build(self) -> ir.Value:
        # The last dimension needs no transpose, but one of size 1 would fill only one lane.
        lane = next((i for i in reversed(self.kept) if self.extents[i] > 1), self.kept[-1] if self.kept else None)
        if lane is None or (self.reduced and self.extents[self.reduced[-1]] > _COST_OF_REDUCTION * self.extents[lane]):
            return self.as_dot_products()
        return self.as_outer_products(lane)

    def points(self, iterators: Sequence[int]) -> list[dict[int, int]]:
        return [dict(zip(iterators, position)) for position in positions([self.extents[i] for i in iterators])]

    def rows(self, lane: int) -> Callable[[Point], tuple[list[ir.Value], ir.Value | None]]:
        """For a point, the rows of the factors and of the mask."""
        width = self.extents[lane]
        factors = [_rows_along(self.b, factor, lane, width) for factor in self.factors]
        mask = _rows_along(self.b, (self.mask, sorted(self.extents)), lane, width) if self.mask else None
        return lambda point: ([row(point) for row in factors], mask(point) if mask else None)

    def product(self, rows: Sequence[ir.Value]) -> ir.Value:
        return vector.combine(self.b, "mul", *rows) if len(rows) == 2 else rows[0]

    def as_outer_products(self, lane: int) -> ir.Value:
        b, rows, others = self.b, self.rows(lane), [i for i in self.kept if i != lane]
        order = [self.kept.index(i) for i in (*others, lane)]
        acc, points = transposed(b, self.acc, order), self.points(others)
        sums = {tuple(point.values()): extract(b, acc, tuple(point.values())) for point in points}
        fuses = self.kind == "add" and len(self.factors) == 2 and isinstance(acc.type.element, ir.FloatType)
        for step in self.points(self.reduced):
            for point in points:
                position = tuple(point.values())
                (factors, mask), old = rows(point | step), sums[position]
                if fuses:
                    new = b(vector.FMA(*factors, old))
                else:
                    new = vector.combine(b, self.kind, old, self.product(factors))
                sums[position] = b(arith.Select(mask, new, old)) if mask else new
        return transposed(b, assemble(b, acc.type, sums.__getitem__), ir.inverse_permutation(order))

    def as_dot_products(self) -> ir.Value:
        b, rows, sums = self.b, self.rows(self.reduced[-1]), []
        for point in self.points(self.kept):
            total = extract(b, self.acc, tuple(point.values()))
            for step in self.points(self.reduced[:-1]):
                factors, mask = rows(point | step)
                total = b(vector.Reduction(_neutralize(b, self.kind, self.product(factors), mask), total, self.kind))
            sums.append(total)
        return from_scalars(b, self.acc.type, sums)


@lowering(vector.Contraction)
def _contract(op: vector.Contraction, b: Rewriter) -> Replacement:
    lhs, rhs, acc = zip(op.operands, op.positions())
    return _Accumulation(b, op.kind, [lhs, rhs], acc, mask_of(op)).build()


@lowering(vector.OuterProduct)
def _outer_product(op: vector.OuterProduct, b: Rewriter) -> Replacement:
    type = op.result.type
    iterators = range(type.rank)
    factors = [(op.lhs, iterators[:1]), (op.rhs, iterators[1:])]
    if op.acc:
        return _Accumulation(b, op.kind, factors, (op.acc, iterators), mask_of(op)).build()
    rows = [_rows_along(b, factor, type.rank - 1, type.shape[-1]) for factor in factors]
    return assemble(b, type, lambda at: vector.combine(b, "mul", *(row(dict(enumerate(at))) for row in rows)))


@lowering(vector.MultiDimReduction)
def _multi_reduction(op: vector.MultiDimReduction, b: Rewriter) -> Replacement:
    iterators = range(op.source.type.rank)
    kept = [i for i in iterators if i not in op.reduction_dims]
    return _Accumulation(b, op.kind, [(op.source, iterators)], (op.acc, kept), mask_of(op)).build()


@lowering(vector.Reduction)
def _masked_reduction(op: vector.Reduction, b: Rewriter) -> Replacement:
    if not op.is_masked:
        return None
    return b(vector.Reduction(_neutralize(b, op.kind, op.vector, mask_of(op)), op.acc, op.kind, op.fastmath))


@lowering(vector.Scan)
def _scan(op: vector.Scan, b: Rewriter) -> Replacement:
    """As upstream, an inclusive scan ignores its initial value, and the second result is the last slice."""
    type, dim = op.source.type, op.reduction_dim
    if op.initial_value.type.element is not type.element:  # as upstream's does, the verifier lets this pass
        raise op.error("cannot be lowered: its source and its initial value have different element types")
    order = [dim, *(i for i in range(type.rank) if i != dim)]
    source = transposed(b, op.source, order)
    steps: list[Position] = positions(type.shape[dim : dim + 1])
    slices = [extract(b, source, step) for step in (steps if op.inclusive else steps[:-1])]
    running = slices.pop(0) if op.inclusive else extract(b, op.initial_value, ())
    whole = b(vector.Insert.build(running, poison(b, source.type), steps[0]))
    for step, each in zip(steps[1:], slices):
        running = vector.combine(b, op.kind, running, each)
        whole = b(vector.Insert.build(running, whole, step))
    return [transposed(b, whole, ir.inverse_permutation(order)), b(vector.Broadcast(running, op.initial_value.type))]


CONTRACTIONS = [_contract, _outer_product]
REDUCTIONS = [_multi_reduction, _masked_reduction]
SCANS = [_scan]
