"""The versions of a dispatch's kernel, and the tests on the host that pick one where sizes are dynamic.

Vectors need sizes that are multiples of their length, the best tiles depend on how much work there is, and indices
of 32 bits are far quicker than wider ones. The last version takes any sizes.
"""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

from tierce import ir
from tierce.ir import Value
from tierce_gpu.schedule.code.indices import Index, volume
from tierce_gpu.schedule.code.layouts import Assumptions, Layouts, Storage
from tierce_gpu.schedule.code.writer import Guard, Writer
from tierce_gpu.schedule.dispatches import Dispatch
from tierce_gpu.schedule.model import FEWEST_REGISTERS
from tierce_std.dialects import affine

_NARROW_ELEMENTS = 2**31 - 2**20
_MANY_RESULTS, _LONG_ROW = 1 << 20, 1024
_LARGE_EXTENT, _LEAST_EXTENT = 2048, 16


class Version(NamedTuple):
    guard: Guard
    layouts: Layouts
    word: ir.Type


def versions(dispatch: Dispatch, storage: Storage) -> list[Version]:
    """The first whose guard holds is to be launched."""
    host, plain, root = Writer(storage.b), Layouts(storage), dispatch.root
    model = dispatch.model
    counts = list(dict.fromkeys(_counts(dispatch, plain)))
    fits = all(count.low <= _NARROW_ELEMENTS for count in counts)
    word = ir.i32 if fits and not any(op.walk(affine.Apply) for op in dispatch.generics) else ir.index
    narrow = host.holds(*(count * -1 + _NARROW_ELEMENTS for count in counts)) if word is ir.i32 else ()
    multiples = storage.multiples([*dispatch.arrays, *(root.results or root.inits)], model) if model.lanes > 1 else {}
    aligned = tuple(_is_aligned(host, plain.index(value, signed=True), number) for value, number in multiples.items())
    large, floors = _is_large(dispatch, plain, host) if model.registers > FEWEST_REGISTERS else ((), {})
    typical, found = _large_extent(dispatch, plain), []
    if aligned and large:
        found.append(Version(narrow + aligned + large, Layouts(storage, Assumptions(multiples, floors, typical)), word))
    if aligned:
        found.append(Version(narrow + aligned, Layouts(storage, Assumptions(multiples)), word))
    if large:
        found.append(Version(narrow + large, Layouts(storage, Assumptions({}, floors, typical)), word))
    return [*found, Version((), plain, ir.index if narrow else word)]


def _large_extent(dispatch: Dispatch, layouts: Layouts) -> int:
    """What to take each dynamic size for, so that there are well over `_MANY_RESULTS`."""
    extents = layouts.extents(dispatch.root, dispatch.loops)
    known, unknown = volume(each for each in extents if not each.terms), sum(bool(each.terms) for each in extents)
    return max(_LARGE_EXTENT, 8 * _MANY_RESULTS // max(known.constant, 1)) if unknown == 1 else _LARGE_EXTENT


def _counts(dispatch: Dispatch, layouts: Layouts) -> Iterator[Index]:
    """What indices count up to."""
    results = (value for op in dispatch.members if isinstance(op, ir.Operation) for value in op.results)
    for value in (*dispatch.arrays, *results, *(dispatch.root.results or dispatch.root.inits)):
        is_view = isinstance(value.type, ir.MemRefType)
        yield volume(layouts.shape(layouts.storage.buffer(value).buffer if is_view else value))
    for op in dispatch.generics:
        yield volume(layouts.extents(op, op.reduction_dims))


def _is_aligned(host: Writer, size: Index, number: int) -> Value:
    rest, wanted = (size, 1) if number == 1 else (size.wrapped(number), 0)
    return host.compare("eq", host.number(rest), host.number(wanted))


def _is_large(dispatch: Dispatch, layouts: Layouts, host: Writer) -> tuple[Guard, dict[Value, int]]:
    """Whether there is much work, and what some sizes then are at least. No test if it would change nothing."""
    root = dispatch.root
    if dispatch.kind == "rows":
        op = dispatch.anchors[-1].op
        length = volume(layouts.extents(op, op.reduction_dims))
        return (host.holds(length - _LONG_ROW) if length.terms else ()), {}
    extents = layouts.extents(root, dispatch.loops)
    if not volume(extents).terms or (len(extents) < 2 and not dispatch.anchors):
        return (), {}
    # A thread's tile can move back from a ragged edge only if the loop is known to be longer than the tile.
    inner = dispatch.loops[-3:-1] if dispatch.kind == "tiles" else []
    sizes = [size for loop in inner if not isinstance(size := layouts.storage.extents[root][loop], int)]
    margins = [volume(extents) - _MANY_RESULTS, *(layouts.index(size) - _LEAST_EXTENT for size in sizes)]
    return host.holds(*margins), dict.fromkeys(sizes, _LEAST_EXTENT)
