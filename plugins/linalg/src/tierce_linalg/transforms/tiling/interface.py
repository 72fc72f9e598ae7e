"""The `Tiling` interface: how an op computes just one box of its iteration space."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple, TypeAlias, TypeVar

from tierce import ir
from tierce.interfaces import Interface
from tierce.rewrite import Builder, Rewriter
from tierce_std.dialects import indexing, memref
from tierce_std.dialects.mixed import Size, SliceLike, as_extent, as_value
from tierce_tensor.dialects import tensor
from tierce_tensor.dialects.destination import tied_init

_Op = TypeVar("_Op", bound=ir.Operation)


class Span(NamedTuple):
    """A run of positions along one loop or dimension."""

    offset: Size
    size: Size


Box: TypeAlias = Sequence[Span | None]
"""A span for each loop or dimension; None stands for all of it."""


def spans_of(op: SliceLike) -> list[Span]:
    return [Span(offset, size) for offset, size in zip(op.offsets, op.sizes, strict=True)]


class TileBuilder(Builder):
    """Builds tiles inside `loop`, of ops whose operands are defined ahead of it."""

    def __init__(self, loop: ir.Operation, rewriter: Rewriter) -> None:
        super().__init__(loop.parent, loop, loop.location)
        self.loop = loop
        self.rewriter = rewriter
        self.created: list[ir.Operation] = []
        self._sizes: dict[tuple[ir.Value, int], Size] = {}

    def insert(self, op: _Op) -> _Op:
        self.created.append(super().insert(op))
        self.rewriter.modified(op)
        return op

    def size(self, value: ir.Value, position: int) -> Size:
        """A dimension of a value from outside the loop, computed there once. It is an int where it is known."""
        chain = []
        while (found := self._sizes.get((value, position))) is None:
            chain.append((value, position))
            if value.type.shape[position] != ir.DYNAMIC or (init := tied_init(value)) is None:
                with self.before(self.loop):
                    found = as_extent(indexing.dim(self, value, position))
                break
            value = init
        self._sizes.update(dict.fromkeys(chain, found))
        return found

    def spans(self, value: ir.Value, box: Box) -> list[Span]:
        """The box with its whole dimensions spelled out, as static or dynamic as the value's type has them."""
        spans = []
        for position, (span, extent) in enumerate(zip(box, value.type.shape, strict=True)):
            if span:
                spans.append(span)
            elif extent == ir.DYNAMIC:
                spans.append(Span(0, as_value(self, self.size(value, position))))
            else:  # no static offset is valid in an empty dimension
                spans.append(Span(0 if extent else as_value(self, 0), extent))
        return spans

    def slice(self, value: ir.Value, box: Box) -> ir.Value:
        """A box of a tensor or memref."""
        spans = self.spans(value, box)
        cls = memref.SubView if isinstance(value.type, ir.MemRefType) else tensor.ExtractSlice
        op = cls.build(value, [span.offset for span in spans], [span.size for span in spans])
        return self.insert(op).result

    def read(self, value: ir.Value, box: Box) -> ir.Value:
        """As `slice`, for an input: one that is needed whole is used as it is, so its producer stays outside."""
        return self.slice(value, box) if any(box) else value

    def destination(self, result: ir.Value) -> ir.Value:
        """The tensor that a result is written into, or else a new one of its sizes."""
        if init := tied_init(result):
            return init
        with self.before(self.loop):
            sizes = [span.size for span in self.spans(result, [None] * result.type.rank)]
            return self(tensor.Empty.build(sizes, result.type.element, result.type.encoding))

    def drop_unused(self) -> None:
        """Erase the sizes and other simple ops that turned out not to be needed. Loops and tiles stay."""
        for op in reversed(self.created):
            if op.results and not op.regions:
                self.rewriter.erase_if_dead(op)


class Tileable:
    """Subclass this and register an instance: `Tiling.register(MyOp)(MyTiling())`.

    The defaults suit an op with a parallel loop for each dimension of its results, which need only give `tile`.
    """

    def iterator_types(self, op: Any) -> Sequence[str]:
        """Whether each loop is "parallel" or a "reduction"."""
        return ["parallel"] * op.results[0].type.rank

    def loop_range(self, op: Any, loop: int, b: TileBuilder) -> Size:
        """How often a loop runs."""
        return b.size(op.results[0], self.result_loops(op, 0).index(loop))

    def result_loops(self, op: Any, result: int) -> Sequence[int | None]:
        """For each dimension of a result or init, the loop that it alone is indexed by, if there is one."""
        return range(len(self.iterator_types(op)))

    def result_box(self, op: Any, result: int, box: Box, b: TileBuilder) -> Box:
        """The part of a result that a box of the loops writes."""
        return [None if loop is None else box[loop] for loop in self.result_loops(op, result)]

    def refusal(self, op: Any, cuts: Mapping[int, int]) -> str | None:
        """Why these loops cannot be cut, each at offsets that are multiples of the given number; None if they can."""
        return None

    def tile(self, op: Any, box: Box, b: TileBuilder) -> ir.Operation:
        """Build what computes a box of the loops, and give the op whose results are those of `result_box`."""
        raise NotImplementedError


Tiling = Interface[Tileable]("tiling")


def redirect_init(tile: ir.Value, init: ir.Value, carried: ir.Value, others: Iterable[ir.Operation] = ()) -> None:
    """Make a tile that updates a slice of `init` update that slice of the loop's `carried` value instead.

    Any of `others` that reads the same slice reads it there too, so that the loop can work in place.
    """
    updated = tied_init(tile)
    if updated is None or not isinstance(slice := updated.owner, tensor.ExtractSlice) or slice.source is not init:
        return
    spans = spans_of(slice)
    for op in (slice, *others):
        if isinstance(op, tensor.ExtractSlice) and op.source is init and spans_of(op) == spans:
            op.set_operand(0, carried)
