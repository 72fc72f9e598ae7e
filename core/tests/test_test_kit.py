"""The pytest plugin, as a plugin's author meets it."""

import pytest

pytest_plugins = ["pytester"]

PROGRAM = "// CHECK: module @m\nmodule @m {}\n"


@pytest.fixture
def outcomes(pytester):
    def run(text):
        (pytester.path / "case.mlir").write_bytes(text.encode())
        result = pytester.runpytest_inprocess("-p", "no:cacheprovider", "-rs", "--capture=no")
        return result.parseoutcomes(), result.stdout.str()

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
def test_lines_that_pass(outcomes, lines):
    assert outcomes(f"{lines}\n{PROGRAM}")[0] == {"passed": 1}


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
def test_lines_that_fail(outcomes, lines, message):
    counts, report = outcomes(f"{lines}\n{PROGRAM}")
    assert counts == {"failed": 1}
    assert message in report


def test_a_dialect_that_upstream_lacks_round_trips_without_its_tools(outcomes):
    assert outcomes("// RUN: round-trip %s\ntoy.func @f() {\n return }")[0] == {"passed": 1}
