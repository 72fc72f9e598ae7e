"""Computes with constants, element by element, exactly as the ops would at run time."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from fractions import Fraction
from typing import Any, TypeGuard

from tierce import ir
from tierce.ir.elements import Scalar
from tierce_std.dialects import ub

Constants = Sequence[ir.Attribute | None]
"""What a folder is given: the value of each operand, where that is known."""

_MAX_ELEMENTS = 256
"""Larger constants are quicker to compute with in compiled code."""


def evaluate(constants: Constants, type: ir.Type, function: Callable[..., Scalar | None]) -> ir.Attribute | None:
    """The constant of `type` that `function` makes of the operands' elements, unless it gives None for one."""
    if None in constants:
        return None
    if ub.poison in constants:
        return ub.poison
    uniform = [ir.uniform_scalar(each) for each in constants]
    if None not in uniform:
        scalar = function(*uniform)
        if scalar is None or ir.element_type(type) is type:
            return scalar
        return ir.DenseElementsAttr.splat(type, scalar) if _can_hold(type) else None
    dense = [each for each in constants if isinstance(each, ir.DenseElementsAttr)]
    if len(dense) < len(constants) or not _can_hold(type) or not 0 < dense[0].type.size <= _MAX_ELEMENTS:
        return None
    scalars = [function(*elements) for elements in zip(*(each.scalars() for each in dense), strict=True)]
    return None if None in scalars else ir.DenseElementsAttr.of(type, filter(None, scalars))


def _can_hold(type: ir.Type) -> TypeGuard[ir.ShapedType]:
    return isinstance(type, ir.VectorType | ir.TensorType) and type.is_static


def uniform(value: float, type: ir.Type) -> ir.Attribute | None:
    """A number, or a splat of it, unless no constant has this type."""
    if ir.element_type(type) is type:
        return ir.number_attr(value, type)
    return ir.DenseElementsAttr.splat(type, value) if _can_hold(type) else None


def signed(number: ir.IntegerAttr) -> int:
    return -number.value if number.type is ir.i1 else number.value


def unsigned(number: ir.IntegerAttr) -> int:
    return number.value if number.value >= 0 else number.value + (1 << ir.bit_width(number.type))


def uniform_integer(constant: ir.Attribute | None) -> int | None:
    """The signed value of an integer or a splat."""
    number = ir.uniform_scalar(constant) if constant else None
    return signed(number) if isinstance(number, ir.IntegerAttr) else None


def uniform_float(constant: ir.Attribute | None) -> float | None:
    """The value of a float or a splat, if a Python float holds it."""
    number = ir.uniform_scalar(constant) if constant else None
    return number.value if isinstance(number, ir.FloatAttr) and number.type.width <= 64 else None


def rounded(value: float | Fraction, type: ir.FloatType) -> ir.FloatAttr | None:
    """The float of `type` nearest to a number, or None where the type has no agreed answer."""
    if isinstance(value, float):
        nearest = value
    else:
        try:
            nearest = float(value)
        except OverflowError:
            return None
        if nearest != value and type.width > 64:
            return None
        # Rounding to odd first keeps the second rounding from seeing a false tie.
        if nearest != value and type is not ir.f64 and not ir.FloatAttr.of(nearest).bits & 1:
            nearest = math.nextafter(nearest, math.inf if value > nearest else -math.inf)
    found, format = ir.FloatAttr.of(nearest, type), type.format
    if format.specials == "ieee" or found.value == nearest:
        return found
    in_range = format.specials != "none" and format.signed and math.isfinite(found.value)
    return found if in_range else None


def evaluate_floats(constants: Constants, type: ir.Type, function: Callable[..., Any]) -> ir.Attribute | None:
    """As `evaluate`, for a function of Python numbers. One that raises an arithmetic error does not fold."""
    element = ir.element_type(type)

    def apply(*numbers: Scalar) -> Scalar | None:
        if any(isinstance(number, ir.FloatAttr) and number.type.width > 64 for number in numbers):
            return None
        try:
            value = function(*[signed(n) if isinstance(n, ir.IntegerAttr) else n.value for n in numbers])
        except (ArithmeticError, ValueError):
            return None
        if value is None:
            return None
        return rounded(value, element) if isinstance(element, ir.FloatType) else ir.IntegerAttr.of(value, element)

    return evaluate(constants, type, apply)


def evaluate_integers(
    constants: Constants, type: ir.Type, read: Callable[[ir.IntegerAttr], int], function: Callable[..., int | None]
) -> ir.Attribute | None:
    """As `evaluate`, for a function of integers that `read` takes as `signed` or `unsigned`. The result wraps."""
    element = ir.element_type(type)

    def apply(*numbers: ir.IntegerAttr) -> Scalar | None:
        value = function(*map(read, numbers))
        return None if value is None else ir.IntegerAttr.of(value, element)

    return evaluate(constants, type, apply)
