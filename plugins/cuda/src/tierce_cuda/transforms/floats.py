"""Floating-point ops in; forms out that are both right and quick on NVIDIA's chips."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from tierce import ir
from tierce.rewrite import Builder
from tierce_cuda.dialects import nvvm
from tierce_gpu.device import FUSED
from tierce_gpu.transforms.device_code.arguments import positions
from tierce_llvm.dialects import llvm
from tierce_std.dialects import arith, func, math, scf
from tierce_std.transforms.arith.formulas import Emitter, Term
from tierce_vector.dialects import vector

_TAME_DIVISIONS = ("tierce_erf_", "tierce_tanh_")
"""The math functions whose one division has a divisor that is far from zero and from infinity."""


def allow_fusion(scope: ir.Operation) -> None:
    """Let a multiply and an add become one instruction, except in the math functions, which count on each rounding."""
    for function in scope.walk(llvm.Func):
        is_settled = function.attributes.pop(FUSED, None) or function.sym_name.startswith("tierce_")
        if is_settled:
            continue
        for op in function.walk():
            if isinstance(op, llvm.FMul | llvm.FAdd | llvm.FSub):
                op.fastmath |= {"contract"}


def _lane_by_lane(op: ir.Operation, rule: Callable[..., ir.Value]) -> None:
    b, type = Builder.ahead_of(op), op.result.type
    if isinstance(type, ir.VectorType):
        lanes = [rule(b, *(b(vector.Extract.build(each, at)) for each in op.operands)) for at in positions(type)]
        op.result.replace_uses(b(vector.FromElements(lanes, result=type)))
    else:
        op.result.replace_uses(rule(b, *op.operands))
    op.erase()


def _quotient(b: Builder, dividend: ir.Value, divisor: ir.Value) -> ir.Value:
    """Corrects the hardware's reciprocal once, without the branch that a full division has for extreme values."""
    emit = Emitter(b)
    x, y, reciprocal = Term(emit, dividend), Term(emit, divisor), emit(nvvm.RcpApproxFtzF32(divisor))
    rough = x * reciprocal
    return (-y.fma(rough, -x)).fma(reciprocal, rough).value  # these signs keep that of a zero


def _repeat(
    emit: Emitter,
    state: Sequence[Term],
    goes_on: Callable[[Term, Term], Term],
    advance: Callable[[Term, Term], Sequence[Term]],
) -> list[Term]:
    """A while loop over two terms."""
    values = [term.value for term in state]
    loop = emit.b.insert(scf.While.build(values, [value.type for value in values]))
    before, after = loop.before.block, loop.after.block
    inner = Emitter(Builder(before, None, emit.b.location))
    inner.b.insert(scf.Condition(goes_on(*(Term(inner, value) for value in before.arguments)).value, before.arguments))
    inner = Emitter(Builder(after, None, emit.b.location))
    inner.b.insert(scf.Yield([term.value for term in advance(*(Term(inner, value) for value in after.arguments))]))
    return [Term(emit, value) for value in loop.results]


def _remainder(b: Builder, dividend: ir.Value, divisor: ir.Value) -> ir.Value:
    """Exact, which LLVM's is not here: the divisor is doubled up to the dividend, and taken off on the way down."""
    emit = Emitter(b)
    given = Term(emit, dividend)
    x, y = abs(given.resized(ir.f64)), abs(Term(emit, divisor).resized(ir.f64))
    is_defined = (x < float("inf")) & (y > 0.0)
    x, y = x.like(0.0).unless(is_defined, x), y.like(1.0).unless(is_defined, y)
    doubled = _repeat(emit, [x, y], lambda rest, step: step + step <= rest, lambda rest, step: [rest, step + step])
    x, _ = _repeat(
        emit,
        doubled,
        lambda rest, step: (step >= y) & (rest >= y),
        lambda rest, step: [rest.unless(rest >= step, rest - step), step * 0.5],
    )
    return x.like(float("nan")).unless(is_defined, x).resized(dividend.type).apply(math.CopySign, given).value


def _is_tame(function: ir.Operation | None) -> bool:
    return isinstance(function, func.Func) and function.sym_name.startswith(_TAME_DIVISIONS)


def expand_floats(scope: ir.Operation) -> None:
    for op in scope.walk():
        if isinstance(op, arith.RemF):
            _lane_by_lane(op, _remainder)
        elif isinstance(op, arith.DivF) and ir.element_type(op.result.type) is ir.f32 and _is_tame(op.parent_op):
            _lane_by_lane(op, _quotient)
