"""Lowered reductions start from a value that their type has, also in formats without infinities or NaN."""

import pytest

REDUCTION = """func.func @main(%v: vector<3x{type}>, %mask: vector<3xi1>, %start: {type}) -> {type} {{
  %r = vector.mask %mask {{ vector.reduction <{kind}>, %v, %start : vector<3x{type}> into {type} }} : vector<3xi1> -> {type}
  return %r : {type} }}"""
LOOP = """func.func @main(%m: memref<3x{type}>) -> {type} {{
  %r = affine.parallel (%i) = (0) to (3) reduce ("{kind}") -> {type} {{
    %x = affine.load %m[%i] : memref<3x{type}>
    affine.yield %x : {type} }}
  return %r : {type} }}"""
TYPES = ["f8E4M3FN", "f8E5M2FNUZ", "f4E2M1FN"]


@pytest.mark.parametrize("type", TYPES)
@pytest.mark.parametrize("kind", ["maximumf", "minimumf", "maxnumf", "minnumf"])
def test_masked_vectors(same_results, kind, type):
    same_results(REDUCTION.format(kind=kind, type=type), "lower-vector", trials=2)


@pytest.mark.parametrize("type", TYPES)
@pytest.mark.parametrize("kind", ["maximumf", "minimumf"])
def test_parallel_loops(same_results, kind, type):
    same_results(LOOP.format(kind=kind, type=type), "lower-affine", trials=2)
