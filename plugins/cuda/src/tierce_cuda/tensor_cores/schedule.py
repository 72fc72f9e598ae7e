"""The GPU schedule for an NVIDIA chip: the same kernels, but with tensor cores for the contractions that suit them."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Literal

from tierce import ir
from tierce.backend import Options
from tierce_cuda.chips import DEFAULT_CHIP, Chip, find_chip
from tierce_cuda.tensor_cores import warps
from tierce_cuda.tensor_cores.products import Product
from tierce_cuda.tensor_cores.warpgroups import kernel as warpgroups
from tierce_gpu.schedule.code.elements import Elements
from tierce_gpu.schedule.generation import generate
from tierce_gpu.schedule.matrix_units.products import narrow_element
from tierce_gpu.schedule.model import Model
from tierce_gpu.schedule.pipeline import for_device

_CHIP, _ROUNDS = "tierce.chip", "tierce.round_to_bf16"


def schedule_for(chip: Chip, entry: str, options: Options) -> str:
    schedule = for_device(Model.of(chip.limits), entry, options, "cuda-generate-kernels")
    return f"cuda-choose-chip{{chip={chip.name} precision={options.precision}}},{schedule}"


def choose_chip(op: ir.Operation, *, chip: str = DEFAULT_CHIP, precision: Literal["f32", "bf16"] = "f32") -> None:
    """With the precision `bf16`, f32 contractions may round their inputs to that."""
    op.attributes[_CHIP] = ir.StringAttr(find_chip(chip).name)
    if precision == "bf16":
        op.attributes[_ROUNDS] = ir.unit


def generate_kernels(op: ir.Operation, *, device: Sequence[str] = (), strict_fp: bool = False) -> None:
    """Tensor cores reorder sums, so `strict-fp` does without them."""
    attributes = [op, *op.ancestors()][-1].attributes
    chip = find_chip(getattr(attributes.get(_CHIP), "value", DEFAULT_CHIP))

    def emit(elements: Elements) -> bool:
        if (element := narrow_element(elements, _ROUNDS in attributes)) is None:
            return False
        product = Product(elements, element)
        if not (chip.has_warpgroups and warpgroups.emit(product)):
            warps.emit(product)
        return True

    generate(op, Model.parse(device), strict_fp, emit if chip.has_tensor_cores and not strict_fp else None)
