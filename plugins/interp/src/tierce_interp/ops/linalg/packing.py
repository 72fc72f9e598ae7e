"""`linalg.pack` and `linalg.unpack`, as a reshape and a transpose."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

from tierce.diagnostics import Error
from tierce_interp import values
from tierce_interp.evaluation import Frame, evaluates
from tierce_interp.values import Shape
from tierce_linalg.dialects import linalg


class _Tiling(NamedTuple):
    padded: list[int]
    """The plain shape in whole tiles."""
    split: list[int]
    """That shape with each tiled axis split in two."""
    order: list[int]
    """The order of those axes once they are packed."""


def _tiling(op: linalg.Relayout, frame: Frame, plain: Shape, packed: Shape) -> _Tiling:
    tiles = dict(zip(op.inner_dims_pos, frame.sizes(op.tiles)))
    if any(tile <= 0 for tile in tiles.values()):
        raise Error(f"needs positive tile sizes, but has {list(tiles.values())}")
    outer_order = list(op.outer_order)
    counts = [packed[outer_order.index(axis)] for axis in range(len(plain))]
    padded = [count * tiles.get(axis, 1) for axis, count in enumerate(counts)]
    fits = all(
        size <= whole if axis in tiles else size == whole for axis, (size, whole) in enumerate(zip(plain, padded))
    )
    if not fits or list(packed[len(plain) :]) != list(tiles.values()):
        shapes = values.spell_shape(plain), list(tiles.values()), values.spell_shape(packed)
        raise Error("has mismatched shapes: {} in tiles of {} is not {}".format(*shapes))
    split: list[int] = []
    starts = []
    for axis, count in enumerate(counts):
        starts.append(len(split))
        split += [count, tiles[axis]] if axis in tiles else [count]
    return _Tiling(padded, split, [starts[axis] for axis in outer_order] + [starts[axis] + 1 for axis in tiles])


@evaluates("linalg.pack")
def _pack(op: linalg.Pack, frame: Frame) -> Any:
    source = frame.contents(op.source)
    padded, split, order = _tiling(op, frame, source.shape, frame.shape(op.dest))
    if tuple(padded) != source.shape:
        if op.padding_value is None:
            raise Error(
                f"has no padding value, but its tiles do not divide the shape {values.spell_shape(source.shape)}"
            )
        padding = values.broadcast(frame.array(op.padding_value), padded)
        source = values.replace(padding, tuple(map(slice, source.shape)), source)
    return frame.deliver(op.dest, values.transpose(values.reshape(source, split), order))


@evaluates("linalg.unpack")
def _unpack(op: linalg.UnPack, frame: Frame) -> Any:
    source, plain = frame.contents(op.source), frame.shape(op.dest)
    padded, _, order = _tiling(op, frame, plain, source.shape)
    whole = values.reshape(values.transpose(source, np.argsort(order).tolist()), padded)
    return frame.deliver(op.dest, values.take(whole, tuple(map(slice, plain))))
