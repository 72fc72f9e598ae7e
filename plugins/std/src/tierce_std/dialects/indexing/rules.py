"""What the arith, index, affine and scf ops say of the integers that they define."""

from __future__ import annotations

from collections.abc import Callable

from tierce import ir
from tierce_std.dialects import affine, arith, index, scf
from tierce_std.dialects.indexing.solver import Bounds, Solver, Sum

Rule = Callable[[Solver, Sum, Sum], Sum | None]


def _unless_wrapped(solver: Solver, total: Sum | None, type: ir.IntegerType | ir.IndexType) -> Sum | None:
    """The exact value of an op, if its type holds that."""
    if total is None or not type.width:
        return None
    limit = 1 << type.width - 1
    fits = all(type is ir.index if end is None else -limit <= end < limit for end in solver.bounds(total))
    return total if fits else None


def _if_non_negative(rule: Rule) -> Rule:
    """For ops that agree with floor arithmetic only there."""
    return lambda solver, lhs, rhs: (
        rule(solver, lhs, rhs) if solver.at_most(0, lhs) and solver.at_most(0, rhs) else None
    )


def _shift(rule: Rule) -> Rule:
    def by_power(solver: Solver, lhs: Sum, rhs: Sum) -> Sum | None:
        return None if rhs.terms or not 0 <= rhs.constant < 63 else rule(solver, lhs, solver.of(1 << rhs.constant))

    return by_power


def _quotient(solver: Solver, lhs: Sum, rhs: Sum) -> Sum:
    return lhs // rhs


def _unsigned_remainder(solver: Solver, lhs: Sum, rhs: Sum) -> Sum | None:
    if not solver.at_most(0, rhs):
        return None
    return lhs % rhs if solver.at_most(0, lhs) else solver.unknown([0], [rhs - 1])


def _signed_remainder(solver: Solver, lhs: Sum, rhs: Sum) -> Sum | None:
    if not solver.at_most(0, rhs):
        return None
    return lhs % rhs if solver.at_most(0, lhs) else solver.unknown([1 - rhs], [rhs - 1])


def _below_either(solver: Solver, lhs: Sum, rhs: Sum) -> Sum | None:
    limits = [side for side in (lhs, rhs) if solver.at_most(0, side)]
    return solver.unknown([0], limits) if limits else None


_BINARY: dict[type[ir.Operation], Rule] = {
    arith.AddI: lambda _, lhs, rhs: lhs + rhs,
    arith.SubI: lambda _, lhs, rhs: lhs - rhs,
    arith.MulI: lambda _, lhs, rhs: lhs * rhs,
    arith.ShLI: _shift(lambda _, lhs, rhs: lhs * rhs),
    arith.ShRSI: _shift(_quotient),
    arith.ShRUI: _if_non_negative(_shift(_quotient)),
    arith.FloorDivSI: _quotient,
    arith.DivSI: _if_non_negative(_quotient),
    arith.DivUI: _if_non_negative(_quotient),
    arith.CeilDivSI: lambda _, lhs, rhs: lhs.ceildiv(rhs),
    arith.CeilDivUI: _if_non_negative(lambda _, lhs, rhs: lhs.ceildiv(rhs)),
    arith.RemSI: _signed_remainder,
    arith.RemUI: _unsigned_remainder,
    arith.AndI: _below_either,
    arith.MinUI: _below_either,
    arith.MinSI: lambda solver, lhs, rhs: solver.minimum([lhs, rhs]),
    arith.MaxSI: lambda solver, lhs, rhs: solver.maximum([lhs, rhs]),
    arith.MaxUI: _if_non_negative(lambda solver, lhs, rhs: solver.maximum([lhs, rhs])),
}
_BINARY |= {own: _BINARY[same] for own, same in index.ARITH_EQUIVALENTS.items() if same in _BINARY}


@Bounds.register(*_BINARY)
def _binary(op: ir.Operation, value: ir.Value, solver: Solver) -> Sum | None:
    return _unless_wrapped(solver, _BINARY[type(op)](solver, *map(solver.of, op.operands)), value.type)


@Bounds.register(arith.IndexCast, arith.ExtSI, arith.TruncI, index.CastS)
def _signed_cast(op: ir.Operation, value: ir.Value, solver: Solver) -> Sum | None:
    source = op.operands[0]
    if source.type.width <= min(value.type.width, 64):
        return solver.of(source)
    low, high = solver.bounds(source)
    return None if low is None or high is None else _unless_wrapped(solver, solver.of(source), value.type)


@Bounds.register(arith.IndexCastUI, arith.ExtUI, index.CastU)
def _unsigned_cast(op: ir.Operation, value: ir.Value, solver: Solver) -> Sum | None:
    source = op.operands[0]
    if source.type.width >= value.type.width or solver.at_most(0, source):
        return _signed_cast(op, value, solver)
    return solver.unknown([0], [(1 << source.type.width) - 1])


@Bounds.register(arith.Select)
def _either(op: arith.Select, value: ir.Value, solver: Solver) -> Sum:
    return solver.unknown(one_of=op.operands[1:])


@Bounds.register(affine.MapOp)
def _mapped(op: affine.MapOp, value: ir.Value, solver: Solver) -> Sum | None:
    results = solver.results(op.map, op.operands)
    total = solver.maximum(results) if isinstance(op, affine.Max) else solver.minimum(results)
    return _unless_wrapped(solver, total, ir.index)


@Bounds.register(affine.MixedRadix)
def _digit(op: affine.MixedRadix, value: ir.Value, solver: Solver) -> Sum:
    map, operands = op.as_map()
    return solver.evaluate(map.results[value.index], operands)


@Bounds.register(affine.For, affine.Parallel)
def _affine_variable(op: affine.For | affine.Parallel, value: ir.Value, solver: Solver) -> Sum | None:
    if value not in op.induction_variables:
        return None
    _, lower, upper, step = op.ranges[value.index]
    return solver.counter(solver.results(*lower), solver.results(*upper), step)


@Bounds.register(scf.For, scf.Forall, scf.Parallel)
def _scf_variable(op: scf.For | scf.Forall | scf.Parallel, value: ir.Value, solver: Solver) -> Sum | None:
    is_unsigned = isinstance(op, scf.For) and op.unsigned_cmp
    for variable, lower, upper, step in op.ranges:
        if variable is value:
            if is_unsigned and not all(solver.at_most(0, each) for each in (lower, upper, step)):
                return None
            return solver.counter([solver.of(lower)], [solver.of(upper)], step)
    return None
