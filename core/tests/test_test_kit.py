"""The pytest plugin, as a plugin's author meets it."""

import re

import pytest

from tierce.testing.plugin import MlirFile

PROGRAM = "// CHECK: module @m\nmodule @m {}\n"


@pytest.fixture
def run(request, tmp_path):
    """Collects a text as a .mlir file, and runs the one test that it gives."""

    def run(text):
        (path := tmp_path / "case.mlir").write_bytes(text.encode())
        (item,) = MlirFile.from_parent(request.session, path=path, nodeid="case.mlir").collect()
        item.runtest()

    return run


@pytest.mark.parametrize(
    "lines",
    [
        "// RUN: tierce-opt %s | filecheck %s",
        "//RUN: tierce opt < %s | grep module | FileCheck %s",
        "\ufeff// RUN: tierce opt %s \\\r\n// RUN: | FileCheck %s\r",
        "// RUN: tierce opt %S/case.mlir > %t\n// RUN: tierce opt %t -o %t.2 && FileCheck %s < %t.2",
        "// RUN: not tierce opt %s --nothing 2>&1 | grep 'unknown pass'",
        "// RUN: tierce opt %s | gzip > %t && gzip -d < %t | FileCheck %s",
        "// RUN: echo 'a|b' >%t&&grep -F '|' <%t",
        "// RUN: echo nonsense | not round-trip",
    ],
    ids=[
        "other spellings",
        "any program",
        "as Windows saves it",
        "scratch files",
        "failure",
        "binary",
        "no spaces",
        "bad trip",
    ],
)
def test_lines_that_pass(run, lines):
    """The commands of each line are its assertions."""
    run(f"{lines}\n{PROGRAM}")


@pytest.mark.parametrize(
    ("lines", "message"),
    [
        ("// RUN: tierce opt %s | FileCheck %s\n// CHECK: absent", "Its input was"),
        ("// RUN: teirce opt %s", "no program 'teirce'"),
        ("// RUN: not tierce opt %s", "exited with 0"),
        ("// RUN: tierce opt %s || true", "cannot use '||'"),
        ("// RUN: tierce opt %s --verify-diagnostics\n// expected-error @+1 {{no}}", "was not produced"),
        ("// REQUIRES: cpu || cuda\n// RUN: tierce opt %s", "unknown back end 'cpu || cuda'"),
        ("// REQUIRES: abacus\n// RUN: tierce opt %s", "unknown back end 'abacus'"),
    ],
)
def test_lines_that_fail(run, lines, message):
    with pytest.raises(pytest.fail.Exception, match=re.escape(message)):
        run(f"{lines}\n{PROGRAM}")


def test_a_dialect_that_upstream_lacks_round_trips_without_its_tools(run):
    run("// RUN: round-trip %s | FileCheck %s\n// CHECK: toy.func\ntoy.func @f() {\n return }")
