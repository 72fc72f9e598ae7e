"""The built-in runner functions print what upstream's libraries do."""

import re

import pytest

import tierce
from tierce.testing.upstream import mlir_opt, mlir_runner

INTERFACE = "attributes {llvm.emit_c_interface}"
ELEMENTS = {
    "I8": ("i8", "[[65, 66, 67], [97, 98, 99]]"),
    "I16": ("i16", "[[1, -2, 3], [4, 5, 32767]]"),
    "I32": ("i32", "[[1, -2, 3], [4, 5, 6]]"),
    "I64": ("i64", "[[1, -2, 3], [4, 5, 9223372036854775807]]"),
    "Ind": ("index", "[[1, -2, 3], [4, 5, 6]]"),
    "F16": ("f16", "[[0.1, -0.0, 3.0], [0x7C00, 6.0e4, 1.0e-7]]"),
    "BF16": ("bf16", "[[0.1, -0.0, 3.0], [0x7F80, 6.0e14, 1.0e-7]]"),
    "F32": ("f32", "[[0.1, -0.0, 0xFFC00000], [0x7F800000, 1234567.0, 1.0e-7]]"),
    "F64": ("f64", "[[0.1, -0.0, 3.0], [1.0e300, 1234567.0, 1.0e-7]]"),
}


def memrefs():
    declarations, body = "", ""
    for suffix, (element, values) in ELEMENTS.items():
        whole, view, unranked = (
            f"memref<2x3x{element}>",
            f"memref<2x2x{element}, strided<[3, 2]>>",
            f"memref<*x{element}>",
        )
        declarations += f"""memref.global @g{suffix} : {whole} = dense<{values}>
            func.func private @printMemref{suffix}({unranked}) {INTERFACE}
            func.func private @verifyMemRef{suffix}({unranked}, {unranked}) -> i64 {INTERFACE}\n"""
        body += f"""%g{suffix} = memref.get_global @g{suffix} : {whole}
            %v{suffix} = memref.subview %g{suffix}[0, 0] [2, 2] [1, 2] : {whole} to {view}
            %u{suffix} = memref.cast %v{suffix} : {view} to {unranked}
            %w{suffix} = memref.cast %g{suffix} : {whole} to {unranked}
            call @printMemref{suffix}(%u{suffix}) : ({unranked}) -> ()
            call @printMemref{suffix}(%w{suffix}) : ({unranked}) -> ()
            %n{suffix} = call @verifyMemRef{suffix}(%w{suffix}, %w{suffix}) : ({unranked}, {unranked}) -> i64
            vector.print %n{suffix} : i64
            %x{suffix} = affine.load %g{suffix}[0, 1] : {whole}
            vector.print %x{suffix} : {element}\n"""
    return f"""{declarations}
    func.func private @printMemrefShapeF32(memref<*xf32>) {INTERFACE}
    func.func private @printMemref2dF32(memref<2x3xf32>) {INTERFACE}
    func.func private @printMemrefVector4x4xf32(memref<1x2xvector<4x4xf32>>) {INTERFACE}
    func.func @main() {{
      {body}
      call @printMemrefShapeF32(%uF32) : (memref<*xf32>) -> ()
      call @printMemref2dF32(%gF32) : (memref<2x3xf32>) -> ()
      %vectors = memref.alloc() {{alignment = 64}} : memref<1x2xvector<4x4xf32>>
      %lanes = arith.constant dense<1.5> : vector<4x4xf32>
      affine.for %i = 0 to 2 {{ affine.store %lanes, %vectors[0, %i] : memref<1x2xvector<4x4xf32>> }}
      call @printMemrefVector4x4xf32(%vectors) : (memref<1x2xvector<4x4xf32>>) -> ()
      return
    }}"""


RANDOM = f"""
func.func private @rtsrand(index) -> !llvm.ptr
func.func private @rtrand(!llvm.ptr, index) -> index
func.func private @rtdrand(!llvm.ptr)
func.func private @stdSortI64(index, memref<?xindex>) {INTERFACE}
func.func private @printMemrefInd(memref<*xindex>)
func.func private @rtclock() -> f64
func.func private @nanoTime() -> i64 {INTERFACE}
memref.global @bounds : memref<6xindex> = dense<[0, 9, 3000000000, 4294967295, 1099511627776, -1]>
func.func @main() {{
  %n = arith.constant 600 : index
  %generator = call @rtsrand(%n) : (index) -> !llvm.ptr
  %bounds = memref.get_global @bounds : memref<6xindex>
  %drawn = memref.alloc(%n) : memref<?xindex>
  affine.for %i = 0 to 600 {{
    %bound = affine.load %bounds[%i mod 6] : memref<6xindex>
    %number = func.call @rtrand(%generator, %bound) : (!llvm.ptr, index) -> index
    affine.store %number, %drawn[%i] : memref<?xindex>
  }}
  call @rtdrand(%generator) : (!llvm.ptr) -> ()
  %unranked = memref.cast %drawn : memref<?xindex> to memref<*xindex>
  call @printMemrefInd(%unranked) : (memref<*xindex>) -> ()
  call @stdSortI64(%n, %drawn) : (index, memref<?xindex>) -> ()
  call @printMemrefInd(%unranked) : (memref<*xindex>) -> ()
  %seconds = call @rtclock() : () -> f64
  %nanoseconds = call @nanoTime() : () -> i64
  %first = arith.fptosi %seconds : f64 to i64
  %billion = arith.constant 1000000000 : i64
  %second = arith.divsi %nanoseconds, %billion : i64
  %apart = arith.subi %second, %first : i64
  %hour = arith.constant 3600 : i64
  %hours = arith.divsi %apart, %hour : i64
  vector.print %hours : i64
  return
}}"""


def without_addresses(text):
    return re.sub(r"base@ = 0x[0-9a-f]+", "base@", text)


@pytest.mark.parametrize("text", [memrefs(), RANDOM], ids=["memrefs", "random"])
def test_output_is_upstreams(text, capsys):
    passes = "lower-affine expand-strided-metadata convert-scf-to-cf convert-vector-to-llvm convert-to-llvm reconcile-unrealized-casts"
    expected = mlir_runner(mlir_opt(text, *(f"--{name}" for name in passes.split()))).decode()
    tierce.compile(text)()
    assert without_addresses(capsys.readouterr().out) == without_addresses(expected)


def test_flops_go_to_standard_error(capsys):
    text = """func.func private @printFlops(f64)
    func.func @main(%flops: f64) {
      call @printFlops(%flops) : (f64) -> ()
      return
    }"""
    tierce.compile(text)(2.5e9)
    assert capsys.readouterr() == ("", "2.500000 GFLOPS\n")
