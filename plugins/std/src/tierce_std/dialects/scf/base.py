"""The scf dialect, its plainest terminator, and what its ops share: ranges, and checks of the values that flow."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from tierce import ir
from tierce.dialect import Dialect, HasParent, Pure, Terminator, variadic_operand
from tierce.effects import is_pure
from tierce.rewrite import constant_int
from tierce_std.dialects import arith
from tierce_std.dialects.mixed import Size

dialect = Dialect("scf", arith.materialize)


@dialect.op(
    traits=[Pure, Terminator, HasParent("scf.execute_region", "scf.for", "scf.if", "scf.index_switch", "scf.while")],
    format="attr-dict ($values^ `:` type($values))?",
)
class Yield(ir.Operation):
    """Ends a region, handing values to the op that holds it."""

    values = variadic_operand()


class Range(NamedTuple):
    """The values that one induction variable takes."""

    variable: ir.Value
    lower: Size
    upper: Size
    step: Size

    @property
    def trip_count(self) -> int | None:
        """How many there are, if constants say so, read as signed."""
        return 0 if self.lower is self.upper else count_trips(*map(constant_int, (self.lower, self.upper, self.step)))


def count_trips(lower: int | None, upper: int | None, step: int | None) -> int | None:
    """None stands for what is not known."""
    if lower is None or upper is None:
        return None
    if upper <= lower:
        return 0
    return None if step is None or step <= 0 else -((lower - upper) // step)


def new_region(types: Iterable[ir.Type] = ()) -> ir.Region:
    """A region of one empty block."""
    return ir.Region(ir.Block(types))


def check_flow(
    op: ir.Operation, source: str, given: Sequence[ir.Value], target: str, taken: Sequence[ir.Value]
) -> None:
    """Check that values which flow along an edge have the types of those that receive them."""
    if ir.types_of(given) != ir.types_of(taken):
        fault = "types" if len(given) == len(taken) else "number"
        one, other = (", ".join(map(str, ir.types_of(values))) for values in (given, taken))
        raise op.error(f"mismatch in {fault} of values between {source} ({one}) and {target} ({other})")


def has_pure_body(op: ir.Operation) -> bool:
    """Whether all that the op's regions hold may run anywhere."""
    return all(is_pure(inner) for region in op.regions for block in region.blocks for inner in block.ops)
