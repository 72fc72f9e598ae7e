"""The llvm dialect: the part of LLVM IR that computes, without debug information or exceptions."""

from tierce_llvm.dialects.llvm.aggregates import ExtractElement, ExtractValue, InsertElement, InsertValue, ShuffleVector
from tierce_llvm.dialects.llvm.arithmetic import (
    Add,
    AddrSpaceCast,
    And,
    AShr,
    Bitcast,
    Cast,
    FAdd,
    FCmp,
    FDiv,
    FloatBinary,
    FMul,
    FNeg,
    FPExt,
    FPToSI,
    FPToUI,
    FPTrunc,
    Freeze,
    FRem,
    FSub,
    ICmp,
    IntegerBinary,
    IntToPtr,
    LShr,
    Mul,
    Or,
    PtrToInt,
    SDiv,
    Select,
    SExt,
    Shl,
    SIToFP,
    SRem,
    Sub,
    Trunc,
    UDiv,
    UIToFP,
    URem,
    XOr,
    ZExt,
)
from tierce_llvm.dialects.llvm.attributes import (
    ConstantRange,
    FastMath,
    Overflow,
    TargetFeatures,
    UndefAttr,
    ZeroAttr,
)
from tierce_llvm.dialects.llvm.base import dialect
from tierce_llvm.dialects.llvm.calls import AnyCall, Bundled, Call, CallIntrinsic, InlineAsm
from tierce_llvm.dialects.llvm.constants import (
    Constant,
    KeywordConstant,
    Poison,
    Undef,
    Zero,
    fitted,
    misfit,
    string_bytes,
    string_type,
)
from tierce_llvm.dialects.llvm.control import Br, CondBr, Return, Switch, Unreachable
from tierce_llvm.dialects.llvm.functions import Func
from tierce_llvm.dialects.llvm.globals import AddressOf, Global, GlobalCtors, GlobalDtors, GlobalFunctions, Variable
from tierce_llvm.dialects.llvm.intrinsics import INTRINSICS, Assume, Intrinsic, MaskedRead, MaskedWrite
from tierce_llvm.dialects.llvm.layout import POINTER_BYTES, alignment_of, bits_of, field_offsets, size_of
from tierce_llvm.dialects.llvm.linking import Alias, Comdat, ComdatSelector
from tierce_llvm.dialects.llvm.memory import GEP, Alloca, AtomicCmpXchg, AtomicRMW, Fence, Load, Store
from tierce_llvm.dialects.llvm.records import (
    NO_MEMORY_EFFECTS,
    LoopAnnotation,
    MemoryEffects,
    Record,
)
from tierce_llvm.dialects.llvm.signatures import check_signature
from tierce_llvm.dialects.llvm.types import (
    FLOAT_NAMES,
    ArrayType,
    FuncType,
    PointerType,
    StructType,
    TokenType,
    VoidType,
    flatten,
    is_compatible,
    member_types,
    ptr,
    void,
)

__all__ = [
    "FLOAT_NAMES", "GEP", "INTRINSICS", "NO_MEMORY_EFFECTS", "POINTER_BYTES", "AShr", "Add", "AddrSpaceCast",
    "AddressOf", "Alias", "Alloca", "And", "AnyCall", "ArrayType", "Assume", "AtomicCmpXchg", "AtomicRMW", "Bitcast",
    "Br", "Bundled", "Call", "CallIntrinsic", "Cast", "Comdat", "ComdatSelector", "CondBr", "Constant", "ConstantRange",
    "ExtractElement", "ExtractValue", "FAdd", "FCmp", "FDiv", "FMul", "FNeg", "FPExt", "FPToSI", "FPToUI", "FPTrunc",
    "FRem", "FSub", "FastMath", "Fence", "FloatBinary", "Freeze", "Func", "FuncType", "Global", "GlobalCtors",
    "GlobalDtors", "GlobalFunctions", "ICmp", "InlineAsm", "InsertElement", "InsertValue", "IntToPtr", "IntegerBinary",
    "Intrinsic", "KeywordConstant", "LShr", "Load", "LoopAnnotation", "MaskedRead", "MaskedWrite", "MemoryEffects",
    "Mul", "Or", "Overflow", "PointerType", "Poison", "PtrToInt", "Record", "Return", "SDiv", "SExt", "SIToFP", "SRem",
    "Select", "Shl", "ShuffleVector", "Store", "StructType", "Sub", "Switch", "TargetFeatures", "TokenType", "Trunc",
    "UDiv", "UIToFP", "URem", "Undef", "UndefAttr", "Unreachable", "Variable", "VoidType", "XOr", "ZExt", "Zero",
    "ZeroAttr", "alignment_of", "bits_of", "check_signature", "dialect", "field_offsets", "fitted",
    "flatten", "is_compatible", "member_types", "misfit", "ptr", "size_of", "string_bytes", "string_type", "void",
]  # fmt: skip
