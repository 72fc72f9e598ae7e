"""`gpu-generate-matrix-kernels`: the schedule's kernels, with the gpu dialect's mma ops for contractions of f16.

Which lane holds which sum is the device's secret, so sums go through workgroup memory on their way to the epilogue.
"""

from __future__ import annotations

from collections.abc import Sequence
from itertools import product as pairs

from tierce import ir
from tierce.ir import Value
from tierce_gpu.dialects import gpu
from tierce_gpu.schedule.code.elements import Elements, clamped
from tierce_gpu.schedule.code.indices import Index
from tierce_gpu.schedule.generation import generate
from tierce_gpu.schedule.matrix_units.products import NarrowProduct, narrow_element
from tierce_gpu.schedule.matrix_units.staging import DEPTH, Operand, Part, spread
from tierce_gpu.schedule.model import Model

SIZES = 16, 8
"""Of the square matrices that a kernel can be made from, best first."""
_SIZE = "tierce.matrix_size"
_MOST_SUBGROUPS, _LEAST_MEMORY = 8, 32 * 1024


def choose_matrices(op: ir.Operation, *, size: int = SIZES[0]) -> None:
    """The device multiplies square matrices of f16 of this size, with sums of f32."""
    if size not in SIZES:
        raise op.error(f"cannot have matrices of size {size}, only of {' or '.join(map(str, SIZES))}")
    op.attributes[_SIZE] = ir.IntegerAttr.of(size)


def generate_kernels(op: ir.Operation, *, device: Sequence[str] = (), strict_fp: bool = False) -> None:
    """Without `gpu-choose-matrices` before it, it is `gpu-generate-kernels`."""
    *_, top = op, *op.ancestors()
    model, size = Model.parse(device), getattr(top.attributes.get(_SIZE), "value", 0)

    def emit(elements: Elements) -> bool:
        if is_suitable := narrow_element(elements) is ir.f16:
            _emit(NarrowProduct(elements, ir.f16), size)
        return is_suitable

    fits = 0 < model.subgroup <= min(size * size, model.threads // _MOST_SUBGROUPS) and model.memory >= _LEAST_MEMORY
    generate(op, model, strict_fp, emit if fits and not strict_fp else None)


def _emit(product: NarrowProduct, size: int) -> None:
    kernel, sum_type = product.kernel, gpu.MMAMatrixType((size, size), ir.f32, "COp")

    def load(operand: Operand, role: str, stage: Index, outer: Index, step: int) -> Value:
        start = kernel.position(operand.place(stage, outer, Index() + step))
        transpose, type = operand.along_depth == (role == "BOp"), gpu.MMAMatrixType((size, size), ir.f16, role)
        return kernel.add(gpu.SubgroupMmaLoadMatrix(operand.memory, [start], operand.line, transpose, result=type))[0]

    with spread(product) as part:
        rows, columns = range(0, part.height, size), range(0, part.width, size)

        def multiply(stage: Index, sums: list[Value]) -> list[Value]:
            for step in range(0, DEPTH, size):
                lefts = [load(part.left, "AOp", stage, part.top + i, step) for i in rows]
                rights = [load(part.right, "BOp", stage, part.side + i, step) for i in columns]
                sums = [kernel.add(gpu.SubgroupMmaCompute(a, b, c))[0] for (a, b), c in zip(pairs(lefts, rights), sums)]
            return sums

        (zeros,) = kernel.add(gpu.SubgroupMmaConstantMatrix(kernel.literal(0, ir.f32), result=sum_type))
        sums = part.accumulate([zeros] * (len(rows) * len(columns)), multiply)
        scratch = kernel.workgroup_memory(kernel.threads // kernel.model.subgroup * size * size, ir.f32)
        for (row, column), matrix in zip(pairs(rows, columns), sums):
            corner = part.left.start + part.top + row, part.right.start + part.side + column
            _finish(product, part, matrix, scratch, *corner)


def _finish(product: NarrowProduct, part: Part, matrix: Value, scratch: Value, row: Index, column: Index) -> None:
    kernel, lanes, size = product.kernel, product.kernel.model.subgroup, matrix.type.shape[0]
    own, run, cells = part.thread // lanes * (size * size), min(size * size // lanes, 4), []
    kernel.add(gpu.SubgroupMmaStoreMatrix(matrix, scratch, [kernel.position(own)], size))
    kernel.barrier()
    for first in range(0, size * size, lanes * run):
        start = part.thread.wrapped(lanes) * run + first
        m, n = row + start // size, column + (start // run).wrapped(size // run) * run
        for i, inside in enumerate(clamped(n, run, product.columns)):
            point = product.result_point(part.left.batch, m.at_most(product.rows - 1), inside)
            guard = kernel.below(m, product.rows) + kernel.below(n + i, product.columns)
            cells.append((point, product.total(point, kernel.load(scratch, own + start + i)), guard))
    kernel.barrier()
    product.write(cells)
