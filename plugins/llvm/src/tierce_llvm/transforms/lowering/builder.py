"""Builds ops of the llvm dialect, with each constant once in a function and each sum of sizes once in a block."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Sequence

from tierce import ir
from tierce.dialect import IsolatedFromAbove
from tierce.rewrite import Converter
from tierce_llvm.dialects import llvm
from tierce_llvm.transforms.lowering.types import convert_type
from tierce_std.dialects.mixed import Size


class LLVMBuilder(Converter):
    """It folds nothing but sizes."""

    def __init__(self) -> None:
        super().__init__(convert_type)
        self._auxiliary: list[ir.Operation] = []
        self._entries: dict[ir.Block | None, ir.Block] = {}
        self._constants: dict[Hashable, ir.Value] = {}
        self._shared: dict[Hashable, ir.Value] = {}

    def __call__(self, op: ir.Operation) -> ir.Value:
        return self.insert(op).results[0]

    def values(self, op: ir.Operation) -> Sequence[ir.Value]:
        return self.insert(op).results

    def auxiliary(self, op: ir.Operation) -> ir.Value:
        """Insert an op without effects, which goes again if nothing comes to use it."""
        self._auxiliary.append(op)
        return self(op)

    def drop_if_unused(self, op: ir.Operation) -> None:
        """Treat an op without effects that is already in place as auxiliary."""
        self._auxiliary.append(op)

    def intrinsic(self, name: str, operands: Sequence[ir.Value], type: ir.Type, **attributes: ir.Attribute) -> ir.Value:
        return self(llvm.INTRINSICS[name].create(operands, [type], attributes))

    def entry(self) -> ir.Block:
        """The entry block of the function being built in."""
        found = self._entries.get(self.block)
        if found is None:
            block = self.block
            assert block is not None
            while (holder := block.parent_op) and IsolatedFromAbove not in holder.traits and holder.parent:
                block = holder.parent
            found = self._entries[self.block] = block.parent.block if block.parent else block
        return found

    def _hoisted(self, key: tuple[Hashable, ...], make: Callable[[], ir.Operation]) -> ir.Value:
        entry = self.entry()
        found = self._constants.get((entry, key))
        if found is None:
            op = make()
            op.location = self.location
            entry.insert(op, entry.first)
            self._auxiliary.append(op)
            found = self._constants[entry, key] = op.results[0]
        return found

    def constant(self, value: int | float | ir.Attribute, type: ir.Type = ir.i64) -> ir.Value:
        """A constant of a converted type, which a function has only once. A number fills a vector."""
        if isinstance(value, ir.Attribute):
            return self._hoisted((value, type), lambda: llvm.Constant.create((), [type], {"value": value}))
        if isinstance(type, ir.VectorType):
            return self.constant(ir.DenseElementsAttr.splat(type, value), type)
        return self.constant(ir.number_attr(value, type), type)

    def poison(self, type: ir.Type) -> ir.Value:
        return self._hoisted((type,), lambda: llvm.Poison.create((), [type]))

    def stack_slot(self, type: ir.Type, count: int = 1, alignment: int | None = None, space: int = 0) -> ir.Value:
        """Room in the function's frame, which is the same on each trip of any loop."""
        size = self.constant(count)
        with self.after_value(size):
            return self(llvm.Alloca(size, type, alignment, result=llvm.PointerType(space)))

    def splat(self, scalar: ir.Value, type: ir.VectorType) -> ir.Value:
        known = scalar.owner.value if isinstance(scalar.owner, llvm.Constant) else None
        if isinstance(known, ir.IntegerAttr | ir.FloatAttr) and known.type is type.element:
            return self.constant(ir.DenseElementsAttr.splat(type, known), type)
        poison = self.poison(type)
        first = self(llvm.InsertElement.create([poison, scalar, self.constant(0)], [type]))
        return self(llvm.ShuffleVector(first, poison, (0,) * type.size, type)) if type.size > 1 else first

    # Arithmetic on sizes, which folds constants and repeats nothing within a block.

    def size(self, index: Size) -> Size:
        """An index of the unconverted IR as an int, or else as its converted value."""
        if isinstance(index, int):
            return index
        value = self.get(index)
        known = value.owner.value if isinstance(value.owner, llvm.Constant) else None
        return known.value if isinstance(known, ir.IntegerAttr) else value

    def value(self, size: Size) -> ir.Value:
        """A constant for an int, and a converted value as it is."""
        return self.constant(size) if isinstance(size, int) else size

    def _once(self, key: tuple[object, ...], make: Callable[[], ir.Operation]) -> ir.Value:
        found = self._shared.get((self.block, key))
        if found is None:
            found = self._shared[self.block, key] = self.auxiliary(make())
        return found

    def _combine(self, cls: type[ir.Operation], left: Size, right: Size) -> ir.Value:
        return self._once((cls, left, right), lambda: cls.create([self.value(left), self.value(right)], [ir.i64]))

    def add(self, left: Size, right: Size) -> Size:
        if isinstance(left, int) and isinstance(right, int):
            return ir.wrap_integer(left + right, ir.i64)
        if left == 0:
            return right
        return left if right == 0 else self._combine(llvm.Add, left, right)

    def multiply(self, *factors: Size) -> Size:
        known, found = 1, None
        for factor in factors:
            if isinstance(factor, int):
                known = ir.wrap_integer(known * factor, ir.i64)
            else:
                found = factor if found is None else self._combine(llvm.Mul, found, factor)
        if found is None or known == 0:
            return known
        return found if known == 1 else self._combine(llvm.Mul, found, known)

    def advance(self, pointer: ir.Value, count: Size, element: ir.Type, inbounds: bool = False) -> ir.Value:
        """A pointer some elements further on."""
        if count == 0:
            return pointer
        index = count if not isinstance(count, int) or llvm.GEP.holds(count) else self.constant(count)
        key = pointer, index, element, inbounds
        return self._once(key, lambda: llvm.GEP.build(pointer, [index], element, inbounds=inbounds))

    def row_major(self, sizes: Sequence[Size], innermost: Size = 1) -> list[Size]:
        strides = [innermost] if sizes else []
        for size in sizes[:0:-1]:
            strides.append(self.multiply(strides[-1], size))
        return strides[::-1]

    def forget_shared(self) -> None:
        """Let nothing that is built from now on reuse what has been computed in its block."""
        self._shared.clear()

    def finish(self) -> None:
        super().finish()
        for op in reversed(self._auxiliary):
            if op.parent and not op.results[0].users:
                op.erase()
