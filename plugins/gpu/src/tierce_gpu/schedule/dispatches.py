"""Finds what one kernel computes: a root, and the producers whose elements it makes as it needs them.

Producers are visited last first. Each is told how it is read, in terms of the root's loops, and joins if nobody
else needs it and nothing costly would be computed twice.
"""

from __future__ import annotations

from collections.abc import Sequence
from functools import reduce
from typing import NamedTuple

from tierce import ir
from tierce.ir import Value
from tierce_gpu.schedule import structure
from tierce_gpu.schedule.candidates import is_array, is_harmless, is_whole
from tierce_gpu.schedule.code import views
from tierce_gpu.schedule.model import Model
from tierce_gpu.schedule.structure import SHORT, Contraction, Kind, length
from tierce_gpu.schedule.tilings import chain_tiling
from tierce_linalg.dialects import linalg
from tierce_linalg.transforms.analysis import generics
from tierce_tensor.dialects import tensor

Labels = tuple[int | None, ...]
"""For each loop or dimension, the root's loop that it is. Reduction loops that are none of those are negative."""

_LIGHT_OPS = 12
"""A producer of no more ops is computed again for each use of an element."""
_MOST_ARRAYS = 24
_MOST_MEMBERS = 96
_LONGER_ROW = 2
"""How many times as long as the first a further reduction of a kernel of rows may be."""
_ROW_MISMATCH = 4
"""By what factor a reduction and the row of the root that uses it may differ in length, as one team runs both."""
_FEW_PARTS = 2


class _Use(NamedTuple):
    labels: Labels
    once: bool
    """Each element is read about once."""
    guarded: bool = False
    """It may be read where it does not exist."""
    reused: bool = False
    """It is an operand of a contraction or a window, which should come straight from memory."""


class Anchor(NamedTuple):
    """A reduction round which the kernel is built."""

    op: linalg.Generic
    loops: dict[int, int]
    """From its parallel loops to their labels."""


class Dispatch:
    def __init__(self, root: linalg.Generic, model: Model, strict_fp: bool = False) -> None:
        self.root, self.model, self.strict_fp = root, model, strict_fp
        self.members: dict[ir.Operation | ir.Block, None] = {}
        """The ops whose results are never stored."""
        self.arrays: dict[Value, None] = {}
        """The tensors and memrefs that are read from memory."""
        self.kind: Kind = "tiles"
        self.anchors: list[Anchor] = []
        """Users first."""
        self.contractions: list[Contraction] = []
        """The anchors of a contraction's kernel. The left operand of each is made from the result of the next."""
        written = [loop for result in root.init_maps[0].results for loop in sorted(result.used_dims())]
        self.loops = list(dict.fromkeys(written))
        """The root's parallel loops, in the order of its output."""
        self._uses: dict[Value, list[_Use]] = {}
        self._sums_in_place = False
        labels: Labels = tuple(loop if loop in self.loops else None for loop in range(len(root.iterator_types)))
        if root.reduction_dims:
            labels = self._anchor(root, labels, structure.classify(root, model, strict_fp))
        self._visit(root, _Use(labels, True))
        self._grow()

    @property
    def generics(self) -> list[linalg.Generic]:
        return [self.root, *(op for op in self.members if isinstance(op, linalg.Generic))]

    @property
    def row_loops(self) -> list[int]:
        """The root's loops that pick a row."""
        return [loop for loop in self.loops if loop in self.anchors[0].loops.values()]

    def _grow(self) -> None:
        tried = set[ir.Operation]()
        while len(self.arrays) < _MOST_ARRAYS and len(self.members) < _MOST_MEMBERS:
            owners = (value.owner for value in self.arrays)
            ops = [op for op in owners if generics.on_tensors(op) and op.parent is self.root.parent and op not in tried]
            if not ops:
                return
            tried.add(op := reduce(lambda one, other: other if one.is_before(other) else one, ops))
            if all(map(self._is_contained, op.results)) and is_whole(op) and (use := self._admit(op)):
                self.members[op] = None
                for value in op.results:
                    self.arrays.pop(value, None)
                self._visit(op, use)

    def _is_contained(self, value: Value) -> bool:
        for user in value.users:
            if user is self.root or isinstance(user, tensor.Dim):
                continue
            if user not in self.members or not all(map(self._is_contained, self._passed_on(user))):
                return False
        return True

    def _passed_on(self, op: ir.Operation) -> Sequence[Value]:
        """The results of a member that joined without regard to its other users."""
        return op.results if not isinstance(op, linalg.Generic) or _is_free(op) else ()

    def _admit(self, op: linalg.Generic) -> _Use | None:
        """How a producer's loops are run, if it is to join."""
        uses = [_on_loops(op, value, use) for value in op.results for use in self._uses.get(value, ())]
        if not uses:
            return None
        parallel, labels = generics.parallel_dims(op), uses[0].labels
        plain = all(labels[loop] is not None for loop in parallel)
        use = _Use(labels, all(each.once for each in uses), any(each.guarded for each in uses))
        if any(each.reused or each.labels != labels for each in uses) or (len(uses) > 1 and not plain):
            return None
        if use.guarded and not is_harmless(op):
            return None
        if not op.reduction_dims:
            return use if use.once or (plain and len(op.walk()) <= _LIGHT_OPS) else None
        if plain and (kind := self._kind_with(op, [labels[loop] for loop in parallel], use)):
            return _Use(self._anchor(op, labels, kind), True)
        static = ir.DYNAMIC not in op.static_loop_ranges()
        is_short = static and length(op, op.reduction_dims) <= SHORT and not generics.reuses_inputs(op)
        if is_short and use.once and not use.guarded and (self.kind == "rows" or not self.anchors):
            self._sums_in_place = True
            return use
        return None

    def _kind_with(self, op: linalg.Generic, labels: list[int | None], use: _Use) -> Kind | None:
        """The kind of the kernel if a reduction is to be one of its anchors."""
        depth = length(op, op.reduction_dims)
        shares_rows = structure.can_reorder(op, self.strict_fp) and not generics.reuses_inputs(op)
        if self.kind == "contraction":
            return "contraction" if self._continues_chain(op, labels) else None
        if len(set(labels)) < len(labels) or use.guarded:
            return None
        if self.kind == "rows":
            first = self.anchors[0].op
            alike = set(labels) == set(self.row_loops) and depth <= _LONGER_ROW * length(first, first.reduction_dims)
            return "rows" if shares_rows and alike else None
        if self.anchors:
            return None
        if set(labels) == set(self.loops):
            kind = structure.classify(op, self.model, self.strict_fp)
            return None if self._sums_in_place and kind != "rows" else kind
        rest = length(self.root, set(self.loops).difference(labels))
        alike = depth <= _ROW_MISMATCH * rest and rest <= _ROW_MISMATCH * depth
        return "rows" if shares_rows and set(labels) < set(self.loops) and alike else None

    def _continues_chain(self, op: linalg.Generic, labels: list[int | None]) -> bool:
        if structure.classify(op, self.model, self.strict_fp) != "contraction":
            return False
        inner, outer, known = structure.as_contraction(op), self.contractions[-1], self.anchors[-1].loops
        wanted = [*(known[loop] for loop in outer.batch + outer.left.loops), -len(self.contractions)]
        if inner is None or len(labels) != len(wanted) or set(labels) != set(wanted):
            return False
        loops = dict(zip(labels, generics.parallel_dims(op)))
        inner = inner.ordered([loops[label] for label in wanted])
        if [*inner.batch, *inner.left.loops, *inner.right.loops] != [loops[label] for label in wanted]:
            return False
        same = len(inner.right.loops) == 1 and len(inner.batch) == len(outer.batch)
        if not same or chain_tiling([*self.contractions, inner], self.model) is None:
            return False
        self.contractions.append(inner)
        return True

    def _anchor(self, op: linalg.Generic, labels: Labels, kind: Kind) -> Labels:
        """Make it an anchor, and label its reduction loops."""
        loops = {loop: label for loop, label in enumerate(labels) if label is not None}
        self.kind = kind
        self.anchors.append(Anchor(op, loops))
        if kind == "contraction" and not self.contractions:
            contraction = structure.as_contraction(op)
            assert contraction is not None
            self.contractions.append(contraction.ordered(sorted(loops, key=lambda loop: self.loops.index(loops[loop]))))
        named: list[int | None] = [None] * len(op.reduction_dims)
        if kind == "rows":
            rest = [loop for loop in self.loops if loop not in self.row_loops]
            named = [*rest] if len(rest) == len(named) else [-1 - i for i in range(len(named))]
        elif kind == "contraction" and len(named) == 1:
            named = [-len(self.contractions)]
        return tuple((loops | dict(zip(op.reduction_dims, named)))[loop] for loop in range(len(labels)))

    def _visit(self, op: linalg.Generic, use: _Use) -> None:
        """Note how a member, whose loops have the labels of `use`, reads its operands."""
        extents = op.static_loop_ranges()
        contraction = next((each for each in self.contractions if each.op is op), None)
        reuses = generics.reuses_inputs(op) or structure.has_window(op) or contraction is not None
        for i, (value, map) in enumerate(zip(op.operands, op.indexing_maps)):
            is_input = i < len(op.inputs)
            if not isinstance(value.type, ir.ShapedType) or not (op.reads(i) or (op.reduction_dims and not is_input)):
                continue
            loops = [generics.plain_loop(result) for result in map.results]
            labels = tuple(None if loop is None else use.labels[loop] for loop in loops)
            covers = all(loop in map.used_dims() or extent == 1 for loop, extent in enumerate(extents))
            read = use._replace(labels=labels, once=use.once and (covers or not is_input))
            if contraction and i == contraction.left.operand and self._may_chain(value):
                read = read._replace(once=True, guarded=True)
            elif reuses and is_input:
                read = read._replace(once=False, reused=True)
            self._read(value, read)
        for value in op.captures():
            if isinstance(value.type, ir.ShapedType):
                self._read(value, _Use((None,) * value.type.rank, False, True, True))

    def _may_chain(self, value: Value) -> bool:
        """Whether a value comes, through elementwise ops, from a contraction with which the kernel has room."""
        op = value.owner
        if not generics.on_tensors(op) or len(value.users) > 1 or len(self.contractions[-1].depth) > 1:
            return False
        if not op.reduction_dims:
            return any(map(self._may_chain, op.inputs))
        inner, order = structure.as_contraction(op), op.init_maps[0].positions()
        return bool(inner and order and chain_tiling([*self.contractions, inner.ordered(order)], self.model))

    def _read(self, value: Value, use: _Use) -> None:
        op = value.owner
        if isinstance(op, tensor.Empty):
            return
        if isinstance(op, linalg.Generic) and _is_free(op) and is_whole(op):
            self.members[op] = None
            self._visit(op, _on_loops(op, value, use))
        elif isinstance(op, ir.Operation) and views.is_view(op) and self._sees_through(op, use):
            self.members[op] = None
            if not isinstance(op, tensor.Cast):
                use = use._replace(guarded=use.guarded or isinstance(op, tensor.Pad | tensor.Concat))
            for source in views.sources(op):
                labels = use.labels if isinstance(op, tensor.Cast) else (None,) * source.type.rank
                self._read(source, use._replace(labels=labels))
        else:
            self.arrays[value] = None
            self._uses.setdefault(value, []).append(use)

    def _sees_through(self, op: ir.Operation, use: _Use) -> bool:
        if not isinstance(op, tensor.Concat) or op in self.members:
            return is_array(op.operands[0].type)
        # Every part is computed for every element, which pays only for few parts or for a copy.
        few = len(op.operands) <= (_MOST_ARRAYS // 2 if _is_free(self.root) else _FEW_PARTS)
        return few and use.once and len(op.result.users) == 1 and op.result not in self.arrays


def _is_free(op: linalg.Generic) -> bool:
    return generics.is_elementwise(op) and generics.is_free(op)


def _on_loops(op: linalg.Generic, value: Value, use: _Use) -> _Use:
    """From the dimensions of a result to the loops of its op."""
    found = dict(zip(op.init_maps[value.index].positions() or (), use.labels))
    return use._replace(labels=tuple(found.get(loop) for loop in range(len(op.iterator_types))))
