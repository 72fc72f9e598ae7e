"""What goes wrong at run time is a located error, and what is legal is not."""

import numpy as np
import pytest

import tierce
from tierce_interp.unsupported import Unsupported

PRELUDE = """
memref.global constant @table : memref<4xf32> = dense<1.0>
func.func private @missing()
func.func private @abort()
func.func private @printF32(i32)
func.func @forever() { call @forever() : () -> () return }
func.func @escape() -> memref<f32> { %s = memref.alloca() : memref<f32> return %s : memref<f32> }
func.func @main(%t: tensor<?xf32>, %u: tensor<?xf32>, %n: index) {
  %c0 = arith.constant 0 : index
  %one = arith.constant 1.0 : f32
  %m = memref.alloc() : memref<4xf32>
"""
LOAD = "%x = memref.load %m[%c0] : memref<4xf32>\n"
FREE = "memref.dealloc %m : memref<4xf32>\n"

# The fault is on the last line.
FAULTS = [
    ("%x = memref.load %m[%n] : memref<4xf32>", "index [4] is outside the shape 4"),
    ("affine.store %one, %m[%c0 - 1] : memref<4xf32>", "index [-1] is outside the shape 4"),
    ("%x = tensor.extract %t[%n] : tensor<?xf32>", "index [4] is outside the shape 3"),
    ("%x = vector.load %m[%c0] : memref<4xf32>, vector<8xf32>", "index [4] is outside"),
    ("%x = vector.transfer_read %t[%c0], %one {in_bounds = [true]} : tensor<?xf32>, vector<4xf32>", "index [3]"),
    ("%x = tensor.extract_slice %t[0] [%n] [1] : tensor<?xf32> to tensor<?xf32>", "offset 0, size 4 and stride 1"),
    ("%x = arith.addf %t, %u : tensor<?xf32>", "has 3 and 5"),
    ("%x = linalg.copy ins(%t : tensor<?xf32>) outs(%u : tensor<?xf32>) -> tensor<?xf32>", "3 in dimension 0"),
    (
        "%x = linalg.conv_1d ins(%u, %t : tensor<?xf32>, tensor<?xf32>) outs(%u : tensor<?xf32>) -> tensor<?xf32>",
        "index 6",
    ),
    ("%x = tensor.cast %t : tensor<?xf32> to tensor<4xf32>", "has the shape 3"),
    ("%x = tensor.expand_shape %u [[0, 1]] output_shape [%n, 2] : tensor<?xf32> into tensor<?x2xf32>", "shape 4x2"),
    ("%x = arith.remui %n, %c0 : index", "divides by zero"),
    ("%x = affine.apply affine_map<(d)[s] -> (d mod s)>(%n)[%c0]", "divides by zero"),
    ('%no = arith.constant false\ncf.assert %no, "not so"', "failed: not so"),
    ("%big = arith.constant 0x7000000000000000 : index\n%x = memref.alloc(%big) : memref<?xf32>", "cannot allocate"),
    ("%less = arith.subi %c0, %n : index\n%x = tensor.empty(%less) : tensor<?xf32>", "negative size in [-4]"),
    (FREE + LOAD, "after it was freed"),
    (FREE + FREE, "already freed"),
    ("%s = call @escape() : () -> memref<f32>\nmemref.store %one, %s[] : memref<f32>", "after its scope ended"),
    ("%g = memref.get_global @table : memref<4xf32>\nmemref.dealloc %g : memref<4xf32>", "not on the heap"),
    ("%g = memref.get_global @table : memref<4xf32>\nmemref.copy %m, %g : memref<4xf32> to memref<4xf32>", "constant"),
    (LOAD + "%y = arith.addf %x, %one : f32\nvector.print %y : f32", "uninitialised"),
    (LOAD + "%y = arith.cmpf olt, %x, %one : f32\nscf.if %y {}", "uninitialised"),
    ("%p = ub.poison : memref<f32>\n%x = memref.load %p[] : memref<f32>", "poison"),
    ("%p = ub.poison : memref<4xf32>\nlinalg.fill ins(%one : f32) outs(%p : memref<4xf32>)", "poison"),
    ("scf.execute_region { ub.unreachable }", "was reached"),
    ("llvm.intr.trap", "stopped the program"),
    ("%no = arith.constant false\nllvm.intr.assume %no : i1", "not true"),
    ("call @abort() : () -> ()", "aborted"),
    ("call @missing() : () -> ()", "@missing, which has no body"),
    ("%i = arith.constant 1 : i32\ncall @printF32(%i) : (i32) -> ()", "does not have the type (i32) -> ()"),
]


def run(body):
    function = tierce.compile(f"{PRELUDE}{body.strip()}\nreturn }}", "interp")
    function(np.ones(3, np.float32), np.ones(5, np.float32), 4)
    return function


@pytest.mark.parametrize(("body", "message"), FAULTS)
def test_fault_is_located_and_names_its_values(body, message):
    with pytest.raises(tierce.Error) as caught:
        run(body)
    assert message in caught.value.message
    assert caught.value.location.line == len((PRELUDE + body.strip()).split("\n"))


@pytest.mark.parametrize(
    ("body", "is_unsupported"),
    [
        ("call @missing() : () -> ()", True),
        ('scf.execute_region { llvm.inline_asm "nop", "" : () -> () scf.yield }', True),
        ('%no = arith.constant false\ncf.assert %no, "cannot be run by the interpreter"', False),
    ],
)
def test_what_the_interpreter_lacks_is_told_from_a_fault(body, is_unsupported):
    with pytest.raises(tierce.Error) as caught:
        run(body)
    assert isinstance(caught.value, Unsupported) == is_unsupported and caught.value.location


def test_runaway_recursion():
    with pytest.raises(tierce.Error, match="recursion does not end"):
        run("call @forever() : () -> ()")


def test_leaks_are_listed():
    assert [location.line for location in run("").leaks] == [PRELUDE.count("\n")]
    assert run(FREE).leaks == []


def test_undefined_values_may_be_copied_and_masked_out(capsys):
    run("""
      memref.store %one, %m[%c0] : memref<4xf32>
      %copy = memref.alloca() : memref<4xf32>
      linalg.add ins(%m, %m : memref<4xf32>, memref<4xf32>) outs(%copy : memref<4xf32>)
      %v = vector.load %copy[%c0] : memref<4xf32>, vector<4xf32>
      %i = arith.fptosi %v : vector<4xf32> to vector<4xi32>
      %q = arith.divsi %i, %i : vector<4xi32>
      %first = vector.constant_mask [1] : vector<4xi1>
      %zeros = arith.constant dense<0> : vector<4xi32>
      %chosen = arith.select %first, %q, %zeros : vector<4xi1>, vector<4xi32>
      vector.print %chosen : vector<4xi32>
      %cleared = arith.andi %q, %zeros : vector<4xi32>
      vector.print %cleared : vector<4xi32>
      %sum = vector.mask %first { vector.reduction <add>, %v : vector<4xf32> into f32 } : vector<4xi1> -> f32
      vector.print %sum : f32""")
    assert capsys.readouterr().out == "( 1, 0, 0, 0 )\n( 0, 0, 0, 0 )\n2\n"


def test_a_result_must_be_defined_unless_unchecked():
    text = """func.func @main(%t: tensor<2xf32>) -> tensor<3xf32> {
      %e = tensor.empty() : tensor<3xf32>
      %r = tensor.insert_slice %t into %e[0] [2] [1] : tensor<2xf32> into tensor<3xf32>
      return %r : tensor<3xf32> }"""
    with pytest.raises(tierce.Error, match=r"result 0 of @main depends on uninitialised memory.*first at \[2\]"):
        tierce.compile(text, "interp")(np.float32([1, 2]))
    assert tierce.compile(text, "interp", unchecked=True)(np.float32([1, 2]))[:2].tolist() == [1, 2]
