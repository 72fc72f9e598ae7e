"""An `arith.truncf` with a rounding mode in; the same from one that rounds to nearest out.

Few targets can select a mode, so the nearest float is moved one step where it lies on the wrong side.
"""

from __future__ import annotations

from tierce import ir
from tierce.rewrite import Builder
from tierce_std.dialects import arith
from tierce_std.transforms.arith.formulas import Emitter, Term


def expand_rounding_mode(op: arith.TruncF, b: Builder) -> ir.Value | None:
    """None if the op rounds to nearest, with ties to even, as every target does."""
    mode = op.roundingmode
    if mode in (None, "to_nearest_even"):
        return None
    exact = Term(Emitter(b), op.source)
    nearest = exact.resized(ir.element_type(op.result.type))
    inward, outward = ((nearest.bits() + step).as_float(nearest.element) for step in (-1, 1))
    wanted, found = abs(exact), abs(nearest.resized(exact.element))
    if mode == "to_nearest_away":
        beyond = abs(outward.resized(exact.element))
        is_tie = (found < wanted) & (wanted - found).equals(beyond - wanted)  # a device may flush `beyond` to zero
        return nearest.unless(is_tie, outward).value
    rounded = nearest.unless(found > wanted, inward)
    if mode != "toward_zero":
        away = nearest.unless(found < wanted, outward)
        rounded = rounded.unless(exact > 0.0 if mode == "upward" else exact < 0.0, away)
    return rounded.value
