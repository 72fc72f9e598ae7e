"""`rocdl-cpu`: transfers at every edge agree with `interp`, and a descriptor means only what its bits say."""

import mmap

import ml_dtypes
import numpy as np
import pytest

import tierce
from tierce_gpu.testing import one_launch
from tierce_rocdl.chips import Chip
from tierce_rocdl.targets import to_amdgcn

DTYPES = {"f32": np.float32, "f16": np.float16, "bf16": ml_dtypes.bfloat16, "i32": np.int32, "i8": np.int8}
GUARD, ROWS = 20, 3


def on(chip, text):
    return tierce.compile(text, "rocdl-cpu", device=chip)


def transfers(element, lanes, shape="?x?", stride="?", masked=False):
    """Each invocation reads a vector from its row into `out`, and writes one from `new` in its place."""
    rows, vector = f"memref<{shape}x{element}, strided<[{stride}, 1], offset: ?>>", f"vector<{lanes}x{element}>"
    plain, mask = f"memref<?x{lanes}x{element}>", ", %mask" * masked
    body = f"""%j = memref.load %starts[%t] : memref<?xindex>
      %padding = memref.load %out[%t, %k0] : {plain}
      %mask = vector.create_mask %count : vector<{lanes}xi1>
      %v = vector.transfer_read %rows[%t, %j], %padding{mask} : {rows}, {vector}
      vector.store %v, %out[%t, %k0] : {plain}, {vector}
      %w = vector.load %new[%t, %k0] : {plain}, {vector}
      vector.transfer_write %w, %rows[%t, %j]{mask} : {vector}, {rows}"""
    arguments = f"%rows: {rows}, %new: {plain}, %out: {plain}, %starts: memref<?xindex>, %count: index"
    return one_launch(arguments, body, threads=ROWS)


def outcome(function, dtype, lanes, length, seed):
    """All the memory after a run, the canaries round each buffer and between the rows included."""
    random = np.random.default_rng(seed)
    memory = random.integers(1, 100, (ROWS + 2, 2 * GUARD + 21)).astype(dtype)
    new, out = (random.integers(-100, 100, (ROWS + 2, lanes)).astype(dtype) for _ in range(2))
    starts = random.choice([*range(length + 2), *range(max(length - lanes, 0), length), 2**30, 2**32, 2**61], ROWS)
    first = GUARD - seed % 4
    function(memory[1:-1, first : first + length], new[1:-1], out[1:-1], starts, int(random.integers(lanes + 2)))
    return [each.tobytes() for each in (memory, new, out)]


@pytest.mark.parametrize("element", DTYPES)
@pytest.mark.parametrize("lanes", [1, 2, 4, 8, 16])
def test_transfers_agree_with_interp(element, lanes):
    variant = list(DTYPES).index(element) + lanes.bit_length()
    is_static, chip = variant % 2, ("gfx90a", "gfx1100", "gfx942", "gfx1030")[variant // 2 % 4]
    text = transfers(element, lanes, *(("3x19", 2 * GUARD + 21) if is_static else ("?x?", "?")), variant % 3 == 0)
    functions = on(chip, text), tierce.compile(text, "interp")
    for seed in range(60):
        length = 19 if is_static else (0, 1, 5, 16, 21)[seed % 5]
        found, expected = (outcome(each, DTYPES[element], lanes, length, seed) for each in functions)
        assert found == expected, seed


@pytest.mark.parametrize(("chip", "flags"), [("gfx1100", 0x27000), ("gfx90a", 0)])
def test_the_wrong_flags_give_a_wrong_answer(chip, flags, monkeypatch):
    text = transfers("f32", 4)
    right = outcome(on(chip, text), np.float32, 4, 21, 1)
    monkeypatch.setattr(Chip, "descriptor_flags", lambda *_: flags)
    assert outcome(on(chip, text), np.float32, 4, 21, 1) != right


def test_rows_beyond_four_gibibytes():
    length = 2**30 + 10
    with mmap.mmap(-1, 4 * ROWS * length, mmap.MAP_PRIVATE | getattr(mmap, "MAP_NORESERVE", 0x4000)) as pages:
        memory, out = np.frombuffer(pages, np.float32).reshape(ROWS, length), np.full((ROWS, 4), -1, np.float32)
        memory[:, -4:] = 1, 2, 3, 4
        on("gfx90a", transfers("f32", 4))(memory, out * -7, out, np.array([length - 4, length - 2, length]), 0)
        found = memory[:, -4:].tolist(), memory[:, :4].any()
        del memory
    assert out.tolist() == [[1, 2, 3, 4], [3, 4, -1, -1], [-1] * 4]
    assert found == ([[7] * 4, [1, 2, 7, 7], [1, 2, 3, 4]], False)


RAW = one_launch(
    "%a: memref<?xi32>, %out: memref<2x2xi32>, %stride: i16, %records: i64, %flags: i32, %offset: i32, %scalar: i32",
    """%index = memref.extract_aligned_pointer_as_index %a : memref<?xi32> -> index
    %address = arith.index_cast %index : index to i64
    %base = llvm.inttoptr %address : i64 to !llvm.ptr<1>
    %zero = arith.constant 0 : i32
    %resource = rocdl.make.buffer.rsrc %base, %stride, %records, %flags : !llvm.ptr<1> to !llvm.ptr<8>
    %pair = rocdl.raw.ptr.buffer.load %resource, %offset, %scalar, %zero : vector<2xi32>
    vector.store %pair, %out[%t, %k0] : memref<2x2xi32>, vector<2xi32>""",
    threads=2,
)
CDNA, RDNA, ADD_LANE, SWIZZLE = 0x27000, 0x31027000, 1 << 23, -(1 << 15)


@pytest.mark.parametrize(
    ("chip", "cases"),
    [
        (
            "gfx90a",
            {
                (0, 16, CDNA, 8, 0): [3, 4] * 2,
                (0, 16, CDNA, 12, 0): [4, 0] * 2,
                (0, 14, CDNA, 8, 0): [3, 4] * 2,
                (0, 16, CDNA, 8, 4): [4, 5] * 2,
                (0, 16, CDNA, -4, 0): [0] * 4,
                (0, 16, 0x7000, 0, 0): [0] * 4,
                (16, 12, CDNA, 8, 0): [3, 0] * 2,
                (16, 1, CDNA | ADD_LANE, 12, 0): [4, 5, 8, 9],
                (SWIZZLE | 8, 2, CDNA | ADD_LANE, 0, 0): [1, 9, 2, 10],
            },
        ),
        ("gfx1030", {(0, 14, RDNA, 8, 0): [3, 4] * 2, (0, 16, CDNA, 0, 0): [0] * 4}),
        (
            "gfx1100",
            {
                (0, 14, RDNA, 8, 0): [3, 0] * 2,
                (0, 16, RDNA, 8, 4): [4, 0] * 2,
                (16, 1, 0x11027000 | ADD_LANE, 0, 0): [1, 2, 0, 0],
                (0, 4, 0x21027000, 8, 0): [3, 4] * 2,
                (0, 0, 0x21027000, 8, 0): [0] * 4,
                (4, 1, CDNA, 0, 0): [1, 0] * 2,
                (0, 16, RDNA | 1 << 30, 0, 0): [0] * 4,
            },
        ),
    ],
)
def test_each_field_is_decoded(chip, cases):
    function = on(chip, RAW)
    for fields, expected in cases.items():
        function(np.arange(1, 17, dtype=np.int32), out := np.full((2, 2), -1, np.int32), *fields)
        assert out.ravel().tolist() == expected, fields


@pytest.mark.parametrize("chip", ["gfx90a", "gfx942", "gfx1100"])
def test_atomics_beyond_the_extent_are_dropped(chip):
    body = """%x = arith.constant 1.5 : f32
      %j = arith.index_cast %t : index to i32
      amdgpu.raw_buffer_atomic_fadd %x -> %a[%j] : f32 -> memref<?xf32>, i32"""
    on(chip, one_launch("%a: memref<?xf32>", body, threads=8, groups=4))((memory := np.ones(9, np.float32))[1:6])
    assert memory.tolist() == [1, 7, 7, 7, 7, 7, 1, 1, 1]


@pytest.mark.parametrize("chip", ["gfx90a", "gfx1100"])
def test_a_fat_buffer_ends_at_its_valid_bytes(chip):
    fat = "memref<8xi32, #amdgpu.address_space<fat_raw_buffer>>"
    body = f"""%fat = amdgpu.fat_raw_buffer_cast %a validBytes(%n) : memref<8xi32> to {fat}
      %x = memref.load %fat[%t] : {fat}
      %y = arith.addi %x, %x : i32
      memref.store %y, %fat[%t] : {fat}
      %old = memref.atomic_rmw addi %x, %fat[%t] : (i32, {fat}) -> i32
      memref.store %old, %b[%t] : memref<8xi32>"""
    function = on(chip, one_launch("%a: memref<8xi32>, %b: memref<8xi32>, %n: i64", body, threads=8))
    function(a := np.arange(1, 9, dtype=np.int32), b := np.ones(8, np.int32), 12)
    assert (a.tolist(), b.tolist()) == ([3, 6, 9, 4, 5, 6, 7, 8], [2, 4, 6, 0, 0, 0, 0, 0])


def test_math_on_doubles_needs_no_library():
    body = """%x = memref.load %a[%t] : memref<4xf64>
      %s = math.sin %x : f64
      %y = math.powf %x, %s : f64
      memref.store %y, %a[%t] : memref<4xf64>"""
    text, given = one_launch("%a: memref<4xf64>", body, threads=4), np.array([0.25, 1, 3, 1000])
    on("gfx90a", text)(found := given.copy())
    np.testing.assert_allclose(found, given ** np.sin(given), rtol=1e-14)
    assert "v_fma_f64" in to_amdgcn(tierce.parse(text), "gfx90a")


@pytest.mark.parametrize(("chip", "message"), [("gfx90a", "not available on gfx90a"), ("gfx1100", "not emulated")])
def test_an_intrinsic_that_is_lacking(chip, message):
    body = """%x = memref.load %a[%t] : memref<1xi32>
      %y = rocdl.permlanex16 %x, %x, %x, %x, 0, 0 : i32, i32
      memref.store %y, %a[%t] : memref<1xi32>"""
    with pytest.raises(tierce.Error, match=message) as caught:
        on(chip, one_launch("%a: memref<1xi32>", body))
    assert caught.value.location
