"""The pattern that turns a bitcast whose lanes straddle each other, as from i5 to i8, into shuffles and shifts.

LLVM 22 folds such a cast of a constant to a vector of the wrong length, and it would merge a detour through a
common width back into the same cast.
"""

from collections.abc import Iterable
from functools import reduce

from tierce import ir
from tierce.rewrite import Rewriter
from tierce_std.dialects import arith
from tierce_vector.dialects import vector
from tierce_vector.transforms.lowering.rows import Replacement, lowering


def straddles(op: vector.BitCast) -> bool:
    narrow, wide = sorted(map(ir.bit_width, (op.source.type, op.result.type)))
    return narrow > 0 and wide % narrow != 0


@lowering(vector.BitCast)
def _straddling_bitcast(op: vector.BitCast, b: Rewriter) -> Replacement:
    type = op.result.type
    if type.rank != 1 or not straddles(op):
        return None
    old, new, lanes = ir.bit_width(op.source.type), ir.bit_width(type), range(type.size)
    wide = type.with_element(ir.IntegerType(1 << (old + new).bit_length()))
    source = b(vector.BitCast(op.source, op.source.type.with_element(ir.IntegerType(old))))
    source = b(arith.ExtUI(source, result=source.type.with_element(wide.element)))

    def amounts(values: Iterable[int]) -> ir.Value:
        return arith.constant(b, ir.DenseElementsAttr.of(wide, values), wide)

    def piece(number: int) -> ir.Value:
        """For each result lane, the `number`-th source lane that reaches it, in place above `old` spare bits."""
        taken = [min(lane * new // old + number, source.type.size - 1) for lane in lanes]
        shifts = [min(old + index * old - lane * new, old + new) for lane, index in zip(lanes, taken)]
        return b(arith.ShLI(b(vector.Shuffle(source, source, taken)), amounts(shifts)))

    pieces = map(piece, range(new // old + 2))
    joined = b(arith.ShRUI(reduce(lambda one, other: b(arith.OrI(one, other)), pieces), amounts([old])))
    return b(vector.BitCast(b(arith.TruncI(joined, result=type.with_element(ir.IntegerType(new)))), type))


BITCASTS = [_straddling_bitcast]
