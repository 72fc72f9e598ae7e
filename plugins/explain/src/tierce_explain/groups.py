"""The fusion groups that passes report in; the boxes of their picture, and what each reads, out."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from tierce import ir
from tierce_explain.labels import label, place, written_name


class _Box(NamedTuple):
    ops: list[dict[str, Any]]
    types: list[str]
    """What each of its kernels gives. One op of the source may become several, as a pad's borders do."""
    reads: list[ir.Value]


class Groups:
    def __init__(self) -> None:
        self._boxes: list[_Box] = []
        self._positions: dict[object, int] = {}
        self._box_of: dict[ir.Value, int] = {}

    def add(self, ops: Sequence[ir.Operation]) -> None:
        """The last to run comes first."""
        shown = (each for op in reversed(ops) for each in (*_merged_into(op), op))
        rows = {each.location and str(each.location): _row(each) for each in shown}
        key = tuple(rows) if all(rows) else object()
        if (position := self._positions.setdefault(key, len(self._boxes))) == len(self._boxes):
            self._boxes.append(_Box(list(rows.values()), [], []))
        self._boxes[position].types.append(str((ops[0].results or ops[0].operands)[-1].type))
        self._boxes[position].reads.extend(source for op in ops for value in op.operands for source in _sources(value))
        self._box_of |= {value: position for op in ops for value in op.results}

    def picture(self) -> list[dict[str, Any]]:
        """Each box's ops and types, and the positions of the boxes whose results it reads."""
        return [
            {"ops": box.ops, "types": box.types, "reads": sorted({self._box_of.get(v, i) for v in box.reads} - {i})}
            for i, box in enumerate(self._boxes)
        ]


def _row(op: ir.Operation) -> dict[str, Any]:
    return {"label": label(op), **place(op.location)}


def _merged_into(op: ir.Operation) -> list[ir.Operation]:
    """The ops of a body that come of other ops of the source, which elementwise fusion has merged into this one."""
    return [inner for inner in op.walk()[1:] if inner.next and written_name(inner) != inner.name]


def _sources(value: ir.Value) -> list[ir.Value]:
    """A value, and those behind it as far as structured ops: through reshapes, slices and pads."""
    found, pending = {value: None}, [value]
    while pending:
        owner = pending.pop().owner
        if isinstance(owner, ir.Operation) and not hasattr(owner, "iterator_types"):
            behind = [each for each in owner.operands if isinstance(each.type, ir.ShapedType) and each not in found]
            found |= dict.fromkeys(behind)
            pending += behind
    return list(found)
