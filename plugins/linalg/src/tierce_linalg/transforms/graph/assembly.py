"""`linalg-assemble-in-place`: has the producers of a pad or concatenation write straight into its result."""

from __future__ import annotations

from tierce import ir
from tierce.ir import AffineMap, Value
from tierce.rewrite import Rewriter, constant_of
from tierce_linalg.dialects import linalg
from tierce_linalg.transforms import remaking
from tierce_linalg.transforms.analysis import generics
from tierce_linalg.transforms.graph.pieces import Piece, allocate, pieces_of
from tierce_std.dialects import arith
from tierce_tensor.dialects import tensor


def assemble_in_place(op: ir.Operation) -> None:
    """Only the border of a pad is filled. Ops with dynamic sizes are left for `linalg-decompose`."""
    _own_initializers(op)
    for inner in op.walk():
        if pieces := pieces_of(inner):
            _assemble(inner, pieces)


def _own_initializers(op: ir.Operation) -> None:
    """Give each generic a copy, just before it, of the fill or broadcast that it starts from."""
    for inner in op.walk(linalg.Generic):
        for position, init in enumerate(inner.inits, len(inner.inputs)):
            source = init.owner
            if isinstance(init.type, ir.TensorType) and (scalar := ir.uniform_scalar(constant_of(init))):
                b = Rewriter.ahead_of(inner)
                inner.set_operand(position, remaking.fill(b, b(arith.Constant(scalar)), tensor.empty_like(b, init)))
            if not generics.only_moves(source):
                continue
            if len(init.users) == 1 and source.parent is inner.parent:
                source.move_before(inner)
            elif isinstance(source.inits[0].owner, tensor.Empty):
                inner.set_operand(position, Rewriter.ahead_of(inner).clone(source).result)


def _assemble(op: ir.Operation, pieces: list[Piece]) -> None:
    rewriter, count = Rewriter.ahead_of(op), len(op.operands)
    whole = _join(op, pieces[:count], rewriter)
    for value, offsets, sizes, strides in pieces[count:]:
        part = remaking.fill(rewriter, value, rewriter(tensor.ExtractSlice.build(whole, offsets, sizes, strides)))
        whole = rewriter(tensor.InsertSlice.build(part, whole, offsets, sizes, strides))
    # Those who read a pad's source later can read it where it lies, so that it needs no buffer of its own.
    if isinstance(op, tensor.Pad) and _first_writer(op.source, op) and len(op.source.users) > 2:
        inner = rewriter(tensor.ExtractSlice.build(whole, op.static_low, op.source.type.shape))
        op.source.replace_uses(inner, lambda user: _comes_after(user, op))
    rewriter.replace(op, whole)


def _comes_after(user: ir.Operation, op: ir.Operation) -> bool:
    return user.parent is op.parent and op.is_before(user)


def _first_writer(value: Value, op: ir.Operation) -> linalg.Generic | None:
    """The generic whose unread init is, in the end, where a value is stored; None if it cannot be redirected."""
    writer = value.owner
    while generics.on_tensors(writer) and len(writer.results) == 1 and writer.parent is op.parent:
        if generics.is_elementwise(writer) and not writer.reads(-1):
            return writer
        init = writer.inits[0]
        if len(init.users) > 1 or writer.operands.count(init) > 1:
            return None
        writer = init.owner
    return None


def _join(op: ir.Operation, pieces: list[Piece], rewriter: Rewriter) -> Value:
    """A tensor that holds the pieces. Each is put in as soon as it is made, so those made in place go first."""
    assert op.parent is not None
    type = op.result.type
    place = {each: number for number, each in enumerate(op.parent.ops)}
    writers = {value: _first_writer(value, op) for value in op.operands if op.operands.count(value) == 1}
    whole, done = None, -1
    for value, offsets, _, _ in sorted(pieces, key=lambda piece: place.get(writers.get(piece.value) or op, 0)):
        writer = writers.get(value)
        if writer and place[writer] <= done:  # it starts before the last piece is in
            writer = None
        with rewriter.before(writer or op):
            whole = whole or allocate(rewriter, type)
            part = rewriter.insert(tensor.ExtractSlice.build(whole, offsets, value.type.shape)).result
            if writer:
                writer.set_operand(len(writer.inputs), part)
            else:
                value = remaking.copy(rewriter, value, part, *[AffineMap.identity(type.rank)] * 2).result
        assert isinstance(value.owner, ir.Operation)
        done = place.get(value.owner, len(place))
        with rewriter.after(value.owner):
            whole = rewriter.insert(tensor.InsertSlice.build(value, whole, offsets, value.type.shape)).result
    assert whole is not None
    return whole
