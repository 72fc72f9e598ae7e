"""A program with its arguments, and what is known of its right results and its work."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Literal

import numpy as np

from benchmarks.problems.request import Request
from benchmarks.problems.signature import arguments_of, random_arguments
from benchmarks.workloads.operators import Array, Operators


@dataclass(frozen=True)
class Problem:
    """All that an implementation needs to run one row of the table. It is sent to the workers."""

    text: str
    arguments: Sequence[Array]
    constant_positions: Sequence[int]
    request: Request | None = None
    """The built-in workload that computes the same, if there is one."""
    onnx: Path | None = None
    dynamic_text: str | None = None
    """What tierce compiles in place of `text`."""
    precision: Literal["f32", "bf16"] = "f32"
    """What tierce is asked for. The peers stay with f32."""

    @property
    def tierce_text(self) -> str:
        return self.dynamic_text or self.text

    @property
    def constants(self) -> dict[int, Array]:
        return {position: self.arguments[position] for position in self.constant_positions}

    @property
    def inputs(self) -> list[Array]:
        return [value for i, value in enumerate(self.arguments) if i not in self.constant_positions]

    def merge(self, constants: Sequence[Any], inputs: Sequence[Any]) -> list[Any]:
        """Stand-ins for the constants and the inputs, as one list in the order of the signature."""
        merged = list(inputs)
        for position, constant in zip(self.constant_positions, constants):
            merged.insert(position, constant)
        return merged

    def as_formula(self) -> tuple[Callable[..., Any], "Problem"]:
        """The workload's formula, and this problem with its arguments laid out for that formula."""
        assert self.request
        _, kernel = self.request.build()
        arguments = list(self.arguments)
        if kernel.filter_to_oihw:
            arguments[1] = kernel.filter_to_oihw(arguments[1]).copy()
        return kernel.formula, replace(self, arguments=arguments)

    def numpy_reference(self) -> list[Array]:
        formula, problem = self.as_formula()
        return [formula(Operators(), *(argument.astype(np.float64) for argument in problem.arguments))]

    def counts(self) -> tuple[int, int] | None:
        """The FLOPs, and the bytes of the arguments and the result."""
        if not self.request:
            return None
        builder, kernel = self.request.build()
        return kernel.flops, sum(4 * math.prod(t.extents) for t in [*builder.arguments, kernel.result])


def from_request(request: Request, seed: int = 0, dynamic: bool = False) -> Problem:
    text = request.text()
    return Problem(
        text,
        random_arguments(arguments_of(text), seed),
        request.build()[0].constants,
        request,
        dynamic_text=request.text(dynamic=True) if dynamic else None,
    )
