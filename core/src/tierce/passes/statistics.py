"""`print-op-stats`: counts the ops of each kind."""

import sys
from collections import Counter
from json import dumps

from tierce.ir import Operation


def print_op_stats(op: Operation, *, json: bool = False) -> None:
    """The counts go to standard error."""
    counts = sorted(Counter(inner.name for inner in op.walk()).items())
    if json:
        print(dumps(dict(counts), indent=2, separators=(",", " : ")), file=sys.stderr)
    else:
        rows = (f"  {name} , {count}" for name, count in counts)
        print("Operations encountered:", "-" * 23, *rows, sep="\n", file=sys.stderr)
