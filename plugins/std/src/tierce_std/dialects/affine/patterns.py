"""The folds and canonical patterns of the affine ops: composing maps, and resolving what the bounds decide."""

from __future__ import annotations

from collections.abc import Sequence

from tierce import ir
from tierce.dialect import AffineScope
from tierce.interfaces import Canonicalize, Fold, Inlinable
from tierce.rewrite import Rewriter, constant_int
from tierce_std.dialects import affine, indexing, memref
from tierce_std.dialects.affine import Bound
from tierce_std.dialects.arith.evaluation import Constants
from tierce_std.dialects.indexing import Solver, simplified
from tierce_std.dialects.mixed import as_size, split


@Fold.register(affine.MapOp)
def _fold_map(op: affine.MapOp, constants: Constants) -> ir.Attribute | ir.Value | None:
    map, first = op.map, op.map.results[0]
    if len(map.results) == 1 and isinstance(first, ir.AffineDim | ir.AffineSymbol):
        value: ir.Value = first.evaluate(op.operands, op.operands[map.dims :])
        return value
    results = _constant_results(map, [constant_int(value) for value in op.operands])
    return ir.IntegerAttr.of((max if isinstance(op, affine.Max) else min)(results), ir.index) if results else None


def _constant_results(map: ir.AffineMap, inputs: Sequence[int | None]) -> list[int] | None:
    known = [value for value in inputs if value is not None]
    if len(known) < len(inputs):
        return None
    results = [expr.replace(known, known[map.dims :]) for expr in map.results]
    values = [result.value for result in results if isinstance(result, ir.AffineConstant)]
    return values if len(values) == len(results) else None


@Canonicalize.register(affine.MapOp)
def _simplify_map(op: affine.MapOp, rewriter: Rewriter) -> None:
    new = simplified(op, Bound(op.map, op.operands), None if isinstance(op, affine.Apply) else type(op))
    kind = affine.Apply if len(new.map.results) == 1 else type(op)
    if new != (op.map, op.operands) or kind is not type(op):
        rewriter.replace(op, kind.create(new.operands, [ir.index], op.attributes | {"map": new.map}))


def _changed(op: ir.Operation, old_operands: Sequence[ir.Value], rewriter: Rewriter) -> None:
    """Report a change in place, and erase what only the old operands needed."""
    rewriter.modified(op)
    for value in old_operands:
        rewriter.erase_if_dead(value.owner)


@Canonicalize.register(affine.Access)
def _simplify_access(op: affine.Access, rewriter: Rewriter) -> None:
    old = Bound(op.map, op.indices)
    if (new := simplified(op, old)) != old:
        op.map, op.indices = new
        _changed(op, old.operands, rewriter)


Canonicalize.register(affine.Access, affine.Dma)(memref.absorb_casts)


@Canonicalize.register(affine.For)
def _simplify_loop(op: affine.For, rewriter: Rewriter) -> None:
    lower, upper, operands = simplified(op, op.lower, affine.Max), simplified(op, op.upper, affine.Min), op.operands
    if (lower, upper) != (op.lower, op.upper):
        op.lower, op.upper = lower, upper
        _changed(op, operands, rewriter)
        return
    solver, block = Solver(), op.body.block
    start, stop = solver.ends(lower, upper)
    if solver.at_most(stop, start) or (block.first is block.last and list(block.terminator.operands) == op.iter_args):
        rewriter.replace(op, op.inits)
    elif lower.is_single and solver.at_most(start + 1, stop) and solver.at_most(stop, start + op.step):
        first = rewriter(affine.Apply(lower.operands, lower.map))
        rewriter.replace(op, rewriter.inline_body(block, [first, *op.inits]))


@Canonicalize.register(affine.Parallel)
def _simplify_band(op: affine.Parallel, rewriter: Rewriter) -> None:
    # Bounds share one map, whose operands come in another order than each bound's own would.
    if any(constant_int(value) is not None for value in op.operands):
        lowers = [simplified(op, bound, affine.Max) for bound in op.lowers]
        uppers = [simplified(op, bound, affine.Min) for bound in op.uppers]
        types = ir.types_of(op.results)
        rewriter.replace(op, affine.Parallel.build(lowers, uppers, op.steps, op.reductions, types, op.body.take()))


def _verdict(solver: Solver, total: indexing.Sum, is_equality: bool) -> bool | None:
    """Whether a constraint always holds or never does, or None if that is not known."""
    low, high = solver.bounds(total)
    if (high is not None and high < 0) or (is_equality and low is not None and low > 0):
        return False
    return True if low is not None and low >= 0 and (not is_equality or high == 0) else None


@Canonicalize.register(affine.If)
def _simplify_condition(op: affine.If, rewriter: Rewriter) -> None:
    solver, condition, operands = Solver(), op.condition, op.operands
    totals = solver.results(op.constraint_map, operands)
    verdicts = [_verdict(solver, total, equal) for total, (_, equal) in zip(totals, condition.constraints, strict=True)]
    if False in verdicts or None not in verdicts:
        taken = op.else_region if False in verdicts else op.then_region
        rewriter.replace(op, rewriter.inline_body(taken.block, ()) if taken.blocks else ())
        return
    undecided = [each for each, verdict in zip(condition.constraints, verdicts, strict=True) if verdict is None]
    exprs, equalities = zip(*undecided, strict=True)
    map, values = simplified(op, Bound(op.constraint_map, operands).with_results(*exprs))
    new = ir.IntegerSet(map.dims, map.symbols, tuple(zip(map.results, equalities, strict=True)))
    if (new, values) != (condition, operands):
        op.condition, op.values = new, values
        _changed(op, operands, rewriter)


@Fold.register(affine.MixedRadix)
def _fold_digits(op: affine.MixedRadix, constants: Constants) -> Sequence[ir.Attribute | ir.Value] | None:
    if len(op.multi_index) == 1:
        return op.operands[:1]
    producer = op.operands[0].owner if op.operands else None
    if isinstance(producer, affine.MixedRadix) and producer.inner_basis == op.inner_basis:
        if isinstance(op, affine.DelinearizeIndex) and isinstance(producer, affine.LinearizeIndex):
            if producer.disjoint and len(producer.multi_index) == len(op.results):
                return producer.multi_index
        elif isinstance(producer, affine.DelinearizeIndex) and producer.multi_index == op.multi_index:
            return [producer.linear_index]
    map, operands = op.as_map()
    results = _constant_results(map, [constant_int(size) for size in operands])
    return [ir.IntegerAttr.of(value, ir.index) for value in results] if results else None


@Canonicalize.register(affine.MixedRadix)
def _constant_basis(op: affine.MixedRadix, rewriter: Rewriter) -> None:
    basis, operands = [as_size(radix) if (constant_int(radix) or 0) > 0 else radix for radix in op.basis], op.operands
    if basis != op.basis:
        op.dynamic_basis, op.static_basis = split(basis)
        _changed(op, operands, rewriter)


@Inlinable.register(affine.Apply, affine.Access, affine.Dma, affine.For, affine.If, affine.Parallel)
def _keeps_valid_operands(op: ir.Operation, call: ir.Operation) -> bool:
    """Values at the top of the callee are symbols, but stay so only if the call is at the top of its own scope."""
    if call.parent_op and AffineScope in call.parent_op.traits:
        return True
    if isinstance(op, affine.Apply):
        return not op.map.symbols
    inputs = op.indices if isinstance(op, affine.Access) else op.operands
    return all(_follows_loops(value) for value in inputs if value.type is ir.index)


def _follows_loops(value: ir.Value) -> bool:
    op = value.owner
    if isinstance(op, ir.Block):
        return isinstance(loop := op.parent_op, affine.For | affine.Parallel) and value in loop.induction_variables
    return constant_int(value) is not None or (isinstance(op, affine.Apply) and all(map(_follows_loops, op.operands)))
