"""The pattern that prints a vector as nested loops over its scalars, in upstream's format: `( ( 1, 2 ), ( 3, 4 ) )`."""

from collections.abc import Sequence

from tierce import ir
from tierce.rewrite import Builder, Rewriter
from tierce_std.dialects import arith, mixed, scf
from tierce_vector.dialects import vector
from tierce_vector.transforms.lowering.lanes import guarded
from tierce_vector.transforms.lowering.memory import padded_width
from tierce_vector.transforms.lowering.rows import Replacement, lowering


def _whole_bytes(b: Builder, value: ir.Value) -> ir.Value:
    """Targets pick an element at a run-time position through memory, which needs a width they can address."""
    type, element = value.type, value.type.element
    if not isinstance(element, ir.IntegerType) or element.width == (width := padded_width(element.width)):
        return value
    extend = arith.ExtUI if element.width == 1 or element.signedness == "u" else arith.ExtSI
    signless = b(vector.BitCast(value, type.with_element(ir.IntegerType(element.width))))
    wide = b(extend(signless, result=type.with_element(ir.IntegerType(width))))
    return b(vector.BitCast(wide, type.with_element(ir.IntegerType(width, element.signedness))))


def _print_from(b: Builder, flat: ir.Value, shape: Sequence[int], number: ir.Value) -> None:
    """Print the part of shape `shape` that is `number` such parts from the start."""
    if not shape:
        b.insert(vector.Print(b(vector.Extract.build(flat, [number])), "no_punctuation"))
        return
    zero, size = mixed.as_value(b, 0), mixed.as_value(b, shape[0])
    first = b(arith.MulI(number, size))
    b.insert(vector.Print(punctuation="open"))
    loop = b.insert(scf.For.build(zero, size, mixed.as_value(b, 1)))
    with b.at(loop.body.block):
        follows = b(arith.CmpI(loop.induction_variable, zero, "ne"))
        guarded(b, follows, lambda: b.insert(vector.Print(punctuation="comma")).results, ())
        _print_from(b, flat, shape[1:], b(arith.AddI(first, loop.induction_variable)))
        b.insert(scf.Yield())
    b.insert(vector.Print(punctuation="close"))


@lowering(vector.Print)
def _print(op: vector.Print, b: Rewriter) -> Replacement:
    if op.source is None or not isinstance(type := op.source.type, ir.VectorType):
        return None
    wide = _whole_bytes(b, op.source)
    flat = b(vector.ShapeCast(wide, wide.type.with_shape([type.size])))
    _print_from(b, flat, type.shape or (1,), mixed.as_value(b, 0))
    if op.punctuation != "no_punctuation":
        b.insert(vector.Print(punctuation=op.punctuation))
    return ()


PRINTS = [_print]
