"""MLIR text in; the arguments of its `@main` and values for them out, or the text with some turned into constants.

This reads the signature with patterns, so that the peers can be run on a file that tierce refuses.
"""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import ml_dtypes
import numpy as np

from benchmarks.workloads.operators import Array

DTYPES: dict[str, Any] = {
    "bf16": ml_dtypes.bfloat16,
    "i1": np.bool_,
    "index": np.int64,
    **{f"f{bits}": f"float{bits}" for bits in (16, 32, 64)},
    **{f"i{bits}": f"int{bits}" for bits in (8, 16, 32, 64)},
}

UNKNOWN_EXTENT = 67
"""What a `?` in a corpus file's signature is given."""

_ATTRIBUTES = r"\{[^{}]*\}"
_MAIN = re.compile(
    rf"^[^/\n]*func\.func\s+(?:public\s+)?@main\s*\((?P<arguments>(?:{_ATTRIBUTES}|[^(){{}}])*)\)"
    rf"\s*->\s*(?:\([^()]*\)|\S+)\s*(?:attributes\s*{_ATTRIBUTES}\s*)?\{{",
    re.MULTILINE,
)
_ARGUMENT = re.compile(r"(%[\w.$-]+)\s*:\s*(\w+(?:<[^>]*>)?)")
_TYPE = re.compile(r"tensor<(?P<shape>(?:(?:\d+|\?)x)*)(?P<element>\w+)>")


@dataclass(frozen=True)
class Argument:
    name: str
    type: str
    shape: tuple[int | None, ...]
    dtype: np.dtype[Any]


def _main(text: str) -> re.Match[str]:
    if main := _MAIN.search(text):
        return main
    raise ValueError("there is no func.func @main that returns a result")


def arguments_of(text: str) -> list[Argument]:
    arguments = []
    for name, spelling in _ARGUMENT.findall(_main(text)["arguments"]):
        parts = _TYPE.fullmatch(spelling)
        if not parts or parts["element"] not in DTYPES:
            raise ValueError(f"{name} is {spelling}; only ranked tensors of numbers can be benchmarked")
        shape = tuple(None if size == "?" else int(size) for size in parts["shape"].split("x")[:-1])
        arguments.append(Argument(name, spelling, shape, np.dtype(DTYPES[parts["element"]])))
    return arguments


def random_arguments(signature: Sequence[Argument], seed: int) -> list[Array]:
    generator = np.random.default_rng(seed)

    def draw(argument: Argument) -> Array:
        shape = [UNKNOWN_EXTENT if size is None else size for size in argument.shape]
        # Zero and one are valid as a mask, and as an index into almost anything.
        is_integer = argument.dtype.kind in "ib"
        values = generator.integers(0, 2, shape) if is_integer else generator.uniform(-1, 1, shape)
        return np.asarray(values, argument.dtype)

    return [draw(argument) for argument in signature]


def with_constants(text: str, constants: Mapping[int, Array]) -> str:
    """`text` with the arguments at these positions defined inside `@main`."""
    main = _main(text)
    kept, definitions = [], []
    for position, argument in enumerate(arguments_of(text)):
        if position not in constants:
            kept.append(f"{argument.name}: {argument.type}")
            continue
        value, name = constants[position], f"%constant.{position}"
        static = argument.type
        for axis, size in enumerate(argument.shape):
            if size is None:
                static = static.replace("?", str(value.shape[axis]), 1)
        # MLIR packs the hexadecimal form of i1 into bits.
        elements = str(value.tolist()).lower() if value.dtype == bool else f'"0x{value.tobytes().hex()}"'
        definitions.append(f"\n{name} = arith.constant dense<{elements}> : {static}")
        definitions.append(f"\n{argument.name} = tensor.cast {name} : {static} to {argument.type}")
    start, end = main.span("arguments")
    return "".join([text[:start], ", ".join(kept), text[end : main.end()], *definitions, text[main.end() :]])
