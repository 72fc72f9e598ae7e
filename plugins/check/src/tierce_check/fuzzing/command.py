"""The command line of `tierce fuzz`."""

import importlib.util
import math
import sys
import time
from functools import partial
from pathlib import Path
from typing import Annotated

import typer

from tierce import Error
from tierce.backend import find_backend
from tierce.isolation import isolated
from tierce_check.comparison.findings import save_file
from tierce_check.comparison.request import join_pipelines
from tierce_check.fuzzing.campaign import Work, run_campaign
from tierce_check.fuzzing.readers import read_corpus, try_readers
from tierce_check.fuzzing.targets import RANDOM_PASSES, UPSTREAM, try_programs
from tierce_check.programs import KINDS

_PROGRAMS_A_BATCH, _FILES_A_BATCH = 8, 250


def fuzz(
    count: Annotated[int, typer.Option(min=1, help="How many inputs to try.")] = 200,
    seconds: Annotated[float | None, typer.Option(min=0, help="Go on for this long, whatever the count.")] = None,
    seed: Annotated[int, typer.Option(min=0, help="The first input's.")] = 0,
    kinds: Annotated[list[str] | None, typer.Option("--kind", metavar="NAME", help=f"Of {', '.join(KINDS)}.")] = None,
    backends: Annotated[list[str] | None, typer.Option("--backend", metavar="NAME", help="A back end to try.")] = None,
    pipelines: Annotated[
        list[str] | None, typer.Option("--pass-pipeline", metavar="TEXT", help="Passes to try.")
    ] = None,
    passes: Annotated[bool, typer.Option("--random-passes", help="Try random sequences of passes.")] = False,
    upstream: Annotated[bool, typer.Option("--mlir-runner", help="Compare interp with MLIR's own tools.")] = False,
    corpus: Annotated[
        list[Path] | None, typer.Option("--damage", exists=True, help="Read damaged copies of these files instead.")
    ] = None,
    save: Annotated[Path | None, typer.Option(metavar="FOLDER", help="Where to keep the inputs that fail.")] = None,
) -> None:
    """Compare back ends and passes with interp on generated programs; by default cpu and random passes."""
    if unknown := set(kinds or ()) - set(KINDS):
        raise typer.BadParameter(f"there is no kind '{min(unknown)}'; there are {', '.join(KINDS)}")
    targets = [*(backends or ()), *(join_pipelines([each]) for each in pipelines or ())]
    targets += [RANDOM_PASSES] * passes + [UPSTREAM] * upstream
    if corpus and (kinds or targets):
        raise typer.BadParameter("--damage tries only the readers, so it goes with no kind, back end or passes")
    for name in backends or ():  # in a process of its own, as a driver that has started cannot be forked
        if reason := isolated(partial(_why_not, name)).value:
            raise Error(reason)
    if upstream:
        _require_upstream()
    works: dict[str, Work]
    if corpus:
        works, width = {"damaged": partial(try_readers, read_corpus(corpus))}, _FILES_A_BATCH
    else:
        targets, width = targets or ["cpu", RANDOM_PASSES], _PROGRAMS_A_BATCH
        works = {kind: partial(try_programs, kind, targets=targets) for kind in kinds or KINDS}
    stop, deadline = (seed + count, math.inf) if seconds is None else (seed + sys.maxsize, time.monotonic() + seconds)
    tried = failed = 0
    for progress in run_campaign(works, range(seed, stop), width, deadline):
        tried, failed = tried + progress.tried, failed + len(progress.failures)
        for failure in progress.failures:
            print(f"{failure.kind} {failure.seed}, {failure.target}: {failure.report}\n", flush=True)
            if save and failure.content:
                save_file(save / f"{failure.kind}-{failure.seed}.mlir", failure.content)
    print(f"{tried} inputs, {failed} failures")
    raise typer.Exit(bool(failed))


def _require_upstream() -> None:
    if importlib.util.find_spec("pytest") is None:
        raise Error("--mlir-runner finds MLIR's tools with the test kit, which needs: pip install pytest")
    from tierce_check.fuzzing.upstream import require_tools

    require_tools()


def _why_not(backend: str) -> str | None:
    try:
        find_backend(backend)
    except Error as error:
        return error.message
    return None
