"""Emits code into a stack of open loops: each value once, and as far out as its operands allow."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager

from tierce import ir
from tierce.ir import Value
from tierce.rewrite import Builder
from tierce_std.dialects import arith, scf
from tierce_std.dialects.mixed import Size


class Scopes:
    """The loops that are open, outermost first, each with a builder and the values that were made in it."""

    def __init__(self, b: Builder) -> None:
        self._builders = [b]
        self._keys: list[list[object]] = [[]]
        self._known: dict[object, Value] = {}
        self._depths: dict[ir.Block | None, int] = {}

    @property
    def here(self) -> Builder:
        """Inserts in the innermost open loop."""
        return self._builders[-1]

    def depth(self, size: Size) -> int:
        return 0 if isinstance(size, int) else self._depths.get(size.block, 0)

    def add(self, op: ir.Operation) -> Sequence[Value]:
        """Insert an op in the innermost open loop."""
        return self.here.insert(op).results

    def share(self, key: object, make: Callable[[], ir.Operation], hoist: Iterable[Size] | None = None) -> Value:
        """The value with this key, made now if need be. `hoist` names all it depends on, if it may move out."""
        found = self._known.get(key)
        if found is None:
            op = make()
            depth = len(self._builders) - 1 if hoist is None else max(map(self.depth, hoist), default=0)
            found = self._known[key] = self._builders[depth].insert(op).result
            self._keys[depth].append(key)
        return found

    def pure(self, cls: type[ir.Operation], *operands: Value, result: ir.Type | None = None) -> Value:
        """An op that has only operands."""
        types = {"result": result} if result else {}
        return self.share((cls, result, *operands), lambda: cls(*operands, **types), operands)

    def constant(self, value: ir.Attribute) -> Value:
        return self.share(value, lambda: arith.Constant(value), ())

    def index(self, size: Size) -> Value:
        return self.constant(ir.IntegerAttr.of(size, ir.index)) if isinstance(size, int) else size

    def product(self, one: Size, other: Size) -> Size:
        if isinstance(one, int) and isinstance(other, int):
            return one * other
        if 0 in (one, other):
            return 0
        if 1 in (one, other):
            return other if one == 1 else one
        return self.pure(arith.MulI, self.index(one), self.index(other))

    def sum(self, terms: Sequence[Size]) -> Size:
        """Outer terms are added first and constants last, so that neighbouring addresses share the rest."""
        constant = sum(term for term in terms if isinstance(term, int))
        values = sorted((term for term in terms if not isinstance(term, int)), key=self.depth)
        if not values:
            return constant
        if constant:
            values.append(self.index(constant))
        total, *others = values
        for other in others:
            total = self.pure(arith.AddI, total, other)
        return total

    @contextmanager
    def inside(self, op: ir.Operation, block: ir.Block) -> Iterator[None]:
        """Insert an op, and go on in one of its blocks."""
        self.add(op)
        outer, anchor = self.here, self.here.anchor
        outer.anchor = op
        self._depths[block] = len(self._builders)
        self._builders.append(Builder(block, None, outer.location))
        self._keys.append([])
        yield
        for key in self._keys.pop():
            del self._known[key]
        self._builders.pop()
        outer.anchor = anchor

    def loop(
        self, start: Size, stop: Size, step: int, carried: list[Value], body: Callable[[Size, list[Value]], list[Value]]
    ) -> list[Value]:
        """Run `body(position, carried)` over a range. One that is known to run once or never needs no loop."""
        if isinstance(start, int) and isinstance(stop, int) and stop - start <= step:
            return body(start, carried) if start < stop else carried
        loop = scf.For.build(self.index(start), self.index(stop), self.index(step), carried)
        with self.inside(loop, loop.body.block):
            self.add(scf.Yield(body(loop.induction_variable, list(loop.iter_args))))
        return list(loop.results)
