import copy
import inspect
import pickle
import random

import numpy as np
import pytest
import toy

import tierce
from tierce import ir
from tierce.builtin import Module, UnrealizedConversionCast
from tierce.ir.arrays import dtype_of
from tierce.ir.floats import FORMATS
from tierce.rewrite import Converter, require_legal
from tierce.text.files import parse_attribute, parse_type
from tierce.text.printer import PrintOptions, to_text


def test_types_and_attributes_are_interned():
    assert ir.TensorType((2, 3), ir.f32) is ir.TensorType(shape=(2, 3), element=ir.f32, encoding=None)
    assert parse_type("tensor<2x3xf32>") is pickle.loads(pickle.dumps(ir.TensorType((2, 3), ir.f32)))
    assert ir.FloatAttr.of(0.0) is not ir.FloatAttr.of(-0.0)
    assert ir.FloatAttr.of(float("nan")) is ir.FloatAttr.of(float("nan"))
    assert parse_attribute("255 : i8") is parse_attribute("-1 : i8")
    assert parse_attribute("dense<[7, 7]> : tensor<2xi8>") is parse_attribute("dense<7> : tensor<2xi8>")


@pytest.mark.parametrize("name", [name for name, format in FORMATS.items() if format.width <= 16])
def test_small_floats_agree_with_numpy(name):
    format, dtype = FORMATS[name], dtype_of(ir.FloatType(name))
    patterns = np.arange(0, 1 << format.width, 1 if format.width <= 8 else 7, dtype=f"u{dtype.itemsize}")
    with np.errstate(invalid="ignore"):
        values = patterns.view(dtype).astype(np.float64)
    np.testing.assert_array_equal([format.decode(int(bits)) for bits in patterns], values)
    finite = np.isfinite(values)
    assert [format.encode(float(value)) for value in values[finite]] == patterns[finite].tolist()


def random_expression(rng, depth):
    if depth == 0:
        return rng.choice([ir.AffineDim(0), ir.AffineDim(1), ir.AffineSymbol(0), ir.AffineConstant(rng.randint(-9, 9))])
    one, other = random_expression(rng, depth - 1), random_expression(rng, rng.randrange(depth))
    size = rng.randint(1, 8)
    return rng.choice([one + other, one - other, one * rng.randint(-8, 8), one // size, one % size, one.ceildiv(size)])


def test_affine_simplification_and_printing_keep_the_value():
    rng = random.Random(0)
    for _ in range(500):
        map = ir.AffineMap.of(2, [random_expression(rng, 4)], 1)
        inputs = list(np.random.default_rng(1).integers(-50, 50, (3, 20)))
        for other in (map.simplify(), parse_attribute(str(map))):
            assert np.all(other.evaluate(inputs)[0] == map.evaluate(inputs)[0]), f"{map} is not {other}"


def test_order_survives_many_insertions_at_one_place():
    block = Module.empty().body.block
    block.insert(first := Module.empty())
    block.insert(last := Module.empty())
    for _ in range(100):
        block.insert(op := Module.empty(), last)
        assert first.is_before(op) and op.is_before(last) and not op.is_before(op.previous)


def test_deep_nesting_is_read_and_printed_or_refused():
    assert str(tierce.parse("module {" * 1000 + "}" * 1000)).count("module") == 1000
    with pytest.raises(tierce.Error, match="nested at most"):
        tierce.parse("module {" * 5000 + "}" * 5000)


def test_a_partial_conversion_leaves_casts_and_names_what_is_left():
    module = tierce.parse(
        "toy.func @f(%x: i8) {\n %0 = add %x, %x : i8\n %1 = add %0, %0 : i8\n %2 = sub %1, %x : i8\n return }"
    )

    def widen(op, converter):
        if op.result.type is ir.i8:
            converter.replace(op, toy.Add(*converter.get_all(op.operands)))

    Converter(lambda type: ir.i32).run(module, lambda op: [widen] if isinstance(op, toy.Add) else [])
    tierce.verify(module)
    first, second = module.walk(toy.Add)
    assert second.lhs is first.result and first.result.type is ir.i32
    assert isinstance(module.walk(toy.Sub)[0].lhs.owner, UnrealizedConversionCast)
    with pytest.raises(tierce.Error, match=r"4:7: error: 'toy.sub' op cannot be lowered to i32"):
        require_legal(module, lambda op: not isinstance(op, toy.Sub), "i32")


@pytest.mark.parametrize(
    ("build", "message"),
    [
        (lambda x: toy.Add(x), r"toy.add\(lhs, rhs, hints, result\): 'rhs' is missing"),
        (lambda x: toy.Add(x, 1), "'rhs' takes a value, such as a constant op's result, but was given 1"),
        (lambda x: toy.Add(x, toy.Constant(ir.true)), "was given the op toy.constant"),
        (lambda x: toy.Add(x, x, hint="a"), "unexpected keyword argument 'hint'"),
        (lambda x: toy.Add(x, x, ["d"]), "'d' is no case"),
        (lambda x: toy.Return(x), "'values' takes a list"),
        (lambda x: toy.Compare(x, x, "lt"), "'predicate' cannot be 'lt'"),
    ],
)
def test_a_constructor_names_the_field_that_is_wrong(build, message):
    (value,) = ir.Block([ir.i32]).arguments
    with pytest.raises((TypeError, tierce.Error), match=message):
        build(value)
    assert not value.users


def test_an_op_shows_its_fields_as_its_signature():
    assert list(inspect.signature(toy.Compare).parameters) == ["lhs", "rhs", "predicate", "result"]


def test_a_module_can_be_pickled():
    module = tierce.parse("toy.func @f(%x: i8) {\n %0 = add %x, %x : i8\n return }")
    for again in (pickle.loads(pickle.dumps(module)), copy.deepcopy(module)):
        assert to_text(again, PrintOptions(locations=True)) == to_text(module, PrintOptions(locations=True))
