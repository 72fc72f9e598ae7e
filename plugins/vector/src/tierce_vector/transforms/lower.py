"""`lower-vector`, from the whole dialect to ops on 1-D vectors, and upstream's passes that each do a part of that.

What is left of n-D vectors is values: constants, block arguments, elementwise ops, and extracts and inserts on them.
"""

import math
from collections.abc import Callable, Iterable, Sequence

from tierce import ir, limits
from tierce.dialect import Elementwise, IsolatedFromAbove
from tierce.pipeline import ignores
from tierce.rewrite import Pattern, apply_patterns
from tierce_std.dialects import memref
from tierce_vector.dialects import vector
from tierce_vector.transforms.lowering.bits import BITCASTS, straddles
from tierce_vector.transforms.lowering.masks import MASKS
from tierce_vector.transforms.lowering.memory import MEMORY, is_contiguous
from tierce_vector.transforms.lowering.printing import PRINTS
from tierce_vector.transforms.lowering.reductions import CONTRACTIONS, REDUCTIONS, SCANS
from tierce_vector.transforms.lowering.rows import is_scalable
from tierce_vector.transforms.lowering.shapes import (
    BROADCASTS,
    ELEMENTS,
    ELEMENTWISE,
    POSITIONS,
    RESHAPES,
    ROWWISE,
    SHUFFLES,
    SLICES,
    TRANSPOSES,
)
from tierce_vector.transforms.lowering.transfers import TRANSFERS

_ALL_PATTERNS = [
    *POSITIONS, *MASKS, *CONTRACTIONS, *REDUCTIONS, *SCANS, *TRANSFERS, *MEMORY, *PRINTS,
    *BROADCASTS, *RESHAPES, *TRANSPOSES, *SLICES, *SHUFFLES, *ELEMENTS, *ROWWISE, *BITCASTS,
]  # fmt: skip

_ON_ROWS = (
    vector.Access, vector.BitCast, vector.Broadcast, vector.ConstantMask, vector.CreateMask, vector.FMA,
    vector.FromElements, vector.Reduction, vector.Shuffle, vector.Step, vector.ToElements,
)  # fmt: skip
"""The ops that may stay if their vectors have at most one dimension."""


def _is_lowered(op: ir.Operation) -> bool:
    if op.definition.dialect is not vector.dialect:
        return True
    if isinstance(op, vector.Print):
        return not (op.source and isinstance(op.source.type, ir.VectorType))
    if isinstance(op, vector.Extract):
        return not op.wraps_scalar
    if isinstance(op, vector.TypeCast):
        is_accessed = any(isinstance(user, memref.Load | memref.Store) for user in op.result.users)
        return bool(vector.shape_of(op.memref.type.element)) or not is_accessed
    if not isinstance(op, _ON_ROWS) or isinstance(op, vector.Transfer):
        return isinstance(op, vector.Insert | vector.Yield)
    if isinstance(op, vector.Access):
        base = op.base.type
        if not isinstance(base, ir.MemRefType) or isinstance(base.element, ir.VectorType) or not is_contiguous(base):
            return False
    if isinstance(op, vector.Broadcast) and isinstance(op.source.type, ir.VectorType):
        return False
    if isinstance(op, vector.BitCast) and straddles(op):
        return False
    if isinstance(op, vector.Shuffle) and (op.v1.type is not op.v2.type or not op.v1.type.rank):
        return False
    return all(len(vector.shape_of(value.type)) <= 1 for value in op.operands + op.results)


def _is_oversized(type: ir.Type) -> bool:
    shape = vector.shape_of(type)
    return math.prod(shape) > limits.VECTOR_ELEMENTS or math.prod(shape[-1:]) > limits.VECTOR_LANES


def _refuse_oversized(ops: Sequence[ir.Operation]) -> None:
    if oversized := set(filter(_is_oversized, {value.type for op in ops for value in op.results})):
        op, type = next((op, value.type) for op in ops for value in op.results if value.type in oversized)
        most = f"{limits.VECTOR_ELEMENTS} elements, and {limits.VECTOR_LANES} in its last dimension"
        raise op.error(f"gives a {type}, but a vector that is lowered may have at most {most}")


def _apply(
    root: ir.Operation, patterns: Iterable[Pattern], wanted: Callable[[ir.Operation], bool]
) -> list[ir.Operation]:
    """Rewrite just the functions that hold a wanted op, and give those."""
    scopes: dict[ir.Operation, None] = {}
    ops = root.walk()
    _refuse_oversized(ops)
    for op in filter(wanted, ops):
        scopes[next((each for each in op.ancestors() if each is root or IsolatedFromAbove in each.traits), root)] = None
    for scope in scopes:
        apply_patterns(scope, patterns)
    return list(scopes)


def _why_left(op: ir.Operation) -> str:
    if is_scalable(op) or isinstance(op, vector.VectorScale):
        return "scalable vectors are not supported"
    if any(isinstance(value.type, ir.TensorType) for value in op.operands):
        return "it works on a tensor; run one-shot-bufferize first"
    return "no pattern applies to it"


def lower_vector(op: ir.Operation, *, unroll_elementwise: bool = False) -> None:
    """`unroll_elementwise` also splits elementwise ops on n-D vectors into one for each row."""

    def wanted(each: ir.Operation) -> bool:
        unrolls = unroll_elementwise and Elementwise in each.traits
        return not _is_lowered(each) or (unrolls and len(vector.shape_of(each.results[0].type)) > 1)

    patterns = [*_ALL_PATTERNS, *ELEMENTWISE] if unroll_elementwise else _ALL_PATTERNS
    for scope in _apply(op, patterns, wanted):
        for left in scope.walk(post_order=True):
            if not _is_lowered(left):
                raise left.error(f"cannot be lowered: {_why_left(left)}")


@ignores("full-unroll")
def convert_vector_to_scf(
    op: ir.Operation, *, target_rank: int = 1, lower_tensors: bool = False, lower_scalable: bool = False
) -> None:
    """Lower transfers on memrefs, always unrolled to loads and stores of rows, and prints of vectors.

    A `target-rank` above 1 keeps the transfers of up to that rank. Transfers on tensors or of scalable vectors stay;
    with `lower-tensors` or `lower-scalable`, one that is above the target rank is an error.
    """

    def is_kept(each: ir.Operation) -> bool:
        return target_rank > 1 and isinstance(each, vector.Transfer) and each.vector_type.rank <= target_rank

    def unless_kept(pattern: Pattern) -> Pattern:
        return Pattern(pattern.roots, lambda each, rewriter: None if is_kept(each) else pattern.apply(each, rewriter))

    patterns = [*POSITIONS, *map(unless_kept, TRANSFERS), *PRINTS]
    for scope in _apply(op, patterns, lambda each: isinstance(each, vector.Transfer | vector.Print)):
        for left in scope.walk(vector.Transfer):
            on_tensor = isinstance(left.base.type, ir.TensorType)
            is_asked_for = (lower_tensors and on_tensor) or (lower_scalable and is_scalable(left))
            if is_asked_for and left.vector_type.rank > target_rank:
                raise left.error(f"cannot be lowered: {_why_left(left)}")


def lower_masks(op: ir.Operation) -> None:
    """Masked reductions and contractions are lowered whole, since no other op takes their masks."""
    _apply(op, [*MASKS, *CONTRACTIONS, *REDUCTIONS], lambda each: isinstance(each, vector.Mask))


@ignores("lowering-strategy")
def lower_multi_reductions(op: ir.Operation) -> None:
    _apply(op, REDUCTIONS, lambda each: isinstance(each, vector.MultiDimReduction))


def lower_scans(op: ir.Operation) -> None:
    _apply(op, SCANS, lambda each: isinstance(each, vector.Scan))
