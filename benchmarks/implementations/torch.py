"""PyTorch on a workload's formula, eager or compiled."""

import os
from functools import partial
from typing import Any

from benchmarks.implementations.artefacts import artefact_folder, artefact_path, first_duration
from benchmarks.implementations.program import Program, Settings
from benchmarks.problems import Problem
from benchmarks.workloads.operators import TorchOperators
from tierce_cpu.runtime.cpus import usable_cpus


def settings(compiled: bool, problem: Problem) -> Settings:
    os.environ.setdefault("TORCHINDUCTOR_CACHE_DIR", str(artefact_folder() / "inductor"))
    os.environ["TORCHINDUCTOR_FREEZING"] = "1"  # parameters are folded and packed at compile time
    os.environ["TORCHINDUCTOR_COMPILE_THREADS"] = "1"  # no pool of compilers starting up during a timing
    import torch

    torch.set_num_threads(usable_cpus())
    torch.set_grad_enabled(False)
    formula, problem = problem.as_formula()
    operators = TorchOperators()
    inputs = [torch.from_numpy(value) for value in problem.inputs]
    weights = [torch.nn.Parameter(torch.from_numpy(value), False) for value in problem.constants.values()]
    if not compiled:
        return {"eager": lambda: Program(partial(formula, operators, *problem.merge(weights, inputs)))}

    class Network(torch.nn.Module):  # type: ignore[misc]
        def __init__(self) -> None:
            super().__init__()
            self.weights = torch.nn.ParameterList(weights)

        def forward(self, *inputs: Any) -> Any:
            return formula(operators, *problem.merge(list(self.weights), inputs))

    def build() -> Program:
        torch.compiler.reset()
        call = partial(torch.compile(Network().eval(), fullgraph=True, dynamic=False), *inputs)
        artefact = artefact_path("torch", str(problem.request), str(problem.constant_positions))
        return Program(call, compile_seconds=first_duration(artefact, call))

    return {"inductor, frozen weights": build}
