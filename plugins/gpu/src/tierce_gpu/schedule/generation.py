"""`gpu-generate-kernels`: replaces the host's generics, on tensors or on memrefs, with launches of fused kernels."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from tierce import ir
from tierce.builtin import Module
from tierce.decisions import decided
from tierce.effects import is_dead
from tierce.ir.equivalence import structure
from tierce.ir.symbols import fresh_name
from tierce.rewrite import Builder, constant_int
from tierce_gpu.device import ON_DEMAND
from tierce_gpu.dialects import gpu
from tierce_gpu.schedule.candidates import host_functions, host_ops, is_array, is_launchable, is_whole
from tierce_gpu.schedule.code import views
from tierce_gpu.schedule.code.elements import Elements
from tierce_gpu.schedule.code.kernel import Kernel
from tierce_gpu.schedule.code.layouts import Storage
from tierce_gpu.schedule.code.writer import Writer
from tierce_gpu.schedule.dispatches import Dispatch
from tierce_gpu.schedule.kernels import contraction, rows, tiles
from tierce_gpu.schedule.model import Model
from tierce_gpu.schedule.versions import Version, versions
from tierce_linalg.dialects import linalg
from tierce_linalg.transforms import remaking
from tierce_linalg.transforms.analysis import generics, independence
from tierce_std.dialects import cf, func, indexing, memref, scf
from tierce_std.dialects.mixed import as_value
from tierce_std.transforms.checks import REPORT_VALUE
from tierce_tensor.dialects import bufferization, tensor

Emitter = Callable[[Elements], bool]
"""Writes the kernel of `elements.dispatch` and gives True, or gives False without having written anything."""

_KINDS = {"tiles": tiles.emit, "rows": rows.emit, "contraction": contraction.emit}


def generate_kernels(op: ir.Operation, *, device: Sequence[str] = (), strict_fp: bool = False) -> None:
    """What a device cannot run, or what must run in order, stays on the host."""
    generate(op, Model.parse(device), strict_fp)


def generate(op: ir.Operation, model: Model, strict_fp: bool, special: Emitter | None = None) -> None:
    """A target with kernels of its own, as for tensor cores, gives `special`, which is asked first."""
    generators: dict[Module, _Generator] = {}
    for function in host_functions(op):
        if isinstance(module := function.parent_op, Module):
            generators.setdefault(module, _Generator(module, model, strict_fp, special)).function(function)


class _Generator:
    def __init__(self, module: Module, model: Model, strict_fp: bool, special: Emitter | None) -> None:
        self.module, self.model, self.strict_fp, self.special = module, model, strict_fp, special
        self.known: dict[object, ir.SymbolRefAttr] = {}

    def function(self, function: func.Func) -> None:
        for dim in function.walk(tensor.Dim):
            _resolve(dim)
        for op in reversed(list(host_ops(function))):
            if op.parent and op.results and is_dead(op) and isinstance(op.results[0].type, ir.TensorType):
                op.erase()
            elif op.parent and (root := _as_generic(op)):
                if is_whole(root) if root.results else is_launchable(root):
                    self.replace(Dispatch(root, self.model, self.strict_fp))
                elif generics.on_tensors(root):
                    root.attributes[independence.INDEPENDENT] = ir.unit

    def replace(self, dispatch: Dispatch) -> None:
        root, b = dispatch.root, Builder.ahead_of(dispatch.root)
        decided("group", dispatch.generics)
        storage = Storage(b, dispatch.generics)
        for value in root.results:
            storage.allocate(value)
        if all(storage.extents[root][loop] != 0 for loop in dispatch.loops):
            self.launch_versions(dispatch, versions(dispatch, storage), b)
        for value, buffer in storage.allocations.items():
            _read_directly(value, buffer)
            value.replace_uses(b.insert(bufferization.ToTensor(buffer, True, True, value.type)).result)
        root.erase()
        pending = [op for op in dispatch.members if isinstance(op, ir.Operation)]
        while unused := [op for op in pending if op.parent and not any(value.users for value in op.results)]:
            for op in unused:
                op.erase()

    def launch_versions(self, dispatch: Dispatch, choices: Sequence[Version], b: Builder) -> None:
        first, *others = choices
        if not others:
            self.launch(dispatch, first, b)
            return
        branch = b.insert(scf.If.build(Writer(b).condition(first.guard), with_else=True))
        with b.before(branch):  # where sizes and buffers that are first asked for now must go
            for region, rest in ((branch.then_region, [first]), (branch.else_region, others)):
                inner = Builder(region.block, None, b.location)
                self.launch_versions(dispatch, rest, inner)
                inner.insert(scf.Yield())

    def launch(self, dispatch: Dispatch, version: Version, b: Builder) -> None:
        kernel, layouts = Kernel(b, self.model, version.word, self.strict_fp), version.layouts
        if b is not layouts.storage.b:
            kernel.function.attributes[ON_DEMAND] = ir.unit
        elements = Elements(kernel, layouts, dispatch)
        if not (self.special and self.special(elements)):
            _KINDS[dispatch.kind](elements)
        kernel.finish()
        block = [kernel.host.number(size) for size in (kernel.threads, 1, 1)]
        name = self.name(kernel.function, dispatch.kind)
        b.insert(gpu.LaunchFunc.build(name, kernel.grid, block, list(kernel.arguments)))

    def name(self, function: gpu.Func, kind: str) -> ir.SymbolRefAttr:
        """Put a kernel in a module of its own, unless an equal one is there. A failed check must name its own line."""
        key = (structure(function), *(check.location for check in function.walk(cf.Assert)))
        if key not in self.known:
            function.sym_name = name = fresh_name(self.module, f"{kind}{len(self.known)}")
            holder = Builder(self.module.regions[0].block, None, function.location).insert(gpu.Module.build(name))
            holder.body.insert(function)
            if function.walk(func.Call):
                declaration = func.Func.build(REPORT_VALUE, [ir.i64], [], declaration=True)
                Builder(holder.body, None, function.location).insert(declaration)
            self.module.attributes[gpu.CONTAINER_MODULE] = ir.unit
            self.known[key] = ir.SymbolRefAttr(name, (name,))
        return self.known[key]


def _read_directly(value: ir.Value, buffer: ir.Value) -> None:
    """Spare bufferization a copy of a result that kernels also read. It must see those reads if any op may write."""
    readers = [user for user in value.users if not isinstance(user, func.Return | tensor.Dim)]
    if all(isinstance(user, bufferization.ToBuffer) and user.read_only for user in readers):
        for user in readers:
            if user.result.type is buffer.type:
                user.result.replace_uses(buffer)
                user.erase()


def _resolve(dim: tensor.Dim) -> None:
    """Ask for a size where it comes from, so that asking does not keep a tensor from being fused away."""
    from_op = isinstance(dim.source.owner, ir.Operation) and isinstance(dim.source.type, ir.TensorType)
    if from_op and (position := constant_int(dim.index)) is not None and 0 <= position < dim.source.type.rank:
        b = Builder.ahead_of(dim)
        dim.result.replace_uses(as_value(b, indexing.dim(b, dim.source, position)))
        dim.erase()


def _copy(b: Builder, source: ir.Value, target: ir.Value) -> linalg.Generic:
    identity = ir.AffineMap.identity(source.type.rank)
    return remaking.copy(b, source, target, identity, identity)


def _as_generic(op: ir.Operation) -> linalg.Generic | None:
    """Copies, and the pads and concatenations that no kernel saw through, are spelled out."""
    b = Builder.ahead_of(op)
    if isinstance(op, memref.Copy) and all(is_array(value.type) for value in op.operands):
        source, target = op.operands
        if memref.may_alias(source, target) or not memref.is_injective(target):
            return None
        copy = _copy(b, source, target)
        op.erase()
        return copy
    if isinstance(op, tensor.Pad | tensor.Concat) and views.is_view(op) and is_array(op.result.type):
        with b.after(op):
            copy = _copy(b, op.result, tensor.empty_like(b, op.result))
        op.result.replace_uses(copy.result, lambda user: user is not copy and not isinstance(user, tensor.Dim))
        return copy
    return op if isinstance(op, linalg.Generic) else None
