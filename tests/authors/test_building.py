"""IR written from Python, and how a notebook shows it."""

import html
import re

import numpy as np
import pytest

import tierce
from tierce_linalg.einsum import einsum
from tierce_std.builder import ModuleBuilder
from tierce_std.dialects import arith, memref
from tierce_tensor.dialects import tensor


def test_functions_loops_and_conditions():
    b = ModuleBuilder()
    with b.function("main", "memref<?xf32>", "index") as (data, count):
        with b.loop(count, carrying=[zero := b.constant(0.0, "f32")]) as loop:
            element = b(memref.Load(data, [loop.index]))
            with b.when(b(arith.CmpF(element, zero, "olt"))):
                b.insert(memref.Store(zero, data, [loop.index]))
            loop.carry(b(arith.AddF(*loop.carried, element)))
            with pytest.raises(tierce.Error, match=r"carries \(f32\), but was given \(index\)"):
                loop.carry(count)
        b.returns(*loop.results)
    data = np.array([1, -2, 4, -8], np.float32)
    assert tierce.compile(b.module)(data, 3) == 3
    assert data.tolist() == [1, 0, 4, -8]


@pytest.mark.parametrize(("element", "dtype"), [("f32", np.float32), ("i32", np.int32), ("i1", np.bool_)])
@pytest.mark.parametrize(
    "subscripts", ["ik,kj->ij", "bqd,bkd->bqk", "ij->ji", "ii->i", "ii", "i,j", "i,ij,j->", "kj,ik"]
)
def test_einsum_is_numpys(subscripts, element, dtype):
    shapes = [[2 + ord(letter) % 4 for letter in term] for term in subscripts.partition("->")[0].split(",")]
    arrays = [np.random.default_rng(0).integers(0, 3, shape).astype(dtype) for shape in shapes]
    b = ModuleBuilder()
    with b.function(
        "main", *(f"tensor<{'x'.join(['?', *map(str, shape[1:]), element])}>" for shape in shapes)
    ) as values:
        b.returns(einsum(b, subscripts, *values))
    np.testing.assert_array_equal(tierce.compile(b.module, "interp")(*arrays), np.einsum(subscripts, *arrays))


def test_einsum_adds_to_a_memref():
    b = ModuleBuilder()
    with b.function("main", "memref<2x3xf32>", "memref<2xf32>") as (rows, sums):
        einsum(b, "ij->i", rows, add_to=sums)
    tierce.compile(b.module)(np.ones((2, 3), np.float32), sums := np.ones(2, np.float32))
    assert sums.tolist() == [4, 4]


@pytest.mark.parametrize(
    ("subscripts", "wanted"),
    [
        ("ik,kj->ij", "both 3 and 2"),
        ("i,ij", "rank 1"),
        ("ij", "for 1 operands"),
        ("ij,ij->k", "in some operand"),
        ("...i,i", "cannot read"),
    ],
)
def test_einsum_names_faults(subscripts, wanted):
    b = ModuleBuilder()
    with b.function("main", "tensor<2x3xf32>") as (x,), pytest.raises(tierce.Error, match=wanted):
        einsum(b, subscripts, x, x)


def test_a_notebook_shows_the_text_in_colour_and_as_data():
    module = tierce.parse('func.func private @"<img src=x>"(tensor<2xf32>) attributes {a = "</pre>&amp;"}')
    shown = module._repr_html_()
    assert set(re.findall(r"</?(\w+)", shown)) == {"pre", "span"}
    assert html.unescape(re.sub(r"<[^>]*>", "", shown)) == str(module)


def test_errors_point_at_the_python_line():
    b = ModuleBuilder()
    with b.function("main", "memref<2xf32>", "i32") as (data, position):
        where = b(arith.IndexCast(position, "index"))
        b.returns(b(memref.Load(data, [where])))
    with pytest.raises(tierce.Error, match=r"test_building.py:\d+:9: error: .*\n.*memref.Load\(data, \[where\]\)"):
        tierce.compile(b.module)(np.ones(2, np.float32), 2)


@pytest.mark.parametrize(("value", "type"), [(1.5, "i32"), (256, "i8"), (float("nan"), "index")])
def test_a_constant_is_never_cut_to_fit(value, type):
    b = ModuleBuilder()
    with b.function("main"), pytest.raises(tierce.Error, match=f"is no value of {type}"):
        b.constant(value, type)


def test_mypy_sees_operands_attributes_and_results(tmp_path):
    api = pytest.importorskip("mypy.api")
    (script := tmp_path / "script.py").write_text("""
from collections.abc import Sequence
from typing import assert_type
from tierce import ir
from tierce_std.builder import ModuleBuilder
from tierce_std.dialects import arith, memref

b = ModuleBuilder()
with b.function("main", "memref<f32>") as (data,):
    load = b.insert(memref.Load(data))
    assert_type(load.indices, Sequence[ir.Value])
    assert_type(b.insert(arith.AddF(load.result, load.result)).lhs, ir.Value)
    assert_type(b.insert(arith.CmpF(load.result, load.result, "olt")).predicate, str)
    load.indexes
""")
    report = api.run(["--strict", str(script)])[0]
    assert re.findall(r"error: (.*?)(?:;| *\[)", report) == ['"Load" has no attribute "indexes"']


def test_calls_and_choices():
    b = ModuleBuilder()
    with b.function("quotient", "i32", "i32") as (x, y):
        zero = b.constant(0, "i32")
        b.returns(b.choose(b(arith.CmpI(y, zero, "eq")), lambda: zero, lambda: b(arith.DivSI(x, y))))
    with b.function("main", "i32") as (x,):
        b.returns(*b.call("quotient", b.constant(12, "i32"), x))
        with pytest.raises(tierce.Error, match="no function @main has been finished"):
            b.call("main", x)
    assert list(map(tierce.compile(b.module), [4, 0])) == [3, 0]


@pytest.mark.parametrize(("type", "shape"), [("f32", ()), ("vector<2xf32>", (2,)), ("tensor<2x?xf32>", (2, 5))])
def test_a_constant_like_any_value(type, shape):
    b = ModuleBuilder()
    with b.function("main", type) as (x,):
        b.returns(b(arith.MulF(x, tensor.constant_like(b, 3, x))))
    assert (tierce.compile(str(b.module), "interp")(np.ones(shape, np.float32)) == np.full(shape, 3)).all()


def test_a_front_ends_own_location_is_kept():
    b = ModuleBuilder()
    b.location = tierce.parse("module {}", name="front.dsl").location
    with b.function("main"):
        assert str(b.constant(1).owner.location) == "front.dsl:1:1"
