"""What a third party meets: `tierce new`, `--load-plugin`, and plugins that are broken in each way."""

import json
import os
import subprocess
import sys

import pytest

from tierce.testing.commands import run_command

HOOKS = "from tierce.manifest import Entry, Extension, Lowering, hookimpl\n"
BROKEN = {
    "absent": ("import no_such_module", "No module named 'no_such_module'"),
    "exits": ("raise SystemExit(3)", "SystemExit"),
    "garbled": ("def (", "SyntaxError"),
    "future": ("TIERCE_API = 99", "version 99 of the plugin API"),
    "mistyped": (HOOKS + "@hookimpl\ndef tierce_dialect(): pass", "tierce_dialect"),
    "raises": (HOOKS + "@hookimpl\ndef tierce_passes(): return 1 / 0", "ZeroDivisionError"),
    "untyped": (HOOKS + "@hookimpl\ndef tierce_commands(): return ['x']", "a list of Entry"),
    "aardvark": (HOOKS + "@hookimpl\ndef tierce_dialects(): return [Entry('arith', '', 'os:sep')]", "'std' has"),
    "zebra": (HOOKS + "@hookimpl\ndef tierce_pipelines(): return [Entry('cse', '', 'os:sep')]", "'core' has"),
    "usurper": (HOOKS + "@hookimpl\ndef tierce_commands(): return [Entry('run', '', 'os:sep')]", "'core' has"),
    "dangling": (HOOKS + "@hookimpl\ndef tierce_backends(): return [Entry('x', '', 'os:nothing')]", "AttributeError"),
    "meddler": (HOOKS + "@hookimpl\ndef tierce_extensions(): return [Extension('fold', 'arith', 'gone')]", "'gone'"),
    "pointless": (HOOKS + "@hookimpl\ndef tierce_passes(): return [Entry('p', '', 'gone:p')]", "'gone'"),
    "misnamed": (HOOKS + "@hookimpl\ndef tierce_dialects(): return [Entry('m', '', 'os:sep')]", "not Dialect('m')"),
    "idle": (HOOKS + "@hookimpl\ndef tierce_lowerings(): return [Lowering('nope', 'z', '')]", "unknown pass 'nope'"),
    "listy": (HOOKS + "@hookimpl\ndef tierce_lowerings(): return [Lowering('cse', ['z'], '')]", "must be a str"),
    "std": ("", "another plugin"),
}
PRODUCT = "func.func @main() -> i32 { %a = arith.constant 6 : i32\n %b = arith.muli %a, %a : i32\n return %b : i32 }"
EXPERIMENT = """
from tierce import ir
from tierce.dialect import AnyType, Dialect, Variable, operand, result
from tierce.manifest import Entry, Lowering, hookimpl
from tierce.rewrite import apply_patterns, pattern
from tierce_std.dialects import arith
dialect, T = Dialect("trial"), Variable(AnyType)
@dialect.op(format="$source attr-dict `:` type($source)")
class Twice(ir.Operation):
    source, result = operand(T), result(T)
@dialect.op(format="attr-dict")
class Forgotten(ir.Operation):
    pass
def lower(op):
    apply_patterns(op, [pattern(Twice)(lambda op, b: b.replace(op, arith.AddF(op.source, op.source)))])
@hookimpl
def tierce_dialects(): return [Entry("trial", "", f"{__name__}:dialect")]
@hookimpl
def tierce_passes(): return [Entry("lower-trial", "", f"{__name__}:lower")]
@hookimpl
def tierce_lowerings(): return [Lowering("lower-trial", "trial", "arith")]
"""
TWICE = """func.func @main() -> tensor<2xf32> {
  %x = arith.constant dense<[1.0, 4.0]> : tensor<2xf32>
  %y = trial.twice %x : tensor<2xf32>
  return %y : tensor<2xf32>
}"""


def pretend_installed(folder, name, manifest):
    (record := folder / f"other_{name}-1.dist-info").mkdir()
    (record / "METADATA").write_text(f"Metadata-Version: 2.1\nName: other-{name}\nVersion: 1\n")
    (record / "entry_points.txt").write_text(f"[tierce]\n{name} = {manifest}\n")


def python(folder, *arguments, text=""):
    environment = os.environ | {"PYTHONPATH": os.pathsep.join([str(folder), *sys.path])}
    command = [sys.executable, "-m", *arguments]
    return subprocess.run(command, cwd=folder, env=environment, input=text, capture_output=True, text=True)


def test_broken_plugins_are_reported_and_all_else_works(tmp_path):
    for name, (source, _) in BROKEN.items():
        (tmp_path / f"broken_{name}.py").write_text(source)
        pretend_installed(tmp_path, name, f"broken_{name}")
    rows = {row["package"]: row for row in json.loads(python(tmp_path, "tierce", "plugins", "--json").stdout)}
    for name, (_, wanted) in BROKEN.items():
        assert wanted in "".join(rows.pop(f"other-{name}")["problems"]), name
    assert not any(row["problems"] for row in rows.values())
    assert "cse" in python(tmp_path, "tierce", "passes", "--json").stdout
    assert "arith.addi" in python(tmp_path, "tierce", "dialects", "--json").stdout
    assert "translate" in python(tmp_path, "tierce", "--help").stdout
    assert "constant 36" in python(tmp_path, "tierce", "opt", "--canonicalize", "--cse", text=PRODUCT).stdout
    assert python(tmp_path, "tierce", "run", "--backend=interp", text=PRODUCT).stdout == "36\n"
    assert "version 99" in python(tmp_path, "tierce", "opt", text="future.op").stderr


def test_a_new_plugin_overwrites_nothing(tmp_path):
    """test_docs.py installs one and runs its tests."""
    assert run_command(["tierce", "new", "my_ops", "--folder", str(tmp_path)]).status == 0
    assert "already holds" in run_command(["tierce", "new", "my_ops", "--folder", str(tmp_path)]).errors


@pytest.mark.parametrize("name", ["arith", "cpu", "core", "../up", "Mine", "class", "a-b"])
def test_a_new_plugin_needs_a_free_and_usable_name(name, tmp_path):
    assert run_command(["tierce", "new", name, "--folder", str(tmp_path)]).status
    assert not list(tmp_path.iterdir())


@pytest.fixture
def with_file(tmp_path):
    def run(*words, source=EXPERIMENT, text=TWICE):
        (path := tmp_path / "experiment.py").write_text(source)
        return run_command(["tierce", *words, "--load-plugin", str(path)], text)

    return run


@pytest.mark.parametrize("backend", ["cpu", "interp", "gpu-interp"])
def test_back_ends_find_the_lowering_of_a_loaded_file(with_file, backend):
    assert with_file("run", "--backend", backend).output == "[2. 8.]\n"
    assert with_file("run", "--backend", backend, "--print-pipeline").output.startswith(
        "builtin.module(\n  lower-trial"
    )


def test_levels_and_targets_find_it_too(with_file):
    assert "llvm.func @main" in with_file("opt", "--lower-to=llvm").output
    assert "define" in with_file("translate", "--to=llvm-ir").output
    assert run_command(["tierce", "opt"], TWICE).status == 1


@pytest.mark.parametrize(
    ("old", "new", "wanted"),
    [
        ('"trial", "arith")', '"other", "arith")', "no installed plugin lowers 'trial.twice' on tensors towards llvm"),
        ('"trial", "arith")', '"trial", "spirv")', "part of the way, but no installed plugin lowers 'spirv'"),
        ("pattern(Twice)", "pattern(Forgotten)", "'lower-trial' should, but leaves it"),
        ('Entry("trial"', 'Entry("arith"', "claims the name 'arith'"),
        ("dialect, T =", "dialect, T, U =", "experiment.py:7"),
        ("$source attr", "$src attr", "in the format of trial.twice: there is no field $src"),
        ("$source attr-dict", "$source", "there is no attr-dict"),
        ('"trial", "arith")', '"trail", "arith")', "names the unknown dialect 'trail'; did you mean 'trial'?"),
        ('"trial", "arith")', '"trial.twise", "arith")', "did you mean 'trial.twice'?"),
        ("@hookimpl\ndef tierce_lowerings", "def tierce_lowerings", "tierce_lowerings without @hookimpl"),
        ("pattern(Twice)(lambda", "(lambda", "is not a pattern"),
        ("@hookimpl", "", "has no hooks"),
    ],
)
def test_faults_of_a_loaded_file_are_named(with_file, old, new, wanted):
    outcome = with_file("opt", "--lower-to=llvm", source=EXPERIMENT.replace(old, new))
    assert outcome.status == 1
    assert wanted in outcome.errors


def test_a_back_end_says_that_a_lowering_is_missing(with_file):
    errors = with_file("run", source=EXPERIMENT.replace('"trial", "arith")', '"other", "arith")')).errors
    assert "has a Lowering that consumes 'trial.twice'" in errors


TO_LLVM = """
from tierce.manifest import Extension
from tierce_llvm.transforms.lowering import ToLLVM
ToLLVM.register(Forgotten)(lambda op, converter: converter.erase(op))
@hookimpl
def tierce_extensions(): return [Extension("to-llvm", "trial", __name__)]
"""


def test_an_op_that_its_dialects_lowering_leaves_may_go_straight_to_llvm(with_file):
    given = {"source": EXPERIMENT + TO_LLVM, "text": TWICE.replace("return", "trial.forgotten\n return")}
    assert with_file("run", **given).output == "[2. 8.]\n"
    assert "trial." not in (lowered := with_file("opt", "--lower-to=llvm", **given).output) and "llvm.func" in lowered
    assert "'lower-trial' should, but leaves it" in with_file("opt", "--lower-to=loops", **given).errors


def test_round_trip_takes_a_plugin(tmp_path):
    (path := tmp_path / "experiment.py").write_text(EXPERIMENT)
    assert run_command(["round-trip", "--load-plugin", str(path)], TWICE).status == 0


EVALUATED = """
from tierce.dialect import Pure, Terminator, region
from tierce_interp.elementwise import computes
from tierce_interp.evaluation import evaluates
@dialect.op(format="$source attr-dict `:` type($source)")
class Plain(ir.Operation):
    source, result = operand(T), result(T)
@dialect.op(format="$body attr-dict")
class Scope(ir.Operation):
    body, result = region(), result(ir.i8)
@dialect.op(traits=[Pure, Terminator], format="$value attr-dict")
class Give(ir.Operation):
    value = operand(ir.i8)
computes(Twice)(lambda op, x: x * 2)
@evaluates(Scope)
def run_scope(op, frame): return (yield from frame.run(op.body, []))
def lower(op):
    apply_patterns(op, [
        pattern(Twice)(lambda op, b: b.replace(op, arith.AddI(op.source, op.source))),
        pattern(Plain)(lambda op, b: b.replace(op, op.source)),
        pattern(Scope)(lambda op, b: b.replace(op, b.inline_body(op.body.block, []))),
    ])
"""
MIXED = """func.func @main(%x: i8) -> i8 {
  %y = trial.plain %x : i8
  %z = trial.scope { %w = trial.twice %y : i8\n trial.give %w }
  return %z : i8
}"""


@pytest.mark.parametrize("words", [[], ["--lower-trial"], ["--lower-to=llvm"]])
def test_check_judges_each_op_that_has_an_evaluation_and_names_the_others(with_file, words):
    right = with_file("check", *words, "--input=100", source=EXPERIMENT + EVALUATED, text=MIXED)
    assert right.status == 0 and "the lowering of trial.plain was not judged" in right.errors
    wrong = with_file("check", *words, source=EXPERIMENT + EVALUATED.replace("AddI", "MulI"), text=MIXED)
    assert wrong.status == 1 and "'lower-trial', changes the result" in wrong.errors


def test_check_blames_the_loader_for_what_happens_after_a_back_ends_passes(with_file):
    source = EXPERIMENT + TO_LLVM.replace("(Forgotten)", "(Twice)").replace("erase(op)", "replace(op, op.source)")
    source = source.replace('"trial", "arith")', '"trial.forgotten", "arith")')
    source += "from tierce_interp.elementwise import computes\ncomputes(Twice)(lambda op, x: x * 2)"
    text = """func.func @main(%m: memref<f32>) {
      %1 = arith.constant 1 : index
      gpu.launch blocks(%a, %b, %c) in (%d = %1, %e = %1, %f = %1) threads(%g, %h, %i) in (%j = %1, %k = %1, %l = %1) {
        %x = memref.load %m[] : memref<f32>
        %y = trial.twice %x : f32
        memref.store %y, %m[] : memref<f32>
        gpu.terminator
      }
      return }"""
    assert (
        "error: the loader of rocdl-cpu" in with_file("check", "--backend=rocdl-cpu", source=source, text=text).errors
    )


def test_a_name_that_only_looks_misspelt_is_a_warning(with_file):
    outcome = with_file("run", source=EXPERIMENT.replace('"trial", "arith")', '"trial nvgpu", "arith")'))
    assert outcome.output == "[2. 8.]\n" and "warning: " in outcome.errors


def test_a_formula_that_gives_one_number_fills_the_tensor(with_file):
    source = EXPERIMENT + "from tierce_interp.elementwise import computes\ncomputes(Twice)(lambda op, x: 7)"
    assert with_file("run", "--backend=interp", source=source).output == "[7. 7.]\n"


def test_check_passes_over_ir_that_interp_reads_otherwise_than_the_back_end(with_file):
    source = (
        EXPERIMENT
        + """
import numpy
from tierce.backend import Backend
def for_odd_hardware(op):
    for each in op.walk(arith.Constant): each.value = ir.DenseElementsAttr.splat(each.result.type, 5.0)
class Odd(Backend):
    def pipeline(self, entry, options): return "for-odd-hardware"
    def load(self, module, entry, options): return lambda: numpy.full(2, 99, "f4")
@hookimpl
def tierce_passes(): return [Entry(n.replace("_", "-"), "", f"{__name__}:{f}") for n, f in [("lower_trial", "lower"), ("for_odd_hardware",) * 2]]
@hookimpl
def tierce_backends(): return [Entry("odd", "", f"{__name__}:Odd")]
"""
    )
    errors = with_file("check", "--backend=odd", source=source).errors
    assert "'for-odd-hardware' or the loader of odd" in errors and "is 99" in errors
