"""The mask of a vector's active lanes, in a kernel that runs on the CPU's grid."""

import numpy as np
import pytest

import tierce
from tierce_gpu.testing import one_launch

MASK = """%start = memref.load %starts[%i] : memref<4xi32>
  %mask = llvm.intr.get.active.lane.mask %start, %stop : i32, i32 to vector<4xi1>
  %bytes = arith.extui %mask : vector<4xi1> to vector<4xi8>
  vector.store %bytes, %masks[%i, %k0] : memref<4x4xi8>, vector<4xi8>"""


@pytest.mark.parametrize("stop", [0, 6, 2**32 - 1])
def test_a_lane_is_active_below_the_stop_and_never_wraps_round(stop):
    text = one_launch("%starts: memref<4xi32>, %stop: i32, %masks: memref<4x4xi8>", MASK, threads=4)
    starts, masks = np.array([0, 4, 6, 2**32 - 2]), np.full((4, 4), -1, np.int8)
    tierce.compile(text, "rocdl-cpu")(starts.astype(np.int32), np.array(stop).astype(np.int32)[()], masks)
    np.testing.assert_array_equal(masks, starts[:, None] + np.arange(4) < stop)
