"""`tierce run`: compiles a program from any level and runs it. It takes `mlir-runner`'s flags."""

from pathlib import Path
from typing import Annotated

import typer

import tierce
from tierce.backend import Options, find_function
from tierce.backend.arguments import written_positions
from tierce.backend.compilation import pipelines_for
from tierce.cli import arrays, parameters, streams
from tierce.diagnostics import Error
from tierce.pipeline import spell_pipeline

# Upstream's support libraries, whose functions are built in.
_BUILT_IN = ("libmlir_", "%mlir_")


def run(
    file: parameters.InputFile = "-",
    entry: parameters.EntryName = "main",
    backend: Annotated[str, typer.Option(metavar="NAME", help="What to run on; see `tierce backends`.")] = "cpu",
    inputs: parameters.Inputs = None,
    outputs: Annotated[
        list[str] | None,
        typer.Option("--output", metavar="FILE", help="A .npy file for a result, or after those a memref argument."),
    ] = None,
    entry_point_result: Annotated[
        str | None, typer.Option(metavar="TYPE", help="The result type to expect: void, i32, i64 or f32.")
    ] = None,
    shared_libs: Annotated[
        list[str] | None, typer.Option(metavar="FILES", help="Libraries that the program may call.")
    ] = None,
    strict_fp: parameters.StrictFp = False,
    unchecked: parameters.Unchecked = False,
    threads: parameters.Threads = None,
    cpu: parameters.Processor = None,
    precision: parameters.Precision = "f32",
    device: Annotated[
        str | None, typer.Option(metavar="NAME", help="A device's number or part of its name; see `tierce backends`.")
    ] = None,
    pipeline: Annotated[
        str | None, typer.Option("--pass-pipeline", metavar="TEXT", help="Passes to run in place of the back end's.")
    ] = None,
    print_pipeline: Annotated[bool, typer.Option("--print-pipeline", help="Print the passes, and do not run.")] = False,
    level: Annotated[int, typer.Option("-O", hidden=True)] = 3,
) -> None:
    """Compile a program and run it. Results are printed, unless --output saves them."""
    text, name = streams.read_text(file)
    module = tierce.parse(text, name=name)
    function = find_function(module, entry)
    libraries = [path for paths in shared_libs or () for path in paths.split(",")]
    libraries = [path for path in libraries if path and not Path(path).name.startswith(_BUILT_IN)]
    options = Options(strict_fp, unchecked, threads, cpu, tuple(libraries), device, precision, pipeline)
    if print_pipeline:
        print(spell_pipeline(pipelines_for(module, backend, entry, options) if pipeline is None else [pipeline]))
        return
    signature = function.signature
    if entry_point_result not in (None, "void") and [str(t) for t in signature.results] != [entry_point_result]:
        raise Error(f"@{entry} is {signature}, so it does not return one {entry_point_result}", function.location)
    memrefs = written_positions(signature)
    if len(outputs or ()) > len(signature.results) + len(memrefs):
        raise Error(f"there are more --output files than @{entry} has results and memref arguments")
    arguments = arrays.read_arguments(function, inputs or [])
    compiled = tierce.compile(module, backend, entry, **options._asdict())
    returned = compiled(*arguments)
    results = list(returned) if len(signature.results) > 1 else [returned] * len(signature.results)
    for path, value in zip(outputs or (), results + [arguments[i] for i in memrefs], strict=False):
        arrays.save(path, value)
    if entry_point_result != "void":
        for type, value in list(zip(signature.results, results, strict=True))[len(outputs or ()) :]:
            print(arrays.spell(value, type))
