"""A program's arguments and results on the command line: numbers, and .npy files. It imports numpy."""

import io
import sys
from pathlib import Path
from tokenize import TokenError
from typing import Any

import numpy as np

from tierce import ir
from tierce.cli import streams
from tierce.declare.functions import FunctionLike
from tierce.diagnostics import Error
from tierce.ir.arrays import dtype_of


def read_arguments(function: FunctionLike, inputs: list[str]) -> list[Any]:
    """The values that the `--input` flags name."""
    types = function.signature.inputs
    if len(inputs) != len(types):
        message = f"@{function.sym_name} takes {len(types)} arguments, but {len(inputs)} were given with --input"
        raise Error(message, function.location)
    return [_read_argument(text, type) for text, type in zip(inputs, types, strict=True)]


def _read_argument(text: str, type: ir.Type) -> Any:
    if ir.element_type(type) is type and not text.endswith(".npy"):
        try:
            return (
                float(text) if isinstance(type, ir.FloatType) else int({"true": "1", "false": "0"}.get(text, text), 0)
            )
        except ValueError:
            raise Error(f"--input {text} is neither a .npy file nor a number of type {type}") from None
    try:
        with Path(text).open("rb") as stream:
            array = np.lib.format.read_array(stream, allow_pickle=False)
    except OSError as error:
        raise Error(f"cannot read {text}: {error.strerror}") from None
    except (ValueError, EOFError, MemoryError, SyntaxError, TypeError, TokenError) as error:
        raise Error(f"cannot read {text} as a .npy file of numbers: {error}") from None
    element = ir.element_type(type)
    if isinstance(element, ir.FloatType) and array.dtype == np.dtype(f"V{dtype_of(element).itemsize}"):
        return array.view(dtype_of(element))  # the format has no name for bf16 and the 8-bit floats
    return array.astype(array.dtype.newbyteorder("="), copy=False)


def spell(value: Any, type: ir.Type) -> str:
    """A result as `tierce run` prints it."""
    if isinstance(type, ir.FloatType):
        return f"{float(value):e}"
    with np.printoptions(threshold=sys.maxsize):
        return str(int(value) if type is ir.i1 else value)


def save(path: str, value: Any) -> None:
    np.save(stream := io.BytesIO(), value, allow_pickle=False)
    streams.write(path, stream.getvalue())
