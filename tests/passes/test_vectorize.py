"""`vectorize` keeps an op's meaning, as the interpreter judges it, and leaves IR that upstream accepts."""

import numpy as np
import pytest

import tierce
from tierce.rewrite import Rewriter
from tierce.testing.upstream import mlir_opt
from tierce.verifier import verify
from tierce_linalg.transforms.vectorize import Vectorization, vectorize


def generic(maps, iterators, body):
    dims = ", ".join("ijkl"[: len(iterators)])
    listed = ", ".join(f"affine_map<({dims}) -> ({each})>" for each in maps)
    kinds = ", ".join('"parallel"' if each == "p" else '"reduction"' for each in iterators)
    return f"linalg.generic {{indexing_maps = [{listed}], iterator_types = [{kinds}]}} OPERANDS {{ {body} }}"


def window(name, strides, dilations, rank):
    return f"linalg.{name} {{strides = dense<{strides}> : tensor<{rank}xi64>, dilations = dense<{dilations}> : tensor<{rank}xi64>}} OPERANDS"


BINARY = "^bb0(%a: i32, %b: i32, %c: i32): "
UNARY = "^bb0(%a: i32, %c: i32): "
# The op, the shapes of its operands with the init last, and vector sizes that exceed its loops.
STRUCTURED = {
    "broadcast and transpose": (generic(["j, i", "k", "i, k, j"], "ppp", BINARY + "%r = arith.subi %a, %b : i32 linalg.yield %r : i32"), [(3, 2), (4,), (2, 4, 3)], [3, 4, 5]),
    "division": (generic(["i", "i", "i"], "p", BINARY + "%r = arith.divsi %a, %b : i32 linalg.yield %r : i32"), [(5,), (5,), (5,)], [8]),
    "no loops": (generic(["", "", ""], "", BINARY + "%r = arith.muli %a, %c : i32 linalg.yield %r : i32"), [(), (), ()], []),
    "row maximum": (generic(["i, j", "i"], "pr", UNARY + "%r = arith.maxsi %c, %a : i32 linalg.yield %r : i32"), [(3, 5), (3,)], [4, 8]),
    "whole product": (generic(["i, j", ""], "rr", UNARY + "%r = arith.muli %a, %c : i32 linalg.yield %r : i32"), [(2, 3), ()], [4, 4]),
    "count": (generic(["i, j", "j"], "rp", UNARY + "%k = arith.constant 1 : i32 %r = arith.addi %k, %c : i32 linalg.yield %r : i32"), [(2, 3), (3,)], [4, 4]),
    "index": (generic(["i, j", "j, i"], "pp", UNARY + "%i = linalg.index 0 : index %j = linalg.index 1 : index %n = affine.apply affine_map<(i, j) -> (i * 7 + j floordiv 2)>(%i, %j) %r = arith.index_cast %n : index to i32 linalg.yield %r : i32"), [(2, 5), (5, 2)], [4, 8]),
    "gather": (generic(["i, j", "j, i"], "pp", UNARY + "%i = linalg.index 0 : index %j = linalg.index 1 : index %r = tensor.extract %x0[%i, %j] : TYPE0 linalg.yield %r : i32"), [(2, 5), (5, 2)], [4, 8]),
    "constant index": (generic(["1, i", "i"], "p", UNARY + "linalg.yield %a : i32"), [(2, 3), (3,)], [4]),
    "matmul": ("linalg.matmul OPERANDS", [(3, 5), (5, 4), (3, 4)], [4, 8, 8]),
    "batch matmul": ("linalg.batch_matmul OPERANDS", [(2, 3, 2), (2, 2, 3), (2, 3, 3)], [2, 4, 4, 3]),
    "dot": ("linalg.dot OPERANDS", [(5,), (5,), ()], [8]),
    "convolution": (window("conv_2d_nhwc_hwcf", "[2, 1]", "[1, 2]", 2), [(1, 5, 6, 2), (3, 2, 2, 3), (1, 2, 4, 3)], [1, 3, 4, 4, 3, 2, 4]),
    "channels first": (window("conv_1d_ncw_fcw", 3, 1, 1), [(2, 2, 8), (3, 2, 2), (2, 3, 3)], [2, 4, 4, 2, 2]),
    "depthwise": (window("depthwise_conv_1d_nwc_wc", 2, 1, 1), [(1, 7, 3), (3, 3), (1, 3, 3)], [1, 4, 4, 3]),
    "pooling": (window("pooling_nwc_max", 2, 2, 1), [(1, 7, 3), (2,), (1, 3, 3)], [1, 4, 4, 2]),
}  # fmt: skip
WINDOWED = {"convolution", "channels first", "depthwise", "pooling"}
PAD = "tensor.pad %x0 low[{}] high[2, 1] {{ ^bb0(%i: index, %j: index): %p = arith.constant 77 : i32 tensor.yield %p : i32 }} : TYPE0 to TYPE1"
LAYOUT = "outer_dims_perm = [1, 0] inner_dims_pos = [1, 0] inner_tiles = [4, 2] into %x1 : TYPE0 -> TYPE1"
MOVES = {
    "pad": (PAD.format("0, 0"), [(2, 3), (4, 4)], [5, 8]),
    "pad before": (PAD.format("1, 2"), [(2, 3), (5, 6)], [5, 8]),
    "pack": (f"linalg.pack %x0 padding_value(%pad : i32) {LAYOUT}", [(5, 7), (2, 3, 4, 2)], [3, 4]),
    "unpack": (f"linalg.unpack %x0 {LAYOUT}", [(2, 3, 4, 2), (5, 7)], [3, 4, 4, 2]),
}


def program(op, shapes, container, dynamic):
    sizes = [["?" if dynamic and i < 2 + (len(shape) < 4) else str(n) for i, n in enumerate(shape)] for shape in shapes]
    types = [f"{container}<{'x'.join([*each, 'i32'])}>" for each in sizes]
    names = [f"%x{i}" for i in range(len(types))]
    result = f" -> {types[-1]}" if container == "tensor" else ""
    if "OPERANDS" in op:
        op += result
    op = op.replace(
        "OPERANDS", f"ins({', '.join(names[:-1])} : {', '.join(types[:-1])}) outs({names[-1]} : {types[-1]})"
    )
    for number, type in enumerate(types):
        op = op.replace(f"TYPE{number}", type)
    body = f"%out = {op}\n return %out : {types[-1]}" if result else f"{op}\n return"
    arguments = ", ".join(map("{}: {}".format, names, types))
    return f"func.func @main({arguments}){result} {{\n %pad = arith.constant 77 : i32\n {body}\n}}"


def outcome(module, shapes, backend):
    random = np.random.default_rng(0)
    arguments = [np.asarray(random.integers(1, 9, shape) * random.choice([-1, 1], shape), np.int32) for shape in shapes]
    result = tierce.compile(module, backend)(*arguments)
    return arguments[-1] if result is None else result


def cases():
    for name in STRUCTURED | MOVES:
        yield name, "tensor", "static"
        yield name, "tensor", "masked"
        if name not in WINDOWED:
            yield name, "tensor", "dynamic"
        if name in STRUCTURED and name != "gather":
            yield name, "memref", "masked"


@pytest.mark.parametrize(("name", "container", "mode"), list(cases()))
def test_keeps_the_result(name, container, mode):
    op, shapes, sizes = (STRUCTURED | MOVES)[name]
    text = program(op, shapes, container, mode == "dynamic")
    module = tierce.parse(text)
    (target,) = [each for each in module.walk() if Vectorization.of(each)]
    vectorize(target, Rewriter(), None if mode == "static" else sizes)
    verify(module)
    assert not [each for each in module.walk() if Vectorization.of(each)]
    mlir_opt(str(module))
    expected = outcome(text, shapes, "interp")
    for backend in ("interp", "cpu"):
        np.testing.assert_array_equal(outcome(str(module), shapes, backend), expected, backend)
