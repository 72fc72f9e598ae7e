"""What is known of an index modulo a constant, from the loops and the affine arithmetic that make it.

It tells where tiles may start, and which edges a tile of varying size can have.
"""

from __future__ import annotations

import math
from typing import NamedTuple

from tierce import ir
from tierce_std.dialects import affine, arith, scf
from tierce_std.dialects.mixed import Size, as_size

_MapOp = affine.Apply | affine.Min | affine.Max


class LoopBounds(NamedTuple):
    lower: Size
    upper: Size
    step: Size


def loop_bounds(variable: ir.Value) -> LoopBounds | None:
    """The range of an induction variable of `scf.for` or `scf.forall`."""
    loop = variable.owner.parent_op if isinstance(variable.owner, ir.Block) else None
    if isinstance(loop, scf.For) and variable is loop.induction_variable:
        return LoopBounds(as_size(loop.lower_bound), as_size(loop.upper_bound), as_size(loop.step))
    if isinstance(loop, scf.Forall) and (at := variable.index) < loop.rank:
        return LoopBounds(as_size(loop.lowers[at]), as_size(loop.uppers[at]), as_size(loop.steps[at]))
    return None


def _operand(op: _MapOp, term: ir.AffineExpr) -> ir.Value | None:
    """What a term of an op's map stands for, if it is just a dim or a symbol."""
    if isinstance(term, ir.AffineSymbol):
        return op.operands[op.map.dims + term.position]
    return op.operands[term.position] if isinstance(term, ir.AffineDim) else None


def known_divisor(size: Size) -> int:
    """A number that an index is known to be a multiple of. It is 0 for 0, which is a multiple of anything."""
    if isinstance(size := as_size(size), int):
        return abs(size)
    if bounds := loop_bounds(size):
        return math.gcd(known_divisor(bounds.lower), known_divisor(bounds.step))
    op = size.owner
    if isinstance(op, arith.MulI):
        return math.prod(map(known_divisor, op.operands))
    if isinstance(op, affine.Apply):
        terms, constant = op.map.results[0].linear()
        return math.gcd(constant, *(factor * known_divisor(_operand(op, term) or 1) for term, factor in terms.items()))
    return 1


def residues(size: Size, modulus: int) -> set[int]:
    """Every value that `size mod modulus` may have."""
    if isinstance(size := as_size(size), int):
        return {size % modulus}
    if bounds := loop_bounds(size):
        advances = {step * count % modulus for step in residues(bounds.step, modulus) for count in range(modulus)}
        return {(start + advance) % modulus for start in residues(bounds.lower, modulus) for advance in advances}
    if isinstance(op := size.owner, _MapOp):
        return {residue for expr in op.map.results for residue in _residues_of_result(op, expr, modulus)}
    return set(range(modulus))


def _residues_of_result(op: _MapOp, expr: ir.AffineExpr, modulus: int) -> set[int]:
    terms, constant = expr.linear()
    found = {constant % modulus}
    for term, factor in terms.items():
        if factor % modulus:
            operand = _operand(op, term)
            values = residues(operand, modulus) if operand else range(modulus)
            found = {(total + factor * value) % modulus for total in found for value in values}
    return found
