"""Checks the Python values given to a compiled function against its signature. It imports numpy."""

from __future__ import annotations

import numbers
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import cycle
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tierce import ir
from tierce.backend import EntryPoint, dlpack
from tierce.diagnostics import Error
from tierce.ir.arrays import dtype_of
from tierce.ir.attributes import fits_integer


def check_arguments(entry: EntryPoint, given: Sequence[Any]) -> list[Any]:
    """The arguments of a call, which are those not in `entry.constants`, each as `check_argument` gives it."""
    positions = [i for i in range(len(entry.signature.inputs)) if i not in entry.constants]
    if len(given) != len(positions):
        besides = " besides its constants" if entry.constants else ""
        counted = f"{len(positions)} argument{'s' * (len(positions) != 1)}"
        raise Error(f"@{entry.name} takes {counted}{besides}, but was given {len(given)}", entry.location)
    return [check_argument(entry, position, value) for position, value in zip(positions, given, strict=True)]


def check_argument(entry: EntryPoint, position: int, value: Any) -> Any:
    """A numpy scalar of the right dtype, or an array of the right dtype and shape with any strides.

    The array for a memref shares the caller's memory. It may be read-only, so pass it through `writable`.
    """
    type = entry.signature.inputs[position]
    try:
        return _scalar(value, type) if ir.element_type(type) is type else _array(value, type)
    except Error as error:
        raise Error(f"argument {position} of @{entry.name} is {type}, but {error.message}", entry.location) from None


@contextmanager
def writable(entry: EntryPoint, position: int, array: NDArray[Any], contiguous: bool) -> Iterator[NDArray[Any]]:
    """An array that a call may write in place of a memref argument, whose changes reach the caller's.

    A read-only array will do for a memref that the call leaves as it was.
    """
    flags = array.flags
    if flags.writeable and flags.aligned and (flags.c_contiguous or not contiguous):
        yield array
        return
    copy = np.array(array, order="C")
    yield copy
    copy_back(entry, position, copy, array)


def copy_back(entry: EntryPoint, position: int, copy: NDArray[Any], array: NDArray[Any]) -> None:
    if array.flags.writeable:
        array[...] = copy
    elif copy.tobytes() != array.tobytes():
        raise Error(f"@{entry.name} writes to argument {position}, but the array is read-only", entry.location)


def written_positions(signature: ir.FunctionType) -> list[int]:
    """The arguments that a call may write, which are the memrefs."""
    return [i for i, type in enumerate(signature.inputs) if isinstance(type, ir.AnyMemRefType)]


def fill_sizes(shapes: Sequence[Sequence[int]], sizes: Sequence[int], flag: str) -> list[list[int]]:
    """Shapes for made-up arguments. `sizes` are for the dynamic dimensions, in order; a single one serves for all."""
    dynamic = sum(size == ir.DYNAMIC for shape in shapes for size in shape)
    if len(sizes) != dynamic and (len(sizes) != 1 or not dynamic):
        raise Error(f"the arguments have {dynamic} dynamic dimensions, but {flag} gives {len(sizes)} sizes")
    chosen = cycle(sizes)
    return [[next(chosen) if size == ir.DYNAMIC else size for size in shape] for shape in shapes]


def _scalar(value: Any, type: ir.Type) -> Any:
    dtype = dtype_of(type)
    if hasattr(value, "__dlpack__") and getattr(value, "ndim", None) == 0:
        value = (value if isinstance(value, np.ndarray) else _view(value))[()]
    if isinstance(type, ir.IntegerType | ir.IndexType) and isinstance(value, numbers.Integral | np.bool_):
        if not fits_integer(int(value), type):
            raise Error(f"{value} does not fit in it")
        return dtype.type(ir.wrap_integer(int(value), type))
    numeric = isinstance(value, numbers.Real if isinstance(type, ir.FloatType) else numbers.Complex)
    if isinstance(type, ir.FloatType | ir.ComplexType) and (numeric or isinstance(value, dtype.type)):
        if isinstance(value, int) and value.bit_length() >= sys.float_info.max_exp:
            raise Error("the integer is too large for any float")
        with np.errstate(over="ignore"):
            return dtype.type(float(value) if isinstance(value, int) else value)
    raise Error(f"was given {_describe(value)}")


def _array(value: Any, type: ir.Type) -> NDArray[Any]:
    element = ir.element_type(type)
    lanes = element.shape if isinstance(element, ir.VectorType) else ()
    dtype = dtype_of(ir.element_type(element))
    in_place = isinstance(type, ir.AnyMemRefType)
    if "numpy.ma" in sys.modules and isinstance(value, np.ma.MaskedArray):  # it is slow to import
        raise Error("was given a masked array, whose mask would be ignored; pass its .filled(...)")
    if isinstance(value, np.ndarray | np.generic):
        array = np.asarray(value)
    elif hasattr(value, "__dlpack__"):
        array = _view(value)
    elif isinstance(type, ir.TensorType) and type.rank == 0:
        array = np.asarray(_scalar(value, element))
    else:
        raise Error(f"was given {_describe(value)}, not an array")
    signless = isinstance(element, ir.IntegerType) and not element.signedness
    if signless and array.dtype.kind == "u" and array.dtype.itemsize == dtype.itemsize and element is not ir.i1:
        array = array.view(dtype.newbyteorder(array.dtype.byteorder))
    if not array.dtype.isnative and not in_place:
        array = array.astype(array.dtype.newbyteorder("="))
    if array.dtype != dtype:
        raise Error(f"the array's dtype is {array.dtype}, not {dtype}")
    if isinstance(type, ir.ShapedType) and not ir.compatible_shapes(array.shape, type.shape + lanes):
        raise Error(f"the array's shape is {array.shape}")
    return array


def _view(value: Any) -> NDArray[Any]:
    try:
        return dlpack.view_of(value)
    except (BufferError, RuntimeError, TypeError, ValueError) as error:
        raise Error(f"{_describe(value)} cannot be read as an array in main memory: {error}") from None


def _describe(value: Any) -> str:
    return f"an array of shape {value.shape}" if isinstance(value, np.ndarray) else f"a {type(value).__name__}"
