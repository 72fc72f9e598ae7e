"""Lowered gpu modules in; one module with the symbols of all out."""

from __future__ import annotations

from collections.abc import Sequence

from tierce import ir
from tierce.ir.symbols import rename_references, symbol_name, symbols_of


def _absorb(whole: ir.Operation, part: ir.Operation) -> None:
    """Move a lowered module's symbols into another. Those whose names are taken get their module's as a prefix."""
    taken, own = symbols_of(whole), symbols_of(part)
    renamed: dict[str, str] = {}
    for name, symbol in own.items():
        if name in taken and getattr(symbol, "is_declaration", False):
            symbol.erase()
        elif name in taken:
            new = f"{symbol_name(part)}.{name}"
            if new in taken or new in own:
                raise symbol.error(f"needs another name, since other gpu modules have '{name}' and '{new}'")
            symbol.attributes["sym_name"] = ir.StringAttr(new)
            renamed[name] = new
    rename_references(part, renamed)
    for op in part.regions[0].block.ops:
        op.detach()
        whole.regions[0].block.insert(op, None)


def link(scopes: Sequence[ir.Operation]) -> ir.Operation:
    """Lowered modules as one, which is the first."""
    for scope in scopes[1:]:
        _absorb(scopes[0], scope)
    return scopes[0]
