"""Links a program into this process, binds its constants, and gives the callable that runs it."""

import ctypes
import mmap
import weakref
from collections.abc import Callable
from functools import partial
from typing import Any, NoReturn

from tierce import Error
from tierce.backend import EntryPoint, Options
from tierce_cpu import marks
from tierce_cpu.calls import callbacks, constants
from tierce_cpu.calls.builtin import make_callable
from tierce_cpu.jit.program import Program
from tierce_cpu.runtime import parts, table
from tierce_cpu.runtime.cpus import usable_cpus
from tierce_cpu.runtime.layouts import Call, Heap, Plan
from tierce_cpu.runtime.linker import Library


def _sweep(heap: Heap) -> None:
    parts.function("tierce_sweep", 1)(heap.address)


class _Image:
    """A program in memory: its code, and the heap of all that lasts as long as that does."""

    def __init__(self, program: Program, entry: EntryPoint, options: Options) -> None:
        self.locations, self.location = program.locations, entry.location
        self.threads = options.threads or usable_cpus()
        self.shared = [table.open_library(path) for path in options.shared_libs]
        self.shares_output = bool(self.shared) or not table.C_OUTPUT.isdisjoint(program.locations)
        self.prints = self.shares_output
        self.heap = Heap()
        self.library: Library | None = None
        self.destructors = 0
        self.mappings: list[Any] = []
        count = len(program.prepared) if program.prepared else constants.word_count(entry)
        self.bound = (ctypes.c_int64 * (count + 1))()

    def resolve(self, program: Program, name: str) -> int:
        """The address of a symbol that the program uses but does not define."""
        if name == marks.BOUND:
            return ctypes.addressof(self.bound)
        if size := program.zeroed.get(name):
            try:
                self.mappings.append(ctypes.c_char.from_buffer(mmap.mmap(-1, size, mmap.MAP_PRIVATE)))
            except (OSError, OverflowError):
                raise Error(f"cannot allocate {size} bytes for @{name}", self.locations.get(name)) from None
            return ctypes.addressof(self.mappings[-1])
        if name in program.data:
            data, alignment = program.data[name]
            ctypes.memmove(address := constants.allocate(self.heap, len(data), alignment), data, len(data))
            return address
        if name.startswith(marks.CALLBACK_PREFIX) and (
            python := table.python_function(name.removeprefix(marks.CALLBACK_PREFIX))
        ):
            self.prints = True
            return ctypes.cast(callbacks.callback(python, self.shares_output), ctypes.c_void_p).value or 0
        if found := table.native_address(name, self.shared):
            return found
        message = f"@{name} is not defined by the program, the runtime or a shared library that was named"
        raise Error(message, self.locations.get(name) or self.location)

    def fault(self, address: int) -> NoReturn:
        """Raise the error that ended a call."""
        call, raised = Call.from_address(address), callbacks.raised.pop(address, None)
        if not call.message and raised:
            raise raised
        message = ctypes.string_at(call.message).decode(errors="replace")
        for value in call.values[: call.count]:
            message = message.replace("{}", str(value), 1)
        raise Error(message, self.locations.get(f"{marks.MESSAGE_PREFIX}{call.site}") or self.location)

    def run(self, thunk: int, words: int, heap: Heap) -> None:
        call = Call(heap=heap.address, threads=self.threads)
        self.flushing(parts.function("tierce_guard", 5), call.address, thunk, words, 0, 0)
        if call.failed:
            self.fault(call.address)

    def flushing(self, function: Callable[..., Any], /, *arguments: Any, **named: Any) -> Any:
        """Make a call so that what it prints keeps its place among the rest of the output."""
        if self.shares_output:
            callbacks.flush_streams()
        try:
            return function(*arguments, **named)
        finally:
            if self.prints:
                callbacks.flush_streams()

    def close(self) -> None:
        try:
            if self.destructors:
                self.run(self.destructors, 0, self.heap)
        finally:
            _sweep(self.heap)
            if self.library:
                self.library.close()


def _prepare(image: _Image, thunk: int, entry: EntryPoint, program: Program) -> None:
    """Run the prepare function, and keep of the constants and of what it allocates only what its results point to."""
    scratch, words = Heap(), (ctypes.c_int64 * constants.word_count(entry))()
    pointers = [position for position, is_pointer in enumerate(program.prepared or ()) if is_pointer]
    try:
        lent = constants.write(entry, words, scratch, lend=program.spares_constants)
        image.run(thunk, ctypes.addressof(words), scratch)
        constants.copy_those_kept(lent, image.bound, pointers, scratch)
        for position in pointers:
            parts.function("tierce_move", 3)(image.bound[position], scratch.address, image.heap.address)
    finally:
        _sweep(scratch)


class _Owner:
    """What the callables hold: when the last of them goes, so does the image."""

    def __init__(self, image: _Image) -> None:
        self.image = image

    def __call__(self, address: int) -> NoReturn:
        self.image.fault(address)


def load(program: Program, entry: EntryPoint, options: Options) -> Callable[..., Any]:
    image = _Image(program, entry, options)
    owner = _Owner(image)
    finalizer = weakref.finalize(owner, image.close)
    finalizer.atexit = marks.FINISH in program.exported
    image.library = library = Library(program.code, lambda name: image.resolve(program, name))
    if marks.START in program.exported:
        image.run(library[marks.START], 0, image.heap)
    if marks.FINISH in program.exported:
        image.destructors = library[marks.FINISH]
    if program.prepared is not None:
        _prepare(image, library[marks.PREPARE], entry, program)
    elif entry.constants:
        constants.write(entry, image.bound, image.heap)

    plan = Plan(thunk=library[marks.ENTER], threads=image.threads, releases_lock=not program.is_brief)
    plan.heap = image.heap.address if program.keeps_pointers else 0
    inputs = [type for position, type in enumerate(entry.signature.inputs) if position not in entry.constants]
    function = make_callable(entry._replace(constants=dict.fromkeys(entry.constants)), inputs, plan, owner)
    return partial(image.flushing, function) if image.prints else function
