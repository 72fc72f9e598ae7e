"""A module in the llvm and rocdl dialects in; LLVM IR, assembly or a linked code object out."""

from __future__ import annotations

from math import prod
from typing import Literal

from tierce import ir
from tierce.diagnostics import Error
from tierce_gpu.llvm_targets.compiler import Compiler
from tierce_gpu.llvm_targets.export import export_for, mark_kernel, refuse_library_calls
from tierce_gpu.llvm_targets.server import Request
from tierce_llvm.dialects import llvm
from tierce_rocdl.chips import LARGEST_WORKGROUP, TRIPLE, Chip
from tierce_rocdl.codegen.linker import link
from tierce_rocdl.dialects import rocdl

_COMPILER = Compiler()
_CODE_OBJECT_VERSION = 500
"""The oldest that has the sizes of the grid among the hidden arguments, and so the one that most drivers load."""
_MODULE_FLAGS = (  # the node's number is beyond any that the export gives out
    "!llvm.module.flags = !{!4000000000}\n"
    f'!4000000000 = !{{i32 1, !"amdhsa_code_object_version", i32 {_CODE_OBJECT_VERSION}}}\n'
)
_NATIVE_MATH = {f"llvm.intr.{name}" for name in ("exp", "exp2", "exp10", "log", "log2", "log10", "sin", "cos", "pow")}
"""LLVM has forms of these without a device library, though none for f64."""


def _is_native(op: ir.Operation) -> bool:
    return op.name in _NATIVE_MATH and ir.element_type(op.result.type) is not ir.f64


def _refuse_lacking_intrinsics(module: ir.Operation, chip: Chip) -> None:
    """At their place in the source, which LLVM would not name."""
    for op in module.walk():
        if (name := rocdl.intrinsic_called_by(op)) and (reason := chip.lacks(name)):
            raise op.error(reason)


def _kernel_attributes(function: llvm.Func) -> dict[str, str]:
    """What the function's rocdl attributes say, as LLVM spells it."""

    def stated(name: str) -> object:
        return getattr(function.attributes.get(f"rocdl.{name}"), "value", None)

    least, most = 1, stated("max_flat_work_group_size") or LARGEST_WORKGROUP
    if isinstance(size := function.attributes.get(rocdl.WORKGROUP_SIZE), ir.DenseArrayAttr) and len(size.values) == 3:
        least = most = prod(size.values)
    attributes = {
        "amdgpu-flat-work-group-size": stated("flat_work_group_size") or f"{least},{most}",
        "amdgpu-waves-per-eu": stated("waves_per_eu"),
        "uniform-work-group-size": "true",
    }
    return {key: str(value) for key, value in attributes.items() if value}


def llvm_ir(module: ir.Operation, chip: Chip) -> str:
    """The module is left as it is."""
    _refuse_lacking_intrinsics(module, chip)
    refuse_library_calls(module, _is_native)
    module = module.clone()
    for function in module.walk(llvm.Func):
        if rocdl.KERNEL in function.attributes:
            mark_kernel(function, "amdgpu_kernelcc", _kernel_attributes(function))
    return export_for(module, TRIPLE) + _MODULE_FLAGS


def _generate(module: ir.Operation, chip: Chip, form: Literal["assembly", "object"]) -> bytes:
    request = Request(llvm_ir(module, chip), TRIPLE, chip.name, relocation="pic", form=form)
    try:
        return _COMPILER.generate(request)
    except Error as error:
        error.location = module.location
        raise


def assembly(module: ir.Operation, chip: Chip) -> str:
    return _generate(module, chip, "assembly").decode()


def code_object(module: ir.Operation, chip: Chip) -> bytes:
    return link(_generate(module, chip, "object"))
