"""Functions, and those ops of the standard dialect that did more than move."""

from __future__ import annotations

from itertools import pairwise

from tierce import ir
from tierce.declare.functions import FunctionLike
from tierce.ir import Operation
from tierce.ir.symbols import is_public
from tierce_legacy.encodings import integer, integers, segments
from tierce_legacy.evidence import Change
from tierce_legacy.syntax.parser import OldParser, form
from tierce_legacy.upgrader import Upgrader, upgrade
from tierce_std.dialects import memref, mixed
from tierce_tensor.dialects import tensor
from tierce_tensor.dialects.destination import is_tensor
from tierce_vector.dialects import vector

_PUBLIC_DECLARATION = Change("an external function without 'private'", 2022_05, doubtful=True)  # as `func` is
_ARGUMENT_KEYS = {"linalg.inplaceable": "bufferization.writable", "linalg.buffer_layout": "bufferization.buffer_layout"}


@upgrade("func.func")
def _function(op: Operation, upgrader: Upgrader) -> None:
    assert isinstance(op, FunctionLike)
    if op.is_declaration and is_public(op):
        upgrader.note(_PUBLIC_DECLARATION)
        op.sym_visibility = "private"
    if op.arg_attrs:
        renamed = ({_ARGUMENT_KEYS.get(key, key): value for key, value in each.entries} for each in op.arg_attrs)
        op.arg_attrs = tuple(map(ir.DictionaryAttr.of, renamed))


@upgrade("std.module_terminator gpu.module_end")
def _end_of_module(op: Operation, upgrader: Upgrader) -> None:
    upgrader.replace(op, ())


@form("gpu.module_end")
def _read_nothing(parser: OldParser, cls: type[Operation]) -> Operation:
    return cls.create()


@upgrade("arith.constant")
def _constant(op: Operation, upgrader: Upgrader) -> None:
    if upgrader.was(op, "std.constant") and isinstance(op.attributes.get("value"), ir.SymbolRefAttr):
        upgrader.rename(op, "func.constant")


@form("std.select")
def _read_select(parser: OldParser, cls: type[Operation]) -> Operation:
    """The type of a shaped condition was once left out."""
    condition, *choices = parser.comma_list(parser.operand)
    attributes = parser.attribute_dict()
    parser.expect(":")
    *stated, type = parser.comma_list(parser.type)
    parser.resolve([condition, *choices], [*(stated or [condition.type or ir.i1]), type, type])
    return cls.create([condition, *choices], [type], attributes)


@form("std.dim linalg.dim memref.dim")
def _read_dim(parser: OldParser, cls: type[Operation]) -> Operation | None:
    """`%source, 0 : type` or `%source, %index : type`, of a tensor too."""
    if cls is memref.Dim and not (parser.peek(3) == ":" and parser.peek(4).startswith(("tensor", "!"))):
        return None
    operands, attributes = [parser.closing(parser.operand(), ",")], {}
    if parser.token.startswith("%"):
        operands.append(parser.index_operand())
    else:
        attributes["index"] = parser.attribute(ir.index)
    parser.attribute_dict(attributes)
    parser.resolve_one(operands[0], parser.colon_type())
    return cls.create(operands, [ir.index], attributes)


@upgrade("std.dim linalg.dim memref.dim")
def _dim(op: Operation, upgrader: Upgrader) -> None:
    source, *rest = op.operands
    of_tensor = is_tensor(source)
    if isinstance(op, memref.Dim):
        if not of_tensor:
            return
        upgrader.note(Change("'memref.dim' of a tensor", 2021_08))
    (position,) = rest or [mixed.as_value(upgrader, integer(op.attributes["index"]))]
    upgrader.replace(op, (tensor.Dim if of_tensor else memref.Dim)(source, position))


@form("std.rank")
def _read_rank(parser: OldParser, cls: type[Operation]) -> Operation:
    return cls.create([parser.resolve_one(parser.operand(), parser.colon_type())], [ir.index])


@upgrade("std.rank")
def _rank(op: Operation, upgrader: Upgrader) -> None:
    upgrader.rename(op, "tensor.rank" if is_tensor(op.operands[0]) else "memref.rank")


@form("std.splat vector.splat")
def _read_splat(parser: OldParser, cls: type[Operation]) -> Operation:
    value, attributes, type = parser.operand(), parser.attribute_dict(), parser.colon_type()
    return cls.create([parser.resolve_one(value, ir.element_type(type))], [type], attributes)


@upgrade("std.splat vector.splat")
def _splat(op: Operation, upgrader: Upgrader) -> None:
    upgrader.rename(op, "tensor.splat" if is_tensor(op.result) else "vector.broadcast")


@form("std.extract_element")
def _read_extract_element(parser: OldParser, cls: type[Operation]) -> Operation:
    source, indices = parser.operand(), parser.delimited("[", "]", parser.index_operand)
    attributes, type = parser.attribute_dict(), parser.colon_type()
    return cls.create([parser.resolve_one(source, type), *indices], [ir.element_type(type)], attributes)


@upgrade("std.extract_element")
def _extract_element(op: Operation, upgrader: Upgrader) -> None:
    source, *indices = op.operands
    if isinstance(source.type, ir.VectorType):
        upgrader.replace(op, vector.Extract.build(source, indices))
    else:
        upgrader.rename(op, "tensor.extract")


@upgrade("cf.switch")
def _switch(op: Operation, upgrader: Upgrader) -> None:
    if offsets := op.attributes.pop("case_operand_offsets", None):
        upgrader.note(Change("the attribute 'case_operand_offsets'", 2021_09))
        bounds = [*integers(offsets), segments(op)[-1]]
        sizes = tuple(end - start for start, end in pairwise(bounds))
        op.attributes["case_operand_segments"] = ir.DenseArrayAttr(ir.i32, sizes)
