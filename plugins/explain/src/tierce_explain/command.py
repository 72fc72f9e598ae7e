"""`tierce explain`: a program in, a report of its compilation out."""

from __future__ import annotations

from typing import Annotated, Any

import numpy as np
import typer

import tierce
from tierce import Error, ir, plugins, run_pipeline
from tierce.backend import find_function
from tierce.builtin import Module
from tierce.cli import parameters, streams
from tierce.diagnostics import handle_remarks
from tierce.ir.arrays import dtype_of
from tierce_explain.page import page
from tierce_explain.recorder import Recorder


def explain(
    file: parameters.InputFile = "-",
    output: parameters.OutputFile = "report.html",
    entry: parameters.EntryName = "main",
    backend: Annotated[str, typer.Option(metavar="NAME", help="What to compile for.")] = "cpu",
    pipelines: Annotated[
        list[str] | None, typer.Option("--pass-pipeline", metavar="TEXT", help="Run only these passes.")
    ] = None,
    level: Annotated[str | None, typer.Option("--lower-to", metavar="LEVEL", help="Only lower to this level.")] = None,
    target: Annotated[
        str | None, typer.Option("--to", metavar="TARGET", help="Follow `tierce translate`, which needs no device.")
    ] = None,
    chip: parameters.Chip = None,
    constants: Annotated[
        list[int] | None, typer.Option("--constant", min=0, help="An argument to compile as a weight.")
    ] = None,
    strict_fp: parameters.StrictFp = False,
    unchecked: parameters.Unchecked = False,
    cpu: parameters.Processor = None,
) -> None:
    """Compile a program, and write one web page with the IR after each pass, the fusion groups, remarks and code."""
    text, name = streams.read_text(file)
    module = tierce.parse(text, name=name)
    bound = _zeros(module, entry, constants) if constants else {}
    is_compiled = not (pipelines or level or target)
    recorder, code, failure = Recorder(module), "", None
    try:
        with plugins.registered(recorder), handle_remarks(recorder.remark):
            for pipeline in pipelines or ():
                run_pipeline(module, pipeline)
            if level:
                tierce.lower_to(module, level)
            if target:
                code = _as_text(tierce.translate(module, target, chip))
            if is_compiled:
                options: dict[str, Any] = {"strict_fp": strict_fp, "unchecked": unchecked, "cpu": cpu}
                function = tierce.compile(module, backend, entry, bound, **options)
                code = function.assembly() if hasattr(function, "assembly") else ""
    except Error as error:
        failure = error
    report = {
        "title": f"{name}: @{entry} on {backend}"
        if is_compiled
        else " to ".join(filter(None, [name, target or level])),
        "error": str(failure or ""),
        "passes": recorder.passes,
        "groups": recorder.groups.picture(),
        "remarks": recorder.remarks,
        "code": code,
    }
    streams.write(output, page(report))
    if failure:
        raise failure


def _as_text(code: str | bytes) -> str:
    if isinstance(code, str):
        return code
    decoded: list[str] = plugins.manager().hook.tierce_decode(data=code)
    return decoded[0] if decoded else f"{len(code)} bytes in a binary format"


def _zeros(module: Module, entry: str, positions: list[int]) -> dict[int, Any]:
    """The schedule depends on which arguments are bound, and not on their values."""
    function = find_function(module, entry)
    types, bound = function.signature.inputs, {}
    for position in positions:
        if position >= len(types) or ir.DYNAMIC in (shape := getattr(types[position], "shape", ())):
            raise Error(f"--constant {position} names no argument of @{entry} with a static shape", function.location)
        bound[position] = np.zeros(shape, dtype_of(ir.element_type(types[position])))
    return bound
