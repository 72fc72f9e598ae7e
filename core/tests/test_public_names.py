"""The names that the manual promises. Removing one needs an upgrade step in CHANGELOG.md."""

import inspect
from importlib import import_module

import pytest

import tierce

PROMISED = {
    "tierce": "Error compile lower_to parse run_pipeline translate verify",
    "tierce.backend": "Artifact Backend CachingBackend EntryPoint Options find_function",
    "tierce.decisions": "decided",
    "tierce.diagnostics": "remark",
    "tierce.dialect": "Dialect Directive Variable attribute operand region result successor template",
    "tierce.interfaces": "Callee CanSpeculate Canonicalize Effects Fold Inlinable Interface Jump SuccessorOperands",
    "tierce.ir": "Attribute Block Operation Region Type Value interned",
    "tierce.manifest": "Entry Extension Level Lowering hookimpl",
    "tierce.plugins": "registered",
    "tierce.rewrite": "Builder Converter Rewriter apply_patterns pattern",
    "tierce.testing.backends": "require_backend",
    "tierce.text.files": "Refusal read_module",
}


@pytest.mark.parametrize("module", PROMISED)
def test_each_is_there_and_documented(module):
    for name in PROMISED[module].split():
        assert inspect.getdoc(getattr(import_module(module), name)), name


def test_compile_keeps_its_positional_parameters():
    parameters = inspect.signature(tierce.compile).parameters.values()
    positional = [each.name for each in parameters if each.kind is each.POSITIONAL_OR_KEYWORD]
    assert positional == ["program", "backend", "entry", "constants"]
