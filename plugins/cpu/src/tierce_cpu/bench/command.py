"""The command line of `tierce bench`."""

import json
from dataclasses import asdict
from functools import partial
from typing import Annotated

import typer

import tierce
from tierce import Error
from tierce.backend import find_function
from tierce.cli import arrays, parameters, streams
from tierce.cli.parameters import AsJson
from tierce_cpu.bench import ceilings
from tierce_cpu.bench.inputs import aligned, declared_constants, parse_positions, seeded_arguments
from tierce_cpu.bench.probes import Probes
from tierce_cpu.bench.profile import profile
from tierce_cpu.runtime.cpus import usable_cpus


def bench(
    file: parameters.InputFile,
    entry: parameters.EntryName = "main",
    inputs: parameters.Inputs = None,
    constants: Annotated[
        str | None,
        typer.Option(metavar="LIST", help="Arguments to bind when compiling, as in 1,3-5,8- or none."),
    ] = None,
    sizes: Annotated[
        str, typer.Option(metavar="LIST", help="A size for each dynamic dimension in turn, or one for all.")
    ] = "",
    seed: Annotated[int, typer.Option(min=0, help="Seeds the arguments, if --input gives none.")] = 0,
    seconds: Annotated[float, typer.Option(min=0, max=3600, help="How long to go on calling.")] = 1.0,
    with_ceilings: Annotated[bool, typer.Option("--ceilings/--no-ceilings", help="Measure the machine too.")] = True,
    strict_fp: parameters.StrictFp = False,
    unchecked: parameters.Unchecked = False,
    threads: parameters.Threads = None,
    cpu: parameters.Processor = None,
    precision: parameters.Precision = "f32",
    as_json: AsJson = False,
) -> None:
    """Time a program and each of its kernels, beside this machine's ceilings.

    Without --constants, a first line such as `// constants: 1, 2` says which arguments are.
    """
    words = sizes.replace(",", " ").split()
    if not all(word.isdecimal() for word in words):
        raise typer.BadParameter(f"'{sizes}' is not a list of sizes", param_hint="--sizes")
    if words and inputs:
        raise typer.BadParameter("the arguments of --input have sizes of their own", param_hint="--sizes")
    text, name = streams.read_text(file)
    module = tierce.parse(text, name=name)
    function = find_function(module, entry)
    types = function.signature.inputs
    listed = declared_constants(text) if constants is None else constants
    try:
        positions = parse_positions(listed or "", len(types))
        values = (
            arrays.read_arguments(function, inputs) if inputs else seeded_arguments(types, [*map(int, words)], seed)
        )
    except Error as error:
        raise Error(error.message, error.location or function.location) from None
    with (probes := Probes()).installed():
        compiled = tierce.compile(
            module,
            "cpu",
            entry,
            {position: values[position] for position in positions},
            strict_fp=strict_fp,
            unchecked=unchecked,
            threads=threads,
            cpu=cpu,
            precision=precision,
        )
    free = [value for position, value in enumerate(values) if position not in positions]
    free = [aligned(value) if getattr(value, "ndim", 0) else value for value in free]
    measured = profile(partial(compiled, *free), probes, threads or usable_cpus(), seconds)
    if with_ceilings:
        measured.compare_with(ceilings.measure(min(measured.threads, usable_cpus())))
    print(json.dumps(asdict(measured), indent=2) if as_json else measured)
