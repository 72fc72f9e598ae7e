"""What every lowering of device code to the llvm dialect shares: address spaces, attributions and the kernel ABI.

A target calls `lower_common_ops`, rewrites its own ops, such as ids and shuffles, and then calls `convert_to_llvm`.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from tierce import ir, run_pipeline
from tierce.builtin import UnrealizedConversionCast
from tierce.diagnostics import Error
from tierce.dialect import EnumAttr
from tierce.ir.symbols import cached_symbols, fresh_name, rename_references, symbol_name, symbols_of
from tierce.rewrite import Builder, Rewriter
from tierce_gpu.dialects import gpu
from tierce_gpu.transforms.device_code.collectives import lower_collectives
from tierce_gpu.transforms.device_code.kernels import constant_sizes, kernels_in, refuse_launched
from tierce_gpu.transforms.device_code.log import add_log, drop_reported_values
from tierce_llvm.dialects import llvm
from tierce_llvm.transforms import passes
from tierce_llvm.transforms.lowering import Options
from tierce_llvm.transforms.lowering.types import ADDRESS_SPACES, convert_type, pointer_type
from tierce_std.dialects import func, memref

GLOBAL, WORKGROUP, PRIVATE = 1, 3, 5
"""The address spaces, as AMDGPU and NVPTX both number them. CPUs treat all three as ordinary memory."""

SPACE_NUMBERS: dict[ir.Attribute, int] = {gpu.GLOBAL: GLOBAL, gpu.WORKGROUP: WORKGROUP, gpu.PRIVATE: PRIVATE}
"""Targets add the memory spaces of their own dialects."""
_ALIGNMENT = 16
_DESCRIPTOR_FIELDS = 5  # of a memref of rank 1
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


def device_scopes(root: ir.Operation) -> list[ir.Operation]:
    """The gpu modules in `root`, after outlining any launches. A root without any is itself taken for device code."""
    if root.walk(gpu.Launch):
        run_pipeline(root, "gpu-kernel-outlining", verify_each=False)
    state_workgroup_sizes(root)
    return [*root.walk(gpu.Module)] or [root]


def _launched_sizes(
    root: ir.Operation, sizes_of: Callable[[gpu.LaunchFunc], Sequence[ir.Value]]
) -> Iterator[tuple[gpu.Func, tuple[int, ...]]]:
    """The kernels whose launches all have the same constant sizes."""
    launched: dict[ir.Operation | None, set[tuple[int, ...] | None]] = {}
    with cached_symbols():
        for launch in root.walk(gpu.LaunchFunc):
            launched.setdefault(launch.find(launch.kernel), set()).add(constant_sizes(sizes_of(launch)))
    for kernel, (first, *others) in launched.items():
        if isinstance(kernel, gpu.Func) and first and not others:
            yield kernel, first


def state_workgroup_sizes(root: ir.Operation) -> None:
    """Give each kernel the workgroup size of its launches, where they all have the same constant one."""
    for kernel, sizes in _launched_sizes(root, lambda launch: launch.block_size):
        kernel.known_block_size = kernel.known_block_size or sizes


def state_grid_sizes(root: ir.Operation) -> None:
    """Likewise for grids, which bounds the ids of workgroups."""
    for kernel, sizes in _launched_sizes(root, lambda launch: launch.grid_size):
        kernel.known_grid_size = sizes


def lower_scopes(module: ir.Operation, lower: Callable[[ir.Operation], None]) -> list[ir.Operation]:
    """Take the device code out of a program, and lower each part of it."""
    if module.walk(gpu.AllReduce):  # it needs the size of the workgroup, which folding may show
        run_pipeline(module, "canonicalize", verify_each=False)
    for scope in (scopes := device_scopes(module)):
        if scope.parent:  # the host's launches no longer bind its kernels' arguments
            scope.detach()
        lower(scope)
    return scopes


def _absorb(whole: ir.Operation, part: ir.Operation) -> None:
    """Move a lowered module's symbols into another. Those whose names are taken get their module's as a prefix."""
    taken, own = symbols_of(whole), symbols_of(part)
    renamed: dict[str, str] = {}
    for name, symbol in own.items():
        if name in taken and getattr(symbol, "is_declaration", False):
            symbol.erase()
        elif name in taken:
            new = f"{symbol_name(part)}.{name}"
            if new in taken or new in own:
                raise symbol.error(f"needs another name, since other gpu modules have '{name}' and '{new}'")
            symbol.attributes["sym_name"] = ir.StringAttr(new)
            renamed[name] = new
    rename_references(part, renamed)
    for op in part.regions[0].block.ops:
        op.detach()
        whole.regions[0].block.insert(op, None)


def link(scopes: Sequence[ir.Operation]) -> ir.Operation:
    """Lowered modules as one, which is the first."""
    for scope in scopes[1:]:
        _absorb(scopes[0], scope)
    return scopes[0]


def lower_common_ops(scope: ir.Operation, subgroup_size: int) -> None:
    """Lower what no target has an op for. A kernel that prints gains a last memref, for the log."""
    if any(op.name.startswith("linalg.") for op in scope.walk()):
        run_pipeline(scope, "convert-linalg-to-loops", verify_each=False)
    drop_reported_values(scope)
    lower_collectives(scope, subgroup_size=subgroup_size)
    for kernel in kernels_in(scope):
        if kernel.walk(gpu.Printf):
            refuse_launched(kernel)
            add_log(kernel, ir.index.width)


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
    strides = ir.row_major_strides(sizes)
    fields: list[tuple[tuple[int, ...], ir.Value]]
    fields = [((0,), pointer), ((1,), pointer), ((2,), b(llvm.Constant.build(0, ir.i64)))]
    packed = b(llvm.Poison.create((), [convert_type(type)]))
    for group, numbers in (3, sizes), (4, strides):
        fields += [((group, axis), b(llvm.Constant.build(each, ir.i64))) for axis, each in enumerate(numbers)]
    for position, value in fields:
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
    b, count = Builder(block, block.first, function.location), buffers * _DESCRIPTOR_FIELDS
    for start in range(0, count, _DESCRIPTOR_FIELDS):
        allocated, aligned, *numbers = old[start : start + _DESCRIPTOR_FIELDS]
        allocated.replace_uses(aligned)
        for field, value in zip(numbers, (0, 2**63 - 1, 1)):
            if field.users:
                field.replace_uses(b(llvm.Constant.build(value, ir.i64)))
    kept = [*range(1, count, _DESCRIPTOR_FIELDS), *range(count, len(old))]
    if function.arg_attrs:
        function.arg_attrs = tuple(function.arg_attrs[position] for position in kept)
    block.set_arguments([old[position] for position in kept])
    function.attributes["function_type"] = ir.TypeAttr(llvm.FuncType(llvm.void, tuple(old[i].type for i in kept)))
