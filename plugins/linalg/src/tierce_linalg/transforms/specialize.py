"""Finds the named op, if there is one, whose maps and body are those of a generic."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import suppress
from itertools import product
from typing import Any

from tierce import ir
from tierce.diagnostics import Error
from tierce.dialect import Commutative
from tierce.rewrite import Rewriter, constant_of
from tierce_linalg.dialects import linalg
from tierce_linalg.transforms.building import copy_discardable

_LONGEST_BODY = 16


def _formula(value: ir.Value, block: ir.Block) -> object:
    """Equal for values that two bodies compute alike."""
    op = value.owner
    if (constant := constant_of(value)) or value.block is not block or not isinstance(op, ir.Operation):
        return constant or (value.index if op is block else value)
    operands = [_formula(operand, block) for operand in op.operands]
    attributes = frozenset(item for item in op.attributes.items() if op.definition.defaults.get(item[0]) is not item[1])
    return op.name, value.type, attributes, (frozenset if Commutative in op.traits else tuple)(operands)


def _meaning(op: linalg.Structured) -> object:
    block = op.body.block
    return (
        op.iterator_types,
        [map.simplify() for map in op.indexing_maps],
        _formula(block.terminator.operands[0], block),
    )


def _is_same(op: linalg.Structured, other: linalg.Structured) -> bool:
    try:
        other.verify()
    except Error:
        return False
    return _meaning(op) == _meaning(other)


def _settings(cls: type[linalg.Named], op: linalg.Generic) -> Iterator[dict[str, Any]]:
    """The attributes with which a named op might be this generic."""
    fields, choices = cls.definition.attributes, dict[str, list[Any]]()
    if "cast" in fields:
        choices["cast"] = [None, "cast_unsigned"]
    if "given_maps" in fields:
        choices["given_maps"] = [op.indexing_maps]
    if "kind" in fields:
        choices["kind"] = [kind for kind, arity in linalg.ARITY.items() if arity == len(op.inputs)]
    if "strides" in fields:
        # A window's own loop always comes after the one that slides it.
        terms = (expr.simplify().linear()[0] for expr in op.indexing_maps[0].results)
        windows = [[each[term] for term in sorted(each, key=lambda t: min(t.used_dims(), default=0))] for each in terms]
        pairs = [factors for factors in windows if len(factors) == 2]
        if len(pairs) == sum(map(str.isupper, getattr(cls, "row", ""))):
            choices["strides"], choices["dilations"] = ([tuple(factors)] for factors in zip(*pairs, strict=True))
    for values in product(*choices.values()):
        yield dict(zip(choices, values, strict=True))


def _candidates(op: linalg.Generic) -> Iterator[linalg.Structured]:
    """Named ops on stand-ins for the generic's operands, the more specific first."""
    *inputs, init = ir.Block(ir.types_of(op.operands)).arguments
    classes = [cls for cls in linalg.dialect.ops.values() if issubclass(cls, linalg.Named)]
    positions = op.indexing_maps[0].positions()
    if (
        len(inputs) == 1
        and linalg.is_array(inputs[0])
        and positions is not None
        and not op.indexing_maps[0].is_identity
    ):
        missing = [loop for loop in range(init.type.rank) if loop not in positions]
        if missing:
            yield linalg.Broadcast.build(inputs[0], init, missing)
        elif len(positions) == init.type.rank:
            yield linalg.Transpose.build(inputs[0], init, ir.inverse_permutation(positions))
    last = (linalg.Copy, linalg.Elementwise, linalg.Contract)
    for cls in sorted(classes, key=lambda cls: cls in last):
        if not isinstance(fixed := getattr(cls, "iterator_types", None), tuple) or fixed == op.iterator_types:
            for fields in _settings(cls, op):
                with suppress(Error):
                    named = cls.of(inputs, init, **fields)
                    named.definition.verify(named)
                    yield named


def _find_named(op: linalg.Generic) -> linalg.Structured | None:
    """A detached named op that means the same."""
    body = op.body.block.ops
    if len(op.inits) != 1 or not op.inputs or len(body) > _LONGEST_BODY:
        return None
    if any(inner.regions or not (inner.results and inner.results[0].users) for inner in body[:-1]):
        return None
    named = next((each for each in _candidates(op) if _is_same(op, each)), None)
    if named:
        named.set_operands(op.operands)
        copy_discardable(op, named)
        for inner in named.walk():
            inner.location = op.location
    return named


def specialize(op: linalg.Generic, rewriter: Rewriter) -> linalg.Structured:
    """Replace a generic with the named op that means the same."""
    if (named := _find_named(op)) is None:
        raise op.error("cannot be specialized: no named op has these indexing maps and this body")
    with rewriter.before(op):
        rewriter.replace(op, rewriter.insert(named).results)
    return named


def specialize_generic_ops(op: ir.Operation) -> None:
    """Rewrite as a named op each generic that is one."""
    rewriter = Rewriter()
    for each in op.walk(linalg.Generic):
        with suppress(Error):
            specialize(each, rewriter)
