"""The steps that pad, pack, respell or vectorise one op."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from tierce import ir
from tierce.ir import Operation
from tierce.rewrite import Builder
from tierce_linalg.dialects import linalg
from tierce_linalg.transforms import decompose as decompositions
from tierce_linalg.transforms import generalize as generalization
from tierce_linalg.transforms import schedule as steps
from tierce_linalg.transforms import specialize as specialization
from tierce_linalg.transforms import vectorize as vectorization
from tierce_linalg.transforms.decompose.relayout import LoweredPack, LoweredUnPack
from tierce_linalg.transforms.to_loops import lower_to_loops
from tierce_linalg.transforms.vectorize.structured import StructuredVectorizer
from tierce_std.dialects.mixed import Size
from tierce_tensor.dialects import bufferization, tensor
from tierce_transform.schedule.rewrites import apply_patterns
from tierce_transform.schedule.targets import expect, expect_isolated, rewriter_at
from tierce_transform.transforms.guards import check_vector_sizes


def interchange(op: Operation, permutation: Sequence[int]) -> Operation:
    """Make loop `permutation[i]` the i-th."""
    return steps.interchange(expect(op, linalg.Structured), permutation, rewriter_at(op)) if permutation else op


class Padded(NamedTuple):
    op: Operation
    pads: list[tensor.Pad]
    copies: list[Operation]


def pad(
    op: Operation,
    loops: Sequence[int],
    *,
    multiples: Sequence[int] = (),
    values: Sequence[ir.Attribute | float] = (),
    nofold: Sequence[bool] = (),
    to_bounds: bool = True,
    copy_back: str | None = None,
) -> Padded:
    """Extend `loops` to their static bounds, rounded up to `multiples`, padding each operand with its value or 0.

    Without `to_bounds` their own ranges are rounded up. `copy_back` may name the op that puts each result in its old
    init: "linalg.copy" or "bufferization.materialize_in_destination".
    """
    if copy_back not in (None, linalg.Copy.name, bufferization.MaterializeInDestination.name):
        raise op.error(f"cannot have its results copied back by '{copy_back}'")
    old, b = expect(op, linalg.Structured), rewriter_at(op)
    inits = list(old.inits)
    padded = steps.pad(old, loops, b, multiples=multiples, values=values, nofold=nofold, to_bounds=to_bounds)
    copies = [_copy_back(b, copy_back, *pair) for pair in zip(padded.results, inits, strict=True)] if copy_back else []
    return Padded(padded.op, padded.pads, copies)


def _copy_back(b: Builder, name: str, value: ir.Value, init: ir.Value) -> Operation:
    users = set(value.users)
    copy: Operation
    if name == linalg.Copy.name:
        copy = linalg.Copy.build(value, init)
    else:
        copy = bufferization.MaterializeInDestination(value, init, output=init.type)
    value.replace_uses(b.insert(copy).result, users.__contains__)
    return copy


def pack(op: Operation, sizes: Sequence[Size]) -> steps.Packed:
    """Split each loop whose size is not 0 in two, and pack the operands to match."""
    return steps.pack(expect(op, linalg.Structured), sizes, rewriter_at(op))


def lower_pack(op: Operation) -> LoweredPack:
    """Replace a pack with a pad, an expand_shape and a transpose."""
    return decompositions.lower_pack(expect(op, linalg.Pack), rewriter_at(op))


def lower_unpack(op: Operation) -> LoweredUnPack:
    """Replace an unpack with a transpose, a collapse_shape and a slice."""
    return decompositions.lower_unpack(expect(op, linalg.UnPack), rewriter_at(op))


def promote(
    op: Operation,
    operands: Sequence[int] | None = None,
    *,
    alignment: int | None = None,
    memory_space: ir.Attribute | None = None,
    on_stack: bool = False,
) -> Operation:
    """Have an op on memrefs work on dense copies of its subviews, or of those among `operands`."""
    target, b = expect(op, linalg.Structured), rewriter_at(op)
    steps.promote(target, operands, b, alignment=alignment, memory_space=memory_space, on_stack=on_stack)
    return op


def generalize(op: Operation) -> linalg.Generic:
    """Replace a named op with a generic."""
    return generalization.generalize(expect(op, linalg.Structured), rewriter_at(op))


def specialize(op: Operation) -> Operation:
    """Replace a generic with the named op that means the same."""
    old = expect(op, linalg.Structured)
    return specialization.specialize(old, rewriter_at(op)) if isinstance(old, linalg.Generic) else op


def decompose(op: Operation) -> Operation:
    """Drop the loops of size 1 from a convolution or pooling."""
    return steps.drop_unit_window(expect(op, linalg.Structured), rewriter_at(op))


def decompose_interface(op: Operation) -> Operation:
    """Spell a softmax in structured ops, and give the last."""
    return decompositions.decompose_softmax(expect(op, linalg.Softmax), rewriter_at(op))[-1]


def rewrite_in_destination_passing_style(op: Operation) -> Operation:
    """Replace a `tensor.pad` or `tensor.generate` with ops that write into a new tensor, and give the last."""
    b = rewriter_at(op)
    if isinstance(op, tensor.Pad):
        decompositions.decompose_pad(op, b)
    else:
        decompositions.decompose_generate(expect(op, tensor.Generate), b)
    assert b.anchor is not None and b.anchor.previous is not None
    return b.anchor.previous


def vectorize(op: Operation, sizes: Sequence[int] = (), *, checked: bool = True) -> Sequence[ir.Value]:
    """Rewrite an op on vectors of `sizes`, by default its static sizes, and give its new results.

    If `checked`, a dynamic size that exceeds its vector's is an error at run time.
    """
    b = rewriter_at(op)
    if checked:
        check_vector_sizes(op, sizes)
    return vectorization.vectorize(op, b, sizes)


def vectorize_children(
    root: Operation,
    *,
    padding: bool = False,
    contract: bool = True,
    fold_extensions: bool = False,
    order_transfers: bool = True,
) -> None:
    """Vectorise each structured op of static sizes inside `root`, and with `padding` each pad, and tidy up.

    `contract` makes contractions of sums of products, and `fold_extensions` has those widen their own operands.
    `order_transfers` spells a transfer that permutes as a transfer and a transpose.
    """
    expect_isolated(root)
    for op in root.walk():
        if op.parent is None or vectorization.why_not_vectorizable(op):
            continue
        if isinstance(op, linalg.Structured):
            StructuredVectorizer(contract).replace(op, rewriter_at(op))
        elif padding and isinstance(op, tensor.Pad):
            vectorize(op)
    wanted = {
        "vector.reduction_to_contract": contract,
        "vector.fold_arith_extension": fold_extensions,
        "vector.transfer_permutation_patterns": order_transfers,
        "tensor.fold_tensor_subset_ops": True,
    }
    apply_patterns(root, *(name for name, is_wanted in wanted.items() if is_wanted))


def convert_to_loops(op: Operation) -> list[Operation]:
    """Replace a structured op on memrefs with `scf.for` loops, and give those, outermost first."""
    return lower_to_loops(expect(op, linalg.Structured), rewriter_at(op))
