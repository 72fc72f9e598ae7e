"""Whether padding an op's operands with given values leaves its results as they are."""

from __future__ import annotations

import math
from collections.abc import Mapping

from tierce import ir
from tierce.effects import is_pure
from tierce.rewrite import Builder, constant_of
from tierce_linalg.dialects import linalg
from tierce_linalg.transforms.analysis.reductions import combiner
from tierce_std.dialects import arith
from tierce_vector.dialects import vector


def _is_neutral(kind: str, term: ir.Attribute | None) -> bool:
    if not isinstance(term, ir.IntegerAttr | ir.FloatAttr):
        return False
    # Adding 0.0 differs from adding -0.0 only in the sign of a zero sum, which reordering may change too.
    neutral = vector.identity(kind, term.type)
    also = {"maxnumf": -math.inf, "minnumf": math.inf}.get(kind)
    return term is neutral or term.value in (neutral.value, also)


def _term_given(op: linalg.Structured, term: ir.Value, known: Mapping[int, ir.Attribute]) -> ir.Attribute | None:
    """What a value of the body folds to when some operands' elements are constants."""
    scratch, block = ir.Block(), op.body.block
    b = Builder(scratch)
    mapping = {block.arguments[at]: arith.constant(b, value, block.arguments[at].type) for at, value in known.items()}
    for inner in block.ops[:-1]:
        mapping.update(zip(inner.results, b.values(inner.clone(dict(mapping))), strict=True))
    found = constant_of(mapping.get(term, term))
    scratch.erase()
    return found


def padding_fault(op: linalg.Structured, loops: set[int], values: Mapping[int, ir.Attribute]) -> str | None:
    """Why running these loops further, over operands padded with `values`, might change the op's results."""
    if loops and not all(is_pure(inner) for inner in op.body.block.ops):
        return "its body might fault or have effects on the padding"
    for loop in sorted(loops):
        for number, map in enumerate(op.init_maps):
            if ir.AffineDim(loop) in map.results:
                continue  # the extra iterations write only padding
            maps = enumerate(op.indexing_maps[: len(op.inputs)])
            known = {at: values[at] for at, each in maps if ir.AffineDim(loop) in each.results}
            found = combiner(op, number)
            if found is None or not _is_neutral(found.kind, _term_given(op, found.value, known)):
                return f"the padding would change the result of the reduction along loop {loop}"
    return None


def padding_values(op: linalg.Structured, given: Mapping[int, ir.Attribute | float]) -> dict[int, ir.Attribute]:
    """For each tensor operand the attribute to pad it with, by default zero."""
    values: dict[int, ir.Attribute] = {}
    for position, operand in enumerate(op.operands):
        value, element = given.get(position, 0), linalg.scalar_type(operand)
        if not linalg.is_array(operand):
            continue
        if not isinstance(element, ir.IntegerType | ir.IndexType | ir.FloatType):
            raise op.error(f"cannot be padded: operand #{position} holds '{element}', not numbers")
        if isinstance(value, ir.Attribute) and ir.type_of(value) is not element:
            raise op.error(f"expects a padding value of type '{element}' for operand #{position}, but got {value}")
        values[position] = value if isinstance(value, ir.Attribute) else ir.number_attr(value, element)
    return values
