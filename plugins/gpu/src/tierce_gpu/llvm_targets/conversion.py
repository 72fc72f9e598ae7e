"""Device code without a vendor's ids and exchanges in; the llvm dialect out, with address spaces and the kernel ABI."""

from __future__ import annotations

from typing import NamedTuple

from tierce import ir, run_pipeline
from tierce.builtin import UnrealizedConversionCast
from tierce.diagnostics import Error
from tierce.dialect import EnumAttr
from tierce.ir.symbols import fresh_name
from tierce.rewrite import Builder, Rewriter
from tierce_gpu.dialects import gpu
from tierce_llvm.dialects import llvm
from tierce_llvm.transforms import passes
from tierce_llvm.transforms.lowering import Options
from tierce_llvm.transforms.lowering.parts import field_count, part_positions
from tierce_llvm.transforms.lowering.types import ADDRESS_SPACES, convert_type, pointer_type
from tierce_std.dialects import func, memref

GLOBAL, WORKGROUP, PRIVATE = 1, 3, 5
"""The address spaces, as AMDGPU and NVPTX both number them. CPUs treat all three as ordinary memory."""

SPACE_NUMBERS: dict[ir.Attribute, int] = {gpu.GLOBAL: GLOBAL, gpu.WORKGROUP: WORKGROUP, gpu.PRIVATE: PRIVATE}
"""Targets add the memory spaces of their own dialects."""
_ALIGNMENT = 16
_BUFFER_FIELDS = field_count(rank=1)
_TO_BRANCHES = "lower-vector,lower-affine,arith-expand,math-polynomial-approximation{outline},convert-scf-to-cf"


def _address_space(space: EnumAttr) -> int:
    if space not in SPACE_NUMBERS:
        raise Error(f"the memory space {space} has no LLVM address space")
    return SPACE_NUMBERS[space]


ADDRESS_SPACES[EnumAttr] = _address_space


class Convention(NamedTuple):
    """How a target differs."""

    kernel_attribute: str
    """The unit attribute that marks its kernels."""
    stack_space: int = 0
    """The only address space that `alloca` may give."""
    global_space: int = 0
    """Where globals go that name no address space."""
    bare_pointers: bool = False
    """Pass each memref, which must be static, as one pointer."""


def _workgroup_global(scope: ir.Operation, name: str, type: ir.MemRefType, b: Builder) -> ir.Value:
    """Memory that lasts as long as a workgroup. Without a static size it is what the launch adds."""
    size = type.size if type.is_static else 0
    block = scope.regions[0].block
    contents = llvm.ArrayType(size, convert_type(type.element))
    linkage = "internal" if type.is_static else "external"
    variable = llvm.Global.build(fresh_name(scope, name), contents, linkage=linkage, alignment=_ALIGNMENT)
    variable.value, variable.addr_space = None, WORKGROUP
    Builder(block, block.first, b.location).insert(variable)
    return b(llvm.AddressOf(variable.sym_name, llvm.PointerType(WORKGROUP)))


def as_memref(b: Builder, pointer: ir.Value, type: ir.MemRefType) -> ir.Value:
    """A contiguous memref at a pointer. A dynamic size is taken for 0."""
    if pointer.type is not pointer_type(type):
        pointer = b(llvm.AddrSpaceCast(pointer, pointer_type(type)))
    sizes = [0 if size == ir.DYNAMIC else size for size in type.shape]
    numbers = [b(llvm.Constant.build(number, ir.i64)) for number in (0, *sizes, *ir.row_major_strides(sizes))]
    packed = b(llvm.Poison.create((), [convert_type(type)]))
    for position, value in zip(part_positions(type), (pointer, pointer, *numbers)):
        packed = b.insert(llvm.InsertValue(packed, value, position)).result
    return b.insert(UnrealizedConversionCast([packed], [type])).result


def _to_function(op: gpu.Func, scope: ir.Operation) -> None:
    """Make a `func.func` of it, which finds its attributions for itself."""
    block = op.body.block
    b = Builder(block, block.first, op.location)
    for number, value in enumerate(attributions := [*op.workgroup_attributions, *op.private_attributions]):
        if not value.type.is_static or value.type.layout is not None:
            raise op.error(f"has an attribution of type {value.type}, which is not static and contiguous")
        if number < op.workgroup_count:
            pointer = _workgroup_global(scope, f"__wg_{op.sym_name}_{number}", value.type, b)
            value.replace_uses(as_memref(b, pointer, value.type))
        else:
            value.replace_uses(b.insert(memref.Alloca((), (), None, value.type)).result)
    block.set_arguments(block.arguments[: len(block.arguments) - len(attributions)])
    for each in op.walk(gpu.Return):
        Rewriter.ahead_of(each).replace(each, func.Return(each.values))
    attributes = {key: value for key, value in op.attributes.items() if not key.startswith(("workgroup_", "private_"))}
    for key in [key for key in attributes if key.startswith("known_")]:
        attributes[f"gpu.{key}"] = attributes.pop(key)
    Rewriter.ahead_of(op).replace(op, func.Func.create((), (), attributes, [op.body.take()]))


def _move(op: ir.Operation, space: int) -> None:
    """Let an op give a pointer into another address space, which is then cast to what its users expect."""
    old = op.result
    if old.type.address_space != space:
        b = Rewriter.ahead_of(op)
        moved = b.insert(op.__class__.create(op.operands, [llvm.PointerType(space)], dict(op.attributes)))
        b.replace(op, llvm.AddrSpaceCast(moved.result, old.type))


def convert_to_llvm(scope: ir.Operation, convention: Convention) -> None:
    """Convert all in `scope` that has a lowering. Memrefs are passed as upstream passes them, field by field."""
    for function in scope.walk(gpu.Func):
        _to_function(function, scope)
    for memory in scope.walk(gpu.DynamicSharedMemory):
        b = Rewriter.ahead_of(memory)
        pointer = _workgroup_global(scope, "__dynamic_shmem", memory.result.type, b)
        b.replace(memory, [as_memref(b, pointer, memory.result.type)])
    run_pipeline(scope, _TO_BRANCHES, verify_each=False)
    passes.convert(scope, None, Options(bare_pointers=convention.bare_pointers))
    moved = set()
    for op in scope.walk():
        if isinstance(op, llvm.Func) and gpu.KERNEL in op.attributes:
            op.attributes[convention.kernel_attribute] = ir.unit
        elif isinstance(op, llvm.Alloca):
            _move(op, convention.stack_space)
        elif isinstance(op, llvm.Global) and not op.addr_space:
            op.addr_space = convention.global_space
            moved.add(op.sym_name)
    for address in scope.walk(llvm.AddressOf):
        if address.global_name in moved:
            _move(address, convention.global_space)


def pass_buffers_as_pointers(function: llvm.Func, buffers: int) -> None:
    """Give a converted `Kernel` its ABI: one pointer for each buffer, and then the scalars."""
    block, old = function.body.block, function.body.block.arguments
    b, count = Builder(block, block.first, function.location), buffers * _BUFFER_FIELDS
    for start in range(0, count, _BUFFER_FIELDS):
        allocated, aligned, *numbers = old[start : start + _BUFFER_FIELDS]
        allocated.replace_uses(aligned)
        for field, value in zip(numbers, (0, 2**63 - 1, 1)):
            if field.users:
                field.replace_uses(b(llvm.Constant.build(value, ir.i64)))
    kept = [*range(1, count, _BUFFER_FIELDS), *range(count, len(old))]
    if function.arg_attrs:
        function.arg_attrs = tuple(function.arg_attrs[position] for position in kept)
    block.set_arguments([old[position] for position in kept])
    function.attributes["function_type"] = ir.TypeAttr(llvm.FuncType(llvm.void, tuple(old[i].type for i in kept)))
