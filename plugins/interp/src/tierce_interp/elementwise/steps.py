"""Turns kernels on numbers into steps for ops on scalars, vectors and tensors, some of whose elements are unknown."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import cache, reduce
from typing import Any

import numpy as np

from tierce import ir
from tierce_interp import values
from tierce_interp.elementwise import floats, integers
from tierce_interp.elementwise.integers import Kernel
from tierce_interp.evaluation import Frame, Step, prepares
from tierce_interp.evaluation.interfaces import Named
from tierce_interp.values import Partial

# One defined operand can settle these, in part or whole, so it is taken to.
_MASKING = ("andi", "ori", "muli", "maxui", "minui", "maxsi", "minsi", "and", "or", "mul")
_LARGE_SPLAT = 1 << 20
"""What is computed from splats of more elements stays a splat, and so takes no memory."""


def apply(kernel: Kernel, operands: Sequence[Any], masking: bool = False) -> Any:
    """A kernel's result, or tuple of results, for arrays that broadcast together."""
    if not any(type(operand) is Partial for operand in operands):
        return kernel(*operands)
    # Ones stand in for what is unknown, so that it is no division by zero.
    filled = [np.where(x.known, x.data, np.ones((), x.data.dtype)) if type(x) is Partial else x for x in operands]
    known = reduce(np.logical_or if masking else np.logical_and, map(values.known_of, operands))
    outcome = kernel(*filled)
    if type(outcome) is tuple:
        return tuple(values.partly(each, known) for each in outcome)
    return values.partly(outcome, known)


@cache
def binary(name: str, element: ir.Type) -> Kernel:
    """The kernel of the op of arith that has this name."""
    return floats.BINARY[name] if name in floats.BINARY else integers.binary(name, element)


def combine(name: str, type: ir.Type, lhs: Any, rhs: Any) -> Any:
    """`arith.<name>` on the elements of two values, as an array."""
    element = ir.element_type(type)
    operands = [values.as_array(lhs, element), values.as_array(rhs, element)]
    return values.as_array(apply(binary(name, element), operands, name in _MASKING), element)


def check_shapes(op: ir.Operation, frame: Frame) -> None:
    """Tensors whose types leave it open must be of one shape."""
    shapes = [frame.shape(value) for value in op.operands if ir.element_type(value.type) is not value.type]
    for shape in shapes[1:]:
        values.check_same_shape(shapes[0], shape)


def _is_large_splat(value: Any) -> bool:
    return type(value) is np.ndarray and value.size > _LARGE_SPLAT and not any(value.strides)


def _step(op: ir.Operation, kernel: Kernel) -> Step:
    operands, types = op.operands, [result.type for result in op.results]
    masking = mnemonic(op) in _MASKING and op.name.startswith(("arith.", "index.", "llvm."))
    on_tensors = isinstance(types[0], ir.TensorType | ir.UnrankedTensorType)

    def general(frame: Frame) -> Any:
        if on_tensors:
            check_shapes(op, frame)
        arrays = [frame.array(value) for value in operands]
        if len(types) == 1 and all(map(_is_large_splat, arrays)):
            return np.broadcast_to(kernel(*[array[(slice(1),) * array.ndim] for array in arrays]), arrays[0].shape)
        outcome = apply(kernel, arrays, masking)
        return list(map(values.as_type, outcome if type(outcome) is tuple else [outcome], types))

    if len(types) > 1 or ir.element_type(types[0]) is not types[0] or len(operands) > 2:
        return general
    # Plain scalars are most of what loops compute, so they go straight to the kernel.
    first, last = operands[0], operands[-1]
    unary, is_integer = len(operands) == 1, not isinstance(types[0], ir.FloatType)
    general_types = (np.ndarray, Partial)

    def scalar(frame: Frame) -> Any:
        a, b = frame[first], frame[last]
        if type(a) in general_types or type(b) in general_types:
            return general(frame)
        outcome = kernel(a) if unary else kernel(a, b)
        return int(outcome) if is_integer else outcome

    return scalar


def elementwise(*ops: Named) -> Callable[[Callable[..., Kernel]], Callable[..., Kernel]]:
    """Register `make(op, source, result) -> kernel`, given the element types of the first operand and result."""

    def add(make: Callable[..., Kernel]) -> Callable[..., Kernel]:
        @prepares(*ops, batched=True)
        def prepare(op: ir.Operation) -> Step:
            return _step(op, make(op, ir.element_type(op.operands[0].type), ir.element_type(op.results[0].type)))

        return make

    return add


def computes(*ops: Named) -> Callable[[Kernel], Kernel]:
    """Register `formula(op, *operands)` for ops that have one result and work on each element alone.

    It is given numpy arrays, of rank 0 for scalars. What it gives is rounded or wrapped to the result's type.
    """

    def add(formula: Kernel) -> Kernel:
        @elementwise(*ops)
        def make(op: ir.Operation, source: ir.Type, result: ir.Type) -> Kernel:
            dtypes = [values.storage_dtype(ir.element_type(value.type)) for value in op.operands]

            def kernel(*operands: Any) -> Any:
                arrays = list(map(np.asarray, operands, dtypes))
                outcome = np.broadcast_arrays(formula(op, *arrays), *arrays)[0]
                if isinstance(result, ir.FloatType):
                    return outcome.astype(values.storage_dtype(result))[()]
                return np.asarray(integers.integers(result).wrap(outcome))[()]

            return kernel

        return formula

    return add


def mnemonic(op: ir.Operation) -> str:
    """The name without the dialect."""
    return op.name.partition(".")[2]
