"""Upstream's calling convention: what the arguments and results of functions become.

A memref argument is passed as its descriptor's fields, or as a bare pointer, and several results as one struct.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from itertools import islice

from tierce import ir
from tierce.diagnostics import Error
from tierce_llvm.dialects import llvm
from tierce_llvm.transforms.lowering import unranked
from tierce_llvm.transforms.lowering.converter import LLVMConverter
from tierce_llvm.transforms.lowering.parts import Descriptor, Parts, field_count
from tierce_llvm.transforms.lowering.types import UNRANKED, convert_type, layout_of, pointer_type


def is_bare(type: ir.Type, b: LLVMConverter) -> bool:
    """Whether a value of this type is passed as its aligned pointer alone."""
    if not (b.options.bare_pointers and isinstance(type, ir.AnyMemRefType)):
        return False
    layout = layout_of(type) if isinstance(type, ir.MemRefType) and type.is_static else None
    if layout is None or ir.DYNAMIC in (layout.offset, *layout.strides):
        raise Error(f"a bare pointer cannot stand for {type}, whose shape or layout is not static")
    return True


def parameter_types(type: ir.Type, b: LLVMConverter) -> list[ir.Type]:
    """The parameters that one argument becomes."""
    if not isinstance(type, ir.AnyMemRefType):
        return [convert_type(type)]
    if is_bare(type, b):
        return [pointer_type(type)]
    if isinstance(type, ir.UnrankedMemRefType):
        return list(UNRANKED.elements)
    return [*[pointer_type(type)] * 2, *[ir.i64] * (field_count(type.rank) - 2)]


def passed(parts: Parts | ir.Value, type: ir.Type, b: LLVMConverter) -> Sequence[ir.Value]:
    """What a call passes for one argument, given its parts and its unconverted type."""
    if isinstance(parts, Descriptor):
        return [parts.aligned] if is_bare(type, b) else [b.value(field) for field in parts.fields]
    packed = b.pack(parts, type)
    return unranked.unpack(b, packed) if isinstance(type, ir.UnrankedMemRefType) else [packed]


def received(values: Iterator[ir.Value], type: ir.Type, b: LLVMConverter) -> Parts | ir.Value:
    """The inverse of `passed`."""
    if isinstance(type, ir.UnrankedMemRefType):
        return unranked.pack(b, next(values), next(values))
    if not isinstance(type, ir.MemRefType):
        return b.unpack(next(values), type)
    if is_bare(type, b):
        return b.gather(type, iter([next(values)] * 2))
    return b.describe(type, list(islice(values, field_count(type.rank))))


def result_type(types: Sequence[ir.Type], b: LLVMConverter) -> ir.Type:
    converted = [parameter_types(type, b)[0] if is_bare(type, b) else convert_type(type) for type in types]
    if len(converted) > 1:
        return llvm.StructType(tuple(converted))
    return converted[0] if converted else llvm.void
