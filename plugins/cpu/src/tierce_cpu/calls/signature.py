"""How each type of a signature looks to native code: a `Parameter` record and a place among the words."""

from __future__ import annotations

import ctypes
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from tierce import Error, ir
from tierce_cpu.runtime.layouts import C_CONTIGUOUS, MAX_RANK, WORD, WRITEABLE, Kind, Parameter

if TYPE_CHECKING:
    import numpy as np

Unranked = ir.UnrankedTensorType | ir.UnrankedMemRefType


def is_scalar(type: ir.Type) -> bool:
    return ir.element_type(type) is type


def lanes_of(type: ir.Type) -> tuple[int, ...]:
    """The shape of the elements of a container of vectors."""
    element = ir.element_type(type)
    return element.shape if isinstance(element, ir.VectorType) else ()


def spare_bits(type: ir.Type) -> int:
    """How much narrower than its dtype the integer in an array is. Native code keeps those bits zero."""
    element = ir.element_type(type)
    narrow = isinstance(element, ir.IntegerType) and element is not ir.i1 and not is_scalar(type)
    return 8 * item_dtype(type).itemsize - ir.bit_width(element) if narrow else 0


def is_converted(type: ir.Type) -> bool:
    """Whether native code holds the elements of an array otherwise than the caller does."""
    return bool(spare_bits(type)) or isinstance(ir.element_type(type), ir.VectorType)


def item_dtype(type: ir.Type) -> np.dtype[Any]:
    """The dtype that native code sees, in which a vector element is opaque bytes."""
    import numpy as np

    from tierce.ir.arrays import dtype_of

    element = ir.element_type(type)
    if not isinstance(element, ir.VectorType):
        return dtype_of(element)
    lane, width = dtype_of(element.element), element.shape[-1] if element.shape else 1
    if width & (width - 1) or ir.bit_width(element) != 8 * lane.itemsize:
        raise Error(f"the elements of {type} are not laid out in memory as an array's are")
    return np.dtype(f"V{element.size * lane.itemsize}")


def layout_of(type: ir.Type) -> ir.StridedLayout | None:
    """The strides that a memref's type spells out."""
    return type.strided() if isinstance(type, ir.MemRefType) and type.layout else None


def alignment_of(type: ir.Type) -> int:
    dtype, lanes = item_dtype(type), lanes_of(type)
    return dtype.itemsize & -dtype.itemsize if lanes else dtype.alignment


def field_count(type: ir.Type) -> int:
    """How many parameters of the lowered function an argument becomes."""
    if isinstance(type, Unranked):
        return 2
    return 3 + 2 * type.rank if isinstance(type, ir.TensorType | ir.MemRefType) else 1


def place(types: Sequence[ir.Type], start: int = 0) -> list[int]:
    """The first word of each value, and then the end of the last."""
    starts = [start]
    for type in types:
        # An unranked value has room for its descriptor, and a vector is passed as an array.
        rank = MAX_RANK + 1 if isinstance(type, Unranked) else type.rank if isinstance(type, ir.ShapedType) else 0
        starts.append(starts[-1] + 3 + 2 * rank)
    return starts


def describe(type: ir.Type, word: int, keep: list[object]) -> Parameter:
    """`keep` gains what the record points at."""
    dtype = item_dtype(type)
    keep.append(dtype)
    parameter = Parameter(word=word, dtype=id(dtype), scalar_type=id(dtype.type), item_size=dtype.itemsize)
    if isinstance(type, ir.IntegerType | ir.IndexType):
        parameter.kind, parameter.lowest = Kind.INTEGER, -(1 << type.width >> 1)
        parameter.highest = min((1 << type.width) - 1, (1 << 8 * WORD - 1) - 1)
    elif is_scalar(type):
        parameter.kind = Kind.FLOAT if type is ir.f32 else Kind.DOUBLE if type is ir.f64 else Kind.SCALAR
    else:
        layout = layout_of(type)
        parameter.kind = Kind.UNRANKED if isinstance(type, Unranked) else Kind.STRIDED if layout else Kind.CONTIGUOUS
        parameter.flags = C_CONTIGUOUS * (not layout) | WRITEABLE * isinstance(type, ir.AnyMemRefType)
        parameter.alignment = alignment_of(type)
        shape = type.shape if isinstance(type, ir.ShapedType) else ()
        if len(shape) > MAX_RANK:
            raise Error(f"numpy's arrays have at most {MAX_RANK} dimensions")
        keep.append(numbers := (ctypes.c_int64 * (2 * len(shape)))(*shape, *(layout.strides if layout else ())))
        parameter.rank, parameter.shape = len(shape), ctypes.addressof(numbers)
        parameter.strides = parameter.shape + WORD * len(shape)
        parameter.offset = layout.offset if layout and layout.offset != ir.DYNAMIC else 0
    return parameter
