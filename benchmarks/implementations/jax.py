"""JAX on a workload's formula."""

import os

from benchmarks.implementations.program import Program, Settings
from benchmarks.problems import Problem
from benchmarks.workloads.operators import JaxOperators


def settings(problem: Problem) -> Settings:
    os.environ["JAX_PLATFORMS"] = "cpu"
    import jax

    formula, problem = problem.as_formula()
    operators = JaxOperators()
    inputs = [jax.device_put(value) for value in problem.inputs]
    weights = [jax.device_put(value) for value in problem.constants.values()]

    def build() -> Program:
        function = jax.jit(lambda *inputs: formula(operators, *problem.merge(weights, inputs)))
        return Program(lambda: function(*inputs).block_until_ready())

    return {"jit": build}
