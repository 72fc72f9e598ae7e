"""`python -m benchmarks.framework`."""

import os
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, NamedTuple

import typer

from benchmarks.measuring.tables import print_header, print_row

_PASSES = {"tierce": ["--canonicalize", "--cse"], "xdsl": ["-p", "canonicalize,cse"]}
_DECODE = "import sys; text = open(sys.argv[1]).read(); bytes.fromhex(text[text.index('0x') + 2 : text.rindex('\"')])"
_LOAD = "import sys, tierce; tierce.parse(open(sys.argv[1]).read())"


class Cost(NamedTuple):
    seconds: float
    megabytes: float

    def __str__(self) -> str:
        return f"{self.seconds:.3f} s, {self.megabytes:.0f} MB"


def _measure(command: Sequence[str | Path], repeats: int) -> Cost:
    """The least wall time of some runs, with the peak of resident memory in that one."""
    costs = []
    for _ in range(repeats):
        started = time.perf_counter()
        with subprocess.Popen(command, stdout=subprocess.DEVNULL) as process:
            _, status, usage = os.wait4(process.pid, 0)
        if status:
            sys.exit(f"this failed: {' '.join(map(str, command))}")
        costs.append(Cost(time.perf_counter() - started, usage.ru_maxrss / (1e6 if sys.platform == "darwin" else 1e3)))
    return min(costs)


def _tool(name: str) -> str:
    return shutil.which(name, path=Path(sys.executable).parent) or shutil.which(name) or sys.exit(f"install {name}")


def _write(path: Path, call: str) -> Path:
    """Another process makes this call of `texts`, since a child's peak memory is never given as under its parent's."""
    code = f"from benchmarks.framework import texts; print(texts.{call})"
    with path.open("w") as file:
        subprocess.run([sys.executable, "-c", code], stdout=file, check=True, cwd=Path(__file__).parents[2])
    return path


def _compare(folder: Path, file: Path, repeats: int) -> None:
    (empty := folder / "empty.mlir").write_text("builtin.module {}\n")
    commands = {"tierce": [_tool("tierce"), "opt"], "xdsl": [_tool("xdsl-opt")]}
    print_header("Work", "tierce", "xDSL", "Ratio of times")
    for work, path, passes, runs in (
        ("Start-up", empty, {}, 10),
        ("Parse, verify and print", file, {}, repeats),
        ("The same with `canonicalize` and `cse`", file, _PASSES, repeats),
    ):
        ours, theirs = (_measure([*command, path, *passes.get(name, [])], runs) for name, command in commands.items())
        print_row(work, ours, theirs, f"{theirs.seconds / ours.seconds:.2f}")


def _scale(folder: Path, ops: int, repeats: int) -> None:
    print_header("Module", "Passes", f"{ops:,} ops", f"{10 * ops:,} ops", "Ratio of times")
    for shape, one_block in (("Many functions", False), ("One block", True)):
        paths = [_write(folder / f"{size}.mlir", f"module({size}, {one_block})") for size in (ops, 10 * ops)]
        for passes in ([], _PASSES["tierce"]):
            small, large = (_measure([_tool("tierce"), "opt", path, *passes], repeats) for path in paths)
            print_row(shape, " ".join(passes) or "none", small, large, f"{large.seconds / small.seconds:.1f}")


def _weights(folder: Path, size: int, repeats: int) -> None:
    path = _write(folder / "weights.mlir", f"weights({size})")
    loading, decoding = (_measure([sys.executable, "-c", code, path], repeats) for code in (_LOAD, _DECODE))
    print(f"\n{2 * size // 10**6} MB of hexadecimal weights: {loading} to load; {decoding} to read and decode alone")


def main(
    file: Annotated[Path | None, typer.Argument(help="MLIR to use in place of the generated module.")] = None,
    ops: Annotated[int, typer.Option(min=1, help="The size of the generated module.")] = 100_000,
    repeats: Annotated[int, typer.Option(min=1, help="Runs of each command, of which the fastest counts.")] = 1,
    scaling: Annotated[bool, typer.Option("--scaling", help="Time tierce alone, as the input grows.")] = False,
    megabytes: Annotated[int, typer.Option(min=1, help="The size of the hexadecimal weights of --scaling.")] = 200,
) -> None:
    """Time `tierce opt` beside `xdsl-opt`. With --scaling, time it on modules of two sizes and on weights."""
    if scaling and file:
        raise typer.BadParameter("--scaling makes its own modules, so it takes no file")
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        if scaling:
            _scale(folder, ops, repeats)
            _weights(folder, megabytes * 10**6 // 2, repeats)
        else:
            _compare(folder, file or _write(folder / "module.mlir", f"module({ops})"), repeats)


if __name__ == "__main__":
    typer.run(main)
