"""From `gpu.launch` to `gpu.launch_func` of a kernel in a module of its own."""

from __future__ import annotations

from tierce import ir
from tierce.builtin import Module
from tierce.declare.functions import FunctionLike
from tierce.dialect import ConstantLike
from tierce.ir.symbols import fresh_name, symbols_of
from tierce.rewrite import Builder, constant_int
from tierce_gpu.dialects import gpu
from tierce_gpu.transforms.device_code.kernels import needed_symbols
from tierce_gpu.transforms.device_code.sizes import statable
from tierce_std.dialects import arith, memref

_ARGUMENTS = (gpu.BlockId, gpu.ThreadId, gpu.GridDim, gpu.BlockDim, gpu.ClusterId, gpu.ClusterDim)


def sink_computations(op: ir.Operation) -> None:
    """Copy into each launch the constants, sizes, comparisons and selects that need no further argument."""
    for launch in op.walk(gpu.Launch):
        captures, inside = launch.captures(), set(launch.walk()[1:])
        b, copies = Builder(launch.body.block, launch.body.block.first), dict[ir.Value, ir.Value]()
        passed = set(captures)
        for value in captures:
            value.replace_uses(_sink(b, value, passed, copies), inside.__contains__)


def _is_cheap(value: ir.Value, passed: set[ir.Value]) -> bool:
    op = value.owner
    if not isinstance(op, ir.Operation):
        return False
    suits = ConstantLike in op.traits or isinstance(op, memref.Dim | arith.Select | arith.CmpI)
    return suits and all(operand in passed or _is_cheap(operand, passed) for operand in op.operands)


def _sink(b: Builder, value: ir.Value, passed: set[ir.Value], copies: dict[ir.Value, ir.Value]) -> ir.Value:
    if value not in copies and _is_cheap(value, passed):
        assert isinstance(value.owner, ir.Operation)
        for operand in value.owner.operands:
            _sink(b, operand, passed, copies)
        b.clone(value.owner, copies)
    return copies.get(value, value)


def outline_kernels(op: ir.Operation, *, share_globals: bool = False) -> None:
    """With `share-globals` a kernel is passed the host's globals; without, its module gets copies, as upstream's do."""
    for launch in op.walk(gpu.Launch):
        if launch.enclosing(gpu.Launch) or launch.enclosing(gpu.Func):
            raise launch.error("is inside a kernel, and only the host can launch")
        if share_globals:
            for access in launch.walk(memref.GetGlobal):
                access.move_before(launch)
        _outline(launch)


def _outline(launch: gpu.Launch) -> None:
    host, function = launch.enclosing(Module), launch.enclosing(FunctionLike)
    if host is None or function is None:
        raise launch.error("cannot be outlined, as it is not in a function of a module")
    captures, name = launch.captures(), launch.function or f"{function.sym_name}_kernel"
    module = gpu.Module.build(fresh_name(host, launch.module or name))
    kernel = _make_kernel(launch, name, captures)
    for symbol in needed_symbols(kernel, symbols_of(host)).values():
        module.body.insert(symbol.clone())
    kernel.sym_name = fresh_name(module, name)
    Builder(module.body, module.body.first, launch.location).insert(kernel)
    top = host.regions[0].block
    holder = launch.ancestor_in(top)
    assert holder is not None
    Builder(top, holder.next, launch.location).insert(module)
    host.attributes[gpu.CONTAINER_MODULE] = ir.unit
    call = gpu.LaunchFunc.build(
        ir.SymbolRefAttr(module.sym_name, (kernel.sym_name,)),
        launch.grid_size,
        launch.block_size,
        captures,
        launch.dynamic_shared_memory_size,
        cluster=launch.cluster_size,
        dependencies=launch.async_dependencies,
        is_async=bool(launch.results),
    )
    for old, new in zip(launch.results, Builder.ahead_of(launch).insert(call).results):
        old.replace_uses(new)
    launch.erase()


def _make_kernel(launch: gpu.Launch, name: str, captures: list[ir.Value]) -> gpu.Func:
    kernel = gpu.Func.build(name, [value.type for value in captures])
    kernel.known_block_size, kernel.known_grid_size = (
        statable(map(constant_int, launch.block_size)),
        statable(map(constant_int, launch.grid_size)),
    )
    entry, old = kernel.body.block, launch.body.block
    b, mapping = Builder(entry, None, launch.location), dict(zip(captures, kernel.arguments))
    for position, argument in enumerate(old.arguments[: launch.leading_arguments]):
        if argument.users:
            mapping[argument] = b.insert(_ARGUMENTS[position // 3](gpu.AXES[position % 3])).result
    mapping |= {value: kernel.add_workgroup_attribution(value.type) for value in launch.workgroup_attributions}
    mapping |= {value: kernel.add_private_attribution(value.type) for value in launch.private_attributions}
    for op in old.ops:
        op.detach()
        entry.insert(op)
    for block in launch.body.take().blocks[1:]:
        kernel.body.insert(block)
    for op in kernel.walk():
        if isinstance(op, gpu.LaunchTerminator):
            Builder.ahead_of(op).insert(gpu.Return([]))
            op.erase()
        else:
            op.remap_operands(mapping)
    return kernel
