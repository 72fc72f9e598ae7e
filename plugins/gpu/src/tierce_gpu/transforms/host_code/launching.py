"""A `gpu.launch_func` in; the numbers that host code passes for it, and the call that passes them, out."""

from __future__ import annotations

from collections.abc import Sequence

from tierce import ir
from tierce.ir.symbols import symbols_of
from tierce.rewrite import Builder, constant_int
from tierce_gpu.device import Triple
from tierce_gpu.dialects import gpu
from tierce_gpu.transforms.device_code.arguments import positions
from tierce_std.dialects import arith, func, memref
from tierce_std.dialects.memref import is_memref
from tierce_vector.dialects import vector


def constant_workgroup(op: gpu.LaunchFunc) -> tuple[Triple, int] | None:
    """A workgroup's size and its bytes of dynamic memory, if those are constants and it is not empty."""
    x, y, z = map(constant_int, op.block_size)
    shared = constant_int(op.dynamic_shared_memory_size) if op.dynamic_shared_memory_size else 0
    return ((x, y, z), shared) if x and y and z and shared is not None else None


def workgroup_of(b: Builder, op: gpu.LaunchFunc) -> list[ir.Value]:
    """The same four numbers, constant or not."""
    return [*op.block_size, op.dynamic_shared_memory_size or arith.constant(b, 0, ir.i64)]


def scalars_of(b: Builder, op: gpu.LaunchFunc) -> list[ir.Value]:
    """The kernel's operands that are no memrefs, with vectors taken apart."""
    scalars = []
    for value in op.kernel_operands:
        if isinstance(value.type, ir.VectorType):
            scalars += [b(vector.Extract.build(value, position)) for position in positions(value.type)]
        elif not is_memref(value):
            scalars.append(value)
    return scalars


def descriptor_of(b: Builder, value: ir.Value) -> list[ir.Value]:
    """A memref's base pointer, offset, sizes and strides."""
    pointer = b(memref.ExtractAlignedPointerAsIndex(value))
    return [pointer, *b.insert(memref.ExtractStridedMetadata.build(value)).results[1:]]


class Externals:
    """Calls functions without results that are defined elsewhere, and declares each in `table` at its first call."""

    def __init__(self, table: ir.Operation) -> None:
        self.table, self.declared = table, set[str]()

    def call(self, b: Builder, name: str, values: Sequence[ir.Value]) -> None:
        if name not in self.declared:
            if taken := symbols_of(self.table).get(name):
                raise taken.error(f"takes the name @{name}, which belongs to the GPU runtime")
            self.declared.add(name)
            declaration = func.Func.build(name, [value.type for value in values], [], declaration=True)
            Builder(self.table.regions[0].block, None, b.location).insert(declaration)
        b.insert(func.Call(values, name, outputs=[]))
