"""`tierce opt` as a stand-in for mlir-opt, and the reference that the listings give."""

import re
import subprocess
import sys

import pytest

import tierce
from tierce import plugins
from tierce.testing.commands import run_command

PROGRAM = "toy.func @f(%x: i32) {\n  %0 = add %x, %x : i32\n  return\n}\n"
CONSTANT = "module attributes {toy.a = dense<[1, 2, 3]> : tensor<3xi8>} {}"


def cli(*words, text=PROGRAM):
    return run_command(["tierce", *map(str, words)], text)


@pytest.mark.parametrize(
    ("words", "text", "wanted"),
    [
        (["--show-dialects"], "", "Available Dialects: "),
        (["--help"], "", "--mlir-timing"),
        (["-mlir-print-op-generic=false", "--mlir-disable-threading"], PROGRAM, "toy.func @f"),
        (["--mlir-print-debuginfo"], PROGRAM, 'loc("<stdin>":3:3)\n  } loc("<stdin>":1:1)'),
        (["--strip-debuginfo", "--mlir-print-debuginfo"], PROGRAM, "return loc(unknown)"),
        (["--symbol-privatize"], PROGRAM, "private @f"),
        (["--mlir-elide-elementsattrs-if-larger", "2"], CONSTANT, "dense_resource<__elided__>"),
        (["--mlir-print-elementsattrs-with-hex-if-larger=2"], CONSTANT, '"0x010203"'),
        (["--split-input-file=// ==="], "module @a {}\n// ===\nmodule @a {}", "}\n\n// ===\nmodule @a"),
        (["--canonicalize=top-down=false max-iterations=3", "--verify-roundtrip"], PROGRAM, "{\n    return"),
        (["-p", "builtin.module(cse)"], PROGRAM, "{\n    return"),
    ],
)
def test_flags(words, text, wanted):
    outcome = cli("opt", *words, text=text)
    assert outcome.status == 0 and wanted in outcome.output, outcome


def test_no_implicit_module():
    assert cli("opt", "--no-implicit-module").output.startswith("toy.func @f")
    assert cli("opt", "--no-implicit-module", text=f"module {{ {PROGRAM} }}").output.startswith("module {")


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["--mlir-timeing"], "did you mean 'mlir-timing'?"),
        (["-o"], "-o needs a value"),
        (["a.mlir", "b.mlir"], "one input file"),
        (["--emit-bytecode"], "only text"),
        (["--mlir-elide-elementsattrs-if-larger=many"], "needs an integer"),
    ],
)
def test_wrong_usage(words, message):
    outcome = cli("opt", *words)
    assert outcome.status == 2 and message in outcome.errors


def test_printing_only_after_a_change():
    errors = cli("opt", "--cse", "--canonicalize", "--mlir-print-ir-after-all", "--mlir-print-ir-after-change").errors
    assert re.findall(r"IR Dump (\w+ \w+)", errors) == ["After cse"]


def test_op_statistics():
    assert "toy.add , 1" in cli("opt", "--print-op-stats").errors


def test_opt_imports_nothing_heavy():
    code = "import sys, tierce.cli; tierce.cli.execute(['opt']); print(*sys.modules)"
    done = subprocess.run([sys.executable, "-c", code], input="module {}", capture_output=True, text=True, check=True)
    assert "tierce.verifier" in done.stdout.split()
    assert not {"numpy", "typer", "llvmlite"} & set(done.stdout.split())


@pytest.mark.parametrize("before", ["", '// "0x' + "AB" * 600 + '"\n'], ids=["alone", "after a comment"])
def test_long_hexadecimal_strings(before):
    attribute = f'dense<"0x{(bytes(range(256)) * 400).hex().upper()}"> : tensor<102400xi8>'
    text = f"{before}module attributes {{toy.a = {attribute}, toy.b = {attribute}}} {{}}"
    assert str(tierce.parse(text)).count(attribute) == 2
    with pytest.raises(tierce.Error, match=rf":{text.count(chr(10)) + 2}:1: error: custom op 'oops'"):
        tierce.parse(text + "\noops")


def test_one_dialect_op_or_pass_is_described():
    assert "## builtin.module" in cli("dialects", "builtin").output
    assert cli("dialects", "builtin.module").output.count("## ") == 1
    assert "| `default-pipeline` | str | `canonicalize` |" in cli("passes", "inline").output
    assert "did you mean 'inline'" in cli("passes", "inlin").errors
    assert {line.split()[1] for line in cli("passes", "--plugin", "core").output.splitlines()} == {"core"}


def test_the_reference_has_a_page_for_everything(tmp_path):
    assert cli("reference", tmp_path).status == 0
    for target in (links := re.findall(r"\]\((.*?)\)", (tmp_path / "README.md").read_text())):
        assert (tmp_path / target).read_text().startswith("# ")
    assert len(links) == len(plugins.listing("dialects")) + len(plugins.passes())
