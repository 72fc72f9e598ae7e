"""Functions of scalars in shared libraries, called through ctypes."""

from __future__ import annotations

import ctypes
from collections.abc import Callable, Iterable
from typing import Any

import numpy as np

from tierce import ir
from tierce.diagnostics import Error
from tierce_interp import values
from tierce_interp.evaluation import Frame
from tierce_interp.unsupported import Unsupported


def _foreign(function: Any, name: str, signature: ir.FunctionType) -> Callable[..., Any]:
    types = (*signature.inputs, *signature.results)
    if len(signature.results) > 1 or not set(types) <= {ir.i1, ir.i8, ir.i16, ir.i32, ir.i64, ir.index, ir.f32, ir.f64}:
        raise Unsupported(f"calls @{name} in a shared library, to which the interpreter can pass only C's scalars")
    spelled = [np.ctypeslib.as_ctypes_type(values.storage_dtype(type)) for type in types]
    function.argtypes, function.restype = spelled[: len(signature.inputs)], spelled[-1] if signature.results else None

    def invoke(frame: Frame, *arguments: Any) -> Any:
        result = function(*[frame.observe(argument, "passes an argument that") for argument in arguments])
        return values.as_scalar(values.as_array(result, types[-1])) if signature.results else None

    return invoke


def find_shared(paths: Iterable[str], name: str, signature: ir.FunctionType) -> Callable[..., Any] | None:
    """The function of the first library that has the name."""
    for path in paths:
        try:
            library = ctypes.CDLL(path)
        except OSError as error:
            raise Error(f"cannot load a shared library: {error}") from None
        if hasattr(library, name):
            return _foreign(library[name], name, signature)
    return None
