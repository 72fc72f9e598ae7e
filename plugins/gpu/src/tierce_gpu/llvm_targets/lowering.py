"""The steps that take device code to the llvm dialect and one vendor's.

A target calls `lower_common_ops`, rewrites its own ops, such as ids and shuffles, and then calls `expand_math` and
`convert_the_rest`.
"""

from __future__ import annotations

from collections.abc import Callable

from tierce import ir, run_pipeline
from tierce.dialect import Dialect, I32Array
from tierce.rewrite import require_legal
from tierce_gpu.device import Kernel
from tierce_gpu.dialects import gpu
from tierce_gpu.llvm_targets.conversion import Convention, convert_to_llvm, pass_buffers_as_pointers
from tierce_gpu.transforms.device_code.collectives import lower_collectives
from tierce_gpu.transforms.device_code.kernels import kernels_in, refuse_launched
from tierce_gpu.transforms.device_code.log import add_log, drop_reported_values
from tierce_gpu.transforms.device_code.sizes import known_size, state_sizes
from tierce_llvm.dialects import llvm

_TO_FORMULAS = "lower-vector,lower-affine,math-polynomial-approximation{outline all-doubles}"


def device_scopes(root: ir.Operation) -> list[ir.Operation]:
    """The gpu modules in `root`, after outlining any launches. A root without any is itself taken for device code."""
    if root.walk(gpu.Launch):
        run_pipeline(root, "gpu-kernel-outlining", verify_each=False)
    state_sizes(root, "block")
    return [*root.walk(gpu.Module)] or [root]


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


def expand_math(scope: ir.Operation) -> None:
    """No device library is linked, so the math functions of every float type become formulas."""
    run_pipeline(scope, _TO_FORMULAS, verify_each=False)


def convert_the_rest(scope: ir.Operation, convention: Convention, dialect: Dialect, size_attribute: str) -> None:
    """A kernel whose workgroups have a known size states that under `size_attribute`."""
    convert_to_llvm(scope, convention)
    for function in scope.walk(llvm.Func):
        if convention.kernel_attribute in function.attributes and (size := known_size(function, "block")):
            function.attributes[size_attribute] = I32Array.wrap(size)
    require_legal(scope, lambda op: op.definition.dialect in (llvm.dialect, dialect), dialect.name)


def lower_with_runtime_abi(kernel: Kernel, lower: Callable[[ir.Operation], None]) -> llvm.Func:
    """Lower a kernel's module. The function then takes a pointer for each buffer, and then the scalars."""
    name = kernel.function.sym_name
    lower(kernel.module)
    function = next(each for each in kernel.module.walk(llvm.Func) if each.sym_name == name)
    pass_buffers_as_pointers(function, kernel.buffers)
    return function
