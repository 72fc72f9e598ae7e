"""Converted numbers in, numbers of another width or type out; and vectors to and from their lanes."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from tierce import ir
from tierce_llvm.dialects import llvm
from tierce_llvm.transforms.lowering.converter import LLVMConverter

Insert = Callable[[ir.Operation], ir.Value]
"""Places an op and gives its result, as a converter or any builder does."""


def resize(insert: Insert, value: ir.Value, type: ir.Type, signed: bool = False) -> ir.Value:
    """Integers or floats, widened or narrowed to a type."""
    if value.type is type:
        return value
    widens = ir.bit_width(type) > ir.bit_width(value.type)
    if isinstance(ir.element_type(type), ir.FloatType):
        cls = llvm.FPExt if widens else llvm.FPTrunc
    else:
        cls = (llvm.SExt if signed else llvm.ZExt) if widens else llvm.Trunc
    return insert(cls.create([value], [type]))


def reinterpret(insert: Insert, value: ir.Value, type: ir.Type) -> ir.Value:
    return value if value.type is type else insert(llvm.Bitcast(value, type))


def integers_like(type: ir.Type) -> ir.Type:
    return ir.with_element(type, ir.IntegerType(ir.bit_width(type)))


def lane(converter: LLVMConverter, vector: ir.Value, position: int) -> ir.Value:
    return converter.auxiliary(llvm.ExtractElement(vector, converter.constant(position)))


def from_lanes(converter: LLVMConverter, lanes: Sequence[ir.Value]) -> ir.Value:
    vector = converter.poison(ir.VectorType((len(lanes),), lanes[0].type))
    for position, value in enumerate(lanes):
        vector = converter(llvm.InsertElement(vector, value, converter.constant(position)))
    return vector


def scalarized(
    converter: LLVMConverter, operands: Sequence[ir.Value], compute: Callable[[Sequence[ir.Value]], ir.Value]
) -> ir.Value:
    """Compute on scalars, or on each lane of vectors."""
    if not isinstance(type := operands[0].type, ir.VectorType):
        return compute(operands)
    return from_lanes(converter, [compute([lane(converter, v, i) for v in operands]) for i in range(type.size)])


def lane_numbers(converter: LLVMConverter, type: ir.VectorType) -> ir.Value:
    """The vector 0, 1, 2 and so on."""
    return converter.constant(ir.DenseElementsAttr.of(type, range(type.size)), type)
