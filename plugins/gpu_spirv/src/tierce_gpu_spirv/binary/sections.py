"""The sections of a binary that is being written: ids, and each type, constant and decoration declared once."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

from tierce import ir
from tierce.diagnostics import Error
from tierce.dialect import EnumAttr
from tierce.ir.symbols import symbol_name
from tierce_gpu_spirv.binary.words import DECORATIONS, INSTRUCTION_SETS, encode_number, encode_string
from tierce_gpu_spirv.dialects import spirv
from tierce_gpu_spirv.dialects.spirv import types
from tierce_gpu_spirv.dialects.spirv.enums import AS_CONSTANTS, number_of
from tierce_gpu_spirv.dialects.spirv.grammar import TABLES

Row = list[int]
"""An instruction's opcode and operands."""
_ORDER = ("needs", "imports", "model", "entries", "modes", "names", "decorations", "globals", "declarations", "code")
_BFLOAT16_ENCODING = 0


def make_row(name: str, *words: int) -> Row:
    return [TABLES["Op"][name].number, *words]


class Sections:
    def __init__(self) -> None:
        self.rows: dict[str, list[Row]] = {name: [] for name in _ORDER}
        self.bound = 1
        """The least id that is not yet taken."""
        self._ids: dict[object, int] = {}
        self._decorated: set[tuple[int, ...]] = set()

    def id(self, key: object = None) -> int:
        """The id of a value, block or symbol, or else a new one."""
        if isinstance(key, ir.TypedValue):
            owner = key.owner
            if isinstance(owner, spirv.Constant):
                return self.constant(owner.value, key.type)
            if isinstance(owner, spirv.Construct):
                return self.id(owner.body.blocks[-1].terminator.operands[key.index])
            if isinstance(owner, spirv.AddressOf | spirv.ReferenceOf):
                key = owner.symbol
        if key is None or key not in self._ids:
            self._ids[key] = self.bound
            self.bound += 1
        return self._ids[key]

    def put(self, section: str, name: str, *words: int) -> None:
        self.rows[section].append(make_row(name, *words))

    def imported(self, table: str) -> int:
        """The id of the extended instruction set `GL` or `CL`."""
        if (key := (table,)) not in self._ids:
            self.put("imports", "ExtInstImport", self.id(key), *encode_string(INSTRUCTION_SETS[table]))
        return self._ids[key]

    def unique(self, name: str, type: int | None, *words: int, key: object = None) -> int:
        """Declare a type, or a constant of a type, once."""
        key = key or (name, type, *words)
        if key not in self._ids:
            self.put("globals", name, *([type] if type else []), self.id(key), *words)
        return self._ids[key]

    def word(self, number: int) -> int:
        """The id of a 32-bit constant."""
        return self.constant(ir.IntegerAttr.of(number, ir.i32), ir.i32)

    def type(self, type: ir.Type | None) -> int:
        """None stands for void."""
        if type not in self._ids or type is None:
            self._ids[type] = self._declare(type)
        return self._ids[type]

    def _declare(self, type: ir.Type | None) -> int:
        if type is None or type is ir.i1:
            return self.unique("TypeBool" if type else "TypeVoid", None)
        if isinstance(type, ir.IntegerType):
            return self.unique("TypeInt", None, type.width, type.signedness == "s")
        if isinstance(type, ir.FloatType):
            return self.unique("TypeFloat", None, type.width, *([_BFLOAT16_ENCODING] if type is ir.bf16 else []))
        if isinstance(type, ir.FunctionType):
            return self.unique("TypeFunction", None, *map(self.type, (*(type.results or [None]), *type.inputs)))
        if isinstance(type, spirv.PointerType):
            storage = TABLES["StorageClass"][type.storage_class].number
            return self.unique("TypePointer", None, storage, self.type(type.pointee))
        if isinstance(type, ir.VectorType | spirv.MatrixType):
            name = "TypeVector" if isinstance(type, ir.VectorType) else "TypeMatrix"
            return self.unique(name, None, self.type(type.element), types.length(type) or 0)
        if isinstance(type, spirv.CooperativeMatrixType):
            scope, use = TABLES["Scope"][type.scope], TABLES["CooperativeMatrixUse"][type.use]
            numbers = scope.number, type.rows, type.columns, use.number
            return self.unique("TypeCooperativeMatrixKHR", None, self.type(type.element), *map(self.word, numbers))
        if isinstance(type, spirv.ArrayType | spirv.RuntimeArrayType):
            return self._declare_array(type)
        if isinstance(type, spirv.StructType) and not type.is_reference:
            return self._declare_struct(type)
        raise Error(f"the type '{type}' cannot be written as SPIR-V")

    def _declare_array(self, type: spirv.ArrayType | spirv.RuntimeArrayType) -> int:
        count = [self.word(type.count)] if isinstance(type, spirv.ArrayType) else []
        id = self.unique("TypeArray" if count else "TypeRuntimeArray", None, self.type(type.element), *count, key=type)
        if type.stride:
            self.decorate(id, [("ArrayStride", type.stride)])
        return id

    def _declare_struct(self, type: spirv.StructType) -> int:
        id = self.unique("TypeStruct", None, *[self.type(member.type) for member in type.members], key=type)
        self.decorate(id, type.decorations)
        if type.name:
            self.put("names", "Name", id, *encode_string(type.name))
        for position, member in enumerate(type.members):
            offset = [] if member.offset is None else [("Offset", member.offset)]
            self.decorate(id, [*offset, *member.decorations], position)
        return id

    def decorate(self, id: int, decorations: Iterable[tuple[str, Any]], *member: int) -> None:
        for name, value in decorations:
            if isinstance(value, spirv.Linkage):
                words = [*encode_string(value.linkage_name), TABLES["LinkageType"][value.linkage_type].number]
            elif name == "BuiltIn":
                if value.value not in TABLES["BuiltIn"]:
                    raise Error(f"there is no built-in variable {value}")
                words = [TABLES["BuiltIn"][value.value].number]
            else:
                words = [value] if isinstance(value, int) else self.literals(value)
            if (row := (id, *member, TABLES["Decoration"][name].number, *words)) not in self._decorated:
                self._decorated.add(row)
                self.put("decorations", "MemberDecorate" if member else "Decorate", *row)

    def annotate(self, id: int, op: ir.Operation) -> None:
        """Write an op's name, and those of its attributes that are decorations."""
        fields = () if isinstance(op, spirv.GlobalVariable | spirv.Func) else op.definition.property_keys
        keys = [key for key in op.attributes if key in DECORATIONS and key not in fields]
        self.decorate(id, [(DECORATIONS[key], op.attributes[key]) for key in keys])
        if name := symbol_name(op):
            self.put("names", "Name", id, *encode_string(name))

    def literals(self, value: Any) -> list[int]:
        if isinstance(value, EnumAttr):
            return [self.word(number_of(value)) if value.enumeration in AS_CONSTANTS else number_of(value)]
        if isinstance(value, ir.ArrayAttr):
            return [word for each in value.values for word in self.literals(each)]
        if isinstance(value, ir.TypeAttr | ir.SymbolRefAttr):
            return [self.type(value.value) if isinstance(value, ir.TypeAttr) else self.id(value.root)]
        return [value.value] if isinstance(value, ir.IntegerAttr) else []

    def constant(self, value: Any, type: ir.Type) -> int:
        if (value, type) not in self._ids:
            parts = value.scalars() if isinstance(value, ir.DenseElementsAttr) else value
            self._ids[value, type] = self._composed(parts, type)
        return self._ids[value, type]

    def _composed(self, value: Any, type: ir.Type) -> int:
        """`value` is a scalar, an array attribute, or a flat list of scalars."""
        if not types.Composite[type]:
            return self.scalar("Constant", value[0] if isinstance(value, list) else value)
        count = types.length(type) or 1
        if isinstance(value, list):
            step = len(value) // count
            parts = [self._composed(value[i * step : (i + 1) * step], types.part(type, i)) for i in range(count)]
        else:
            parts = [self.constant(each, types.part(type, i)) for i, each in enumerate(value.values)]
        return self.unique("ConstantComposite", self.type(type), *parts)

    def scalar(self, name: str, value: Any, symbol: str | None = None) -> int:
        """Declare a `Constant`, or the `SpecConstant` of a symbol."""
        type = self.type(value.type)
        if value.type is ir.i1:
            name, words = f"{name}{bool(value.value)}", []
        else:
            words = encode_number(value)
        if symbol is None:
            return self.unique(name, type, *words)
        self.put("globals", name, type, self.id(symbol), *words)
        return self.id(symbol)

    def fields(self, op: ir.Operation) -> list[int]:
        """The words of an op's operands and attributes, in the order of their declaration."""
        words, definition = [], op.definition
        for name, field in definition.fields.items():
            if name in definition.attributes:
                words += self.literals(op.attributes.get(definition.attributes[name].key))
            elif getattr(field, "group", None) == "operands":
                words += [self.id(op.operands[position]) for position in definition.span(op, name)]
        return words
