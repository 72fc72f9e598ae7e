"""The interface through which one-shot bufferization learns what an op reads and how it works on buffers."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Any, NamedTuple, TypeVar

from tierce import ir
from tierce.interfaces import Interface
from tierce_tensor.transforms.bufferize.places import Part

if TYPE_CHECKING:
    from tierce_tensor.transforms.bufferize.liveness import Liveness
    from tierce_tensor.transforms.bufferize.state import State

Rewrite = Callable[[Any, "State"], None]
Reads = Callable[[Any, int, "Liveness"], bool | Part]
_Rewrite = TypeVar("_Rewrite", bound=Rewrite)


def _reads_all(op: ir.Operation, position: int, liveness: Liveness) -> bool:
    return True


class Rule(NamedTuple):
    """How to bufferize a class of ops.

    `rewrite(op, state)` is called in program order. It gets the operands' buffers from `state.read` and
    `state.write`, gives each tensor result one with `state.bind`, and erases the op or changes it to take memrefs.

    `reads(op, position, liveness)` says whether the op needs the elements of a tensor operand, or which `Part`.
    """

    rewrite: Rewrite
    reads: Reads = _reads_all


Bufferizable = Interface[Rule]("bufferizable")


def rule(*classes: type[ir.Operation], reads: Reads = _reads_all) -> Callable[[_Rewrite], _Rewrite]:
    """A decorator that makes a function the `rewrite` of these ops."""

    def register(rewrite: _Rewrite) -> _Rewrite:
        Bufferizable.register(*classes)(Rule(rewrite, reads))
        return rewrite

    return register


def reads_nothing(op: ir.Operation, position: int, liveness: Liveness) -> bool:
    """For an op that looks only at shapes."""
    return False


def reads_for_result(op: ir.Operation, position: int, liveness: Liveness) -> bool:
    """For an op whose result is a view of its operand."""
    return liveness.is_read(op.result)
