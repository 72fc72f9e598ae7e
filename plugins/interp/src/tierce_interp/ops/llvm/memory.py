"""The llvm dialect's ops on memory: allocations, globals, addresses, loads, stores and atomics."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

from tierce import ir
from tierce.declare.functions import FunctionLike
from tierce.diagnostics import Error
from tierce.ir.symbols import lookup
from tierce_interp import values
from tierce_interp.elementwise import apply, combine
from tierce_interp.elementwise.integers import integers
from tierce_interp.evaluation import Frame, Step, evaluates, finish, prepares
from tierce_interp.memory import Allocation
from tierce_interp.ops.llvm import layout
from tierce_interp.ops.llvm.arithmetic import BINARY
from tierce_llvm.dialects import llvm

_ADDRESSES = integers(ir.i64)


@evaluates("llvm.alloca")
def _alloca(op: llvm.Alloca, frame: Frame) -> int:
    size = int(frame[op.array_size]) * llvm.size_of(op.elem_type)
    return frame.program.addresses.allocate(frame.allocation("stack", op), size, op.alignment or 1)


evaluates("llvm.intr.stacksave")(lambda op, frame: len(frame.stack))


evaluates("llvm.intr.stackrestore")(lambda op, frame: frame.unwind(int(frame[op.operands[0]])))


def _address_of(symbol: ir.Operation, frame: Frame) -> int:
    space = frame.program.addresses
    if symbol in space.symbols:
        return space.symbols[symbol]
    allocation = Allocation("global", symbol.location)
    if isinstance(symbol, llvm.Alias):
        space.symbols[symbol] = finish(frame.run(symbol.initializer))[0]
    elif isinstance(symbol, FunctionLike):
        space.symbols[symbol] = space.allocate(allocation, 0)
        space.functions[space.symbols[symbol]] = symbol
    else:
        assert isinstance(symbol, llvm.Global)
        type = symbol.global_type
        # It has its address first, since its initializer may ask for that.
        address = space.symbols[symbol] = space.allocate(allocation, llvm.size_of(type), symbol.alignment or 1)
        if symbol.initializer.blocks:
            layout.store(space, address, type, finish(frame.run(symbol.initializer))[0])
        elif symbol.value is not None:
            layout.store(space, address, type, layout.constant(symbol.value, type))
        elif symbol.linkage in ("external", "extern_weak"):
            raise Error(f"uses @{symbol.sym_name}, which nothing in the program defines")
        allocation.constant = symbol.constant
    return space.symbols[symbol]


@prepares("llvm.mlir.addressof")
def _symbol_address(op: llvm.AddressOf) -> Step:
    symbol = lookup(op, op.global_name)
    assert symbol is not None
    return lambda frame: _address_of(symbol, frame)


@prepares("llvm.getelementptr")
def _element_address(op: llvm.GEP) -> Step:
    type: Any = llvm.ArrayType(0, op.elem_type)
    constant, scales = 0, []
    for index in op.indices:
        if isinstance(type, llvm.StructType):
            assert isinstance(index, int)
            offset, type = layout.members(type)[index]
            constant += offset
            continue
        type = type.element
        if isinstance(index, int):
            constant += index * llvm.size_of(type)
        else:
            scales.append(llvm.size_of(type))
    operands = op.operands
    readers = [integers(ir.element_type(index.type)).signed for index in op.dynamic_indices]

    def kernel(base: Any, *indices: Any) -> Any:
        offset = sum(read(index) * scale for index, read, scale in zip(indices, readers, scales))
        return _ADDRESSES.wrap(base + constant + offset)

    def step(frame: Frame) -> Any:
        given = frame.all(operands)
        if all(isinstance(each, int) for each in given):
            return kernel(*given)
        return values.as_type(apply(kernel, [frame.array(value) for value in operands]), op.result.type)

    return step


evaluates("llvm.load")(lambda op, frame: layout.load(frame.program.addresses, frame[op.addr], op.result.type))
evaluates("llvm.store")(
    lambda op, frame: layout.store(frame.program.addresses, frame[op.addr], op.value.type, frame[op.value])
)
evaluates("llvm.fence")(lambda op, frame: None)


@evaluates(*[f"llvm.intr.{name}" for name in ("memcpy", "memmove", "memcpy.inline", "memset", "memset.inline")])
def _bytes(op: Any, frame: Frame) -> None:
    space, (target, source, *rest) = frame.program.addresses, frame.sizes(op.operands)
    (space.fill if "memset" in op.name else space.copy)(target, source, rest[0] if rest else op.len.value)


_UPDATES = {
    **{name: BINARY[name.lstrip("_")] for name in ("add", "sub", "_and", "_or", "_xor", "fadd", "fsub")},
    **{name: BINARY[f"intr.{name}"] for name in ("umax", "umin")},
    "max": "maxsi",
    "min": "minsi",
    "fmax": "maxnumf",
    "fmin": "minnumf",
    "fmaximum": "maximumf",
    "fminimum": "minimumf",
}
_UNSIGNED_UPDATES: dict[str, Callable[[int, int], int]] = {
    "nand": lambda old, value: ~(old & value),
    "uinc_wrap": lambda old, value: 0 if old >= value else old + 1,
    "udec_wrap": lambda old, value: value if old == 0 or old > value else old - 1,
    "usub_cond": lambda old, value: old - value if old >= value else old,
    "usub_sat": lambda old, value: max(old - value, 0),
}


@evaluates("llvm.atomicrmw")
def _update(op: llvm.AtomicRMW, frame: Frame) -> Any:
    space, address, type, new = frame.program.addresses, frame[op.ptr], op.val.type, frame[op.val]
    old = layout.load(space, address, type)
    if op.bin_op in _UPDATES:
        new = combine(_UPDATES[op.bin_op], type, old, new)
    elif op.bin_op != "xchg":
        kind = integers(type)
        new = kind.wrap(_UNSIGNED_UPDATES[op.bin_op](kind.unsigned(int(old)), kind.unsigned(int(new))))
    layout.store(space, address, type, new)
    return old


@evaluates("llvm.cmpxchg")
def _compare_and_exchange(op: llvm.AtomicCmpXchg, frame: Frame) -> Any:
    space, address = frame.program.addresses, frame[op.ptr]
    old = layout.load(space, address, op.val.type)
    if matches := old == frame[op.cmp]:
        layout.store(space, address, op.val.type, frame[op.val])
    return old, int(matches)


def _lane_addresses(op: Any, frame: Frame, type: ir.VectorType) -> list[tuple[int, Any]]:
    """Each lane that a masked or strided op moves, with its address."""
    size = llvm.size_of(type.element)
    if "matrix" in op.name:
        llvm.check_signature(op)
        start, stride = frame[op.data], frame[op.stride]
        return [(i, start + (i // op.rows * stride + i % op.rows) * size) for i in range(type.size)]
    start, lanes = frame[op.address], np.flatnonzero(frame[op.mask]).tolist()
    if isinstance(op.address.type, ir.VectorType):
        return [(lane, values.take(start, lane)) for lane in lanes]
    is_dense = op.name.endswith(("expandload", "compressstore"))
    return [(lane, start + (count if is_dense else lane) * size) for count, lane in enumerate(lanes)]


@evaluates(*[f"llvm.intr.masked.{name}" for name in ("load", "gather", "expandload")])
@evaluates("llvm.intr.matrix.column.major.load")
def _load_lanes(op: ir.Operation, frame: Frame) -> Any:
    type, others = op.result.type, getattr(op, "pass_thru", None)
    vector = frame[others] if others else layout.undefined(type)
    for lane, address in _lane_addresses(op, frame, type):
        element = values.as_array(layout.load(frame.program.addresses, address, type.element), type.element)
        vector = values.replace(vector, lane, element)
    return vector


@evaluates(*[f"llvm.intr.masked.{name}" for name in ("store", "scatter", "compressstore")])
@evaluates("llvm.intr.matrix.column.major.store")
def _store_lanes(op: ir.Operation, frame: Frame) -> None:
    vector = op.operands[0]
    for lane, address in _lane_addresses(op, frame, vector.type):
        layout.store(frame.program.addresses, address, vector.type.element, values.take(frame[vector], lane))
