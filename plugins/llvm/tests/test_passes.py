"""The options of the conversion passes, and what the passes refuse."""

import re

import pytest

import tierce


def converted(text, pipeline="convert-to-llvm"):
    module = tierce.parse(text)
    tierce.run_pipeline(module, pipeline)
    return str(module)


def test_bare_pointers_need_static_memrefs():
    pipeline = "convert-func-to-llvm{use-bare-ptr-memref-call-conv}"
    found = converted("func.func @f(%m: memref<4xf32>) -> memref<4xf32> { return %m : memref<4xf32> }", pipeline)
    assert "llvm.func @f(%arg0: !llvm.ptr) -> !llvm.ptr {\n    llvm.return %arg0" in found
    with pytest.raises(tierce.Error, match="a bare pointer cannot stand for memref<\\?xf32>"):
        converted("func.func private @f(memref<?xf32>)", pipeline)


def test_a_library_name_with_another_type_is_an_error():
    with pytest.raises(tierce.Error, match="calls 'malloc' as"):
        converted("func.func private @malloc(f32)\nfunc.func @f() { memref.alloc() : memref<f32>\nreturn }")


@pytest.mark.parametrize("name", ["sin", "cbrt"])
def test_a_function_cannot_take_the_place_of_the_c_library(name):
    with pytest.raises(tierce.Error, match=f"needs the C library's '{name}'"):
        converted(f"func.func @{name}(%x: f64) -> f64 {{ %0 = math.{name} %x : f64\nreturn %0 : f64 }}")


def test_libm_calls_use_the_programs_own_declaration():
    text = (
        "func.func private @sinf(f32) -> f32\nfunc.func @f(%x: f32) -> f32 { %0 = math.sin %x : f32\nreturn %0 : f32 }"
    )
    assert "= call @sinf(" in converted(text, "convert-math-to-libm")


@pytest.mark.parametrize(
    ("options", "left"),
    [
        ("", ["ctlz"]),
        ("convert-ctlz", []),
        ("min-width-of-fpowi-exponent=8", ["ctlz"]),
        ("min-width-of-fpowi-exponent=9", ["ctlz", "fpowi"]),
    ],
)
def test_math_to_funcs_converts_what_its_options_say(options, left):
    text = """func.func @f(%x: f32, %i: i8) -> (i8, f32, i8) {
      %0 = math.ctlz %i : i8
      %1 = math.fpowi %x, %i : f32, i8
      %2 = math.ipowi %i, %i : i8
      return %0, %1, %2 : i8, f32, i8 }"""
    found = converted(text, f"convert-math-to-funcs{{{options}}}")
    assert re.findall(r"math\.(\w+)", found) == left
    assert "llvm.intr.ctlz" not in found


@pytest.mark.parametrize(
    ("options", "alignments"), [("", ["4", "4", "8"]), ("use-vector-alignment", ["32", "32", "8"])]
)
def test_vectors_are_aligned_as_their_elements_unless_asked(options, alignments):
    text = """func.func @f(%m: memref<?xf32>, %i: index, %mask: vector<8xi1>) {
      %0 = vector.load %m[%i] : memref<?xf32>, vector<8xf32>
      vector.maskedstore %m[%i], %mask, %0 : memref<?xf32>, vector<8xi1>, vector<8xf32>
      vector.store %0, %m[%i] {alignment = 8} : memref<?xf32>, vector<8xf32>
      return }"""
    assert re.findall(r"alignment = (\d+)", converted(text, f"convert-vector-to-llvm{{{options}}}")) == alignments


@pytest.mark.parametrize(
    ("options", "called"),
    [
        ("", ["malloc", "free"]),
        ("use-aligned-alloc", ["aligned_alloc", "free"]),
        ("use-generic-functions", ["_mlir_memref_to_llvm_alloc", "_mlir_memref_to_llvm_free"]),
        (
            "use-generic-functions use-aligned-alloc",
            ["_mlir_memref_to_llvm_aligned_alloc", "_mlir_memref_to_llvm_free"],
        ),
    ],
)
def test_allocators(options, called):
    text = "func.func @f() { %0 = memref.alloc() : memref<f32>\nmemref.dealloc %0 : memref<f32>\nreturn }"
    assert re.findall(r"llvm.call @(\w+)", converted(text, f"finalize-memref-to-llvm{{{options}}}")) == called


def test_c_wrappers_can_be_asked_for():
    found = converted("func.func @f(%m: memref<f32>) { return }", "llvm-request-c-wrappers,convert-to-llvm")
    assert "llvm.func @_mlir_ciface_f(%arg0: !llvm.ptr) {" in found


@pytest.mark.parametrize(
    ("pipeline", "message"),
    [
        ("convert-to-llvm{filter-dialects=arth}", "unknown dialect 'arth'"),
        ("convert-arith-to-llvm{index-bitwidth=32}", "not to 32"),
        ("convert-vector-to-llvm{vector-contract-lowering=llvmintr}", "not a valid value"),
    ],
)
def test_options_that_cannot_be_kept_are_refused(pipeline, message):
    with pytest.raises(tierce.Error, match=message):
        converted("module {}", pipeline)
