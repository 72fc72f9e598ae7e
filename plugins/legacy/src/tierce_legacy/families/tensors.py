"""The ops that made tensors before the tensor dialect took them over."""

from __future__ import annotations

from tierce import ir
from tierce.ir import Operation
from tierce_legacy.encodings import segments, set_segments, static_sizes
from tierce_legacy.syntax.parser import OldParser, form
from tierce_legacy.upgrader import Upgrader, upgrade
from tierce_std.dialects import mixed


@form("std.tensor_from_elements")
def _read_from_elements(parser: OldParser, cls: type[Operation]) -> Operation | None:
    if parser.token != "(":
        return None
    values, type = parser.delimited("(", ")", parser.operand), parser.colon_type()
    return cls.create(parser.resolve(values, [ir.element_type(type)] * len(values)), [type])


@form("linalg.init_tensor")
def _read_init_tensor(parser: OldParser, cls: type[Operation]) -> Operation:
    dynamic, static = mixed.DynamicIndexList.parse(parser)
    attributes = parser.attribute_dict({"static_sizes": ir.DenseArrayAttr(ir.i64, static)})
    return cls.create(parser.resolve(dynamic, [ir.index] * len(dynamic)), [parser.colon_type()], attributes)


@upgrade("linalg.init_tensor")
def _init_tensor(op: Operation, upgrader: Upgrader) -> None:
    if static_sizes(op.attributes.pop("static_sizes")) != op.result.type.shape:
        raise op.error(f"has sizes that do not match its type, '{op.result.type}'")
    upgrader.rename(op, "tensor.empty")


@upgrade("tensor.pad")
def _pad(op: Operation, upgrader: Upgrader) -> None:
    if not upgrader.was(op, "linalg.pad_tensor"):
        return
    if (end := op.regions[0].block.terminator).name == "linalg.yield":
        upgrader.rename(end, "tensor.yield")
    source, low, high, *output = segments(op)
    op.set_operands(op.operands[: len(op.operands) - sum(output)])  # the output only suggested a buffer
    set_segments(op, source, low, high)
