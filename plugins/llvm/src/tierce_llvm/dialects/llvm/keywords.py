"""The bare words and the comdat that functions, globals and calls have in their custom forms."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

from tierce.dialect import (
    Kind,
    Parser,
)
from tierce.ir import Attribute, Operation, SymbolRefAttr
from tierce.ir.symbols import lookup
from tierce_llvm.dialects.llvm.attributes import (
    CallingConvention,
    Linkage,
    UnnamedAddress,
    Visibility,
)

Keywords = Mapping[str, tuple[Kind[Any], Sequence[str]]]
"""For each attribute that the custom form gives as a bare word: its kind and its words, the default first."""
SYMBOL_KEYWORDS: Keywords = {
    "linkage": (Linkage, Linkage.cases),
    "visibility_": (Visibility, ("default", "hidden", "protected")),
    "unnamed_addr": (UnnamedAddress, ("none", "local_unnamed_addr", "unnamed_addr")),
}
CONVENTION_KEYWORD: Keywords = {"CConv": (CallingConvention, CallingConvention.cases)}


def parse_keywords(parser: Parser, keywords: Keywords) -> dict[str, Attribute]:
    return {
        key: kind.wrap(parser.advance() if parser.token in words else words[0])
        for key, (kind, words) in keywords.items()
    }


def spell_keywords(op: Operation, keywords: Keywords) -> str:
    text = ""
    for key, (kind, (default, *_)) in keywords.items():
        if key in op.attributes and (word := kind.unwrap(op.attributes[key])) != default:
            text += f" {word}"
    return text


def parse_comdat(parser: Parser) -> dict[str, Attribute]:
    """`comdat(@table::@selector)`, if it comes next."""
    if not parser.accept("comdat"):
        return {}
    parser.expect("(")
    return {"comdat": parser.closing(parser.symbol_reference(), ")")}


def spell_comdat(op: Operation) -> str:
    return f" comdat({op.attributes['comdat']})" if "comdat" in op.attributes else ""


def verify_comdat(op: Operation, reference: SymbolRefAttr | None) -> None:
    if reference and getattr(lookup(op, reference), "name", None) != "llvm.comdat_selector":
        raise op.error(f"expected {reference} to be a comdat selector")
