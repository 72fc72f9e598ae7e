"""Folds and canonical forms of the index dialect, which are those of the arith ops that compute the same."""

from __future__ import annotations

from functools import partial

from tierce import ir
from tierce.dialect import Commutative
from tierce.interfaces import Canonicalize, Fold
from tierce_std.dialects import index
from tierce_std.dialects.arith.cast_folds import fold_resize
from tierce_std.dialects.arith.evaluation import signed, unsigned
from tierce_std.dialects.arith.integer_folds import fold_binary, fold_comparison
from tierce_std.dialects.arith.patterns import merge_constants, move_constant_right

for _kind, _equivalent in index.ARITH_EQUIVALENTS.items():
    if issubclass(_kind, index.Binary):
        Fold.register(_kind)(partial(fold_binary, _equivalent))
    if Commutative in _kind.traits:
        Canonicalize.register(_kind)(move_constant_right)
        Canonicalize.register(_kind)(merge_constants)

Fold.register(index.CastS)(partial(fold_resize, read=signed))
Fold.register(index.CastU)(partial(fold_resize, read=unsigned))
Fold.register(index.Cmp)(lambda op, constants: fold_comparison(op.pred, op, constants))
Fold.register(index.SizeOf)(lambda op, _: ir.IntegerAttr(ir.index.width, ir.index))
