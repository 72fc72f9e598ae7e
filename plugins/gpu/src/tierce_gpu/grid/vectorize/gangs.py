"""Writes items without barriers for one gang: its invocations are the lanes of vectors, and run in step.

Where lanes part ways, each side runs under a mask. No code runs with all lanes idle, so what they share stays scalar.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from itertools import islice
from typing import Any, Protocol

from tierce import ir
from tierce_gpu.grid.analysis.levels import RECOMPUTED_DEPTH
from tierce_gpu.grid.nodes import ARITHMETIC, Branch, Item, Level, Loop, Node, vector_of, walk
from tierce_gpu.grid.vectorize import effects
from tierce_gpu.grid.vectorize.flow import Flow
from tierce_gpu.grid.vectorize.hints import Hint, Hints, Line
from tierce_llvm.dialects import llvm
from tierce_llvm.transforms.expressions import Values, known

_COPIED_ITEMS = 600
"""How many items of a segment may get a second copy, without masks, for gangs that take an arm whole."""
_SHIFTS = (llvm.Shl, llvm.LShr, llvm.AShr)
_POISONOUS = (llvm.FPToSI, llvm.FPToUI, *(llvm.INTRINSICS[name] for name in ("abs", "ctlz", "cttz")))


class Surroundings(Protocol):
    code: Flow

    def supply(self, gang: Gang, node: Node) -> None:
        """Give the gang a value that its own items did not define."""


class Gang:
    def __init__(self, surroundings: Surroundings, lanes: int, index: ir.Value) -> None:
        self.surroundings, self.code, self.lanes, self.index = surroundings, surroundings.code, lanes, index
        self.mask: ir.Value | None = None
        """The active lanes, unless all are."""
        self.scalars: dict[Node, ir.Value] = {}
        self.vectors: dict[Node, ir.Value] = {}
        self.hints: dict[Node, Hint] = {}
        self._deferred: dict[Node, int] = {}
        """For a node whose vector waits until it is needed, how many in a row do."""
        self._copies_left = _COPIED_ITEMS
        self._rules = Hints(self.code, lanes, self.compute)

    # Values.

    def _require(self, node: Node) -> None:
        if node not in self.scalars and node not in self.vectors and node not in self.hints:
            self.surroundings.supply(self, node)

    def bind(self, nodes: Sequence[Node], values: Values) -> None:
        for node, value in zip(nodes, values):
            self.vectors.pop(node, None)
            (self.vectors if node.level is Level.LANE else self.scalars)[node] = value

    def scalar(self, node: Node) -> ir.Value:
        self._require(node)
        return self.scalars[node]

    def vector(self, node: Node) -> ir.Value:
        self._require(node)
        if node not in self.vectors:
            hint = self.hint(node)
            if isinstance(hint, Line) and known(hint.holds):
                self.vectors[node] = self.spread(hint.base, hint.stride)
            else:
                self.vectors[node] = self._compute_lanes(node)
        return self.vectors[node]

    def value(self, node: Node, like: Node | None = None) -> ir.Value:
        """A node's vector or its scalar, as its own level or another's asks."""
        return self.vector(node) if (like or node).level is Level.LANE else self.scalar(node)

    def hint(self, node: Node) -> Hint | None:
        self._require(node)
        return self.hints.get(node) if node.level is Level.LANE else Line(self.scalars[node], 0, self._rules.true)

    def spread(self, base: ir.Value, stride: int) -> ir.Value:
        if not stride:
            return self.code.splat(base, self.lanes)
        type = vector_of(ir.i64 if base.type is llvm.ptr else base.type, self.lanes)
        numbers = [ir.wrap_integer(lane * stride, type.element) for lane in range(self.lanes)]
        steps = self.code.entry.put(llvm.Constant(ir.DenseElementsAttr.of(type, numbers), type))
        if base.type is llvm.ptr:
            return self.code.advance(base, steps)
        return self.code(llvm.Add, self.spread(base, 0), steps)

    def _compute_lanes(self, node: Node) -> ir.Value:
        first, *others = node.operands
        leading = self.value(first) if node.kind in (llvm.GEP, llvm.Select) else self.vector(first)
        return self.compute(node, [leading, *map(self.vector, others)])

    def compute(self, node: Node, operands: Values) -> ir.Value:
        """Arithmetic on scalars or vectors. It neither traps nor gives poison, whatever idle lanes hold."""
        code, kind, last = self.code, node.kind, operands[-1]
        if kind is llvm.GEP:
            return code.advance(operands[0], last)
        type = last.type.with_element(node.type) if isinstance(last.type, ir.VectorType) else node.type
        number = node.operands[-1].number
        if kind in (llvm.UDiv, llvm.URem, llvm.SDiv, llvm.SRem) and (number is None or number <= 0):
            traps = code.compare(last, "eq", 0)
            if kind in (llvm.SDiv, llvm.SRem):
                is_least = code.compare(operands[0], "eq", 1 << node.type.width - 1)
                traps = code(llvm.Or, traps, code.all(is_least, code.compare(last, "eq", -1)))
            operands = [operands[0], code.select(traps, 1, last)]
        value = code.make(kind, operands, type, node.attributes)
        is_safe = number is not None and 0 <= number < node.type.width if kind in _SHIFTS else kind not in _POISONOUS
        return value if is_safe else code(llvm.Freeze, value)

    # Masks.

    def bits(self, mask: ir.Value | None) -> ir.Value:
        type = ir.IntegerType(self.lanes)
        return self.code.bitcast(mask, type) if mask else self.code.constant(-1, type)

    def any(self, mask: ir.Value) -> ir.Value:
        return self.code.compare(self.bits(mask), "ne", 0)

    def active(self, condition: ir.Value | None = None) -> ir.Value:
        """The active lanes, or those of them in which a condition holds."""
        masks = [each for each in (self.mask, condition) if each]
        return self.code.all(*masks) if masks else self.code.constant(1, vector_of(ir.i1, self.lanes))

    def blend(self, new: ir.Value, old: ir.Value) -> ir.Value:
        return self.code.select(self.mask, new, old) if self.mask else new

    @contextmanager
    def scope(self, mask: ir.Value | None = None) -> Iterator[None]:
        """For code that may be skipped, and whose values are therefore lost after it."""
        tables: tuple[dict[Node, Any], ...] = self.scalars, self.vectors, self.hints
        outer = self.mask
        counts, self.mask = list(map(len, tables)), mask or outer
        yield
        self.mask = outer
        for table, count in zip(tables, counts):
            while len(table) > count:
                table.popitem()

    def choose(
        self, condition: ir.Value, yes: Callable[[], Values], no: Callable[[], Values], *, likely: bool = False
    ) -> Values:
        def scoped(write: Callable[[], Values]) -> Values:
            with self.scope():
                return write()

        return self.code.choose(condition, partial(scoped, yes), partial(scoped, no), likely=likely)

    # Items.

    def run(self, items: Sequence[Item]) -> None:
        for item in items:
            if isinstance(item, Branch):
                self.bind(item.phis, self._branch(item))
            elif isinstance(item, Loop):
                self.bind(item.exits, self._loop(item))
            else:
                self.code.b.location = item.location or self.code.b.location
                self.define(item)

    def define(self, node: Node) -> None:
        if node.kind not in ARITHMETIC:
            self.bind([node], effects.write(self, node))
        elif node.level is not Level.LANE:
            self.scalars[node] = self.compute(node, list(map(self.scalar, node.operands)))
        else:
            waiting = 1 + max(self._deferred.get(operand, 0) for operand in node.operands)
            if hint := self._rules.derive(node, list(map(self.hint, node.operands))):
                self.hints[node] = hint
            if hint and waiting < RECOMPUTED_DEPTH:
                self._deferred[node] = waiting
            else:
                self.vectors[node] = self._compute_lanes(node)

    def _arm(self, item: Branch, side: int, mask: ir.Value | None = None) -> Values:
        with self.scope(mask):
            self.run(item.arms[side])
            return [self.value(phi.operands[side], phi) for phi in item.phis]

    def _both_arms(self, item: Branch) -> Values:
        code, condition, outcomes = self.code, self.vector(item.condition), []
        for side, arm in enumerate(item.arms):
            if arm:
                mask = self.active(code.negate(condition) if side else condition)
                idle = [code.zero(vector_of(phi.type, self.lanes)) for phi in item.phis]
                outcomes.append(code.choose(self.any(mask), partial(self._arm, item, side, mask), idle.copy))
            else:
                outcomes.append(self._arm(item, side))
        return [code.select(condition, yes, no) for yes, no in zip(*outcomes)]

    def _branch(self, item: Branch) -> Values:
        arms = [partial(self._arm, item, side) for side in (0, 1)]
        if item.condition.level is not Level.LANE:
            return self.code.choose(self.scalar(item.condition), *arms)
        # Each arm that the hint shows all lanes to take is tried ahead of the masked form of both.
        write: Callable[[], Values] = partial(self._both_arms, item)
        fails = [bool(arm) and isinstance(arm[-1], Node) and arm[-1].is_failure for arm in item.arms]
        for side, agreed in enumerate(self._rules.vote(self.hint(item.condition))):
            size = sum(1 for _ in islice(walk(item.arms[side]), _COPIED_ITEMS + 1))
            may_copy = not size or not (self.mask or fails[side] or size > self._copies_left)
            if known(agreed) != 0 and may_copy:
                self._copies_left -= size
                write = partial(self.choose, agreed, arms[side], write, likely=any(fails))
        return write()

    def _loop(self, item: Loop) -> Values:
        code, phis, diverges = self.code, item.phis, item.condition.level is Level.LANE
        inits = [self.value(phi.operands[0], phi) for phi in phis]
        if diverges:
            inits += [self.active(), *(code.zero(vector_of(each.type, self.lanes)) for each in item.exits)]
        left: list[ir.Value] = []

        def test(state: Values) -> ir.Value:
            self.bind(phis, state)
            self.mask = state[len(phis)] if diverges else self.mask
            self.run(item.arms[0])
            left.extend(self.value(each.operands[0], each) for each in item.exits)
            if not diverges:
                return self.scalar(item.condition)
            left[:] = map(self.blend, left, state[len(phis) + 1 :])
            self.mask = self.active(self.vector(item.condition))
            return self.any(self.mask)

        def step(_: Values) -> Values:
            self.run(item.arms[1])
            return [self.value(phi.operands[1], phi) for phi in phis] + ([self.active(), *left] if diverges else [])

        with self.scope():
            code.repeat(inits, test, step)
        return left
