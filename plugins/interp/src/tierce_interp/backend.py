"""The `interp` back end: takes a module as it was written, and gives a function that interprets it."""

from __future__ import annotations

import sys
import weakref
from contextlib import ExitStack
from typing import Any

import numpy as np

from tierce import ir
from tierce.backend import Backend, EntryPoint, Options, find_function
from tierce.backend.arguments import check_arguments, writable
from tierce.backend.pickling import Picklable
from tierce.builtin import Module
from tierce.diagnostics import Error, Location
from tierce.dialect import Terminator
from tierce_interp import values
from tierce_interp.elementwise.integers import integers
from tierce_interp.evaluation import Evaluate, Frame, Lifetime, Program, finish
from tierce_interp.memory import MemRef
from tierce_interp.memory.arguments import borrow


class Interpreter(Backend):
    """It runs no passes but the lowerings of ops that it cannot evaluate."""

    def devices(self) -> list[str]:
        return [f"numpy {np.__version__}"]

    def keeps(self, op: ir.Operation) -> bool:
        """An op's own evaluation is what its lowering is checked against."""
        holder = op.parent_op if Terminator in op.traits and not op.successors else None  # such ops need none
        return Evaluate.of(op) is not None or (holder is not None and self.keeps(holder))

    def load(self, module: Module, entry: EntryPoint, options: Options) -> Interpreted:
        return Interpreted(module, entry, options)


class Interpreted(Picklable):
    """What `tierce.compile` returns. Globals keep their values from call to call."""

    def __init__(self, module: Module, entry: EntryPoint, options: Options) -> None:
        for type in entry.signature.inputs + entry.signature.results:
            if isinstance(ir.element_type(type), ir.AnyMemRefType):
                raise Error(f"@{entry.name} takes or gives a {type}, which no array can stand for", entry.location)
        self._entry = entry
        self._function = find_function(module, entry.name)
        self._program = Program(options)
        _run_listed(self._program, module, starting=True)
        if any(map(Lifetime.of, module.body.block.ops)):
            weakref.finalize(self, _run_listed, self._program, module, starting=False)
        self.leaks: list[Location | None] = []
        """Where the last call allocated each buffer that it neither freed nor returned."""

    def __call__(self, *given: Any, **named: Any) -> Any:
        entry, frame = self._entry, Frame(self._program, {}, {})
        if named:
            raise Error(f"@{entry.name} takes its arguments by position, not by name", entry.location)
        checked = iter(check_arguments(entry, given))
        with ExitStack() as stack:
            stack.enter_context(np.errstate(all="ignore"))
            stack.callback(sys.stdout.flush)
            arguments = []
            for position, type in enumerate(entry.signature.inputs):
                value = entry.constants[position] if position in entry.constants else next(checked)
                if isinstance(type, ir.AnyMemRefType):
                    array = stack.enter_context(writable(entry, position, value, contiguous=False))
                    arguments.append(stack.enter_context(borrow(array, type, entry.location)))
                else:
                    arguments.append(_accept(value, type))
            returned = finish(frame.scope(self._function.body, arguments))
            results = [self._hand_over(frame, position, value) for position, value in enumerate(returned)]
        self.leaks = [allocation.location for allocation in frame.heap]
        if len(results) > 1:
            return tuple(results)
        return results[0] if results else None

    def _hand_over(self, frame: Frame, position: int, value: Any) -> Any:
        type = self._entry.signature.results[position]
        try:
            if isinstance(value, MemRef):
                frame.heap.pop(value.allocation, None)
                value = value.read()
            array = np.array(frame.observe(value), values.storage_dtype(_innermost(type)), order="C")
        except Error as error:
            message = f"result {position} of @{self._entry.name} {error.message}"
            raise Error(message, self._entry.location, error.notes) from None
        except MemoryError:
            raise Error(f"cannot allocate result {position} of @{self._entry.name}", self._entry.location) from None
        return array[()] if ir.element_type(type) is type else array


def _run_listed(program: Program, module: Module, starting: bool) -> None:
    """Run the module's constructors, or its destructors."""
    for op in module.body.block.ops:
        for function in functions(op, starting) if (functions := Lifetime.of(op)) else ():
            if not function.is_declaration:
                finish(Frame(program, {}, {}).scope(function.body))
    sys.stdout.flush()


def _innermost(type: ir.Type) -> ir.Type:
    return ir.element_type(ir.element_type(type))


def _accept(value: Any, type: ir.Type) -> Any:
    element, value = _innermost(type), np.array(value)  # a memref argument may be the same memory
    if isinstance(element, ir.IntegerType):
        value = integers(element).wrap(value)
    return values.as_type(value, type)
