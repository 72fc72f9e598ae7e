"""Shuffles and reductions, in the interpreter and on devices whose subgroups are wide, narrow or absent."""

import numpy as np
import pytest

import tierce
from tierce_gpu.testing import one_launch


def collective(op, size):
    body = f"""%x = memref.load %a[%i] : memref<?xi32>
      %k = arith.constant 3 : i32
      %width = arith.constant 32 : i32
      {op}
      memref.store %y, %a[%i] : memref<?xi32>"""
    return one_launch("%a: memref<?xi32>", body, threads=size)


def shuffled(mode):
    return f"%s, %valid = gpu.shuffle {mode} %x, %k, %width : i32\n %y = arith.select %valid, %s, %k : i32"


_LANES = np.arange(32)
COLLECTIVES = [
    (shuffled("xor"), 64, lambda x: x.reshape(2, 32)[:, _LANES ^ 3]),
    (shuffled("up"), 64, lambda x: np.where(_LANES < 3, 3, np.roll(x.reshape(2, 32), 3, 1))),
    (shuffled("down"), 64, lambda x: np.where(_LANES > 28, 3, np.roll(x.reshape(2, 32), -3, 1))),
    (shuffled("idx"), 64, lambda x: x[[3, 35]].repeat(32)),
    ("%y, %valid = gpu.rotate %x, 5, 64 : i32", 64, lambda x: np.roll(x, -5)),
    ("%y = gpu.subgroup_broadcast %x, specific_lane %width : i32", 64, lambda x: x[32].repeat(64)),
    (
        "%y = gpu.subgroup_reduce add %x cluster(size = 4, stride = 4) : (i32) -> i32",
        48,
        lambda x: x.reshape(3, 4, 4).sum(1, keepdims=True).repeat(4, 1),
    ),
    ("%y = gpu.all_reduce maxsi %x {} : (i32) -> i32", 37, lambda x: x.max().repeat(37)),
    ("%y = gpu.all_reduce add %x {} : (i32) -> i32", 64, lambda x: x.sum().repeat(64)),
    (
        """%y = gpu.all_reduce %x { ^entry(%p: i32, %q: i32): %less = arith.cmpi slt, %p, %q : i32
          cf.cond_br %less, ^left, ^right  ^left: gpu.yield %p : i32  ^right: gpu.yield %q : i32 } : (i32) -> i32""",
        5,
        lambda x: x.min().repeat(5),
    ),
]


@pytest.mark.parametrize(
    ("backend", "device"), [("interp", 0), ("gpu-interp", 0), ("gpu-interp", 1), ("gpu-interp", 2)]
)
@pytest.mark.parametrize(("op", "size", "reference"), COLLECTIVES, ids=range(len(COLLECTIVES)))
def test_collectives(op, size, reference, backend, device):
    given = np.random.default_rng(size).integers(-99, 99, size, np.int32)
    tierce.compile(collective(op, size), backend, device=device)(found := given.copy())
    assert list(found) == list(reference(given).ravel())


def guarded(op, value):
    return f"""%eight = arith.constant 8 : index
      %first = arith.cmpi ult, {value}, %eight : index
      %y = scf.if %first -> i32 {{ {op.replace("%y", "%z")}\n scf.yield %z : i32 }} else {{ scf.yield %x : i32 }}"""


def test_emulation_needs_uniform_control_flow():
    tierce.compile(collective(guarded(shuffled("xor"), "%g"), 32), "gpu-interp", device="8 lanes")
    with pytest.raises(tierce.Error, match="cannot be emulated"):
        tierce.compile(collective(guarded(shuffled("xor"), "%i"), 32), "gpu-interp", device="8 lanes")


def test_the_interpreter_finds_divergent_barriers():
    with pytest.raises(tierce.Error, match="reached by 8 of the 9"):
        tierce.compile(collective(guarded("gpu.barrier\n%y = arith.addi %x, %x : i32", "%i"), 9), "interp")(
            np.arange(9, dtype=np.int32)
        )
