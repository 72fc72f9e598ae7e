"""Code objects, and the errors that stand in for LLVM's aborts."""

import subprocess
from pathlib import Path

import pytest

import tierce
from tierce_rocdl.codegen import linker
from tierce_rocdl.targets import to_amdgcn, to_hsaco

KERNELS = Path(__file__).with_name("kernels.mlir").read_text()


@pytest.mark.parametrize("chip", ["gfx90a", "gfx942", "gfx1100"])
def test_llvm_reads_the_code_object(chip, tmp_path):
    found = linker.find_linker()
    readelf = found and Path(found).resolve().with_name("llvm-readelf")
    if not readelf or not readelf.exists():
        pytest.skip("needs ld.lld and llvm-readelf")
    (path := tmp_path / "kernels.hsaco").write_bytes(to_hsaco(tierce.parse(KERNELS), chip))
    listing = subprocess.run(
        [readelf, "--notes", "--dyn-syms", path], capture_output=True, text=True, check=True
    ).stdout
    for expected in (f"amdgcn-amd-amdhsa--{chip}", "copy.kd", "ordinary.kd", "global_buffer", "hidden_block_count_y"):
        assert expected in listing


@pytest.mark.parametrize("chip", ["gfx90a", "gfx1100"])
def test_linalg_is_scheduled_into_kernels_beside_the_programs_own(chip):
    matrix = "tensor<64x64xf32>"
    module = tierce.parse(f"""func.func @main(%a: {matrix}) -> {matrix} {{
      %b = linalg.matmul ins(%a, %a : {matrix}, {matrix}) outs(%a : {matrix}) -> {matrix}
      return %b : {matrix}
    }}
    gpu.module @own {{ gpu.func @written() kernel {{ gpu.return }} }}""")
    code = to_amdgcn(module, chip)
    assert code.count(".amdhsa_kernel ") == 2 and ".amdhsa_kernel written" in code
    assert "fma" in code and "s_barrier" in code


def test_a_missing_linker_is_named(monkeypatch):
    monkeypatch.setattr(linker, "find_linker", lambda: None)
    with pytest.raises(tierce.Error, match="apt-get install lld"):
        to_hsaco(tierce.parse(KERNELS), None)


MFMA = "%r = rocdl.mfma.f32.4x4x1f32 %x, %x, %v, %zero, %zero, %zero : (f32, f32, vector<4xf32>, i32, i32, i32) -> vector<4xf32>"


@pytest.mark.parametrize(
    ("line", "chip", "message"),
    [
        ("", "gfx9000", "unknown AMD chip 'gfx9000'"),
        (MFMA, "gfx1100", "not available on gfx1100; it needs one of gfx908"),
        ("rocdl.s.wait.dscnt 0", "gfx942", "not available on gfx942"),
        ('llvm.call_intrinsic "llvm.amdgcn.s.wait.event.export.ready"() : () -> ()', "gfx90a", "LLVM cannot compile"),
        ('llvm.call_intrinsic "llvm.amdgcn.gone"() : () -> ()', "gfx90a", "LLVM cannot compile"),
        ("%r = rocdl.raw.ptr.buffer.load %buffer, %zero, %zero, %i : f32", "gfx90a", "immarg"),
        ("%r = llvm.intr.sin(%d) : (f64) -> f64", "gfx90a", "no instruction for f64"),
        ("%r = memref.alloc() : memref<4xf32>", "gfx90a", "uses 'malloc'"),
        ("%c = arith.constant 64 : i32\n%r, %ok = gpu.shuffle xor %x, %i, %c : f32", "gfx1100", "waves have 32"),
    ],
)
def test_what_cannot_be_compiled_is_an_error(line, chip, message):
    module = tierce.parse(f"""
    func.func @f(%x: f32, %d: f64, %i: i32, %v: vector<4xf32>, %buffer: !llvm.ptr<8>, %out: memref<f64>) {{
      %zero = arith.constant 0 : i32
      {line}
      {"memref.store %r, %out[] : memref<f64>" * ("sin" in line)}
      return
    }}""")
    with pytest.raises(tierce.Error, match=message):
        to_amdgcn(module, chip)
