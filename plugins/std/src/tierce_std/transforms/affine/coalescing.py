"""`affine-loop-coalescing`: a perfect nest becomes one loop, whose variable has theirs for its digits."""

from __future__ import annotations

import math
from itertools import takewhile

from tierce import ir
from tierce.rewrite import Rewriter
from tierce_std.dialects import affine
from tierce_std.dialects.indexing import D0
from tierce_std.transforms.affine.nests import band_of, trip_count


def coalesce_loops(op: ir.Operation) -> None:
    """Make one loop of each perfect nest with constant bounds. The iterations keep their order."""
    for loop in op.walk(affine.For):
        band = list(takewhile(lambda each: each.lower.constant is not None and trip_count(each), band_of(loop)))
        if loop.parent is None or len(band) < 2:
            continue
        b, counts = Rewriter.ahead_of(loop), [trip_count(each) or 0 for each in band]
        whole = b.insert(affine.For.build(0, math.prod(counts)))
        with b.at(whole.body.block):
            for depth, each in enumerate(band):
                trip = D0 // math.prod(counts[depth + 1 :]) % counts[depth]
                map = ir.AffineMap.of(1, [trip * each.step + (each.lower.constant or 0)])
                b.replace_uses(each.induction_variable, variable := b(affine.Apply(whole.induction_variables, map)))
            b.inline_body(band[-1].body.block, [variable])
            b.insert(affine.Yield())
        b.erase(loop)
