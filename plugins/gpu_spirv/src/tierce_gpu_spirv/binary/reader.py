"""SPIR-V's binary form in, a verified spirv.module out."""

from __future__ import annotations

import struct
from collections import defaultdict
from collections.abc import Sequence
from typing import Any, NamedTuple

from tierce import ir
from tierce.declare.enums import Enumeration
from tierce.diagnostics import Error
from tierce.ir.symbols import fresh_name
from tierce.verifier import verify
from tierce_gpu_spirv.binary.function_reader import FunctionReader, Instruction
from tierce_gpu_spirv.binary.words import HEADER_WORDS, INSTRUCTION_SETS, MAGIC, decode_number, decode_string
from tierce_gpu_spirv.dialects import spirv
from tierce_gpu_spirv.dialects.spirv import enums
from tierce_gpu_spirv.dialects.spirv.grammar import NAMES

_IGNORED = (
    "Nop", "Source", "SourceContinued", "SourceExtension", "String", "Line", "NoLine", "MemberName", "ModuleProcessed",
)  # fmt: skip
_ENUMERATED: dict[str, Enumeration[Any]] = {"FPRoundingMode": enums.RoundingMode, "FPFastMathMode": enums.FastMathMode}


def read(data: bytes) -> spirv.Module:
    if len(data) < 4 * HEADER_WORDS or len(data) % 4:
        raise Error(f"damaged SPIR-V: {len(data)} bytes are not a header and whole words")
    words = struct.unpack(f"<{len(data) // 4}I", data)
    if words[0] != MAGIC:
        raise Error("this is not little-endian SPIR-V: its magic number is wrong")
    if words[1] not in range(0x10000, 0x10700, 0x100):
        raise Error(f"damaged or unknown SPIR-V: its version is 0x{words[1]:08X}")
    reader = ModuleReader()
    try:
        module = reader.run(words)
        verify(module)
    except Error as error:
        raise Error(f"damaged or unsupported SPIR-V, at word {reader.position}: {error.message}") from None
    except (LookupError, ValueError, TypeError, AttributeError, RecursionError):
        # Any word may be any number, and each of these comes from one that is missing or names the wrong thing.
        raise Error(
            f"damaged SPIR-V, at word {reader.position}: an instruction has operands that do not fit it"
        ) from None
    return module


class Literal(NamedTuple):
    value: Any
    type: ir.Type


class ModuleReader:
    def __init__(self) -> None:
        self.position = 0
        self.module = spirv.Module.build("Logical", "GLSL450")
        self.types: dict[int, Any] = {}
        self.constants: dict[int, Literal] = {}
        self.symbols: dict[int, Any] = {}
        self.deferred: dict[int, Instruction] = {}
        """Undefined values and operations on specialization constants, which each function makes for itself."""
        self.imports: dict[int, str] = {}
        self.names: dict[int, str] = {}
        self.decorations: dict[object, dict[str, Any]] = defaultdict(dict)

    def split(self, words: Sequence[int]) -> list[Instruction]:
        found, self.position = [], HEADER_WORDS
        while self.position < len(words):
            count, opcode = divmod(words[self.position], 1 << 16)
            if not count or self.position + count > len(words):
                raise Error(f"an instruction of {count} words does not fit in the file")
            if opcode not in NAMES["Op"]:
                raise Error(f"the opcode {opcode} is not one that tierce supports")
            if (name := NAMES["Op"][opcode]) not in _IGNORED:
                found.append(Instruction(name, words[self.position + 1 : self.position + count], self.position))
            self.position += count
        return found

    def run(self, words: Sequence[int]) -> spirv.Module:
        groups: dict[str, list[Sequence[int]]] = defaultdict(list)
        bodies: list[tuple[spirv.Func, list[Instruction]]] = []
        body: list[Instruction] | None = None
        for each in self.split(words):
            name, operands, self.position = each
            if name == "Function" and body is None:
                control = enums.from_number(enums.FunctionControl, operands[2])
                function = spirv.Func(sym_name="", function_type=self.types[operands[3]], function_control=control)
                bodies.append((function, body := [each]))
            elif body is not None:
                body.append(each)
                body = None if name == "FunctionEnd" else body
            elif name in ("Capability", "Extension", "MemoryModel", "EntryPoint", "ExecutionMode"):
                groups[name].append(operands)
                if name == "EntryPoint":
                    self.names[operands[1]] = decode_string(operands[2:])[0]
            else:
                self.declaration(each)
        if body is not None or len(groups["MemoryModel"]) != 1:
            raise Error("the file ends inside a function" if body else "there must be one OpMemoryModel")
        for function, listed in bodies:
            self.add(listed[0].words[1], function, "function")
        for function, listed in bodies:
            FunctionReader(self, function).run(listed[1:-1])
        self.finish(groups, words[1] >> 8 & 0xFF)
        return self.module

    def finish(self, groups: dict[str, list[Sequence[int]]], minor: int) -> None:
        module, (addressing, memory) = self.module, groups["MemoryModel"][0]
        module.addressing_model = NAMES["AddressingModel"][addressing]
        module.memory_model = NAMES["MemoryModel"][memory]
        capabilities = tuple(NAMES["Capability"][number] for (number,) in groups["Capability"])
        module.vce_triple = spirv.VerCapExt(
            minor, capabilities, tuple(decode_string(each)[0] for each in groups["Extension"])
        )
        for model, function, *rest in groups["EntryPoint"]:
            names = [self.symbols[id].sym_name for id in (function, *decode_string(rest)[1])]
            module.body.block.insert(spirv.EntryPoint(NAMES["ExecutionModel"][model], names[0], names[1:]))
        for function, mode, *values in groups["ExecutionMode"]:
            module.body.block.insert(
                spirv.ExecutionMode(self.symbols[function].sym_name, NAMES["ExecutionMode"][mode], values)
            )

    def annotate(self, id: int, op: ir.Operation) -> None:
        for name, value in self.decorations.get(id, {}).items():
            op.attributes[enums.snake_case(name)] = value or ir.unit

    def add(self, id: int, op: Any, kind: str) -> None:
        """Put a symbol in the module. `kind` starts its name if the file gives it none."""
        op.sym_name = fresh_name(self.module, self.names.get(id) or f"{kind}_{id}")
        self.annotate(id, op)
        self.module.body.block.insert(op)
        self.symbols[id] = op

    def decorate(self, key: object, number: int, *words: int) -> None:
        name = NAMES["Decoration"][number]
        value: ir.Attribute | None = None
        if name == "LinkageAttributes":
            value = spirv.Linkage(decode_string(words)[0], NAMES["LinkageType"][words[-1]])
        elif name == "BuiltIn":
            value = ir.StringAttr(NAMES["BuiltIn"][words[0]])
        elif name in _ENUMERATED:
            value = enums.from_number(_ENUMERATED[name], words[0])
        elif words:
            value = ir.IntegerAttr.of(words[0], ir.i32)
        self.decorations[key][name] = value

    def declaration(self, each: Instruction) -> None:
        name, words, _ = each
        if name == "ExtInstImport":
            text = decode_string(words[1:])[0]
            self.imports[words[0]] = {full: prefix for prefix, full in INSTRUCTION_SETS.items()}.get(text, text)
        elif name == "Name":
            self.names.setdefault(words[0], decode_string(words[1:])[0])
        elif name == "Decorate":
            self.decorate(*words)
        elif name == "MemberDecorate":
            self.decorate(tuple(words[:2]), *words[2:])
        elif name.startswith("Type"):
            self.types[words[0]] = self.type(name.removeprefix("Type"), words[0], words[1:])
        elif name in ("Undef", "SpecConstantOp"):
            self.deferred[words[1]] = each
        elif name.startswith("Constant"):
            type = self.types[words[0]]
            self.constants[words[1]] = Literal(self.constant(name.removeprefix("Constant"), type, words[2:]), type)
        elif name == "SpecConstantComposite":
            parts = [self.symbol(id) for id in words[2:]]
            self.add(words[1], spirv.SpecConstantComposite(ir.TypeAttr(self.types[words[0]]), "", parts), "constant")
        elif name.startswith("SpecConstant"):
            default = self.constant(name.removeprefix("SpecConstant"), self.types[words[0]], words[2:])
            self.add(words[1], spirv.SpecConstant("", default), "constant")
        elif name == "Variable":
            initializer = self.symbol(words[3]) if len(words) > 3 else None
            self.add(words[1], spirv.GlobalVariable(self.types[words[0]], "", initializer), "variable")
        else:
            raise Error(f"tierce does not support Op{name} outside a function")

    def symbol(self, id: int) -> str:
        """The name of a specialization constant. A plain scalar constant becomes one."""
        if id not in self.symbols:
            self.add(id, spirv.SpecConstant("", self.constants[id].value), "constant")
        return str(self.symbols[id].sym_name)

    def number(self, id: int) -> int:
        return int(self.constants[id].value.value)

    def part(self, id: int) -> Any:
        """A type that another type is made of."""
        if self.types[id] is None:
            raise Error("tierce supports void only as a function's result")
        return self.types[id]

    def type(self, name: str, id: int, words: Sequence[int]) -> Any:
        if name in ("Void", "Bool"):
            return ir.i1 if name == "Bool" else None
        if name == "Int":
            return ir.IntegerType(words[0], "s" if words[1] else "")
        if name == "Float":
            return {(16,): ir.f16, (16, 0): ir.bf16, (32,): ir.f32, (64,): ir.f64}[tuple(words)]
        if name == "Pointer":
            return spirv.PointerType(self.part(words[1]), NAMES["StorageClass"][words[0]])
        if name == "Struct":
            members = []
            for position, member in enumerate(words):
                notes = self.decorations[id, position]
                offset = notes.pop("Offset").value if "Offset" in notes else None
                members.append(spirv.Member(self.part(member), offset, tuple(notes.items())))
            return spirv.StructType(tuple(members), tuple(self.decorations[id].items()))
        if name not in ("Function", "Vector", "Matrix", "Array", "RuntimeArray", "CooperativeMatrixKHR"):
            raise Error(f"tierce does not support OpType{name}")
        if name == "Function":
            result = self.types[words[0]]
            return ir.FunctionType(tuple(map(self.part, words[1:])), (result,) if result else ())
        first, stride = self.part(words[0]), getattr(self.decorations[id].get("ArrayStride"), "value", 0)
        if name in ("Vector", "Matrix"):
            if not 2 <= words[1] <= 16:
                raise Error(f"a vector or matrix cannot have {words[1]} parts")
            return ir.VectorType((words[1],), first) if name == "Vector" else spirv.MatrixType(words[1], first)
        if name == "Array":
            return spirv.ArrayType(self.number(words[1]), first, stride)
        if name == "RuntimeArray":
            return spirv.RuntimeArrayType(first, stride)
        scope, rows, columns, use = map(self.number, words[1:])
        return spirv.CooperativeMatrixType(
            rows, columns, first, NAMES["Scope"][scope], NAMES["CooperativeMatrixUse"][use]
        )

    def constant(self, name: str, type: Any, words: Sequence[int]) -> Any:
        """The attribute for the instruction whose name is this after `OpConstant` or `OpSpecConstant`."""
        if name in ("True", "False"):
            return ir.true if name == "True" else ir.false
        if name == "Composite":
            parts = [self.constants[id].value for id in words]
            if isinstance(type, spirv.CooperativeMatrixType):
                return spirv.Constant.splat(type, parts[0]).value
            return (
                ir.DenseElementsAttr.of(type, parts) if isinstance(type, ir.VectorType) else ir.ArrayAttr(tuple(parts))
            )
        if name == "Null" and isinstance(type, ir.VectorType):
            return ir.DenseElementsAttr.splat(type, 0)
        if name not in ("", "Null") or not isinstance(type, ir.IntegerType | ir.FloatType):
            raise Error(f"tierce does not support OpConstant{name} of the type '{type}'")
        return decode_number(words, type)
