"""Arguments and results, and what other plugins can add."""

import numpy as np
import pytest

import tierce
from tierce import plugins
from tierce.backend import Options
from tierce.declare import traits
from tierce_interp import manifest
from tierce_interp.evaluation import Evaluate, Frame, Program, thread

DIALECTS = sorted(
    {extension.dialect for extension in manifest.tierce_extensions() if extension.interface == "evaluate"}
)
DECLARATIVE = {"tensor.parallel_insert_slice", "llvm.mlir.global_ctors", "llvm.mlir.global_dtors"}
MACHINE_CODE = {"llvm.inline_asm", "llvm.call_intrinsic"}


@pytest.mark.parametrize("dialect", DIALECTS)
def test_every_op_is_evaluated(dialect):
    ops = plugins.find_dialect(dialect).ops
    passive = {traits.Terminator, traits.Symbol}
    missing = {name for name, cls in ops.items() if not (cls.traits & passive or Evaluate.of(object.__new__(cls)))}
    assert {name for name in missing if not name.startswith("llvm.intr.vp.")} <= DECLARATIVE | MACHINE_CODE


@pytest.mark.parametrize("layout", ["", ", strided<[?, ?], offset: ?>", ", strided<[16, 2], offset: 3>"])
@pytest.mark.parametrize("view", [np.s_[:2, :], np.s_[::2, :], np.s_[1::-1, ::-1]])
@pytest.mark.parametrize("order", "CF")
def test_memref_arguments_are_updated_in_place(layout, view, order):
    type = f"memref<2x3xf32{layout}>"
    text = f"func.func @main(%m: {type}) {{ linalg.add ins(%m, %m : {type}, {type}) outs(%m : {type}) return }}"
    array = np.arange(12, dtype=np.float32).reshape(4, 3).copy(order)
    expected = array.copy()
    expected[view] *= 2
    tierce.compile(text, "interp")(array[view])
    assert array.tolist() == expected.tolist()


def test_results_belong_to_the_caller():
    text = """memref.global @count : memref<i32> = dense<0>
    func.func @main(%t: tensor<2xi32>) -> (tensor<2xi32>, memref<i32>) {
      %g = memref.get_global @count : memref<i32>
      %one = arith.constant 1 : i32
      %old = memref.atomic_rmw addi %one, %g[] : (i32, memref<i32>) -> i32
      return %t, %g : tensor<2xi32>, memref<i32> }"""
    function, given = tierce.compile(text, "interp"), np.int32([1, 2])
    (same, first), (_, second) = function(given), function(given)
    same[0] = 9
    assert (given.tolist(), first, second) == ([1, 2], 1, 2)


def test_recursion_is_not_limited_by_python():
    text = """func.func @main(%n: i32) -> i32 {
      %zero = arith.constant 0 : i32
      %done = arith.cmpi eq, %n, %zero : i32
      cf.cond_br %done, ^end(%zero : i32), ^more
    ^more:
      %one = arith.constant 1 : i32
      %less = arith.subi %n, %one : i32
      %rest = call @main(%less) : (i32) -> i32
      %sum = arith.addi %rest, %n : i32
      cf.br ^end(%sum : i32)
    ^end(%r: i32):
      return %r : i32 }"""
    assert tierce.compile(text, "interp")(40_000) == 40_000 * 40_001 // 2


def test_threads_can_meet_at_a_barrier_inside_calls_and_loops(capsys):
    text = """func.func @wait() { "test.barrier"() : () -> () return }
    func.func @main(%id: i32) {
      affine.for %i = 0 to 2 { vector.print %id : i32  func.call @wait() : () -> () }
      return }"""
    wait, main = tierce.parse(text, allow_unregistered=True).body.block.ops

    def barrier(frame):
        yield "barrier"

    Evaluate.register(type(wait.body.block.first))(lambda op: barrier)
    frame = Frame(Program(Options()), {}, {})
    threads = [thread(frame.fork({}).run(main.body, [number])) for number in (7, 8)]
    assert list(zip(*threads)) == [("barrier", "barrier")] * 2
    assert capsys.readouterr().out.split() == ["7", "8", "7", "8"]
