"""A function in; seeded lists of arguments out, of which a caller keeps those that the function accepts."""

import math
from collections.abc import Iterator, Sequence
from itertools import cycle
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tierce import Error, ir
from tierce.backend.arguments import fill_sizes
from tierce.declare.functions import FunctionLike
from tierce.ir.arrays import dtype_of

_SIZES = (7, 19, 1, 4)
_UNRANKED = (ir.DYNAMIC, ir.DYNAMIC)
_SPECIALS = (-0.0, np.nan, np.inf, -np.inf, 0.0)
_POISONOUS = ("fptosi", "fptoui", "shl", "shr")
_ATTEMPTS = 36
_NARROWEST_NUMBER = 5
"""Integers of fewer bits cannot hold all that is drawn, and get only 0 and 1."""


def _may_give_poison(root: ir.Operation) -> bool:
    """Whether extreme inputs could give results that a pass is free to change."""
    return any(
        op.name.partition(".")[2].startswith(_POISONOUS)
        or getattr(op, "fastmath", None)
        or getattr(op, "overflow_flags", None)
        for op in root.walk()
    )


def _shape_of(type: ir.Type) -> tuple[int, ...]:
    if isinstance(type, ir.UnrankedTensorType | ir.UnrankedMemRefType):
        return _UNRANKED
    return type.shape + _shape_of(type.element) if isinstance(type, ir.ShapedType) else ()


def candidates(function: FunctionLike, sizes: Sequence[int] = (), seed: int = 0) -> Iterator[list[Any]]:
    """Every third has corner values. Later ones are tamer, for functions that use their integers as indices.

    `sizes` are for the dynamic dimensions, in order; a single one serves for all.
    """
    types = function.signature.inputs
    shapes = [_shape_of(type) for type in types]
    dynamic = sum(shape.count(ir.DYNAMIC) for shape in shapes)
    static = sorted({size for shape in shapes for size in shape} - {ir.DYNAMIC})
    is_fragile = _may_give_poison(function.parent_op or function)
    for attempt, size in zip(range(_ATTEMPTS if types else 1), cycle([*_SIZES, *static])):
        generator = np.random.default_rng([seed, attempt])
        # Unequal sizes come first, as they show a mix-up of dimensions, but most programs need some to be equal.
        chosen = sizes or ([size] * dynamic if attempt else range(3, 3 + 2 * dynamic, 2))
        integers = _integers_for(attempt, is_fragile)
        first_corner = attempt // 3 if attempt % 3 == 2 and not is_fragile else None
        arguments = []
        for type, fixed in zip(types, fill_sizes(shapes, chosen, "--size")):
            element = ir.element_type(ir.element_type(type))
            try:
                array = _draw(generator, element, fixed, integers)
            except (MemoryError, ValueError):
                raise Error(f"there is not enough memory for an argument of {type}", function.location) from None
            except Error as error:
                raise Error(f"cannot make an argument of {type}: {error.message}", function.location) from None
            if first_corner is not None and array.size:
                _plant_corners(generator, array, _corners(element), first_corner)
            arguments.append(array[()] if element is type else array)
        yield arguments


def _integers_for(attempt: int, is_fragile: bool) -> range:
    if attempt < 4 and not is_fragile:
        return range(-9, 10)
    return range(5) if attempt < 8 else range(attempt % 2, 2)


def _draw(generator: np.random.Generator, element: ir.Type, shape: list[int], integers: range) -> NDArray[Any]:
    dtype = dtype_of(element)
    if isinstance(element, ir.IntegerType | ir.IndexType):
        if element.width < _NARROWEST_NUMBER:
            integers = range(min(2, 1 << element.width))
        array = np.asarray(generator.integers(integers.start, integers.stop, shape)).astype(dtype)
        return np.asarray(array & dtype.type((1 << element.width) - 1)) if dtype.kind == "u" else array
    parts = generator.standard_normal((2, *shape))
    # Vectors may be variances, and scaled matrices keep a deep network clear of infinities.
    is_positive = integers.start >= 0 and len(shape) < 2
    parts = abs(parts) + 0.25 if is_positive else parts / np.sqrt(math.prod(shape[1:]) or 1)
    return np.asarray(parts[0] + 1j * parts[1] if dtype.kind == "c" else parts[0]).astype(dtype)


def _corners(element: ir.Type) -> Sequence[float]:
    if not isinstance(element, ir.IntegerType | ir.IndexType):
        return _SPECIALS
    if dtype_of(element).kind == "u":
        return 0, (1 << element.width) - 1
    if element is ir.index or element.width < _NARROWEST_NUMBER:
        return 0, min(1, element.width)
    top = 1 << element.width - 1
    return -top, top - 1, -1, 0


def _plant_corners(generator: np.random.Generator, array: NDArray[Any], corners: Sequence[float], first: int) -> None:
    """At most half of the array is overwritten. `first` moves on with the attempts, so a scalar gets each in turn."""
    places = generator.integers(0, array.size, min(len(corners), (array.size + 1) // 2))
    array.reshape(-1)[places] = np.roll(np.array(corners, array.dtype), -first)[: len(places)]
