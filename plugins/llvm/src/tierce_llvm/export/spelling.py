"""LLVM IR's spelling of types, names and constants."""

from __future__ import annotations

import struct
from collections.abc import Sequence
from functools import cache

from tierce import limits
from tierce.diagnostics import Error
from tierce.ir import (
    ArrayAttr,
    Attribute,
    DenseElementsAttr,
    ElementsAttr,
    FloatAttr,
    IntegerAttr,
    IntegerType,
    Operation,
    StringAttr,
    Type,
    VectorType,
    as_dense,
    bit_width,
    wrap_integer,
)
from tierce.ir.attributes import quote
from tierce.ir.elements import storage_bytes
from tierce_llvm.dialects import llvm

_MAX_LANES = 1 << 16  # instruction selection counts a node's operands in 16 bits
_DECIMAL_BITS = 1024  # Python limits how long a decimal number may be


@cache
def spell_type(type: Type) -> str:
    if isinstance(type, IntegerType) and not type.signedness and type.width:
        if type.width > limits.INTEGER_BITS:
            raise Error(f"an integer that is compiled may have at most {limits.INTEGER_BITS} bits, unlike {type}")
        return f"i{type.width}"
    if isinstance(type, llvm.PointerType):
        return f"ptr addrspace({type.address_space})" if type.address_space else "ptr"
    if isinstance(type, VectorType) and type.scalable:
        raise Error(f"tierce does not support scalable vectors, such as {type}")
    if isinstance(type, VectorType) and type.rank == 1 and type.size < _MAX_LANES:
        return f"<{type.size} x {spell_type(type.element)}>"
    if isinstance(type, llvm.ArrayType):
        return f"[{type.size} x {spell_type(type.element)}]"
    if isinstance(type, llvm.StructType) and not type.opaque:
        return _enclose(type, [spell_type(element) for element in type.elements])
    if isinstance(type, llvm.FuncType):
        return f"{spell_type(type.result)} ({', '.join([*map(spell_type, type.inputs), *['...'] * type.variadic])})"
    if isinstance(type, llvm.VoidType | llvm.TokenType):
        return type.keyword
    if name := llvm.FLOAT_NAMES.get(str(type)):
        return name
    raise Error(f"LLVM cannot compute with the type {type}")


def spell_result_type(op: Operation) -> str:
    return spell_type(op.results[0].type) if op.results else "void"


def _enclose(type: Type, members: Sequence[str]) -> str:
    """Members in the brackets of a vector, array or struct."""
    listed = ", ".join(members)
    if isinstance(type, llvm.StructType):
        return f"<{{ {listed} }}>" if type.packed else f"{{ {listed} }}"
    return f"<{listed}>" if isinstance(type, VectorType) else f"[{listed}]"


def spell_aggregate(type: Type, members: Sequence[str]) -> str:
    return _enclose(type, [f"{spell_type(each)} {text}" for each, text in zip(llvm.member_types(type), members)])


def spell_symbol(name: str) -> str:
    if not name or "\0" in name:
        raise Error(f"LLVM cannot have a symbol named {quote(name)}")
    return "@" + quote(name)


def spell_bytes(data: bytes) -> str:
    if data.isascii():
        return "c" + quote(data.decode())
    return 'c"\\' + data.hex("\\") + '"'


def _spell_float(number: FloatAttr) -> str:
    name, bits = number.type.name, number.bits
    if name == "f32":  # LLVM wants the double of the same value, and converting a NaN could change its payload
        if bits & 0x7F800000 == 0x7F800000:
            bits = bits >> 31 << 63 | 0x7FF << 52 | (bits & 0x7FFFFF) << 29
        else:
            bits = int.from_bytes(struct.pack(">d", number.value))
    if name == "f128":
        return f"0xL{bits & (1 << 64) - 1:016X}{bits >> 64:016X}"
    prefix, digits = {"f16": ("H", 4), "bf16": ("R", 4), "f80": ("K", 20)}.get(name, ("", 16))
    return f"0x{prefix}{bits:0{digits}X}"


def _spell_number(number: IntegerAttr | FloatAttr, type: Type) -> str:
    if isinstance(number, FloatAttr) and number.type is type:
        return _spell_float(number)
    value = wrap_integer(number.bits if isinstance(number, FloatAttr) else number.value, type)
    return str(value) if value.bit_length() < _DECIMAL_BITS else f"u0x{value % (1 << bit_width(type)):X}"


def is_zero(value: DenseElementsAttr) -> bool:
    return len(value.data) <= storage_bytes(value.type.element) and not any(value.data)


def _spell_elements(numbers: Sequence[IntegerAttr | FloatAttr], type: Type) -> str:
    """From all the numbers, or from one for them all."""
    if not isinstance(type, llvm.ArrayType | VectorType):
        return _spell_number(numbers[0], type)
    if len(numbers) == 1:
        member = _spell_elements(numbers, type.element)
        if isinstance(type, VectorType):
            return f"splat ({spell_type(type.element)} {member})"
        return spell_aggregate(type, [member] * type.size)
    step = len(numbers) // type.size
    return spell_aggregate(
        type, [_spell_elements(numbers[i : i + step], type.element) for i in range(0, len(numbers), step)]
    )


def spell_constant(value: Attribute, type: Type) -> str:
    """An attribute as a constant of a type, without the type."""
    value = llvm.fitted(value, type)
    if isinstance(value, IntegerAttr | FloatAttr):
        return _spell_number(value, type)
    if isinstance(value, ElementsAttr):
        elements = as_dense(value)
        return "zeroinitializer" if is_zero(elements) else _spell_elements(elements.stored(), type)
    if isinstance(value, StringAttr):
        return spell_bytes(llvm.string_bytes(value.value))
    if isinstance(value, ArrayAttr):
        return spell_aggregate(type, list(map(spell_constant, value.values, llvm.member_types(type))))
    return "zeroinitializer" if isinstance(value, llvm.ZeroAttr) else "undef"
