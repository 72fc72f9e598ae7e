"""Rules for scalars and 1-D vectors in, lowerings of elementwise ops on vectors of any rank out."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import cache
from typing import Any

from tierce import ir
from tierce.dialect import EnumAttr
from tierce_llvm.dialects import llvm
from tierce_llvm.transforms.lowering.converter import LLVMConverter, ToLLVM
from tierce_llvm.transforms.lowering.types import convert_type, has_rows, row_type

Rule = Callable[[Any, LLVMConverter, Sequence[ir.Value], Any], ir.Value | tuple[ir.Value, ...]]
"""`rule(op, converter, operands, type)` gives the results for scalars or 1-D vectors; `type` is that of the first."""


def _as_tuple(results: ir.Value | tuple[ir.Value, ...]) -> tuple[ir.Value, ...]:
    return results if isinstance(results, tuple) else (results,)


def apply_rule(op: ir.Operation, converter: LLVMConverter, rule: Rule) -> None:
    """Replace an op with what a rule gives for each row of its operands."""
    type = op.results[0].type
    if not has_rows(type):
        found = rule(op, converter, converter.get_all(op.operands), convert_type(type))
        converter.define(op, *_as_tuple(found))
        return
    count, row = type.size // type.shape[-1], row_type(type)
    operands = [converter.rows(value) * (1 if has_rows(value.type) else count) for value in op.operands]
    # Broadcasts and splats repeat their rows, and then one result serves many.
    results = {each: rule(op, converter, each, row) for each in dict.fromkeys(zip(*operands))}
    rows = [_as_tuple(results[each]) for each in zip(*operands)]
    converter.define(op, *map(list, zip(*rows)))


@cache
def _is_emulated(type: ir.Type) -> bool:
    element = ir.element_type(type)
    return isinstance(element, ir.FloatType) and convert_type(element) is not element


def emulated_float(op: ir.Operation) -> ir.Type | None:
    """The first of an op's float types that LLVM holds as an integer and cannot compute with."""
    for value in op.operands[0], op.results[0]:
        if _is_emulated(value.type):
            return ir.element_type(value.type)
    return None


def require_arithmetic(op: ir.Operation) -> None:
    """Raise an error unless LLVM can compute with an op's types."""
    if type := emulated_float(op):
        raise op.error(f"cannot be lowered to LLVM, which has no arithmetic on {type}; extend it to f32 first")


def elementwise(*classes: type[ir.Operation], computes: bool = True) -> Callable[[Rule], Rule]:
    """Register a rule as the lowering of some ops. Those that only move bits do not `compute`."""

    def register(rule: Rule) -> Rule:
        @ToLLVM.register(*classes)
        def lower(op: ir.Operation, converter: LLVMConverter) -> None:
            if computes:
                require_arithmetic(op)
            apply_rule(op, converter, rule)

        return rule

    return register


@cache
def _flag(key: str, value: ir.Attribute) -> tuple[str, ir.Attribute] | None:
    if key == "isExact":
        return key, value
    if not isinstance(value, EnumAttr) or not value.value:
        return None
    if key == "fastmath":
        return "fastmathFlags", llvm.FastMath.wrap(value.value)
    return key, llvm.Overflow.wrap(value.value)


def flags_of(op: ir.Operation) -> dict[str, ir.Attribute]:
    """An op's fast-math, overflow and exactness flags as the llvm dialect has them."""
    found = {}
    for key, value in op.attributes.items():
        if key in ("fastmath", "overflowFlags", "isExact") and (entry := _flag(key, value)):
            found[entry[0]] = entry[1]
    return found


def direct(target: type[ir.Operation], **attributes: ir.Attribute) -> Rule:
    """The rule for an op that LLVM has as it is."""

    def rule(op: ir.Operation, converter: LLVMConverter, operands: Sequence[ir.Value], type: ir.Type) -> ir.Value:
        return converter(target.create(operands, (type,), flags_of(op) | attributes))

    return rule
