"""The ops that go through pointers: variables, access chains, loads, stores and copies."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from tierce import ir
from tierce.dialect import (
    I32,
    Parser,
    Printer,
    Variable,
    attribute,
    operand,
    optional_attribute,
    optional_operand,
    result,
    variadic_operand,
)
from tierce.interfaces import Effect, Effects
from tierce.rewrite import constant_int
from tierce_gpu_spirv.dialects.spirv import enums, types
from tierce_gpu_spirv.dialects.spirv.enums import MemoryAccess, parse_word, spell_word
from tierce_gpu_spirv.dialects.spirv.families import OPS, family, mismatch
from tierce_gpu_spirv.dialects.spirv.types import AnySpirv, Integer, PointerType

_ALIGNMENT = I32.where("that is a power of two", lambda n: n > 0 and not n & (n - 1))

P = Variable(PointerType)
Pointee = P.derive(lambda type: getattr(type, "pointee", type))


def _pointed_to(base: PointerType, indices: Sequence[ir.Value]) -> PointerType:
    type = base.pointee
    for index in indices:
        type = types.part(type, constant_int(index) if isinstance(type, types.StructType) else None)
    return PointerType(type, base.storage_class)


def _chained(op: Any) -> PointerType:
    return _pointed_to(op.base.type, op.indices)


def _chain(op: Any) -> str | None:
    return mismatch("the result", op.result.type, _chained(op))


family(
    "AccessChain", "A pointer to a part of a composite.",
    "$base `[` $indices `]` attr-dict `:` type($base) `,` type($indices) `->` type($result)", _chain, infer=_chained,
    base=operand(PointerType), indices=variadic_operand(Integer), result=result(PointerType),
)  # fmt: skip
family(
    "PtrAccessChain InBoundsPtrAccessChain", "Steps a pointer by whole elements, then into one.",
    """$base `[` $element ($indices^)? `]` attr-dict `:` type($base) `,` type($element) (`,` type($indices)^)?
    `->` type($result)""", _chain, infer=_chained,
    base=operand(PointerType), element=operand(Integer), indices=variadic_operand(Integer), result=result(PointerType),
)  # fmt: skip


def _parse_access(parser: Parser, into: dict[str, ir.Attribute], prefix: str = "") -> None:
    if parser.accept("["):
        into[f"{prefix}memory_access"] = parse_word(parser, MemoryAccess)
        if parser.accept(","):
            into[f"{prefix}alignment"] = I32.parse(parser)
        parser.expect("]")


def _spell_access(op: ir.Operation, prefix: str = "") -> str:
    access, alignment = (op.attributes.get(prefix + key) for key in ("memory_access", "alignment"))
    return f' ["{spell_word(access)}"{f", {I32.unwrap(alignment)}" if alignment else ""}]' if access else ""


def _parse_transfer(cls: Any, parser: Parser) -> Any:
    """`"Class" %pointer`, then a value or another pointer, the accesses, and the type in memory."""

    def pointer() -> tuple[str | None, ir.Value]:
        return parser.one_of(enums.StorageClass.cases), parser.operand()

    listed, attributes = [pointer()], dict[str, ir.Attribute]()
    if cls.name != "spirv.Load":
        parser.expect(",")
        listed.append((None, parser.operand()) if cls.name == "spirv.Store" else pointer())
    _parse_access(parser, attributes)
    if cls.name == "spirv.CopyMemory" and parser.accept(","):
        _parse_access(parser, attributes, "source_")
    parser.closing(parser.attribute_dict(attributes), ":")
    type = parser.type()
    parser.attribute_dict(attributes)
    wanted = parser.located(lambda: [PointerType(type, storage) if storage else type for storage, _ in listed])
    operands = parser.resolve([value for _, value in listed], wanted)
    return cls.create(operands, [type] if cls.name == "spirv.Load" else [], attributes)


def _print_transfer(op: Any, printer: Printer) -> None:
    def spell(value: ir.Value) -> str:
        return f'"{value.type.storage_class}" {printer.name(value)}'

    names = [spell(op.pointer), printer.name(op.value)] if op.name == "spirv.Store" else map(spell, op.operands)
    second = _spell_access(op, "source_")
    text = f" {', '.join(names)}{_spell_access(op)}{',' if second else ''}{second}"
    type = f" : {printer.show(op.operands[0].type.pointee)}"
    extra = printer.attribute_dict(op, op.definition.property_keys)
    printer.write(text + (extra + type if op.name == "spirv.Load" else type + extra))


def check_alignment(access: frozenset[str] | None, alignment: int | None) -> str | None:
    """What is wrong, unless an alignment is given for just those accesses that are `Aligned`."""
    if "Aligned" in (access or ()):
        return "missing alignment value" if alignment is None else None
    return None if alignment is None else "invalid alignment specification without aligned memory access"


def access_fields(prefix: str = "", key: str = "memory_access") -> dict[str, Any]:
    return {prefix + key: optional_attribute(MemoryAccess), f"{prefix}alignment": optional_attribute(_ALIGNMENT)}


_TRANSFER: dict[str, Any] = {"traits": (), "parse": classmethod(_parse_transfer), "print": _print_transfer}
family(
    "Load", "Reads through a pointer.", "", lambda op: check_alignment(op.memory_access, op.alignment),
    pointer=operand(P), **access_fields(), result=result(Pointee), **_TRANSFER,
)  # fmt: skip
family(
    "Store", "Writes through a pointer.", "", lambda op: check_alignment(op.memory_access, op.alignment),
    pointer=operand(P), value=operand(Pointee), **access_fields(), **_TRANSFER,
)  # fmt: skip
family(
    "CopyMemory", "Copies what one pointer points to through another.", "",
    lambda op: mismatch("the source's pointee", op.source.type.pointee, op.target.type.pointee)
    or check_alignment(op.memory_access, op.alignment) or check_alignment(op.source_memory_access, op.source_alignment),
    target=operand(PointerType), source=operand(PointerType), **access_fields(), **access_fields("source_"),
    **_TRANSFER,
)  # fmt: skip
Effects.register(OPS["Load"])(lambda op: [Effect("write" if "Volatile" in (op.memory_access or ()) else "read")])


def _variable(op: Any) -> str | None:
    if op.storage_class != "Function":
        return "can only be used to model function-level variables. Use spirv.GlobalVariable for module-level variables"
    allowed = ("spirv.Constant", "spirv.mlir.referenceof", "spirv.mlir.addressof")
    if op.initializer and getattr(op.initializer.owner, "name", None) not in allowed:
        return "initializer must be the result of a constant or spirv.GlobalVariable op"
    if misplaced := {"descriptor_set", "binding", "built_in"} & op.attributes.keys():
        return f"cannot have '{min(misplaced)}' attribute (only allowed in spirv.GlobalVariable)"
    return mismatch("the storage class", op.result.type.storage_class, op.storage_class)


def _parse_variable(cls: Any, parser: Parser) -> Any:
    given = parser.delimited("(", ")", parser.operand) if parser.accept("init") else []
    attributes = parser.closing(parser.attribute_dict(), ":")
    type = parser.type_of_class(PointerType)
    attributes["storage_class"] = enums.StorageClass.wrap(type.storage_class)
    return cls.create(parser.resolve(given, [type.pointee] * len(given)), [type], attributes)


def _print_variable(op: Any, printer: Printer) -> None:
    given = f" init({printer.name(op.initializer)})" if op.initializer else ""
    printer.write(f"{given}{printer.attribute_dict(op, ['storage_class'])} : {printer.show(op.result.type)}")


family(
    "Variable", "Memory that lasts as long as the call.", "", _variable, traits=(),
    storage_class=attribute(enums.StorageClass), initializer=optional_operand(), result=result(PointerType),
    parse=classmethod(_parse_variable), print=_print_variable,
)  # fmt: skip


family(
    "CL.printf", "Prints as C's printf does.",
    "$text ($arguments^)? attr-dict `:` type($text) (`,` type($arguments)^)? `->` type($result)", traits=(),
    text=operand(PointerType), arguments=variadic_operand(AnySpirv), result=result(Integer),
)  # fmt: skip
