"""Programs of the llvm dialect: globals, pointers, and the misuses that its verifier lets through."""

import numpy as np
import pytest

import tierce
from tierce.testing.commands import run_command

GLOBALS = r"""
llvm.mlir.global internal constant @format("%d %u %5.2f %s%%\0A\00")
llvm.mlir.global internal constant @word("up\00")
llvm.mlir.global internal @table(dense<[[1, 2], [-3, 4]]> : tensor<2x2xi32>) : !llvm.array<2 x array<2 x i32>>
llvm.func @printf(!llvm.ptr, ...) -> i32
llvm.func @half() -> f64 {
  %0 = llvm.mlir.constant(0.5) : f64
  llvm.return %0 : f64
}
llvm.func @main() {
  %format = llvm.mlir.addressof @format : !llvm.ptr
  %word = llvm.mlir.addressof @word : !llvm.ptr
  %table = llvm.mlir.addressof @table : !llvm.ptr
  %half = llvm.mlir.addressof @half : !llvm.ptr
  %p = llvm.getelementptr %table[0, 1, 0] : (!llvm.ptr) -> !llvm.ptr, !llvm.array<2 x array<2 x i32>>
  %i = llvm.load %p : !llvm.ptr -> i32
  %x = llvm.call %half() : !llvm.ptr, () -> f64
  llvm.call @printf(%format, %i, %i, %x, %word) vararg(!llvm.func<i32 (ptr, ...)>)
      : (!llvm.ptr, i32, i32, f64, !llvm.ptr) -> i32
  llvm.return
}"""


def test_globals_function_pointers_and_printf():
    outcome = run_command(["tierce", "run", "--backend=interp", "--entry-point-result=void"], GLOBALS)
    assert (outcome.output, outcome.errors) == ("-3 4294967293  0.50 up%\n", "")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("%q = llvm.getelementptr %p[2] : (!llvm.ptr) -> !llvm.ptr, i32", "out of bounds"),
        ("llvm.call @free(%p) : (!llvm.ptr) -> ()\n%q = llvm.freeze %p : !llvm.ptr", "after it was freed"),
        (
            "%top = llvm.intr.stacksave : !llvm.ptr\n%q = llvm.alloca %n x i32 : (i64) -> !llvm.ptr\nllvm.intr.stackrestore %top : !llvm.ptr",
            "after its scope ended",
        ),
        ("%q = llvm.mlir.zero : !llvm.ptr", "null pointer"),
        ("%q = llvm.freeze %p : !llvm.ptr", "uninitialised"),
    ],
)
def test_stray_pointers_are_errors(text, message):
    program = f"""llvm.func @malloc(i64) -> !llvm.ptr
    llvm.func @free(!llvm.ptr)
    llvm.func @main() -> i32 {{
      %n = llvm.mlir.constant(8) : i64
      %p = llvm.call @malloc(%n) : (i64) -> !llvm.ptr
      {text}
      %r = llvm.load %q : !llvm.ptr -> i32
      llvm.return %r : i32
    }}"""
    with pytest.raises(tierce.Error, match=message):
        tierce.compile(program, "interp")()


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (
            "llvm.intr.matrix.transpose %v {rows = 3 : i32, columns = 2 : i32} : vector<4xf32> into vector<4xf32>",
            "3x2 matrix",
        ),
        (
            "llvm.intr.matrix.multiply %v, %v {lhs_rows = 2 : i32, lhs_columns = 2 : i32, rhs_columns = 1 : i32} : (vector<4xf32>, vector<4xf32>) -> vector<2xf32>",
            "2x1 matrix",
        ),
        ("llvm.intr.vector.insert %v, %v[2] : vector<4xf32> into vector<4xf32>", "multiple of 4"),
        ("llvm.intr.vector.extract %v[4] : vector<2xf32> from vector<4xf32>", "inside vector<4xf32>"),
        ("llvm.intr.frexp(%v) : (vector<4xf32>) -> !llvm.struct<(f32)>", "must give"),
        ("llvm.intr.sincos(%v) : (vector<4xf32>) -> !llvm.struct<(f32, f32)>", "must give"),
        ('"llvm.intr.vector.deinterleave2"(%v) : (vector<4xf32>) -> !llvm.struct<(f32)>', "must give"),
        ("llvm.mlir.addressof @short : !llvm.ptr", "do not fill"),
        ("%f = llvm.mlir.addressof @main : !llvm.ptr\nllvm.call %f() : !llvm.ptr, () -> ()", "another type"),
    ],
)
def test_what_llvm_would_refuse_is_a_located_error(text, message):
    program = f"""llvm.mlir.global @short(dense<1> : tensor<2xi32>) : !llvm.array<4 x i32>
    func.func @run(%v: vector<4xf32>) {{ {text}
      return }}
    llvm.func @main(%x: i32) {{ llvm.return }}"""
    with pytest.raises(tierce.Error, match=message) as caught:
        tierce.compile(program, "interp", entry="run")(np.ones(4, np.float32))
    assert caught.value.location is not None


def test_poison_of_an_aggregate_may_be_filled_in_part():
    type = "!llvm.struct<(i32, array<2 x i32>)>"
    text = f"""func.func @main(%x: i32) -> i32 {{
      %poison = ub.poison : {type}
      %filled = llvm.insertvalue %x, %poison[1, 1] : {type}
      %r = llvm.extractvalue %filled[POSITION] : {type}
      return %r : i32 }}"""
    assert tierce.compile(text.replace("POSITION", "1, 1"), "interp")(3) == 3
    with pytest.raises(tierce.Error, match="poison"):
        tierce.compile(text.replace("POSITION", "1, 0"), "interp")(3)
