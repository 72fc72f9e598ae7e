"""The options that `tierce check` and `tierce reduce` share in; the check that they ask for, run on a text, out."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Annotated

import typer

import tierce
from tierce import Error, run_pipeline
from tierce.backend import find_function
from tierce.cli import arrays
from tierce.pipeline import parse_pipeline
from tierce_check.comparison.check import Check
from tierce_check.comparison.findings import Finding

Pipelines = Annotated[
    list[str] | None, typer.Option("--pass-pipeline", metavar="TEXT", help="Passes to check; --PASS names one.")
]
BackendName = Annotated[str | None, typer.Option(metavar="NAME", help="A back end to check, after any passes.")]
Sizes = Annotated[list[int] | None, typer.Option("--size", min=0, help="Once for all dynamic dimensions, or for each.")]
Constants = Annotated[list[int] | None, typer.Option("--constant", min=0, help="An argument for the back end to bind.")]
Seed = Annotated[int, typer.Option(min=0, help="Chooses the inputs.")]
Tolerance = Annotated[float | None, typer.Option(min=0, help="The relative error of floats to allow.")]
Seconds = Annotated[float, typer.Option("--timeout", min=0, help="Seconds after which a run counts as endless.")]
SharedLibs = Annotated[list[str] | None, typer.Option(metavar="FILE", help="A library that it may call.")]


def _unwrapped(pipeline: str) -> str:
    wrapped = re.fullmatch(r"(?s)\s*builtin\.module\((.*)\)\s*", pipeline)
    return wrapped[1] if wrapped and len(parse_pipeline(pipeline)) == 1 else pipeline


def join_pipelines(pipelines: Iterable[str]) -> str:
    """One pipeline without the outer `builtin.module(...)` of any."""
    try:
        text = ",".join(map(_unwrapped, pipelines))
        parse_pipeline(text)
    except Error as error:
        raise typer.BadParameter(error.message) from None
    return text


@dataclass(frozen=True, kw_only=True)
class Request:
    pipeline: str = ""
    backend: str | None = None
    entry: str = "main"
    inputs: list[str] | None = None
    sizes: Sequence[int] = ()
    constants: Sequence[int] = ()
    seed: int = 0
    trials: int = 3
    tolerance: float | None = None
    seconds: float
    strict_fp: bool = False
    cpu: str | None = None
    shared_libs: Sequence[str] = ()

    def __post_init__(self) -> None:
        if self.inputs and self.sizes:
            raise typer.BadParameter("the arguments of --input have sizes of their own", param_hint="--size")
        if self.pipeline and not self.backend and (self.constants or self.strict_fp or self.cpu):
            raise typer.BadParameter("--constant, --strict-fp and --cpu are for a back end; add --backend")

    def prepare(self, text: str, name: str) -> Check:
        """Read the program, and find what it gives as it is written."""
        module = tierce.parse(text, name=name)
        function = find_function(module, self.entry)
        if any(position >= len(function.signature.inputs) for position in self.constants):
            raise Error(f"--constant names an argument that @{self.entry} does not have", function.location)
        return Check(
            module,
            self.entry,
            arrays.read_arguments(function, self.inputs) if self.inputs else None,
            sizes=self.sizes,
            seed=self.seed,
            trials=self.trials,
            tolerance=self.tolerance,
            seconds=self.seconds,
            strict_fp=self.strict_fp,
            cpu=self.cpu,
            shared_libs=self.shared_libs,
        )

    def find(self, check: Check) -> Finding | None:
        """Check the passes, and then the back end on what they leave. With neither, it is the `cpu` back end."""
        finding = check.pipeline(self.pipeline) if self.pipeline else None
        if finding or (self.pipeline and not self.backend):
            return finding
        run_pipeline(check.module, self.pipeline)
        return check.backend(self.backend or "cpu", self.constants)
