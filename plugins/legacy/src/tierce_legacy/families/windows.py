"""Old convolutions and poolings, whose layouts no op of today has or whose padding was an attribute."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import NamedTuple

from tierce import ir
from tierce.diagnostics import Error
from tierce.ir import DYNAMIC, AffineDim, AffineMap, Operation, Value
from tierce_legacy.encodings import integers
from tierce_legacy.families.structured import generic, read_named
from tierce_legacy.syntax.parser import form
from tierce_legacy.upgrader import Upgrader, upgrade
from tierce_linalg.dialects import linalg
from tierce_linalg.dialects.linalg.scalars import Scalars
from tierce_std.dialects import arith, indexing, memref, mixed


class _Layout(NamedTuple):
    """A letter for each dimension: batch, channel, filter, and the spatial d, h and w."""

    input: str
    filter: str

    @property
    def output(self) -> str:
        return self.input.replace("c", "f")

    @property
    def spatial(self) -> str:
        return "".join(letter for letter in self.input if letter in "dhw")


_LAYOUTS = {
    "linalg.conv_1d_nwc": _Layout("nwc", "fwc"),
    "linalg.conv_3d_ndhwc": _Layout("ndhwc", "fdhwc"),
    "linalg.conv_1d_input_ncw_filter_wcf": _Layout("ncw", "wcf"),
    "linalg.conv_2d_input_nchw_filter_hwcf": _Layout("nchw", "hwcf"),
    "linalg.conv_3d_input_ncdhw_filter_dhwcf": _Layout("ncdhw", "dhwcf"),
}
_POOLINGS = {"linalg.pooling_max": "max_signed", "linalg.pooling_min": "min_signed", "linalg.pooling_sum": "add"}

form(" ".join(["linalg.conv", *_LAYOUTS, *_POOLINGS]))(read_named)


def _steps(op: Operation, rank: int) -> list[tuple[int, ...]]:
    """The strides and the dilations."""
    steps = [integers(op.attributes[key]) if key in op.attributes else (1,) * rank for key in ("strides", "dilations")]
    if any(len(each) != rank for each in steps):
        raise op.error(f"expects {rank} strides and {rank} dilations")
    return steps


def _padding(op: Operation, rank: int) -> list[tuple[int, int]]:
    flat = integers(op.attributes["padding"]) if "padding" in op.attributes else (0, 0) * rank
    if len(flat) != 2 * rank or min(flat, default=0) < 0:
        raise op.error(f"expects {rank} pairs of padding, none negative")
    return list(zip(flat[::2], flat[1::2]))


def _multiply_add(scalars: Scalars, element: Value, weight: Value, old: Value) -> Value:
    return scalars.apply("add", old, scalars.apply("mul", element, weight))


@upgrade(" ".join(_LAYOUTS))
def _other_layout(op: Operation, upgrader: Upgrader) -> None:
    layout, (input, filter, output) = _LAYOUTS[op.name], op.operands
    loops = [*layout.output, *layout.spatial.upper(), "c"]  # capitals run over the window
    dims = {letter: AffineDim(position) for position, letter in enumerate(loops)}
    steps = zip(layout.spatial, *_steps(op, len(layout.spatial)))
    moving = {letter: dims[letter] * stride + dims[letter.upper()] * dilation for letter, stride, dilation in steps}
    rows = (
        [moving.get(letter, dims[letter]) for letter in layout.input],
        [dims[letter.upper() if letter in moving else letter] for letter in layout.filter],
        [dims[letter] for letter in layout.output],
    )
    maps = [AffineMap.of(len(loops), row) for row in rows]
    upgrader.replace(op, generic([input, filter], output, maps, _multiply_add))


def _known_shape(value: Value) -> list[int]:
    """The static sizes, and those that the op which made the buffer was given as constants."""
    shape, owner = list(value.type.shape), value.owner
    if isinstance(owner, memref.Cast) and isinstance(owner.operands[0].type, ir.MemRefType):
        return list(map(max, shape, _known_shape(owner.operands[0])))
    if isinstance(owner, memref.View | memref.Alloc | memref.Alloca):
        return list(mixed.static_shape(map(mixed.as_size, owner.sizes)))
    return shape


def _fits(op: Operation, layout: _Layout) -> bool:
    """Whether no known size contradicts a layout."""
    shapes = map(_known_shape, op.operands)
    filter, input, output = (dict(zip(*each)) for each in zip((layout.filter, layout.input, layout.output), shapes))
    pairs = (input["n"], output["n"]), (input["c"], filter["c"]), (filter["f"], output["f"])
    if any(DYNAMIC not in pair and pair[0] != pair[1] for pair in pairs):
        return False
    rank = len(layout.spatial)
    return all(
        DYNAMIC in (input[axis], filter[axis], output[axis])
        or (output[axis] - 1) * stride + (filter[axis] - 1) * dilation < input[axis] + sum(padding)
        for axis, stride, dilation, padding in zip(layout.spatial, *_steps(op, rank), _padding(op, rank))
    )


def _padded(upgrader: Upgrader, source: Value, padding: Sequence[tuple[int, int]], value: int | float) -> Value:
    """A copy of a buffer with a border, which is freed after the op being upgraded; or itself, if it needs none."""
    if not any(map(sum, padding)):
        return source
    sizes = indexing.sizes_of(upgrader, source)
    grown = [indexing.total(upgrader, size, sum(pair)) for size, pair in zip(sizes, padding)]
    buffer = upgrader.make(memref.Alloc.build(grown, source.type.element))
    upgrader.insert(linalg.Fill.build(arith.constant(upgrader, value, source.type.element), buffer))
    inside = upgrader.make(memref.SubView.build(buffer, [low for low, _ in padding], sizes))
    upgrader.insert(linalg.Copy.build(source, inside))
    assert upgrader.anchor is not None
    with upgrader.after(upgrader.anchor):
        upgrader.insert(memref.Dealloc(buffer))
    return buffer


@upgrade("linalg.conv")
def _convolution(op: Operation, upgrader: Upgrader) -> None:
    filter, input, output = op.operands
    rank = input.type.rank - 2
    if not 1 <= rank <= 3 or {filter.type.rank, output.type.rank} != {rank + 2}:
        raise upgrader.refuse(op, "on anything but three buffers with the same rank of 3, 4 or 5")
    spatial = "dhw"[-rank:]
    documented, channels_first = _Layout(f"n{spatial}c", f"{spatial}cf"), _Layout(f"nc{spatial}", f"fc{spatial}")
    described = [
        f"{each.filter.upper()} filters on {each.input.upper()} images" for each in (documented, channels_first)
    ]
    layout = documented if _fits(op, documented) else channels_first
    if not _fits(op, layout):
        raise Error(f"the sizes of 'linalg.conv' fit neither {described[0]} nor {described[1]}")
    if layout is channels_first:
        message = f"the sizes of 'linalg.conv' do not fit {described[0]}, so it is read as having {described[1]}"
        upgrader.remarks.append((message, op.location))
    borders = dict(zip(spatial, _padding(op, rank)))
    input = _padded(upgrader, input, [borders.get(letter, (0, 0)) for letter in layout.input], 0)
    cls = upgrader.parser.op_class(f"linalg.conv_{rank}d_{layout.input}_{layout.filter}")
    assert issubclass(cls, linalg.Named)
    new = cls.of([input, filter], output)
    for key, steps in zip(("strides", "dilations"), _steps(op, rank)):
        new.attributes[key] = ir.DenseElementsAttr.of(ir.TensorType((rank,), ir.i64), steps)
    upgrader.replace(op, new)


@upgrade(" ".join(_POOLINGS))
def _pooling(op: Operation, upgrader: Upgrader) -> None:
    """Every dimension has a window, whose size is that of the second operand."""
    function, (input, window, output) = _POOLINGS[op.name], op.operands
    rank, element = input.type.rank, input.type.element
    half = math.inf if isinstance(element, ir.FloatType) else 1 << (element.width - 1)
    neutral = {"add": 0, "max_signed": -half, "min_signed": half - 1}[function]
    input = _padded(upgrader, input, _padding(op, rank), neutral)
    steps = enumerate(zip(*_steps(op, rank)))
    moving = [AffineDim(i) * stride + AffineDim(rank + i) * dilation for i, (stride, dilation) in steps]
    maps = [AffineMap.of(2 * rank, moving), AffineMap.minor_identity(2 * rank, rank)]
    maps.append(AffineMap.projection(2 * rank, range(rank)))

    def pool(scalars: Scalars, value: Value, weight: Value, old: Value) -> Value:
        return scalars.apply(function, old, value)

    upgrader.replace(op, generic([input, window], output, maps, pool))
