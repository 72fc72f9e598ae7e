"""MLIR in Python. Dialects, passes and back ends are plugins; this package is what they stand on."""

from importlib import import_module
from typing import TYPE_CHECKING

from tierce.diagnostics import Error

if TYPE_CHECKING:
    from tierce.backend.compilation import compile
    from tierce.backend.translation import translate
    from tierce.pipeline.lowering import lower_to
    from tierce.pipeline.manager import run_pipeline
    from tierce.text.files import parse
    from tierce.verifier import verify
else:
    _MODULES = {
        "compile": "backend.compilation",
        "lower_to": "pipeline.lowering",
        "parse": "text.files",
        "run_pipeline": "pipeline.manager",
        "translate": "backend.translation",
        "verify": "verifier",
    }

    def __getattr__(name):
        """Import a function's module when it is first wanted, so that `import tierce` costs next to nothing."""
        if name not in _MODULES:
            raise AttributeError(f"module 'tierce' has no attribute '{name}'")
        found = globals()[name] = getattr(import_module(f"tierce.{_MODULES[name]}"), name)
        return found

    def __dir__():
        return sorted({*globals(), *_MODULES})


__all__ = ["Error", "compile", "lower_to", "parse", "run_pipeline", "translate", "verify"]
