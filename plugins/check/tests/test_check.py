"""`tierce check` and `tierce reduce` on a pipeline with a pass that is wrong on purpose."""

import shlex
import sys

import numpy as np
import pytest

import tierce
from tierce import plugins
from tierce.manifest import Entry, hookimpl
from tierce.testing.commands import run_command
from tierce_check.comparison.check import Check
from tierce_check.comparison.differences import difference
from tierce_check.comparison.outcomes import Outcome, observe
from tierce_check.programs import Program
from tierce_check.reduction.shrinking import shrink
from tierce_check.testing import assert_keeps_results
from tierce_std.dialects import arith, scf

PROGRAM = """
func.func private @unused(%x: i32) -> i32 { return %x : i32 }
func.func @main(%m: memref<?xi32>, %x: i32, %f: f32) -> (i32, f32) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %zero = arith.constant 0.0 : f32
  %n = memref.dim %m, %c0 : memref<?xi32>
  %r = scf.for %i = %c0 to %n step %c1 iter_args(%a = %x) -> i32 {
    %e = memref.load %m[%i] : memref<?xi32>
    %p = arith.muli %x, %x : i32
    %d = arith.subi %e, %p : i32
    memref.store %d, %m[%i] : memref<?xi32>
    %s = arith.xori %a, %e : i32
    scf.yield %s : i32
  }
  %g = arith.addf %f, %zero : f32
  return %r, %g : i32, f32
}"""
TEN = "canonicalize,cse,inline,sccp,loop-invariant-code-motion,symbol-dce,{},cse,convert-scf-to-cf,canonicalize"


def swap(op):
    for each in op.walk(arith.SubI):
        each.set_operands(each.operands[::-1])


def drop_zeros(op):
    for each in op.walk(arith.AddF):
        each.result.replace_uses(each.lhs)


def overrun(op):
    for each in op.walk(scf.For):
        each.set_operand(0, arith.constant(tierce.rewrite.Builder.ahead_of(each), -1, tierce.ir.index))


def spin(op):
    for each in op.walk():
        if each.name == "cf.cond_br":
            each.successors = (each.successors[0],) * 2
        elif each.name == "arith.addi":
            each.result.replace_uses(each.lhs)


class Planted:
    @hookimpl
    def tierce_passes(self):
        return [Entry(name, "Wrong", f"planted:{name}") for name in ("swap", "drop_zeros", "overrun", "spin")]


@pytest.fixture
def file(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "planted", sys.modules[__name__])
    (path := tmp_path / "program.mlir").write_text(PROGRAM)
    with plugins.registered(Planted()):
        yield str(path)


def test_the_planted_pass_is_named(file, tmp_path):
    done = run_command(["tierce", "check", file, TEN.format("swap"), "--save", str(tmp_path)])
    assert done.status == 1
    assert "pass 7, 'swap', changes the result: argument 0 differs in 3 of 3 elements" in done.errors
    before, after = (line.split("subi ")[1].split(" :")[0] for line in done.errors.splitlines() if "subi" in line)
    assert before.split(", ") == after.split(", ")[::-1]
    values = [np.load(tmp_path / f"input{i}.npy") for i in range(3)]
    wanted = values[0] - values[1] ** 2
    assert f"[0]: was {wanted[0]}, is {-wanted[0]}" in done.errors
    tierce.compile((tmp_path / "after.mlir").read_text(), "interp")(*values)
    assert (values[0] == -wanted).all()


def test_right_passes_pass(file):
    done = run_command(["tierce", "check", file, "--pass-pipeline", TEN.format("cse"), "--canonicalize"])
    assert (done.status, done.output) == (0, "@main gives the same results on 3 inputs\n")


@pytest.mark.parametrize(
    ("words", "status", "message"),
    [
        (["--cse", "--overrun"], 1, "'overrun', changes the result: before, it returns; after, it fails at"),
        (["func.func(cse,swap)"], 1, "'swap' on @main, changes"),
        (["--convert-scf-to-cf", "--spin", "--timeout", "0.5"], 1, "does not end in 0.5 s"),
        (["--drop_zeros"], 1, "was 0.0, is -0.0"),
        (["--swap", "--size", "1", "--size", "2"], 1, "have 1 dynamic dimensions"),
        (["--swap", "-e", "other"], 1, "no function @other"),
        (["--swap", "--size", "1", "--input", "1"], 2, "sizes of their own"),
        (["--swap", "--constant", "1"], 2, "add --backend"),
        (["--backend", "interp", "--constant", "3"], 1, "does not have"),
        (["cses"], 2, "unknown pass 'cses'"),
    ],
)
def test_what_the_command_says(file, words, status, message):
    done = run_command(["tierce", "check", file, *words])
    assert done.status == status and message in done.errors, done.errors


def test_from_pytest(file):
    assert_keeps_results(PROGRAM, "cse", backend="interp")
    with pytest.raises(AssertionError, match="pass 2, 'swap', changes"):
        assert_keeps_results(PROGRAM, "cse,swap")


def test_given_arguments_replace_those_of_a_generated_program(file):
    text = "func.func @main(%a: i32, %b: i32) -> i32 { %d = arith.subi %a, %b : i32 return %d : i32 }"
    program = Program(text, [np.int32(4), np.int32(4)], ["i32", "i32"], ["i32"])
    assert_keeps_results(program, "swap")
    with pytest.raises(AssertionError, match="was 3, is -3"):
        assert_keeps_results(program, "swap", arguments=[np.int32(7), np.int32(4)])


@pytest.mark.parametrize("seconds", [None, 60], ids=["in this process", "forked"])
def test_an_outcome_says_whether_the_interpreter_lacks_something(seconds):
    for name, is_unsupported in ("missing", True), ("abort", False):
        text = f"func.func private @{name}()\nfunc.func @main() {{ call @{name}() : () -> () return }}"
        outcome = observe(tierce.compile(text, "interp"), [], [], seconds=seconds)
        assert outcome.fault and outcome.unsupported == is_unsupported


def test_arguments_of_unusual_types():
    assert len(Check("func.func @main(%a: ui3, %b: tensor<2xui8>, %c: tensor<*xf16>) { return }").trials) == 3
    with pytest.raises(tierce.Error, match=r":1:1: error: cannot make an argument of tuple"):
        Check("func.func @main(%a: tuple<i1>) { return }")


def test_inputs_on_which_the_program_faults_are_passed_over():
    text = "func.func @main(%m: memref<2xf32>, %i: index) -> f32 { %x = memref.load %m[%i] : memref<2xf32>\nreturn %x : f32 }"
    assert all(0 <= arguments[1] < 2 for arguments, _ in Check(text).trials)
    with pytest.raises(tierce.Error, match=r"before any pass, @main fails .* out of bounds"):
        Check(text.replace("2x", "0x"))


@pytest.mark.parametrize(
    ("old", "new", "same"),
    [
        ([1.0, np.nan], [1.00001, -np.nan], True),
        ([1e30, 1.0, 1.0], [1e30, 1.0, 1.01], False),
        ([np.inf], [3e38], False),
        ([1.0], [np.nan], False),
        ([0.0], [-0.0], False),
    ],
)
def test_floats_may_differ_only_by_rounding(old, new, same):
    one, other = (Outcome({"result 0": np.array(each, np.float32)}) for each in (old, new))
    assert (difference(one, other) is None) == same


@pytest.mark.parametrize(
    ("old", "new", "same"),
    [("base@ = 0x10 1.50001 nan", "base@ = 0x2a 1.5 -nan", True), ("1000000", "1000001", False), ("1\n2", "1", False)],
)
def test_printed_text(old, new, same):
    assert (difference(Outcome({}, old), Outcome({}, new)) is None) == same


def test_reduce_keeps_the_check_failing(file, tmp_path):
    done = run_command(["tierce", "reduce", file, "--cse", "--swap", "-o", str(small := tmp_path / "small.mlir")])
    assert done.status == 0, done.errors
    module = tierce.parse(small.read_text())
    assert len(module.walk()) <= 7 and not module.walk(scf.For)
    assert Check(module).pipeline("swap").passes == ("swap",)


def test_reduce_with_a_command(file):
    done = run_command(["tierce", "reduce", file, "--command", f"! grep -q {shlex.quote('arith.xori')} {{}}"])
    assert [op.name for op in tierce.parse(done.output).walk()][2:] == ["arith.xori", "func.return"]
    done = run_command(["tierce", "reduce", file, "--command", "true"])
    assert done.status == 1 and "does not fail" in done.errors


def test_reduce_refuses_options_that_a_command_would_not_get(file):
    done = run_command(["tierce", "reduce", file, "--command", "false", "--seed", "3"])
    assert done.status == 2 and "--command takes the place" in done.errors


def test_text_that_does_not_parse_is_shrunk_too():
    assert list(shrink(PROGRAM.replace("subi", "bogus"), lambda text: "bogus" in text))[-1] == "arith.bogus"
