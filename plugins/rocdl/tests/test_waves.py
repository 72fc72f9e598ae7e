"""Exchanges between the lanes of whole and of partial waves, on `rocdl-cpu`."""

import numpy as np
import pytest

import tierce
from tierce_gpu.testing import one_launch

SHUFFLE = "%y, %ok = gpu.shuffle {} %x, %c3, %c{} : i64"
REDUCE = "%y = gpu.subgroup_reduce add %x {} : (i64) -> i64"


def exchanged(line, chip, values):
    """The `%y` that a line makes of each lane's `%x`."""
    type = f"memref<?xi{8 * values.itemsize}>"
    constants = "".join(f"%c{n} = arith.constant {n} : i32\n" for n in (3, 13, 32, 64, 4127))
    body = f"{constants}%x = memref.load %a[%t] : {type}\n{line}\nmemref.store %y, %a[%t] : {type}"
    tierce.compile(one_launch(f"%a: {type}", body, threads=len(values)), "rocdl-cpu", device=chip)(values)
    return values.tolist()


@pytest.mark.parametrize(
    ("line", "chip", "lanes", "expected"),
    [
        (SHUFFLE.format("xor", 13), "gfx1100", 13, lambda i: i ^ 3 if i < 12 else i),
        (SHUFFLE.format("up", 32), "gfx1100", 32, lambda i: i - 3 if i >= 3 else i),
        (SHUFFLE.format("down", 64), "gfx90a", 64, lambda i: i + 3 if i < 61 else i),
        (SHUFFLE.format("idx", 32), "gfx90a", 64, lambda i: i // 32 * 32 + 3),
        (SHUFFLE.format("idx", 32), "gfx1100", 64, lambda i: i // 32 * 32 + 3),
        ("%y, %ok = gpu.rotate %x, 5, 64 : i64", "gfx942", 64, lambda i: (i + 5) % 64),
        (REDUCE.format(""), "gfx90a", 45, lambda i: sum(range(45))),
        (REDUCE.format("cluster(size = 4, stride = 2)"), "gfx1100", 27, lambda i: sum(range(27)[i & ~6 :: 2][:4])),
    ],
)
def test_gpu_ops_move_both_words(line, chip, lanes, expected):
    both = 2**32 + 1
    assert exchanged(line, chip, np.arange(lanes) * both) == [expected(i) * both for i in range(lanes)]


@pytest.mark.parametrize(
    ("line", "chip", "expected"),
    [
        ("%y = rocdl.readfirstlane %x : i32", "gfx1100", lambda i: i // 32 * 32),
        ("%y = rocdl.mbcnt.lo %c3, %c32 : (i32, i32) -> i32", "gfx90a", lambda i: 32 + min(i, 2)),
        ("%y = rocdl.ds_swizzle %x, %c4127 : (i32, i32) -> i32", "gfx90a", lambda i: i ^ 4),
    ],
)
def test_intrinsics(line, chip, expected):
    assert exchanged(line, chip, np.arange(64, dtype=np.int32)) == list(map(expected, range(64)))
