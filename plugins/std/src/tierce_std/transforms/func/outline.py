"""Moves ops into a new private function, whose arguments are the values that they use from outside.

Constants are not passed but copied into the function.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from tierce import ir
from tierce.dialect import ConstantLike
from tierce.ir.symbols import fresh_name, nearest_table
from tierce.rewrite import Builder
from tierce_std.dialects import func


class Outlined(NamedTuple):
    function: func.Func
    captures: list[ir.Value]
    """What to pass for the function's last arguments."""


def outline_region(region: ir.Region, name: str) -> Outlined:
    """Move a region's blocks into a function, which leaves the region empty.

    The function takes the entry block's arguments and then the captures. It returns the operands of the terminators
    that leave the region. `name` gets a number after it if it is taken.
    """
    assert region.parent is not None
    return _make_function(region.take(), name, region.parent)


def outline_ops(ops: Sequence[ir.Operation], name: str) -> tuple[func.Func, func.Call]:
    """Replace ops of one block, given in order, with a call that stands where the last of them did.

    The function returns the results that other ops use, none of which may come before the call.
    """
    b = Builder(ops[-1].parent, ops[-1].next, ops[0].location)
    assert b.block is not None and b.block.parent_op is not None
    inside = {inner for op in ops for inner in op.walk()}
    escaping = [result for op in ops for result in op.results if not inside.issuperset(result.users)]
    body = ir.Region(ir.Block())
    for op in ops:
        op.detach()
        body.block.insert(op)
    Builder(body.block, None, b.location).insert(func.Return(escaping))
    function, captures = _make_function(body, name, b.block.parent_op)
    inside.add(function.body.block.terminator)
    call = b.insert(func.Call(captures, function.sym_name, outputs=function.signature.results))
    for old, new in zip(escaping, call.results, strict=True):
        old.replace_uses(new, lambda user: user not in inside)
    return function, call


def _make_function(body: ir.Region, name: str, origin: ir.Operation) -> Outlined:
    table = nearest_table(origin)
    if table is None:
        raise origin.error("cannot be outlined from, as no module holds it")
    function = func.Func(fresh_name(table, name), ir.FunctionType((), ()), "private", body=body)
    results: Sequence[ir.Value] = ()
    for block in body.blocks:
        if not (last := block.terminator).successors:
            results = last.operands
            Builder.ahead_of(last).insert(func.Return(results))
            last.erase()
    entry, captures, inner = body.block, list[ir.Value](), function.walk()
    b, mapping = Builder(entry, entry.first), dict[ir.Value, ir.Value]()
    for value in function.captures():
        if isinstance(value.owner, ir.Operation) and ConstantLike in value.owner.traits:
            mapping[value] = b.clone(value.owner).result
        else:
            mapping[value] = entry.add_argument(value.type)
            captures.append(value)
    for op in inner:
        op.remap_operands(mapping)
    function.retype(value.type for value in results)
    holder = table.regions[0].block
    Builder(holder, origin.ancestor_in(holder), origin.location).insert(function)
    return Outlined(function, captures)
