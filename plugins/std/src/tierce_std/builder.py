"""Python statements in, a module out: a builder whose functions, loops and conditions are `with` blocks."""

from __future__ import annotations

import linecache
import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from numbers import Integral
from typing import TypeVar

from tierce import Error, ir
from tierce.builtin import Module
from tierce.ir.attributes import fits_integer
from tierce.rewrite import Builder
from tierce.rewrite.callers import caller_location
from tierce.text.files import parse_type
from tierce_std.dialects import arith, func, scf
from tierce_std.dialects.mixed import Size, as_value

_Op = TypeVar("_Op", bound=ir.Operation)
_LIBRARY = re.compile(r"contextlib$|tierce(_std|_tensor|_vector|_linalg)?\.")
"""The modules that build ops on a user's behalf."""


class Loop:
    """An scf.for that is being written. `carried` has the values at the start of a step, `results` after the last."""

    def __init__(self, op: scf.For) -> None:
        self.index: ir.Value = op.induction_variable
        self.carried: Sequence[ir.Value] = tuple(op.iter_args)
        self.results: Sequence[ir.Value] = op.results
        self.following = self.carried

    def carry(self, *values: ir.Value) -> None:
        """Give the values for the next step."""
        given, wanted = ([str(value.type) for value in each] for each in (values, self.carried))
        if given != wanted:
            raise Error(f"the loop carries ({', '.join(wanted)}), but was given ({', '.join(given)})")
        self.following = values


def _as_type(type: ir.Type | str) -> ir.Type:
    return parse_type(type) if isinstance(type, str) else type


def _with_types(op: _Op) -> _Op:
    for result in op.results:
        result.type = _as_type(result.type)
    return op


class ModuleBuilder(Builder):
    """Writes `module`, which `tierce.compile` takes as it is. `b(op)` adds an op and gives its result.

    Types may be given as text. Each op is located at the Python line that added it, unless `location` is set.
    """

    def __init__(self) -> None:
        linecache.checkcache()  # a file may have been edited and reloaded
        self.module = Module.empty()
        self._written: dict[str, func.Func] = {}
        super().__init__(self.module.body.block)

    def insert(self, op: _Op) -> _Op:
        op.location = op.location or self.location or caller_location(_LIBRARY)
        return super().insert(_with_types(op))

    def values(self, op: ir.Operation) -> Sequence[ir.Value]:
        return super().values(_with_types(op))

    @contextmanager
    def function(self, name: str, *inputs: ir.Type | str) -> Iterator[Sequence[ir.Value]]:
        """Gives the arguments. The result types are those of what `returns` is given."""
        types = tuple(map(_as_type, inputs))
        with self.at(self.module.body.block):
            function = self.insert(func.Func.build(name, types, ()))
        with self.at(block := function.body.block):
            yield function.arguments
            if not isinstance(last := block.last, func.Return):
                last = self.insert(func.Return(()))
        function.retype(ir.types_of(last.operands))
        self._written[name] = function

    def call(self, name: str, *arguments: ir.Value) -> Sequence[ir.Value]:
        """The results of a function that has been written."""
        if (callee := self._written.get(name)) is None:
            raise Error(f"no function @{name} has been finished, so its results are unknown", caller_location(_LIBRARY))
        return self.insert(func.Call(arguments, name, outputs=callee.signature.results)).results

    def returns(self, *values: ir.Value) -> None:
        if not (self.block and isinstance(self.block.parent_op, func.Func)):
            raise Error("`returns` belongs at the end of a function, outside its loops and conditions")
        self.insert(func.Return(values))

    def constant(self, value: int | float, type: ir.Type | str = ir.index) -> ir.Value:
        """A number, or a vector or tensor full of it."""
        element = ir.element_type(type := _as_type(type))
        is_whole = isinstance(value, Integral) or float(value).is_integer()
        if not isinstance(element, ir.FloatType) and not (is_whole and fits_integer(int(value), element)):
            raise Error(f"{value} is no value of {element}", caller_location(_LIBRARY))
        return arith.constant(self, value, type)

    @contextmanager
    def loop(
        self, start: Size, stop: Size | None = None, step: Size = 1, *, carrying: Sequence[ir.Value] = ()
    ) -> Iterator[Loop]:
        """The bounds are as for `range`, with a positive step."""
        if isinstance(step, int) and step < 1:
            raise Error(f"a loop's step must be positive, not {step}")
        lower, upper, stride = (
            as_value(self, size) for size in ((0, start, step) if stop is None else (start, stop, step))
        )
        op = self.insert(scf.For.build(lower, upper, stride, carrying))
        with self.at(op.body.block):
            yield (loop := Loop(op))
            self.insert(scf.Yield(loop.following))

    @contextmanager
    def when(self, condition: ir.Value) -> Iterator[None]:
        """An scf.if with no results. For one with a result, see `choose`."""
        op = self.insert(scf.If.build(condition))
        with self.at(op.then_region.block):
            yield
            self.insert(scf.Yield(()))

    def choose(self, condition: ir.Value, then: Callable[[], ir.Value], otherwise: Callable[[], ir.Value]) -> ir.Value:
        """An scf.if with a result. Each function writes a branch and gives its value; only one branch runs."""
        blocks = ir.Block(), ir.Block()
        for block, write in zip(blocks, (then, otherwise)):
            with self.at(block):
                self.insert(scf.Yield([value := write()]))
        return self.insert(scf.If.create([condition], [value.type], None, [*map(ir.Region, blocks)])).result
