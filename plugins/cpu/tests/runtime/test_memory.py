"""What calls and functions allocate is given back."""

import os
from pathlib import Path

import numpy as np
import pytest

import tierce


def resident_bytes():
    return int(Path("/proc/self/statm").read_text().split()[1]) * os.sysconf("SC_PAGE_SIZE")


def test_memory_stays_flat():
    function = tierce.compile("""func.func @main(%good: i1) -> memref<250000xf32> {
      %one = arith.constant 1.0 : f32
      %leaked = memref.alloc() : memref<250000xf32>
      %result = memref.alloc() : memref<250000xf32>
      affine.for %i = 0 to 250000 step 500 { affine.store %one, %leaked[%i] : memref<250000xf32> }
      memref.copy %leaked, %result : memref<250000xf32> to memref<250000xf32>
      cf.assert %good, "no"
      return %result : memref<250000xf32>
    }""")
    assert function(True)[500] == 1
    before = resident_bytes()
    for _ in range(300):
        function(True)
        with pytest.raises(tierce.Error):
            function(False)
    assert resident_bytes() - before < 20e6
    assert len({function(True).ctypes.data for _ in range(20)}) <= 2


def test_a_hundred_thousand_calls_leave_memory_flat():
    function = tierce.compile("""func.func @main(%x: memref<?xf32>, %good: i1) -> memref<?xf32> {
      %c0 = arith.constant 0 : index
      %n = memref.dim %x, %c0 : memref<?xf32>
      %result = memref.alloc(%n) : memref<?xf32>
      memref.copy %x, %result : memref<?xf32> to memref<?xf32>
      cf.assert %good, "no"
      return %result : memref<?xf32>
    }""")
    arrays = [np.ones(100, np.float32), np.ones(200, np.float32)[::2]]
    for calls in (1000, 100_000):
        before = resident_bytes()
        for number in range(calls):
            try:
                assert function(arrays[number % 10 == 0], number % 7 != 0)[99] == 1
            except tierce.Error:
                assert number % 7 == 0
    assert resident_bytes() - before < 1e6


def test_constants_are_freed_with_the_function():
    text = "func.func @main(%m: memref<?xi8>) { return }"
    constant = np.ones(20_000_000, np.int8)
    for _ in range(2):
        tierce.compile(text, constants={0: constant})
    before = resident_bytes()
    for _ in range(10):
        tierce.compile(text, constants={0: constant})
    assert resident_bytes() - before < 70e6
