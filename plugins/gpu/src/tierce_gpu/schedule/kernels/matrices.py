"""A contraction as a batch of matrix products, for any kernel that computes one.

Loops that play the same part count as one, so a convolution is a matrix product whose left operand is never built.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from tierce.ir import Value
from tierce_gpu.schedule.code.elements import Elements, Footprint, Point, point_of, subscripts
from tierce_gpu.schedule.code.indices import Index, delinearize, unknown, volume
from tierce_gpu.schedule.code.writer import Guard
from tierce_gpu.schedule.structure import Contraction, Factor

RUN = 4
"""A thread's rows and columns come in runs of so many neighbours."""
_FAR = 1 << 30
"""What a step through memory that is not known is taken to be."""
_SHORTEST_LINE = 8


class Access(NamedTuple):
    """How an operand is best read."""

    along_depth: bool
    """Whether its neighbours in memory lie along the depth."""
    lanes: int


class Matrices:
    def __init__(self, elements: Elements, contraction: Contraction) -> None:
        self.elements, self.contraction, self.op = elements, contraction, contraction.op
        parts = contraction.batch, contraction.left.loops, contraction.right.loops, contraction.depth
        self.batch, self.rows, self.columns, self.depth = (
            volume(elements.layouts.extents(self.op, loops)) for loops in parts
        )

    def _point(self, *parts: tuple[Sequence[int], Index]) -> list[Index]:
        extents = self.elements.layouts.extents
        return point_of(self.op, *((loops, delinearize(flat, extents(self.op, loops))) for loops, flat in parts))

    def result_point(self, batch: Index, row: Index, column: Index) -> list[Index]:
        of = self.contraction
        return self._point((of.batch, batch), (of.left.loops, row), (of.right.loops, column))

    def operand_point(self, side: Factor, batch: Index, outer: Index, step: Index) -> list[Index]:
        """`outer` is the row or the column."""
        return self._point((self.contraction.batch, batch), (side.loops, outer), (self.contraction.depth, step))

    def factor(self, side: Factor, element: Value, guard: Guard = ()) -> Value:
        """What is multiplied, given an operand's element. Where the guard fails, the product changes no sum."""
        kernel, values = self.elements.kernel, {self.op.body.block.arguments[side.operand]: element}
        self.elements.bodies.run(side.ops, values, ())
        zero = kernel.literal(-0.0 if side is self.contraction.left else 0.0, side.value.type)
        return kernel.masked(guard, values[side.value], zero)

    def extent(self, side: Factor) -> Index:
        """The rows or the columns."""
        return self.rows if side is self.contraction.left else self.columns

    def _address(self, side: Factor, point: Point) -> Index:
        """In the largest of the arrays that an operand's element is made from."""
        elements, op = self.elements, self.op
        places = Footprint(elements).of_element(op.operands[side.operand], subscripts(op, side.operand, point))
        return max(places, key=lambda place: elements.layouts.count(place.array)).address if places else Index()

    def allows(self, side: Factor, access: Access) -> bool:
        """Whether each run of so many elements of an operand is one aligned vector in memory."""
        (along_depth, lanes), batch, outer, step = access, unknown(), unknown(), unknown()
        ends = [(outer, step * lanes + i) if along_depth else (outer * lanes + i, step) for i in (0, lanes - 1)]
        first, last = (self._address(side, self.operand_point(side, batch, *end)) for end in ends)
        extent = self.depth if along_depth else self.extent(side)
        return extent.multiple % lanes == first.multiple % lanes == 0 and last == first + (lanes - 1)

    def access(self, side: Factor) -> Access:
        lanes = min(self.elements.kernel.model.lanes_of(self.op.body.block.arguments[side.operand].type), RUN)
        for access in Access(False, lanes), Access(True, lanes):
            if lanes > 1 and self.allows(side, access):
                return access
        loops, innermost = [unknown() for _ in self.op.iterator_types], self.contraction.depth[-1]
        address = self._address(side, loops)
        across, along = (abs(address.step(loops[loop]) or _FAR) for loop in (side.loops[-1], innermost))
        return Access(along < across and self.elements.layouts.extents(self.op)[innermost].typical >= _SHORTEST_LINE, 1)

    def root_point(self, point: Point) -> list[Index]:
        """The point of the dispatch's root that uses a point of the contraction."""
        dispatch = self.elements.dispatch
        loops = dispatch.anchors[0].loops
        return point_of(dispatch.root, (loops.values(), (point[loop] for loop in loops)))

    def write(self, results: Sequence[tuple[Point, Value, Guard]]) -> None:
        """Finish the dispatch from the contraction's results, at points that all exist."""
        points = []
        for point, value, guard in results:
            self.elements.define(self.op, point, [value])
            points.append((self.root_point(point), guard))
        self.elements.write(points)
