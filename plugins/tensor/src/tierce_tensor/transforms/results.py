"""Passes that stop functions from returning buffers: the caller passes them in, or has them already."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Sequence

from tierce import ir
from tierce.ir.symbols import cached_symbols, is_public, lookup, references
from tierce.rewrite import Rewriter
from tierce_std.dialects import func, memref
from tierce_std.dialects.mixed import Size


def _functions(root: ir.Operation, public_too: bool) -> Iterator[tuple[func.Func, list[func.Call]]]:
    """The functions with bodies that are only ever called, each with its calls."""
    users: dict[ir.Operation | None, list[ir.Operation]] = {}
    with cached_symbols():
        for op in root.walk():
            for name in references(op):
                users.setdefault(lookup(op, name), []).append(op)
    for function in root.walk(func.Func):
        calls = [user for user in users.get(function, ()) if isinstance(user, func.Call)]
        is_own = function is not root and not function.is_declaration and (public_too or not is_public(function))
        if is_own and len(calls) == len(users.get(function, ())):
            yield function, calls


def _returns(function: func.Func) -> list[ir.Operation]:
    return [block.terminator for block in function.body.blocks if isinstance(block.terminator, func.Return)]


def _drop_results(function: func.Func, dropped: Collection[int]) -> None:
    """Stop returning some results, and bring the signature up to date with the arguments too."""
    kept = [i for i in range(len(function.signature.results)) if i not in dropped]
    for end in _returns(function):
        end.set_operands([end.operands[i] for i in kept])
    function.retype(function.signature.results[i] for i in kept)
    if function.res_attrs:
        function.res_attrs = tuple(function.res_attrs[i] for i in kept) or None


def _call_again(call: func.Call, added: list[ir.Value], known: dict[int, ir.Value]) -> None:
    """Replace a call with one that has `added` operands and lacks the results that are `known` without it."""
    b, kept = Rewriter.ahead_of(call), [i for i in range(len(call.results)) if i not in known]
    new = b.insert(func.Call([*call.operands, *added], call.callee, outputs=[call.results[i].type for i in kept]))
    values = known | dict(zip(kept, new.results))
    b.replace(call, [memref.cast(b, values[i], result.type) for i, result in enumerate(call.results)])


def results_to_out_params(
    op: ir.Operation,
    *,
    add_result_attr: bool = False,
    hoist_static_allocs: bool = False,
    hoist_dynamic_allocs: bool = False,
    modify_public_functions: bool = False,
) -> None:
    """The function copies each memref result to a new last argument, which its callers allocate.

    With `hoist-static-allocs` it computes a result that it allocated straight into that argument.
    `hoist-dynamic-allocs` does the same for an allocation whose sizes are arguments of the function.
    """

    def hoists(allocation: memref.Alloc) -> bool:
        return hoist_dynamic_allocs if allocation.dynamic_sizes else hoist_static_allocs

    for function, calls in _functions(op, modify_public_functions):
        types = {i: type for i, type in enumerate(function.signature.results) if isinstance(type, ir.MemRefType)}
        if not types:
            continue
        hoisted = {i: made for i in types if (made := _returned_allocation(function, i)) and hoists(made)}
        sizes = {i: hoisted[i].sizes if i in hoisted else list(type.shape) for i, type in types.items()}
        for call in calls:
            buffers = {i: _allocate_ahead(call, type, sizes[i]) for i, type in types.items()}
            _call_again(call, list(buffers.values()), buffers)
        _write_to_arguments(function, types, hoisted, add_result_attr)


def _returned_allocation(function: func.Func, position: int) -> memref.Alloc | None:
    """The allocation that a result always is, if a caller could make it instead."""
    ends, entry = _returns(function), function.body.block
    made = ends[0].operands[position].owner if len(ends) == 1 else None
    if isinstance(made, memref.Alloc) and made.parent is entry and all(size.owner is entry for size in made.operands):
        return made
    return None


def _allocate_ahead(call: func.Call, type: ir.MemRefType, sizes: Sequence[Size]) -> ir.Value:
    """A buffer for a result. Each size is an int or an argument of the callee."""
    if ir.DYNAMIC in sizes or not memref.cast_compatible(type.with_layout(None), type):
        raise call.error(f"cannot allocate a result of type '{type}' ahead of the call")
    b, dynamic = Rewriter.ahead_of(call), [call.operands[size.index] for size in sizes if not isinstance(size, int)]
    return memref.cast(b, b(memref.Alloc(dynamic, (), None, type.with_layout(None))), type)


def _write_to_arguments(
    function: func.Func, types: dict[int, ir.MemRefType], hoisted: dict[int, memref.Alloc], marks: bool
) -> None:
    """Give the function a new argument in place of the result at each position of `types`."""
    outputs = {i: function.body.block.add_argument(type) for i, type in types.items()}
    for end in _returns(function):
        for i, output in outputs.items():
            if end.operands[i].owner is hoisted.get(i):
                Rewriter().replace(hoisted[i], output)
            else:
                Rewriter.ahead_of(end).insert(memref.Copy(end.operands[i], output))
    if function.arg_attrs:
        function.arg_attrs = (*function.arg_attrs, *[ir.DictionaryAttr(())] * len(types))
    _drop_results(function, types)
    for output in outputs.values() if marks else ():
        function.set_argument_attribute(output.index, "bufferize.result", ir.unit)


def _returned_argument(function: func.Func, position: int) -> int | None:
    """The position of the argument that a memref result always is."""
    sources = {memref.without_cast(end.operands[position]) for end in _returns(function)}
    if isinstance(function.signature.results[position], ir.MemRefType) and len(sources) == 1:
        (source,) = sources
        return source.index if source.owner is function.body.block else None
    return None


def drop_equivalent_results(op: ir.Operation) -> None:
    """A private function no longer returns a memref that is always one of its arguments."""
    for function, calls in _functions(op, public_too=False):
        found = ((i, _returned_argument(function, i)) for i in range(len(function.signature.results)))
        arguments = {i: argument for i, argument in found if argument is not None}
        _drop_results(function, arguments)
        for call in calls if arguments else ():
            _call_again(call, [], {i: call.operands[argument] for i, argument in arguments.items()})
