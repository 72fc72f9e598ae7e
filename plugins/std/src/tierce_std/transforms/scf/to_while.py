"""`scf-for-to-while`: counted loops in, `scf.while` out."""

from __future__ import annotations

from tierce import ir
from tierce.rewrite import Rewriter
from tierce_std.dialects import scf
from tierce_std.transforms.scf.counting import goes_on, next_counter


def convert_for_to_while(op: ir.Operation) -> None:
    """The induction variable becomes the first value that the loop carries."""
    for loop in op.walk(scf.For, post_order=True):
        b, inits = Rewriter.ahead_of(loop), [loop.lower_bound, *loop.init_args]
        new = b.insert(scf.While.build(inits, ir.types_of(inits)))
        with b.at(block := new.before.block):
            b.insert(scf.Condition(goes_on(b, loop, block.arguments[0]), block.arguments))
        with b.at(block := new.after.block):
            following = next_counter(b, loop, block.arguments[0])
            b.insert(scf.Yield([following, *b.inline_body(loop.body.block, block.arguments)]))
        b.replace(loop, new.results[1:])
