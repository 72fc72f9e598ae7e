"""Where tensors live: allocations, the paths of slices and reshapes into them, and when two of those overlap."""

from __future__ import annotations

from collections.abc import Hashable, Iterable
from typing import NamedTuple

from tierce import ir


class Box(NamedTuple):
    """A slice. Each entry is an int, or a key that is equal for values that are sure to be."""

    offsets: tuple[Hashable, ...]
    sizes: tuple[Hashable, ...]
    strides: tuple[Hashable, ...]
    dropped: frozenset[int]

    def is_apart_from(self, other: Box) -> bool:
        return self._ends_before(other) or other._ends_before(self)

    def _ends_before(self, other: Box) -> bool:
        """Whether, in some dimension, this box is known to end before the other starts."""
        dimensions = zip(self.offsets, self.sizes, self.strides, other.offsets, other.strides, strict=True)
        for offset, size, stride, start, direction in dimensions:
            if not (isinstance(offset, int) and isinstance(size, int) and isinstance(stride, int)):
                continue
            forwards = isinstance(direction, int) and min(stride, direction) > 0
            if forwards and isinstance(start, int) and offset + (size - 1) * stride < start:
                return True
        return False


class Reshaped(NamedTuple):
    """A reshape. `after` is the new shape where that identifies it, and otherwise a key of its own."""

    before: tuple[int, ...] | None
    after: Hashable


Path = tuple[Box | Reshaped, ...]


class Part(NamedTuple):
    """The part of a tensor that is read: what lies `within` a box, or else all but some holes."""

    within: Box | None = None
    hole: Box | None = None
    more_holes: Part | None = None

    def has_hole(self, box: object) -> bool:
        part: Part | None = self
        while part and part.hole != box:
            part = part.more_holes
        return part is not None


class Read(NamedTuple):
    """An operand whose elements an op needs. `time` is the op's number in program order."""

    time: int
    position: int
    part: Part


class Root:
    """An allocation, as the code of one scope sees it.

    A scope is a block that may run many times. It writes only its own roots, so that no iteration disturbs another.
    """

    __slots__ = ("fresh", "reads", "scope", "written")

    def __init__(self, scope: ir.Block | None, fresh: bool = False) -> None:
        self.scope = scope
        """None if nothing may write here."""
        self.fresh = fresh
        """Whether this function allocated it, and so may give it away."""
        self.written = False
        self.reads: list[tuple[Path, Read]] = []


class Place(NamedTuple):
    """What some slices and reshapes, in order, make of an allocation."""

    root: Root
    path: Path = ()


def paths_overlap(one: Path, other: Path) -> bool:
    for step, other_step in zip(one, other, strict=False):
        if step != other_step:
            return not (isinstance(step, Box) and isinstance(other_step, Box) and step.is_apart_from(other_step))
    return True


def disturbs(written: Path, path: Path, part: Part) -> bool:
    """Whether a write at one path may change a part of the tensor at another."""
    if part.within:
        return paths_overlap(written, (*path, part.within))
    depth = len(path)
    if part.hole and len(written) > depth and written[:depth] == path and part.has_hole(written[depth]):
        return False
    return paths_overlap(written, path)


def _reshaped(path: Path, before: tuple[int, ...] | None, after: tuple[int, ...] | None, key: object) -> Path:
    """A path with one more reshape. Two in a row count as one, and as none if they come back to the same shape."""
    if path and isinstance(last := path[-1], Reshaped):
        path, before = path[:-1], last.before
    # The number of elements is fixed, so it settles one dynamic size.
    if after is None or after.count(ir.DYNAMIC) > 1:
        return (*path, Reshaped(before, key))
    return path if after == before else (*path, Reshaped(before, after))


class Buffer(NamedTuple):
    """The memref that holds a tensor. Its first place identifies it; any others are where else it may lie."""

    memref: ir.Value
    places: tuple[Place, ...]

    def sliced(self, memref: ir.Value, box: Box) -> Buffer:
        return Buffer(memref, tuple([Place(root, (*path, box)) for root, path in self.places]))

    def reshaped(self, memref: ir.Value) -> Buffer:
        before, after = (getattr(each.type, "shape", None) for each in (self.memref, memref))
        return Buffer(
            memref, tuple([Place(root, _reshaped(path, before, after, memref)) for root, path in self.places])
        )

    def is_same(self, other: Buffer) -> bool:
        return self.places[0] == other.places[0]

    def overlaps(self, others: Iterable[Buffer]) -> bool:
        places = (place for other in others for place in other.places)
        return any(root is own and paths_overlap(path, mine) for root, path in places for own, mine in self.places)

    @property
    def is_whole_allocation(self) -> bool:
        """Whether this is all of something that the function allocated, with the identity layout."""
        whole = all(root.fresh and not any(isinstance(step, Box) for step in path) for root, path in self.places)
        return whole and getattr(self.memref.type, "layout", None) is None

    def freeze(self) -> None:
        """Forbid all further writes, as the memory can now be reached in ways that are not tracked."""
        for root, _ in self.places:
            root.scope, root.fresh = None, False
