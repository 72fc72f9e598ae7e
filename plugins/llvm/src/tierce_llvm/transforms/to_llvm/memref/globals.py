"""`ToLLVM` for `memref.global` and `memref.get_global`."""

from __future__ import annotations

from tierce import ir
from tierce.ir.symbols import is_public
from tierce_llvm.dialects import llvm
from tierce_llvm.transforms.lowering import LLVMConverter, ToLLVM, library
from tierce_llvm.transforms.lowering.types import convert_type, is_convertible, layout_of, pointer_type, stored_type
from tierce_llvm.transforms.to_llvm.memref.buffers import contiguous_descriptor, extent_factors
from tierce_std.dialects import memref

_NEVER_FREED = 0xDEADBEEF
"""Upstream's allocated pointer for a global. Deallocation tells buffers apart by their aligned pointers."""


@ToLLVM.register(memref.Global)
def _global(op: memref.Global, b: LLVMConverter) -> None:
    type, value = op.type, op.initial_value
    if not is_convertible(type):
        return
    contents = convert_type(type.element)
    if isinstance(value, ir.ElementsAttr):
        if type.layout is not None and layout_of(type) is not layout_of(type.with_layout(None)):
            raise op.error("cannot be lowered to LLVM with both a layout and an initial value")
        if isinstance(type.element, ir.ComplexType) or stored_type(contents) is not contents:
            value, contents = _as_stored(value, contents)
    elif value is not None:
        value = llvm.ZeroAttr()
    for size in reversed(extent_factors(op, type, list(type.shape)) or [1]):
        assert isinstance(size, int)
        contents = llvm.ArrayType(size, contents)
    linkage = "external" if is_public(op) or value is None else "private"
    new = llvm.Global.build(
        op.sym_name, contents, constant=op.constant, linkage=linkage, alignment=op.alignment or None
    )
    if isinstance(value, ir.ElementsAttr) and not type.size:
        value = llvm.ZeroAttr()
    new.value, new.addr_space = value, pointer_type(type).address_space
    new.attributes |= {key: each for key, each in op.attributes.items() if key not in op.definition.property_keys}
    library.symbols(b)[op.sym_name] = b.insert(new)
    b.erase(op)


def _as_stored(value: ir.ElementsAttr, element: ir.Type) -> tuple[ir.ElementsAttr, ir.Type]:
    """A constant of complex numbers as one of pairs, or one of narrow integers as one of whole bytes."""
    elements, shape = ir.as_dense(value), value.type.shape
    if isinstance(element, llvm.StructType):
        part, data = element.elements[0], elements.data * (value.type.size if elements.is_splat else 1)
        return ir.DenseElementsAttr.from_bytes(ir.TensorType((*shape, 2), part), data), llvm.ArrayType(2, part)
    stored, mask = stored_type(element), (1 << ir.bit_width(element)) - 1
    type = ir.TensorType(shape, stored)
    if stored is ir.i8:
        return ir.DenseElementsAttr(type, elements.data), stored
    numbers = [(each.bits if isinstance(each, ir.FloatAttr) else each.value) & mask for each in elements.stored()]
    return ir.DenseElementsAttr.of(type, numbers), stored


@ToLLVM.register(memref.GetGlobal)
def _get_global(op: memref.GetGlobal, b: LLVMConverter) -> None:
    if not b.options.whole_module:
        return
    type = op.result.type
    pointer = b(llvm.AddressOf(op.symbol, pointer_type(type)))
    never_freed = b.auxiliary(llvm.IntToPtr(b.constant(_NEVER_FREED), pointer.type))
    b.define(op, contiguous_descriptor(b, type, never_freed, pointer, type.shape))
