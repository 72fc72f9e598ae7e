"""Which values may stand for the dims and symbols of an affine op.

A symbol is fixed throughout the nearest affine scope. A dim may also vary with the affine loops in that scope.
"""

from __future__ import annotations

from collections.abc import Sequence

from tierce import ir
from tierce.dialect import AffineScope, ConstantLike, IsolatedFromAbove, Trait
from tierce.effects import is_pure
from tierce.rewrite import constant_int
from tierce_std.dialects.affine.base import Inputs, verify_input_count

KeepsDims = Trait("KeepsDims")
"""Its results are valid dims if its operands are."""


class AffineLoop(ir.Operation):
    """The base of the loops whose variables are valid dims."""

    @property
    def induction_variables(self) -> list[ir.Value]:
        raise NotImplementedError


def _scope_of(block: ir.Block | None) -> ir.Region | None:
    """The region of the nearest affine scope round a block."""
    while block and (holder := block.parent_op):
        if AffineScope in holder.traits:
            return block.parent
        block = holder.parent
    return None


def _is_top_level(value: ir.Value) -> bool:
    holder = value.block.parent_op if value.block else None
    return holder is not None and AffineScope in holder.traits


def _measured(op: ir.Operation) -> ir.Value | None:
    """The shaped value that a dim op asks about."""
    return op.operands[0] if op.name.endswith(".dim") and len(op.operands) == 2 else None


class Validity:
    """Answers for the ops of one block. It remembers them, so it must not outlive a change to the IR."""

    def __init__(self, block: ir.Block | None) -> None:
        self.scopes: list[ir.Region] = []
        region = _scope_of(block)
        while region and (holder := region.parent):
            self.scopes.append(region)
            region = None if IsolatedFromAbove in holder.traits or not holder.parent else holder.parent.parent
        self._symbols: dict[ir.Value, bool] = {}
        self._dims: dict[ir.Value, bool] = {}

    def is_symbol(self, value: ir.Value) -> bool:
        if value not in self._symbols:
            self._symbols[value] = False  # values of a graph region may depend on themselves
            self._symbols[value] = value.type is ir.index and self._is_fixed(value)
        return self._symbols[value]

    def _is_fixed(self, value: ir.Value) -> bool:
        op = value.owner
        if value.block and value.block.parent in self.scopes:
            return True
        if isinstance(op, ir.Block):
            return False
        if ConstantLike in op.traits or (is_pure(op) and all(map(self.is_symbol, op.operands))):
            return True
        shaped = _measured(op)
        return shaped is not None and (_is_top_level(shaped) or self._has_fixed_size(shaped, op.operands[1]))

    def _has_fixed_size(self, shaped: ir.Value, dimension: ir.Value) -> bool:
        """The memref ops go by name here, since that dialect imports this one."""
        position = constant_int(dimension)
        while isinstance(op := shaped.owner, ir.Operation) and op.name == "memref.cast":
            shaped = op.operands[0]
        shape = getattr(shaped.type, "shape", ())
        if position is None or not 0 <= position < len(shape) or isinstance(op, ir.Block):
            return False
        if op.name not in ("memref.alloc", "memref.view", "memref.subview"):
            return False
        sizes = [op.operands[number] for number in op.definition.span(op, "dynamic_sizes")]
        return shape[position] != ir.DYNAMIC or self.is_symbol(sizes[shape[:position].count(ir.DYNAMIC)])

    def is_dim(self, value: ir.Value) -> bool:
        if value not in self._dims:
            self._dims[value] = False
            self._dims[value] = value.type is ir.index and (self._varies_affinely(value) or self.is_symbol(value))
        return self._dims[value]

    def _varies_affinely(self, value: ir.Value) -> bool:
        op = value.owner
        if isinstance(op, ir.Operation):
            return KeepsDims in op.traits and all(map(self.is_dim, op.operands))
        loop = op.parent_op
        return isinstance(loop, AffineLoop) and value in loop.induction_variables

    def is_only_dim(self, value: ir.Value) -> bool:
        """Whether even `affine.apply`, which takes any other index, refuses the value as a symbol."""
        return self.is_dim(value) and not self.is_symbol(value)


def verify_inputs(op: ir.Operation, of: Inputs, operands: Sequence[ir.Value]) -> None:
    verify_input_count(op, of, operands)
    validity = Validity(op.parent)
    for position, value in enumerate(operands):
        if position < of.dims and not validity.is_dim(value):
            raise op.error(
                "operand cannot be used as a dimension id: it is not an affine function of loops and symbols"
            )
        if position >= of.dims and not validity.is_symbol(value):
            raise op.error("operand cannot be used as a symbol: it may vary within the affine scope")
