"""`ToLLVM` for `vector.print` of scalars, strings and punctuation: calls of upstream's runner functions."""

from __future__ import annotations

from tierce import ir
from tierce_llvm.transforms.lowering import LLVMConverter, ToLLVM, library
from tierce_llvm.transforms.lowering.numbers import reinterpret, resize
from tierce_std.dialects import arith
from tierce_vector.dialects import vector

_PUNCTUATION = {"newline": "printNewline", "comma": "printComma", "open": "printOpen", "close": "printClose"}


def _print_scalar(op: vector.Print, source: ir.Value, b: LLVMConverter) -> None:
    type, value = source.type, b.get(source)
    if type in (ir.f32, ir.f64, ir.f16, ir.bf16):
        library.call(b, f"print{type.name.upper()}", [reinterpret(b, value, ir.i16) if type.width == 16 else value])
    elif type.width > 64:
        raise op.error(f"cannot print {type}, which is wider than 64 bits")
    elif isinstance(type, ir.FloatType):
        library.call(b, "printF32", [b(arith.ExtF(source, result=ir.f32))])
    else:
        unsigned = type is ir.index or type.signedness == "u"
        wide = resize(b, value, ir.i64, signed=not unsigned and type.width > 1)
        library.call(b, "printU64" if unsigned else "printI64", [wide])


@ToLLVM.register(vector.Print)
def _print(op: vector.Print, b: LLVMConverter) -> None:
    if op.source:
        if isinstance(op.source.type, ir.VectorType):
            return
        _print_scalar(op, op.source, b)
    if op.string_literal is not None:
        library.call(b, "printString", [library.c_string(b, op.string_literal)])
    elif op.punctuation in _PUNCTUATION:
        library.call(b, _PUNCTUATION[op.punctuation], [])
    b.erase(op)
