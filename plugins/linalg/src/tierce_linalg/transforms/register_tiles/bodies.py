"""Runs a generic's scalar body on one vector of a register tile."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import NamedTuple

from tierce import ir
from tierce.dialect import ConstantLike, Elementwise
from tierce.effects import effects_of, is_pure
from tierce.ir import Value
from tierce.rewrite import Builder
from tierce_linalg.dialects import linalg
from tierce_linalg.transforms.analysis.ordering import is_check
from tierce_linalg.transforms.register_tiles.memory import Cell, Memory
from tierce_linalg.transforms.register_tiles.nest import Stage
from tierce_std.dialects import arith, cf, math, memref, scf
from tierce_std.transforms.arith.fma import fuses_into_user
from tierce_std.transforms.memref.flattening import Flattened, flatten
from tierce_vector.dialects import vector

_VECTOR_WIDTHS = (1, 8, 16, 32, 64)


def can_vectorize(op: linalg.Generic) -> bool:
    """Whether `Bodies` can run a body on vectors: it has only arithmetic, indices, loads and checks, on numbers."""
    block = op.body.block
    for inner in block.ops[:-1]:
        if isinstance(inner, memref.Load):
            known = not op.defines(inner.memref) and inner.memref.type.strided() is not None
        else:
            known = (
                bool(inner.traits & {Elementwise, ConstantLike}) or isinstance(inner, linalg.Index) or is_check(inner)
            )
        if not known or not all(_fits_lanes(value.type) for value in inner.results):
            return False
        if Elementwise in inner.traits and not all(_fits_lanes(value.type) for value in inner.operands):
            return False
    return all(_fits_lanes(value.type) for value in block.arguments)


def _fits_lanes(type: ir.Type) -> bool:
    return isinstance(type, ir.IntegerType | ir.IndexType | ir.FloatType) and type.width in _VECTOR_WIDTHS


class Replacement(NamedTuple):
    """A function to run in the place of one op of a body, and the values of the body to give it."""

    function: Callable[[Value, Value], Value]
    first: Value
    second: Value


class Bodies:
    """With `fuse`, a multiply whose only use is an add becomes one with it, the same way in every tile."""

    def __init__(self, memory: Memory, outside: Builder, fuse: bool) -> None:
        self.memory = memory
        self.scopes = memory.scopes
        self.outside = outside
        self.fuse = fuse
        self.replacements: dict[ir.Operation, Replacement] = {}
        self._ramps: dict[Value, Value] = {}
        """For vectors whose lanes count up by one, the first lane."""
        self._tables: dict[Value, Flattened] = {}

    def run(self, stage: Stage, cell: Cell, given: Mapping[int, Value]) -> list[Value]:
        """What the body yields. `given` has the operands that are in registers; the others are loaded."""
        op, block = stage.op, stage.op.body.block
        values: dict[Value, Value] = {}
        for position, argument in enumerate(block.arguments):
            if position in given:
                values[argument] = given[position]
            elif position not in stage.accesses:
                values[argument] = op.operands[position]
            elif argument.users:
                access = stage.accesses[position]
                values[argument] = self.memory.load(access, cell, may_move=access.view not in op.inits)
        for inner in block.ops[:-1]:
            if not self._fused_into_user(inner):
                self._run_op(inner, stage, cell, values)
        return [values.get(value, value) for value in block.terminator.operands]

    def _run_op(self, op: ir.Operation, stage: Stage, cell: Cell, values: dict[Value, Value]) -> None:
        """Emit one op of a body, and add its results to `values`."""

        def mapped(*originals: Value) -> list[Value]:
            return [values.get(value, value) for value in originals]

        operands = mapped(*op.operands)
        if replacement := self.replacements.get(op):
            values[op.result] = replacement.function(*mapped(replacement.first, replacement.second))
        elif isinstance(op, linalg.Index):
            values[op.result] = self._index(cell, stage.loops[op.dim])
        elif ConstantLike in op.traits:
            values[op.result] = self.scopes.share(op, op.clone, ())
        elif product := next((value.owner for value in op.operands if self._fused_into_user(value.owner)), None):
            assert isinstance(product, ir.Operation)
            addend = operands[1 - op.operands.index(product.result)]
            values[op.result] = self._elementwise(math.Fma, [*mapped(*product.operands), addend], op, cell)[0]
        elif Elementwise in op.traits:
            values.update(zip(op.results, self._elementwise(type(op), operands, op, cell)))
        elif isinstance(op, memref.Load) and any(map(self.memory.varies, operands[1:])):
            values[op.result] = self._look_up(operands[0], operands[1:], cell)
        elif any(map(self.memory.varies, mapped(*op.operands, *op.captures()))):
            self._check_lanes(op, values, cell)
        else:
            self.scopes.add(op.clone(values))

    def _fused_into_user(self, op: ir.Operation | ir.Block) -> bool:
        return self.fuse and fuses_into_user(op)

    def _index(self, cell: Cell, loop: int) -> Value:
        first = self.scopes.index(self.memory.position(cell, loop))
        return self._ramp(first) if loop == self.memory.blocking.vector else first

    def _ramp(self, first: Value) -> Value:
        ramp = self.scopes.pure(arith.AddI, self.memory.spread(first), self.memory.lane_numbers())
        self._ramps[ramp] = first
        return ramp

    def _elementwise(
        self, cls: type[ir.Operation], operands: list[Value], model: ir.Operation, cell: Cell
    ) -> tuple[Value, ...]:
        memory, types = self.memory, ir.types_of(model.results)
        varying = [value for value in operands if memory.varies(value)]
        if cls is arith.AddI and len(varying) == 1 and varying[0] in self._ramps:
            return (self._ramp(self.scopes.pure(arith.AddI, *(self._ramps.get(value, value) for value in operands))),)
        safe = is_pure(model)
        if varying:
            operands, types = list(map(memory.spread, operands)), list(map(memory.vector_of, types))
            if not safe:  # the lanes past an edge must not divide by zero
                operands = [memory.where_active(cell, v, memory.filled(1, v.type.element)) for v in operands]
        attributes = model.attributes if cls is type(model) else {}

        def make() -> ir.Operation:
            op = cls.create(operands, types, dict(attributes))
            op.location = model.location
            return op

        if len(types) != 1 or effects_of(model) != []:
            return tuple(self.scopes.add(make()))
        return (self.scopes.share((model, *operands), make, operands if safe else None),)

    def _look_up(self, table: Value, indices: list[Value], cell: Cell) -> Value:
        """A load whose indices differ from lane to lane: a gather, unless they only count up along a row."""
        memory, scopes = self.memory, self.scopes
        if table not in self._tables:
            self._tables[table] = flatten(self.outside, table)
        buffer, offset, strides = self._tables[table]
        firsts = [self._ramps.get(index, index) for index in indices]
        uniform = [scopes.product(first, stride) for first, stride in zip(firsts, strides) if not memory.varies(first)]
        address = scopes.index(scopes.sum([offset, *uniform]))
        moving = [(index, stride) for index, stride in zip(indices, strides) if memory.varies(index)]
        if len(moving) == 1 and moving[0][0] in self._ramps and moving[0][1] == 1:
            return memory.contiguous(buffer, address, cell.active)
        offsets = memory.filled(0, ir.index)
        for index, stride in moving:
            lanes = memory.lane_numbers() if index in self._ramps else index
            scaled = scopes.pure(arith.MulI, lanes, memory.spread(scopes.index(stride)))
            offsets = scopes.pure(arith.AddI, offsets, scaled)
        return memory.gather(buffer, address, offsets, cell.active)

    def _check_lanes(self, check: ir.Operation, values: dict[Value, Value], cell: Cell) -> None:
        """If any active lane fails a check, run it for the first such lane."""
        memory, scopes = self.memory, self.scopes
        failing = memory.spread(values.get(check.operands[0], check.operands[0]))
        if isinstance(check, cf.Assert):
            failing = scopes.pure(arith.XOrI, failing, memory.filled(1, ir.i1))
        failing = memory.where_active(cell, failing, memory.filled(0, ir.i1))
        branch = scf.If.build(scopes.here(vector.Reduction(failing, None, "or")))
        with scopes.inside(branch, branch.then_region.block):
            b = scopes.here
            numbers = b(arith.Select(failing, memory.lane_numbers(), memory.filled(memory.lanes, ir.index)))
            lane = b(vector.Reduction(numbers, None, "minui"))
            used = {value: values.get(value, value) for value in (*check.operands, *check.captures())}
            in_lane = {old: b(vector.Extract.build(new, [lane])) for old, new in used.items() if memory.varies(new)}
            b.clone(check, used | in_lane)
            b.insert(scf.Yield())
