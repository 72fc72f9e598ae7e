"""tierce and its peers: a `Problem` in, the settings worth trying out, each of which builds a `Program`.

A peer's library is imported inside its `settings`, which only runs in an implementation's own process.
"""

import importlib.metadata
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

from benchmarks.implementations import iree, jax, onnxruntime, tierce, torch
from benchmarks.implementations.program import Settings
from benchmarks.problems import Problem


@dataclass(frozen=True)
class Implementation:
    settings: Callable[[Problem], Settings]
    distributions: Sequence[str]
    """What must be installed; the first gives the version."""
    accepts: Callable[[Problem], bool] = lambda problem: True

    @property
    def version(self) -> str | None:
        """None if it is not installed."""
        try:
            versions = [importlib.metadata.version(name) for name in self.distributions]
        except importlib.metadata.PackageNotFoundError:
            return None
        return versions[0]


def _has_formula(problem: Problem) -> bool:
    return problem.request is not None


def _has_graph(problem: Problem) -> bool:
    return _has_formula(problem) or problem.onnx is not None


PEERS = {
    "iree": Implementation(iree.settings, ["iree-base-compiler", "iree-base-runtime"]),
    "onnxruntime": Implementation(onnxruntime.settings, ["onnxruntime", "onnx"], _has_graph),
    "torch": Implementation(partial(torch.settings, False), ["torch"], _has_formula),
    "torch-compile": Implementation(partial(torch.settings, True), ["torch"], _has_formula),
    "jax": Implementation(jax.settings, ["jax"], _has_formula),
}
IMPLEMENTATIONS = {
    "tierce": Implementation(partial(tierce.settings, "cpu"), ["tierce-cpu"]),
    "interp": Implementation(partial(tierce.settings, "interp"), ["tierce-interp"]),
    **PEERS,
}
