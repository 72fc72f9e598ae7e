"""`convert-gpu-to-spirv`: each gpu.module in, a spirv.module beside it out, whose kernels still take arguments."""

from __future__ import annotations

from typing import Any

import tierce
from tierce import builtin, ir
from tierce.diagnostics import Error
from tierce.dialect import FunctionLike, NoMemoryEffect
from tierce.ir.symbols import lookup, references
from tierce.rewrite import Builder
from tierce_gpu.dialects import gpu
from tierce_gpu_spirv.dialects import spirv
from tierce_gpu_spirv.dialects.spirv.types import size_of
from tierce_gpu_spirv.environments import VULKAN, target_of
from tierce_gpu_spirv.transforms.to_spirv import memory
from tierce_gpu_spirv.transforms.to_spirv.control import emit_region
from tierce_gpu_spirv.transforms.to_spirv.emitter import Buffer, Emitter, Number, View
from tierce_std.dialects import indexing, math, memref
from tierce_std.transforms.approximation.expansion import approximate_math

_IN_SINGLE = {"exp", "exp2", "expm1", "tanh", "erf", "log", "log2", "log1p", "atan", "rsqrt", "ipowi"}
"""The functions whose polynomials need no f64 for an f32."""
_EXACT_IN_OPENCL = {"exp", "log", "sin", "cos", "asin", "acos", "sinh", "cosh", "asinh", "acosh", "rsqrt"}
"""The functions that OpenCL promises within 4 ULP."""


def convert_gpu_to_spirv(op: ir.Operation, *, use_64bit_index: bool = False) -> None:
    """A module with no target environment is converted for Vulkan. OpenCL's indices always have 64 bits."""
    sizes = launch_sizes(op)
    for source in op.walk(gpu.Module):
        converted = convert_module(source, target_of(source) or VULKAN, index_width=64 * use_64bit_index, sizes=sizes)
        Builder.ahead_of(source).insert(converted)


def launch_sizes(root: ir.Operation) -> dict[tuple[str, str], set[Any]]:
    sizes: dict[tuple[str, str], set[Any]] = {}
    for launch in root.walk(gpu.LaunchFunc):
        ranges = map(indexing.bounds, (launch.block_size_x, launch.block_size_y, launch.block_size_z))
        size = tuple(low if low == high else None for low, high in ranges)
        sizes.setdefault((launch.kernel.root, launch.kernel.nested[-1]), set()).add(None if None in size else size)
    return sizes


def convert_module(
    source: gpu.Module, target: spirv.TargetEnv, *, index_width: int = 0, strict_fp: bool = False,
    prepared: bool = False, sizes: dict[tuple[str, str], set[Any]] | None = None,
) -> spirv.Module:  # fmt: skip
    """`sizes` has the workgroup sizes that each kernel is launched with. The source is left as it is."""
    flattened = {function.sym_name for function in source.walk(gpu.Func) if _is_flattened(function, prepared)}
    holder = builtin.Module.empty()
    holder.body.block.insert(copy := source.clone())
    _simplify(holder, target)
    wide = target.is_kernel and target.has("Int64")
    models = ("Physical64" if wide else "Physical32", "OpenCL") if target.is_kernel else ("Logical", "GLSL450")
    if not target.is_kernel and any(
        isinstance(op, gpu.SubgroupMmaLoadMatrix | gpu.SubgroupMmaStoreMatrix) for op in copy.walk()
    ):
        models = ("Logical", "Vulkan")
    module = spirv.Module.build(*models, f"__spv__{source.sym_name}")
    module.location, module.attributes[spirv.TARGET_ENV] = source.location, target
    e = Emitter(module, target, ir.IntegerType(index_width or (64 if wide else 32)), not strict_fp)
    for op in copy.walk():
        if isinstance(op, memref.AtomicRMW | memref.GenericAtomicRMW) and memory.is_workgroup(op.memref.type):
            e.held_as_integers.add(op.result.type)
    pending: list[Any] = [op for op in copy.body_region.block.ops if gpu.KERNEL in op.attributes]
    for function in pending:
        e.workgroup_size = _workgroup_size(
            function, target, (sizes or {}).get((source.sym_name, function.sym_name), set())
        )
        try:
            _convert_function(e, function, function.sym_name in flattened)
        except Error as error:
            raise error if error.location else function.error(error.message) from None
        for op in function.walk()[1:]:
            called = (lookup(op, reference) for reference in references(op))
            pending += [each for each in called if isinstance(each, FunctionLike) and each not in pending]
    # Splitting and fusing leave unused ops. The ids that the program itself asks for stay, as a conversion keeps them.
    asked = {piece for op in copy.walk(gpu.AxisQuery) for piece in e.lowered.get(op.result, ())}
    _refuse_recursion(module)
    for op in reversed(module.walk()):
        if op.results and NoMemoryEffect in op.traits and not op.result.users and op.result not in asked:
            op.erase()
    return module


def _refuse_recursion(module: spirv.Module) -> None:
    """Drivers crash on it."""
    for function in module.walk(spirv.Func) if module.walk(spirv.FunctionCall) else ():
        for op in module.reached_from(function):
            if isinstance(op, spirv.FunctionCall) and op.callee == function.sym_name:
                raise Error(f"'{op.callee}' is recursive, which no function of a kernel may be", op.location)


def _is_flattened(function: gpu.Func, prepared: bool) -> bool:
    """Whether its memrefs are bare buffers, as `gpu-flatten-kernel-arguments` leaves them, which need no size.

    A kernel that was `prepared` for a device may also access such a buffer directly."""
    arguments = [] if function.is_declaration else function.body.block.arguments[: len(function.signature.inputs)]
    users = (user for value in arguments if isinstance(value.type, ir.MemRefType) for user in value.users)
    direct = (memref.Load, memref.Store, memref.AtomicRMW) if prepared else ()
    return all(isinstance(user, (memref.ReinterpretCast, *direct)) for user in users)


def _simplify(holder: builtin.Module, target: spirv.TargetEnv) -> None:
    """Leave only the ops that have lowerings."""
    names = {op.name for op in holder.walk()}
    steps = ["inline"] * ("func.call" in names) + ["scf-forall-to-for"] * ("scf.forall" in names)
    steps += ["lower-affine", "lower-vector"] * any(name.startswith("vector.") for name in names)
    if steps or any(name.startswith(("memref.", "affine.")) for name in names):
        tierce.run_pipeline(holder, ",".join([*steps, "expand-strided-metadata", "lower-affine"]))
    doubles = target.has("Float64") and target.has("Int64")
    for op in holder.walk():
        dialect, _, name = op.name.partition(".")
        is_exact = target.is_kernel and name in _EXACT_IN_OPENCL
        if dialect == math.dialect.name and not is_exact and (doubles or name in _IN_SINGLE):
            approximate_math(op)
    tierce.run_pipeline(holder, "arith-expand")


def _workgroup_size(function: Any, target: spirv.TargetEnv, launches: set[Any]) -> tuple[int, ...] | None:
    if gpu.KERNEL not in function.attributes:
        return None
    size = getattr(function.attributes.get(spirv.ENTRY_POINT_ABI), "workgroup_size", None)
    size = getattr(function, "known_block_size", None) or size or (next(iter(launches)) if len(launches) == 1 else None)
    if size is None:
        if target.is_kernel:
            return None
        raise function.error(
            f"needs one workgroup size in a shader: give it known_block_size or {spirv.ENTRY_POINT_ABI}"
        )
    return (*size, 1, 1)[:3]


def _import_function(e: Emitter, source: Any) -> None:
    if not e.target.has("Linkage"):
        raise source.error("has no body, so a kernel cannot call it")
    sides = source.signature.inputs, source.signature.results
    type = ir.FunctionType(*(tuple(piece for each in side for piece in e.types(each)) for side in sides))
    function = spirv.Func(sym_name=source.sym_name, function_type=type, function_control=frozenset(), body=ir.Region())
    function.linkage_attributes = spirv.Linkage(source.sym_name, "Import")
    e.declare(function)


def _convert_function(e: Emitter, source: Any, is_flattened: bool) -> None:
    if source.is_declaration:
        _import_function(e, source)
        return
    entry, signature = ir.Block(), source.signature
    e.begin(entry)
    e.b.location = source.location
    arguments = source.body.block.arguments[: len(signature.inputs)]
    bindings = _Arguments(e, source, is_flattened).lower(arguments) if gpu.KERNEL in source.attributes else None
    if bindings is None:
        e.bind(arguments, [entry.add_argument(piece) for type in signature.inputs for piece in e.types(type)])
    if isinstance(source, gpu.Func):
        for shared, values in ((True, source.workgroup_attributions), (False, source.private_attributions)):
            e.lowered.update({value: memory.allocate(e, value, shared) for value in values})
    returned = emit_region(e, source.body, signature.results)
    e("ReturnValue" if returned else "Return", *returned[:1])
    type = ir.FunctionType(*(tuple(value.type for value in values) for values in (entry.arguments, returned)))
    function = spirv.Func(
        sym_name=source.sym_name, function_type=type, function_control=frozenset(), body=ir.Region(entry)
    )
    Builder(e.module.body.block, None, source.location).insert(function)
    if bindings is not None:
        stated = source.attributes.get(spirv.ENTRY_POINT_ABI, spirv.EntryPointABI())
        function.attributes[spirv.ENTRY_POINT_ABI] = spirv.EntryPointABI(e.workgroup_size, *stated.parameters()[1:])
        for position, binding in bindings.items():
            function.set_argument_attribute(position, spirv.INTERFACE_VAR_ABI, binding)


class _Arguments:
    """Lowers a kernel's arguments: buffers, then scalars, then the dynamic offset, sizes and strides of each memref."""

    def __init__(self, e: Emitter, source: Any, is_flattened: bool) -> None:
        self.e, self.source = e, source
        self.bindings: dict[int, spirv.InterfaceVarABI] = {}
        self.is_flattened = is_flattened

    def lower(self, arguments: list[ir.Value]) -> dict[int, spirv.InterfaceVarABI]:
        e = self.e
        memrefs = [value for value in arguments if isinstance(value.type, ir.MemRefType)]
        plain = [value for value in arguments if value not in memrefs]
        buffers = [self.buffer(value, number) for number, value in enumerate(memrefs)]
        layouts = [self.layout(value) for value in memrefs]
        types = [
            piece
            for value in plain
            for piece in [e.scalar(ir.element_type(value.type))] * getattr(value.type, "size", 1)
        ]
        given = iter(self.receive(types + [e.index] * sum(layout.count(ir.DYNAMIC) for layout in layouts)))
        for value in plain:
            e.lowered[value] = e.pieces([next(given) for _ in range(getattr(value.type, "size", 1))], value.type)
        for value, buffer, layout in zip(memrefs, buffers, layouts, strict=True):
            numbers: list[Number] = [next(given) if each == ir.DYNAMIC else each for each in layout]
            sizes, strides = numbers[1 : 1 + value.type.rank], numbers[1 + value.type.rank :]
            if value.type.layout is None:
                strides = memory.contiguous_strides(e, sizes)
            e.lowered[value] = View(buffer, numbers[0], sizes, strides)
        return self.bindings

    def layout(self, value: ir.Value) -> list[int]:
        type, strided = value.type, value.type.strided()
        if strided is None:
            raise Error(f"takes a '{type}', whose layout has no strides")
        if type.shape == (ir.DYNAMIC,) and type.layout is None and self.is_flattened:
            return [0, 0]
        return [strided.offset, *type.shape, *(strided.strides if type.layout else ())]

    def buffer(self, value: ir.Value, number: int) -> Buffer:
        e, stored = self.e, memory.stored_type(self.e, value.type)
        if self.is_flattened and ir.element_type(value.type.element) is ir.index:
            stored = ir.i64  # the runtime copies the host's bytes
        entry, seen = e.entry, dict[ir.Type, ir.Value]()
        if e.is_kernel:
            return memory.castable(e, entry.add_argument(spirv.PointerType(stored, "CrossWorkgroup")), stored)
        binding = self.source.argument_attributes(value.index).get(
            spirv.INTERFACE_VAR_ABI, spirv.InterfaceVarABI(0, number)
        )

        def seen_as(type: ir.Type) -> ir.Value:
            if type not in seen:
                row = spirv.Member(spirv.RuntimeArrayType(type, size_of(type)), 0)
                seen[type] = entry.add_argument(spirv.PointerType(spirv.StructType((row,), _BLOCK), "StorageBuffer"))
                self.bindings[seen[type].index] = binding
            return seen[type]

        seen_as(stored)
        return Buffer(stored, seen_as)

    def receive(self, types: list[Any]) -> list[ir.Value]:
        e = self.e
        passed = [type if type.width >= 32 else ir.f32 if type is ir.f16 else ir.i32 for type in types]
        if e.is_kernel or not types:
            values = [e.entry.add_argument(type) for type in passed]
        else:
            members, end = [], 0
            for type in passed:
                members.append(spirv.Member(type, end := end + -end % size_of(type)))
                end += size_of(type)
            pointer = spirv.PointerType(spirv.StructType(tuple(members), _BLOCK), "PushConstant")
            block = e.address(self.source, f"{self.source.sym_name}_scalars", pointer)
            values = [e("Load", e("AccessChain", block, [e.constant(i, ir.i32)])) for i in range(len(types))]
        pairs = zip(values, types, strict=True)
        return [e("FConvert", value, result=type) if type is ir.f16 else e.resize(value, type) for value, type in pairs]


_BLOCK = (("Block", None),)
