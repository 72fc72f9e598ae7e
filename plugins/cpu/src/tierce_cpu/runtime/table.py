"""What a compiled program may call, by name. Other plugins add to `FUNCTIONS`.

Such a plugin lists `Extension("cpu-runtime", dialect, module)`; the module is imported before the first look-up.
"""

import ctypes
import re
from collections.abc import Callable, Sequence
from functools import cache
from importlib import import_module
from typing import NamedTuple

from tierce import Error, plugins
from tierce_cpu.runtime import parts


class PythonFunction(NamedTuple):
    """A runtime function that takes Python numbers, with addresses as ints, and may give a number."""

    parameters: tuple[str, ...]
    """The types that its declaration must have once lowered: `i16`, `i64`, `f32`, `f64`, `ptr` and so on."""
    result: str | None
    run: Callable[..., float | None]


FUNCTIONS: dict[str, PythonFunction | Callable[[], int]] = {}
"""Python functions, and for each native function a way to get its address."""

C_OUTPUT = frozenset({"printf", "puts", "putchar"})
"""These write to the C library's standard output rather than to Python's."""

_C_LIBRARY = """malloc calloc realloc aligned_alloc posix_memalign free memcpy memmove memset memcmp bcmp strlen strcmp
    abs labs llabs snprintf fflush"""
_NATIVE = {name: name for name in (*parts.PUBLIC, *_C_LIBRARY.split(), *C_OUTPUT)} | {
    "abort": "tierce_abort",
    "rtdrand": "tierce_free",
    "nanoTime": "_mlir_ciface_nanoTime",
    "mlirAlloc": "malloc",
    "mlirAlignedAlloc": "aligned_alloc",
    "mlirFree": "free",
    "mlirAlignedFree": "free",
}
_MATH = re.compile(
    r"""(c?(a?(sin|cos|tan)h?|exp|log|pow|sqrt)|cabs|carg|atan2|sincos|exp(2|10|m1)|log(2|10|1p|b)|ilogb|cbrt|hypot
    |erfc?|[lt]gamma|ceil|floor|trunc|l{0,2}(round|rint)|roundeven|nearbyint|fmod|remainder|remquo|copysign|nextafter
    |fabs|fdim|fma|f(max|min)(imum(_num)?)?|frexp|ldexp|modf|scalbl?n|[jy][01n])[fl]?""",
    re.VERBOSE,
)
# What LLVM's code generator calls for arithmetic that the processor lacks, such as 128-bit division.
_COMPILER_SUPPORT = re.compile(
    r"__(u?(div|mod)ti3|(mul|ashl|ashr|lshr)ti3|powi[sdxt]f2|fix(uns)?[hsdxt]f[sdt]i|float(un)?[sdt]i[hsdxt]f"
    r"|(add|sub|mul|div)tf3|(eq|ne|lt|le|gt|ge|unord)tf2|(extend|trunc)[hsdxt]f[hsdxt]f2)"
)


@cache
def _system_library(name: str) -> ctypes.CDLL:
    """libm or libgcc_s, both of which LLVM itself has loaded."""
    return ctypes.CDLL(name)


@cache
def _load_extensions() -> None:
    import_module("tierce_cpu.runtime.printing")
    plugins.extend_all("cpu-runtime")


def python_function(name: str) -> PythonFunction | None:
    _load_extensions()
    found = FUNCTIONS.get(name)
    return found if isinstance(found, PythonFunction) else None


def python_signatures() -> Sequence[object]:
    """All that compiled code knows of this table."""
    _load_extensions()
    return sorted((name, *each[:2]) for name, each in FUNCTIONS.items() if isinstance(each, PythonFunction))


def is_c_function(name: str) -> bool:
    """Whether a lowering, or LLVM itself, may call the C library's function of this name."""
    is_native = name in _NATIVE and not name.startswith("tierce_")
    return is_native or bool(_MATH.fullmatch(name) or _COMPILER_SUPPORT.fullmatch(name))


def open_library(path: str) -> ctypes.CDLL:
    try:
        return ctypes.CDLL(path)
    except OSError as error:
        raise Error(f"cannot load a shared library: {error}") from None


def native_address(name: str, libraries: Sequence[ctypes.CDLL]) -> int | None:
    """Where the function of this name is, if a program may call it."""
    _load_extensions()
    if callable(found := FUNCTIONS.get(name)):
        return found()
    if name in _NATIVE:
        return parts.address_of(_NATIVE[name])
    if _MATH.fullmatch(name):
        libraries = [*libraries, _system_library("libm.so.6")]
    elif _COMPILER_SUPPORT.fullmatch(name):
        libraries = [*libraries, _system_library("libgcc_s.so.1")]
    return next(filter(None, (parts.symbol_in(library, name) for library in libraries)), None)
