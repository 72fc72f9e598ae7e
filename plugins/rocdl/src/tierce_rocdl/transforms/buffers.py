"""Loads and stores of any size through a buffer descriptor. What comes out is arith, llvm and rocdl."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from tierce import ir
from tierce.rewrite import Builder
from tierce_llvm.dialects import llvm
from tierce_llvm.transforms.lowering.numbers import reinterpret
from tierce_llvm.transforms.lowering.types import convert_type
from tierce_rocdl.dialects import rocdl
from tierce_std.dialects import arith

WIDEST_ACCESS = 16
"""How many bytes one instruction can move."""
WORD = 4


class Place(NamedTuple):
    descriptor: ir.Value
    offset: ir.Value
    """In bytes, as an i32."""


def word(b: Builder, value: int) -> ir.Value:
    return arith.constant(b, ir.wrap_integer(value, ir.i32), ir.i32)


def access(
    b: Builder, name: str, data: Sequence[ir.Value], place: Place, gives: Sequence[ir.Type] = ()
) -> ir.Operation:
    """Insert `rocdl.raw.ptr.buffer.<name>`. It has neither a scalar offset nor a cache policy."""
    zero = word(b, 0)
    return b.insert(rocdl.INTRINSICS[f"raw.ptr.buffer.{name}"].create([*data, *place, zero, zero], gives))


def _carrier(element: ir.Type, size: int) -> ir.Type:
    """The type as which an instruction moves `size` bytes of elements."""
    if size < WORD:
        return ir.IntegerType(8 * size)
    unit = element if element is ir.f32 else ir.i32
    return unit if size == WORD else ir.VectorType((size // WORD,), unit)


def _pieces(b: Builder, type: ir.Type, place: Place) -> Iterator[tuple[range, ir.Type, Place]]:
    """For each instruction that moves part of a value: its lanes, its type and its place."""
    unit, done = llvm.size_of(convert_type(ir.element_type(type))), 0
    total = unit * (type.size if isinstance(type, ir.VectorType) else 1)
    while done < total:
        size = min(WIDEST_ACCESS, 1 << (total - done).bit_length() - 1)
        at = Place(place.descriptor, b(arith.AddI(place.offset, word(b, done))))
        yield range(done // unit, (done + size) // unit), _carrier(ir.element_type(type), size), at
        done += size


def load(b: Builder, type: ir.Type, place: Place) -> ir.Value:
    """A scalar or a 1-D vector of one of LLVM's types."""
    pieces = [(lanes, access(b, "load", (), at, [carrier]).result) for lanes, carrier, at in _pieces(b, type, place)]
    if len(pieces) == 1:
        return reinterpret(b, pieces[0][1], type)
    assert isinstance(type, ir.VectorType)
    whole = b(llvm.Poison.create((), [type]))
    for lanes, piece in pieces:
        piece = reinterpret(b, piece, ir.VectorType((len(lanes),), type.element))
        spread = b(llvm.ShuffleVector(piece, piece, [i % len(lanes) for i in range(type.size)], type))
        mask = [type.size + i - lanes.start if i in lanes else i for i in range(type.size)]
        whole = b(llvm.ShuffleVector(whole, spread, mask, type))
    return whole


def store(b: Builder, value: ir.Value, place: Place) -> None:
    type, pieces = value.type, list(_pieces(b, value.type, place))
    for lanes, carrier, at in pieces:
        piece = value
        if len(pieces) > 1:
            piece = b(llvm.ShuffleVector(value, value, list(lanes), ir.VectorType((len(lanes),), type.element)))
        access(b, "store", [reinterpret(b, piece, carrier)], at)
