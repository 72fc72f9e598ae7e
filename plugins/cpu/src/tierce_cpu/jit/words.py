"""Builds the llvm ops that move values to and from an array of 64-bit words."""

from collections.abc import Iterator, Sequence

from tierce import ir
from tierce.rewrite import Builder
from tierce_cpu.runtime.layouts import WORD
from tierce_llvm.dialects import llvm


class WordBuilder(Builder):
    """Each number or pointer takes one word, in which narrow integers are widened."""

    def number(self, value: int) -> ir.Value:
        return self(llvm.Constant.build(value, ir.i64))

    def word(self, words: ir.Value, position: int) -> ir.Value:
        return self(llvm.GEP.build(words, [position], ir.i64))

    def resize(self, value: ir.Value, type: ir.Type, signed: bool = False) -> ir.Value:
        if value.type is type:
            return value
        widen = llvm.SExt if signed else llvm.ZExt
        return self((widen if ir.bit_width(type) > ir.bit_width(value.type) else llvm.Trunc)(value, result=type))

    def read(self, words: ir.Value, position: int, type: ir.Type) -> ir.Value:
        stored = ir.i64 if isinstance(type, ir.IntegerType) and type.width < 64 else type
        return self.resize(self(llvm.Load(self.word(words, position), WORD, result=stored)), type)

    def write(self, words: ir.Value, position: int, value: ir.Value, signed: bool = False) -> None:
        if isinstance(value.type, ir.IntegerType) and value.type.width < 64:
            value = self.resize(value, ir.i64, signed)
        self.insert(llvm.Store(value, self.word(words, position), WORD))

    def leaves(self, value: ir.Value) -> Iterator[ir.Value]:
        """What an aggregate holds, taken from where it was inserted if that can be seen."""
        if (members := _members(value.type)) is None:
            yield value
            return
        inserted: dict[tuple[int, ...], ir.Value] = {}
        op = value.owner
        while isinstance(op, llvm.InsertValue):
            inserted.setdefault(tuple(op.position), op.value)
            op = op.container.owner
        positions = [position for position, _ in leaves_of(value.type)]
        for parts in (positions, [(i,) for i in range(len(members))]):
            if inserted.keys() == set(parts):
                yield from (leaf for position in parts for leaf in self.leaves(inserted[position]))
                return
        yield from (self(llvm.ExtractValue(value, position)) for position in positions)


def _members(type: ir.Type) -> Sequence[ir.Type] | None:
    if isinstance(type, llvm.ArrayType):
        return [type.element] * type.size
    return type.elements if isinstance(type, llvm.StructType) else None


def leaves_of(type: ir.Type, position: tuple[int, ...] = ()) -> Iterator[tuple[tuple[int, ...], ir.Type]]:
    """What nested structs and arrays hold, in order."""
    if (members := _members(type)) is None:
        yield position, type
        return
    for i, member in enumerate(members):
        yield from leaves_of(member, (*position, i))
