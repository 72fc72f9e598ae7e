"""`python -m benchmarks.kernels`."""

import statistics
from contextlib import ExitStack, closing
from fnmatch import fnmatch
from functools import partial
from typing import Annotated

import typer

from benchmarks.kernels.cases import Case, cases
from benchmarks.kernels.sides import SIDES, Side
from benchmarks.measuring.commands import run
from benchmarks.measuring.failures import Failure
from benchmarks.measuring.processes import Remote
from benchmarks.measuring.tables import print_header, print_row
from benchmarks.measuring.timing import take_turns


def _measure(name: str, case: Case, sides: dict[str, Remote], rounds: int) -> bool:
    """Print a row, and say whether both sides were right."""
    faults = []
    for side, remote in sides.items():
        try:
            remote.ask("check", case)
        except Failure as failure:
            faults.append(f"{side}: {failure}")
    if faults or not rounds:
        print_row(name, "; ".join(faults) or "right", "", "")
        return not faults
    times = take_turns({side: partial(remote.ask, "time") for side, remote in sides.items()}, rounds)
    ours, theirs = (1e6 * statistics.median(each) / case.launches for each in times.values())
    print_row(name, f"{ours:,.2f}", f"{theirs:,.2f}", f"{theirs / ours:.2f}")
    return True


def main(
    only: Annotated[str, typer.Option(metavar="PATTERN", help="The rows to run, such as 'add/*'.")] = "*",
    rounds: Annotated[int, typer.Option(min=1, help="A time is the median of so many rounds' medians.")] = 5,
    check: Annotated[bool, typer.Option("--check", help="Check the results and time nothing.")] = False,
) -> None:
    """Check each kernel against numpy, on tierce and on PoCL, and then time the two in turn."""
    known = dict(cases())
    chosen = {name: case for name, case in known.items() if fnmatch(name, only)}
    if not chosen:
        raise typer.BadParameter(f"nothing matches '{only}' among {', '.join(known)}")
    print_header("Kernel", "tierce, us", "pyopencl on PoCL, us", "PoCL / tierce")
    with ExitStack() as stack:
        sides = {side: stack.enter_context(closing(Remote(partial(Side, side)))) for side in SIDES}
        right = [_measure(name, case, sides, 0 if check else rounds) for name, case in chosen.items()]
    raise typer.Exit(not all(right))


if __name__ == "__main__":
    run(main)
