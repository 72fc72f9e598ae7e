"""The CPU schedule against the interpreter and against upstream's verifier."""

import os

import numpy as np
import pytest

from tests.backends.graphs import assert_graph_agrees, graph_for, run
from tests.backends.recorder import Recorder
from tierce import plugins
from tierce_check.programs.graphs import Graph

# TIERCE_TEST_GRAPHS=5000 runs it for longer.
SEEDS = range(int(os.environ.get("TIERCE_TEST_GRAPHS", "120")))


@pytest.mark.parametrize("seed", SEEDS)
def test_cpu_agrees_with_interp(seed):
    processor = "haswell" if seed % 4 == 3 and os.uname().machine == "x86_64" else None
    assert_graph_agrees(graph_for(seed), "cpu", cpu=processor)


@pytest.mark.parametrize("seed", range(1000, 1008))
def test_results_do_not_depend_on_the_thread_count(seed):
    graph = Graph(seed, dynamic=seed % 2)
    for one, several in zip(run(graph, threads=1), run(graph, threads=3)):
        np.testing.assert_array_equal(one, several)


@pytest.mark.parametrize("seed", range(12))
def test_upstream_accepts_the_ir_after_every_pass(seed):
    with plugins.registered(recorder := Recorder()):
        run(graph_for(seed))
    assert "llvm.func" in list(recorder.texts)[-1] and "llvm.func" not in next(iter(recorder.texts))
    recorder.assert_upstream_accepts()
