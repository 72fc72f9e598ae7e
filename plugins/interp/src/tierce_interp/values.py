"""How numbers, vectors and tensors are held while a program runs.

An integer is a Python int, as `wrap_integer` gives it, and a float is a numpy scalar. A vector or a tensor is an
array that nobody writes to; the lanes of a tensor's vector elements are its last axes. Any of these may be `Partial`.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import cache
from typing import Any, NoReturn

import numpy as np
from numpy.lib.stride_tricks import as_strided
from numpy.typing import NDArray

from tierce import ir
from tierce.diagnostics import Error
from tierce.ir.arrays import dtype_of

Array = NDArray[Any]
Shape = tuple[int, ...]

_USER_DEFINED = 2  # numpy's `isbuiltin` for the dtypes of other libraries


class Partial:
    """A value of which only the elements marked in `known` are defined. The rest are uninitialised or poison.

    It may be copied and computed with. To steer a branch or form an address with it is a fault.
    """

    __slots__ = ("data", "known")

    def __init__(self, data: Array, known: Array) -> None:
        self.data = data
        self.known = known

    @property
    def shape(self) -> Shape:
        return self.data.shape

    def _refuse(self, *_: Any, **__: Any) -> NoReturn:
        raise Error("depends on a value that is uninitialised or poison")

    def __getattr__(self, name: str) -> NoReturn:
        """An undefined memref has no sizes or elements to ask for."""
        if not name.startswith("_") and self.data.dtype.hasobject:
            self._refuse()
        raise AttributeError(name)

    __bool__ = __index__ = __int__ = __float__ = __array__ = __neg__ = __and__ = __rand__ = _refuse
    __add__ = __radd__ = __sub__ = __rsub__ = __mul__ = __rmul__ = __lt__ = __le__ = __gt__ = __ge__ = _refuse
    __floordiv__ = __rfloordiv__ = __mod__ = __rmod__ = __eq__ = __ne__ = _refuse


def as_number(type: ir.Type) -> ir.Type:
    """A pointer is held as its address. It is known by its text, so that other programs need not load its dialect."""
    return ir.i64 if str(type).startswith("!llvm.ptr") else type


@cache
def storage_dtype(type: ir.Type) -> np.dtype[Any]:
    """The dtype of the array for a value. Wide integers and memrefs are Python objects."""
    if isinstance(type, ir.AnyMemRefType):
        return np.dtype(object)
    if (element := ir.element_type(type)) is not type:
        return storage_dtype(element)
    type = as_number(type)
    return np.dtype(object) if isinstance(type, ir.IntegerType) and type.width > 64 else dtype_of(type)


def vector_shape(type: ir.Type) -> Shape:
    """That of a scalar is empty."""
    return type.shape if isinstance(type, ir.VectorType) else ()


def lanes_of(type: ir.Type) -> Shape:
    """The axes that the elements of a tensor or a memref add to its array."""
    return vector_shape(ir.element_type(type))


def shape_of(value: Any, type: ir.Type) -> Shape:
    """The sizes of a vector or a tensor."""
    shape: Shape = value.shape
    return shape[: len(shape) - len(lanes_of(type))]


def spell_shape(shape: Sequence[int]) -> str:
    return "x".join(map(str, shape)) or "[]"


def check_sizes(sizes: Sequence[int]) -> Shape:
    if any(size < 0 for size in sizes):
        raise Error(f"is given a negative size in {list(sizes)}")
    return tuple(sizes)


def check_same_shape(one: Sequence[int], other: Sequence[int]) -> None:
    if tuple(one) != tuple(other):
        raise Error(f"needs equal shapes, but has {spell_shape(one)} and {spell_shape(other)}")


def check_fits(shape: Sequence[int], type: ir.Type) -> None:
    if isinstance(type, ir.ShapedType) and not ir.compatible_shapes(shape, type.shape):
        raise Error(f"has the shape {spell_shape(shape)}, which is not that of {type}")


def check_indices(indices: Sequence[Any], shape: Sequence[int]) -> None:
    """The indices are ints, or arrays that broadcast together."""
    outside: Any = False
    for index, size in zip(indices, shape):
        outside = outside | (index < 0) | (index >= size)
    if outside is not False and np.any(outside):
        point = [int(np.broadcast_to(index, np.shape(outside))[outside].flat[0]) for index in indices]
        raise Error(f"is out of bounds: index {point} is outside the shape {spell_shape(shape)}")


def undefined(type: ir.Type, shape: Sequence[int] = ()) -> Any:
    """A value of which nothing is known. It takes no memory."""
    shape = tuple(shape) + lanes_of(type)
    try:
        data = np.broadcast_to(np.zeros((), storage_dtype(type)), shape)
    except ValueError:
        raise Error(f"cannot allocate the shape {spell_shape(shape)}") from None
    return Partial(data, np.broadcast_to(False, shape)) if data.size else data


def partly(data: Any, known: Any) -> Any:
    """`data`, marked if some of it is not known."""
    if np.all(known):
        return data
    return Partial(np.asarray(data), np.broadcast_to(np.asarray(known, bool), np.shape(data)))


def data_of(value: Any) -> Any:
    return value.data if type(value) is Partial else value


def known_of(value: Any) -> Any:
    """True, or an array of which elements are."""
    return value.known if type(value) is Partial else True


def as_array(value: Any, type: ir.Type) -> Any:
    """A scalar as an array of rank 0. Other values stay."""
    return value if isinstance(value, Partial | np.ndarray) else np.asarray(value, storage_dtype(type))


def as_scalar(value: Any) -> Any:
    """The inverse of `as_array`."""
    if isinstance(value, np.ndarray) and not value.ndim:
        value = value[()]
    return int(value) if isinstance(value, np.integer | np.bool_) else value


def as_type(value: Any, type: ir.Type) -> Any:
    """An element or a part of an array, in the form that a value of `type` takes."""
    return as_scalar(value) if ir.element_type(type) is type else as_array(value, type)


def move(rearrange: Callable[..., Any], *arrays: Any) -> Any:
    """Apply a function that only copies elements about, so that what is unknown moves with them."""
    data = np.asarray(rearrange(*map(data_of, arrays)), data_of(arrays[0]).dtype)
    if not any(type(array) is Partial for array in arrays):
        return data
    return partly(data, rearrange(*[np.broadcast_to(known_of(array), array.shape) for array in arrays]))


def broadcast(array: Any, shape: Sequence[int]) -> Any:
    return move(lambda each: np.broadcast_to(each, shape), array)


def reshape(array: Any, shape: Sequence[int]) -> Any:
    return move(lambda each: each.reshape(shape), array)


def transpose(array: Any, order: Sequence[int]) -> Any:
    return move(lambda each: each.transpose(order), array)


def take(array: Any, index: Any) -> Any:
    return move(lambda each: each[index], array)


def replace(array: Any, index: Any, part: Any) -> Any:
    """A copy of `array` with `part` at `index`."""

    def assign(whole: Array, new: Array) -> Array:
        whole = whole.copy()
        whole[index] = new[()]
        return whole

    return move(assign, array, part)


def shuffle(type: ir.VectorType, first: Any, second: Any, mask: Sequence[int]) -> Any:
    """The vector of this type whose rows `mask` picks from two that lie end to end. -1 picks poison."""
    poison = undefined(type, (1, *type.shape[1:]))
    return move(lambda *parts: np.concatenate(np.atleast_1d(*parts))[list(mask)], first, second, poison)


def select(condition: Any, chosen: Any, otherwise: Any) -> Any:
    """Of arrays. What is not chosen may be unknown."""
    flags = data_of(condition)
    data = np.where(flags, data_of(chosen), data_of(otherwise))
    if Partial not in (type(condition), type(chosen), type(otherwise)):
        return data
    one, other = known_of(chosen), known_of(otherwise)
    either_way = one & other & (data_of(chosen) == data_of(otherwise))
    return partly(data, np.where(flags, one, other) & (known_of(condition) | either_way))


def require_known(value: Any, what: str) -> Any:
    """`value`, which is about to leave the program."""
    if type(value) is Partial:
        first = [int(i) for i in np.unravel_index(np.argmin(value.known), value.shape)]
        where = f", first at {first}" if first else ""
        raise Error(f"{what} depends on uninitialised memory or poison{where}".lstrip())
    return value


def constant(attribute: ir.Attribute) -> Any:
    """The value that an attribute stands for."""
    if isinstance(attribute, ir.IntegerAttr):
        return attribute.value
    if isinstance(attribute, ir.FloatAttr):
        dtype = dtype_of(attribute.type)
        return np.array(attribute.bits, f"u{dtype.itemsize}").view(dtype)[()]
    if isinstance(attribute, ir.DenseElementsAttr) and storage_dtype(attribute.type.element).hasobject:
        return np.array([scalar.value for scalar in attribute.scalars()], object).reshape(attribute.type.shape)
    if isinstance(attribute, ir.ElementsAttr):
        return attribute.array()
    raise Error(f"holds {attribute}, which the interpreter has no value for")


def assemble(elements: Sequence[Any], type: ir.ShapedType) -> Any:
    """A vector or a tensor from its elements in row-major order, each an array."""
    if not elements:
        return undefined(type, type.shape)
    return move(lambda *parts: np.stack(parts).reshape(type.shape + lanes_of(type)), *elements)


def strided_view(array: Array, shape: Sequence[int], strides: Sequence[int]) -> Array:
    """numpy's `as_strided`, which by itself loses the dtypes of ml_dtypes."""
    if array.dtype.isbuiltin == _USER_DEFINED:
        return as_strided(array.view(f"u{array.itemsize}"), shape, strides).view(array.dtype)
    return as_strided(array, shape, strides)
