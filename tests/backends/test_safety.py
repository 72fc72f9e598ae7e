"""Faults and limits as a user of the command meets them: the message and the exit status, under caps."""

import os

import numpy as np
import pytest

import tierce

HEAD = """func.func @main(%n: index) {
%c0 = arith.constant 0 : index %c1 = arith.constant 1 : index %f = arith.constant 1.0 : f32 vector.print %c1 : index
%m = memref.alloca() : memref<4xf32> linalg.fill ins(%f : f32) outs(%m : memref<4xf32>)
"""
SHOW = "vector.print %x : f32"
FAULTS = {
    "store": ("memref.store %f, %m[%n] : memref<4xf32>", 7, ["7", "out of bounds", "4"]),
    "load": (f"%x = memref.load %m[%n] : memref<4xf32> {SHOW}", -1, ["-1", "out of bounds"]),
    "division": ("%x = arith.divsi %c1, %n : index vector.print %x : index", 0, ["zero"]),
    "assertion": ('%b = arith.cmpi eq, %n, %c0 : index cf.assert %b, "not nought"', 1, ["not nought"]),
    "shapes": (
        "%a = memref.alloca(%n) : memref<?xf32> linalg.copy ins(%m : memref<4xf32>) outs(%a : memref<?xf32>)",
        5,
        ["5", "4"],
    ),
}


@pytest.mark.parametrize("backend", ["cpu", "interp"])
@pytest.mark.parametrize("name", FAULTS)
def test_a_fault_names_its_line_and_values_after_what_was_printed(command, name, backend):
    body, argument, words = FAULTS[name]
    done = command(f"{HEAD}{body}\nreturn }}", "run", "--backend", backend, f"--input={argument}")
    place, _, message = done.errors.splitlines()[0].partition(": error: ")
    assert (done.value, done.output) == (1, "1\n") and "a.mlir:4:" in place
    assert all(word in message for word in words), message


ALLOCATION = f"{HEAD}%a = memref.alloc(%n) : memref<?xf32> linalg.fill ins(%f : f32) outs(%a : memref<?xf32>) %x = memref.load %a[%c1] : memref<?xf32> {SHOW}\nreturn }}"
RECURSION = "func.func @main(%n: index) { call @main(%n) : (index) -> ()\nreturn }"
HUGE = "tensor<1000000x1000000xf32>"


def vector(shape):
    return f"func.func @main(%x: f32) {{\n%v = vector.broadcast %x : f32 to vector<{shape}xf32> vector.print %v : vector<{shape}xf32> return }}"


def doubling(levels):
    calls = "func.func private @f{1}() {{ call @f{0}() : () -> () call @f{0}() : () -> () return }}\n"
    leaf = 'func.func private @f0() { vector.print str "a" return }\n'
    return leaf + "".join(calls.format(i, i + 1) for i in range(levels))


REFUSALS = {
    "allocation": (ALLOCATION, f"run --input {2**50}", "cannot allocate"),
    "allocation on interp": (ALLOCATION, f"run --input {2**50} --backend interp", "cannot allocate"),
    "recursion": (RECURSION, "run --input 1", "the stack is exhausted"),
    "recursion on interp": (RECURSION, "run --input 1 --backend interp", "the recursion does not end"),
    "uninitialised": (
        f"{HEAD}%a = memref.alloc() : memref<f32> %x = memref.load %a[] : memref<f32> {SHOW} return }}",
        "run --input 1 --backend interp",
        "initiali",
    ),
    "freed": (
        f"{HEAD}%a = memref.alloc() : memref<f32> memref.dealloc %a : memref<f32> memref.store %f, %a[] : memref<f32> return }}",
        "run --input 1 --backend interp",
        "freed",
    ),
    "unknown function": (
        "func.func private @getpid() -> i32\nfunc.func @main() -> i32 { %p = call @getpid() : () -> i32 return %p : i32 }",
        "run",
        "@getpid is not defined",
    ),
    "assembly": (
        'llvm.func @main() { llvm.inline_asm has_side_effects "bogus", "" : () -> () llvm.return }',
        "run",
        "'llvm.inline_asm' op is refused: LLVM cannot compile",
    ),
    "regions": ("module {" * 5000 + "}" * 5000, "opt", "nested at most 2000 deep"),
    "attributes": ("#a = " + "[" * 50_000 + "]" * 50_000, "opt", "nested too deeply"),
    "affine": ("#a = affine_map<(d) -> (d" + " floordiv 3 + d" * 50_000 + ")>", "opt", "at most 2000 operators"),
    "lanes": (vector(10**12), "run --input 1", "8192 in its last dimension"),
    "rows": (vector("100000x8"), "opt --lower-vector", "at most 65536 elements"),
    "integers": (
        "func.func @main(%x: i64) -> i64 { %a = arith.extsi %x : i64 to i8000000 %b = arith.muli %a, %a : i8000000 %c = arith.trunci %b : i8000000 to i64 return %c : i64 }",
        "translate --to llvm-ir",
        "at most 4096 bits",
    ),
    "unrolling": (
        "func.func @f() { affine.for %i = 0 to 1000000000 { vector.print %i : index } return }",
        "opt --affine-loop-unroll=unroll-factor=-1",
        "more than 100000 ops",
    ),
    "inlining": (doubling(40), "opt --inline", "inlining may copy at most"),
    "returned splat": (
        f"func.func @main() -> {HUGE} {{ %a = arith.constant dense<1.5> : {HUGE} return %a : {HUGE} }}",
        "run --backend interp",
        "cannot allocate",
    ),
    "non-breaking space": ("module\u00a0{}", "opt", "NO-BREAK SPACE"),
    "curly quote": ("#a = \u201ca\u201d", "opt", "QUOTATION MARK"),
    "old text with a cycle": (
        "func @f(%a: tensor<1x4xf32>) { %b = subtensor_insert %a into %b[1, 0][1, 4][1, 1] : tensor<1x4xf32> into tensor<?x4xf32>"
        " %c = linalg.tensor_reshape %b [[0, 1]] : tensor<?x4xf32> into tensor<?xf32>"
        " %d = linalg.tensor_reshape %c [[0, 1]] : tensor<?xf32> into tensor<?x2xf32> return }",
        "opt",
        "depends on its own result",
    ),
    "latin-1": (b"// caf\xe9\n", "opt", "not UTF-8"),
}


@pytest.mark.parametrize("name", REFUSALS)
def test_a_refusal_is_located(command, name):
    text, line, message = REFUSALS[name]
    done = command(text, *line.split())
    first = done.errors.splitlines()[0]
    assert done.value == 1 and message in first and "a.mlir:" in first, first


@pytest.mark.skipif(os.uname().machine != "x86_64", reason="the instruction is x86's")
def test_an_intrinsic_that_the_chip_lacks(command):
    type = "vector<16xf32>"
    text = f"""llvm.func @main(%p: i64) {{ %a = llvm.inttoptr %p : i64 to !llvm.ptr %v = llvm.load %a : !llvm.ptr -> {type}
      %m = llvm.mlir.constant(-1 : i16) : i16
      %r = llvm.call_intrinsic "llvm.x86.avx512.rcp14.ps.512"(%v, %v, %m) : ({type}, {type}, i16) -> {type}
      llvm.store %r, %a : {type}, !llvm.ptr llvm.return }}"""
    done = command(text, "run", "--cpu", "x86-64", "--input", "0")
    assert done.value == 1 and "a.mlir:3:" in done.errors and "LLVM cannot compile" in done.errors, done.errors


@pytest.mark.parametrize("backend", ["cpu", "interp"])
def test_a_splat_stays_a_splat(command, backend):
    text = f"""func.func @main(%i: index) -> f32 {{ %a = arith.constant dense<1.5> : {HUGE}
      %b = arith.addf %a, %a : {HUGE} %x = tensor.extract %b[%i, %i] : {HUGE} return %x : f32 }}"""
    assert command(text, "run", "--backend", backend, "--input", "999999")[:3] == (0, None, "3.000000e+00\n")


@pytest.mark.parametrize("backend", ["cpu", "spirv-cpu", "rocdl-cpu"])
def test_an_index_from_data_is_checked(backend):
    text = """func.func @main(%t: tensor<?xf32>, %at: tensor<300xi32>) -> tensor<300xf32> { %e = tensor.empty() : tensor<300xf32>
      %r = linalg.map ins(%at : tensor<300xi32>) outs(%e : tensor<300xf32>) (%i: i32, %o: f32) { %j = arith.index_cast %i : i32 to index
        %x = tensor.extract %t[%j] : tensor<?xf32> linalg.yield %x : f32 }
      return %r : tensor<300xf32> }"""
    function, table, indices = tierce.compile(text, backend), np.ones(5, np.float32), np.zeros(300, np.int32)
    indices[77] = 99999
    with pytest.raises(tierce.Error, match=r":3:.*index (99999 )?is out of bounds"):
        function(table, indices)
    assert function(table, indices * 0).sum() == 300


def test_the_least_index_reads_back():
    text = str(tierce.parse("module attributes {a.b = affine_map<() -> (-9223372036854775807 - 1)>} {}"))
    assert str(tierce.parse(text)) == text


@pytest.mark.parametrize(
    ("array", "wanted"),
    [
        (np.arange(6, dtype=">i4").reshape(2, 3), "[[0 1 2]\n [3 4 5]]"),
        (np.asfortranarray(np.arange(6, dtype="i4").reshape(2, 3)), "[[0 1 2]\n [3 4 5]]"),
        (np.zeros((2, 3)), "dtype is float64, not int32"),
        (np.zeros((2, 3), object), "cannot read"),
    ],
)
def test_arrays_are_read_right_or_refused(command, tmp_path, array, wanted):
    np.save(path := tmp_path / "x.npy", array)
    text = "func.func @main(%x: tensor<2x3xi32>) -> tensor<2x3xi32> { return %x : tensor<2x3xi32> }"
    done = command(text, "run", "--input", str(path))
    assert done.value == (array.dtype.kind != "i") and wanted in done.output + done.errors
