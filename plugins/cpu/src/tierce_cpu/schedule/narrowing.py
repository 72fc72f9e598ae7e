"""`cpu-narrow-contractions`: gives contractions the 16-bit inputs that dot-product instructions take.

It widens 8-bit integers, and rounds f32 if the user asks for bf16.
"""

from __future__ import annotations

from typing import Literal

from tierce import ir
from tierce.ir import AffineMap, Value
from tierce.rewrite import Builder, Rewriter
from tierce_cpu.machine import describe
from tierce_cpu.schedule import dots
from tierce_linalg.dialects import linalg
from tierce_linalg.transforms.analysis import generics
from tierce_linalg.transforms.graph.constants import constant_values, entry_function
from tierce_linalg.transforms.graph.groups import nominal
from tierce_std.dialects import arith, indexing
from tierce_tensor.dialects import tensor

_SHORTEST, _FEWEST_COLUMNS = 8, 9


def narrow_contractions(
    op: ir.Operation, *, entry: str = "main", cpu: str = "", precision: Literal["f32", "bf16"] = "f32"
) -> None:
    """With `precision=bf16`, f32 contractions with weights round their inputs, but still add up in f32."""
    machine, constants = describe(cpu), constant_values(entry_function(op, entry))
    for inner in filter(generics.on_tensors, op.walk()):
        product = dots.product_of(inner)
        if product is None or not dots.has_instruction(machine, product.type):
            continue
        loop, extents = inner.reduction_dims[-1], nominal(inner.static_loop_ranges())
        streamed = dots.streams_along(inner, loop)
        if streamed is None or extents[loop] < _SHORTEST or nominal(inner.result.type.shape)[-1] < _FEWEST_COLUMNS:
            continue
        sources = [value.type.element for value in inner.inputs]
        if product.type is ir.f32:
            if sources == [ir.f32] * 2 and precision == "bf16" and inner.inputs[1 - streamed] in constants:
                _narrow(inner, product, [arith.TruncF] * 2)
        elif sources == [ir.i8] * 2:
            _narrow(inner, product, [type(cast) for each in product.factors if (cast := dots.widening_of(each))])


def _narrow(op: linalg.Generic, product: dots.Product, casts: list[type[ir.Operation]]) -> None:
    narrow, widen = dots.WIDENING[product.type]
    rewriter, block = Rewriter.ahead_of(op), op.body.block
    for position, (factor, cast) in enumerate(zip(product.factors, casts)):
        old, argument = op.operands[position], block.arguments[position]
        op.set_operand(position, _converted(rewriter, old, cast, narrow))
        rewriter.erase_if_dead(old.owner)
        users = set(factor.users)
        argument.type = narrow
        with rewriter.at(block, block.first):
            factor.replace_uses(rewriter.insert(widen(argument, result=product.type)).result, users.__contains__)
        rewriter.erase_if_dead(factor.owner)


def _converted(b: Builder, value: Value, cast: type[ir.Operation], element: ir.Type) -> Value:
    """The cast goes before pads and reshapes, where it can fuse with what made the value."""
    op = value.owner
    if isinstance(op, tensor.Pad) and (padding := generics.outside_padding(op)) and len(value.users) == 1:
        source = _converted(b, op.source, cast, element)
        padded = b(tensor.Pad.build(source, op.low, op.high, b(cast(padding, result=element))))
        return tensor.cast(b, padded, value.type.with_element(element))
    if isinstance(op, tensor.CollapseShape) and len(value.users) == 1:
        return b(tensor.CollapseShape.build(_converted(b, op.source, cast, element), op.reassociation))
    init = b.insert(tensor.Empty.build(indexing.sizes_of(b, value), element)).result
    init, identity = tensor.cast(b, init, value.type.with_element(element)), AffineMap.identity(value.type.rank)
    new = linalg.Generic.build([value], [init], [identity] * 2, ["parallel"] * identity.dims)
    with b.at(new.body.block):
        b.insert(linalg.Yield([b(cast(new.body.block.arguments[0], result=element))]))
    return b.insert(new).result
