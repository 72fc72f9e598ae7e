"""The ops' formats and rules, and what amdgpu's mean away from AMD's chips."""

import numpy as np
import pytest

import tierce
from tierce_gpu.transforms.device_code.portable import make_portable
from tierce_rocdl.dialects import amdgpu, rocdl


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("%m[%i] : memref<4xf32, 3>, i32 -> f32", "global memory"),
        ("%m[%i, %i] : memref<4xf32>, i32, i32 -> f32", "expected 1 indices"),
        ("%m[%i] : memref<4xf32>, i32 -> vector<2xi32>", "same element type"),
        ("%m[] : memref<*xf32> -> f32", "unranked"),
    ],
)
def test_invalid_buffer_ops(line, message):
    type = line[line.index("memref") : line.index(">") + 1]
    with pytest.raises(tierce.Error, match=message):
        tierce.parse(f"func.func @f(%m: {type}, %i: i32) {{\n%r = amdgpu.raw_buffer_load {line}\nreturn\n}}")


def test_every_format_is_sound():
    for op in (*rocdl.dialect.ops.values(), *amdgpu.dialect.ops.values()):
        assert all(map(callable, (op.definition.parse, op.definition.print, op.definition.verify)))


def test_a_fat_buffer_without_its_offset_on_interp():
    view, fat = "memref<2xi32, strided<[1], offset: 3>>", "memref<2xi32, #amdgpu.address_space<fat_raw_buffer>>"
    text = f"""
    func.func @main(%m: memref<6xi32>, %i: index) -> i32 {{
      %view = memref.subview %m[3] [2] [1] : memref<6xi32> to {view}
      %fat = amdgpu.fat_raw_buffer_cast %view resetOffset : {view} to {fat}
      %x = memref.load %fat[%i] : {fat}
      return %x : i32
    }}"""
    assert tierce.compile(text, backend="interp")(np.arange(6, dtype=np.int32), 1) == 4


@pytest.mark.parametrize(("row", "column"), [(0, 0), (1, 1), (2, 0), (-1, 0)])
def test_portable_accesses_agree_with_interp(row, column):
    type = "memref<?x?xf32, strided<[?, 1], offset: ?>>"
    text = f"""func.func @main(%m: {type}, %i: i32, %j: i32) {{
      %pair = amdgpu.raw_buffer_load %m[%j, %j] : {type}, i32, i32 -> vector<2xf32>
      amdgpu.raw_buffer_store {{indexOffset = 1 : i32}} %pair -> %m[%i, %j] sgprOffset %j : vector<2xf32> -> {type}, i32, i32
      return
    }}"""
    make_portable(portable := tierce.parse(text))
    assert "amdgpu" not in str(portable)
    found, expected = (np.arange(24, dtype=np.float32).reshape(4, 6) for _ in range(2))
    tierce.compile(portable, "interp")(found[1:3], row, column)
    tierce.compile(text, "interp")(expected[1:3], row, column)
    assert found.tolist() == expected.tolist()
