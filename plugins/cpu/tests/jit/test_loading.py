"""The loader, and what programs may link to."""

import os
import subprocess
import sys

import pytest

import tierce
from tierce_cpu.machine import describe
from tierce_cpu.runtime import table


def test_constructors_destructors_and_memory_kept_by_a_global(capsys):
    function = tierce.compile("""
    memref.global "private" @kept : memref<memref<1xi64>> = uninitialized
    llvm.mlir.global_ctors ctors = [@start], priorities = [0 : i32], data = [#llvm.zero]
    llvm.mlir.global_dtors dtors = [@finish], priorities = [0 : i32], data = [#llvm.zero]
    llvm.func @start() { vector.print str "start\\n"
      llvm.return }
    llvm.func @finish() { vector.print str "finish\\n"
      llvm.return }
    func.func @main(%first: i1, %x: i64) -> i64 {
      %kept = memref.get_global @kept : memref<memref<1xi64>>
      %new = memref.alloc() : memref<1xi64>
      affine.store %x, %new[0] : memref<1xi64>
      scf.if %first { memref.store %new, %kept[] : memref<memref<1xi64>> }
      %old = memref.load %kept[] : memref<memref<1xi64>>
      %v = affine.load %old[0] : memref<1xi64>
      return %v : i64
    }""")
    assert capsys.readouterr().out == "start\n"
    assert [function(True, 1), function(False, 2)] == [1, 1]
    del function
    assert capsys.readouterr().out == "finish\n"


def test_shared_libraries():
    text = "llvm.func @toupper(i32) -> i32\nllvm.func @main(%c: i32) -> i32 { %r = llvm.call @toupper(%c) : (i32) -> i32\nllvm.return %r : i32 }"
    assert tierce.compile(text, shared_libs=["libc.so.6"])(ord("a")) == ord("A")
    with pytest.raises(tierce.Error, match="cannot load a shared library"):
        tierce.compile(text, shared_libs=["./absent.so"])


def test_a_plugin_adds_a_function(monkeypatch):
    monkeypatch.setitem(table.FUNCTIONS, "scale", table.PythonFunction(("i32", "f32"), "f64", lambda n, x: n * x))
    function = tierce.compile("""func.func private @scale(i32, f32) -> f64
    func.func @main(%n: i32, %x: f32) -> f64 {
      %r = call @scale(%n, %x) : (i32, f32) -> f64
      return %r : f64
    }""")
    assert function(-3, 0.5) == -1.5


def test_output_of_c_and_python_keeps_its_order_without_a_cache():
    text = """llvm.func @putchar(i32) -> i32
    func.func @main() {
      %x = arith.constant 120 : i32
      %0 = llvm.call @putchar(%x) : (i32) -> i32
      vector.print %x : i32
      %1 = llvm.call @putchar(%x) : (i32) -> i32
      return
    }"""
    script = f"import tierce; print('a'); tierce.compile({text!r})(); print('b')"
    environment = {**os.environ, "TIERCE_CACHE": "off"}
    assert subprocess.check_output([sys.executable, "-c", script], env=environment, text=True) == "a\nx120\nxb\n"


@pytest.mark.parametrize("initial", ["uninitialized", "dense<0>"])
def test_a_global_too_large_to_lie_beside_the_code(initial):
    text = f"""memref.global "private" @g : memref<SIZExi8> = {initial}
    func.func @main(%i: index, %new: i8) -> i8 {{
      %g = memref.get_global @g : memref<SIZExi8>
      %old = memref.load %g[%i] : memref<SIZExi8>
      memref.store %new, %g[%i] : memref<SIZExi8>
      return %old : i8
    }}"""
    function = tierce.compile(text.replace("SIZE", str(2**31 + 1)))
    assert [function(2**31, 5), function(2**31, 6)] == [0, 5]
    with pytest.raises(tierce.Error, match=r"cannot allocate \d+ bytes for @g"):
        tierce.compile(text.replace("SIZE", str(2**58)))


def test_a_large_global_whose_initializer_is_a_region():
    function = tierce.compile("""!big = !llvm.array<3000000000 x i8>
    llvm.mlir.global internal @g() : !big { %zero = llvm.mlir.zero : !big  llvm.return %zero : !big }
    llvm.func @main(%i: i64) -> i8 {
      %g = llvm.mlir.addressof @g : !llvm.ptr
      %at = llvm.getelementptr %g[%i] : (!llvm.ptr, i64) -> !llvm.ptr, i8
      %v = llvm.load %at : !llvm.ptr -> i8
      llvm.return %v : i8
    }""")
    assert function(2_999_999_999) == 0


def test_the_one_device_is_the_host():
    host = describe().cpu
    assert host in repr(tierce.compile("func.func @main() { return }", device=host))
    with pytest.raises(tierce.Error, match=f"this back end has 0: {host}"):
        tierce.compile("func.func @main() { return }", device=1)


@pytest.mark.parametrize("entry", ["main", "fmod"])
def test_definitions_do_not_capture_the_c_library(entry):
    text = """
    func.func @memcpy(%x: f64) -> f64 { return %x : f64 }
    func.func @fmod(%x: f64, %y: f64) -> f64 {
      %a = memref.alloc() : memref<4096xf64>
      %b = memref.alloc() : memref<4096xf64>
      %r = arith.remf %x, %y : f64
      linalg.fill ins(%r : f64) outs(%a : memref<4096xf64>)
      memref.copy %a, %b : memref<4096xf64> to memref<4096xf64>
      %v = affine.load %b[99] : memref<4096xf64>
      %s = arith.addf %v, %y : f64
      %t = call @memcpy(%s) : (f64) -> f64
      return %t : f64
    }
    func.func @main(%x: f64, %y: f64) -> f64 {
      %r = call @fmod(%x, %y) : (f64, f64) -> f64
      return %r : f64
    }"""
    assert tierce.compile(text, entry=entry)(7.5, 2.0) == 3.5
