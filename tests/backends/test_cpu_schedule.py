"""The CPU schedule against the interpreter and against upstream's verifier."""

import os

import numpy as np
import pytest

import tierce
from tierce import plugins
from tierce.manifest import hookimpl
from tierce.testing.upstream import mlir_opt
from tierce_check.programs.graphs import Graph

# TIERCE_TEST_GRAPHS=5000 runs it for longer.
SEEDS = range(int(os.environ.get("TIERCE_TEST_GRAPHS", "120")))


def run(graph, backend="cpu", **options):
    """The results, once it is seen that the call leaves its arguments as they were."""
    values = list(graph.arguments.values())
    function = tierce.compile(graph.text(), backend, constants={i: values[i] for i in graph.constants}, **options)
    given = [value.copy() for i, value in enumerate(values) if i not in graph.constants]
    results = function(*given)
    for after, before in zip(given, (value for i, value in enumerate(values) if i not in graph.constants)):
        np.testing.assert_array_equal(after, before)
    return results if isinstance(results, tuple) else (results,)


def graph_for(seed):
    element = ["f32", "i32", "f32", "f32", "f64"][seed % 5]
    return Graph(seed, dynamic=seed % 3 == 2, element=element, unusual=seed % 2 == 1)


@pytest.mark.parametrize("seed", SEEDS)
def test_cpu_agrees_with_interp(seed):
    graph = graph_for(seed)
    processor = "haswell" if seed % 4 == 3 and os.uname().machine == "x86_64" else None
    for found, wanted in zip(run(graph, cpu=processor), run(graph, "interp"), strict=True):
        assert found.shape == wanted.shape and found.dtype == wanted.dtype
        tolerance = {"f32": 1e-3, "f64": 1e-11, "i32": 0}[graph.element] * np.abs(wanted).max()
        np.testing.assert_allclose(found, wanted, rtol=0, atol=tolerance, err_msg=graph.text())


@pytest.mark.parametrize("seed", range(1000, 1008))
def test_results_do_not_depend_on_the_thread_count(seed):
    graph = Graph(seed, dynamic=seed % 2)
    for one, several in zip(run(graph, threads=1), run(graph, threads=3)):
        np.testing.assert_array_equal(one, several)


class Recorder:
    def __init__(self):
        self.texts = {}

    @hookimpl
    def tierce_after_pass(self, name, op):
        tierce.verify(op)
        self.texts[str(op)] = name


@pytest.mark.parametrize("seed", range(12))
def test_upstream_accepts_the_ir_after_every_pass(seed):
    with plugins.registered(recorder := Recorder()):
        run(graph_for(seed))
    assert "llvm.func" in list(recorder.texts)[-1] and "llvm.func" not in next(iter(recorder.texts))
    mlir_opt("\n// -----\n".join(recorder.texts), "--split-input-file")
