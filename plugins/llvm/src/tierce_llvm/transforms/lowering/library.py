"""Symbols that lowerings add to a module: declarations of C functions, helper functions and strings."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from itertools import count
from typing import Any

from tierce import ir
from tierce.builtin import UnrealizedConversionCast
from tierce.diagnostics import Error
from tierce.dialect import SymbolTable
from tierce.ir.symbols import symbol_name, symbols_of
from tierce_llvm.dialects import llvm
from tierce_llvm.transforms.lowering.converter import LLVMConverter
from tierce_llvm.transforms.lowering.types import convert_type
from tierce_std.dialects import func


def _table(converter: LLVMConverter) -> ir.Operation:
    assert converter.block is not None
    holder = converter.entry().parent_op
    table = holder and next((op for op in (holder, *holder.ancestors()) if SymbolTable in op.traits), None)
    if table is None:
        raise Error("lowering this needs a module to declare functions in")
    return table


def symbols(converter: LLVMConverter) -> dict[str, ir.Operation]:
    """The symbols of the module being built in."""
    table = _table(converter)
    if (symbols, table) not in converter.notes:
        converter.notes[symbols, table] = symbols_of(table)
    found: dict[str, ir.Operation] = converter.notes[symbols, table]
    return found


def _add(converter: LLVMConverter, op: ir.Operation) -> None:
    symbols(converter)[symbol_name(op) or ""] = op
    block = _table(converter).regions[0].block
    with converter.at(block, block.first):
        converter.insert(op)


def _once(converter: LLVMConverter, stem: str, key: Any, make: Callable[[str], None]) -> str:
    """The name of a private symbol, which `make` adds the first time that `key` is asked for."""
    notes, table, taken = converter.notes, _table(converter), symbols(converter)
    if (stem, key, table) not in notes:
        numbered = (f"{stem}_{number}" for number in notes.setdefault(stem, count()))
        notes[stem, key, table] = name = next(name for name in numbered if name not in taken)
        make(name)
    return str(notes[stem, key, table])


def call(
    converter: LLVMConverter, name: str, arguments: Sequence[ir.Value], result: ir.Type = llvm.void, **fields: Any
) -> Sequence[ir.Value]:
    """Call a function from outside. If the module lacks it, it is declared, with these fields."""
    wanted = llvm.FuncType(result, tuple(value.type for value in arguments))
    found = symbols(converter).get(name)
    if found is None:
        _add(converter, found := llvm.Func(sym_name=name, function_type=wanted, **fields))
    if isinstance(found, llvm.Func) and found.type is wanted:
        return converter.insert(llvm.Call.build(found, arguments)).results
    if isinstance(found, func.Func):
        inputs, results = found.signature.inputs, found.signature.results
        if (tuple(map(convert_type, inputs)), tuple(map(convert_type, results))) == (wanted.inputs, wanted.results):
            if converter.converts("func"):
                return converter.insert(llvm.Call.build(name, arguments, result)).results
            given = [_cast(converter, value, type) for value, type in zip(arguments, inputs)]
            assert converter.block is not None
            converter.block.insert(op := func.Call(given, name, outputs=results), converter.anchor)
            op.location = converter.location
            return converter.get_all(op.results)
    raise Error(f"lowering this calls '{name}' as {wanted}", None, [("but that name means this", found.location)])


def _cast(converter: LLVMConverter, value: ir.Value, type: ir.Type) -> ir.Value:
    return value if value.type is type else converter(UnrealizedConversionCast([value], [type]))


def call_helper(
    converter: LLVMConverter,
    stem: str,
    arguments: Sequence[ir.Value],
    result: ir.Type,
    build: Callable[[llvm.Func], None],
    key: Any = None,
) -> Sequence[ir.Value]:
    """Call an internal function, which `build` fills from its entry block once for each signature and `key`.

    Loops and branches go in these, so that no lowering splits a block, which the region round it may forbid.
    """
    inputs = tuple(value.type for value in arguments)

    def make(name: str) -> None:
        _add(converter, function := llvm.Func.build(name, inputs, result, linkage="internal"))
        with converter.at(function.body.block):
            build(function)

    return converter.insert(llvm.Call.build(_once(converter, stem, (inputs, key), make), arguments, result)).results


def c_string(converter: LLVMConverter, text: str) -> ir.Value:
    """A pointer to text with a zero after it."""
    value = ir.StringAttr(text + "\0")

    def make(name: str) -> None:
        _add(converter, llvm.Global.build(name, llvm.string_type(value.value), value, constant=True, linkage="private"))

    return converter(llvm.AddressOf(_once(converter, "tierce_string", text, make)))
