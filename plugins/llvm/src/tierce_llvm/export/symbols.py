"""LLVM IR's spelling of a module's symbols: functions, globals with their first values, aliases and comdats."""

from __future__ import annotations

from typing import NamedTuple

from tierce import limits
from tierce.diagnostics import Error
from tierce.ir import Attribute, ElementsAttr, Type, as_dense
from tierce.ir.attributes import quote
from tierce.ir.elements import storage_bytes
from tierce_llvm.dialects import llvm
from tierce_llvm.export.annotations import argument_attributes, calling_convention, function_attributes
from tierce_llvm.export.emitter import Emitter, Export
from tierce_llvm.export.initializers import spell_initializer
from tierce_llvm.export.spelling import (
    is_zero,
    spell_bytes,
    spell_constant,
    spell_symbol,
    spell_type,
)

_RAW_ABOVE = 1024
"""A larger constant is written as bytes, or left outside the text."""


class ExternalData(NamedTuple):
    """The bytes of a constant global that was left a declaration, and the alignment that their address must have."""

    data: bytes
    alignment: int


def _qualifiers(op: llvm.Func | llvm.Variable, linkage: str) -> str:
    visible = op.visibility == "default" or linkage in ("private", "internal")
    words = [linkage, "dso_local" * op.dso_local, "" if visible else op.visibility]
    return "".join(f"{word} " for word in words if word)


def _unnamed(op: llvm.Func | llvm.Variable) -> str:
    return "" if op.unnamed_addr in (None, "none") else f" {op.unnamed_addr}"


def _placement(op: llvm.Func | llvm.Global, alignment: int | None) -> list[str]:
    words = [f"section {quote(op.section)}"] if op.section else []
    if op.comdat:
        words.append(f"comdat(${quote((op.comdat.root, *op.comdat.nested)[-1])})")
    return [*words, f"align {alignment}"] if alignment else words


@Export.register(llvm.Comdat)
def _comdat(op: llvm.Comdat, emitter: Emitter) -> None:
    emitter.lines += [f"${quote(each.sym_name)} = comdat {each.comdat}" for each in op.walk(llvm.ComdatSelector)]


@Export.register(llvm.Alias)
def _alias(op: llvm.Alias, emitter: Emitter) -> None:
    head = (_qualifiers(op, op.linkage) + "thread_local" * op.thread_local).rstrip() + _unnamed(op)
    address = spell_initializer(op.initializer.block, emitter)
    if address.startswith("@"):  # LLVM takes an expression here without its type
        address = f"{spell_type(op.initializer.block.terminator.operands[0].type)} {address}"
    emitter.lines.append(f"{spell_symbol(op.sym_name)} = {head} alias {spell_type(op.alias_type)}, {address}")


@Export.register(llvm.Func)
def _function(op: llvm.Func, emitter: Emitter) -> None:
    if op.sym_name.startswith("llvm."):
        if not op.is_declaration:
            raise op.error("cannot define a function whose name starts with 'llvm.', which only intrinsics may")
        return
    listed = op.attributes.get("arg_attrs")
    parameters = [f"{spell_type(type)} {argument_attributes(listed, i)}" for i, type in enumerate(op.type.inputs)]
    if not op.is_declaration:
        emitter.names.update({argument: emitter.fresh() for argument in op.arguments})
        parameters = [text + emitter.names[argument] for text, argument in zip(parameters, op.arguments)]
    parameters = [text.rstrip() for text in parameters] + ["..."] * op.type.variadic
    head = _qualifiers(op, "" if op.linkage == "external" else op.linkage) + calling_convention(op.calling_convention)
    head += argument_attributes(op.attributes.get("res_attrs"), 0) + spell_type(op.type.result)
    head += f" {spell_symbol(op.sym_name)}({', '.join(parameters)}){_unnamed(op)}{function_attributes(op)}"
    head = " ".join([head, *_placement(op, op.alignment)])
    if op.is_declaration:
        emitter.lines.append(f"declare {head}")
    else:
        emitter.lines.append(f"define {head} {{")
        emitter.body(op.body)
        emitter.lines.append("}")


def _raw_data(value: Attribute | None, type: Type) -> bytes | None:
    """The bytes of a large constant that lies in memory as its attribute stores it, unless they are all zero."""
    if not isinstance(value, ElementsAttr) or llvm.size_of(type) <= _RAW_ABOVE or llvm.misfit(value, type):
        return None
    count = llvm.flatten(type)[0]
    if count * storage_bytes(value.type.element) != llvm.size_of(type) or is_zero(elements := as_dense(value)):
        return None
    if elements.is_splat and llvm.size_of(type) > limits.SPLAT_BYTES:
        raise Error(f"a splat may take at most {limits.SPLAT_BYTES} bytes of memory, not {llvm.size_of(type)}")
    return elements.data * count if elements.is_splat else elements.data


def spell_global(op: llvm.Global, emitter: Emitter, external: dict[str, ExternalData] | None) -> str:
    type, linkage, alignment = op.global_type, op.linkage, op.alignment
    contents = spell_type(type)
    if (data := _raw_data(op.value, type)) is not None:
        alignment = max(alignment or 1, llvm.alignment_of(type))
        if external is not None and op.constant and not (op.thread_local or op.addr_space or op.section):
            external[op.sym_name] = ExternalData(data, alignment)
            return f"{spell_symbol(op.sym_name)} = external constant {contents}, align {alignment}"
        contents = f"[{len(data)} x i8] {spell_bytes(data)}"
    elif op.value is not None:
        contents += f" {spell_constant(op.value, type)}"
    elif op.initializer.blocks:
        contents += f" {spell_initializer(op.initializer.block, emitter)}"
    elif linkage not in ("external", "extern_weak"):
        contents += " zeroinitializer" if linkage == "common" else " undef"
    if linkage == "external" and (op.value is not None or op.initializer.blocks):
        linkage = ""
    words = [_qualifiers(op, linkage).strip(), "thread_local" * op.thread_local, _unnamed(op).strip()]
    words += [f"addrspace({op.addr_space})" * bool(op.addr_space), "externally_initialized" * op.externally_initialized]
    words += ["constant" if op.constant else "global", contents]
    return ", ".join([f"{spell_symbol(op.sym_name)} = {' '.join(filter(None, words))}", *_placement(op, alignment)])
