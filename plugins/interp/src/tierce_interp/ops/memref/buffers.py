"""The ops of memref that allocate, access, copy and free buffers."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from tierce import ir
from tierce.diagnostics import Error
from tierce.ir.symbols import lookup
from tierce_interp import values
from tierce_interp.elementwise import combine
from tierce_interp.evaluation import Frame, Running, Step, evaluates, prepares
from tierce_interp.indexing import slices
from tierce_interp.memory import Allocation, MemRef, layout_for
from tierce_std.dialects import memref
from tierce_std.dialects.memref import Transfer


def allocation_layout(
    type: ir.MemRefType, symbols: Sequence[ir.Value], frame: Frame, sizes: Sequence[int]
) -> ir.StridedLayout | None:
    """That of a new buffer whose type's layout has these symbols."""
    if isinstance(type.layout, ir.StridedLayout):
        offset, *strides = frame.mixed((type.layout.offset, *type.layout.strides), symbols)
        return ir.StridedLayout(tuple(strides), offset)
    if isinstance(type.layout, ir.AffineMap):
        return layout_for(type.with_layout(_bound(type.layout, frame.sizes(symbols))), sizes)
    return None


def _bound(map: ir.AffineMap, symbols: Sequence[int]) -> ir.AffineMap:
    return ir.AffineMap.of(map.dims, [result.replace((), symbols) for result in map.results])


@evaluates("memref.alloc", "memref.alloca")
def _allocate(op: memref.Alloc, frame: Frame) -> MemRef:
    sizes = slices.result_sizes(op, frame, op.dynamic_sizes)
    allocation = frame.allocation("heap" if op.name == "memref.alloc" else "stack", op)
    layout = allocation_layout(op.result.type, op.symbol_operands, frame, sizes)
    return MemRef.allocate(allocation, op.result.type.element, sizes, layout)


@evaluates("memref.realloc")
def _reallocate(op: memref.Realloc, frame: Frame) -> MemRef:
    old, sizes = frame[op.source], slices.result_sizes(op, frame, op.operands[1:])
    new = MemRef.allocate(frame.allocation("heap", op), op.result.type.element, sizes)
    kept = slice(min(old.sizes[0], sizes[0]))
    new.cells().put(kept, old.cells().get(kept))
    if old.allocation.kind != "argument":
        frame.free(old.allocation, op)
    return new


@evaluates("memref.dealloc")
def _deallocate(op: ir.Operation, frame: Frame) -> None:
    frame.free(frame[op.operands[0]].allocation, op)


@evaluates("memref.alloca_scope")
def _alloca_scope(op: memref.AllocaScope, frame: Frame) -> Running:
    return frame.scope(op.body)


def _initialize(definition: memref.Global) -> MemRef:
    type, initial, allocation = definition.type, definition.initial_value, Allocation("global", definition.location)
    if initial is None:
        raise Error(f"uses @{definition.sym_name}, which is declared but has no definition")
    held = MemRef.allocate(allocation, type.element, type.shape, layout_for(type, type.shape))
    if initial is not ir.unit:
        held.write(values.constant(initial))
    allocation.constant = definition.constant
    return held


@evaluates("memref.get_global")
def _get_global(op: memref.GetGlobal, frame: Frame) -> Any:
    state = frame.program.state
    if op not in state:
        definition = lookup(op, op.symbol)
        assert isinstance(definition, memref.Global)
        state[op] = state[definition] = state.get(definition) or _initialize(definition)
    return state[op]


@prepares("memref.load")
def _load(op: ir.Operation) -> Step:
    source, *indices = op.operands
    return lambda frame: frame[source].load([frame[index] for index in indices])


@prepares("memref.store")
def _store(op: ir.Operation) -> Step:
    value, target, *indices = op.operands
    return lambda frame: frame[target].store([frame[index] for index in indices], frame[value])


def arith_name(kind: str) -> str:
    """The op that a kind of atomic update applies."""
    return kind + "i" if kind in ("maxs", "maxu", "mins", "minu") else kind


def atomic_combination(kind: str, type: ir.Type, old: Any, new: Any) -> Any:
    return new if kind == "assign" else values.as_type(combine(arith_name(kind), type, old, new), type)


@evaluates("memref.atomic_rmw")
def _atomic(op: memref.AtomicRMW, frame: Frame) -> Any:
    target, indices = frame[op.memref], frame.all(op.indices)
    old = target.load(indices)
    target.store(indices, atomic_combination(op.kind, op.result.type, old, frame[op.value]))
    return old


@evaluates("memref.generic_atomic_rmw")
def _generic_atomic(op: memref.GenericAtomicRMW, frame: Frame) -> Running:
    """Gives the value from before, as upstream's lowering does."""
    target, indices = frame[op.memref], frame.all(op.indices)
    old = target.load(indices)
    (new,) = yield from frame.run(op.atomic_body, [old])
    target.store(indices, new)
    return [old]


@evaluates("memref.copy")
def _copy(op: memref.Copy, frame: Frame) -> None:
    frame[op.target].write(frame[op.source].read())


def copy_elements(transfer: Transfer, start: Sequence[int], to: Sequence[int], frame: Frame) -> None:
    """A DMA transfer between two indices. Runs of elements lie a stride apart at one end, and abut at the other."""
    source, target = frame[transfer.source[0]], frame[transfer.target[0]]
    stride, run = frame.sizes(transfer.striding or (1, 1))
    if run <= 0:
        raise Error(f"needs a positive number of elements per stride, but has {run}")
    first, second = source.position(start), target.position(to)
    for dense in range(int(frame[transfer.length])):
        spread = dense // run * stride + dense % run
        read, written = (dense, spread) if transfer.strides_target else (spread, dense)
        target.view(second + written, (), ()).store((), source.view(first + read, (), ()).load(()))


@evaluates("memref.dma_start")
def _dma_start(op: memref.DmaStart, frame: Frame) -> None:
    transfer = op.parts()
    copy_elements(transfer, frame.sizes(transfer.source[1:]), frame.sizes(transfer.target[1:]), frame)


@evaluates("memref.prefetch", "memref.dma_wait")
def no_effect(op: ir.Operation, frame: Frame) -> None:
    """A hint has no effect, and a transfer ends as soon as it starts."""
