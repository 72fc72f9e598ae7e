"""The `ToLLVM` interface, and the converter that its implementations read operands from and give results to."""

from __future__ import annotations

from collections.abc import Callable, Collection, Hashable, Iterator, Sequence
from itertools import islice
from typing import Any, TypeVar

from tierce import ir
from tierce.builtin import UnrealizedConversionCast
from tierce.interfaces import Interface
from tierce.rewrite import Conversion
from tierce_llvm.dialects import llvm
from tierce_llvm.transforms.lowering.builder import LLVMBuilder
from tierce_llvm.transforms.lowering.options import Options
from tierce_llvm.transforms.lowering.parts import (
    Descriptor,
    Parts,
    has_parts,
    part_positions,
    part_types,
    stated_fields,
)
from tierce_llvm.transforms.lowering.types import convert_type, has_rows, is_convertible
from tierce_std.dialects.mixed import Size

_Op = TypeVar("_Op", bound=ir.Operation)

ToLLVM = Interface[Callable[[Any, "LLVMConverter"], None]]("to-llvm")
"""`fn(op, converter)` replaces an op with ops of the llvm dialect, or with others that have this interface.

It is asked only about ops whose types all convert.
"""


class LLVMConverter(LLVMBuilder):
    """Converts the ops of `dialects`, or of all if that is None, and whatever ops their lowerings make."""

    def __init__(self, options: Options | None = None, dialects: Collection[str] | None = None) -> None:
        super().__init__()
        self.options, self.dialects = options or Options(), dialects
        self.notes: dict[Hashable, Any] = {}
        """What lowerings remember for the length of the conversion."""
        self._parts: dict[ir.Value, Parts] = {}
        self._unpacked: dict[tuple[ir.Block | None, ir.Value], Parts | ir.Value] = {}
        self._kept: list[ir.Operation] = []
        self._made: set[ir.Operation] = set()

    def converts(self, dialect: str) -> bool:
        return self.dialects is None or dialect in self.dialects

    def is_given(self, op: ir.Operation) -> bool:
        """Whether an op was there before the conversion began."""
        return op not in self._made

    def lowerings(self, op: ir.Operation) -> Sequence[Conversion]:
        if self.dialects is not None and op not in self._made and op.name.partition(".")[0] not in self.dialects:
            return ()
        if found := ToLLVM.all(op):
            for value in op.operands + op.results:
                if not is_convertible(value.type):
                    return ()
        return found

    def insert(self, op: _Op) -> _Op:
        if op.definition.dialect is not llvm.dialect:
            self._made.add(op)
            self.forget_shared()  # it is lowered later, and so must not use what is shared from after it
            return super().insert(op)
        assert self.block is not None
        self.changed = True
        op.location = self.location
        self.block.insert(op, self.anchor)
        return op

    def forget_shared(self) -> None:
        super().forget_shared()
        self._unpacked.clear()

    # Memrefs and n-D vectors.

    def describe(self, type: ir.MemRefType, fields: Sequence[Size]) -> Descriptor:
        """From all the fields in order. What the type states overrides them."""
        pairs = zip(fields, stated_fields(type))
        allocated, aligned, offset, *rest = (field if stated == ir.DYNAMIC else stated for field, stated in pairs)
        assert not isinstance(allocated, int)
        assert not isinstance(aligned, int)
        origin = self.advance(aligned, offset, convert_type(type.element))
        return Descriptor(allocated, aligned, offset, rest[: type.rank], rest[type.rank :], origin)

    def unpack(self, packed: ir.Value, type: ir.Type) -> Parts | ir.Value:
        """The parts of a converted value whose unconverted type is given, if it has any."""
        if not has_parts(type):
            return packed
        positions = part_positions(type)
        if isinstance(type, ir.MemRefType):
            positions = [position for position, stated in zip(positions, stated_fields(type)) if stated == ir.DYNAMIC]
        return self.gather(type, (self.auxiliary(llvm.ExtractValue(packed, position)) for position in positions))

    def pack(self, parts: Parts | ir.Value, type: ir.Type) -> ir.Value:
        """The inverse of `unpack`."""
        if isinstance(parts, ir.TypedValue):
            return parts
        packed = self.poison(convert_type(type))
        for part, position in zip(parts.fields if isinstance(parts, Descriptor) else parts, part_positions(type)):
            packed = self(llvm.InsertValue(packed, self.value(part), position))
        return packed

    def get(self, value: ir.Value) -> ir.Value:
        parts = self._parts.get(value)
        return super().get(value) if parts is None else self.pack(parts, value.type)

    def parts(self, value: ir.Value) -> Parts | ir.Value:
        """The parts of an unconverted value, or its converted form if it has none."""
        found = self._parts.get(value) or self._unpacked.get((self.block, value))
        if found is None:
            if not has_parts(value.type):
                return self.get(value)
            found = self._unpacked[self.block, value] = self.unpack(self.get(value), value.type)
        return found

    def descriptor(self, memref: ir.Value) -> Descriptor:
        found = self.parts(memref)
        assert isinstance(found, Descriptor)
        return found

    def rows(self, value: ir.Value) -> list[ir.Value]:
        """The 1-D vectors that make up a vector. Anything else is its own only row."""
        found = self.parts(value) if has_rows(value.type) else self.get(value)
        assert not isinstance(found, Descriptor)
        return found if isinstance(found, list) else [found]

    def scatter(self, value: ir.Value) -> list[ir.Value]:
        """The converted values that hold all that its type does not say of a value."""
        if not isinstance(value.type, ir.MemRefType):
            return self.rows(value)
        fields = zip(self.descriptor(value).fields, stated_fields(value.type))
        return [self.value(field) for field, stated in fields if stated == ir.DYNAMIC]

    def gather(self, type: ir.Type, values: Iterator[ir.Value]) -> Parts | ir.Value:
        """The inverse of `scatter`, which takes from `values` only as many as it needs."""
        if isinstance(type, ir.MemRefType):
            fields = [next(values) if stated == ir.DYNAMIC else stated for stated in stated_fields(type)]
            return self.describe(type, fields)
        return list(islice(values, len(part_types(type)))) if has_rows(type) else next(values)

    # Replacing.

    def define(self, op: ir.Operation, *results: Parts | ir.Value) -> None:
        """Replace an op, given each result's converted value or its parts."""
        in_parts = False
        for old, new in zip(op.results, results, strict=True):
            if isinstance(new, ir.TypedValue):
                self.replace_uses(old, new)
            elif not has_parts(old.type):
                self.replace_uses(old, new[0])
            else:
                self._parts[old], in_parts = new, True
        if in_parts:  # the op stays to the end, to mark where to pack its results should an unconverted op need them
            op.set_operands(())
            self._kept.append(op)
            self.changed = True
        else:
            self.erase(op)

    def define_poison(self, op: ir.Operation) -> None:
        """Replace an op whose one result is poison."""
        type = op.result.type
        self.define(op, self.gather(type, map(self.poison, part_types(type))))

    def define_argument(self, old: ir.Value, new: Parts | ir.Value) -> None:
        """Replace a block's former argument with what has just been built at the block's start."""
        if isinstance(new, ir.TypedValue):
            self.replace_uses(old, new)
        elif old.users:
            assert self.block is not None
            marker = UnrealizedConversionCast.create((), [old.type])
            marker.location = self.location
            self.block.insert(marker, self.anchor)
            old.replace_uses(marker.result)
            self.define(marker, new)

    def finish(self) -> None:
        for op in reversed(self._kept):
            self.block, self.anchor, self.location = op.parent, op, op.location
            for result in op.results:
                if result.users and result in self._parts:
                    self.converted[result] = self.pack(self._parts[result], result.type)
            op.erase()
        super().finish()
