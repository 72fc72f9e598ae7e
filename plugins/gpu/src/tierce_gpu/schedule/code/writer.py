"""Writes indices, tests and loops as ops, each once and as far out as it can go."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial, reduce

from tierce import ir
from tierce.ir import Value
from tierce.rewrite import Builder
from tierce_gpu.schedule.code.indices import Atom, Derived, Index, as_index, unknown
from tierce_std.dialects import arith, scf
from tierce_std.transforms.scf.scopes import Scopes

Guard = tuple[Value, ...]
"""Conditions that must all hold."""

_DERIVED = {"divide": arith.DivUI, "wrap": arith.RemUI, "floor": arith.FloorDivSI, "least": arith.MinSI}


class Writer(Scopes):
    """Indices are computed in the type `word`."""

    def __init__(self, b: Builder, word: ir.Type = ir.index) -> None:
        super().__init__(b)
        self.word = word

    def local(self, value: Value) -> Value:
        """What stands here for a value of the host."""
        return value

    def recall(self, key: object) -> Value | None:
        return self._known.get(key)

    def remember(self, key: object, value: Value) -> Value:
        """Until the innermost open region ends."""
        if key not in self._known:
            self._keys[-1].append(key)
        self._known[key] = value
        return value

    def literal(self, number: float, type: ir.Type) -> Value:
        if isinstance(type, ir.FloatType):
            return self.constant(ir.FloatAttr.of(number, type))
        return self.constant(ir.IntegerAttr.of(int(number), type))

    def cast(self, value: Value, type: ir.Type) -> Value:
        return value if value.type is type else self.pure(arith.IndexCast, value, result=type)

    def compare(self, predicate: str, left: Value, right: Value) -> Value:
        return self.share((predicate, left, right), lambda: arith.CmpI(left, right, predicate), (left, right))

    def number(self, index: Index | int) -> Value:
        index = as_index(index)
        if (found := self.recall(index)) is None:
            parts = []
            for atoms, factor in index.terms:
                factors = sorted(map(self._atom, atoms), key=self.depth)
                scale = [self.literal(factor, self.word)] * (factor != 1)
                parts.append(reduce(partial(self.pure, arith.MulI), scale + factors))
            parts.sort(key=self.depth)
            if index.constant or not parts:
                parts.append(self.literal(index.constant, self.word))
            found = self.remember(index, reduce(partial(self.pure, arith.AddI), parts))
        return found

    def _atom(self, atom: Atom) -> Value:
        if not isinstance(source := atom.source, Derived):
            assert source is not None
            return self.cast(self.local(source), self.word)
        left, right = self.number(source.left), self.number(source.right)
        if source.kind != "least" and source.right.low < 1:  # it may move out of a loop that never runs
            right = self.pure(arith.MaxSI, right, self.literal(1, self.word))
        return self.pure(_DERIVED[source.kind], left, right)

    def position(self, index: Index) -> Value:
        """As a value of type `index`."""
        return self.cast(self.number(index), ir.index) if index.terms else self.index(index.constant)

    def holds(self, *margins: Index) -> Guard:
        """That none of these is negative. Neighbours that must pass or fail together get the same test."""
        tests = []
        for margin in margins:
            if margin.high < 0:
                return (self.never,)
            if margin.low < 0:
                step = margin.varying.multiple
                bound = margin.constant // step * step
                if margin.terms[-1][1] < 0:
                    tests.append(self.compare("sle", self.number(margin.varying * -1), self.number(bound)))
                else:
                    tests.append(self.compare("sge", self.number(margin.varying), self.number(-bound)))
        return tuple(tests)

    def below(self, index: Index, limit: Index | int) -> Guard:
        return self.holds(as_index(limit) - index - 1)

    @property
    def never(self) -> Value:
        return self.literal(0, ir.i1)

    def condition(self, guard: Guard) -> Value:
        return reduce(partial(self.pure, arith.AndI), sorted(dict.fromkeys(guard), key=self.depth))

    def select(self, guard: Guard, value: Value, otherwise: Value) -> Value:
        if guard and self.never in guard:
            return otherwise
        return self.pure(arith.Select, self.condition(guard), value, otherwise) if guard else value

    @contextmanager
    def when(self, guard: Guard) -> Iterator[None]:
        if not guard:
            yield
            return
        branch = scf.If.build(self.condition(guard))
        with self.inside(branch, branch.then_region.block):
            yield
            self.add(scf.Yield())

    def repeat(
        self, count: Index, carried: Sequence[Value], body: Callable[[Index, list[Value]], Sequence[Value]]
    ) -> list[Value]:
        """Run `body(step, carried)` so many times."""
        if count in (0, 1):
            return list(body(Index(), list(carried)) if count == 1 else carried)
        loop = scf.For.build(self.number(0), self.number(count), self.number(1), carried)
        with self.inside(loop, loop.body.block):
            step = unknown(loop.induction_variable, 0, math.inf if count.terms else count.constant - 1)
            self.add(scf.Yield(body(step, list(loop.iter_args))))
        return list(loop.results)
