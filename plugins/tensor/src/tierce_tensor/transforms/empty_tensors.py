"""Empty tensors: lets what is computed into one, and then inserted, be computed straight into its destination."""

from __future__ import annotations

from tierce import ir
from tierce.effects import effects_of, is_pure
from tierce.rewrite import Builder
from tierce_std.dialects import scf
from tierce_tensor.dialects import bufferization, tensor
from tierce_tensor.dialects.destination import tied_positions
from tierce_tensor.transforms.empty_buffers import pin_destinations

# How long a chain of ops is moved up, at most, to make a destination exist in time.
_MOST_MOVED = 6


def eliminate_empty_tensors(op: ir.Operation) -> None:
    """Replace each `tensor.empty` that ends up inserted into a tensor with the slice that it is inserted into."""
    # Outer insertions come first, so that those that feed them find their destinations replaced already.
    for insertion in reversed(op.walk(tensor.SliceInsertion)):
        _eliminate(insertion)
    for materialization in op.walk(bufferization.MaterializeInDestination):
        if materialization.results and (use := _empty_behind(materialization, materialization.parent)):
            user, position = use
            if user.operands[position].type is materialization.dest.type and _provide([materialization.dest], user):
                user.set_operand(position, materialization.dest)
    pin_destinations(op)
    for empty in op.walk(tensor.Empty):
        if not empty.result.users:
            empty.erase()


def _init_position(value: ir.Value) -> int | None:
    """The position of the operand that a result is an updated version of."""
    op = value.owner
    if isinstance(op, scf.For | scf.Forall):
        return len(op.operands) - len(op.results) + value.index
    positions = tied_positions(op) if isinstance(op, ir.Operation) else []
    return positions[value.index] if positions else None


def _empty_behind(consumer: ir.Operation, block: ir.Block | None) -> tuple[ir.Operation, int] | None:
    """The use of an empty tensor that ops of one block update until it is the consumer's first operand."""
    value = consumer.operands[0]
    while value.block is block and (position := _init_position(value)) is not None:
        if sum(not isinstance(user, tensor.Dim | tensor.ExtractSlice) for user in value.users) > 1:
            return None
        op = value.owner
        assert isinstance(op, ir.Operation)
        value = op.operands[position]
        if isinstance(value.owner, tensor.Empty):
            return op, position
    return None


def _is_later(value: ir.Value, anchor: ir.Operation) -> bool:
    op = value.owner
    return isinstance(op, ir.Operation) and op.parent is anchor.parent and not op.is_before(anchor)


def _provide(values: list[ir.Value], anchor: ir.Operation) -> bool:
    """Make values exist before an op of the same block by moving up what defines them, if that can be done."""
    moved: dict[ir.Operation, None] = {}

    def can_move(value: ir.Value, depth: int) -> bool:
        op = value.owner
        if not _is_later(value, anchor) or op in moved:
            return True
        assert isinstance(op, ir.Operation)
        if op is anchor or depth > _MOST_MOVED or effects_of(op) != []:
            return False
        # An op that can fault may rely on a check that it would overtake.
        harmless = is_pure(op) or not any(effects_of(each) != [] for each in _between(anchor, op))
        if not (harmless and all(can_move(each, depth + 1) for each in (*op.operands, *op.captures()))):
            return False
        moved[op] = None
        return True

    if not all(can_move(value, 0) for value in values):
        return False
    for op in moved:
        op.move_before(anchor)
    return True


def _between(first: ir.Operation, last: ir.Operation) -> list[ir.Operation]:
    found, op = [], first
    while op is not last:
        found.append(op)
        assert op.next is not None
        op = op.next
    return found


def _eliminate(insertion: tensor.SliceInsertion) -> None:
    if (use := _empty_behind(insertion, insertion.anchor.parent)) is None:
        return
    (user, position), dest = use, insertion.dest
    while isinstance(earlier := dest.owner, tensor.InsertSlice) and _is_later(dest, user):
        dest = earlier.dest
    if _provide([dest, *insertion.operands[2:]], user):
        box = insertion.offsets, insertion.sizes, insertion.strides
        piece = tensor.ExtractSlice.build(dest, *box, insertion.source.type)
        user.set_operand(position, Builder.ahead_of(user).insert(piece).result)
