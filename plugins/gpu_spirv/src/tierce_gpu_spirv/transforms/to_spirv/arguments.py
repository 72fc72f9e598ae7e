"""A kernel's arguments in; pointers and scalars for OpenCL, or bindings and push constants for Vulkan, out."""

from __future__ import annotations

from itertools import count
from typing import Any

from tierce import ir
from tierce.diagnostics import Error
from tierce.dialect import FunctionLike
from tierce_gpu.dialects import gpu
from tierce_gpu.transforms.device_code.arguments import positions
from tierce_gpu_spirv.dialects import spirv
from tierce_gpu_spirv.dialects.spirv.types import size_of
from tierce_gpu_spirv.transforms.to_spirv import buffers
from tierce_gpu_spirv.transforms.to_spirv.emitter import Buffer, Emitter, Number, View
from tierce_std.dialects import memref

_BLOCK = (("Block", None),)


def has_bare_buffers(function: gpu.Func, prepared: bool) -> bool:
    """Whether its memrefs are bare buffers, as `gpu-flatten-kernel-arguments` leaves them, which need no size.

    A kernel that was `prepared` for a device may also access such a buffer directly."""
    arguments = [] if function.is_declaration else function.body.block.arguments[: len(function.signature.inputs)]
    users = (user for value in arguments if isinstance(value.type, ir.MemRefType) for user in value.users)
    direct = (memref.Load, memref.Store, memref.AtomicRMW) if prepared else ()
    return all(isinstance(user, (memref.ReinterpretCast, *direct)) for user in users)


def _widened(type: ir.Type) -> ir.Type:
    if ir.bit_width(type) >= 32:
        return type
    return ir.f32 if type is ir.f16 else ir.i32


class Arguments:
    """Lowers a kernel's arguments: buffers, then scalars, then the dynamic offset, sizes and strides of each memref."""

    def __init__(self, e: Emitter, source: FunctionLike, is_bare: bool) -> None:
        self.e, self.source = e, source
        self.bindings: dict[int, spirv.InterfaceVarABI] = {}
        self.is_bare = is_bare

    def lower(self, arguments: list[ir.Value]) -> dict[int, spirv.InterfaceVarABI]:
        """Gives the binding of each argument of a shader's entry block, by its position."""
        e = self.e
        memrefs = [value for value in arguments if isinstance(value.type, ir.MemRefType)]
        plain = [value for value in arguments if value not in memrefs]
        rows = [self.buffer(value, number) for number, value in enumerate(memrefs)]
        layouts = [self.layout(value) for value in memrefs]
        types = [e.scalar(ir.element_type(value.type)) for value in plain for _ in positions(value.type)]
        given = iter(self.receive(types + [e.index] * sum(layout.count(ir.DYNAMIC) for layout in layouts)))
        for value in plain:
            e.lowered[value] = e.pieces([next(given) for _ in positions(value.type)], value.type)
        for value, buffer, layout in zip(memrefs, rows, layouts, strict=True):
            numbers: list[Number] = [next(given) if each == ir.DYNAMIC else each for each in layout]
            sizes, strides = numbers[1 : 1 + value.type.rank], numbers[1 + value.type.rank :]
            if value.type.layout is None:
                strides = buffers.contiguous_strides(e, sizes)
            e.lowered[value] = View(buffer, numbers[0], sizes, strides)
        return self.bindings

    def layout(self, value: ir.Value) -> list[int]:
        """The offset, the sizes, and the strides unless they follow from the sizes. Some may be `ir.DYNAMIC`."""
        type, strided = value.type, value.type.strided()
        if strided is None:
            raise Error(f"takes a '{type}', whose layout has no strides")
        if type.shape == (ir.DYNAMIC,) and type.layout is None and self.is_bare:
            return [0, 0]
        return [strided.offset, *type.shape, *(strided.strides if type.layout else ())]

    def _free_binding(self, least: int) -> spirv.InterfaceVarABI:
        """For a buffer that states none, such as one that a pass has added."""
        taken = {
            self.source.argument_attributes(each.index).get(spirv.INTERFACE_VAR_ABI) for each in self.source.arguments
        }
        taken.update(self.bindings.values())
        return next(binding for number in count(least) if (binding := spirv.InterfaceVarABI(0, number)) not in taken)

    def buffer(self, value: ir.Value, number: int) -> Buffer:
        e, stored = self.e, buffers.stored_type(self.e, value.type)
        if self.is_bare and ir.element_type(value.type.element) is ir.index:
            stored = ir.i64  # the runtime copies the host's bytes
        entry, seen = e.entry, dict[ir.Type, ir.Value]()
        if e.is_kernel:
            return buffers.castable(e, entry.add_argument(spirv.PointerType(stored, "CrossWorkgroup")), stored)
        stated = self.source.argument_attributes(value.index).get(spirv.INTERFACE_VAR_ABI)
        binding = stated if isinstance(stated, spirv.InterfaceVarABI) else self._free_binding(number)

        def seen_as(type: ir.Type) -> ir.Value:
            if type not in seen:
                row = spirv.Member(spirv.RuntimeArrayType(type, size_of(type)), 0)
                seen[type] = entry.add_argument(spirv.PointerType(spirv.StructType((row,), _BLOCK), "StorageBuffer"))
                self.bindings[seen[type].index] = binding
            return seen[type]

        seen_as(stored)
        return Buffer(stored, seen_as)

    def receive(self, types: list[Any]) -> list[ir.Value]:
        """Scalars of these types, which are passed with at least 32 bits."""
        e = self.e
        passed = [_widened(type) for type in types]
        if e.is_kernel or not types:
            values = [e.entry.add_argument(type) for type in passed]
        else:
            members, end = [], 0
            for type in passed:
                end += -end % size_of(type)
                members.append(spirv.Member(type, end))
                end += size_of(type)
            pointer = spirv.PointerType(spirv.StructType(tuple(members), _BLOCK), "PushConstant")
            block = e.address(self.source, f"{self.source.sym_name}_scalars", pointer)
            values = [e("Load", e("AccessChain", block, [e.constant(i, ir.i32)])) for i in range(len(types))]
        pairs = zip(values, types, strict=True)
        return [e("FConvert", value, result=type) if type is ir.f16 else e.resize(value, type) for value, type in pairs]
