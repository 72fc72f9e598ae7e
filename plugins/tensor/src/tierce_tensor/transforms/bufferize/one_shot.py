"""The pass `one-shot-bufferize`, which takes a module function by function, callees before their callers.

A bufferized function returns, for each tensor, either one of its arguments or an allocation that the caller then
owns. A protected one writes no argument and returns only such allocations.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Literal, NamedTuple

from tierce import ir
from tierce.dialect import AnyTensor, SymbolTable
from tierce.ir.dominance import reverse_post_order
from tierce.ir.symbols import is_public
from tierce.pipeline import ignores
from tierce_std.dialects import func
from tierce_tensor.dialects.bufferization import ACCESS
from tierce_tensor.dialects.destination import is_tensor
from tierce_tensor.transforms.bufferize import memory
from tierce_tensor.transforms.bufferize.context import Context, Convention, Globals
from tierce_tensor.transforms.bufferize.places import Buffer
from tierce_tensor.transforms.bufferize.state import State
from tierce_tensor.transforms.empty_buffers import pin_destinations

Layouts = Literal["infer-layout-map", "identity-layout-map", "fully-dynamic-layout-map"]


@ignores("analysis-heuristic analysis-fuzzer-seed check-parallel-regions allow-return-allocs-from-loops")
def one_shot_bufferize(
    op: ir.Operation,
    *,
    bufferize_function_boundaries: bool = False,
    function_boundary_type_conversion: Layouts = "infer-layout-map",
    protect_arguments: bool = False,
    allow_unknown_ops: bool = False,
    copy_before_write: bool = False,
    unknown_type_conversion: Layouts = "fully-dynamic-layout-map",
    dialect_filter: Sequence[str] = (),
) -> None:
    """Replace tensors with memrefs.

    With `protect-arguments`, a public function takes identity layouts, writes only the arguments marked
    `bufferization.writable = true`, and returns distinct new allocations. It implies function boundaries.
    `unknown-type-conversion` gives the layout of the buffers of tensors that stay tensors.
    `dialect-filter` leaves the ops of all other dialects on tensors. Loops may always yield new buffers.
    """
    tables = [each for each in op.walk() if SymbolTable in each.traits] if SymbolTable in op.traits else [op]
    for root in tables:
        context = Context(
            globals=Globals(root),
            allow_unknown_ops=allow_unknown_ops or bool(dialect_filter),
            always_copy=copy_before_write,
            assumes_identity_layouts=unknown_type_conversion == "identity-layout-map",
            fills_splats=protect_arguments,
            dialects=dialect_filter,
        )
        has_boundaries = bufferize_function_boundaries or protect_arguments
        layouts = function_boundary_type_conversion if has_boundaries else None
        _bufferize_members(root, context, layouts, protect_arguments)


class _Boundary(NamedTuple):
    """How a function's signature is converted."""

    layouts: Layouts
    protected: bool
    recursive: bool


def _bufferize_members(root: ir.Operation, context: Context, layouts: Layouts | None, protect_public: bool) -> None:
    """Bufferize one op, or those directly in a symbol table. Without `layouts` all signatures stay on tensors."""
    members = root.regions[0].block.ops if SymbolTable in root.traits else [root]
    order, recursive = _callees_first([member for member in members if isinstance(member, func.Func)])
    address_taken = {each.value for each in root.walk(func.Constant)}
    boundaries = {}
    for function in order:
        if layouts is None or function.sym_name in address_taken:
            continue
        public, is_recursive = protect_public and is_public(function), function in recursive
        boundary = _Boundary("identity-layout-map" if public else layouts, public or is_recursive, is_recursive)
        boundaries[function] = boundary
        if is_recursive:  # a call of it is rewritten before its body is
            context.conventions[function.sym_name] = _plain_convention(function, boundary.layouts)
    for function in order:
        if function not in boundaries:
            _rewrite_body_only(function, context)
        elif function.is_declaration:
            _rewrite_declaration(function, context, boundaries[function].layouts)
        else:
            _rewrite_function(function, context, boundaries[function])
    for member in members:
        if member.regions and not isinstance(member, func.Func) and SymbolTable not in member.traits:
            pin_destinations(member)
            state = State(member, context)
            state.rewrite_regions(member)
            state.finish(member)


def _callees_first(functions: Sequence[func.Func]) -> tuple[list[func.Func], set[func.Func]]:
    """The functions in that order, and those that are called before their turn: the recursive ones."""
    named = {function.sym_name: function for function in functions}
    done: dict[func.Func, bool] = {}
    order, recursive = [], set()
    stack: list[tuple[func.Func | None, Iterator[func.Func]]] = [(None, iter(functions))]
    while stack:
        caller, callees = stack[-1]
        if (callee := next(callees, None)) is None:
            stack.pop()
            if caller:
                done[caller] = True
                order.append(caller)
        elif callee not in done:
            done[callee] = False
            stack.append((callee, (named[call.callee] for call in callee.walk(func.Call) if call.callee in named)))
        elif not done[callee]:
            recursive.add(callee)
    return order, recursive


def _converted(types: Sequence[ir.Type], any_layout: bool) -> tuple[ir.Type, ...]:
    return tuple(memory.buffer_type(type, any_layout) if AnyTensor[type] else type for type in types)


def _plain_convention(function: func.Func, layouts: Layouts) -> Convention:
    """The convention of a function that writes no argument and returns none."""
    inputs = _converted(function.signature.inputs, layouts != "identity-layout-map")
    results = _converted(function.signature.results, layouts == "fully-dynamic-layout-map")
    return Convention(inputs, results, returned=(None,) * len(results))


def _rewrite_declaration(function: func.Func, context: Context, layouts: Layouts) -> None:
    written = set()
    for position, type in enumerate(function.signature.inputs):
        if AnyTensor[type]:
            access = function.argument_attributes(position).get(ACCESS, ir.StringAttr("read-write"))
            function.set_argument_attribute(position, ACCESS, access)
            if "write" in str(access):
                written.add(position)
    inputs, results = (_converted(types, layouts != "identity-layout-map") for types in function.signature.parameters())
    context.conventions[function.sym_name] = Convention(inputs, results, frozenset(written), external=True)
    function.function_type = ir.FunctionType(inputs, results)


def _rewrite_blocks(function: func.Func, state: State) -> Iterator[func.Return]:
    """Rewrite the body, stopping at each return."""
    for block in reverse_post_order(function.body):
        with state.inside(block):
            if block is not function.body.block:
                state.receive(block.arguments)
            state.rewrite_block(block)
            if isinstance(block.last, func.Return):
                yield block.last
    state.finish(function)


def _rewrite_body_only(function: func.Func, context: Context) -> None:
    if function.is_declaration:
        return
    pin_destinations(function)
    state = State(function, context)
    for argument in filter(is_tensor, function.arguments):
        state.adopt(argument)
    for end in _rewrite_blocks(function, state):
        state.keep_on_tensors(end)


def _rewrite_function(function: func.Func, context: Context, boundary: _Boundary) -> None:
    pin_destinations(function)
    state, plain = State(function, context), _plain_convention(function, boundary.layouts)
    arguments = _bind_arguments(function, state, plain, boundary)
    returnable = arguments if not boundary.protected and len(function.body.blocks) == 1 else {}
    results, returned = list(plain.results), list(plain.returned)
    for end in _rewrite_blocks(function, state):
        allocations: list[Buffer] = []
        for position, value in enumerate(end.operands):
            if not is_tensor(value):
                continue
            buffer = state.pass_on(value)
            returned[position] = next((i for i, argument in returnable.items() if argument.is_same(buffer)), None)
            if returned[position] is not None:
                results[position] = buffer.memref.type
            else:
                if not buffer.is_whole_allocation or buffer.overlaps(allocations):
                    buffer = state.fresh(value)
                allocations.append(buffer)
                buffer = state.conform(buffer, results[position])
            end.set_operand(position, buffer.memref)
    written = frozenset(i for i, buffer in arguments.items() if buffer.places[0].root.written)
    context.conventions[function.sym_name] = Convention(plain.inputs, tuple(results), written, tuple(returned))
    function.function_type = ir.FunctionType(plain.inputs, tuple(results))


def _bind_arguments(function: func.Func, state: State, plain: Convention, boundary: _Boundary) -> dict[int, Buffer]:
    """Turn the tensor arguments into memrefs. Gives their buffers by position."""
    buffers = {}
    with state.inside(function.body.block):
        for argument in list(filter(is_tensor, function.arguments)):
            marked = function.argument_attributes(argument.index).get("bufferization.writable")
            allowed = marked is ir.true if boundary.protected else marked is not ir.false
            value = state.rebind(argument, plain.inputs[argument.index])
            buffer = state.writable(value) if allowed and not boundary.recursive else state.read_only(value)
            state.bind(argument, buffer)
            buffers[argument.index] = buffer
    return buffers
