"""How constants, selections and the ops of the bufferization dialect work on buffers."""

from __future__ import annotations

from tierce import ir
from tierce.dialect import Terminator
from tierce_std.dialects import arith, memref
from tierce_tensor.dialects import bufferization
from tierce_tensor.transforms.bufferizable import reads_for_result, reads_nothing, rule
from tierce_tensor.transforms.bufferize import memory
from tierce_tensor.transforms.bufferize.state import State, Uniform

_LARGEST_SPLAT_GLOBAL = 1 << 16


@rule(arith.Constant)
def _constant(op: arith.Constant, state: State) -> None:
    element = ir.uniform_scalar(op.value)
    fills = element and (state.context.fills_splats or op.result.type.size > _LARGEST_SPLAT_GLOBAL)
    if element and fills and not ir.has_sign(element.type):  # arith has no scalar constants with a sign
        state.uniform[op.result] = Uniform(op.result.type.shape, element)
    else:
        state.replace(op, state.read_only(state.context.globals.get(state.b, op.value, op)))


@rule(arith.Select, reads=reads_for_result)
def _select(op: arith.Select, state: State) -> None:
    if op.condition.type is not ir.i1:
        state.rewrite_unknown(op)
        return
    choices = [state.pass_on(value) for value in op.operands[1:]]
    type = memory.common_type([choice.memref.type for choice in choices])
    chosen = state.b(arith.Select(op.condition, *(state.conform(choice, type).memref for choice in choices)))
    state.replace(op, state.merge(chosen, choices))


@rule(bufferization.AllocTensor)
def _allocate(op: bufferization.AllocTensor, state: State) -> None:
    if op.copy:
        state.replace(op, state.duplicate(state.read(op.copy), space=op.memory_space))
    else:
        state.replace(op, state.allocate(op.result.type, op.sizes, op.memory_space))


@rule(bufferization.DeallocTensor, reads=reads_nothing)
def _deallocate(op: bufferization.DeallocTensor, state: State) -> None:
    # Other tensors may share the buffer, so freeing it is left to the deallocation pass.
    op.erase()


@rule(bufferization.ToTensor)
def _to_tensor(op: bufferization.ToTensor, state: State) -> None:
    made = op.buffer.owner
    is_kept = any(isinstance(user, memref.Dealloc) or Terminator in user.traits for user in op.buffer.users)
    is_own = op.restrict and isinstance(made, memref.Alloc) and made.parent is op.parent and not is_kept
    buffer = state.writable(op.buffer, fresh=is_own) if op.writable else state.read_only(op.buffer)
    strided = not isinstance(op.buffer.type, ir.MemRefType) or op.buffer.type.strided()
    # Without `restrict`, other code may change the memref while the tensor is still needed.
    state.replace(op, buffer if op.restrict and strided else state.duplicate(buffer))


@rule(bufferization.ToBuffer)
def _to_buffer(op: bufferization.ToBuffer, state: State) -> None:
    buffer = state.read(op.tensor) if op.read_only else state.write(op, 0)
    buffer = state.conform(buffer, op.result.type)
    buffer.freeze()
    state.replace_result(op, buffer.memref)


@rule(bufferization.MaterializeInDestination, reads=lambda op, position, liveness: position == 0)
def _materialize(op: bufferization.MaterializeInDestination, state: State) -> None:
    if op.results:
        source, target = state.buffers.get(op.source), state.buffers.get(op.dest)
        if not (source and target and source.is_same(target)):
            target = state.write(op, 1, unaffected=[0])
            state.copy_all([(op.source, target)])
        state.replace(op, target)
        return
    if (source_memref := state.read(op.source).memref) is not op.dest:
        state.b.insert(memref.Copy(source_memref, op.dest))
    op.erase()
