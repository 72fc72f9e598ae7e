"""How calls work on buffers: by the `Convention` that their callee got when it was bufferized."""

from __future__ import annotations

from tierce_std.dialects import func
from tierce_tensor.dialects.destination import is_tensor
from tierce_tensor.transforms.bufferizable import rule
from tierce_tensor.transforms.bufferize.places import Buffer, Place, Reshaped, Root
from tierce_tensor.transforms.bufferize.state import State


@rule(func.CallIndirect)
def _call_indirect(op: func.CallIndirect, state: State) -> None:
    state.keep_on_tensors(op)


@rule(func.Call)
def _call(op: func.Call, state: State) -> None:
    if (convention := state.context.conventions.get(op.callee)) is None:
        state.keep_on_tensors(op)
        return
    passed: dict[int, Buffer] = {}
    for position, value in enumerate(op.operands):
        if is_tensor(value):
            type = convention.inputs[position]
            in_place = position in convention.written
            passed[position] = state.conform(state.write(op, position) if in_place else state.read(value), type)
    op.set_operands([passed[i].memref if i in passed else value for i, value in enumerate(op.operands)])
    for result in list(filter(is_tensor, op.results)):
        value = state.rebind(result, convention.results[result.index])
        if convention.external:  # it may be any part of an argument
            step = Reshaped(None, value)
            inside = (Place(root, (*path, step)) for buffer in passed.values() for root, path in buffer.places)
            state.bind(result, Buffer(value, (Place(Root(None)), *inside)))
        elif (argument := convention.returned[result.index]) is None:
            state.bind(result, state.writable(value, fresh=True))
        else:
            same = passed[argument]
            state.bind(result, same if same.memref.type is value.type else Buffer(value, same.places))
