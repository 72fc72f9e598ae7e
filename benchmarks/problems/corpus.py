"""The path of an .mlir file in; a `Problem` out, with what the files beside it add."""

import runpy
from collections.abc import Sequence
from pathlib import Path

from benchmarks.problems.problem import Problem
from benchmarks.problems.request import Request
from benchmarks.problems.signature import Argument, arguments_of, random_arguments
from benchmarks.workloads import WORKLOADS
from tierce import Error
from tierce_cpu.bench.inputs import declared_constants, parse_positions


def from_file(path: Path, seed: int = 0) -> Problem:
    text = path.read_text(encoding="utf-8")
    signature = arguments_of(text)
    listed = declared_constants(text)
    try:
        declared = None if listed is None else parse_positions(listed, len(signature))
    except Error as error:
        raise ValueError(error.message) from None
    twin, maker = path.with_suffix(".onnx"), path.with_name("inputs.py")
    if not twin.exists():
        arguments = random_arguments(signature, seed)
        return Problem(text, arguments, declared or [], _same_workload(path.stem, signature))

    if maker.exists():
        arguments = runpy.run_path(str(maker))["make_inputs"](path, seed=seed)
    else:
        arguments = random_arguments(signature, seed)
    # A network's data are its first argument and its token numbers and masks; a dot names a parameter.
    weights = [i for i, a in enumerate(signature) if i and ("." in a.name or a.dtype.kind not in "ib")]
    return Problem(text, arguments, weights if declared is None else declared, onnx=twin)


def _same_workload(name: str, signature: Sequence[Argument]) -> Request | None:
    if name not in WORKLOADS:
        return None
    request = Request(name)
    return request if [a.type for a in arguments_of(request.text())] == [a.type for a in signature] else None
