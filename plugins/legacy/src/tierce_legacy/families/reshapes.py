"""Reshapes that did not say which way they went, or what sizes they made."""

from __future__ import annotations

import math

from tierce import ir
from tierce.ir import DYNAMIC, Operation
from tierce_legacy.encodings import integers
from tierce_legacy.evidence import Change
from tierce_legacy.syntax.parser import OldParser, form
from tierce_legacy.upgrader import Upgrader, upgrade
from tierce_std.dialects import arith, indexing, mixed

_NO_OUTPUT_SHAPE = Change("an expansion without 'output_shape'", 2024_05)


@form("linalg.reshape linalg.tensor_reshape tensor.expand_shape memref.expand_shape")
def _read_reshape(parser: OldParser, cls: type[Operation]) -> Operation | None:
    is_current = parser.tokens[parser.after_group(parser.position + 1)] not in (":", "{")
    if is_current and cls.name.endswith("expand_shape"):
        return None
    source = parser.operand()
    attributes = parser.attribute_dict({"reassociation": parser.attribute()})
    parser.resolve_one(source, parser.closing(parser.colon_type(), "into"))
    return cls.create([source], [parser.type()], attributes)


@upgrade("linalg.reshape linalg.tensor_reshape")
def _reshape(op: Operation, upgrader: Upgrader) -> None:
    """One op went both ways, and at first wrote each group as an affine map."""
    listed, source, type = op.attributes["reassociation"], op.operands[0], op.result.type
    assert isinstance(listed, ir.ArrayAttr)
    groups = [each.positions() or () if isinstance(each, ir.AffineMap) else integers(each) for each in listed.values]
    op.attributes["reassociation"] = mixed.Reassociation.wrap(groups)
    dialect = "tensor" if isinstance(type, ir.TensorType) else "memref"
    if type.rank <= source.type.rank:
        upgrader.rename(op, f"{dialect}.collapse_shape")
    else:
        upgrader.stand_before(expansion := upgrader.rename(op, f"{dialect}.expand_shape"))
        _expansion(expansion, upgrader)


@upgrade("tensor.expand_shape memref.expand_shape")
def _expansion(op: Operation, upgrader: Upgrader) -> None:
    if "static_output_shape" in op.attributes:
        return
    (source,), shape, groups = op.operands, op.result.type.shape, op.attributes["reassociation"]
    assert isinstance(groups, ir.ArrayAttr)
    upgrader.note(_NO_OUTPUT_SHAPE)
    dynamic = []
    for position, group in enumerate(groups.values):
        sizes = [shape[each] for each in integers(group)]
        if sizes.count(DYNAMIC) > 1:
            raise upgrader.refuse(op, "that splits a dimension into several of unknown size")
        if DYNAMIC in sizes:
            whole = mixed.as_value(upgrader, indexing.dim(upgrader, source, position))
            known = math.prod(size for size in sizes if size != DYNAMIC)
            dynamic.append(upgrader(arith.DivUI(whole, mixed.as_value(upgrader, known))))
    op.set_operands([source, *dynamic])
    op.attributes["static_output_shape"] = ir.DenseArrayAttr(ir.i64, shape)
