"""Tensor maps, which describe arrays to the copy engine.

Only the host can encode one. A kernel asks for it with a placeholder op, which becomes an argument and a `TensorMap`.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from tierce import ir
from tierce.builtin import UnrealizedConversionCast
from tierce.dialect import I64Array
from tierce.rewrite import constant_int
from tierce_cuda.dialects import nvvm
from tierce_gpu.dialects import gpu
from tierce_gpu.transforms.device_code import kernels
from tierce_gpu.transforms.device_code.accesses import WRITES_THROUGH
from tierce_std.dialects import arith, memref
from tierce_std.dialects.mixed import Size

MAP_BYTES, MAP_ALIGNMENT = 128, 64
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


def hoist_tensor_maps(function: gpu.Func) -> list[TensorMap]:
    """Each becomes a last argument of the kernel."""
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
