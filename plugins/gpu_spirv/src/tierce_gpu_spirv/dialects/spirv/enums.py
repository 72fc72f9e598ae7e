"""The dialect's enumerations, made from the grammar's tables, with their numbers and their spelling."""

from __future__ import annotations

import re
from typing import Any

from tierce import ir
from tierce.declare.enums import Enumeration
from tierce.diagnostics import Error
from tierce.dialect import EnumAttr, Parser
from tierce_gpu_spirv.dialects.spirv.base import dialect
from tierce_gpu_spirv.dialects.spirv.grammar import NAMES, TABLES

SECTIONS: dict[Any, str] = {}
"""The grammar's table for each enumeration."""


def snake_case(name: str) -> str:
    return re.sub(r"(?<=[a-z])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])", "_", name).lower()


def _enum(section: str, name: str = "") -> Enumeration[str]:
    kind = dialect.enum(name or snake_case(section), list(TABLES[section]))
    SECTIONS[kind] = section
    return kind


def _flags(section: str, name: str = "") -> Enumeration[frozenset[str]]:
    cases = [case for number, case in NAMES[section].items() if number]
    kind = dialect.flags(name or snake_case(section), cases, {"None": ()}, separator="|")
    SECTIONS[kind] = section
    return kind


AddressingModel, MemoryModel, StorageClass = _enum("AddressingModel"), _enum("MemoryModel"), _enum("StorageClass")
ExecutionModel, ExecutionModeKind = _enum("ExecutionModel"), _enum("ExecutionMode")
BuiltIn, Capability, Decoration = _enum("BuiltIn"), _enum("Capability"), _enum("Decoration")
Scope, GroupOperation, LinkageType = _enum("Scope"), _enum("GroupOperation"), _enum("LinkageType")
PackedVectorFormat, RoundingMode = _enum("PackedVectorFormat"), _enum("FPRoundingMode")
MatrixLayout = _enum("CooperativeMatrixLayout", "coop_matrix_layout_khr")
MatrixUse = _enum("CooperativeMatrixUse", "coop_matrix_use_khr")
MatrixOperands = _flags("CooperativeMatrixOperands", "cooperative_matrix_operands_khr")
MemoryAccess, MemorySemantics = _flags("MemoryAccess"), _flags("MemorySemantics")
FunctionControl, LoopControl = _flags("FunctionControl"), _flags("LoopControl")
SelectionControl, FastMathMode = _flags("SelectionControl"), _flags("FPFastMathMode", "fastmath_mode")

AS_CONSTANTS = (Scope, MemorySemantics, MatrixLayout)
"""The enumerations that the binary form passes as ids of constants, not as literals."""


def number_of(attribute: EnumAttr) -> int:
    table, value = TABLES[SECTIONS[attribute.enumeration]], attribute.value
    return table[value].number if isinstance(value, str) else sum(table[flag].number for flag in value)


def from_number(kind: Enumeration[Any], number: int) -> ir.Attribute:
    names = NAMES[SECTIONS[kind]]
    parts = [number] if kind.groups is None else [1 << bit for bit in range(32) if number >> bit & 1]
    if any(part not in names for part in parts):
        raise Error(f"{number} is no {SECTIONS[kind]} that tierce knows")
    return kind.wrap(names[number] if kind.groups is None else {names[part] for part in parts})


def parse_word(parser: Parser, kind: Enumeration[Any]) -> ir.Attribute:
    """A case, or flags joined by `|`, bare or in quotes."""
    if kind.groups is None:
        return kind.wrap(parser.one_of(kind.cases))
    position, words = parser.position, set(parser.advance().strip('"').replace(" ", "").split("|"))
    while parser.accept("|"):
        words.add(parser.keyword())
    if unknown := words - {"None", *kind.cases}:
        raise parser.error(f"invalid {kind.name} attribute specification: {min(unknown)!r}", position)
    return kind.wrap(words - {"None"})


def spell_word(attribute: Any) -> str:
    return str(attribute.enumeration.spell(attribute, str))[1:-1]
