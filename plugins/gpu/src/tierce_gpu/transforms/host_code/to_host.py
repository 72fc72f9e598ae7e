"""The pass `gpu-to-host`: device memory becomes host memory, tokens go, and the runner's functions get bodies.

On a device back end that host memory is what the runtime mirrors.
"""

from __future__ import annotations

import re

from tierce import ir
from tierce.rewrite import Builder
from tierce_gpu.dialects import gpu
from tierce_gpu.library import runner
from tierce_linalg.dialects import linalg
from tierce_std.dialects import arith, cf, func, memref

_HOST_OPS = (gpu.Asynchronous, gpu.Registration, gpu.SetDefaultDevice)


def to_host(op: ir.Operation, *, keep_waits: bool = False) -> None:
    """With `keep-waits`, each wait that blocks stays, without its tokens. Launches stay too."""
    ops = [each for each in op.walk() if not each.enclosing(gpu.Module)]
    for each in ops:
        b = Builder.ahead_of(each)
        if isinstance(each, func.Func) and each.is_declaration and each.sym_name in runner.SIGNATURES:
            _define(each)
        elif isinstance(each, gpu.Launching | gpu.Asynchronous):
            each.async_dependencies = []
            if each.results and each.results[-1].type is gpu.token:
                each.results[-1].replace_uses(arith.constant(b, 1, ir.i1))
        if isinstance(each, _HOST_OPS) and not (keep_waits and isinstance(each, gpu.Wait) and not each.results):
            _lower(b, each)
            each.erase()
    launches = bool(op.walk(gpu.Module) or op.walk(gpu.Launch))
    for each in op.walk():
        if not each.enclosing(gpu.Module):
            _retype(each, keep_spaces=launches)


def _lower(b: Builder, op: ir.Operation) -> None:
    if isinstance(op, gpu.Alloc):
        op.memref.replace_uses(b(memref.Alloc(op.dynamic_sizes, op.symbol_operands, 64, op.memref.type)))
    elif isinstance(op, gpu.Dealloc):
        b.insert(memref.Dealloc(op.memref))
    elif isinstance(op, gpu.Memcpy):
        b.insert(memref.Copy(op.src, op.dst))
    elif isinstance(op, gpu.Memset):
        b.insert(linalg.Fill.build(op.value, op.dst))
    elif isinstance(op, gpu.SetDefaultDevice):
        is_first = b(arith.CmpI(op.dev_index, arith.constant(b, 0, ir.i32), "eq"))
        b.insert(cf.Assert(is_first, "a program has one device, number 0; pick it with --device"))


def _define(function: func.Func) -> None:
    if not re.fullmatch(runner.SIGNATURES[function.sym_name], str(function.signature)):
        raise function.error(f"declares @{function.sym_name}, which does not have the type {function.signature}")
    b = Builder(function.add_entry_block(), None, function.location)
    target, *rest = function.arguments
    if rest:
        b.insert(linalg.Fill.build(rest[0], target))
    b.insert(func.Return([] if rest else [target]))


def _retype(op: ir.Operation, keep_spaces: bool) -> None:
    """Tokens that are passed about become i1. Address spaces go too, unless a kernel's signature has them."""

    def convert(type: ir.Type) -> ir.Type:
        if isinstance(type, ir.FunctionType):
            return ir.FunctionType(tuple(map(convert, type.inputs)), tuple(map(convert, type.results)))
        if isinstance(type, ir.AnyMemRefType) and gpu.address_space(type) and not keep_spaces:
            return type.__class__(*type.parameters()[:-1])
        return ir.i1 if type is gpu.token and not isinstance(op, gpu.Launching) else type

    for value in (*op.results, *(value for region in op.regions for b in region.blocks for value in b.arguments)):
        value.type = convert(value.type)
    for key, attribute in op.attributes.items():
        if isinstance(attribute, ir.TypeAttr):
            op.attributes[key] = ir.TypeAttr(convert(attribute.value))
