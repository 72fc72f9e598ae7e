"""Loads the parts of the native runtime, once per process and only when a symbol of theirs is asked for."""

import ctypes
import hashlib
import os
import sys
import threading
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from importlib import import_module
from pathlib import Path

import llvmlite
from llvmlite import binding

from tierce.backend.cache.store import cached
from tierce_cpu.runtime.linker import Library, target_machine

_FOR_PROGRAMS = {
    "faults": "tierce_report_value tierce_fail tierce_stack_left tierce_call_back",
    "allocator": "tierce_allocate tierce_free",
    "pool": "tierce_parallel_for",
    "halves": "__truncsfhf2 __truncdfhf2 __truncsfbf2 __truncdfbf2 __extendhfsf2",
    "support": """rtclock _mlir_ciface_nanoTime memrefCopy rtsrand rtrand _mlir_ciface_shuffle
        _mlir_ciface_stdSortI64 _mlir_ciface_stdSortF64 _mlir_ciface_stdSortF32""",
}
_INTERNAL = {
    "faults": "tierce_guard tierce_current_call tierce_abort",
    "allocator": "tierce_allocate_in tierce_release tierce_move tierce_sweep",
    "entry": "tierce_enter",
    "support": "tierce_clock",
}
_PART_OF = {name: part for part, names in (*_FOR_PROGRAMS.items(), *_INTERNAL.items()) for name in names.split()}

PUBLIC = [name for names in _FOR_PROGRAMS.values() for name in names.split()]
"""The functions of the native runtime that a compiled program may call."""

_loaded: dict[str, Library] = {}
_lock = threading.RLock()
os.register_at_fork(before=_lock.acquire, after_in_parent=_lock.release, after_in_child=_lock._at_fork_reinit)  # type: ignore[attr-defined]


def symbol_in(library: ctypes.CDLL, name: str) -> int | None:
    try:
        return ctypes.cast(library[name], ctypes.c_void_p).value
    except AttributeError:
        return None


def address_of(name: str) -> int:
    """Where a function of the native runtime is, or one of the process that the runtime uses."""
    if name in _PART_OF:
        return _load(_PART_OF[name])[name]
    if name == "pthread_atfork":  # glibc links it statically, as a call of this with a fourth argument
        name = "__register_atfork" if symbol_in(ctypes.pythonapi, "__register_atfork") else name
    return ctypes.cast(ctypes.pythonapi[name], ctypes.c_void_p).value or 0


@cache
def function(name: str, arguments: int) -> Callable[..., int]:
    """A native function from words to a word, to call from Python."""
    return ctypes.CFUNCTYPE(ctypes.c_int64, *[ctypes.c_int64] * arguments)(address_of(name))


@cache
def _fingerprint() -> bytes:
    """All that the runtime's object code depends on."""
    folder = Path(__file__).parent
    sources = [Path(__file__), folder / "layouts.py", folder / "linker.py", *sorted(folder.glob("native/*.py"))]
    platform = f"{llvmlite.__version__} {binding.get_process_triple()} {sys.version} {object.__basicsize__}"
    return hashlib.sha256(b"".join([platform.encode(), *(path.read_bytes() for path in sources)])).digest()


def _compile(part: str) -> bytes:
    from tierce_cpu.runtime.native.language import generate

    triple = binding.get_process_triple()
    machine = target_machine(triple)
    with binding.create_context() as context:
        text = generate(import_module(f"tierce_cpu.runtime.native.{part}"), triple)
        with binding.parse_assembly(text, context) as module:
            module.data_layout = str(machine.target_data)
            passes = binding.create_pass_builder(machine, binding.create_pipeline_tuning_options(1))
            passes.getModulePassManager().run(module, passes)
            return bytes(machine.emit_object(module))


def _load(part: str) -> Library:
    with _lock:
        if part not in _loaded:
            library = Library(cached(_fingerprint() + part.encode(), lambda: _compile(part)), address_of)
            library.keep_forever()
            with suppress(KeyError):
                ctypes.CFUNCTYPE(None)(library["initialize"])()
            _loaded[part] = library
        return _loaded[part]
