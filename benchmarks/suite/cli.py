"""The command line in, the report on standard output and an exit status out."""

import sys
from contextlib import closing
from pathlib import Path
from typing import Annotated, Literal

import typer

from benchmarks.implementations import IMPLEMENTATIONS, PEERS
from benchmarks.problems import Request
from benchmarks.suite.bench import Bench
from benchmarks.suite.cpu import CpuBench
from benchmarks.suite.device import SIZES, DeviceBench
from benchmarks.suite.report import CpuReport, DeviceReport, Report
from benchmarks.suite.selection import Loaders, Selection
from benchmarks.workloads import WORKLOADS
from tierce import Error
from tierce_cpu.bench import ceilings
from tierce_cpu.runtime.cpus import usable_cpus

app = typer.Typer(add_completion=False, pretty_exceptions_enable=False, rich_markup_mode=None)


def _parse_peers(listed: str) -> list[str]:
    names = [name for name in listed.split(",") if name != "none"]
    for name in names:
        if name not in PEERS:
            raise ValueError(f"there is no peer '{name}'; choose from {', '.join(PEERS)}, or none")
        if not PEERS[name].version:
            raise ValueError(f"the peer {name} needs: pip install {' '.join(PEERS[name].distributions)}")
    return names


def _measure(bench: Bench, loaders: Loaders, report: Report) -> Report:
    for number, (name, load) in enumerate(loaders.items(), 1):
        print(f"[{number}/{len(loaders)}] {name}", file=sys.stderr)
        report.rows.append(bench.measure(name, load))
    return report


def _run_on_cpu(selection: Selection, loaders: Loaders, peers: list[str] | None, rounds: int) -> Report:
    names = ["tierce", *([name for name, peer in PEERS.items() if peer.version] if peers is None else peers)]
    versions, cores = {name: IMPLEMENTATIONS[name].version for name in names}, usable_cpus()
    measured = ceilings.measure(cores) if rounds else None
    report = CpuReport(versions, cores, selection.seed, selection.dynamic, measured, selection.precision)
    with closing(CpuBench(list(versions), rounds)) as bench:
        return _measure(bench, loaders, report)


def _run_on_device(bench: DeviceBench, loaders: Loaders, precision: str, rounds: int) -> Report:
    bandwidth = bench.card.copy_bandwidth() if bench.card and rounds else None
    report = DeviceReport(bench.backend, bench.device.name, bench.peers, bench.whole_calls, bandwidth, precision)
    return _measure(bench, loaders, report)


@app.command()
def main(
    workloads: Annotated[
        list[str] | None,
        typer.Argument(help="Built-in workloads, as NAME or NAME:m=511,n=257. Default: all."),
    ] = None,
    corpus: Annotated[
        list[Path] | None,
        typer.Option(exists=True, file_okay=False, help="A folder of further .mlir files. Repeatable."),
    ] = None,
    backend: Annotated[str, typer.Option(help="cpu, or a device back end, whose peer is PyTorch on CUDA.")] = "cpu",
    small: Annotated[bool, typer.Option("--small", help="Keep the CPU's sizes on a device.")] = False,
    only: Annotated[str, typer.Option(help="Names or patterns to keep: softmax,conv*,models/*.")] = "*",
    peers: Annotated[
        str | None, typer.Option(help=f"Some of {','.join(PEERS)}; or none. Default: those installed.")
    ] = None,
    odd: Annotated[bool, typer.Option("--odd", help="Use seeded primes near the default sizes.")] = False,
    dynamic: Annotated[bool, typer.Option("--dynamic", help="Compile tierce with ? dimensions.")] = False,
    precision: Annotated[Literal["f32", "bf16"], typer.Option(help="What tierce's contractions may round to.")] = "f32",
    check: Annotated[bool, typer.Option("--check", help="Check the results and time nothing.")] = False,
    rounds: Annotated[int, typer.Option(min=1, help="How often each implementation takes its turn.")] = 5,
    seed: Annotated[int, typer.Option(min=0, help="Seeds the arguments and the sizes of --odd.")] = 0,
    json: Annotated[bool, typer.Option("--json", help="Print JSON in place of Markdown.")] = False,
    describe: Annotated[bool, typer.Option("--list", help="List the workloads' parameters.")] = False,
    emit: Annotated[bool, typer.Option("--emit", help="Print the MLIR and run nothing.")] = False,
) -> None:
    """Check tierce's results, then time it beside its peers and this machine's ceilings."""
    if describe:
        print("\n".join(str(Request(name, Request(name).defaults)) for name in WORKLOADS))
        return
    selection = Selection(
        workloads=workloads or (), corpus=corpus or (), patterns=only.split(","), odd=odd, dynamic=dynamic,
        sizes={} if backend == "cpu" or small else SIZES, precision=precision, seed=seed,
    )  # fmt: skip
    rounds = 0 if check else rounds
    try:
        named, loaders = None if peers is None else _parse_peers(peers), selection.loaders()
        if emit:
            print("// -----\n".join(load().tierce_text for load in loaders.values()), end="")
            return
        device = None if backend == "cpu" else DeviceBench(backend, named, rounds)
    except (ValueError, Error) as error:
        raise typer.BadParameter(str(error)) from None
    if device:
        report = _run_on_device(device, loaders, precision, rounds)
    else:
        report = _run_on_cpu(selection, loaders, named, rounds)
    print(report.json() if json else report.markdown())
    if report.failures():
        raise typer.Exit(1)
