"""Runs the body of a generic for one point inside a kernel."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from tierce import ir
from tierce.dialect import ConstantLike
from tierce.effects import effects_of, is_pure
from tierce.ir import Value
from tierce.rewrite import constant_int
from tierce_gpu.schedule.code import indices
from tierce_gpu.schedule.code.indices import Index
from tierce_gpu.schedule.code.kernel import Kernel
from tierce_gpu.schedule.code.layouts import Layouts
from tierce_gpu.schedule.code.writer import Guard
from tierce_linalg.dialects import linalg
from tierce_std.dialects import affine, arith, math, memref
from tierce_std.transforms.arith.fma import fuses_into_user
from tierce_std.transforms.checks import DIVISIONS
from tierce_tensor.dialects import tensor

LOOKUPS = (tensor.Extract, memref.Load)


class Bodies:
    """An invocation goes on after a failed check, so what a check protects is made harmless too."""

    def __init__(
        self, kernel: Kernel, layouts: Layouts, element: Callable[[Value, Sequence[Index], Guard], Value]
    ) -> None:
        self.kernel, self.layouts, self.element = kernel, layouts, element
        self._indices: dict[Value, Index] = {}

    def run(self, ops: Sequence[ir.Operation], values: dict[Value, Value], point: Sequence[Index]) -> None:
        """Extend `values` with the results of the ops."""
        kernel = self.kernel
        for op in ops:
            if ConstantLike in op.traits or self._fuses(op):
                continue
            if isinstance(op, linalg.Index):
                values[op.result] = self._position(point[op.dim])
            elif isinstance(op, tensor.Dim | memref.Dim):
                array, dim = op.operands
                values[op.result] = self._position(self.layouts.shape(array)[constant_int(dim) or 0])
            elif isinstance(op, LOOKUPS):
                values[op.result] = self._look_up(op.operands[0], [self.get(v, values) for v in op.operands[1:]])
            elif isinstance(op, affine.Apply):
                inputs = [self._index(self.get(value, values)) for value in op.operands]
                values[op.result] = self._position(indices.evaluate(op.map.results[0], inputs, inputs[op.map.dims :]))
            elif product := next((v.owner for v in op.operands if self._fuses(v.owner)), None):
                assert isinstance(product, ir.Operation)
                parts = (*product.operands, op.operands[1 - op.operands.index(product.result)])
                values[op.result] = kernel.pure(math.Fma, *(self.get(value, values) for value in parts))
            else:
                self._copy(op, values, point)

    def get(self, value: Value, values: dict[Value, Value]) -> Value:
        return values.get(value) or self.kernel.local(value)

    def _fuses(self, op: ir.Operation | ir.Block) -> bool:
        """Whether it is a multiply that becomes one with the add that alone uses it."""
        is_in_body = isinstance(op, ir.Operation) and op.enclosing(linalg.Generic) is not None
        return is_in_body and not self.kernel.strict_fp and fuses_into_user(op)

    def _copy(self, op: ir.Operation, values: dict[Value, Value], point: Sequence[Index]) -> None:
        kernel, operands = self.kernel, [self.get(value, values) for value in op.operands]
        if isinstance(op, DIVISIONS) and not is_pure(op):
            operands[1] = self._safe_divisor(op, *operands)
        regions = [ir.Region(*(ir.Block(v.type for v in block.arguments) for block in r.blocks)) for r in op.regions]

        def make() -> ir.Operation:
            new = op.create(operands, [value.type for value in op.results], dict(op.attributes), regions)
            new.location = op.location
            return new

        if len(op.results) == 1 and not regions and effects_of(op) == []:
            values[op.result] = kernel.share((op, *operands), make, operands if is_pure(op) else None)
            return
        new = make()
        for old, region in zip(op.regions, regions):
            for block in region.blocks:
                new.detach()
                with kernel.inside(new, block):
                    values.update(zip(old.block.arguments, block.arguments))
                    self.run(old.block.ops, values, point)
        values.update(zip(op.results, new.results if regions else kernel.add(new)))

    def _safe_divisor(self, op: ir.Operation, dividend: Value, divisor: Value) -> Value:
        kernel, type = self.kernel, divisor.type
        guard = [kernel.compare("ne", divisor, kernel.literal(0, type))]
        if isinstance(op, arith.SIGNED_DIVISIONS) and isinstance(type, ir.IntegerType):
            pairs = (divisor, -1), (dividend, -1 << type.width - 1)
            guard.append(kernel.pure(arith.OrI, *(kernel.compare("ne", v, kernel.literal(n, type)) for v, n in pairs)))
        return kernel.select(tuple(guard), divisor, kernel.literal(1, type))

    def _position(self, index: Index) -> Value:
        self._indices[value := self.kernel.position(index)] = index
        return value

    def _index(self, value: Value) -> Index:
        if (number := constant_int(value)) is not None:
            return indices.as_index(number)
        return self._indices.get(value) or self._indices.setdefault(value, indices.unknown(value, low=-float("inf")))

    def _look_up(self, table: Value, subscripts: list[Value]) -> Value:
        kernel, guard = self.kernel, Guard()
        position = [self._index(value) for value in subscripts]
        for value, index, size in zip(subscripts, position, self.layouts.shape(table)):
            if any(atom.source is value for atoms, _ in index.terms for atom in atoms):
                guard += (kernel.compare("ult", value, kernel.position(size)),)  # before it is cut down to a word
            else:
                guard += kernel.holds(index, size - index - 1)
        return self.element(table, position, guard)
