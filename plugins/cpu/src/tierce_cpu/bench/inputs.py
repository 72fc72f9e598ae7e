"""A program's signature in; seeded arguments, and which of them are constants, out."""

import math
import re
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tierce import Error, ir
from tierce.backend.arguments import fill_sizes
from tierce.ir.arrays import dtype_of
from tierce_cpu.calls.general import aligned_bytes
from tierce_cpu.runtime.layouts import ALIGNMENT


def aligned(array: NDArray[Any]) -> NDArray[Any]:
    """A copy that starts on a cache line."""
    copy: NDArray[Any] = np.ndarray(array.shape, array.dtype, aligned_bytes(array.nbytes, ALIGNMENT))
    copy[...] = array
    return copy


def declared_constants(text: str) -> str | None:
    """What a first line such as `// constants: 1, 2` lists."""
    line = re.match(r"//\s*constants:(.*)", text)
    return line[1] if line else None


def parse_positions(listed: str, count: int) -> list[int]:
    """The positions among `count` arguments in a list such as `1, 3-5, 8-`, or `none`."""
    positions: set[int] = set()
    for word in listed.replace(",", " ").split():
        if word == "none":
            continue
        span = _span(word, count)
        if not span or span.stop > count:
            raise Error(f"the constants must be positions below {count}, as in 1,3-5,8-, or none; '{word}' is not")
        positions.update(span)
    return sorted(positions)


def _span(word: str, count: int) -> range | None:
    match = re.fullmatch(r"(?P<first>[0-9]+)(?P<dash>-(?P<last>[0-9]*))?", word)
    if match is None:
        return None
    first = int(match["first"])
    return range(first, int(match["last"] or count - 1) + 1 if match["dash"] else first + 1)


def seeded_arguments(types: Sequence[ir.Type], sizes: Sequence[int], seed: int) -> list[Any]:
    """`sizes` are for the dynamic dimensions, in order; a single one serves for all."""
    shapes = [type.shape if isinstance(type, ir.ShapedType) else () for type in types]
    generator = np.random.default_rng(seed)
    return [_draw(generator, type, shape) for type, shape in zip(types, fill_sizes(shapes, sizes, "--sizes"))]


def _draw(generator: np.random.Generator, type: ir.Type, shape: list[int]) -> Any:
    if isinstance(type, ir.UnrankedTensorType | ir.UnrankedMemRefType):
        raise Error(f"an argument of type {type} has no shape to make values for; give the arguments with --input")
    element = ir.element_type(type)
    if isinstance(element, ir.VectorType):
        shape, element = [*shape, *element.shape], element.element
    dtype = dtype_of(element)
    try:
        if dtype.kind in "iub":
            values: Any = generator.integers(0, 2, shape)  # valid as a mask, and as an index into almost anything
        else:
            # Vectors may be variances, and scaled matrices keep a deep network clear of infinities and subnormals.
            values = generator.random(shape, np.float32)
            values = values + 0.5 if len(shape) < 2 else (2 * values - 1) * math.sqrt(3 / max(1, math.prod(shape[1:])))
        return np.asarray(values, dtype)[()]
    except (MemoryError, ValueError):
        raise Error(f"there is not enough memory for an argument of shape {tuple(shape)}") from None
