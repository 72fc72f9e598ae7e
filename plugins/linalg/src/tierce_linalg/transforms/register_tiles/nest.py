"""A loop nest as the vectoriser sees it: extents, and for each operand how far each loop moves its address."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator, Sequence
from itertools import pairwise, permutations
from typing import NamedTuple

from tierce import ir
from tierce.ir import AffineBinary, AffineConstant, AffineDim, AffineExpr, AffineMap, Value
from tierce.rewrite import Builder
from tierce_linalg.dialects import linalg
from tierce_std.dialects.mixed import Size, as_size
from tierce_std.transforms.memref.flattening import flatten, multiply_add


class Access(NamedTuple):
    """The element at `offset`, plus each loop times its step, plus each irregular term times its factor."""

    view: Value
    buffer: Value
    """The whole buffer under the view, as a memref of rank 1."""
    offset: Size
    steps: tuple[Size, ...]
    irregular: tuple[tuple[AffineExpr, Size], ...]


class Stage(NamedTuple):
    """One generic of a nest."""

    op: linalg.Generic
    accesses: dict[int, Access]
    """For the memref operands that it reads or writes, by position."""
    loops: Sequence[int]
    """The nest's loop that each of the op's own loops is."""

    @property
    def outputs(self) -> list[Access]:
        return [self.accesses[i] for i in range(len(self.op.inputs), len(self.op.operands))]


class Pairs(NamedTuple):
    """An instruction that takes two steps of a contraction's innermost loop at once, in place of its body."""

    loop: int
    multiply: Callable[[Builder, Value, Value, Value], Value]
    """Given the accumulator and, for each input, a vector with a pair of elements for each of its lanes."""


class Blocking(NamedTuple):
    """The shape of a register tile: `rows` steps of one loop by `vectors` times `lanes` steps of another."""

    order: Sequence[int]
    """The parallel loops, outermost first. The reductions run inside them, in their own order."""
    vector: int | None = None
    lanes: int = 1
    vectors: int = 1
    row: int | None = None
    rows: int = 1
    unrolled: frozenset[int] = frozenset()
    """Reduction loops, of static extent, to write out in full."""
    pairs: Pairs | None = None
    prefetch: Access | None = None
    """What to fetch towards the cache at each step of the reduction."""


def _access(b: Builder, view: Value, map: AffineMap) -> Access:
    buffer, offset, strides = flatten(b, view)
    steps: list[Size] = [0] * map.dims
    irregular: dict[AffineExpr, Size] = {}
    for result, stride in zip(map.results, strides):
        terms, constant = result.linear()
        offset = multiply_add(b, constant, stride, offset)
        pending = list(terms.items())
        for term, factor in pending:
            if isinstance(term, AffineDim):
                steps[term.position] = multiply_add(b, factor, stride, steps[term.position])
            elif isinstance(term, AffineBinary) and term.kind == "mod" and (period := _period(term)) > 1:
                pending += [(term.lhs, factor), (term.lhs // period, -period * factor)]
            else:
                irregular[term] = multiply_add(b, factor, stride, irregular.get(term, 0))
    return Access(view, buffer, offset, tuple(steps), tuple(irregular.items()))


def _period(term: AffineExpr) -> int:
    """For how many steps of its loop, from a multiple of that many, an irregular term has no jump."""
    if isinstance(term, AffineBinary) and term.kind in ("mod", "floordiv") and isinstance(term.lhs, AffineDim):
        return max(term.rhs.value, 1) if isinstance(term.rhs, AffineConstant) else 1
    return 1


class Nest:
    """A generic, perhaps with the one that initialises its output and the one that goes on from it.

    Loops that follow one another in memory for every operand are merged, which leaves the outer with extent 1.
    """

    def __init__(
        self,
        b: Builder,
        root: linalg.Generic,
        prologue: linalg.Generic | None = None,
        epilogue: linalg.Generic | None = None,
    ) -> None:
        self.extents = [as_size(size) for size in root.loop_ranges(b)]
        self.reductions = root.reduction_dims
        self.root = self._stage(b, root, range(len(self.extents)))
        self.prologue = self._joined(b, prologue, root) if prologue else None
        self.epilogue = self._joined(b, epilogue, root) if epilogue else None
        self.periods: dict[int, int] = {}
        """For some loops, a number of steps that a tile must divide."""
        for term, _ in (each for access in self.accesses() for each in access.irregular):
            self.periods |= {loop: math.gcd(self.periods.get(loop, 0), _period(term)) for loop in term.used_dims()}
        self._merge_loops(b)

    @property
    def stages(self) -> list[Stage]:
        return [stage for stage in (self.prologue, self.root, self.epilogue) if stage]

    def accesses(self) -> Iterator[Access]:
        return (access for stage in self.stages for access in stage.accesses.values())

    def live(self, reduction: bool) -> list[int]:
        """The parallel or reduction loops that may run more than once."""
        loops = enumerate(self.extents)
        return [loop for loop, extent in loops if extent != 1 and (loop in self.reductions) == reduction]

    def _stage(self, b: Builder, op: linalg.Generic, loops: Sequence[int]) -> Stage:
        renaming = AffineMap.projection(len(self.extents), loops)
        accesses = {
            i: _access(b, value, map.compose(renaming))
            for i, (value, map) in enumerate(zip(op.operands, op.indexing_maps))
            if isinstance(value.type, ir.MemRefType) and (op.reads(i) or i >= len(op.inputs))
        }
        return Stage(op, accesses, loops)

    def _joined(self, b: Builder, op: linalg.Generic, root: linalg.Generic) -> Stage:
        theirs = op.indexing_maps[op.operands.index(root.operands[-1])].positions()
        ours = root.indexing_maps[-1].positions()
        assert theirs is not None and ours is not None
        return self._stage(b, op, [ours[theirs.index(loop)] for loop in range(len(theirs))])

    def _merge_loops(self, b: Builder) -> None:
        fixed = {stage.loops[index.dim] for stage in self.stages for index in stage.op.index_ops()}
        fixed.update(self.periods)
        while True:
            reductions = self.live(reduction=True)
            for outer, inner in [*permutations(self.live(reduction=False), 2), *pairwise(reductions)]:
                extent = self.extents[inner]
                if isinstance(extent, int) and fixed.isdisjoint((outer, inner)) and self._follows(outer, inner, extent):
                    self.extents[inner], self.extents[outer] = multiply_add(b, extent, self.extents[outer]), 1
                    break
            else:
                return

    def _follows(self, outer: int, inner: int, extent: int) -> bool:
        steps = ((access.steps[outer], access.steps[inner]) for access in self.accesses())
        return all(isinstance(small, int) and large == small * extent for large, small in steps)
