"""A compiled function in, a pickle of how it was compiled out; and from that, a function in another process.

No machine code travels. The other process compiles for its own processor, or finds the result in its compile cache.
"""

from __future__ import annotations

import os
from collections.abc import Callable, Mapping
from functools import partial
from threading import Lock
from typing import TYPE_CHECKING, Any, NamedTuple

import tierce

if TYPE_CHECKING:
    from tierce.backend import Options
    from tierce.builtin import Module

_KEPT_BYTES = 16 * 2**20
_REMEMBERED = 16

_compiled: dict[bytes, Callable[..., Any]] = {}
"""The functions that were last used. A scheduler sends one anew with each task, and it is compiled only once."""
_lock = Lock()


def _renew_lock() -> None:
    global _lock
    _lock = Lock()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_renew_lock)


class Recipe(NamedTuple):
    """The arguments of `tierce.compile`."""

    program: str | Module
    backend: str
    entry: str
    constants: Mapping[int, Any]
    options: Options


class _Printed(str):
    """The text of a program that was given as a module, which may therefore hold what no plugin registers."""


class Picklable:
    """A base for what back ends return."""

    recipe: Recipe | None = None
    identity = b""

    def __reduce__(self) -> tuple[Any, ...]:
        if self.recipe is None:
            advice = f"compile it with keep_constants=True if its constants are over {_KEPT_BYTES >> 20} MiB"
            raise TypeError(f"this function cannot be pickled, as it has not kept what it was made from; {advice}")
        text = program if isinstance(program := self.recipe.program, str) else _Printed(program)
        return Unpickled, (self.recipe._replace(program=text), self.identity)


class _Wrapped(Picklable, partial[Any]):
    def __getattr__(self, name: str) -> Any:
        return getattr(self.func, name)


def with_recipe(function: Callable[..., Any], recipe: Recipe, keep_constants: bool) -> Callable[..., Any]:
    """The function, able to be pickled. The recipe's constants are copied, as the caller may go on to change them."""
    result: Any = function if isinstance(function, Picklable) else _Wrapped(function)
    if keep_constants or sum(value.nbytes for value in recipe.constants.values()) <= _KEPT_BYTES:
        result.recipe = recipe._replace(constants={i: value.copy() for i, value in recipe.constants.items()})
        result.identity = os.urandom(16)
    picklable: Callable[..., Any] = result
    return picklable


class Unpickled(Picklable):
    """It compiles when first called, so a process that only passes it on, as a scheduler does, needs no back end."""

    recipe: Recipe

    def __init__(self, recipe: Recipe, identity: bytes) -> None:
        self.recipe, self.identity = recipe, identity
        self._function: Callable[..., Any] | None = None

    def _compiled(self) -> Callable[..., Any]:
        if self._function is None:
            with _lock:
                program, backend, entry, constants, options = self.recipe
                function = _compiled.pop(self.identity, None)
                if function is None:
                    if isinstance(program, _Printed):
                        program = tierce.parse(program, allow_unregistered=True)
                    function = tierce.compile(program, backend, entry, constants, **options._asdict())
                self._function = _compiled[self.identity] = function
                if len(_compiled) > _REMEMBERED:
                    del _compiled[next(iter(_compiled))]
        return self._function

    def __call__(self, *arguments: Any) -> Any:
        return self._compiled()(*arguments)
