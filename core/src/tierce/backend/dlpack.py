"""A DLPack object in main memory in; a numpy view of it out, also for the narrow floats that numpy lacks."""

from __future__ import annotations

import ctypes
from typing import Any

import numpy as np
from numpy.typing import NDArray

_UNSIGNED = 1
NARROW_FLOATS = {4: "bfloat16", 10: "float8_e4m3fn", 11: "float8_e4m3fnuz", 12: "float8_e5m2", 13: "float8_e5m2fnuz"}
"""By DLDataTypeCode."""

_CODE_OFFSET = ctypes.sizeof(ctypes.c_void_p) + 12
"""In a DLTensor the type code follows the data pointer, two words for the device and one for the rank."""

_TENSOR_OFFSETS = {b"dltensor": 0, b"dltensor_versioned": 16 + 2 * ctypes.sizeof(ctypes.c_void_p)}
"""By the capsule's name. A versioned tensor follows its version, context, deleter and flags."""

_name_of = ctypes.PYFUNCTYPE(ctypes.c_char_p, ctypes.py_object)(("PyCapsule_GetName", ctypes.pythonapi))
_pointer_in = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)(
    ("PyCapsule_GetPointer", ctypes.pythonapi)
)


def tensor_in(capsule: Any) -> int:
    """The address of the DLTensor in a capsule that nobody has taken yet."""
    name = _name_of(capsule)
    return int(_pointer_in(capsule, name)) + _TENSOR_OFFSETS[name]


def type_code(capsule: Any) -> ctypes.c_uint8:
    return ctypes.c_uint8.from_address(tensor_in(capsule) + _CODE_OFFSET)


class _AsBits:
    """Exports a value with a narrow float relabelled as the unsigned integer of its width."""

    def __init__(self, value: Any) -> None:
        self.value = value
        self.relabelled: str | None = None

    def __dlpack__(self, **options: Any) -> Any:
        capsule = self.value.__dlpack__(**options)
        if _name_of(capsule) in _TENSOR_OFFSETS and (code := type_code(capsule)).value in NARROW_FLOATS:
            self.relabelled, code.value = NARROW_FLOATS[code.value], _UNSIGNED
        return capsule


def view_of(value: Any) -> NDArray[Any]:
    """Raises what the exporter or numpy raises if there can be no such view."""
    # PyTorch exports a lazily negated tensor's memory as it is, with the wrong sign.
    if callable(is_negated := getattr(value, "is_neg", None)) and is_negated():
        raise BufferError("its negation is pending; pass its .resolve_neg()")
    try:
        return np.from_dlpack(value)
    except (BufferError, RuntimeError):
        bits: Any = _AsBits(value)
        array = np.from_dlpack(bits)
    import ml_dtypes

    scalar: type[np.generic] = getattr(ml_dtypes, bits.relabelled)
    return array.view(scalar)
