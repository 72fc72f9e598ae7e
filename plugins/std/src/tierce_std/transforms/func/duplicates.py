"""`duplicate-function-elimination`: of functions that differ only in name, one is kept."""

from __future__ import annotations

from tierce import ir
from tierce.ir.equivalence import structure
from tierce.ir.symbols import is_public, nearest_table, rename_references
from tierce_std.dialects import func


def _nameless_structure(function: func.Func) -> object:
    attributes = function.attributes
    function.attributes = {key: value for key, value in attributes.items() if key not in ("sym_name", "sym_visibility")}
    found, function.attributes = structure(function), attributes
    return found


def eliminate_duplicate_functions(op: ir.Operation) -> None:
    """Uses go to the first of each set of equal functions. Public ones stay, for callers outside the module."""
    first: dict[object, str] = {}
    names: dict[str, str] = {}
    for function in op.walk(func.Func):
        if not function.is_declaration and nearest_table(function) is op:
            name, key = function.sym_name, _nameless_structure(function)
            if first.setdefault(key, name) != name:
                names[name] = first[key]
                if not is_public(function):
                    function.erase()
    rename_references(op, names)
