"""Old ways to view part of a buffer or tensor: `view`, slices with lists left out, and linalg's ranges."""

from __future__ import annotations

from tierce import ir
from tierce.diagnostics import Error
from tierce.ir import DYNAMIC, Operation, Value
from tierce.ir.elements import storage_bytes
from tierce_legacy.evidence import Change
from tierce_legacy.syntax.parser import OldParser, form
from tierce_legacy.upgrader import Upgrader, upgrade
from tierce_std.dialects import arith, indexing, memref, mixed
from tierce_std.dialects.memref.layouts import transposed_type
from tierce_std.dialects.mixed import Size
from tierce_tensor.dialects import tensor

_SHORT_LISTS = Change("a slice that leaves out its last dimensions", 2022_01)
_Lists = tuple[list[Size], list[Size], list[Size]]
"""Offsets, sizes and strides."""


def _cast(upgrader: Upgrader, value: Value, type: ir.Type) -> Value:
    """Unlike `memref.cast`, this leaves a type that cannot be right for the verifier to refuse."""
    return value if value.type is type else upgrader.make(memref.Cast(value, type))


@form("std.view")
def _read_view(parser: OldParser, cls: type[Operation]) -> Operation:
    """`%buffer[offset][sizes]`, or in its first weeks `%buffer[sizes][offset]`. The offset could be left out."""
    source = parser.operand()
    offset, sizes = (parser.delimited("[", "]", parser.index_operand) for _ in range(2))
    attributes = parser.attribute_dict()
    parser.resolve_one(source, parser.closing(parser.colon_type(), "to"))
    type = parser.type_of_class(ir.MemRefType)
    if len(sizes) != (wanted := type.shape.count(DYNAMIC)) or len(offset) > 1:
        offset, sizes = sizes, offset
    if len(sizes) != wanted or len(offset) > 1:
        raise Error(f"'view' needs {wanted} sizes in one bracket, and at most an offset in the other")
    return cls.create([source, *offset, *sizes], [type], attributes)


@upgrade("std.view")
def _view(op: Operation, upgrader: Upgrader) -> None:
    (source, *sizes), type = op.operands, op.result.type
    has_offset = len(sizes) > type.shape.count(DYNAMIC)
    offset = sizes.pop(0) if has_offset else mixed.as_value(upgrader, 0)
    if type.layout is not None:
        if type.strided() is None or type.strided().offset not in (0, DYNAMIC):
            raise upgrader.refuse(op, f"with the layout {type.layout}")
        if has_offset:  # it was that of the layout, and so counted elements
            offset = upgrader.make(arith.MulI(offset, mixed.as_value(upgrader, storage_bytes(type.element))))
    view = upgrader.make(memref.View.create([source, offset, *sizes], [type.with_layout(None)], op.attributes))
    upgrader.replace(op, [_cast(upgrader, view, type)])


@upgrade("memref.subview tensor.extract_slice")
def _slice(op: Operation, upgrader: Upgrader) -> None:
    assert isinstance(op, memref.SubView | tensor.ExtractSlice)
    source, type = op.operands[0], op.result.type
    is_standard = upgrader.was(op, "std.subview")
    if is_standard and "static_sizes" not in op.attributes:
        raise upgrader.refuse(op, "in the generic form without 'static_sizes'")
    offsets, sizes, strides = op.offsets, op.sizes, op.strides
    if is_standard and not (offsets and sizes and strides):
        offsets, sizes, strides = _from_type(op, upgrader)
    elif len(offsets) == len(sizes) == len(strides) < (rank := source.type.rank):
        upgrader.note(_SHORT_LISTS)
        rest = range(len(sizes), rank)
        offsets, strides = offsets + [0] * len(rest), strides + [1] * len(rest)
        sizes = sizes + [indexing.dim(upgrader, source, position) for position in rest]
    elif not is_standard:
        return
    if is_standard and type.rank == source.type.rank:  # its type could be vaguer than what the operands imply
        view = upgrader.make(memref.SubView.build(source, offsets, sizes, strides))
        upgrader.replace(op, [_cast(upgrader, view, type)])
    else:
        upgrader.replace(op, op.build(source, offsets, sizes, strides, type))


def _from_type(op: memref.SubView | tensor.ExtractSlice, upgrader: Upgrader) -> _Lists:
    """An empty bracket of `subview` meant constants, which only its result type held."""
    whole, part = op.operands[0].type.strided(), op.result.type.strided()
    offsets, sizes, strides = op.offsets, op.sizes or list(op.result.type.shape), op.strides
    needed = [] if offsets else [whole.offset, part.offset, *(whole.strides if whole.offset != part.offset else ())]
    if DYNAMIC in (*needed, *sizes, *(() if strides else whole.strides + part.strides)):
        raise upgrader.refuse(op, "with an empty list that its types do not determine")
    if not offsets:
        distance = part.offset - whole.offset
        for stride in whole.strides:
            offset, distance = divmod(distance, stride)
            offsets.append(offset)
    return offsets, sizes, strides or [inner // outer for inner, outer in zip(part.strides, whole.strides)]


@form("linalg.range")
def _read_range(parser: OldParser, cls: type[Operation]) -> Operation:
    bounds = [parser.closing(parser.index_operand(), ":") for _ in range(3)]
    return cls.create(bounds, [parser.type()])


@form("linalg.slice")
def _read_slice(parser: OldParser, cls: type[Operation]) -> Operation:
    operands = [parser.operand(), *parser.delimited("[", "]", parser.operand)]
    attributes = parser.closing(parser.attribute_dict(), ":")
    *types, result = parser.comma_list(parser.type)
    return cls.create(parser.resolve(operands, types), [result], attributes)


@upgrade("linalg.range")
def _range(op: Operation, upgrader: Upgrader) -> None:
    if any(user.name != "linalg.slice" for user in op.result.users):
        raise upgrader.refuse(op, "with a use other than 'linalg.slice'")
    if not op.result.users:
        upgrader.replace(op, op.results)


@upgrade("linalg.slice")
def _linalg_slice(op: Operation, upgrader: Upgrader) -> None:
    """A range keeps its dimension, and is clipped to it. An index drops its dimension."""
    source, *indexings = op.operands
    offsets: list[Size] = list(indexings)
    sizes: list[Size] = [1] * len(indexings)
    strides: list[Size] = [1] * len(indexings)
    ranges: dict[Operation, None] = {}
    for position, value in enumerate(indexings):
        if value.type is ir.index:
            continue
        if not (isinstance(value.owner, Operation) and value.owner.name == "linalg.range"):
            raise upgrader.refuse(op, "of a range that is an argument")
        ranges[value.owner] = None
        low, high, step = value.owner.operands
        end = upgrader.make(arith.MinSI(high, mixed.as_value(upgrader, indexing.dim(upgrader, source, position))))
        extent = upgrader.make(arith.MaxSI(upgrader.make(arith.SubI(end, low)), mixed.as_value(upgrader, 0)))
        offsets[position], sizes[position], strides[position] = low, upgrader.make(arith.CeilDivSI(extent, step)), step
    dropped = [position for position, value in enumerate(indexings) if value.type is ir.index]
    view = upgrader.make(memref.SubView.build(source, offsets, sizes, strides, dropped=dropped))
    upgrader.replace(op, [_cast(upgrader, view, op.result.type)])
    for each in ranges:
        if not each.result.users:
            each.erase()


@form("linalg.transpose")
def _read_transpose(parser: OldParser, cls: type[Operation]) -> Operation | None:
    """It was a view, as `memref.transpose` is today."""
    if not parser.token.startswith("%"):
        return None
    source, permutation = parser.operand(), parser.affine_map()
    parser.note(Change("'linalg.transpose' as a view", 2020_11))
    attributes = parser.attribute_dict({"permutation": permutation})
    parser.expect(":")
    type = parser.type_of_class(ir.MemRefType)
    order = permutation.positions()
    if type.strided() is None or order is None or sorted(order) != list(range(type.rank)):
        raise Error("'linalg.transpose' needs a strided memref and a permutation of its dimensions")
    result_type = parser.type() if parser.accept("to") else transposed_type(type, order)
    return memref.Transpose.create([parser.resolve_one(source, type)], [result_type], attributes)
