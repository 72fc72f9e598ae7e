"""The llvm dialect's enumerations, flags and small attributes."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import Self

from tierce.diagnostics import Error
from tierce.dialect import I64, Kind, Parser, integer_enum
from tierce.ir import Attribute, IntegerAttr, IntegerType, Show, Type, i32, interned
from tierce.ir.attributes import quote
from tierce_llvm.dialects.llvm.base import dialect

FASTMATH_FLAGS = ("nnan", "ninf", "nsz", "arcp", "contract", "afn", "reassoc")
FastMath = dialect.flags("fastmath", FASTMATH_FLAGS, {"none": (), "fast": FASTMATH_FLAGS}, separator=", ")
Linkage = dialect.enum("linkage", [
    "external", "available_externally", "linkonce", "linkonce_odr", "weak", "weak_odr", "appending", "internal",
    "private", "extern_weak", "common",
])  # fmt: skip
CallingConvention = dialect.enum("cconv", [
    "ccc", "fastcc", "coldcc", "cc_10", "cc_11", "anyregcc", "preserve_mostcc", "preserve_allcc", "swiftcc",
    "cxx_fast_tlscc", "tailcc", "swifttailcc", "cfguard_checkcc", "x86_stdcallcc", "x86_fastcallcc", "arm_apcscc",
    "arm_aapcscc", "arm_aapcs_vfpcc", "msp430_intrcc", "x86_thiscallcc", "ptx_kernelcc", "ptx_devicecc", "spir_funccc",
    "spir_kernelcc", "intel_ocl_bicc", "x86_64_sysvcc", "win64cc", "x86_vectorcallcc", "hhvmcc", "hhvm_ccc",
    "x86_intrcc", "avr_intrcc", "avr_signalcc", "avr_builtincc", "amdgpu_vscc", "amdgpu_gscc", "amdgpu_pscc",
    "amdgpu_cscc", "amdgpu_kernelcc", "x86_regcallcc", "amdgpu_hscc", "msp430_builtincc", "amdgpu_lscc", "amdgpu_escc",
    "aarch64_vectorcallcc", "aarch64_sve_vectorcallcc", "wasm_emscripten_invokecc", "amdgpu_gfxcc", "m68k_intrcc",
])  # fmt: skip
TailCall = dialect.enum("tailcallkind", ["none", "tail", "musttail", "notail"])
Visibility = integer_enum(["default", "hidden", "protected"])
UnnamedAddress = integer_enum(["none", "local_unnamed_addr", "unnamed_addr"])
Ordering = integer_enum(
    {"not_atomic": 0, "unordered": 1, "monotonic": 2, "acquire": 4, "release": 5, "acq_rel": 6, "seq_cst": 7}
)
Alignment = I64.where("that is a power of two", lambda n: n >= 0 and not n & (n - 1))


def _bit_flags(bits: Mapping[str, int], keyword: str = "") -> Kind[frozenset[str]]:
    """Flags stored as the bits of an i32, and spelled `keyword<a, b>` or, without a keyword, `a|b`."""

    def wrap(flags: Iterable[str]) -> Attribute:
        value = 0
        for flag in flags:
            value |= bits.get(flag, 0)
        return IntegerAttr(value, i32)

    def names(attribute: IntegerAttr) -> list[str]:
        found, left = [], attribute.value
        for flag, mask in bits.items():
            if left & mask == mask:
                found.append(flag)
                left &= ~mask
        return found

    def parse(parser: Parser) -> Attribute:
        if keyword:
            parser.expect(keyword)
            return wrap(parser.delimited("<", ">", lambda: parser.one_of([*bits, "none"])))
        flags = [parser.one_of(bits)]
        while parser.accept("|"):
            flags.append(parser.one_of(bits))
        return wrap(flags)

    return Kind(
        f"i32 attribute with bits for {', '.join(bits)}",
        lambda attribute: isinstance(attribute, IntegerAttr) and wrap(names(attribute)) is attribute,
        lambda attribute: frozenset(names(attribute)),
        wrap,
        parse=parse,
        spell=lambda a, _: f"{keyword}<{', '.join(names(a))}>" if keyword else "|".join(names(a)),
        starts=lambda parser: parser.token in ([keyword] if keyword else bits),
    )


Overflow = _bit_flags({"nsw": 1, "nuw": 2}, "overflow")
NoWrap = _bit_flags({"inbounds": 3, "nusw": 2, "nuw": 4})


@dialect.attribute("zero")
@interned
class ZeroAttr(Attribute):
    """The value of any type whose bits are all zero."""

    def spell(self, show: Show) -> str:
        return "#llvm.zero"


@dialect.attribute("undef")
@interned
class UndefAttr(Attribute):
    """A value of any type whose bits may be anything."""

    def spell(self, show: Show) -> str:
        return "#llvm.undef"


@dialect.attribute("target_features")
@interned
class TargetFeatures(Attribute):
    """The instruction sets that a function may use (`+avx2`) or may not (`-avx512f`)."""

    features: tuple[str, ...]

    def check(self) -> None:
        for feature in self.features:
            if feature[:1] not in ("+", "-") or "," in feature:
                raise Error(f"a target feature must start with '+' or '-' and hold no ',', unlike '{feature}'")

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        parser.expect("<")
        return cls(tuple(parser.closing(parser.delimited("[", "]", parser.string), ">")))

    def spell(self, show: Show) -> str:
        return f"#llvm.target_features<[{', '.join(map(quote, self.features))}]>"


@dialect.attribute("constant_range")
@interned
class ConstantRange(Attribute):
    """The integers from `lower` up to but not including `upper`, wrapping round if need be."""

    type: IntegerType
    lower: int
    upper: int

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        parser.expect("<")
        type = parser.closing(parser.type_of_class(IntegerType), ",")
        return cls(type, parser.closing(parser.integer_of(type), ","), parser.closing(parser.integer_of(type), ">"))

    def spell(self, show: Show) -> str:
        return f"#llvm.constant_range<{self.type}, {self.lower}, {self.upper}>"


@dialect.attribute("mlir.workgroup_attribution")
@interned
class WorkgroupAttribution(Attribute):
    """Says that a kernel's argument points at workgroup memory for this many elements."""

    count: Attribute
    element: Type

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        parser.expect("<")
        return cls(parser.closing(parser.attribute(), ","), parser.closing(parser.type(), ">"))

    def spell(self, show: Show) -> str:
        return f"#llvm.mlir.workgroup_attribution<{show(self.count)}, {show(self.element)}>"
