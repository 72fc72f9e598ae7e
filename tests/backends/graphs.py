"""Runs random graphs of structured ops, for the tests of the CPU's and the GPU's schedules."""

import numpy as np

import tierce
from tests.backends.agreement import as_tuple, assert_close
from tierce_check.programs.graphs import Graph

TOLERANCES = {"f32": 1e-3, "f64": 1e-11, "i32": 0}


def run(graph, backend="cpu", **options):
    """The results, once it is seen that the call leaves its arguments as they were."""
    values = list(graph.arguments.values())
    function = tierce.compile(graph.text(), backend, constants={i: values[i] for i in graph.constants}, **options)
    given = [value.copy() for i, value in enumerate(values) if i not in graph.constants]
    results = function(*given)
    for after, before in zip(given, (value for i, value in enumerate(values) if i not in graph.constants)):
        np.testing.assert_array_equal(after, before)
    return as_tuple(results)


def graph_for(seed):
    element = ["f32", "i32", "f32", "f32", "f64"][seed % 5]
    return Graph(seed, dynamic=seed % 3 == 2, element=element, unusual=seed % 2 == 1)


def assert_graph_agrees(graph, backend, **options):
    assert_close(run(graph, backend, **options), run(graph, "interp"), TOLERANCES[graph.element], graph.text())
