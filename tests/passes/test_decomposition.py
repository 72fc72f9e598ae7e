"""`linalg-decompose` and the other lowerings of linalg keep what the interpreter makes of each op."""

import numpy as np
import pytest

import tierce


def one_op(types, body, result=None):
    """A function whose arguments %a, %b... have the types !a, !b..., and which returns %r, by default like %b."""
    letters = "abcdef"[: len(types)]
    aliases = "".join(f"!{letter} = {type}\n" for letter, type in zip(letters, types))
    parameters = ", ".join(f"%{letter}: !{letter}" for letter in letters)
    return f"{aliases}!r = {result or '!b'}\nfunc.func @main({parameters}) -> !r {{\n{body}\nreturn %r : !r\n}}"


def tensors(*shapes):
    return [f"tensor<{shape}xf32>" for shape in shapes]


def winograd(step, fmr, *shapes):
    return one_op(
        tensors(*shapes), f"%r = linalg.winograd_{step}_transform fmr({fmr}) ins(%a : !a) outs(%b : !b) -> !b"
    )


SOFTMAX = "linalg.softmax dimension(0) ins(%a : !a) outs(%b : !b)"
TILES = "outer_dims_perm = [1, 0] inner_dims_pos = [1, 0] inner_tiles = [%c, 2] into %b : !a -> !b"
MIRROR = """%r = tensor.pad %a low[2] high[0] {
^bb0(%i: index):
  %two = arith.constant 2 : index
  %j = arith.subi %two, %i : index
  %x = tensor.extract %a[%j] : !a
  tensor.yield %x : f32
} : !a to !r"""
RAMP = """%r = tensor.generate %a {
^bb0(%i: index, %j: index):
  %k = arith.subi %i, %j : index
  tensor.yield %k : index
} : !r"""
CASES = {
    "softmax": one_op(tensors("?x3", "?x3"), f"%r = {SOFTMAX} -> !b"),
    "softmax on buffers": one_op(["memref<?x3xf32>"] * 2, f"{SOFTMAX}\n%r = memref.cast %b : !b to !r"),
    "dynamic pack": one_op(
        [*tensors("3x11", "?x2x?x2"), "index", "f32"], f"%r = linalg.pack %a padding_value(%d : f32) {TILES}"
    ),
    "dynamic unpack": one_op([*tensors("?x2x?x2", "3x11"), "index"], f"%r = linalg.unpack %a {TILES}"),
    "mirror": one_op(tensors("5"), MIRROR, "tensor<7xf32>"),
    "concat": one_op(tensors("2x?", "2x3"), "%r = tensor.concat dim(1) %a, %b, %a : (!a, !b, !a) -> !r", "!a"),
    "generate": one_op(["index"], RAMP, "tensor<?x3xindex>"),
    "splat": one_op(["f32", "index"], "%r = tensor.splat %a[%b] : !r", "tensor<2x?xf32>"),
    "select": one_op([*tensors("?x3", "?x3"), "i1"], "%x = arith.mulf %a, %b : !a\n%r = arith.select %c, %x, %b : !b"),
    "filter": winograd("filter", "F_4_3", "2x3x3x3", "6x6x3x2"),
    "flat filter": winograd("filter", "F_2_5", "2x1x5x3", "1x6x3x2"),
    "input": winograd("input", "F_2_3", "1x6x8x2", "4x4x2x3x1x2"),
    "flat input": winograd("input", "F_4_3", "1x10x3x2", "6x1x2x3x1x2"),
    "output": winograd("output", "F_4_3", "6x6x2x1x1x2", "1x8x4x2"),
    "flat output": winograd("output", "F_2_3", "1x4x3x2x1x2", "1x3x4x2"),
}
UNKNOWN = 4
"""Every dynamic size and every index argument."""


def arguments_for(module, case):
    numbers = np.random.default_rng(0)
    for argument in module.walk()[1].arguments:
        shape = [UNKNOWN if size < 0 else size for size in getattr(argument.type, "shape", ())]
        if "pack" in case and len(shape) == 4:
            shape[0] = 3
        scalar = {"index": UNKNOWN, "f32": 0.5, "i1": True}.get(str(argument.type))
        yield scalar or numbers.standard_normal(shape, np.float32)


@pytest.mark.parametrize("lowering", ["", "loops", "parallel-loops", "affine-loops"])
@pytest.mark.parametrize("case", CASES)
def test_results_are_kept(case, lowering):
    module = tierce.parse(CASES[case])
    expected = tierce.compile(CASES[case], "interp")(*arguments_for(module, case))
    arguments = list(arguments_for(module, case))
    tierce.run_pipeline(module, "convert-elementwise-to-linalg,linalg-decompose")
    left = {op.name for op in module.walk() if op.name.startswith("linalg.")}
    assert left <= {"linalg.generic", "linalg.fill", "linalg.yield", "linalg.index"}
    if lowering:
        tierce.run_pipeline(module, f"one-shot-bufferize{{bufferize-function-boundaries}},convert-linalg-to-{lowering}")
        assert "linalg." not in str(module)
    np.testing.assert_allclose(tierce.compile(str(module), "interp")(*arguments), expected, rtol=1e-4, atol=1e-4)


def test_kinds_choose_what_is_decomposed():
    for options, kept in [("keep=pad", "tensor.pad"), ("kinds=softmax,pad", "linalg.pack")]:
        module = tierce.parse(CASES["dynamic pack"])
        tierce.run_pipeline(module, f"linalg-decompose{{{options}}}")
        assert kept in str(module)
    with pytest.raises(tierce.Error, match="did you mean 'softmax'"):
        tierce.run_pipeline(module, "linalg-decompose{kinds=sofmax}")


def test_the_conversion_of_tensor_ops_takes_only_pads():
    for case, name, is_kept in [("mirror", "tensor.pad", False), ("concat", "tensor.concat", True)]:
        module = tierce.parse(CASES[case])
        tierce.run_pipeline(module, "convert-tensor-to-linalg")
        assert (name in str(module)) == is_kept
