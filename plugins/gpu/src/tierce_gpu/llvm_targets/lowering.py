"""Device code whose gpu ops a vendor has replaced in; only the llvm dialect and that vendor's out."""

from __future__ import annotations

from collections.abc import Callable

from tierce import ir, run_pipeline
from tierce.dialect import Dialect, I32Array
from tierce.rewrite import require_legal
from tierce_gpu.device import Kernel
from tierce_gpu.lanes import known_size
from tierce_gpu.to_llvm import Convention, convert_to_llvm, pass_buffers_as_pointers
from tierce_llvm.dialects import llvm

_TO_FORMULAS = "lower-vector,lower-affine,math-polynomial-approximation{outline all-doubles}"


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
