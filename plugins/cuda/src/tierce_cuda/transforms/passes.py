"""The passes. Each works on the gpu modules inside its op."""

from __future__ import annotations

from tierce import ir
from tierce_cuda.chips import TRIPLE, WARP, Chip, find_chip
from tierce_cuda.dialects import nvvm
from tierce_cuda.transforms.floats import allow_fusion, expand_floats
from tierce_cuda.transforms.gpu_to_nvvm import lower_gpu_ops
from tierce_cuda.transforms.indices import narrow_indices
from tierce_gpu.device import RESIDENT
from tierce_gpu.llvm_targets.conversion import GLOBAL, Convention
from tierce_gpu.llvm_targets.lowering import convert_the_rest, device_scopes, expand_math, lower_common_ops
from tierce_gpu.transforms.device_code.portable import make_portable
from tierce_llvm.dialects import llvm


def lower_device_code(scope: ir.Operation, chip: Chip, *, strict_fp: bool = True, bare_pointers: bool = False) -> None:
    """Take a gpu module, or a builtin one that holds only device code, to the nvvm and llvm dialects."""
    make_portable(scope)
    lower_common_ops(scope, WARP)
    lower_gpu_ops(scope, chip)
    expand_math(scope)
    expand_floats(scope)
    narrow_indices(scope)
    convention = Convention(nvvm.KERNEL, global_space=GLOBAL, bare_pointers=bare_pointers)
    convert_the_rest(scope, convention, nvvm.dialect, "nvvm.maxntid")
    if not strict_fp:
        allow_fusion(scope)
    for function in scope.walk(llvm.Func):
        if isinstance(resident := function.attributes.pop(RESIDENT, None), ir.IntegerAttr):
            function.attributes["nvvm.minctasm"] = ir.IntegerAttr.of(resident.value, ir.i32)


def convert_gpu(
    op: ir.Operation,
    *,
    index_bitwidth: int = 0,
    has_redux: bool = False,
    use_bare_ptr_memref_call_conv: bool = False,
) -> None:
    """Whatever `index_bitwidth` says, indices have 64 bits unless 32 are proven to do."""
    chip = find_chip("sm_80" if has_redux else "sm_70")
    for scope in device_scopes(op):
        lower_device_code(scope, chip, bare_pointers=use_bare_ptr_memref_call_conv)


def attach_target(
    op: ir.Operation, *, module: str = "", triple: str = TRIPLE, chip: str = "sm_75", features: str = ""
) -> None:
    """`module` is a regular expression for the names of the gpu modules."""
    nvvm.Target.attach(op, module, triple=triple, chip=find_chip(chip).name, features=features)
