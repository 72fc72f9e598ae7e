"""Buffer descriptors as the 128 bits that the hardware reads, and raw accesses through them by its rules.

Nothing here knows how a descriptor was meant: each access decodes the bits.
"""

from __future__ import annotations

import math
from collections.abc import Callable
from functools import partial

from tierce import ir
from tierce.diagnostics import Error
from tierce_gpu.grid import primitives
from tierce_gpu.grid.primitives import Primitives
from tierce_llvm.dialects import llvm
from tierce_llvm.transforms.expressions import Code
from tierce_rocdl.chips import Chip
from tierce_rocdl.dialects import rocdl

WORDS = ir.VectorType((4,), ir.i32)
_WORD = 4
_GATHER, _SCATTER = llvm.INTRINSICS["masked.gather"], llvm.INTRINSICS["masked.scatter"]
_UPDATES = {"fadd": "fadd", "fmax": "fmax", "smax": "max", "umin": "umin"}

# The bits of a descriptor's fields. The first word is the low half of the base, and the third the number of records.
_BASE_HIGH, _STRIDE, _SWIZZLE_SIZE, _SWIZZLE_ENABLE = range(32, 48), range(48, 62), range(62, 64), range(63, 64)
_INDEX_STRIDE, _ADD_TID, _OOB_SELECT, _TYPE = range(117, 119), range(119, 120), range(124, 126), range(126, 128)
_FORMATS = {9: range(111, 115), 10: range(108, 115), 11: range(108, 114), 12: range(108, 114)}
"""By generation."""


def pack(code: Code, base: ir.Value, stride: ir.Value, records: ir.Value, flags: ir.Value) -> ir.Value:
    """The stride's two high bits are those that enable swizzling."""
    address = code.make(llvm.PtrToInt, [base], ir.i64)
    high = code(llvm.And, code.resize(code(llvm.LShr, address, 32), ir.i32), 0xFFFF)
    second = code(llvm.Or, high, code(llvm.Shl, code.resize(stride, ir.i32), 16))
    return code.join([code.resize(address, ir.i32), second, code.resize(records, ir.i32), flags])


class _Descriptor:
    """The fields, each widened to 64 bits so that no sum wraps."""

    def __init__(self, code: Primitives, words: ir.Value, chip: Chip) -> None:
        self.code, self.generation = code, chip.generation
        self.words = [code.resize(code.extract(words, position), ir.i64) for position in range(4)]
        self.base = code(llvm.Or, self.words[0], code(llvm.Shl, self.field(_BASE_HIGH), 32))
        self.stride, self.records = self.field(_STRIDE), self.words[2]
        self.swizzle = self.field(_SWIZZLE_SIZE if chip.generation >= 11 else _SWIZZLE_ENABLE)
        self.swizzles, self.adds_lane = (code.compare(each, "ne", 0) for each in (self.swizzle, self.field(_ADD_TID)))
        self.index = code.select(self.adds_lane, code.query(primitives.LANE), 0)

    def field(self, bits: range) -> ir.Value:
        word, first = divmod(bits.start, 32)
        return self.code(llvm.And, self.code(llvm.LShr, self.words[word], first), (1 << len(bits)) - 1)

    def is_bound(self) -> ir.Value:
        """A format of 0 marks a resource as unbound, and any type but 0 is an image's."""
        code = self.code
        has_format = code.compare(self.field(_FORMATS[self.generation]), "ne", 0)
        return code.all(code(llvm.Or, has_format, self.adds_lane), code.compare(self.field(_TYPE), "eq", 0))

    def position(self, offset: ir.Value) -> ir.Value:
        """The bytes from the base, bar the scalar offset. Swizzling interleaves the elements of several records."""
        code = self.code
        element = code.select(code.compare(self.swizzle, "eq", 3), 16, _WORD)
        together = code(llvm.Shl, 8, self.field(_INDEX_STRIDE))
        within, place = code(llvm.URem, offset, element), code(llvm.URem, self.index, together)
        group = code(llvm.Mul, code(llvm.UDiv, self.index, together), self.stride)
        rows = code(llvm.Mul, code(llvm.Add, group, code(llvm.Sub, offset, within)), together)
        swizzled = code(llvm.Add, rows, code(llvm.Add, code(llvm.Mul, place, element), within))
        return code.select(self.swizzles, swizzled, code(llvm.Add, code(llvm.Mul, self.index, self.stride), offset))

    def covers(self, offset: ir.Value, scalar_offset: ir.Value, size: int) -> ir.Value:
        """The range check. From gfx11 on it is of an access's last byte, and before that of its first."""
        code, last = self.code, size - 1 if self.generation >= 11 else 0
        if self.generation == 9:  # where the scalar offset does not count, and a lane's own buffer is not checked
            return code.all(self.is_bound(), code(llvm.Or, self.adds_lane, code.compare(offset, "ult", self.records)))
        has_record, has_stride = code.compare(self.index, "ult", self.records), code.compare(self.stride, "ne", 0)
        in_record = code.compare(code(llvm.Add, offset, last), "ult", self.stride)
        checked = code(llvm.Add, code(llvm.Add, self.position(offset), scalar_offset), last)
        raw, structured = code.compare(checked, "ult", self.records), code.all(has_record, in_record)
        found = code.select(code.all(self.swizzles, has_stride), structured, raw) if self.generation >= 11 else raw
        for mode, check in enumerate((structured, has_record, code.compare(self.records, "ne", 0))):
            found = code.select(code.compare(self.field(_OOB_SELECT), "eq", mode), check, found)
        return code.all(self.is_bound(), found)

    def locate(self, offset: ir.Value, scalar_offset: ir.Value, size: int) -> tuple[ir.Value, ir.Value]:
        """The address of an access, and whether it is made."""
        code = self.code
        address = code(llvm.Add, code(llvm.Add, self.base, scalar_offset), self.position(offset))
        return code.make(llvm.IntToPtr, [address], llvm.ptr), self.covers(offset, scalar_offset, size)


class Access:
    """Out of range, a read gives 0 and a write is dropped. Each dword is checked by itself, but an atomic whole."""

    def __init__(
        self, code: Primitives, words: ir.Value, offset: ir.Value, scalar_offset: ir.Value, chip: Chip
    ) -> None:
        self.code, self.descriptor = code, _Descriptor(code, words, chip)
        self.offset, self.scalar_offset = code.resize(offset, ir.i64), code.resize(scalar_offset, ir.i64)

    def _pieces(self, type: ir.Type, mask: ir.Value | None) -> tuple[ir.Value, ir.Value, ir.Type]:
        """The address of each dword or smaller piece, whether it moves, and the type of all together."""
        code, size = self.code, _size(type)
        element = size // mask.type.size if mask else size
        unit = math.gcd(element, _WORD)
        starts = range(0, size, unit)
        offsets = (code(llvm.Add, self.offset, start) for start in starts)
        places = [self.descriptor.locate(offset, self.scalar_offset, unit) for offset in offsets]
        addresses, moves = (code.join(each) for each in zip(*places))
        moves = code.all(moves, code.shuffle(mask, [start // element for start in starts])) if mask else moves
        return addresses, moves, moves.type.with_element(ir.IntegerType(8 * unit))

    def read(self, type: ir.Type, mask: ir.Value | None = None) -> ir.Value:
        code, (addresses, moves, moved) = self.code, self._pieces(type, mask)
        return code.bitcast(code.put(_GATHER(addresses, moves, code.zero(moved), alignment=1, result=moved)), type)

    def write(self, value: ir.Value, mask: ir.Value | None = None) -> None:
        addresses, moves, moved = self._pieces(value.type, mask)
        self.code.b.insert(_SCATTER(self.code.bitcast(value, moved), addresses, moves, alignment=1))

    def update(self, type: ir.Type, atomic: Callable[[ir.Value], ir.Value]) -> ir.Value:
        """A dropped update goes to memory of its own."""
        code, (address, is_made) = self.code, self.descriptor.locate(self.offset, self.scalar_offset, _size(type))
        spare = code.put(llvm.Alloca(code.constant(1), type))
        return code.select(is_made, atomic(code.select(is_made, address, spare)), 0)

    def swap(self, new: ir.Value, expected: ir.Value, address: ir.Value) -> ir.Value:
        pair = self.code.put(llvm.AtomicCmpXchg(address, expected, new, "seq_cst", "seq_cst"))
        return self.code.put(llvm.ExtractValue(pair, [0]))

    def combine(self, kind: str, value: ir.Value, address: ir.Value) -> ir.Value:
        code, type = self.code, value.type
        if isinstance(type, ir.VectorType):
            lanes = ((code.extract(value, i), code.advance(address, i, type.element)) for i in range(type.size))
            return code.join([self.combine(kind, *lane) for lane in lanes])
        return code.put(llvm.AtomicRMW(address, value, kind, "seq_cst"))


def _size(type: ir.Type) -> int:
    is_number = isinstance(ir.element_type(type), ir.IntegerType | ir.FloatType)
    if not is_number or ir.bit_width(type) % 8:
        raise Error(f"moves a {type}, which rocdl-cpu cannot through a buffer")
    return ir.bit_width(type) // 8 * (type.size if isinstance(type, ir.VectorType) else 1)


def raw_access(code: Primitives, op: rocdl.Intrinsic, chip: Chip) -> ir.Value | None:
    *data, words, offset, scalar_offset, _ = op.operands
    access, kind = Access(code, words, offset, scalar_offset, chip), op.intrinsic.rpartition(".")[2]
    if kind == "load":
        return access.read(op.result.type)
    if kind == "store":
        access.write(data[0])
        return None
    atomic = partial(access.swap, *data) if kind == "cmpswap" else partial(access.combine, _UPDATES[kind], *data)
    return access.update(data[0].type, atomic)
