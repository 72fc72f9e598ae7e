"""The vectoriser that the CPU back end calls: generics on memrefs become loops over register tiles.

It makes the loops itself, in 1-D vectors of the machine's width over flat addresses, and keeps an accumulator in
registers across up to three generics. `vectorize`, which turns one op into n-D vectors for a schedule, has no
way to say that. Both find their reductions with `reductions.combiner`.

`chains` picks the generics and `nest` describes them. Given a back end's `Blocking`, `tiles` emits the loops.
"""
