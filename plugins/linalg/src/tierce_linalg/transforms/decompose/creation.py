"""Spells the tensor ops that make a new tensor as fills, generics and insertions, which have destinations."""

from __future__ import annotations

from tierce import ir
from tierce.effects import is_pure
from tierce.rewrite import Builder, Rewriter
from tierce_linalg.dialects import linalg
from tierce_linalg.transforms.building import generic, in_place_of
from tierce_std.dialects import arith, indexing, scf
from tierce_std.dialects.mixed import Size, as_value, static_shape
from tierce_tensor.dialects import tensor


def _generated(op: tensor.Generate | tensor.Pad, b: Rewriter) -> ir.Value:
    """The op's body at every position of its result."""
    block, init = op.body.block, tensor.empty_like(b, op.result)
    (element,) = block.terminator.operands
    if element.block is not block and block.first is block.last:
        return b.insert(linalg.Fill.build(element, init)).result

    def body(_: ir.Value) -> ir.Value:
        position = [b.insert(linalg.Index(each.index)).result if each.users else each for each in block.arguments]
        return b.inline_body(block, position)[0]

    return generic(b, [], init, [ir.AffineMap.identity(init.type.rank)], body).result


def decompose_generate(op: tensor.Generate, rewriter: Rewriter) -> None:
    rewriter.replace(op, _generated(op, in_place_of(op, rewriter)))


def decompose_splat(op: tensor.Splat, rewriter: Rewriter) -> None:
    b = in_place_of(op, rewriter)
    rewriter.replace(op, linalg.Fill.build(op.input, tensor.empty_like(b, op.result)))


def decompose_pad(op: tensor.Pad, rewriter: Rewriter) -> None:
    """Fill a tensor of the padded size, and insert the source."""
    b = in_place_of(op, rewriter)
    if (value := op.padding_value) and value.block is op.body.block:
        assert isinstance(value.owner, ir.Operation)
        value.owner.move_before(op)
    if all(is_pure(inner) for inner in op.body.block.ops):
        rewriter.replace(op, _insert(b, op.source, _generated(op, b), op.low))
    else:
        rewriter.replace(op, _chosen_by_position(op, b))


def _chosen_by_position(op: tensor.Pad, b: Rewriter) -> ir.Value:
    """For a body that may fault where the source lies, such as one that mirrors it."""
    init, sizes = tensor.empty_like(b, op.result), indexing.sizes_of(b, op.source)

    def body(element: ir.Value) -> ir.Value:
        position = [b.insert(linalg.Index(loop)).result for loop in range(len(sizes))]
        inner = [b(arith.SubI(at, as_value(b, low))) for at, low in zip(position, op.low, strict=True)]
        inside = arith.constant(b, 1, ir.i1)
        for at, size in zip(inner, sizes, strict=True):
            inside = b(arith.AndI(inside, b(arith.CmpI(at, as_value(b, size), "ult"))))
        branch = b.insert(scf.If.build(inside, [element.type]))
        with b.at(branch.then_region.block):
            b.insert(scf.Yield([b(tensor.Extract(op.source, inner))]))
        with b.at(branch.else_region.block):
            b.insert(scf.Yield(b.inline_body(op.body.block, position)))
        return branch.result

    return generic(b, [], init, [ir.AffineMap.identity(len(sizes))], body).result


def _insert(b: Builder, source: ir.Value, dest: ir.Value, offsets: list[Size]) -> ir.Value:
    sizes = indexing.sizes_of(b, source)
    if 0 in sizes:
        return dest
    static = static_shape(sizes)
    return b(tensor.InsertSlice.build(tensor.cast(b, source, source.type.with_shape(static)), dest, offsets, sizes))


def decompose_concat(op: tensor.Concat, rewriter: Rewriter) -> None:
    """Insert each input into one new tensor."""
    b = in_place_of(op, rewriter)
    whole = tensor.empty_like(b, op.result)
    offsets: list[Size] = [0] * whole.type.rank
    for number, part in enumerate(op.inputs, 1):
        whole = _insert(b, part, whole, offsets)
        if number < len(op.inputs):
            offsets[op.dim] = indexing.total(b, offsets[op.dim], indexing.dim(b, part, op.dim))
    rewriter.replace(op, whole)
