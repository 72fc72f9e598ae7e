"""A plugin that verifies the IR after every pass, and keeps it for upstream's verifier."""

import tierce
from tierce.manifest import hookimpl
from tierce.testing.upstream import mlir_opt


class Recorder:
    def __init__(self):
        self.texts = {}
        """Each distinct text, with the last pass that left it."""

    @hookimpl
    def tierce_after_pass(self, name, op):
        tierce.verify(op)
        self.texts[str(op)] = name

    def assert_upstream_accepts(self):
        mlir_opt("\n// -----\n".join(self.texts), "--split-input-file")
