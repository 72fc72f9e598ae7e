"""Makes an scf.for carry the part of a tensor or memref that every iteration reads and writes back."""

from __future__ import annotations

from tierce import ir
from tierce.effects import effects_of
from tierce.passes.licm import hoist_from
from tierce_std.dialects import indexing, memref, scf
from tierce_tensor.dialects import tensor
from tierce_vector.dialects import vector


def _runs(loop: scf.For) -> bool:
    """Otherwise an access ahead of the loop would be one that the program never made."""
    lower, upper = indexing.bounds(loop.lower_bound)[1], indexing.bounds(loop.upper_bound)[0]
    return lower is not None and upper is not None and lower < upper and not loop.unsigned_cmp


def _is_pair(loop: scf.For, read: ir.Operation, write: ir.Operation) -> bool:
    """Whether two ops of the body read and then write the same elements in every iteration."""
    if not (read.parent is write.parent is loop.body.block and read.is_before(write)):
        return False
    if any(loop.defines(value) for value in read.operands[1:]):
        return False
    if isinstance(read, tensor.ExtractSlice) and isinstance(write, tensor.InsertSlice):
        same_box = (read.offsets, read.sizes, read.strides) == (write.offsets, write.sizes, write.strides)
        return same_box and read.result.type is write.source.type
    return (
        isinstance(read, vector.TransferRead)
        and isinstance(write, vector.TransferWrite)
        # Lanes that are not stored would come back as padding.
        and all(read.in_bounds + write.in_bounds)
        and not (read.mask or write.mask)
        and (read.base, read.indices, read.permutation_map) == (write.base, write.indices, write.permutation_map)
        and read.result.type is write.value.type
    )


def _carry(loop: scf.For, read: ir.Operation, write: ir.Operation) -> None:
    """Move the read ahead of the loop and the write after it."""
    block, type = loop.body.block, read.result.type
    read.move_before(loop)
    read.result.replace_uses(block.add_argument(type))
    loop.init_args = [*loop.init_args, read.result]
    loop.results += (ir.Value(type, loop, len(loop.results)),)
    block.terminator.set_operands([*loop.yielded, write.operands[0]])
    write.move_after(loop)
    write.set_operand(0, loop.results[-1])


def _only_accesses(loop: scf.For, position: int) -> tuple[ir.Operation, ir.Operation] | None:
    """The read and the write of a carried tensor, if there are no others and the written one is only yielded."""
    argument, written = loop.iter_args[position], loop.yielded[position]
    write, uses = written.owner, argument.uses()
    if not isinstance(write, ir.Operation) or len(written.uses()) != 1 or len(uses) != 2 or (write, 1) not in uses:
        return None
    return next(((user, write) for user, _ in uses if user is not write), None)


def hoist_subsets(loop: scf.For) -> None:
    """On the tensors that the loop carries."""
    hoist_from(loop)
    position = 0
    while _runs(loop) and position < len(loop.results):  # a part that is now carried may have parts of its own
        if (accesses := _only_accesses(loop, position)) and _is_pair(loop, *accesses):
            read, write = accesses
            loop.body.block.terminator.set_operand(position, loop.iter_args[position])
            read.set_operand(0, loop.init_args[position])
            _carry(loop, read, write)
            loop.results[position].replace_uses(write.result)
            write.set_operand(1, loop.results[position])
        position += 1


def _may_touch(op: ir.Operation, buffer: ir.Value) -> bool:
    effects = effects_of(op)
    return effects is None or any(
        kind != "allocate" and (value is None or memref.may_alias(value, buffer)) for kind, value in effects
    )


def hoist_transfers(loop: scf.For) -> None:
    """On memrefs that nothing else in the loop may touch."""
    hoist_from(loop)
    for read in loop.body.block.ops if _runs(loop) else ():
        if isinstance(read, vector.TransferRead) and isinstance(read.base.type, ir.MemRefType):
            others = [op for op in loop.body.block.ops[:-1] if op is not read and _may_touch(op, read.base)]
            if len(others) == 1 and not loop.defines(read.base) and _is_pair(loop, read, others[0]):
                _carry(loop, read, others[0])
