"""The tensor cores: products by a warp or by a warpgroup, and the loads and stores of their fragments."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Self

from tierce import ir
from tierce.dialect import (
    I32,
    I64,
    I32Array,
    Parser,
    Printer,
    attribute,
    operand,
    optional_attribute,
    result,
    template,
    variadic_operand,
)
from tierce_cuda.dialects.nvvm.base import SHARED, Instruction, Layout, MatrixShape, Shape, bare, dialect
from tierce_llvm.dialects import llvm

HALVES = ir.VectorType((2,), ir.f16)
_MMA_TYPES = ["f16", "f32", "tf32", "bf16", "s8", "u8", "s32", "s4", "u4", "b1", "f64", "e4m3", "e5m2"]
MmaType = dialect.enum("mma_type", _MMA_TYPES, bracketed=True)
_Overflow = dialect.enum("mma_int_overflow", ["satfinite", "wrapped"], bracketed=True)
_BITS = {"f64": 64, "tf32": 32, "f16": 16, "bf16": 16, "s4": 4, "u4": 4, "b1": 1}
_IMPLIED: dict[ir.Type, str] = {HALVES: "f16", ir.f64: "f64", ir.f32: "f32", ir.i32: "s32"}


def registers_of(type: ir.Type) -> Sequence[ir.Type]:
    return type.elements if isinstance(type, llvm.StructType) else [type]


def type_name(type: ir.Type) -> str | None:
    """What PTX calls the numbers in a register, or in those of a struct."""
    return _IMPLIED.get(next(iter(registers_of(type)), type))


@template()
class MatrixAccess(Instruction):
    """A warp's access to 1, 2 or 4 matrices in workgroup memory. Each lane names one row."""

    layout, shape = attribute(Layout), attribute(MatrixShape)
    elt_type = attribute(dialect.enum("ld_st_matrix_elt_type", ["b16", "b8"], bracketed=True), key="eltType")

    def check_count(self, count: int) -> None:
        if count not in (1, 2, 4):
            raise self.error("expected 1, 2 or 4 matrices")


@dialect.op("ldmatrix", format="$ptr attr-dict `:` functional-type(operands, results)")
class LdMatrix(MatrixAccess):
    """Loads fragments."""

    since = 75
    ptr, num, result = operand(SHARED), attribute(I32), result()

    def verify(self) -> None:
        self.check_count(self.num)
        if self.elt_type == "b16" and list(registers_of(self.result.type)) != [ir.i32] * self.num:
            raise self.error(f"expected its result to be {self.num} values of type i32")


@dialect.op("stmatrix", format="$ptr `,` $sources attr-dict `:` type(operands)")
class StMatrix(MatrixAccess):
    """Stores fragments."""

    since = 90
    ptr, sources = operand(SHARED), variadic_operand(ir.i32)

    def verify(self) -> None:
        self.check_count(len(self.sources))


@dialect.op("mma.sync")
class Mma(Instruction):
    """A warp's matrix product and sum, on fragments in registers."""

    since = 70
    a, b, c, result = variadic_operand(), variadic_operand(), variadic_operand(), result(llvm.StructType)
    shape, layout_a, layout_b = attribute(Shape), attribute(Layout, key="layoutA"), attribute(Layout, key="layoutB")
    b1_op = optional_attribute(dialect.enum("mma_b1op", ["none", "xor_popc", "and_popc"], bracketed=True), key="b1Op")
    overflow = optional_attribute(_Overflow, key="intOverflowBehavior")
    type_a = optional_attribute(MmaType, key="multiplicandAPtxType")
    type_b = optional_attribute(MmaType, key="multiplicandBPtxType")

    def verify(self) -> None:
        if not (self.type_a and self.type_b):
            raise self.error("needs the PTX types of its multiplicands")
        m, n, k = self.shape.sizes
        lanes = 8 if (m, n, k, self.type_a) == (8, 8, 4, "f16") else 32  # four products at once
        for name, values, count, type in ("A", self.a, m * k, self.type_a), ("B", self.b, k * n, self.type_b):
            bits = _BITS.get(type, 8)
            if not values or len(values) * max(bits, 32) * lanes != count * bits:
                raise self.error(f"has {len(values)} registers for {name}, which do not fit its shape")
        for types in [value.type for value in self.c], registers_of(self.result.type):
            is_uniform = len(set(types)) == 1 and type_name(types[0])
            if not is_uniform or len(types) * (2 if types[0] is HALVES else 1) * lanes != m * n:
                raise self.error("has sums that do not fit its shape")

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        groups = []
        for name in "ABC":
            parser.expect(name)
            groups.append(parser.delimited("[", "]", parser.operand))
        attributes = parser.closing(parser.attribute_dict(), ":")
        signature = parser.type()
        if not isinstance(signature, ir.FunctionType) or len(signature.inputs) != 3:
            raise parser.error("expected one type for each of A, B and C, and then the result's")
        for name, type in zip("AB", signature.inputs):
            if implied := {"f32": "tf32", "s32": None}.get(type_name(type) or "", type_name(type)):
                attributes.setdefault(f"multiplicand{name}PtxType", MmaType.wrap(implied))
        attributes["operandSegmentSizes"] = I32Array.wrap(map(len, groups))
        values = list[ir.Value]()
        for group, type in zip(groups, signature.inputs):
            values += parser.resolve(group, [type] * len(group))
        return cls.create(values, signature.results, attributes)

    def print(self, printer: Printer) -> None:
        groups = self.a, self.b, self.c
        printer.write("".join(f" {name}[{printer.names(values)}]" for name, values in zip("ABC", groups)))
        types = ", ".join(printer.show(values[0].type) for values in groups)
        printer.write(f"{printer.attribute_dict(self, ['operandSegmentSizes'])} : ({types})")
        printer.write(f" -> {printer.show(self.result.type)}")


WgmmaFenceAligned = bare("wgmma.fence.aligned", "Orders accesses to registers before later products.", 90, True)
WgmmaGroupSyncAligned = bare("wgmma.commit.group.sync.aligned", "Makes a group of the latest products.", 90, True)


@dialect.op("wgmma.wait.group.sync.aligned", format="attr-dict $group")
class WgmmaWaitGroupSync(Instruction):
    """Waits until at most so many groups of products are unfinished."""

    needs_warpgroups = True
    group = attribute(I64)


_WGMMA_TYPES = ["f16", "tf32", "u8", "s8", "b1", "bf16", "e4m3", "e5m2", "f32", "s32"]
_WgmmaType = dialect.enum("wgmma_type", _WGMMA_TYPES, bracketed=True)
_Sign = dialect.enum("wgmma_scale_in", ["one", "neg"], bracketed=True)


@dialect.op(
    "wgmma.mma_async",
    format="""$descriptor_a `,` $descriptor_b `,` $inouts `,` $shape `,`
        `D` `[` $type_d `,` $scale_d (`,` $satfinite^)? `]` `,` `A` `[` $type_a `,` $scale_a `,` $layout_a `]` `,`
        `B` `[` $type_b `,` $scale_b `,` $layout_b `]` attr-dict `:` type($inouts) `->` type($result)""",
)
class WgmmaMmaAsync(Instruction):
    """Starts a warpgroup's product of two matrices in workgroup memory, with the sums in registers."""

    needs_warpgroups = True
    inouts, descriptor_a, descriptor_b = operand(llvm.StructType), operand(ir.i64), operand(ir.i64)
    shape, result = attribute(Shape), result(llvm.StructType)
    type_a, type_b, type_d = (attribute(_WgmmaType, key=f"type{name}") for name in "ABD")
    scale_d = attribute(dialect.enum("wgmma_scale_out", ["zero", "one"], bracketed=True), key="scaleD")
    scale_a, scale_b = attribute(_Sign, key="scaleA"), attribute(_Sign, key="scaleB")
    layout_a, layout_b = attribute(Layout, key="layoutA"), attribute(Layout, key="layoutB")
    satfinite = optional_attribute(_Overflow)

    def verify(self) -> None:
        m, n, k = self.shape.sizes
        if self.inouts.type is not self.result.type:
            raise self.error("needs its input struct and result struct to be the same type")
        if m != 64 or n not in range(8, 257, 8) or k * _BITS.get(self.type_a, 8) != 256:
            raise self.error(f"has no form for {self.type_a} with m = {m}, n = {n} and k = {k}")
        if len(registers_of(self.result.type)) != (wanted := n // (4 if self.type_d == "f16" else 2)):
            raise self.error(f"needs {wanted} registers for its sums")
        if (self.layout_a, self.layout_b) != ("row", "col") and self.type_a not in ("f16", "bf16"):
            raise self.error("can transpose only f16 and bf16")
