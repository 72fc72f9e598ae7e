"""Contractions of 16-bit numbers, which dot-product instructions take two steps at a time."""

from __future__ import annotations

from typing import NamedTuple

from tierce import ir
from tierce.ir import Value
from tierce.ir.symbols import nearest_table, symbols_of
from tierce.rewrite import Builder
from tierce_cpu.machine import Machine
from tierce_linalg.dialects import linalg
from tierce_linalg.transforms.analysis.reductions import combiner
from tierce_std.dialects import arith, func

WIDENING = {ir.f32: (ir.bf16, arith.ExtF), ir.i32: (ir.i16, arith.ExtSI)}
"""For each type of accumulator: the type of the inputs, and the op that widens them."""


class Product(NamedTuple):
    """A body that adds to its accumulator the product of its two inputs, each perhaps widened."""

    factors: list[Value]
    """What is multiplied, in the order of the inputs."""
    type: ir.Type


def widening_of(value: Value) -> ir.Operation | None:
    """The op that made a value by widening another, if one did."""
    return value.owner if isinstance(value.owner, arith.ExtF | arith.ExtSI | arith.ExtUI) else None


def product_of(op: linalg.Generic) -> Product | None:
    found = combiner(op, 0) if len(op.inputs) == 2 and len(op.inits) == 1 and op.reduction_dims else None
    multiply = found.value.owner if found and found.kind == "add" else None
    if not isinstance(multiply, arith.MulF | arith.MulI) or multiply.result.type not in WIDENING:
        return None
    casts = [widening_of(each) for each in multiply.operands]
    sources = {cast.operands[0] if cast else each: each for each, cast in zip(multiply.operands, casts)}
    block = op.body.block
    if sources.keys() != set(block.arguments[:2]) or len(block.ops) != 3 + sum(map(bool, casts)):
        return None
    return Product([sources[argument] for argument in block.arguments[:2]], multiply.result.type)


def has_instruction(machine: Machine, type: ir.Type) -> bool:
    return machine.has_bf16 if type is ir.f32 else machine.triple.startswith("x86") and machine.vector_bytes >= 32


def paired_loop(op: linalg.Generic, machine: Machine) -> int | None:
    """The loop of which one instruction can take two steps, if the op is such a contraction."""
    product = product_of(op)
    if product is None or not has_instruction(machine, product.type):
        return None
    narrow, widen = WIDENING[product.type]
    sources = (argument.type for argument in op.body.block.arguments)
    exact = all(isinstance(each.owner, widen) and source is narrow for each, source in zip(product.factors, sources))
    return op.reduction_dims[-1] if exact else None


def streams_along(op: linalg.Generic, loop: int) -> int | None:
    """The input that does not vary along the output's last dimension, if the loop is its own last and only there."""
    column = op.indexing_maps[-1].results[-1:]
    for position, map in enumerate(op.indexing_maps[:2]):
        using = [result for result in map.results if loop in result.used_dims()]
        other = op.indexing_maps[1 - position]
        is_last = using == [ir.AffineDim(loop)] == list(map.results[-1:])
        if is_last and column and not column[0].used_dims() & map.used_dims():
            return position if loop in (other.positions() or ()) and column[0] in other.results else None
    return None


def multiply_pairs(b: Builder, accumulator: Value, one: Value, other: Value) -> Value:
    """Add to each lane of the accumulator the products of that lane's pair of elements."""
    type, bits = accumulator.type, 32 * accumulator.type.size
    if type.element is ir.f32:
        return _intrinsic(b, f"llvm.x86.avx512bf16.dpbf16ps.{bits}", [accumulator, one, other], type)
    name = "llvm.x86.avx512.pmaddw.d.512" if bits == 512 else "llvm.x86.avx2.pmadd.wd"
    return b(arith.AddI(accumulator, _intrinsic(b, name, [one, other], type)))  # LLVM joins the two where it can


def _intrinsic(b: Builder, name: str, operands: list[Value], type: ir.Type) -> Value:
    call = b.insert(func.Call(operands, name, outputs=[type]))
    table = nearest_table(call)
    assert table is not None
    if name not in symbols_of(table):
        declaration = func.Func.build(name, ir.types_of(operands), [type], declaration=True)
        Builder(table.regions[0].block, None, b.location).insert(declaration)
    return call.result
