"""The arith dialect's attributes and its constants."""

from __future__ import annotations

from tierce import ir
from tierce.dialect import ConstantLike, Dialect, TypedAttr, attribute, integer_enum, result
from tierce.rewrite import Builder
from tierce_std.dialects import ub


def materialize(value: ir.Attribute, type: ir.Type) -> ir.Operation | None:
    """The op for a value that an op folded to, or None if no constant can hold it."""
    if isinstance(value, ub.PoisonAttr):
        return ub.Poison(value, type)
    return Constant(value, type) if ir.type_of(value) is type and not _fault(value, type) else None


dialect = Dialect("arith", materialize)

_FAST = ("reassoc", "nnan", "ninf", "nsz", "arcp", "contract", "afn")
FastMath = dialect.flags("fastmath", _FAST, {"none": (), "fast": _FAST})
Overflow = dialect.flags("overflow", ["nsw", "nuw"], {"none": ()}, separator=", ")
RoundingMode = integer_enum(["to_nearest_even", "downward", "upward", "toward_zero", "to_nearest_away"], ir.i32)
AtomicRMWKind = integer_enum(
    [
        "addf", "addi", "andi", "assign", "maximumf", "maxnumf", "maxs", "maxu", "minimumf", "minnumf", "mins", "minu",
        "mulf", "muli", "ori", "xori",
    ]
)  # fmt: skip
NO_FLAGS: frozenset[str] = frozenset()
FAST_MATH_FORMAT = "(`fastmath` `` $fastmath^)?"


def _fault(value: ir.Attribute, type: ir.Type) -> str | None:
    element = ir.element_type(type)
    if isinstance(element, ir.IntegerType) and element.signedness and element is type:
        return "integer return type must be signless"
    if isinstance(value, ir.IntegerAttr | ir.FloatAttr):
        return None
    if not isinstance(type, ir.ShapedType) or isinstance(value, ir.StringAttr | ir.OpaqueAttr):
        return "value must be an integer, float, or elements attribute"
    if isinstance(type, ir.VectorType) and type.scalable and not getattr(value, "is_splat", False):
        return "initializing scalable vectors with elements attribute is not supported unless it's a vector splat"
    return None


@dialect.op(traits=[ConstantLike], format="attr-dict $value")
class Constant(ir.Operation):
    """A number, or a vector or tensor of numbers."""

    value = attribute(TypedAttr)
    result = result()

    def infer_result_types(self) -> list[ir.Type] | None:
        type = ir.type_of(self.value)
        return [type] if type else None

    def verify(self) -> None:
        given, type = ir.type_of(self.value), self.result.type
        if given != type:
            raise self.error(f"value and result must have the same type, not '{given}' and '{type}'")
        if fault := _fault(self.value, type):
            raise self.error(fault)

    def result_name(self) -> str:
        value = self.attributes.get("value")
        if not isinstance(value, ir.IntegerAttr):
            return "cst"
        if value.type is ir.i1:
            return value.literal()
        return f"c{value.value}" if value.type is ir.index else f"c{value.value}_{value.type}"


def constant_attribute(value: float | ir.Attribute, type: ir.Type) -> ir.Attribute:
    """A number as an attribute of `type`: a splat if that is shaped."""
    if isinstance(value, ir.Attribute) and not isinstance(value, ir.IntegerAttr | ir.FloatAttr):
        return value
    if isinstance(type, ir.ShapedType):
        return ir.DenseElementsAttr.splat(type, value)
    return value if isinstance(value, ir.Attribute) else ir.number_attr(value, type)


def constant(b: Builder, value: float | ir.Attribute, type: ir.Type) -> ir.Value:
    """Insert a constant of `type`: a splat if that is shaped and `value` is one number."""
    return b.insert(Constant.create((), (type,), {"value": constant_attribute(value, type)})).results[0]
