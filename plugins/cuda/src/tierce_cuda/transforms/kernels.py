"""What the runtime gives a device in; a function of the llvm dialect out, with what its launches must provide.

It takes a pointer for each buffer, then the scalars, and then each tensor map by value.
"""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

from tierce import ir
from tierce.builtin import UnrealizedConversionCast
from tierce.dialect import I64Array
from tierce.ir.symbols import fresh_name
from tierce.rewrite import Builder, Rewriter, constant_int
from tierce_cuda.chips import STATIC_SHARED_BYTES, Chip
from tierce_cuda.dialects import nvvm
from tierce_cuda.transforms.passes import lower_device_code
from tierce_gpu import to_llvm
from tierce_gpu.device import Kernel
from tierce_gpu.dialects import gpu
from tierce_gpu.llvm_targets.lowering import lower_with_runtime_abi
from tierce_gpu.transforms import kernels
from tierce_gpu.transforms.accesses import WRITES_THROUGH, access_of
from tierce_llvm.dialects import llvm
from tierce_std.dialects import arith, memref
from tierce_std.dialects.mixed import Size

BUFFER_ALIGNMENT, MAP_BYTES = 16, 128
TILE_ALIGNMENT = 1024
"""That of swizzled tiles, which the first of a kernel's workgroup attributions has."""
_BOX = "tierce.tensor_map"


class TensorMap(NamedTuple):
    """An array of 16-bit elements for the copy engine, innermost dimension first. Values are scalar arguments."""

    buffer: int
    offsets: Sequence[Size]
    """Their sum is the first element."""
    sizes: Sequence[Size]
    strides: Sequence[Size]
    """Of all dimensions but the first, in elements."""
    box: Sequence[int]


def tensor_map(buffer: ir.Value, numbers: Sequence[ir.Value], box: Sequence[int], is_written: bool) -> ir.Operation:
    """An op that gives a map's address. `numbers` are the offset, sizes and strides: constants or arguments."""
    attributes = {_BOX: I64Array.wrap(box), **({WRITES_THROUGH: ir.unit} if is_written else {})}
    return UnrealizedConversionCast.create([buffer, *numbers], [nvvm.GENERIC], attributes)


def _argument(value: ir.Value, user: ir.Operation) -> Size:
    if (known := constant_int(value)) is not None:
        return known
    while isinstance(op := value.owner, arith.IndexCast | memref.Cast | memref.ReinterpretCast):
        value = op.operands[0]
    if not isinstance(op, ir.Block) or not isinstance(op.parent_op, gpu.Func):
        raise user.error("describes a tensor map by what is neither a constant nor a kernel argument")
    return value


def _hoist_tensor_maps(function: gpu.Func) -> list[TensorMap]:
    maps = []
    for op in function.walk(UnrealizedConversionCast):
        if _BOX in op.attributes:
            box = I64Array.unwrap(op.attributes[_BOX])
            buffer, offset, *numbers = (_argument(value, op) for value in op.operands)
            assert not isinstance(buffer, int)
            view = op.operands[0].owner
            shift = view.offsets[0] if isinstance(view, memref.ReinterpretCast) else 0
            offsets = offset, shift if isinstance(shift, int) else _argument(shift, op)
            maps.append(TensorMap(buffer.index, offsets, numbers[: len(box)], numbers[len(box) :], box))
            op.result.replace_uses(added := kernels.new_argument(function, nvvm.GENERIC))
            kernels.set_arguments(function, [*function.arguments, added])
            op.erase()
    return maps


def _pool_workgroup_memory(scope: ir.Operation) -> int:
    """Where there is more than a kernel may declare, move it all into what a launch provides, and give its size."""
    variables = [op for op in reversed(scope.walk(llvm.Global)) if op.addr_space == to_llvm.WORKGROUP]
    offsets, total = dict[str, int](), 0
    for variable in variables:
        offsets[variable.sym_name] = total
        total += (size := llvm.size_of(variable.global_type)) + -size % BUFFER_ALIGNMENT
    if total <= STATIC_SHARED_BYTES:
        for variable in variables[:1]:
            variable.alignment = TILE_ALIGNMENT if scope.walk(nvvm.WgmmaMmaAsync) else variable.alignment
        return 0
    name, contents = fresh_name(scope, "__dynamic_shmem"), llvm.ArrayType(0, ir.i8)
    pool = llvm.Global.build(name, contents, linkage="external", alignment=TILE_ALIGNMENT)
    pool.value, pool.addr_space = None, to_llvm.WORKGROUP
    Builder.ahead_of(variables[0]).insert(pool)
    for op in scope.walk(llvm.AddressOf):
        if op.global_name in offsets:
            b = Rewriter.ahead_of(op)
            b.replace(op, llvm.GEP.build(b(llvm.AddressOf(name, nvvm.SHARED)), [offsets[op.global_name]], ir.i8))
    for variable in variables:
        variable.erase()
    return total


class LoweredKernel:
    def __init__(self, kernel: Kernel, chip: Chip, strict_fp: bool) -> None:
        source, self.module = kernel.function, kernel.module
        self.writes = [bool(access_of(value)) for value in source.arguments[: kernel.buffers]]
        self.scalar_positions = {value: i for i, value in enumerate(source.arguments[kernel.buffers :])}
        self.maps = _hoist_tensor_maps(source)
        self.function = lower_with_runtime_abi(kernel, partial(lower_device_code, chip=chip, strict_fp=strict_fp))
        for other in self.module.walk(llvm.Func):
            if other is not self.function:
                other.sym_visibility = "private"
        self.shared_bytes = _pool_workgroup_memory(self.module)

    def describe_buffers(self, aliased: bool = False) -> None:
        """Tell LLVM what it needs for wide accesses and, unless buffers are `aliased`, for the read-only cache.

        A buffer that is written is never `noalias`, which would let its accesses move across barriers.
        """
        aligned = {"llvm.align": ir.IntegerAttr.of(BUFFER_ALIGNMENT)}
        unchanging = {} if aliased else {"llvm.noalias": ir.unit, "llvm.readonly": ir.unit}
        by_value = {"llvm.byval": ir.TypeAttr(llvm.ArrayType(MAP_BYTES, ir.i8)), nvvm.GRID_CONSTANT: ir.unit}
        listed: list[dict[str, ir.Attribute]] = [
            {**aligned, **({} if writes else unchanging)} for writes in self.writes
        ]
        listed += [{}] * len(self.scalar_positions) + [{**by_value, "llvm.align": ir.IntegerAttr.of(64)}] * len(
            self.maps
        )
        self.function.arg_attrs = tuple(map(ir.DictionaryAttr.of, listed))
