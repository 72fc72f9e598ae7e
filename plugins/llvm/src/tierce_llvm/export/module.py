"""Exports a module: its target, its symbols in order, and the functions to run at load and unload."""

from __future__ import annotations

from collections.abc import Iterator

from tierce.diagnostics import Error
from tierce.dialect import Symbol
from tierce.ir import Operation, StringAttr, SymbolRefAttr
from tierce.ir.attributes import quote
from tierce_llvm.dialects import llvm
from tierce_llvm.export.emitter import Emitter, require_exportable
from tierce_llvm.export.limits import check_extended_precision
from tierce_llvm.export.spelling import (
    spell_symbol,
)
from tierce_llvm.export.symbols import ExternalData, spell_global


def export(
    module: Operation,
    *,
    triple: str | None = None,
    data_layout: str | None = None,
    external: dict[str, ExternalData] | None = None,
) -> str:
    """The LLVM IR of a module whose ops all implement `Export`.

    If `external` is given, constant globals of more than 1 KiB are only declared, and their
    data is put there under their names, for the caller to bind.
    """
    triple = triple or _stated(module, "llvm.target_triple")
    emitter = Emitter(triple)
    target = {"datalayout": data_layout or _stated(module, "llvm.data_layout"), "triple": triple}
    emitter.lines += [f"target {key} = {quote(text)}" for key, text in target.items() if text]
    ops = module.regions[0].block.ops
    for op in ops:
        if isinstance(op, llvm.Global):
            try:
                emitter.lines.append(spell_global(op, emitter, external))
            except Error as error:
                error.location = error.location or op.location
                raise
        elif not isinstance(op, llvm.GlobalFunctions):
            if Symbol not in op.traits:
                require_exportable(module)
                raise op.error("cannot be exported to LLVM IR outside a function")
            emitter.emit(op)
    for cls in (llvm.GlobalCtors, llvm.GlobalDtors):
        if entries := [entry for op in ops if isinstance(op, cls) for entry in _entries(op)]:
            name, type = cls.name.replace("mlir.", ""), f"[{len(entries)} x {{ i32, ptr, ptr }}]"
            emitter.lines.append(f"@{name} = appending global {type} [{', '.join(entries)}]")
    text = "\n".join([*emitter.lines, *emitter.metadata, ""])
    if "x86_fp80" in text:
        check_extended_precision(module, triple)
    return text


def _stated(module: Operation, key: str) -> str | None:
    found = module.attributes.get(key)
    return found.value if isinstance(found, StringAttr) else None


def _entries(op: llvm.GlobalFunctions) -> Iterator[str]:
    for name, priority, data in zip(op.functions, op.priorities, op.data.values):
        key = spell_symbol(data.root) if isinstance(data, SymbolRefAttr) else "null"
        yield f"{{ i32, ptr, ptr }} {{ i32 {priority}, ptr {spell_symbol(name)}, ptr {key} }}"
