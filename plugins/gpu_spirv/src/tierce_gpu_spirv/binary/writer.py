"""A verified spirv.module in, its binary form out."""

from __future__ import annotations

import struct
from itertools import chain

from tierce import ir
from tierce.diagnostics import Error
from tierce.ir.symbols import symbol_name, symbols_of
from tierce_gpu_spirv.binary.function_writer import FunctionWriter
from tierce_gpu_spirv.binary.sections import Sections
from tierce_gpu_spirv.binary.words import MAGIC, encode_string
from tierce_gpu_spirv.dialects import spirv
from tierce_gpu_spirv.dialects.spirv.grammar import TABLES

_BLOCK_STORAGE = ("StorageBuffer", "Uniform", "PushConstant")
_OLD_BLOCK = ("BufferBlock", None)
"""How SPIR-V before 1.3 marks a storage buffer's struct, which must then not be a `Block` too."""


def write(module: spirv.Module) -> bytes:
    if (triple := module.vce_triple) is None:
        raise module.error("needs a version, capabilities and extensions to be written; spirv-update-vce adds them")
    sections = Sections()
    for name in triple.capabilities:
        sections.put("needs", "Capability", TABLES["Capability"][name].number)
    for name in triple.extensions:
        sections.put("needs", "Extension", *encode_string(name))
    sections.put("model", "MemoryModel", *sections.fields(module))
    _write_members(module, triple.minor, sections)
    words = [MAGIC, 0x10000 | triple.minor << 8, 0, sections.bound, 0]
    for row in chain.from_iterable(sections.rows.values()):
        if len(row) > 0xFFFF:
            raise module.error(f"needs an instruction of {len(row)} words, more than SPIR-V allows")
        words += [len(row) << 16 | row[0], *(word & 0xFFFFFFFF for word in row[1:])]
    return struct.pack(f"<{len(words)}I", *words)


def _write_members(module: spirv.Module, minor: int, sections: Sections) -> None:
    functions = FunctionWriter(sections)
    for op in sorted(module.body.block.ops, key=lambda op: isinstance(op, spirv.Func)):
        try:
            if isinstance(op, spirv.Func):
                functions.write(op)
            elif isinstance(op, spirv.EntryPoint):
                _write_entry_point(op, module, minor, sections)
            else:
                _write_declaration(op, sections)
            if name := symbol_name(op):
                sections.annotate(sections.id(name), op)
        except Error as error:
            raise Error(error.message, error.location or op.location) from None
    functions.complete_phis()


def _write_entry_point(op: spirv.EntryPoint, module: spirv.Module, minor: int, sections: Sections) -> None:
    interface = list(op.interface)
    if minor >= 4:  # from then on the interface is every global variable that is used
        ops = module.reached_from(symbols_of(module)[op.function])
        interface += [each.symbol for each in ops if isinstance(each, spirv.AddressOf)]
    model, function, *_ = sections.fields(op)
    ids = map(sections.id, dict.fromkeys(interface))
    sections.put("entries", "EntryPoint", model, function, *encode_string(op.function), *ids)


def _write_declaration(op: ir.Operation, sections: Sections) -> None:
    if isinstance(op, spirv.ExecutionMode):
        sections.put("modes", "ExecutionMode", *sections.fields(op))
    elif isinstance(op, spirv.GlobalVariable):
        _write_variable(op, sections)
    elif isinstance(op, spirv.SpecConstant):
        sections.scalar("SpecConstant", op.default_value, op.sym_name)
    elif isinstance(op, spirv.SpecConstantComposite):
        result = sections.type(op.type), sections.id(op.sym_name)
        sections.put("globals", "SpecConstantComposite", *result, *map(sections.id, op.constituents))
    elif not isinstance(op, spirv.Constant):
        raise op.error("cannot be written outside a function")


def _write_variable(op: spirv.GlobalVariable, sections: Sections) -> None:
    storage, pointee = op.type.storage_class, op.type.pointee
    initializer = [sections.id(op.initializer)] if op.initializer else []
    result = sections.type(op.type), sections.id(op.sym_name)
    sections.put("globals", "Variable", *result, TABLES["StorageClass"][storage].number, *initializer)
    if isinstance(pointee, spirv.StructType) and storage in _BLOCK_STORAGE and _OLD_BLOCK not in pointee.decorations:
        sections.decorate(sections.type(pointee), [("Block", None)])
