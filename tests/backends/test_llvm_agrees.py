"""The interpreter's llvm dialect against what LLVM itself compiles."""

import numpy as np
import pytest

import tierce
from tierce_llvm.dialects import llvm

INTEGERS, FLOATS, MASK = "vector<4xi32>", "vector<4xf32>", "vector<4xi1>"
INPUTS = {
    "%a": (INTEGERS, np.array([-7, 2**31 - 1, 12, -(2**31) + 1], np.int32)),
    "%b": (INTEGERS, np.array([3, 5, 31, 2], np.int32)),
    "%x": (FLOATS, np.array([0.5, -0.75, 0.125, 0.875], np.float32)),
    "%y": (FLOATS, np.array([2.5, 3.0, 1.5, 7.25], np.float32)),
}


def intrinsic(name, operands, result, attributes=""):
    types = ", ".join(INPUTS[operand][0] for operand in operands.split(", "))
    return f'%r = "llvm.intr.{name}"({operands}) {attributes} : ({types}) -> {result}', result


def member(name, operands, types, position):
    text, struct = intrinsic(name, operands, f"!llvm.struct<({', '.join(types)})>")
    return f"{text.replace('%r', '%s')}\n%r = llvm.extractvalue %s[{position}] : {struct}", types[position]


def in_memory(text, result=INTEGERS):
    start = f"""%n = llvm.mlir.constant(8 : i32) : i32
    %p = llvm.alloca %n x {INTEGERS} : (i32) -> !llvm.ptr
    %q = llvm.getelementptr %p[1] : (!llvm.ptr) -> !llvm.ptr, {INTEGERS}
    %m = llvm.icmp "sgt" %a, %b : {INTEGERS}
    llvm.store %a, %p : {INTEGERS}, !llvm.ptr
    llvm.store %b, %q : {INTEGERS}, !llvm.ptr
    """
    return start + text + ("" if "%r =" in text else f"\n%r = llvm.load %p : !llvm.ptr -> {INTEGERS}"), result


def of_nans(classes):
    nans = f"%n = llvm.mlir.constant(dense<[0x7FA00000, 0x7FC00000, 0xFF800001, 1.0]> : {FLOATS}) : {FLOATS}"
    return f'{nans}\n%r = "llvm.intr.is.fpclass"(%n) <{{bit = {classes} : i32}}> : ({FLOATS}) -> {MASK}', MASK


def active_lanes(start, end):
    text = f"""%start = llvm.mlir.constant({start} : i32) : i32
    %end = llvm.mlir.constant({end} : i32) : i32
    %r = llvm.intr.get.active.lane.mask %start, %end : i32, i32 to {MASK}"""
    return text, MASK


def cases():
    for name in ["add", "sub", "mul", "sdiv", "udiv", "srem", "urem", "and", "or", "xor", "shl", "lshr", "ashr"]:
        yield name, f"%r = llvm.{name} %a, %b : {INTEGERS}", INTEGERS
    for name in ["fadd", "fsub", "fmul", "fdiv", "frem"]:
        yield name, f"%r = llvm.{name} %x, %y : {FLOATS}", FLOATS
    for name, source, target in [
        ("sext", "%a", "i64"),
        ("zext", "%a", "i64"),
        ("trunc", "%a", "i8"),
        ("uitofp", "%a", "f32"),
        ("fptosi", "%y", "i32"),
        ("fpext", "%x", "f64"),
        ("bitcast", "%x", "i32"),
    ]:
        type = f"vector<4x{target}>"
        yield name, f"%r = llvm.{name} {source} : {INPUTS[source][0]} to {type}", type
    yield "fcmp", f'%r = llvm.fcmp "ult" %x, %y : {FLOATS}', MASK
    yield "shuffle", f"%r = llvm.shufflevector %a, %b [7, 0, 2, 4] : {INTEGERS}", INTEGERS
    for name in ["exp", "exp10", "fabs", "ceil", "round", "roundeven", "sin", "atan", "tanh"]:
        yield name, *intrinsic(name, "%x", FLOATS)
    for name in ["copysign", "pow", "maxnum", "minimum", "atan2"]:
        yield name, *intrinsic(name, "%y, %x", FLOATS)
    for name in ["bitreverse", "bswap", "ctpop"]:
        yield name, *intrinsic(name, "%a", INTEGERS)
    for name in ["smax", "umin", "scmp", "ucmp", *(name for name in llvm.INTRINSICS if name.endswith(".sat"))]:
        yield name, *intrinsic(name, "%a, %b", INTEGERS)
    for name in ["fshl", "fshr"]:
        yield name, *intrinsic(name, "%a, %b, %b", INTEGERS)
    for name in [name for name in llvm.INTRINSICS if name.endswith(".overflow")]:
        yield from ((f"{name}{i}", *member(name, "%a, %b", (INTEGERS, MASK), i)) for i in (0, 1))
    for name in ["add", "mul", "and", "or", "xor", "smax", "umin"]:
        yield f"reduce.{name}", *intrinsic(f"vector.reduce.{name}", "%a", "i32")
    yield "reduce.fmax", *intrinsic("vector.reduce.fmax", "%x", "f32")
    yield "ctlz", *intrinsic("ctlz", "%a", INTEGERS, "<{is_zero_poison = false}>")
    yield "abs", *intrinsic("abs", "%a", INTEGERS, "<{is_int_min_poison = false}>")
    yield "fpclass", *intrinsic("is.fpclass", "%x", MASK, "<{bit = 8 : i32}>")
    yield "signalling", *of_nans(1)
    yield "quiet", *of_nans(2)
    yield "frexp", *member("frexp", "%y", (FLOATS, INTEGERS), 1)
    yield "lrint", *intrinsic("lrint", "%y", INTEGERS)
    yield "steps", f"%r = llvm.intr.stepvector : {INTEGERS}", INTEGERS
    for start, end in (5, 7), (7, 5), (0, 9), (-2, -1), (3, -1):
        yield f"lanes from {start} to {end}", *active_lanes(start, end)
    yield "interleave", *intrinsic("vector.interleave2", "%a, %b", "vector<8xi32>")
    shape = "{lhs_rows = 2 : i32, lhs_columns = 2 : i32, rhs_columns = 2 : i32}"
    yield "multiply", *intrinsic("matrix.multiply", "%x, %y", FLOATS, shape)
    yield "transpose", *intrinsic("matrix.transpose", "%a", INTEGERS, "{rows = 2 : i32, columns = 2 : i32}")
    yield "mask bits", *in_memory(f"%k = llvm.bitcast %m : {MASK} to i4\n%r = llvm.zext %k : i4 to i32", "i32")
    yield (
        "expand",
        *in_memory(f'%r = "llvm.intr.masked.expandload"(%q, %m, %a) : (!llvm.ptr, {MASK}, {INTEGERS}) -> {INTEGERS}'),
    )
    yield (
        "masked",
        *in_memory(f"llvm.intr.masked.store %b, %p, %m {{alignment = 4 : i32}} : {INTEGERS}, {MASK} into !llvm.ptr"),
    )
    yield (
        "memcpy",
        *in_memory('"llvm.intr.memcpy"(%p, %q, %n) <{isVolatile = false}> : (!llvm.ptr, !llvm.ptr, i32) -> ()'),
    )
    field = "%f = llvm.getelementptr %p[0, 2] : (!llvm.ptr) -> !llvm.ptr, !llvm.struct<(i8, i32, i16)>"
    for name in ["xchg", "add", "nand", "max", "umin", "_xor", "uinc_wrap", "usub_sat"]:
        yield f"atomic {name}", *in_memory(f"{field}\nllvm.atomicrmw {name} %f, %n monotonic : !llvm.ptr, i32")
    exchange = "llvm.cmpxchg %p, %old, %n monotonic monotonic : !llvm.ptr, i32"
    yield "exchanged", *in_memory(f"%old = llvm.load %p : !llvm.ptr -> i32\n{exchange}")
    yield "not exchanged", *in_memory(f"%old = llvm.load %q : !llvm.ptr -> i32\n{exchange}")
    gather = f"""%i = llvm.mlir.constant(dense<[7, 5, 1, 0]> : {INTEGERS}) : {INTEGERS}
    %g = llvm.getelementptr %p[%i] : (!llvm.ptr, {INTEGERS}) -> vector<4x!llvm.ptr>, i32
    %r = llvm.intr.masked.gather %g, %m, %a {{alignment = 4 : i32}} : (vector<4x!llvm.ptr>, {MASK}, {INTEGERS}) -> {INTEGERS}"""
    yield "gather", *in_memory(gather)


CASES = {name: (text, type) for name, text, type in cases()}


def test_ops_agree():
    parameters = ", ".join(f"{name}: {type}" for name, (type, _) in INPUTS.items())
    types = [type for _, type in CASES.values()]
    call = f"({', '.join(INPUTS)}) : ({', '.join(type for type, _ in INPUTS.values())})"
    lines = [
        f"func.func @f{i}({parameters}) -> {type} {{\n{text}\nreturn %r : {type}\n}}"
        for i, (text, type) in enumerate(CASES.values())
    ]
    lines.append(f"func.func @main({parameters}) -> ({', '.join(types)}) {{")
    lines += [f"%r{i} = call @f{i}{call} -> {type}" for i, type in enumerate(types)]
    lines.append(f"return {', '.join(f'%r{i}' for i in range(len(types)))} : {', '.join(types)}\n}}")
    arguments = [array for _, array in INPUTS.values()]
    found, wanted = (tierce.compile("\n".join(lines), backend)(*arguments) for backend in ("interp", "cpu"))
    for name, one, other in zip(CASES, found, wanted, strict=True):
        np.testing.assert_allclose(one, other, rtol=1e-6 * (other.dtype.kind == "f"), err_msg=name)


@pytest.mark.parametrize("backend", ["interp", "cpu"])
def test_a_vector_built_in_an_initializer(backend):
    text = """llvm.mlir.global internal @pair() : vector<2xi32> {
      %zeros = llvm.mlir.zero : vector<2xi32>
      %one = llvm.mlir.constant(1 : i32) : i32
      %pair = llvm.insertelement %one, %zeros[%one : i32] : vector<2xi32>
      llvm.return %pair : vector<2xi32> }
    func.func @main() -> vector<2xi32> {
      %address = llvm.mlir.addressof @pair : !llvm.ptr
      %pair = llvm.load %address : !llvm.ptr -> vector<2xi32>
      return %pair : vector<2xi32> }"""
    assert tierce.compile(text, backend)().tolist() == [0, 1]
