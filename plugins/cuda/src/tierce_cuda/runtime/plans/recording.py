"""Runs host code without the device, and notes the launches that it asks for.

Host code that has no effects and reads nothing from the device does the same for all arrays of the same layouts, so
what was noted can stand in for it from then on.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple, NoReturn

from tierce import ir
from tierce.dialect import FunctionLike, Terminator
from tierce.effects import effects_of
from tierce.ir.symbols import symbols_of
from tierce_cuda.runtime.card.code import Code
from tierce_cuda.runtime.card.device import Block
from tierce_cuda.runtime.plans.lending import LendingMemory
from tierce_gpu.device import Dispatch
from tierce_gpu.dialects import gpu
from tierce_gpu.transforms.device_code.log import Message
from tierce_std.dialects import cf, func, memref
from tierce_std.transforms.checks import REPORT_VALUE

_MOST_LAUNCHES = 20_000


def has_effects(module: ir.Operation) -> bool:
    """Whether host code may print, call out, or keep anything from one call to the next."""
    for symbol in symbols_of(module).values():
        if isinstance(symbol, FunctionLike):
            if symbol.is_declaration and symbol.sym_name != REPORT_VALUE:
                return True
            if any(map(_has_effect, symbol.walk()[1:])):
                return True
        elif not isinstance(symbol, gpu.Module) and not (isinstance(symbol, memref.Global) and symbol.constant):
            return True
    return False


def _has_effect(op: ir.Operation) -> bool:
    if op.regions or Terminator in op.traits or isinstance(op, cf.Assert | func.Call | gpu.LaunchFunc):
        return False
    effects = effects_of(op)
    return effects is None or any(kind in ("read", "write") and value is None for kind, value in effects)


class Unrepeatable(Exception):
    """The host code needs the device's answers."""


class Step(NamedTuple):
    code: Code
    dispatch: Dispatch[Block]
    checks: Sequence[Message]
    """If there are any, the kernel takes one more buffer, in which it says which failed."""

    @property
    def written(self) -> list[Block]:
        return [block for block, writes in zip(self.dispatch.buffers, self.code.lowered.writes) if writes]


class Recording:
    def __init__(self, memory: LendingMemory, constants: dict[tuple[int, int], Block]) -> None:
        """`constants` has the device's copies of the function's constants, by their host addresses and sizes."""
        self.memory, self.constants = memory, constants
        self.steps: list[Step] = []
        self.written: list[tuple[int, int]] = []
        """The ranges of host memory that are no constants."""
        self.contents: dict[Block, Block] = {}
        """For the blocks that the host fills, a lasting copy of what it puts there."""

    def give_up(self) -> NoReturn:
        raise Unrepeatable

    def keep(self, start: int, size: int) -> Block:
        """A copy of host memory on the device."""
        card = self.memory.device
        block = card.adopt(self.memory.allocate_now(size))
        card.send(block.address, start, size)
        return block

    def upload(self, block: Block, start: int, size: int) -> None:
        if block.address:
            self.give_up()
        if any(low < start + size and start < high for low, high in self.written):
            self.contents[block] = self.keep(start, size)
            return
        if (start, size) not in self.constants:
            self.constants[start, size] = self.keep(start, size)
        self.contents[block] = self.constants[start, size]

    def launch(self, code: Code, dispatch: Dispatch[Block], messages: Sequence[Message] = ()) -> None:
        if len(self.steps) == _MOST_LAUNCHES or any(isinstance(each.op, gpu.Printf) for each in messages):
            self.give_up()
        self.steps.append(Step(code, dispatch, messages))
