"""What the function that ops or a region are outlined to takes and returns."""

import pytest

import tierce
from tierce.verifier import verify
from tierce_std.dialects import func, scf
from tierce_std.transforms.func.outline import outline_ops, outline_region


@pytest.fixture
def loop():
    module = tierce.parse("""func.func @main(%n: index) -> index {
      %one = arith.constant 1 : index
      %0 = scf.for %i = %one to %n step %one iter_args(%x = %n) -> index {
        %1 = arith.muli %x, %n : index
        %2 = arith.xori %1, %one : index
        scf.yield %2 : index
      }
      return %0 : index
    }""")
    return module.walk(scf.For)[0]


def test_outlined_ops_take_their_captures_but_not_constants(loop):
    function, call = outline_ops([loop], "main")
    verify(function.parent_op)
    assert (function.sym_name, str(function.signature)) == ("main_0", "(index) -> index")
    assert isinstance(call.next, func.Return) and call.next.operands == call.results


def test_an_outlined_region_takes_its_arguments_first(loop):
    function, captures = outline_region(loop.body, "body")
    verify(function)
    assert captures == list(loop.init_args) and not loop.body.blocks
    assert str(function.signature) == "(index, index, index) -> index"
