"""Old allocations and atomics, and the conversions between tensors and memrefs."""

from __future__ import annotations

from tierce import ir
from tierce.diagnostics import Error
from tierce.ir import Operation
from tierce_legacy.encodings import SEGMENTS, segments, set_segments
from tierce_legacy.evidence import Change
from tierce_legacy.syntax.parser import OldParser, form
from tierce_legacy.upgrader import Upgrader, upgrade
from tierce_tensor.dialects import bufferization

_ONE_TYPE = Change("a conversion between tensor and memref with one type", 2024_12)


def _tensor_like(type: ir.Type) -> ir.Type:
    if isinstance(type, ir.UnrankedMemRefType):
        return ir.UnrankedTensorType(type.element)
    if not isinstance(type, ir.MemRefType):
        raise Error(f"expected a memref type, but found '{type}'")
    return ir.TensorType(type.shape, type.element)


@form("bufferization.to_tensor bufferization.to_buffer")
def _read_conversion(parser: OldParser, cls: type[Operation]) -> Operation | None:
    """Only the memref's type was written."""
    start, source = parser.position, parser.operand()
    flags: dict[str, ir.Attribute] = {
        flag: ir.unit for flag in ("restrict", "writable", "read_only") if parser.accept(flag)
    }
    attributes, buffer = parser.attribute_dict(flags), parser.colon_type()
    if parser.token == "to" or parser.tokens[start - 1] == "bufferization.to_buffer":
        parser.position = start
        return None
    types = [buffer, _tensor_like(buffer)]
    given, made = types if cls is bufferization.ToTensor else reversed(types)
    parser.note(_ONE_TYPE)
    return cls.create([parser.resolve_one(source, given)], [made], attributes)


@form("std.tensor_store memref.tensor_store")
def _read_tensor_store(parser: OldParser, cls: type[Operation]) -> Operation:
    operands, attributes, buffer = parser.operands(), parser.attribute_dict(), parser.colon_type()
    return cls.create(parser.resolve(operands, [_tensor_like(buffer), buffer]), (), attributes)


@upgrade("std.tensor_store memref.tensor_store")
def _tensor_store(op: Operation, upgrader: Upgrader) -> None:
    op.attributes["writable"] = ir.unit
    upgrader.rename(op, "bufferization.materialize_in_destination")


@form("memref.atomic_rmw")
def _read_atomic(parser: OldParser, cls: type[Operation]) -> None:
    if (kind := parser.token.strip('"')) in ("maxf", "minf"):
        parser.note(Change(f"the atomic kind '{kind}'", 2023_09))
        parser.tokens[parser.position] = f"{kind[:3]}imumf"


@upgrade("memref.assume_alignment")
def _assume_alignment(op: Operation, upgrader: Upgrader) -> None:
    if not op.results:
        upgrader.note(Change("'memref.assume_alignment' without a result", 2025_06, doubtful=True))
        upgrader.rename(op, op.name, [op.operands[0].type])


@upgrade("memref.alloc memref.alloca")
def _allocation(op: Operation, upgrader: Upgrader) -> None:
    if SEGMENTS not in op.attributes and not upgrader.was(op, op.name):
        sizes = op.result.type.shape.count(ir.DYNAMIC)
        set_segments(op, sizes, len(op.operands) - sizes)


@upgrade("bufferization.alloc_tensor")
def _tensor_allocation(op: Operation, upgrader: Upgrader) -> None:
    if SEGMENTS in op.attributes and len(sizes := segments(op)) == 2:
        upgrader.note(Change("'bufferization.alloc_tensor' without a size hint", 2022_12, doubtful=True))
        set_segments(op, *sizes, 0)
