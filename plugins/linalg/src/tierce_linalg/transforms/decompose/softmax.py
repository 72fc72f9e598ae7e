"""Spells `linalg.softmax` as a maximum, exponentials, their sum and a division."""

import math

from tierce import ir
from tierce.rewrite import Rewriter
from tierce_linalg.dialects import linalg
from tierce_linalg.transforms.building import generic, in_place_of
from tierce_std.dialects import arith, indexing, memref
from tierce_std.dialects import math as math_ops
from tierce_tensor.dialects import tensor


def decompose_softmax(op: linalg.Softmax, rewriter: Rewriter) -> list[linalg.Structured]:
    """Replace a softmax on tensors or buffers, and give the structured ops that do its work, in order."""
    element, rank = op.input.type.element, op.input.type.rank
    if not isinstance(element, ir.FloatType) or op.output.type.element is not element:
        raise op.error("needs an input and an output of one floating-point element type")
    b, steps = in_place_of(op, rewriter), list[linalg.Structured]()
    whole = ir.AffineMap.identity(rank)
    rows = ir.AffineMap.projection(rank, [loop for loop in range(rank) if loop != op.dimension])
    sizes = indexing.sizes_of(b, op.input)

    def output(step: linalg.Structured) -> ir.Value:
        steps.append(step)
        return (step.results or step.inits)[0]

    def per_row(start: float) -> ir.Value:
        storage = b((tensor.Empty if op.results else memref.Alloc).build(rows.evaluate(sizes), element))
        return output(b.insert(linalg.Fill.build(arith.constant(b, start, element), storage)))

    # A NaN that the maximum passes over still reaches the whole row through the sum.
    peak = output(generic(b, [op.input], per_row(-math.inf), [whole, rows], lambda x, y: b(arith.MaxNumF(x, y))))
    scratch = b(tensor.Empty.build(sizes, element)) if op.results else op.output

    def shifted_exponential(x: ir.Value, peak: ir.Value, _: ir.Value) -> ir.Value:
        return b(math_ops.Exp(b(arith.SubF(x, peak))))

    powers = output(generic(b, [op.input, peak], scratch, [whole, rows, whole], shifted_exponential))
    total = output(generic(b, [powers], per_row(0.0), [whole, rows], lambda x, y: b(arith.AddF(x, y))))
    output(generic(b, [powers, total], op.output, [whole, rows, whole], lambda x, y, _: b(arith.DivF(x, y))))
    if not op.results:
        for buffer in (peak, total):
            b.insert(memref.Dealloc(buffer))
    rewriter.replace(op, steps[-1].results)
    return steps
