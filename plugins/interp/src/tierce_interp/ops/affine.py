"""The affine dialect."""

from __future__ import annotations

from collections.abc import Sequence
from functools import reduce
from itertools import product
from typing import Any

import numpy as np

from tierce import ir
from tierce.diagnostics import Error
from tierce_interp import values
from tierce_interp.elementwise import apply
from tierce_interp.elementwise.identities import identity
from tierce_interp.elementwise.integers import integers
from tierce_interp.evaluation import Frame, Running, evaluates
from tierce_interp.indexing import transfers
from tierce_interp.ops.memref.buffers import arith_name, atomic_combination, copy_elements, no_effect
from tierce_interp.ops.scf import steps
from tierce_std.dialects import affine
from tierce_std.dialects.memref import Transfer

_wrap = integers(ir.index).wrap


def _check_divisor(divisor: Any) -> None:
    if (divisor <= 0) if isinstance(divisor, int) else np.any(divisor <= 0):
        raise Error("divides by zero" if np.min(divisor) == 0 else f"divides by {np.min(divisor)}, which is negative")


def _value(expr: ir.AffineExpr, dims: Sequence[Any], symbols: Sequence[Any]) -> Any:
    if not isinstance(expr, ir.AffineBinary):
        return expr.evaluate(dims, symbols)
    lhs, rhs = _value(expr.lhs, dims, symbols), _value(expr.rhs, dims, symbols)
    if expr.kind in ("+", "*"):
        return _wrap(lhs + rhs if expr.kind == "+" else lhs * rhs)
    _check_divisor(rhs)
    return lhs % rhs if expr.kind == "mod" else lhs // rhs + (expr.kind == "ceildiv") * (lhs % rhs != 0)


def _results(map: ir.AffineMap, inputs: Sequence[Any]) -> list[Any]:
    symbols = inputs[map.dims :]
    return [_value(expr, inputs, symbols) for expr in map.results]


def _at(frame: Frame, map: ir.AffineMap, operands: Sequence[ir.Value]) -> list[int]:
    return _results(map, frame.sizes(operands))


@evaluates("affine.apply", "affine.min", "affine.max", batched=True)
def _apply(op: affine.Apply, frame: Frame) -> Any:
    def kernel(*inputs: Any) -> Any:
        results = _results(op.map, inputs)
        if all(isinstance(result, int) for result in results):
            return max(results) if op.name == "affine.max" else min(results)
        return reduce(np.maximum if op.name == "affine.max" else np.minimum, results)

    return values.as_scalar(apply(kernel, frame.all(op.operands)))


@evaluates("affine.delinearize_index", batched=True)
def _delinearize(op: affine.DelinearizeIndex, frame: Frame) -> list[Any]:
    rest, digits = frame[op.linear_index], []
    for size in reversed(op.inner_basis):
        _check_divisor(radix := size if isinstance(size, int) else frame[size])
        digits.append(rest % radix)
        rest = rest // radix
    return [rest, *reversed(digits)]


@evaluates("affine.linearize_index", batched=True)
def _linearize(op: affine.LinearizeIndex, frame: Frame) -> Any:
    total, *digits = frame.all(op.multi_index) or [0]
    for size, digit in zip(op.inner_basis, digits):
        total = _wrap(total * (size if isinstance(size, int) else frame[size]) + digit)
    return total


def _ranges(op: affine.For | affine.Parallel, frame: Frame) -> list[range]:
    return [steps(max(_at(frame, *each.lower)), min(_at(frame, *each.upper)), each.step) for each in op.ranges]


@evaluates("affine.for")
def _for(op: affine.For, frame: Frame) -> Running:
    carried = frame.all(op.inits)
    for position in _ranges(op, frame)[0]:
        carried = yield from frame.run(op.body, [position, *carried])
    return carried


def _identity(kind: str, type: ir.Type) -> Any:
    """Upstream starts a sum from 0.0, although that turns a total of -0.0 into 0.0."""
    element = ir.element_type(type)
    start = ir.number_attr(0, element) if kind in ("addf", "assign") else identity(arith_name(kind), element)
    scalar = values.as_array(values.constant(start), element)
    return values.as_type(values.broadcast(scalar, values.vector_shape(type)), type)


@evaluates("affine.parallel")
def _parallel(op: affine.Parallel, frame: Frame) -> Running:
    types = [result.type for result in op.results]
    totals = list(map(_identity, op.reductions, types))
    for point in product(*_ranges(op, frame)):
        parts = yield from frame.scope(op.body, point)
        totals = list(map(atomic_combination, op.reductions, types, totals, parts))
    return totals


@evaluates("affine.if")
def _if(op: affine.If, frame: Frame) -> Running | None:
    inputs, condition = frame.sizes(op.operands), op.condition
    levels = [(_value(expr, inputs, inputs[condition.dims :]), equal) for expr, equal in condition.constraints]
    region = op.then_region if all(level == 0 if equal else level >= 0 for level, equal in levels) else op.else_region
    return frame.run(region) if region.blocks else None


@evaluates("affine.load")
def _load(op: affine.Load, frame: Frame) -> Any:
    return frame[op.memref].load(_at(frame, op.map, op.indices))


@evaluates("affine.store")
def _store(op: affine.Store, frame: Frame) -> None:
    frame[op.memref].store(_at(frame, op.map, op.indices), frame[op.value])


@evaluates("affine.vector_load")
def _vector_load(op: affine.VectorLoad, frame: Frame) -> Any:
    return transfers.load(frame[op.memref], _at(frame, op.map, op.indices), op.result.type.shape)


@evaluates("affine.vector_store")
def _vector_store(op: affine.VectorStore, frame: Frame) -> None:
    transfers.store(frame[op.memref], _at(frame, op.map, op.indices), frame[op.value])


evaluates("affine.prefetch", "affine.dma_wait")(no_effect)


@evaluates("affine.dma_start")
def _dma_start(op: affine.DmaStart, frame: Frame) -> None:
    elements, (length, *striding) = op.parts()
    source, target, tag = ([each.memref, *each.indices] for each in elements)
    start, to = (_at(frame, each.map, each.indices) for each in elements[:2])
    copy_elements(Transfer(source, target, length, tag, striding), start, to, frame)
