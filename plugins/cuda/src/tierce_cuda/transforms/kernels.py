"""What the runtime gives a device in; a function of the llvm dialect out, with what its launches must provide.

It takes a pointer for each buffer, then the scalars, and then each tensor map by value.
"""

from __future__ import annotations

from functools import partial

from tierce import ir
from tierce.ir.symbols import fresh_name
from tierce.rewrite import Builder, Rewriter
from tierce_cuda.chips import BUFFER_ALIGNMENT, STATIC_SHARED_BYTES, Chip
from tierce_cuda.dialects import nvvm
from tierce_cuda.transforms.passes import lower_device_code
from tierce_cuda.transforms.tensor_maps import MAP_ALIGNMENT, MAP_BYTES, hoist_tensor_maps
from tierce_gpu.device import Kernel
from tierce_gpu.llvm_targets.conversion import WORKGROUP
from tierce_gpu.llvm_targets.lowering import lower_with_runtime_abi
from tierce_gpu.transforms.device_code.accesses import access_of
from tierce_llvm.dialects import llvm

_TILE_ALIGNMENT = 1024
"""That of swizzled tiles, which the first of a kernel's workgroup attributions has."""


def _pool_workgroup_memory(scope: ir.Operation) -> int:
    """Where there is more than a kernel may declare, move it all into what a launch provides, and give its size."""
    variables = [op for op in reversed(scope.walk(llvm.Global)) if op.addr_space == WORKGROUP]
    offsets, total = dict[str, int](), 0
    for variable in variables:
        offsets[variable.sym_name] = total
        size = llvm.size_of(variable.global_type)
        total += size + -size % BUFFER_ALIGNMENT
    if total <= STATIC_SHARED_BYTES:
        if variables and any(isinstance(op, nvvm.WgmmaMmaAsync) for op in scope.walk()):
            variables[0].alignment = _TILE_ALIGNMENT
        return 0
    name, contents = fresh_name(scope, "__dynamic_shmem"), llvm.ArrayType(0, ir.i8)
    pool = llvm.Global.build(name, contents, linkage="external", alignment=_TILE_ALIGNMENT)
    pool.value, pool.addr_space = None, WORKGROUP
    Builder.ahead_of(variables[0]).insert(pool)
    for op in scope.walk(llvm.AddressOf):
        if op.global_name in offsets:
            b = Rewriter.ahead_of(op)
            b.replace(op, llvm.GEP.build(b(llvm.AddressOf(name, nvvm.SHARED)), [offsets[op.global_name]], ir.i8))
    for variable in variables:
        variable.erase()
    return total


class LoweredKernel:
    """Lowers a kernel in place, and keeps what a launch must know of it."""

    def __init__(self, kernel: Kernel, chip: Chip, strict_fp: bool) -> None:
        source, self.module = kernel.function, kernel.module
        self.writes = [bool(access_of(value)) for value in source.arguments[: kernel.buffers]]
        self.scalar_positions = {value: i for i, value in enumerate(source.arguments[kernel.buffers :])}
        self.maps = hoist_tensor_maps(source)
        self.function = lower_with_runtime_abi(kernel, partial(lower_device_code, chip=chip, strict_fp=strict_fp))
        for other in self.module.walk(llvm.Func):
            if other is not self.function:
                other.sym_visibility = "private"
        self.shared_bytes = _pool_workgroup_memory(self.module)

    def describe_buffers(self, aliased: bool = False) -> None:
        """Tell LLVM what it needs for wide accesses and, unless buffers are `aliased`, for the read-only cache.

        A buffer that is written is never `noalias`, which would let its accesses move across barriers.
        """
        written: dict[str, ir.Attribute] = {"llvm.align": ir.IntegerAttr.of(BUFFER_ALIGNMENT)}
        read = written if aliased else {**written, "llvm.noalias": ir.unit, "llvm.readonly": ir.unit}
        by_value = {
            "llvm.byval": ir.TypeAttr(llvm.ArrayType(MAP_BYTES, ir.i8)),
            "llvm.align": ir.IntegerAttr.of(MAP_ALIGNMENT),
            nvvm.GRID_CONSTANT: ir.unit,
        }
        listed = [written if writes else read for writes in self.writes]
        listed += [{}] * len(self.scalar_positions) + [by_value] * len(self.maps)
        self.function.arg_attrs = tuple(map(ir.DictionaryAttr.of, listed))
