"""Times `linalg-greedy-fusion` on a short and a long chain of ops: `python -m benchmarks.fusion_scaling`.

Fusion is linear in the length of a chain if the ratio of the times is about that of the lengths.
"""

from typing import Annotated

import typer

import tierce
from benchmarks.measuring.commands import run
from benchmarks.measuring.timing import seconds_of
from tierce.rewrite import Rewriter
from tierce_linalg.dialects import linalg
from tierce_linalg.transforms.tiling import tile


def chain(length: int, dynamic: bool = False) -> str:
    """A function of `length` ops, in which products alternate with sums that also reach two ops back."""
    type = "tensor<?x?xf32>" if dynamic else "tensor<64x64xf32>"
    lines = []
    for number in range(2, length + 2):
        last, earlier = f"%v{number - 1}", f"%v{number - 2}"
        name, other = ("add", earlier) if number % 2 else ("matmul", "%v0")
        lines.append(
            f"%v{number} = linalg.{name} ins({last}, {other} : {type}, {type}) outs({last} : {type}) -> {type}"
        )
    body = "\n".join(lines)
    return f"func.func @main(%v0: {type}, %v1: {type}) -> {type} {{\n{body}\nreturn %v{length + 1} : {type}\n}}"


def seconds_to_fuse(length: int, dynamic: bool = False) -> float:
    """Tile the rows of a chain's last op, and time the fusion of all the others into that loop."""
    module = tierce.parse(chain(length, dynamic))
    (loop,) = tile(module.walk(linalg.Structured)[-1], [8], Rewriter()).loops
    elapsed = seconds_of(lambda: tierce.run_pipeline(module, "linalg-greedy-fusion"))
    if not len(loop.walk(linalg.Structured)) == len(module.walk(linalg.Structured)) == length:
        raise tierce.Error(f"the loop does not hold exactly one tile of each of the {length} ops")
    return elapsed


def main(
    short: Annotated[int, typer.Option(min=1, help="The length of the short chain.")] = 100,
    long: Annotated[int, typer.Option(min=1, help="The length of the long chain.")] = 1000,
    repeats: Annotated[int, typer.Option(min=1, help="The best of this many runs counts.")] = 5,
    dynamic: Annotated[bool, typer.Option(help="Leave the shapes unknown.")] = False,
) -> None:
    """Print the time to fuse each chain, and the ratio."""
    seconds_to_fuse(4, dynamic)  # the first run also imports the passes
    times = [min(seconds_to_fuse(length, dynamic) for _ in range(repeats)) for length in (short, long)]
    for length, seconds in zip((short, long), times):
        print(f"{length:>6} ops  {seconds * 1e3:9.1f} ms")
    print(f"{long / short:.1f} times the ops take {times[1] / times[0]:.1f} times as long")


if __name__ == "__main__":
    run(main)
