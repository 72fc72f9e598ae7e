"""`convert-gpu-to-spirv`: each gpu.module in, a spirv.module beside it out, whose kernels still take arguments."""

from __future__ import annotations

from tierce import builtin, ir
from tierce.diagnostics import Error
from tierce.dialect import FunctionLike, NoMemoryEffect
from tierce.ir.blame import locate
from tierce.ir.symbols import lookup, references, symbols_of
from tierce.rewrite import Builder
from tierce_gpu.dialects import gpu
from tierce_gpu.transforms.device_code.sizes import LaunchSizes, launch_sizes, workgroup_sizes
from tierce_gpu_spirv.dialects import spirv
from tierce_gpu_spirv.environments import VULKAN, target_of
from tierce_gpu_spirv.transforms.to_spirv import buffers
from tierce_gpu_spirv.transforms.to_spirv.arguments import Arguments, has_bare_buffers
from tierce_gpu_spirv.transforms.to_spirv.emitter import Emitter
from tierce_gpu_spirv.transforms.to_spirv.regions import emit_region
from tierce_gpu_spirv.transforms.to_spirv.simplify import simplify
from tierce_std.dialects import memref


def convert_gpu_to_spirv(op: ir.Operation, *, use_64bit_index: bool = False) -> None:
    """A module with no target environment is converted for Vulkan. OpenCL's indices always have 64 bits."""
    sizes = launch_sizes(op, "block")
    for source in op.walk(gpu.Module):
        converted = convert_module(source, target_of(source) or VULKAN, wide_index=use_64bit_index, sizes=sizes)
        Builder.ahead_of(source).insert(converted)


def convert_module(
    source: gpu.Module, target: spirv.TargetEnv, *, wide_index: bool = False, strict_fp: bool = False,
    prepared: bool = False, sizes: LaunchSizes | None = None,
) -> spirv.Module:  # fmt: skip
    """The source is left as it is. `prepared` says that its kernels have the runtime's convention."""
    bare = {function.sym_name for function in source.walk(gpu.Func) if has_bare_buffers(function, prepared)}
    holder = builtin.Module.empty()
    holder.body.block.insert(copy := source.clone())
    simplify(holder, target)
    module = spirv.Module.build(*_models(copy, target), f"__spv__{source.sym_name}")
    module.location, module.attributes[spirv.TARGET_ENV] = source.location, target
    index = ir.i64 if wide_index or module.addressing_model == "Physical64" else ir.i32
    e = Emitter(module, target, index, fuse=not strict_fp)
    for op in copy.walk():
        if isinstance(op, memref.AtomicRMW | memref.GenericAtomicRMW) and buffers.is_workgroup(op.memref.type):
            e.held_as_integers.add(op.result.type)
    originals = symbols_of(source)
    for function in _reached_functions(copy):
        is_kernel = gpu.KERNEL in function.attributes
        e.workgroup_size = _workgroup_size(originals[function.sym_name], target, sizes or {}) if is_kernel else None
        try:
            _convert_function(e, function, function.sym_name in bare)
        except Error as error:
            raise locate(error, function) from None
    _refuse_recursion(module)
    _erase_unused(module, kept={piece for op in copy.walk(gpu.AxisQuery) for piece in e.lowered.get(op.result, ())})
    return module


def _models(source: gpu.Module, target: spirv.TargetEnv) -> tuple[str, str]:
    """The addressing model and the memory model. Cooperative matrices need Vulkan's own."""
    if target.is_kernel:
        return "Physical64" if target.has("Int64") else "Physical32", "OpenCL"
    has_matrices = any(isinstance(op, gpu.SubgroupMmaLoadMatrix | gpu.SubgroupMmaStoreMatrix) for op in source.walk())
    return "Logical", "Vulkan" if has_matrices else "GLSL450"


def _reached_functions(source: gpu.Module) -> list[FunctionLike]:
    """The kernels, and then all that they call."""
    functions = [op for op in source.body.ops if isinstance(op, FunctionLike) and gpu.KERNEL in op.attributes]
    for function in functions:
        for op in function.walk()[1:]:
            called = (lookup(op, reference) for reference in references(op))
            functions += [each for each in called if isinstance(each, FunctionLike) and each not in functions]
    return functions


def _workgroup_size(kernel: ir.Operation, target: spirv.TargetEnv, launched: LaunchSizes) -> tuple[int, ...] | None:
    size, *others = workgroup_sizes(kernel, launched)
    if size and not others:
        return size
    if target.is_kernel:
        return None
    raise kernel.error(f"needs one workgroup size in a shader: give it known_block_size or {spirv.ENTRY_POINT_ABI}")


def _erase_unused(module: spirv.Module, kept: set[ir.Value]) -> None:
    """Splitting and fusing leave unused ops. `kept` has the ids that the program asks for, which stay."""
    for op in reversed(module.walk()):
        if op.results and NoMemoryEffect in op.traits and not op.result.users and op.result not in kept:
            op.erase()


def _refuse_recursion(module: spirv.Module) -> None:
    """Drivers crash on it."""
    if not module.walk(spirv.FunctionCall):
        return
    for function in module.walk(spirv.Func):
        for op in module.reached_from(function):
            if isinstance(op, spirv.FunctionCall) and op.callee == function.sym_name:
                raise Error(f"'{op.callee}' is recursive, which no function of a kernel may be", op.location)


def _import_function(e: Emitter, source: FunctionLike) -> None:
    if not e.target.has("Linkage"):
        raise source.error("has no body, so a kernel cannot call it")
    sides = source.signature.inputs, source.signature.results
    type = ir.FunctionType(*(tuple(piece for each in side for piece in e.types(each)) for side in sides))
    function = spirv.Func(sym_name=source.sym_name, function_type=type, function_control=frozenset(), body=ir.Region())
    function.linkage_attributes = spirv.Linkage(source.sym_name, "Import")
    e.declare(function)


def _convert_function(e: Emitter, source: FunctionLike, is_bare: bool) -> None:
    if source.is_declaration:
        _import_function(e, source)
        return
    entry, signature = ir.Block(), source.signature
    e.begin(entry)
    e.b.location = source.location
    arguments = source.body.block.arguments[: len(signature.inputs)]
    bindings = Arguments(e, source, is_bare).lower(arguments) if gpu.KERNEL in source.attributes else None
    if bindings is None:
        e.bind(arguments, [entry.add_argument(piece) for type in signature.inputs for piece in e.types(type)])
    if isinstance(source, gpu.Func):
        for shared, values in ((True, source.workgroup_attributions), (False, source.private_attributions)):
            e.lowered.update({value: buffers.allocate(e, value, shared) for value in values})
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
