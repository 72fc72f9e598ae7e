"""What the passes on kernels share: finding them and what they need, and changing their signatures."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

from tierce import ir
from tierce.builtin import Module
from tierce.ir.symbols import references
from tierce.rewrite import Builder
from tierce_gpu.dialects import gpu
from tierce_std.dialects import scf


def kernels_in(op: ir.Operation) -> list[gpu.Func]:
    return [function for function in op.walk(gpu.Func) if function.is_kernel]


def refuse_launched(kernel: gpu.Func) -> None:
    """For a pass that changes a kernel's signature in a way that only the runtime can follow."""
    host = kernel.enclosing(Module)
    for launch in host.walk(gpu.LaunchFunc) if host else ():
        if launch.find(launch.kernel) is kernel:
            raise launch.error("launches a kernel whose arguments would change; run this pass on device code alone")


def at_start(kernel: gpu.Func) -> Builder:
    return Builder(kernel.body.block, kernel.body.block.first, kernel.location)


def set_arguments(kernel: gpu.Func, arguments: Sequence[ir.Value]) -> None:
    """Make these the kernel's arguments. They may be new values; its attributions stay."""
    block = kernel.body.block
    block.set_arguments([*arguments, *block.arguments[kernel.leading_arguments :]])
    kernel.function_type = ir.FunctionType(tuple(value.type for value in arguments), ())


def new_argument(kernel: gpu.Func, type: ir.Type) -> ir.Value:
    """A value that `set_arguments` is yet to place."""
    return ir.TypedValue(type, kernel.body.block, 0)


def when(b: Builder, condition: ir.Value) -> Builder:
    """A builder for ops that run only if the condition holds."""
    block = b.insert(scf.If.build(condition)).then_region.block
    inner = Builder(block, None, b.location)
    inner.anchor = inner.insert(scf.Yield([]))
    return inner


def needed_symbols(root: ir.Operation, symbols: Mapping[str, ir.Operation]) -> dict[str, ir.Operation]:
    """Those that an op refers to, itself or through others of them."""
    needed: dict[str, ir.Operation] = {}
    pending = [root]
    while pending:
        for name in (reference.root for op in pending.pop().walk() for reference in references(op)):
            if name in symbols and name not in needed:
                needed[name] = symbols[name]
                pending.append(symbols[name])
    return needed
