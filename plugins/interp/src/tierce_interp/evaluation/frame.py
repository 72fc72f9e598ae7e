"""Frames, which run regions step by step, and the program whose prepared blocks and state they share."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from types import GeneratorType
from typing import Any

from tierce import ir
from tierce.backend import Options
from tierce.declare import traits
from tierce.diagnostics import Error
from tierce.ir.blame import locate, located
from tierce_interp import values
from tierce_interp.evaluation.interfaces import Evaluate, Jump, Running, Step
from tierce_interp.memory import Allocation
from tierce_interp.memory.pointers import AddressSpace
from tierce_interp.memory.storage import Kind
from tierce_interp.unsupported import Unsupported


class Program:
    """What outlives a call: the prepared blocks, the state of globals and library functions, and all addresses."""

    def __init__(self, options: Options) -> None:
        self.options = options
        self.blocks: dict[ir.Block, list[tuple[ir.Operation, Step]]] = {}
        self.state: dict[Any, Any] = {}
        self.addresses = AddressSpace()

    def prepare(self, block: ir.Block) -> list[tuple[ir.Operation, Step]]:
        steps = self.blocks[block] = [(op, _prepare(op)) for op in block.ops]
        return steps


def _prepare(op: ir.Operation) -> Step:
    if prepare := Evaluate.of(op):
        with located(op):
            return prepare(op)
    if traits.Terminator in op.traits and not op.successors:
        operands = op.operands
        return lambda frame: [frame[value] for value in operands]
    raise locate(Unsupported("cannot be run by the interpreter: no plugin evaluates it"), op)


class Frame(dict[Any, Any]):
    """The values of one activation of a function. An op may keep its own state here, under itself."""

    __slots__ = ("context", "heap", "program", "stack")

    def __init__(self, program: Program, heap: dict[Allocation, None], context: dict[Any, Any]) -> None:
        self.program = program
        self.heap = heap
        """The live heap allocations of the whole run."""
        self.context = context
        """What an op tells those that run inside it, callees too: a GPU thread's position, say."""
        self.stack: list[Allocation] = []

    def fork(self, context: dict[Any, Any]) -> Frame:
        """A frame for another thread, which starts with this one's values."""
        frame = Frame(self.program, self.heap, self.context | context)
        frame.update(self)
        return frame

    def all(self, operands: Iterable[ir.Value]) -> list[Any]:
        return [self[value] for value in operands]

    def array(self, value: ir.Value) -> Any:
        """A value, with a scalar as an array of rank 0."""
        return values.as_array(self[value], value.type)

    def sizes(self, sizes: Iterable[int | ir.Value]) -> list[int]:
        """A list of constants and index values, as ints."""
        return [size if isinstance(size, int) else int(self[size]) for size in sizes]

    def mixed(self, static: Iterable[int], dynamic: Iterable[ir.Value]) -> list[int]:
        """`static`, with the next of `dynamic` in place of each DYNAMIC."""
        rest = iter(dynamic)
        return [int(self[next(rest)]) if size == ir.DYNAMIC else size for size in static]

    def shape(self, value: ir.Value) -> values.Shape:
        held = self[value]
        return held.sizes if isinstance(value.type, ir.AnyMemRefType) else values.shape_of(held, value.type)

    def contents(self, value: ir.Value) -> Any:
        """A tensor, or the elements of a memref as one."""
        return self[value].read() if isinstance(value.type, ir.AnyMemRefType) else self[value]

    def deliver(self, destination: ir.Value, result: Any) -> Any:
        """What an op gives for a destination: a tensor's new value, or nothing once a memref holds it."""
        return self[destination].write(result) if isinstance(destination.type, ir.AnyMemRefType) else result

    def observe(self, value: Any, what: str = "") -> Any:
        """A value that is to be printed or returned, and so must be defined."""
        return values.data_of(value) if self.program.options.unchecked else values.require_known(value, what)

    def allocation(self, kind: Kind, op: ir.Operation | None) -> Allocation:
        allocation = Allocation(kind, op.location if op else None)
        if kind == "heap":
            self.heap[allocation] = None
        elif kind == "stack":
            self.stack.append(allocation)
        return allocation

    def free(self, allocation: Allocation, op: ir.Operation | None) -> None:
        if allocation.kind not in ("heap", "tensor"):
            raise allocation.fault(f"frees {allocation.kind} memory, which is not on the heap")
        if not allocation.live:
            raise allocation.fault("frees memory that was already freed")
        allocation.live, allocation.ended_at = False, op.location if op else None
        self.heap.pop(allocation, None)

    def run(self, region: ir.Region, arguments: Sequence[Any] = ()) -> Running:
        """Run a region to its end, which gives the operands of the terminator there."""
        block, prepared = region.blocks[0], self.program.blocks
        while True:
            self.update(zip(block.arguments, arguments))
            steps, outcome = prepared.get(block) or self.program.prepare(block), None
            try:
                for op, step in steps:
                    outcome = step(self)
                    if type(outcome) is GeneratorType:
                        outcome = yield from outcome
                    if results := op.results:
                        if type(outcome) is list:
                            self.update(zip(results, outcome))
                        else:
                            self[results[0]] = outcome
            except Error as error:
                raise locate(error, op) from None
            except MemoryError as error:
                raise op.error(f"cannot allocate its result: {error}") from None
            if type(outcome) is not Jump:
                return outcome or []
            block, arguments = outcome

    def scope(self, region: ir.Region, arguments: Sequence[Any] = ()) -> Running:
        """Run a region whose stack allocations end with it."""
        depth = len(self.stack)
        results = yield from self.run(region, arguments)
        self.unwind(depth)
        return results

    def unwind(self, depth: int) -> None:
        """End all stack allocations but the first `depth`."""
        while len(self.stack) > depth:
            self.stack.pop().live = False
