"""The command line of `tierce reduce`."""

import sys
from functools import partial
from typing import Annotated

import typer

from tierce import Error
from tierce.cli import parameters, streams
from tierce_check.comparison import request
from tierce_check.comparison.check import Inconclusive
from tierce_check.reduction.shrinking import shrink
from tierce_check.reduction.symptoms import symptom_of_check, symptom_of_command


def reduce(
    file: parameters.InputFile = "-",
    command: Annotated[
        str | None, typer.Option(metavar="TEXT", help="A shell command that fails; {} stands for the file.")
    ] = None,
    matching: Annotated[str | None, typer.Option(metavar="TEXT", help="What the command must go on saying.")] = None,
    pipelines: request.Pipelines = None,
    backend: request.BackendName = None,
    entry: parameters.EntryName = "main",
    inputs: parameters.Inputs = None,
    sizes: request.Sizes = None,
    constants: request.Constants = None,
    seed: request.Seed = 0,
    tolerance: request.Tolerance = None,
    seconds: request.Seconds = 60,
    strict_fp: parameters.StrictFp = False,
    cpu: parameters.Processor = None,
    shared_libs: request.SharedLibs = None,
    output: parameters.OutputFile = "-",
) -> None:
    """Shrink a file while a command, or else `tierce check` with these options, fails in the same way.

    The file that -o names holds the smallest so far.
    """
    asked = request.Request(
        pipeline=request.join_pipelines(pipelines or ()), backend=backend, entry=entry, inputs=inputs,
        sizes=sizes or (), constants=constants or (), seed=seed, tolerance=tolerance, seconds=seconds,
        strict_fp=strict_fp, cpu=cpu, shared_libs=shared_libs or (),
    )  # fmt: skip
    if command and asked != request.Request(seconds=seconds):
        raise typer.BadParameter("--command takes the place of a check, so it goes with none of a check's options")
    if not command and (matching or not (asked.pipeline or backend)):
        raise typer.BadParameter("give either --command, perhaps with --matching, or passes or --backend to check")
    text, name = streams.read_text(file)
    symptom = (
        partial(symptom_of_command, command, matching, seconds) if command else partial(symptom_of_check, asked, name)
    )
    if (original := symptom(text)) is None:
        raise Error(f"the {'command' if command else 'check'} does not fail on {name}, so there is nothing to keep")

    def still_fails(candidate: str) -> bool:
        try:
            return symptom(candidate) == original
        except Inconclusive:
            return False

    smallest = text
    for smallest in shrink(text, still_fails):
        if output != "-":
            streams.write(output, smallest)
    streams.write(output, smallest)
    print(f"{len(text.splitlines())} lines became {len(smallest.splitlines())}", file=sys.stderr)
