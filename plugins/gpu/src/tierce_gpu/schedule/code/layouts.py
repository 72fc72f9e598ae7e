"""The sizes of a dispatch's tensors as indices, and where the elements of those in memory lie."""

from __future__ import annotations

import math
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

from tierce import ir
from tierce.ir import Value
from tierce.rewrite import Builder
from tierce_gpu.schedule.code.indices import Index, as_index, linearize, unknown, volume
from tierce_gpu.schedule.model import Model
from tierce_linalg.dialects import linalg
from tierce_linalg.transforms.graph.groups import NOMINAL_EXTENT
from tierce_std.dialects import indexing, memref
from tierce_std.dialects.mixed import Size, as_size, as_value
from tierce_std.transforms.memref.flattening import flatten
from tierce_tensor.dialects import bufferization


class _Strided(NamedTuple):
    buffer: Value
    offset: Size
    strides: list[Size]


class Storage:
    """What the host knows, which all the versions of a kernel share. Ops that ask are inserted by `b`."""

    def __init__(self, b: Builder, generics: Iterable[linalg.Generic]) -> None:
        self.b = b
        self.extents: dict[linalg.Generic, list[Size]] = {}
        self._sizes: dict[tuple[Value, int], Size] = {}
        self._buffers: dict[Value, _Strided] = {}
        self.allocations: dict[Value, Value] = {}
        for op in generics:
            self.extents[op] = [self._extent(op, sources) for sources in linalg.loop_sources(op.indexing_maps)]

    def _extent(self, op: linalg.Generic, sources: Sequence[tuple[int, int]]) -> Size:
        """The checks ahead of the op have made sure that these dimensions agree, so one value serves for all."""
        first = len(op.inputs)
        dims = [(op.results[i - first], dim) for i, dim in sources if i >= first and op.results]
        dims += [(op.operands[i], dim) for i, dim in sources]
        known = [size for value, dim in dims if (size := value.type.shape[dim]) != ir.DYNAMIC]
        known += [self._sizes[each] for each in dims if each in self._sizes]
        extent: Size = known[0] if known else self.size(op.operands[sources[0][0]], sources[0][1])
        for each in dims:
            self._sizes.setdefault(each, extent)
        return extent

    def size(self, value: Value, dim: int) -> Size:
        if (value, dim) not in self._sizes:
            self._sizes[value, dim] = as_size(indexing.dim(self.b, value, dim))
        return self._sizes[value, dim]

    def sizes(self, value: Value) -> list[Size]:
        return [self.size(value, dim) for dim in range(value.type.rank)]

    def allocate(self, value: Value) -> None:
        """Give a tensor that the dispatch computes a buffer."""
        sizes = zip(self.sizes(value), value.type.shape)
        dynamic = [as_value(self.b, size) for size, extent in sizes if extent == ir.DYNAMIC]
        type = ir.MemRefType(value.type.shape, value.type.element)
        self.allocations[value] = self.b.insert(memref.Alloc(dynamic, [], 64, type)).result

    def buffer(self, value: Value) -> _Strided:
        if value not in self._buffers:
            view = self.allocations.get(value, value)
            if isinstance(view.type, ir.TensorType):
                type = ir.MemRefType(view.type.shape, view.type.element)
                view = self.b.insert(bufferization.ToBuffer(view, True, type)).result
            self._buffers[value] = (
                _Strided(*flatten(self.b, view)) if view is value else _Strided(self._flat(view), 0, [])
            )
        return self._buffers[value]

    def _flat(self, view: Value) -> Value:
        if view.type.rank == 0:
            return self.b(memref.ExpandShape.build(view, [], [1]))
        return view if view.type.rank == 1 else self.b(memref.CollapseShape.build(view, [list(range(view.type.rank))]))

    def multiples(self, values: Iterable[Value], model: Model) -> dict[Value, int]:
        """What would let these be accessed in vectors: each dynamic value with a number that divides it, or 1 for 1."""
        found: dict[Value, int] = {}
        for value in values:
            aligned, unit = self.sizes(value)[-1:], []
            if isinstance(value.type, ir.MemRefType):
                _, offset, strides = self.buffer(value)
                aligned, unit = [*aligned, offset, *strides[:-1]], strides[-1:]
            multiple = max(model.lanes_of(value.type.element), 4)
            found |= {size: max(multiple, found.get(size, 0)) for size in aligned if not isinstance(size, int)}
            found |= {size: 1 for size in unit if not isinstance(size, int)}
        return found


class Assumptions(NamedTuple):
    """What one version of a kernel takes dynamic sizes and strides to be."""

    multiples: Mapping[Value, int] = {}
    """As `Storage.multiples` gives them."""
    floors: Mapping[Value, int] = {}
    typical: int = NOMINAL_EXTENT


class Layouts:
    """The same as indices, for one version of the kernel."""

    def __init__(self, storage: Storage, assumed: Assumptions | None = None) -> None:
        self.storage, self.assumed = storage, assumed or Assumptions()
        self._atoms: dict[tuple[Value, bool], Index] = {}
        self._shapes: dict[Value, list[Index]] = {}

    def index(self, size: Size, signed: bool = False) -> Index:
        if isinstance(size := as_size(size), int):
            return as_index(size)
        if self.assumed.multiples.get(size) == 1:
            return as_index(1)
        if (size, signed) not in self._atoms:
            low = -math.inf if signed else self.assumed.floors.get(size, 0)
            multiple = self.assumed.multiples.get(size, 1)
            self._atoms[size, signed] = unknown(size, low, multiple=multiple, typical=self.assumed.typical)
        return self._atoms[size, signed]

    def shape(self, value: Value) -> list[Index]:
        if value not in self._shapes:
            self._shapes[value] = [self.index(size) for size in self.storage.sizes(value)]
        return self._shapes[value]

    def extents(self, op: linalg.Generic, loops: Iterable[int] | None = None) -> list[Index]:
        sizes = self.storage.extents[op]
        return [self.index(sizes[loop]) for loop in (range(len(sizes)) if loops is None else loops)]

    def count(self, value: Value) -> int:
        """About how many elements."""
        return volume(self.shape(value)).typical

    def address(self, value: Value, position: Sequence[Index]) -> Index:
        if isinstance(value.type, ir.TensorType):
            return linearize(position, self.shape(value))
        _, offset, strides = self.storage.buffer(value)
        total = self.index(offset, signed=True)
        for index, stride in zip(position, strides):
            total += index * self.index(stride, signed=True)
        return total
