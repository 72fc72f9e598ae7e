"""Transfers and amdgpu's accesses, once lowered, agree with `interp` on a model that is stricter than any chip."""

import mmap
from functools import partial

import ml_dtypes
import numpy as np
import pytest

import tierce

DTYPES = {"f32": np.float32, "f16": np.float16, "bf16": ml_dtypes.bfloat16, "i32": np.int32, "i8": np.int8}


def transfer(element, lanes, shape="?x?", stride="?", mask=False):
    """Reads a vector from a row into `out`, and then writes `new` in its place."""
    rows, vector = f"memref<{shape}x{element}, strided<[{stride}, 1]>>", f"vector<{lanes}x{element}>"
    row, masked = f"memref<{lanes}x{element}>", ", %mask" * mask
    return f"""
    func.func @f(%rows: {rows}, %new: {row}, %out: {row}, %i: index, %j: index, %n: index) {{
      %c0 = arith.constant 0 : index
      %padding = memref.load %out[%c0] : {row}
      %mask = vector.create_mask %n : vector<{lanes}xi1>
      %v = vector.transfer_read %rows[%i, %j], %padding{masked} : {rows}, {vector}
      vector.store %v, %out[%c0] : {row}, {vector}
      %w = vector.load %new[%c0] : {row}, {vector}
      vector.transfer_write %w, %rows[%i, %j]{masked} : {vector}, {rows}
      return
    }}"""


def lane_by_lane(masked, rows, new, out, i, j, count):
    """For starts that `interp` refuses, and compiled code takes for out of bounds."""
    out[:] = out[0]
    for lane in range(count if masked else len(new)):
        if 0 <= j + lane < rows.shape[1]:
            out[lane], rows[i, j + lane] = rows[i, j + lane], new[lane]


@pytest.mark.parametrize("element", DTYPES)
@pytest.mark.parametrize("lanes", [1, 2, 4, 8, 16])
def test_transfers_agree_with_interp_at_every_edge(lowered, element, lanes):
    random, dtype = np.random.default_rng(lanes), DTYPES[element]
    for chip, shape, stride, mask in ("gfx90a", "?x?", "?", False), ("gfx1100", "3x19", "23", lanes > 2):
        text = transfer(element, lanes, shape, stride, mask)
        program, reference = lowered(text, chip), tierce.compile(text, backend="interp", entry="f")
        for length in (0, 1, 5, 16, 21) if shape == "?x?" else (19,):
            for start in [*range(-lanes - 1, length + 2), 2**30, 2**32, 2**63 - 1, -(2**32), -(2**63)]:
                memory, new, out = (random.integers(1, 100, size).astype(dtype) for size in ((5, 23), lanes, lanes))
                count, outcomes = int(random.choice([lanes, lanes // 2])), []
                for run in program, reference if 0 <= start < 2**62 else partial(lane_by_lane, mask):
                    whole, read = memory.copy(), out.copy()
                    run(whole[1:4, 2 : 2 + length], new, read, start % 3, start, count)
                    outcomes.append((whole.tobytes(), read.tobytes()))
                assert outcomes[0] == outcomes[1], (chip, length, start)
        assert mask or max(program.hardware.sizes) == min(16, lanes * np.dtype(dtype).itemsize)


def test_a_row_longer_than_four_gibibytes(lowered):
    length = 2**30 + 10
    with mmap.mmap(-1, 4 * length + 16, mmap.MAP_PRIVATE) as pages:
        memory, program = np.frombuffer(pages, np.float32), lowered(transfer("f32", 4))
        memory[length - 10 :] = np.arange(14)
        for start, read in (length - 8, [2, 3, 4, 5]), (length - 2, [8, 9, -1, -1]), (0, [0] * 4):
            out = np.full(4, -1, np.float32)
            program(memory[None, :length], np.full(4, 7, np.float32), out, 0, start, 4)
            assert out.tolist() == read
        assert memory[length - 10 :].tolist() == [0, 1, 7, 7, 7, 7, 6, 7, 7, 7, 10, 11, 12, 13]
        del memory


BUFFER_OPS = """
func.func @f(%m: memref<?x?xf32, strided<[?, 1]>>, %out: memref<4xf32>, %i: i32, %j: i32) {
  %c0 = arith.constant 0 : index
  %c2 = arith.constant 2 : index
  %x = arith.constant 7.5 : f32
  %pair = amdgpu.raw_buffer_load %m[%i, %j] : memref<?x?xf32, strided<[?, 1]>>, i32, i32 -> vector<2xf32>
  vector.store %pair, %out[%c0] : memref<4xf32>, vector<2xf32>
  %first = vector.extract %pair[0] : f32 from vector<2xf32>
  %old = amdgpu.raw_buffer_atomic_cmpswap %x, %first -> %m[%i, %j] : f32 -> memref<?x?xf32, strided<[?, 1]>>, i32, i32
  memref.store %old, %out[%c2] : memref<4xf32>
  amdgpu.raw_buffer_atomic_fadd {indexOffset = 1 : i32} %x -> %m[%i, %j] : f32 -> memref<?x?xf32, strided<[?, 1]>>, i32, i32
  amdgpu.raw_buffer_atomic_fmax {indexOffset = 2 : i32} %x -> %m[%i, %j] : f32 -> memref<?x?xf32, strided<[?, 1]>>, i32, i32
  amdgpu.raw_buffer_store %pair -> %m[%i, %j] sgprOffset %j : vector<2xf32> -> memref<?x?xf32, strided<[?, 1]>>, i32, i32
  return
}"""


@pytest.mark.parametrize(("i", "j", "read"), [(0, 2, 3), (1, 2, 9), (2, 0, 0), (-1, 0, 0), (0, 2**30, 0)])
def test_buffer_ops_agree_with_interp(lowered, i, j, read):
    outcomes = []
    for run in lowered(BUFFER_OPS), tierce.compile(BUFFER_OPS, backend="interp", entry="f"):
        memory, out = np.arange(-5, 19, dtype=np.float32).reshape(4, 6), np.ones(4, np.float32)
        run(memory[1:3], out, i, j)
        outcomes.append((memory.tolist(), out.tolist()))
    assert outcomes[0] == outcomes[1]
    assert outcomes[0][1][0] == read
