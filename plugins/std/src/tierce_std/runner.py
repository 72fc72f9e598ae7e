"""The text that upstream's runner functions print, from numbers and numpy arrays.

The interpreter and the CPU runtime both provide those functions, and neither may import the other.
Bytes that are not UTF-8 are held as surrogate escapes, which `write` turns back into bytes.
"""

from __future__ import annotations

import math
import sys
from collections.abc import Callable, Iterator, Sequence
from itertools import product
from typing import TYPE_CHECKING, Any, NamedTuple, TextIO

if TYPE_CHECKING:
    from numpy.typing import NDArray

READERS = ("printMemref", "verifyMemRef")
"""The prefixes of the functions that take memrefs. They only read them, and keep none."""

PUNCTUATION = {"printNewline": "\n", "printComma": ", ", "printOpen": "( ", "printClose": " )"}
"""What each function without arguments prints."""

ELEMENT_SUFFIXES = {
    "I8": "i8", "I16": "i16", "I32": "i32", "I64": "i64", "Ind": "index", "F16": "f16", "BF16": "bf16",
    "F32": "f32", "F64": "f64", "C32": "complex<f32>", "C64": "complex<f64>",
}  # fmt: skip
"""The element type that ends the name of a `printMemref` or `verifyMemRef` function."""

_TOLERANCES = {"F32": 1e-6, "F64": 1e-12}
_REPORTED_MISMATCHES = 10


class Descriptor(NamedTuple):
    """A memref as the runner functions see it. Offset and strides count elements."""

    address: int
    offset: int
    sizes: Sequence[int]
    strides: Sequence[int]


def format_float(value: float) -> str:
    """As C's `%g`, which keeps the sign of a NaN."""
    value = float(value)
    return "-nan" if math.isnan(value) and math.copysign(1, value) < 0 else f"{value:g}"


def format_unsigned(value: int) -> str:
    return str(int(value) % 2**64)


def format_flops(flops: float) -> str:
    """The line that `printFlops` writes to standard error."""
    return f"{flops / 1e9:f} GFLOPS\n"


def _format_complex(value: complex) -> str:
    return f"({format_float(value.real)},{format_float(value.imag)})"


def _format_character(value: int) -> str:
    return bytes([int(value) % 256]).decode(errors="surrogateescape")


def _format_lanes(lanes: NDArray[Any]) -> str:
    """A vector of floats, which upstream indents by how many dimensions each item has."""
    if not lanes.ndim:
        return format_float(float(lanes))
    first, *rest = [_format_lanes(lanes[i, ...]) for i in range(len(lanes))]
    inner, newline = lanes.ndim - 1, "\n" * (lanes.ndim > 2)
    if not rest:
        return f"({first}{newline})"
    middle = "".join(f"{'  ' * inner}{item}, {newline}" for item in rest[:-1])
    return f"({first}, {newline}{middle}{' ' * inner}{rest[-1]})"


def _element_format(suffix: str) -> Callable[[Any], str]:
    """C++ streams print an 8-bit integer as a character, and upstream's index is unsigned."""
    special: dict[str, Callable[[Any], str]] = {"I8": _format_character, "Ind": format_unsigned}
    by_letter: dict[str, Callable[[Any], str]] = {"I": str, "C": _format_complex, "V": _format_lanes}
    return special.get(suffix) or by_letter.get(suffix[0], format_float)


def _format_items(data: Any, rank: int, depth: int, element: Callable[[Any], str]) -> str:
    if depth == rank:
        return element(data)
    separator = ", " + "\n" * (rank - depth > 1) + " " * (depth + 1)
    return f"[{separator.join(_format_items(item, rank, depth + 1, element) for item in data)}]"


def _format_metadata(memref: Descriptor) -> str:
    sizes, strides = (", ".join(map(str, numbers)) for numbers in (memref.sizes, memref.strides))
    base = hex(memref.address) if memref.address else "0"
    return f"base@ = {base} rank = {len(memref.sizes)} offset = {memref.offset} sizes = [{sizes}] strides = [{strides}]"


def format_shape(memref: Descriptor) -> str:
    """What `printMemrefShapeF32` and its kin print."""
    return f"Unranked Memref {_format_metadata(memref)}\n"


def format_memref(memref: Descriptor, data: NDArray[Any], suffix: str, *, ranked: bool = False) -> str:
    """What `printMemref<suffix>` prints, or with `ranked` what `printMemref1d<suffix>` and its kin do.

    `data` has the memref's shape, and then a vector element's if `suffix` starts with `Vector`.
    """
    rank = len(memref.sizes)
    items = _format_items(data[()], rank, 0, _element_format(suffix))
    header = f"{'' if ranked else 'Unranked '}Memref {_format_metadata(memref)} data = \n"
    return f"{header}{items}\n" if rank else f"{header}[{items}]\n"


def _mismatches(actual: NDArray[Any], expected: NDArray[Any], suffix: str) -> Iterator[tuple[int, ...]]:
    tolerance = _TOLERANCES.get(suffix)
    for point in product(*map(range, actual.shape)):
        one, other = actual[point], expected[point]
        if tolerance is None:
            agree = one == other
        else:
            finite = math.isfinite(one) and math.isfinite(other)
            agree = finite and abs(one - other) <= other.dtype.type(tolerance) * abs(other)
        if not agree:
            yield point


def verify_memrefs(
    actual: Descriptor, actual_data: NDArray[Any], expected: Descriptor, expected_data: NDArray[Any], suffix: str
) -> tuple[int, str]:
    """What `verifyMemRef<suffix>` returns and writes to standard error: -1 if the layouts differ."""
    layouts = {(memref.offset, tuple(memref.sizes), tuple(memref.strides)) for memref in (actual, expected)}
    if len(actual.sizes) != len(expected.sizes) or (actual.sizes and len(layouts) > 1):
        return -1, _format_metadata(actual) + _format_metadata(expected)
    element, points = _element_format(suffix), list(_mismatches(actual_data, expected_data, suffix))
    report = ""
    for point in points[:_REPORTED_MISMATCHES]:
        offset = actual.offset + sum(i * stride for i, stride in zip(point, actual.strides))
        report += f"{element(actual_data[point])} != {element(expected_data[point])} offset = {offset}\n"
    return len(points), report


def write(text: str, stream: TextIO | None = None) -> None:
    """To standard output by default."""
    stream = stream or sys.stdout
    if text.isascii() or not hasattr(stream, "buffer"):
        stream.write(text)
    else:
        stream.flush()
        stream.buffer.write(text.encode(errors="surrogateescape"))
