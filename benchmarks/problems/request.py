"""Text such as `matmul:m=511` in; a built-in workload with its sizes out."""

import inspect
import itertools
import math
import random
from collections.abc import Mapping
from dataclasses import dataclass, field

from benchmarks.workloads import WORKLOADS, Kernel
from benchmarks.workloads.builder import Builder

LARGEST_STRUCTURAL = 7
"""Up to this a parameter is a window, stride or count of colours, which `--odd` leaves alone."""


@dataclass(frozen=True)
class Request:
    """A built-in workload and those of its shape parameters that are not left at their defaults."""

    workload: str
    parameters: dict[str, int] = field(default_factory=dict)

    @classmethod
    def parse(cls, text: str) -> "Request":
        name, _, assignments = text.partition(":")
        if name not in WORKLOADS:
            raise ValueError(f"there is no workload '{name}'; choose from {', '.join(WORKLOADS)}")
        request = cls(name)
        for assignment in filter(None, assignments.split(",")):
            parameter, _, value = assignment.partition("=")
            if parameter not in request.defaults:
                raise ValueError(f"{name} has no parameter '{parameter}'; it has {', '.join(request.defaults)}")
            if not value.isdecimal() or not int(value):
                raise ValueError(f"{name}: {parameter} must be a positive integer, not '{value}'")
            request.parameters[parameter] = int(value)
        request.build()
        return request

    def __str__(self) -> str:
        assignments = ",".join(f"{name}={value}" for name, value in self.parameters.items())
        return f"{self.workload}:{assignments}" if assignments else self.workload

    @property
    def defaults(self) -> dict[str, int]:
        _, *parameters = inspect.signature(WORKLOADS[self.workload]).parameters.values()
        return {parameter.name: parameter.default for parameter in parameters}

    def odd(self, seed: int, usual: Mapping[str, int] | None = None) -> "Request":
        """This request with a prime near the default, or the `usual`, for each size that it leaves open."""
        generator = random.Random(f"{self.workload} {seed}")
        primes = {
            name: next(filter(_is_prime, itertools.count(round(size * generator.uniform(0.7, 1.1)))))
            for name, size in {**self.defaults, **(usual or {})}.items()
            if size > LARGEST_STRUCTURAL
        }
        return Request(self.workload, primes | self.parameters)

    def build(self, dynamic: bool = False) -> tuple[Builder, Kernel]:
        builder = Builder(dynamic)
        return builder, WORKLOADS[self.workload](builder, **self.parameters)

    def text(self, dynamic: bool = False) -> str:
        builder, kernel = self.build(dynamic)
        return builder.text(kernel.result)


def _is_prime(number: int) -> bool:
    return all(number % divisor for divisor in range(2, math.isqrt(number) + 1))
