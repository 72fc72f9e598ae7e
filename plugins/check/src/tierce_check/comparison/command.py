"""The command line of `tierce check`."""

from pathlib import Path
from typing import Annotated

import numpy as np
import typer

import tierce
from tierce import Error
from tierce.cli import parameters, streams
from tierce.diagnostics import remark
from tierce_check.comparison import request


def check(
    file: parameters.InputFile = "-",
    passes: Annotated[str | None, typer.Argument(metavar="[PIPELINE]", help="As for --pass-pipeline.")] = None,
    pipelines: request.Pipelines = None,
    level: Annotated[str, typer.Option("--lower-to", metavar="LEVEL", help="Check the passes that reach it.")] = "",
    backend: request.BackendName = None,
    entry: parameters.EntryName = "main",
    inputs: parameters.Inputs = None,
    sizes: request.Sizes = None,
    constants: request.Constants = None,
    seed: request.Seed = 0,
    trials: Annotated[int, typer.Option(min=1, help="How many inputs to try.")] = 3,
    tolerance: request.Tolerance = None,
    seconds: request.Seconds = 300,
    strict_fp: parameters.StrictFp = False,
    cpu: parameters.Processor = None,
    shared_libs: request.SharedLibs = None,
    save: Annotated[
        Path | None, typer.Option(metavar="FOLDER", help="For the inputs and the IR on both sides.")
    ] = None,
) -> None:
    """Run a program on seeded inputs before and after passes, and name the first that changes the result.

    With no passes it checks the back end, which by default is cpu.
    """
    pipeline = request.join_pipelines(filter(None, [passes, *(pipelines or ())]))
    text, name = streams.read_text(file)
    if level:
        tierce.run_pipeline(module := tierce.parse(text, name=name), pipeline)
        pipeline = request.join_pipelines(filter(None, [pipeline, *tierce.lower_to(module, level)]))
    asked = request.Request(
        pipeline=pipeline, backend=backend, entry=entry,
        inputs=inputs, sizes=sizes or (), constants=constants or (), seed=seed, trials=trials, tolerance=tolerance,
        seconds=seconds, strict_fp=strict_fp, cpu=cpu, shared_libs=shared_libs or (),
    )  # fmt: skip
    prepared = asked.prepare(text, name)
    finding, count = asked.find(prepared), len(prepared.trials)
    if finding is None:
        print(f"@{entry} gives the same results on {count} input{'s' * (count > 1)}")
        if unjudged := prepared.unjudged():
            remark(f"the lowering of {', '.join(unjudged)} was not judged, as interp had to use it too")
        return
    if save:
        finding.save(save)
    with np.printoptions(threshold=24, edgeitems=2):
        shown = "".join(f"\nargument {i}:\n{value}" for i, value in enumerate(finding.arguments))
    raise Error(f"{finding.summary()}{shown}\n{finding.changes()}")
