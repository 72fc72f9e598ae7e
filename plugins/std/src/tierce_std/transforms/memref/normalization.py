"""`normalize-memrefs`: a memref's layout map moves into the affine accesses, and leaves a plain type."""

from __future__ import annotations

from collections.abc import Iterator

from tierce import ir
from tierce.ir.symbols import cached_symbols, lookup, references
from tierce_std.dialects import affine, func, memref
from tierce_std.dialects.indexing import Solver


def _plain_type(type: ir.Type) -> ir.MemRefType | None:
    """The type without a layout that holds all the positions which the layout's map gives."""
    if not (isinstance(type, ir.MemRefType) and type.is_static and isinstance(map := type.layout, ir.AffineMap)):
        return None
    solver = Solver()
    indices = [solver.unknown([0], [size - 1]) for size in type.shape]
    spans = [] if map.symbols else [solver.bounds(position) for position in solver.results(map, indices)]
    shape = tuple(high + 1 for low, high in spans if low is not None and low >= 0 and high is not None)
    return ir.MemRefType(shape, type.element, None, type.memory_space) if len(shape) == len(map.results) else None


def _can_change_type(value: ir.Value) -> bool:
    return all(
        isinstance(user, affine.Load | memref.Dealloc | func.Call)
        or (isinstance(user, affine.Store) and user.value is not value)
        for user in value.users
    )


def _passed(root: ir.Operation) -> Iterator[tuple[ir.Value, ir.Value | None]]:
    """Each operand of a call with the argument that it becomes, and with None each value that must keep its type."""
    for op in root.walk():
        for callee in [lookup(op, name) for name in references(op)]:
            arguments = callee.arguments if isinstance(callee, func.Func) and not callee.is_declaration else ()
            if isinstance(op, func.Call) and arguments:
                yield from zip(op.operands, arguments)
            else:
                yield from ((value, None) for value in (*op.operands, *arguments))


def normalize_memrefs(op: ir.Operation) -> None:
    """It takes allocations and function arguments of static shape, if only affine accesses and calls use them."""
    values = [each.result for each in op.walk(memref.Allocation)]
    values += [value for each in op.walk(func.Func) if each is not op and each.body.blocks for value in each.arguments]
    types = {value: type for value in values if (type := _plain_type(value.type)) and _can_change_type(value)}
    with cached_symbols():
        pairs = list(_passed(op))
    # An operand and its argument change together or not at all.
    while torn := [pair for pair in pairs if (pair[0] in types) != (pair[1] in types)]:
        types = {value: type for value, type in types.items() if not any(value in pair for pair in torn)}
    for value, type in types.items():
        for user in value.users:
            if isinstance(user, affine.Access):
                user.map = value.type.layout.compose(user.map).simplify()
        value.type = type
        if isinstance(value.owner, ir.Block) and isinstance(function := value.owner.parent_op, func.Func):
            function.retype()
