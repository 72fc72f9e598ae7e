"""The builtin dialect."""

from typing import Any

from tierce import ir
from tierce.diagnostics import Error
from tierce_interp import values
from tierce_interp.elementwise import integers
from tierce_interp.evaluation import Frame, evaluates


@evaluates("builtin.module")
def _module(op: ir.Operation, frame: Frame) -> None:
    """A nested module only holds symbols."""


def _same_bits(one: ir.Type, other: ir.Type) -> bool:
    """Whether the types differ only in how they name integers of one width."""
    elements = ir.element_type(one), ir.element_type(other)
    return (
        all(isinstance(element, ir.IntegerType | ir.IndexType) for element in elements)
        and ir.bit_width(one) == ir.bit_width(other)
        and ir.with_element(one, elements[1]) is other
        and not isinstance(one, ir.AnyMemRefType)
    )


@evaluates("builtin.unrealized_conversion_cast")
def _cast(op: ir.Operation, frame: Frame) -> list[Any]:
    """Gives back what an earlier cast was given, or changes the signedness of integers."""
    wanted, sources = [result.type for result in op.results], op.operands
    while [value.type for value in sources] != wanted:
        if len(sources) == len(wanted) == 1 and _same_bits(sources[0].type, wanted[0]):
            held = frame[sources[0]]
            data = integers.integers(ir.element_type(wanted[0])).wrap(values.data_of(held))
            return [values.as_type(values.partly(data, values.known_of(held)), wanted[0])]
        earlier = sources[0].owner if sources else None
        if not isinstance(earlier, type(op)) or earlier.results != sources:
            if all(isinstance(user, type(op)) for result in op.results for user in result.users):
                return [None] * len(wanted)
            raise Error(f"has no meaning at run time: nothing says how to make {', '.join(map(str, wanted))}")
        sources = earlier.operands
    return frame.all(sources)
