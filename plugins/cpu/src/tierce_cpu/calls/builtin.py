"""Makes the callable for a loaded thunk: a CPython builtin on the native entry point, with Python behind it."""

import ctypes
from collections.abc import Callable, Sequence
from functools import cache
from importlib import import_module
from typing import Any, NoReturn

from tierce import Error, ir
from tierce.backend import EntryPoint
from tierce_cpu.calls.signature import describe, is_converted, is_scalar, place
from tierce_cpu.runtime import parts
from tierce_cpu.runtime.layouts import Parameter, Plan

_FASTCALL_WITH_KEYWORDS = 0x80 | 0x2
_NUMPY_API = {"array_type": 2, "new_scalar": 60, "copy_array": 85, "new_array": 94, "same_dtype": 182, "set_base": 282}
"""Positions in the table of numpy's C API, which never change."""


def _python_api(name: str, result: Any, *parameters: Any) -> Any:
    return ctypes.PYFUNCTYPE(result, *parameters)((name, ctypes.pythonapi))


@cache
def _numpy_api() -> dict[str, int]:
    get_pointer = _python_api("PyCapsule_GetPointer", ctypes.POINTER(ctypes.c_int64), ctypes.py_object, ctypes.c_char_p)
    table = get_pointer(import_module("numpy._core._multiarray_umath")._ARRAY_API, None)
    return {field: table[position] for field, position in _NUMPY_API.items()}


@cache
def _method_definition() -> int:
    """A PyMethodDef that is never freed, since builtins read it for as long as the interpreter runs."""
    name = ctypes.create_string_buffer(b"compiled")
    fields = (ctypes.c_int64 * 4)(ctypes.addressof(name), parts.address_of("tierce_enter"), _FASTCALL_WITH_KEYWORDS, 0)
    _python_api("Py_IncRef", None, ctypes.py_object)((name, fields))
    return ctypes.addressof(fields)


def _builtin(plan: Plan, on_mismatch: Callable[..., Any], keep: Sequence[object]) -> Callable[..., Any]:
    plan = Plan.from_buffer_copy(plan)
    plan.on_mismatch = id(on_mismatch)
    new = _python_api("PyCFunction_NewEx", ctypes.py_object, ctypes.c_void_p, ctypes.py_object, ctypes.c_void_p)
    made: Callable[..., Any] = new(_method_definition(), (plan.address, plan, on_mismatch, keep), None)
    return made


def make_callable(
    entry: EntryPoint, inputs: Sequence[ir.Type], plan: Plan, on_fault: Callable[[int], NoReturn]
) -> Callable[..., Any]:
    """`plan` says how to run the thunk, and gains the signature here. `on_fault` must keep the code alive."""
    types = [*inputs, *entry.signature.results]
    keep: list[object] = [on_fault]
    *starts, plan.words = place(types)
    keep.append(parameters := (Parameter * len(types))(*[describe(*pair, keep) for pair in zip(types, starts)]))
    plan.argument_count, plan.arguments = len(inputs), ctypes.addressof(parameters)
    plan.result_count, plan.results = len(types) - len(inputs), plan.arguments + len(inputs) * ctypes.sizeof(Parameter)
    plan.on_fault = id(on_fault)
    for field, address in _numpy_api().items() if types else ():
        setattr(plan, field, address)

    def refuse(*given: Any) -> NoReturn:
        raise Error(f"the arguments of @{entry.name} changed while it was being called", entry.location)

    exact = _builtin(plan, refuse, keep)

    def general(*given: Any, **named: Any) -> Any:
        from tierce_cpu.calls.general import call

        if named:
            raise Error(f"@{entry.name} takes its arguments by position, not by name", entry.location)
        return call(entry, exact, given)

    may_alias = {isinstance(type, ir.AnyMemRefType) for type in inputs if not is_scalar(type)} == {True, False}
    return general if may_alias or any(map(is_converted, types)) else _builtin(plan, general, keep)
