"""Rewrites elementwise ops on ranked tensors, such as `arith.addf`, as generics of the same op on scalars."""

from tierce import ir
from tierce.dialect import Elementwise
from tierce.rewrite import Rewriter, constant_of
from tierce.rewrite.folding import fold
from tierce_linalg.dialects import linalg
from tierce_tensor.dialects import tensor


def _to_generic(op: ir.Operation, b: Rewriter) -> None:
    """Scalar operands are broadcast."""
    first = next(value for value in op.operands if linalg.is_array(value))
    inits, rank = [tensor.empty_like(b, first, type=result.type) for result in op.results], first.type.rank
    maps = [ir.AffineMap.projection(rank, range(len(linalg.shape_of(each)))) for each in (*op.operands, *inits)]
    generic = b.insert(linalg.Generic.build(op.operands, inits, maps, ["parallel"] * rank))
    with b.at(block := generic.body.block):
        types = [linalg.scalar_type(result) for result in op.results]
        scalar = b.insert(op.create(block.arguments[: len(op.operands)], types, dict(op.attributes)))
        b.insert(linalg.Yield(scalar.results))
    b.replace(op, generic.results)


def _fold_splats(op: ir.Operation, rewriter: Rewriter) -> bool:
    """Arithmetic on splats stays a splat, which takes no memory however large it is."""
    constants = map(constant_of, op.operands)
    if not all(isinstance(each, ir.DenseElementsAttr) and each.is_splat for each in constants):
        return False
    if folded := fold(op):
        rewriter.replace(op, rewriter.place(folded))
    return bool(folded)


def convert_elementwise(op: ir.Operation) -> None:
    """Rewrite every elementwise op on ranked tensors as a `linalg.generic`."""
    for each in op.walk():
        if Elementwise not in each.traits:
            continue
        kinds = {type(value.type) for value in each.operands + each.results}
        if ir.TensorType in kinds and ir.UnrankedTensorType not in kinds:
            rewriter = Rewriter.ahead_of(each)
            if not _fold_splats(each, rewriter):
                _to_generic(each, rewriter)
