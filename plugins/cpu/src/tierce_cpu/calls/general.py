"""The general call path: any arguments that fit the signature in, arrays just as native code wants them out."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tierce import Error, ir
from tierce.backend import EntryPoint
from tierce.backend.arguments import check_arguments, copy_back
from tierce.ir.arrays import dtype_of
from tierce_cpu.calls.signature import (
    alignment_of,
    is_converted,
    is_scalar,
    item_dtype,
    lanes_of,
    layout_of,
    spare_bits,
)
from tierce_cpu.runtime.layouts import ALIGNMENT


def call(entry: EntryPoint, native: Callable[..., Any], given: Sequence[Any]) -> Any:
    """Check the arguments, call `native` on them or on copies that fit it, and write those copies back."""
    types = entry.signature.inputs
    positions = [position for position in range(len(types)) if position not in entry.constants]
    values = dict(zip(positions, check_arguments(entry, given)))
    memrefs = [position for position in positions if isinstance(types[position], ir.AnyMemRefType)]
    passed, copies = _arrange(entry, values, memrefs)
    _refuse_split_aliases(entry, memrefs, values, passed, copies)
    try:
        returned = native(*passed.values())
    finally:
        for position, copy in copies.items():
            copy_back(entry, position, _from_items(copy, types[position]), values[position])
    results = entry.signature.results
    if len(results) > 1:
        return tuple(map(_from_items, returned, results))
    return _from_items(returned, results[0]) if results else None


def _arrange(entry: EntryPoint, values: dict[int, Any], memrefs: list[int]) -> tuple[dict[int, Any], dict[int, Any]]:
    """By position: what to pass, and those among that which are copies of memrefs."""
    types, passed, copies = entry.signature.inputs, dict(values), dict[int, Any]()
    for position, array in values.items():
        type = types[position]
        if is_scalar(type):
            continue
        items = passed[position] = to_items(array, type)
        # A tensor is a value, which writes to a memref must not change.
        exposed = position not in memrefs and any(np.may_share_memory(array, values[each]) for each in memrefs)
        if not exposed and fits(items, type):
            continue
        twins = [each for each in copies if types[each] is type and _same_view(values[each], array)]
        passed[position] = copies[twins[0]] if twins else lay_out(entry, position, items, aligned_bytes)
        if position in memrefs and not twins:
            copies[position] = passed[position]
    return passed, copies


def to_items(array: NDArray[Any], type: ir.Type) -> NDArray[Any]:
    """The array with the dtype that native code sees. It is a view if that can be."""
    if spare := spare_bits(type):
        return np.asarray(array & array.dtype.type((1 << 8 * array.itemsize - spare) - 1))
    if isinstance(ir.element_type(type), ir.VectorType):
        shape = array.shape[: array.ndim - len(lanes_of(type))]
        return np.ascontiguousarray(array).reshape(-1).view(item_dtype(type)).reshape(shape)
    return array


def _from_items(items: Any, type: ir.Type) -> Any:
    element = ir.element_type(type)
    if spare := spare_bits(type):
        return np.asarray(items << spare >> spare)
    if isinstance(element, ir.VectorType):
        flat = np.ascontiguousarray(items).reshape(-1)
        return flat.view(dtype_of(element.element)).reshape(items.shape + element.shape)
    return items


def fits(items: NDArray[Any], type: ir.Type) -> bool:
    in_place, layout = isinstance(type, ir.AnyMemRefType), layout_of(type)
    if (in_place and (is_converted(type) or not items.flags.writeable)) or items.ctypes.data % alignment_of(type):
        return False
    if layout is None:
        return items.flags.c_contiguous
    return all(
        size <= 1 or (found % items.itemsize == 0 if wanted == ir.DYNAMIC else found == wanted * items.itemsize)
        for size, found, wanted in zip(items.shape, items.strides, layout.strides)
    )


def aligned_bytes(size: int, alignment: int) -> NDArray[np.uint8]:
    spacious = np.empty(size + alignment, np.uint8)
    return spacious[-spacious.ctypes.data % alignment :][:size]


def lay_out(entry: EntryPoint, position: int, items: NDArray[Any], allocate: Callable[[int, int], Any]) -> NDArray[Any]:
    """A copy of an argument with the strides and offset of its type, in a buffer from `allocate(size, alignment)`."""
    type = entry.signature.inputs[position]
    layout = layout_of(type) or ir.StridedLayout((ir.DYNAMIC,) * items.ndim)
    strides = list(layout.strides)
    known = [axis for axis, stride in enumerate(strides) if stride != ir.DYNAMIC and items.size]
    span = 1 + sum((items.shape[axis] - 1) * abs(strides[axis]) for axis in known)
    for axis in reversed(range(items.ndim)):
        if strides[axis] == ir.DYNAMIC:
            strides[axis], span = span, span * max(1, items.shape[axis])
    start = max(layout.offset, sum((1 - items.shape[axis]) * min(0, strides[axis]) for axis in known))
    size = items.itemsize
    buffer = allocate((start + span) * size, max(ALIGNMENT, alignment_of(type)))
    copy: NDArray[Any] = np.ndarray(items.shape, items.dtype, buffer, start * size, [each * size for each in strides])
    copy[...] = items
    if _may_overlap(items.shape, strides) and copy.tobytes() != items.tobytes():
        reason = "the array's elements differ where that layout has them in one place"
        raise Error(f"argument {position} of @{entry.name} is {type}, but {reason}", entry.location)
    return copy


def _may_overlap(shape: Sequence[int], strides: Sequence[int]) -> bool:
    """Whether a stride fails to step over all that the shorter ones reach."""
    reach = 0
    for stride, size in sorted(zip(map(abs, strides), shape)):
        if size > 1 and stride <= reach:
            return True
        reach += stride * max(size - 1, 0)
    return False


def _same_view(one: NDArray[Any], other: NDArray[Any]) -> bool:
    return (one.ctypes.data, one.shape, one.strides) == (other.ctypes.data, other.shape, other.strides)


def _refuse_split_aliases(
    entry: EntryPoint, memrefs: list[int], values: dict[int, Any], passed: dict[int, Any], copies: dict[int, Any]
) -> None:
    """A copy would not see what is written through another argument."""
    for one in copies:
        for other in memrefs:
            writable = values[one].flags.writeable or values[other].flags.writeable
            if writable and passed[one] is not passed[other] and np.shares_memory(values[one], values[other]):
                reason = f"argument {one} is not laid out as {entry.signature.inputs[one]}"
                raise Error(f"arguments {one} and {other} of @{entry.name} overlap, and {reason}", entry.location)
