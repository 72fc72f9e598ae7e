"""Strided DMA transfers, whose stride belongs to the memory space of the lower number."""

import numpy as np
import pytest

import tierce

GATHERED, SCATTERED = [0, 11, 12, 14, 15, 0, 0, 0], [0, 11, 12, 0, 13, 14, 0, 0]


@pytest.mark.parametrize("backend", ["cpu", "interp"])
@pytest.mark.parametrize("dialect", ["memref", "affine"])
@pytest.mark.parametrize(
    ("source_space", "target_space", "wanted"),
    [(0, 1, GATHERED), (1, 0, SCATTERED), (2, 1, SCATTERED), (1, 1, GATHERED)],
)
def test_runs_of_two_in_strides_of_three(backend, dialect, source_space, target_space, wanted):
    source, target = f"memref<8xi32, {source_space}>", f"memref<8xi32, {target_space}>"
    text = f"""func.func @main(%source: {source}, %target: {target}, %at: index, %length: index, %stride: index, %run: index) {{
      %tag = memref.alloca() : memref<2xi32>
      {dialect}.dma_start %source[%at], %target[%at], {"%length, %tag[%at]" if dialect == "memref" else "%tag[%at], %length"}, %stride, %run
        : {source}, {target}, memref<2xi32>
      {dialect}.dma_wait %tag[%at], %length : memref<2xi32>
      return }}"""
    tierce.compile(text, backend)(np.arange(10, 18, dtype=np.int32), found := np.zeros(8, np.int32), 1, 4, 3, 2)
    assert found.tolist() == wanted
