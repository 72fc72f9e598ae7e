"""`spirv-lower-abi-attrs`: functions with ABI attributes in; entry points, execution modes and global variables out."""

from __future__ import annotations

import math
from collections.abc import Sequence

from tierce import ir
from tierce.ir.symbols import fresh_name
from tierce.rewrite import Builder
from tierce_gpu_spirv.dialects import spirv
from tierce_gpu_spirv.dialects.spirv.types import component
from tierce_gpu_spirv.environments import FLOAT_CONTROLS, target_of


def lower_abi_attributes(op: ir.Operation) -> None:
    """Make entry points of the functions with a `spirv.entry_point_abi`. A shader's arguments become globals."""
    for module in op.walk(spirv.Module):
        for function in module.walk(spirv.Func):
            if isinstance(abi := function.attributes.pop(spirv.ENTRY_POINT_ABI, None), spirv.EntryPointABI):
                if module.memory_model != "OpenCL":
                    _bind_arguments(module, function)
                _declare_entry(module, function, abi)


def _bind_arguments(module: spirv.Module, function: spirv.Func) -> None:
    block = function.body.block
    b = Builder(block, block.first, function.location)
    for position, argument in enumerate(block.arguments):
        abi = function.argument_attributes(position).get(spirv.INTERFACE_VAR_ABI)
        if not isinstance(abi, spirv.InterfaceVarABI):
            raise function.error(f"needs a {spirv.INTERFACE_VAR_ABI} on its argument {position}")
        type = argument.type
        if not isinstance(type, spirv.PointerType):
            type = spirv.PointerType(spirv.StructType((spirv.Member(type, 0),)), abi.storage_class or "StorageBuffer")
        name = fresh_name(module, f"{function.sym_name}_arg_{position}")
        variable = spirv.GlobalVariable(type, name, binding=abi.binding, descriptor_set=abi.descriptor_set)
        if len(block.arguments) > 1 and type is argument.type:
            variable.attributes["aliased"] = ir.unit  # a driver otherwise assumes that bindings do not overlap
        Builder.ahead_of(function).insert(variable)
        value = b(spirv.AddressOf(name, type))
        if type is not argument.type:
            value = b(spirv.Load(b(spirv.AccessChain(value, [b(spirv.Constant(ir.IntegerAttr(0, ir.i32)))]))))
        argument.replace_uses(value)
    block.set_arguments([])
    function.function_type, function.arg_attrs = ir.FunctionType((), ()), None


def _declare_entry(module: spirv.Module, function: spirv.Func, abi: spirv.EntryPointABI) -> None:
    b, name, target = Builder(module.body.block, None, function.location), function.sym_name, target_of(module)
    ops, is_kernel = module.reached_from(function), module.memory_model == "OpenCL"
    addresses = (op for op in ops if isinstance(op, spirv.AddressOf))
    interface = dict.fromkeys(op.symbol for op in addresses if op.result.type.storage_class in ("Input", "Output"))
    b.insert(spirv.EntryPoint("Kernel" if is_kernel else "GLCompute", name, list(interface)))
    if size := abi.workgroup_size:
        if target:
            _check_workgroup(function, size, target.limits)
        b.insert(spirv.ExecutionMode(name, "LocalSize", (*size, 1, 1)[:3]))
    if abi.subgroup_size and target and target.has("SubgroupDispatch"):
        b.insert(spirv.ExecutionMode(name, "SubgroupSize", [abi.subgroup_size]))
    scalars = {component(value.type) for op in ops for value in op.results}
    for control in FLOAT_CONTROLS:
        if target and not is_kernel and target.has(control):
            for width in sorted(each.width for each in scalars if isinstance(each, ir.FloatType)):
                b.insert(spirv.ExecutionMode(name, control, [width]))


def _check_workgroup(function: spirv.Func, size: Sequence[int], limits: spirv.ResourceLimits) -> None:
    along_axes, in_all = limits.max_compute_workgroup_size, limits.max_compute_workgroup_invocations
    if math.prod(size) > in_all or any(count > most for count, most in zip(size, along_axes)):
        raise function.error(
            f"has workgroups of {list(size)}, but the target allows {list(along_axes)} and {in_all} in all"
        )
