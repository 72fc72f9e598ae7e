"""Patterns that turn transfers on memrefs into loads and stores of single rows.

The vector is first put in the memref's order of dimensions, without its broadcasts, which is how its mask already
is. Each row then gets one mask that covers both the transfer's own and the bounds, so that no lane which is out of
bounds is touched, and a row never runs on into the next.
"""

from collections.abc import Sequence

from tierce import ir
from tierce.rewrite import Builder, Rewriter
from tierce_std.dialects import arith, indexing, memref, mixed
from tierce_vector.dialects import vector
from tierce_vector.dialects.vector.queries import Position, extract, positions, proven_in_bounds
from tierce_vector.transforms.lowering.lanes import along, guarded, load_lanes, store_lanes
from tierce_vector.transforms.lowering.memory import is_contiguous
from tierce_vector.transforms.lowering.rows import (
    Replacement,
    assemble,
    intersect,
    lowering,
    mask_of,
    poison,
    row_type,
    shifted,
    transposed,
)


class _Window:
    """The box of a memref that a transfer touches. `dims`, `shape` and positions are in the memref's order."""

    def __init__(self, b: Builder, op: vector.Transfer) -> None:
        self.b, self.op = b, op
        placed = sorted((dim, number) for number, dim in enumerate(op.base_dims) if dim is not None)
        self.dims = [dim for dim, _ in placed]
        self.order = [number for _, number in placed]
        """The vector's dimension for each of `dims`."""
        self.shape = [op.vector_type.shape[number] for number in self.order]
        proven = proven_in_bounds(op)
        self.limits = {
            dim: mixed.as_value(b, indexing.dim(b, op.base, dim)) for dim, number in placed if not proven[number]
        }
        self.mask = intersect(b, op.mask, mask_of(op))
        self.element = op.base.type.element
        if not isinstance(self.element, ir.VectorType) and self.element is not op.vector_type.element:
            self._count_base_elements()
        self._indices: dict[tuple[int, int], tuple[ir.Value, ir.Value | None]] = {}
        self._columns: ir.Value | None = None

    def _count_base_elements(self) -> None:
        """The rows hold the bits of the memref's elements under another type."""
        op, old, new = self.op, ir.bit_width(self.op.vector_type), ir.bit_width(self.element)
        if old != new and (self.mask or self.order[-1:] != [op.vector_type.rank - 1]):
            raise op.error(f"can move {self.element} as {op.vector_type.element} only along unmasked, contiguous rows")
        self.shape[-1:] = [size * old // new for size in self.shape[-1:]]

    def locate(self, position: Position) -> tuple[list[ir.Value], ir.Value | None]:
        """The indices of a position in the leading dimensions, and whether they are in bounds unless they must be."""
        b, indices, conditions = self.b, list(self.op.indices), []
        for dim, offset in zip(self.dims, position):
            if (dim, offset) not in self._indices:
                index = shifted(b, indices[dim], offset)
                inside = b(arith.CmpI(index, self.limits[dim], "ult")) if dim in self.limits else None
                self._indices[dim, offset] = index, inside
            indices[dim], inside = self._indices[dim, offset]
            conditions.append(inside)
        return indices, intersect(b, *conditions)

    def columns(self) -> ir.Value | None:
        """The lanes of a row that are in bounds, unless all are."""
        b, dim = self.b, self.dims[-1]
        if self._columns is None and dim in self.limits:
            start, type = self.op.indices[dim], ir.VectorType((self.shape[-1],), ir.i1)
            self._columns = b(vector.CreateMask([b(arith.SubI(self.limits[dim], start))], type))
            low, _ = indexing.bounds(start)
            if low is None or low < 0:
                early = b(vector.CreateMask([b(arith.SubI(mixed.as_value(b, 0), start))], type))
                self._columns = intersect(b, self._columns, b(arith.XOrI(early, arith.constant(b, 1, type))))
        return self._columns

    def row(self, position: Position) -> tuple[list[ir.Value], ir.Value | None]:
        """Where a row starts, and its mask unless every lane moves."""
        b, type = self.b, ir.VectorType((self.shape[-1],), ir.i1)
        indices, inside = self.locate(position)
        given = extract(b, self.mask, position) if self.mask else None
        return indices, intersect(b, given, self.columns(), b(vector.Broadcast(inside, type)) if inside else None)

    @property
    def has_contiguous_rows(self) -> bool:
        return self.dims[-1] == self.op.base.type.rank - 1 and is_contiguous(self.op.base.type)

    @property
    def has_rows(self) -> bool:
        """Otherwise the memref's elements move one by one: they are vectors, or there is only one."""
        return bool(self.dims) and not isinstance(self.element, ir.VectorType)

    def element_at(self, position: Position) -> tuple[list[ir.Value], ir.Value | None]:
        """Where one element of the memref lies, and whether it moves unless it must."""
        indices, inside = self.locate(position)
        return indices, intersect(self.b, inside, extract(self.b, self.mask, position or (0,)) if self.mask else None)

    @property
    def type(self) -> ir.VectorType:
        """The vector of the memref's own elements that fills the window."""
        return ir.VectorType((*self.shape, *vector.shape_of(self.element)), ir.element_type(self.element))

    @property
    def inner_dims(self) -> range:
        """The vector's dimensions that lie within one element of the memref."""
        return range(len(self.op.in_bounds), self.op.vector_type.rank)

    def in_vector_order(self, value: ir.Value, element: ir.Type) -> ir.Value:
        """A vector over the window, or its mask, with the transfer's broadcasts and order of dimensions."""
        b, shape = self.b, self.op.vector_type.shape
        order = [*self.order, *self.inner_dims]
        value = _reinterpret(b, self.op, value, ir.VectorType(tuple(shape[i] for i in order), element))
        order = [i for i in range(len(shape)) if i not in order] + order
        repeated = b(vector.Broadcast(value, ir.VectorType(tuple(shape[i] for i in order), element)))
        return transposed(b, repeated, ir.inverse_permutation(order))


def _reinterpret(b: Builder, op: vector.Transfer, value: ir.Value, type: ir.VectorType) -> ir.Value:
    old = value.type
    if old.element is type.element and old.size == type.size:
        return b(vector.ShapeCast(value, type))
    if old.shape[:-1] != type.shape[:-1] or old.size * ir.bit_width(old) != type.size * ir.bit_width(type):
        raise op.error(f"cannot lay {op.vector_type} over elements of type {op.base.type.element}")
    return b(vector.BitCast(value, type))


def _read_rows(b: Builder, op: vector.TransferRead, window: _Window) -> ir.Value:
    type = row_type(window.type)

    def row(position: Position) -> ir.Value:
        indices, mask = window.row(position)
        padding = b(vector.Broadcast(op.padding, type)) if mask else poison(b, type)
        if not window.has_contiguous_rows:
            return load_lanes(b, op.base, along(b, indices, window.dims[-1]), mask, padding)
        if mask:
            return b(vector.MaskedLoad(op.base, indices, mask, padding, result=type))
        return b(vector.Load(op.base, indices, result=type))

    return assemble(b, window.type, row)


def _read_elements(b: Builder, op: vector.TransferRead, window: _Window) -> ir.Value:
    def element(indices: Sequence[ir.Value], inside: ir.Value | None) -> ir.Value:
        (loaded,) = guarded(b, inside, lambda: [b(memref.Load(op.base, indices))], [op.padding])
        return extract(b, loaded, ())

    whole = poison(b, window.type)
    for position in positions(window.shape):
        whole = b(vector.Insert.build(element(*window.element_at(position)), whole, position))
    return whole


@lowering(vector.TransferRead)
def _read(op: vector.TransferRead, b: Rewriter) -> Replacement:
    if not isinstance(op.base.type, ir.MemRefType):
        return None
    window = _Window(b, op)
    read = (_read_rows if window.has_rows else _read_elements)(b, op, window)
    value = window.in_vector_order(read, op.vector_type.element)
    if (holder := vector.enclosing_mask(op)) and holder.passthru:
        return b(arith.Select(window.in_vector_order(holder.mask, ir.i1), value, holder.passthru))
    return value


@lowering(vector.TransferWrite)
def _write(op: vector.TransferWrite, b: Rewriter) -> Replacement:
    if not isinstance(op.base.type, ir.MemRefType):
        return None
    window = _Window(b, op)
    value = _reinterpret(b, op, transposed(b, op.value, [*window.order, *window.inner_dims]), window.type)

    def write_row(row: ir.Value, indices: Sequence[ir.Value], mask: ir.Value | None) -> None:
        if not window.has_contiguous_rows:
            store_lanes(b, op.base, along(b, indices, window.dims[-1]), mask, row)
        else:
            b.insert(vector.MaskedStore(op.base, indices, mask, row) if mask else vector.Store(row, op.base, indices))

    def write_element(element: ir.Value, indices: Sequence[ir.Value], inside: ir.Value | None) -> None:
        if element.type is not window.element:
            element = b(vector.Broadcast(element, window.element))
        guarded(b, inside, lambda: b.insert(memref.Store(element, op.base, indices)).results, ())

    for position in positions(window.shape[:-1] if window.has_rows else window.shape):
        if window.has_rows:
            write_row(extract(b, value, position), *window.row(position))
        else:
            write_element(extract(b, value, position), *window.element_at(position))
    return ()


TRANSFERS = [_read, _write]
