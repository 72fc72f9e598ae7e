"""Numbers and cells in; Markdown tables out, whole or a row at a time."""

import math
from collections.abc import Sequence


def figure(number: float) -> str:
    """At least three significant digits."""
    return f"{number:,.{max(0, 2 - math.floor(math.log10(number or 1)))}f}"


def table(lines: Sequence[Sequence[str]]) -> str:
    first, *widths = (max(3, *map(len, column)) for column in zip(*lines))
    padded = [[name.ljust(first), *map(str.rjust, cells, widths)] for name, *cells in lines]
    padded.insert(1, ["-" * first, *(":".rjust(width, "-") for width in widths)])
    return "\n".join(f"| {' | '.join(line)} |" for line in padded)


def print_row(*cells: object) -> None:
    print(f"| {' | '.join(map(str, cells))} |", flush=True)


def print_header(*titles: str) -> None:
    print_row(*titles)
    print_row(*["---"] * len(titles))
