"""The kernel of warps' products (`mma.sync`), for any operands: odd sizes, windows of convolutions, and older chips."""

from __future__ import annotations

from tierce import ir
from tierce.ir import Value
from tierce_cuda.chips import WARP
from tierce_cuda.dialects import nvvm
from tierce_cuda.tensor_cores.products import Product
from tierce_gpu.schedule.code.indices import Index
from tierce_gpu.schedule.matrix_units.staging import DEPTH, Operand, spread
from tierce_llvm.dialects import llvm

_SHAPE = nvvm.Shape.of(m=16, n=8, k=16)
_SUMS, _FRAGMENTS = llvm.StructType((ir.f32,) * 4), llvm.StructType((ir.i32,) * 4)


def _fragments(product: Product, operand: Operand, stage: Index, outer: Index, step: int, lane: Index) -> list[Value]:
    """Four matrices of 8 by 8, out of 16 rows or columns and 16 steps, in the order that a product takes them."""
    halves, line = ((lane // 8).wrapped(2) * 8, lane // 16 * 8), lane.wrapped(8) * operand.line
    across, down = halves if operand.side is product.contraction.left else halves[::-1]
    start = product.address_of(operand.memory)
    pointer = product.pointer(start, (operand.place(stage, outer + across, down + step) + line) * 2)
    layout, shape = "row" if operand.along_depth else "col", nvvm.MatrixShape.of(m=8, n=8)
    load = nvvm.LdMatrix(pointer, layout=layout, shape=shape, elt_type="b16", num=4, result=_FRAGMENTS)
    words = product.members(product.kernel.add(load)[0])
    if product.element is ir.f16:  # upstream's op takes these as pairs of halves, but those of bf16 as words
        return [product.kernel.pure(llvm.Bitcast, word, result=nvvm.HALVES) for word in words]
    return words


def emit(product: Product) -> None:
    kernel, name = product.kernel, str(product.element)
    with spread(product) as part:
        left, right, thread, top, side, height, width = part
        lane = thread.wrapped(WARP)

        def multiply(a: list[Value], b: list[Value], sums: list[Value]) -> list[Value]:
            op = nvvm.Mma(a, b, sums, _SHAPE, "row", "col", type_a=name, type_b=name, result=_SUMS)
            return product.members(kernel.add(op)[0])

        def iteration(stage: Index, sums: list[Value]) -> list[Value]:
            for step in range(0, DEPTH, 16):
                lefts = [_fragments(product, left, stage, top + i, step, lane) for i in range(0, height, 16)]
                rights = [_fragments(product, right, stage, side + i, step, lane) for i in range(0, width, 16)]
                pairs = [(a, b[i : i + 2]) for a in lefts for b in rights for i in (0, 2)]
                sums = [sum for i, pair in enumerate(pairs) for sum in multiply(*pair, sums[4 * i : 4 * i + 4])]
            return sums

        sums = part.accumulate([kernel.literal(0, ir.f32)] * (height * width // WARP), iteration)
        for i in range(height // 16):
            own = sums[i * width // 2 : (i + 1) * width // 2]
            for cells in product.cells(own, left.batch, left.start + top + 16 * i, right.start + side, lane):
                product.write(cells)
