"""A built-in workload or a corpus file in; a `Problem`, with its arguments, out."""

from benchmarks.problems.corpus import from_file
from benchmarks.problems.problem import Problem, from_request
from benchmarks.problems.request import Request

__all__ = ["Problem", "Request", "from_file", "from_request"]
