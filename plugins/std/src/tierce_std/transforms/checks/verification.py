"""The pass that walks a program and inserts each op's checks, learning from the conditions that guard it."""

from __future__ import annotations

from collections.abc import Iterator

from tierce import ir
from tierce.builtin import Module
from tierce.dialect import Elementwise, SymbolTable
from tierce.effects import effects_of
from tierce.interfaces import Effect, Effects
from tierce.ir.symbols import cached_symbols, lookup
from tierce.pipeline import ignores
from tierce_std.dialects import affine, arith, cf, index, indexing, memref, scf
from tierce_std.dialects.arith.predicates import inverted_integer
from tierce_std.dialects.indexing import Sum
from tierce_std.transforms.checks.checker import Checker, Checks
from tierce_std.transforms.checks.hoisting import CountedLoop
from tierce_std.transforms.checks.shapes import check_same_sizes

_MAX_DEPTH = 8  # of the conjunctions that a guard is taken apart into


def _implied(b: Checker, condition: ir.Value, holds: bool, depth: int = 0) -> Iterator[Sum]:
    """Sums that are not negative if a condition is true, or if it is false."""
    op = condition.owner
    if isinstance(op, arith.AndI if holds else arith.OrI) and depth < _MAX_DEPTH:
        for operand in op.operands:
            yield from _implied(b, operand, holds, depth + 1)
    elif isinstance(op, arith.CmpI | index.Cmp):
        predicate = op.predicate if isinstance(op, arith.CmpI) else op.pred
        relation = (predicate if holds else inverted_integer(predicate))[-2:]
        lesser, greater = map(b.solver.of, op.operands[::-1] if relation[0] == "g" else op.operands)
        if relation == "eq":
            yield from (greater - lesser, lesser - greater)
        elif relation != "ne" and predicate[0] == "s":
            yield greater - lesser - (relation[1] == "t")
        elif relation != "ne" and b.proves(greater):
            yield from (lesser, greater - lesser - (relation[1] == "t"))


def _guards(b: Checker, op: ir.Operation, region: ir.Region) -> Iterator[Sum]:
    """Sums that are not negative wherever this region of the op runs."""
    if isinstance(op, scf.If):
        yield from _implied(b, op.condition, region is op.then_region)
    elif isinstance(op, affine.If):
        totals, constraints = b.solver.results(op.constraint_map, op.operands), op.condition.constraints
        for total, (_, is_equality) in zip(totals, constraints, strict=True):
            if region is op.then_region:
                yield from (total, -total) if is_equality else (total,)
            elif len(totals) == 1 and not is_equality:
                yield -total - 1


def _is_quiet(loop: ir.Operation) -> bool:
    """Whether nothing in it prints, asserts or calls: those write to no memory in particular."""
    effects = effects_of(loop)
    return effects is not None and Effect("write") not in effects


def _check_elementwise(op: ir.Operation, b: Checker) -> None:
    tensors = [value for value in op.operands if isinstance(value.type, ir.TensorType)]
    for other in tensors[1:]:
        check_same_sizes(b, indexing.sizes_of(b, other), indexing.sizes_of(b, tensors[0]), "an operand", "the first")


def _buffer_of(value: ir.Value) -> ir.Value:
    """The memref that a value views. `memref.origin` alone stops at a promise that memrefs are distinct."""
    while isinstance((value := memref.origin(value)).owner, memref.DistinctObjects):
        value = value.owner.operands[value.index]
    return value


def _check_ownership(op: ir.Operation, b: Checker) -> None:
    """For any op: that it neither writes a constant global nor frees what is visibly not on the heap."""
    effects = Effects.of(op)
    for kind, value in effects(op) if effects and not op.name.endswith(".prefetch") else ():
        if kind in ("write", "free") and value is not None:
            origin = _buffer_of(value).owner
            if kind == "free" and isinstance(origin, memref.GetGlobal | memref.Alloca):
                b.check(False, f"frees the result of '{origin.name}'")
            elif isinstance(origin, memref.GetGlobal) and getattr(lookup(origin, origin.symbol), "constant", False):
                b.check(False, f"writes to the constant global @{origin.symbol}")


def check_op(op: ir.Operation, b: Checker) -> ir.Operation:
    """Insert the checks of one op, but not of those inside it. Gives the op, or what has replaced it."""
    rules = Checks.all(op)
    kinds = {type(value.type) for value in op.operands}
    if Elementwise in op.traits and ir.TensorType in kinds:
        rules = [_check_elementwise, *rules]
    if ir.MemRefType in kinds or ir.UnrankedMemRefType in kinds:
        rules = [_check_ownership, *rules]
    for rule in rules:
        with b.checking(op):
            op = rule(op, b) or op
    return op


def _check_regions(holder: ir.Operation, b: Checker) -> None:
    if isinstance(holder, memref.GenericAtomicRMW):
        return  # whose body may hold no assertion
    if SymbolTable in holder.traits and not isinstance(holder, Module):
        return  # which holds code for another machine, from where no value can be reported
    if isinstance(holder, CountedLoop) and (holder.parent_op in b.quiet_loops or _is_quiet(holder)):
        b.quiet_loops.add(holder)
    for region in holder.regions:
        for block in region.blocks:
            with b.scope():
                for fact in _guards(b, holder, region):
                    b.assume(fact)
                for op in block.ops:
                    checked = check_op(op, b)
                    if isinstance(checked, cf.Assert):
                        for fact in _implied(b, checked.condition, True):
                            b.assume(fact)
                    elif checked.regions:
                        _check_regions(checked, b)


@ignores("verbose-level")
def generate_runtime_verification(op: ir.Operation) -> None:
    """Insert a run-time check before each op for whatever about it cannot be proven safe."""
    with cached_symbols():
        _check_regions(op, Checker())
