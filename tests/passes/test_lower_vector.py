"""`lower-vector` keeps each op's meaning: the interpreter runs the op, and the CPU runs what it is lowered to."""

import itertools
import math

import numpy as np
import pytest

import tierce
from tierce.testing.upstream import mlir_opt

DTYPES = {"f32": np.float32, "f16": np.float16, "i32": np.int32, "i8": np.int8, "i1": np.bool_}


def split(type):
    *shape, element = type.split("x")
    return tuple(map(int, shape)), element


def data(random, type):
    shape, element = split(type)
    return np.asarray(random.integers(*((0, 2) if element == "i1" else (-3, 5)), shape)).astype(DTYPES[element])


def check(text, arguments):
    """The arguments are memrefs that the program reads and writes, and indices."""
    module = tierce.parse(text)
    tierce.run_pipeline(module, "lower-vector")
    mlir_opt(str(module))
    outcomes = []
    for source, backend in ((text, "interp"), (str(module), "interp"), (text, "cpu")):
        function = tierce.compile(source, backend)
        calls = [[np.copy(each) if isinstance(each, np.ndarray) else each for each in call] for call in arguments]
        for call in calls:
            function(*call)
        outcomes.append(calls)
    np.testing.assert_equal(outcomes[1], outcomes[0])
    np.testing.assert_equal(outcomes[2], outcomes[0])


def check_op(op, *types):
    """`op` defines %r, of the last type, from %0, %1 and so on. In it, T0 is the first type as a vector."""
    lines = ["%z = arith.constant 0 : index"]
    for number, type in enumerate(types):
        shape, element = split(type)
        place = f"%m{number}[{', '.join(['%z'] * len(shape))}]"
        op = op.replace(f"T{number}", f"vector<{type}>" if shape else element)
        dialect, spelled = ("vector", f"memref<{type}>, vector<{type}>") if shape else ("memref", f"memref<{type}>")
        if number < len(types) - 1:
            lines.append(f"%{number} = {dialect}.load {place} : {spelled}")
        else:
            lines += [op, f"{dialect}.store %r, {place} : {spelled}"]
    signature = ", ".join(f"%m{number}: memref<{type}>" for number, type in enumerate(types))
    random = np.random.default_rng(1)
    check(
        f"func.func @main({signature}) {{\n" + "\n".join(lines) + "\nreturn\n}",
        [[data(random, type) for type in types]],
    )


def spell(shape, element):
    return "x".join([*map(str, shape), element])


def masked(op, mask, result):
    return f"%r = vector.mask %{mask} {{ {op} }} : T{mask} -> T{result}"


@pytest.mark.parametrize(
    ("op", "types"),
    [
        ("%r = vector.broadcast %0 : T0 to T1", "3x1x4xf32 2x3x2x4xf32"),
        ("%r = vector.broadcast %0 : T0 to T1", "3x1xi1 3x5xi1"),
        ("%b = vector.broadcast %0 : T0 to vector<2x3x5x4xf32> %r = vector.transpose %b, [3, 0, 1, 2] : vector<2x3x5x4xf32> to T1", "3x1x4xf32 4x2x3x5xf32"),
        ("%r = vector.shape_cast %0 : T0 to T1", "2x3x5xi32 5x6xi32"),
        ("%r = vector.shape_cast %0 : T0 to T1", "7x3xi1 21xi1"),
        ("%r = vector.extract_strided_slice %0 {offsets = [1, 2], sizes = [2, 3], strides = [1, 1]} : T0 to T1", "3x6xi8 2x3xi8"),
        ("%r = vector.extract_strided_slice %0 {offsets = [1], sizes = [2], strides = [1]} : T0 to T1", "3x2x2xi8 2x2x2xi8"),
        ("%r = vector.insert_strided_slice %0, %1 {offsets = [1, 1, 2], strides = [1, 1]} : T0 into T1", "2x3xi8 2x4x6xi8 2x4x6xi8"),
        ("%r = vector.interleave %0, %1 : T0 -> T2", "2x3xf32 2x3xf32 2x6xf32"),
        ("%e, %r = vector.deinterleave %0 : T0 -> T1", "2x6xf32 2x3xf32"),
        ("%r = vector.shuffle %0, %1 [3, 0, 2] : T0, T1", "1x2xi32 3x2xi32 3x2xi32"),
        ("%r = vector.shuffle %0, %1 [4, 0, 2] : T0, T1", "2xi32 3xi32 3xi32"),
        ("%r = vector.bitcast %0 : T0 to T1", "2x2xi32 2x8xi8"),
        ("%r = vector.fma %0, %1, %2 : T0", "2x3xf32 2x3xf32 2x3xf32 2x3xf32"),
        ("%e:4 = vector.to_elements %0 : T0 %r = vector.from_elements %e#3, %e#0, %e#2, %e#2 : T1", "2x2xf32 2x2xf32"),
        ("%r = vector.outerproduct %0, %1 : T0, T1", "2xi32 3xi32 2x3xi32"),
        ("%r = vector.outerproduct %0, %1, %2 {kind = #vector.kind<maxsi>} : T0, T1", "2xi32 i32 2xi32 2xi32"),
        (masked("vector.outerproduct %0, %1, %2 : T0, T1", 3, 4), "2xf32 3xf32 2x3xf32 2x3xi1 2x3xf32"),
        (masked("vector.reduction <minsi>, %0, %1 : T0 into T1", 2, 3), "7xi32 i32 7xi1 i32"),
        (masked("vector.reduction <mul>, %0 : T0 into T2", 1, 2), "7xf32 7xi1 f32"),
        ("%r, %l = vector.scan <add>, %0, %1 {inclusive = false, reduction_dim = 1} : T0, T1", "2x3x4xi32 2x4xi32 2x3x4xi32"),
        ("%s, %r = vector.scan <mul>, %0, %1 {inclusive = true, reduction_dim = 1} : T0, T1", "2x3xf32 2xf32 2xf32"),
        ("%n = arith.index_cast %0 : i32 to index %two = arith.constant 2 : index %r = vector.create_mask %two, %n, %two : T1", "i32 3x4x3xi1"),
        ("%r = vector.constant_mask [1, 2] : T0", "2x3xi1"),
        ("%r = vector.maskedload %m0[%z, %z], %1, %2 : memref<3x4xi1>, T1, T2 into T3", "3x4xi1 2x3xi1 2x3xi1 2x3xi1"),
        ("%r = vector.expandload %m0[%z], %1, %2 : memref<9xi1>, T1, T2 into T3", "9xi1 9xi1 9xi1 9xi1"),
        ("%i = arith.constant dense<[[5, 0], [2, 2]]> : vector<2x2xi32> %r = vector.gather %m0[%z][%i], %1, %2 : memref<6xf32>, vector<2x2xi32>, T1, T2 into T3", "6xf32 2x2xi1 2x2xf32 2x2xf32"),
        ("%n = arith.trunci %0 : T0 to vector<5xi4> %b = memref.alloca() : memref<5xi4> vector.store %n, %b[%z] : memref<5xi4>, vector<5xi4> %k = arith.constant 3 : index %e = memref.load %b[%k] : memref<5xi4> %r = arith.extsi %e : i4 to i8", "5xi8 i8"),
        ("%v = vector.type_cast %m0 : memref<3x5xf32> to memref<vector<3x5xf32>> %r = memref.load %v[] : memref<vector<3x5xf32>>", "3x5xf32 3x5xf32"),
    ],
)  # fmt: skip
def test_op(op, types):
    check_op(op, *types.split())


@pytest.mark.parametrize(
    ("shape", "permutation"),
    [((8, 8), (1, 0)), ((5, 7), (1, 0)), ((4, 16), (1, 0)), ((1, 3), (1, 0))]
    + [((2, 4, 5), each) for each in list(itertools.permutations(range(3)))[1:]],
)
def test_transpose(shape, permutation):
    op = f"%r = vector.transpose %0, {list(permutation)} : T0 to T1"
    check_op(op, spell(shape, "i32"), spell([shape[i] for i in permutation], "i32"))


@pytest.mark.parametrize("with_mask", [False, True])
@pytest.mark.parametrize(
    ("formula", "kind", "narrow", "wide"),
    [
        ("ik kj ij", "add", "f32", "f32"),
        ("ki jk ji", "add", "f16", "f32"),
        ("bik bkj ibj", "maxsi", "i8", "i32"),
        ("il l i", "add", "f32", "f32"),
        ("ik ki ", "add", "i32", "i32"),
        ("ik ku iu", "xor", "i32", "i32"),
    ],
)
def test_contraction(formula, kind, narrow, wide, with_mask):
    extents, parts = {"b": 2, "i": 3, "j": 4, "k": 2, "l": 17, "u": 1}, formula.split(" ")
    loops = sorted(set("".join(parts)))
    maps = ", ".join(f"affine_map<({', '.join(loops)}) -> ({', '.join(part)})>" for part in parts)
    iterators = ", ".join('"parallel"' if loop in parts[2] else '"reduction"' for loop in loops)
    op = f"vector.contract {{indexing_maps = [{maps}], iterator_types = [{iterators}], kind = #vector.kind<{kind}>}} %0, %1, %2 : T0, T1 into T2"
    types = [
        spell(map(extents.get, part), element) for part, element in zip([*parts, loops], [narrow, narrow, wide, "i1"])
    ]
    check_op(masked(op, 3, 2) if with_mask else f"%r = {op}", *types, types[2])


@pytest.mark.parametrize("with_mask", [False, True])
@pytest.mark.parametrize(
    ("dims", "kind", "element"),
    [
        ([0], "add", "f32"),
        ([2], "minimumf", "f32"),
        ([0, 2], "maxnumf", "f32"),
        ([1], "and", "i1"),
        ([0, 1, 2], "add", "i32"),
    ],
)
def test_multi_reduction(dims, kind, element, with_mask):
    shape = (3, 2, 9)
    kept = spell([size for dim, size in enumerate(shape) if dim not in dims], element)
    op = f"vector.multi_reduction <{kind}>, %0, %1 {dims} : T0 to T1"
    check_op(masked(op, 2, 1) if with_mask else f"%r = {op}", spell(shape, element), kept, spell(shape, "i1"), kept)


@pytest.mark.parametrize("with_mask", [False, True])
@pytest.mark.parametrize(
    ("results", "shape", "element", "layout"),
    [
        ("k", (8,), "f32", ""),
        ("j, k", (3, 4), "f32", ""),
        ("k, i", (4, 3), "i8", ""),
        ("i", (5,), "f32", ""),
        ("j, i, k", (2, 3, 2), "i1", ""),
        ("k, 0, j", (3, 2, 4), "f32", ""),
        ("0, 0", (2, 3), "f32", ""),
        ("j, k", (2, 3), "f32", ", strided<[?, ?, ?], offset: ?>"),
    ],
)
def test_transfers_stay_in_bounds(results, shape, element, layout, with_mask):
    moved = sorted((name, size) for name, size in zip(results.split(", "), shape) if name != "0")
    mask_type, type, base = (
        spell([size for _, size in moved] or [1], "i1"),
        spell(shape, element),
        f"memref<?x4x?x{element}{layout}>",
    )
    suffix = f"{', %mask' * with_mask} {{permutation_map = affine_map<(i, j, k) -> ({results})>, in_bounds = {str(['0' in each for each in results.split(', ')]).lower()}}}"
    origin, mask_origin = (", ".join(["%z"] * max(len(each), 1)) for each in (shape, moved))
    write = "" if "0" in results else f"vector.transfer_write %old, %base[%i, %j, %k]{suffix} : vector<{type}>, {base}"
    text = f"""func.func @main(%base: {base}, %out: memref<{type}>, %masks: memref<{mask_type}>, %i: index, %j: index, %k: index) {{
      %z = arith.constant 0 : index
      %pad = arith.constant {"9.0" if element == "f32" else "1"} : {element}
      %mask = vector.load %masks[{mask_origin}] : memref<{mask_type}>, vector<{mask_type}>
      %old = vector.load %out[{origin}] : memref<{type}>, vector<{type}>
      %new = vector.transfer_read %base[%i, %j, %k], %pad{suffix} : {base}, vector<{type}>
      vector.store %new, %out[{origin}] : memref<{type}>, vector<{type}>
      {write}
      return
    }}"""
    random = np.random.default_rng(math.prod(shape))
    starts = [(0, 0, 0), (2, 3, 4), (1, 2, 3), tuple(7 if name in results else 1 for name in "ijk")]
    check(
        text,
        [[data(random, f"3x4x5x{element}"), data(random, type), data(random, mask_type), *start] for start in starts],
    )


@pytest.mark.parametrize("element", ["i1", "i32"])
@pytest.mark.parametrize("op", ["maskedload", "expandload"])
def test_a_memref_of_rank_0_has_room_for_one_lane(op, element):
    row = f"vector<4x{element}>"
    function = tierce.compile(f"""func.func @main(%cell: memref<{element}>, %out: memref<4x{element}>, %count: index) {{
      %z = arith.constant 0 : index
      %mask = vector.create_mask %count : vector<4xi1>
      %old = vector.load %out[%z] : memref<4x{element}>, {row}
      %new = vector.{op} %cell[], %mask, %old : memref<{element}>, vector<4xi1>, {row} into {row}
      vector.store %new, %out[%z] : memref<4x{element}>, {row}
      return
    }}""")
    cell, out = np.ones((), DTYPES[element]), np.zeros(4, DTYPES[element])
    function(cell, out, 1)
    np.testing.assert_equal(out, [1, 0, 0, 0])
    with pytest.raises(tierce.Error, match=r"out of bounds|moves 2 elements"):
        function(cell, out, 2)
