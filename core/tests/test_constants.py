"""Shaped constants, in each form that a file may hold them, as arrays."""

import numpy as np
import pytest

import tierce
from tierce import ir
from tierce.text.files import parse_attribute

WITH_RESOURCES = """module attributes {toy.w = dense_resource<weights> : tensor<2xi16>} {}
{-#
  dialect_resources: { builtin: { weights: "0x02000000%s" } },
  external_resources: { mlir_reproducer: { pipeline: "cse", verify_each: true } }
#-}"""


def weights(text):
    return tierce.parse(text).attributes["toy.w"].array().tolist()


def test_a_resource_is_read_and_survives_printing():
    text = WITH_RESOURCES % "0100FEFF"
    assert weights(text) == weights(str(tierce.parse(text))) == [1, -2]


@pytest.mark.parametrize(
    ("text", "message"),
    [(WITH_RESOURCES % "01", "holds 1 bytes"), (WITH_RESOURCES.partition("{-#")[0], "holds no data")],
)
def test_a_resource_that_is_short_or_absent_is_an_error(text, message):
    with pytest.raises(tierce.Error, match=message):
        weights(text)


def test_a_sparse_constant_has_zeros_elsewhere():
    sparse = parse_attribute("sparse<[[0, 1], [1, 0]], [5, -6]> : tensor<2x2xi8>")
    assert sparse.array().tolist() == [[0, 5], [-6, 0]]


@pytest.mark.parametrize("element", ["i1", "i4", "i24", "ui8", "index", "bf16", "f64"])
def test_arrays_and_attributes_are_inverses(element):
    literal = {"i1": "true, false", "ui8": "255, 0", "bf16": "-1.5, 2.0", "f64": "-1.5, 2.0"}.get(element, "-7, 3")
    dense = parse_attribute(f"dense<[{literal}]> : tensor<2x{element}>")
    wanted = [float({"true": 1, "false": 0}.get(each, each)) for each in literal.split(", ")]
    assert dense.array().astype(np.float64).tolist() == wanted
    assert ir.DenseElementsAttr.from_array(dense.type, dense.array()) is dense


def test_a_constant_cannot_have_a_dynamic_shape():
    with pytest.raises(tierce.Error, match="needs a static shape"):
        ir.DenseElementsAttr.splat(ir.TensorType((ir.DYNAMIC,), ir.i32), 3)
