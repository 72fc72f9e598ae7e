"""The name of an op of arith and a type in; what a reduction by that op gives for no elements out."""

import math

from tierce import ir


def identity(name: str, type: ir.Type) -> ir.Attribute:
    """The `e` for which `arith.<name>` of `e` and `x` is `x`."""
    if not isinstance(type, ir.FloatType):
        sign = 1 << (ir.bit_width(type) - 1)
        integers = {"muli": 1, "andi": -1, "minui": -1, "maxsi": -sign, "minsi": sign - 1}
        return ir.IntegerAttr.of(integers.get(name, 0), type)
    if name in ("maxnumf", "minnumf") and type.format.specials != "none":
        return ir.FloatAttr.of(math.nan, type)
    least, greatest = type.format.clamp(-math.inf), type.format.clamp(math.inf)
    bounds = {"maximumf": least, "maxnumf": least, "minimumf": greatest, "minnumf": greatest}
    return ir.FloatAttr.of({"addf": -0.0, "mulf": 1.0, **bounds}[name], type)
