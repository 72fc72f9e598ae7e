"""The table of the functions that programs may declare, and calls of them."""

from __future__ import annotations

import re
from collections.abc import Callable
from typing import Any

from tierce import ir, plugins
from tierce.declare.functions import FunctionLike
from tierce.diagnostics import Error, suggestion
from tierce_interp.evaluation import Frame
from tierce_interp.library.shared import find_shared
from tierce_interp.memory import Allocation, MemRef
from tierce_interp.unsupported import Unsupported

Function = Callable[..., Any]
"""Takes the frame and the arguments, with a tensor as a memref, and returns the result if there is one."""

_TABLE: dict[str, list[tuple[str, Function]]] = {}


def provides(name: str, signature: str) -> Callable[[Function], Function]:
    """`signature` is a regular expression for the types that the function may be declared with."""

    def add(function: Function) -> Function:
        _TABLE.setdefault(name, []).append((signature, function))
        return function

    return add


def provide_c(names: str, parameters: str, result: str, function: Function) -> None:
    """For functions of scalars and `ptr`s. Spaces part the names and the parameters; `index` may stand for `i64`."""
    spelled = f"({', '.join(parameters.split())}) -> {result}".replace("ptr", "!llvm.ptr")
    for name in names.split():
        provides(name, re.escape(spelled).replace("i64", "(i64|index)"))(function)


def call(declaration: FunctionLike, frame: Frame, arguments: list[Any]) -> list[Any]:
    """Run the function that a declaration stands for, and give its results."""
    state = frame.program.state
    if declaration not in state:
        state[declaration] = _find(declaration, frame.program.options.shared_libs)
    for position, type in enumerate(declaration.signature.inputs):
        if isinstance(type, ir.TensorType | ir.UnrankedTensorType):
            arguments[position] = MemRef.holding(Allocation("tensor", None), arguments[position], type)
    result = state[declaration](frame, *arguments)
    return [result] * len(declaration.signature.results)


def _find(declaration: FunctionLike, libraries: tuple[str, ...]) -> Function:
    name, signature = declaration.sym_name, declaration.signature
    if shared := find_shared(libraries, name, signature):
        return shared
    plugins.extend("library", "func")
    if name not in _TABLE:
        raise Unsupported(f"calls @{name}, which has no body and is not a known function{suggestion(name, _TABLE)}")
    for pattern, function in _TABLE[name]:
        if re.fullmatch(pattern, str(signature)):
            return function
    raise Error(f"calls @{name}, which does not have the type {signature} that it is declared with")
