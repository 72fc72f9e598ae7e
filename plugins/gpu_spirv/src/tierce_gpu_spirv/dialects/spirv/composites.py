"""The ops that make composites, and that pick or replace their parts."""

from __future__ import annotations

from collections.abc import Sequence
from functools import reduce
from typing import Any

from tierce import ir
from tierce.dialect import (
    I32,
    Variable,
    array_of,
    attribute,
    operand,
    result,
    variadic_operand,
)
from tierce_gpu_spirv.dialects.spirv import types
from tierce_gpu_spirv.dialects.spirv.families import (
    family,
    mismatch,
)
from tierce_gpu_spirv.dialects.spirv.types import (
    AnySpirv,
    Composite,
    Integer,
    component,
    length,
    part,
)

V = Variable(types.Vector)
_COMPONENT = V.derive(component)


def _construct(op: Any) -> str | None:
    type, given = op.result.type, [value.type for value in op.constituents]
    if isinstance(type, ir.VectorType):
        given = [component(each) for each in given for _ in range(length(each) or 1)]
    wanted = [part(type, position) for position in range(length(type) or 1)]
    return mismatch("its constituents", ", ".join(map(str, given)), ", ".join(map(str, wanted)))


def _nested(type: ir.Type, indices: Sequence[int]) -> ir.Type:
    return reduce(part, indices, type)


def _shuffle(op: Any) -> str | None:
    count = op.lhs.type.size + op.rhs.type.size
    if any(not -1 <= position < count for position in op.components):
        return f"has a component selector out of range: expected to be in [0, {count}) or 0xffffffff"
    wanted = ir.VectorType((len(op.components),), op.lhs.type.element)
    return mismatch("the result", op.result.type, wanted) or mismatch(
        "the elements", op.rhs.type.element, wanted.element
    )


_INDICES, _WHOLE = array_of(I32).where("with at least one index", bool), Variable(Composite)
family(
    "CompositeConstruct", "Makes a composite from its parts.",
    "$constituents attr-dict `:` `(` type($constituents) `)` `->` type($result)", _construct,
    constituents=variadic_operand(AnySpirv), result=result(Composite),
)  # fmt: skip
family(
    "CompositeExtract", "One part of a composite.", "$composite `` $indices attr-dict `:` type($composite)",
    lambda op: mismatch("the result", op.result.type, _nested(op.composite.type, op.indices)),
    infer=lambda op: _nested(op.composite.type, op.indices),
    composite=operand(Composite), indices=attribute(_INDICES), result=result(AnySpirv),
)  # fmt: skip
family(
    "CompositeInsert", "A composite with one part replaced.",
    "$value `,` $composite `` $indices attr-dict `:` type($value) `into` type($composite)",
    lambda op: mismatch("the object", op.value.type, _nested(op.composite.type, op.indices)),
    value=operand(AnySpirv), composite=operand(_WHOLE), indices=attribute(_INDICES), result=result(_WHOLE),
)  # fmt: skip
_AT = "$vector `[` $index `]` attr-dict `:` type($vector) `,` type($index)"
family(
    "VectorExtractDynamic", "The component at a computed position.", _AT,
    vector=operand(V), index=operand(Integer), result=result(_COMPONENT),
)  # fmt: skip
family(
    "VectorInsertDynamic", "Replaces the component at a computed position.", f"$value `,` {_AT}",
    vector=operand(V), value=operand(_COMPONENT), index=operand(Integer), result=result(V),
)  # fmt: skip
family(
    "VectorShuffle", "Picks components from two vectors.",
    "attr-dict $components $lhs `,` $rhs `:` type($lhs) `,` type($rhs) `->` type($result)", _shuffle,
    lhs=operand(types.Vector), rhs=operand(types.Vector), components=attribute(_INDICES), result=result(types.Vector),
)  # fmt: skip
