"""Conversion: one walk that replaces ops with others whose values may have other types. Nothing is rolled back."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from typing import Any

from tierce.builtin import UnrealizedConversionCast
from tierce.diagnostics import Error
from tierce.ir import Operation, Region, Type, Value
from tierce.ir.dominance import reverse_post_order
from tierce.rewrite.rewriter import Rewriter

Conversion = Callable[[Any, Any], None]
"""`convert(op, converter)` replaces or erases the op, or leaves all as it is to decline."""


class Converter(Rewriter):
    """While it runs, the ops not yet converted keep their old operands and types.

    `converter.get(value)` gives the converted form of one. Where old and new ops meet at the end, a cast joins them.
    """

    def __init__(self, convert_type: Callable[[Type], Type] = lambda type: type) -> None:
        super().__init__()
        self.convert_type = convert_type
        self.converted: dict[Value, Value] = {}

    def get(self, value: Value) -> Value:
        """The form of a value that has the converted type."""
        while (new := self.converted.get(value)) is not None:
            value = new
        wanted = self.convert_type(value.type)
        if wanted is value.type:
            return value
        cast = value.owner
        if isinstance(cast, UnrealizedConversionCast) and len(cast.operands) == len(cast.results) == 1:
            source = cast.operands[0]
            if source.type is wanted:  # left by an earlier conversion
                return source
        return self(UnrealizedConversionCast([value], [wanted]))

    def get_all(self, values: Iterable[Value]) -> list[Value]:
        return [self.get(value) for value in values]

    def replace_uses(self, old: Value, new: Value) -> None:
        self.changed = True
        if old is new:
            return
        # Noted even where the type stays, as `old` may be what another value was converted to.
        self.converted[old] = new
        if old.type is new.type:
            old.replace_uses(new)

    def erase(self, op: Operation) -> None:
        self.changed = True
        if op is self.anchor:
            self.anchor = op.next
        op.erase()

    def run(self, root: Operation, conversions: Callable[[Operation], Sequence[Conversion]]) -> None:
        """Offer each op inside `root` to its conversions, definitions before uses, and then the ops that they make."""
        pending, seen = _in_order(root.regions)[::-1], set()
        while pending:
            op = pending.pop()
            if op.parent is None or op in seen:
                continue
            seen.add(op)
            try:
                for convert in conversions(op):
                    self.block, self.anchor, self.location = op.parent, op, op.location
                    self.changed = False
                    convert(op, self)
                    if self.changed:
                        break
            except Error as error:
                error.location = error.location or op.location
                raise
            if self.touched:
                pending += [new for new in reversed(self.touched) if new not in seen]
                self.touched.clear()
        self.finish()

    def finish(self) -> None:
        """Cast back to its old type each converted value that an unconverted op still uses."""
        for old, new in self.converted.items():
            if not old.users:
                continue
            while new in self.converted:
                new = self.converted[new]
            if old.type is new.type:
                old.replace_uses(new)
            for user in [user for user in old.users if isinstance(user, UnrealizedConversionCast)]:
                if len(user.operands) == len(user.results) == 1 and user.result.type is new.type:
                    user.result.replace_uses(new)
                    user.erase()
            if old.users:
                self.location = next(iter(old.users)).location
                with self.after_value(new):
                    old.replace_uses(self.insert(UnrealizedConversionCast([new], [old.type])).result)
        self.converted.clear()


def _in_order(regions: Iterable[Region]) -> list[Operation]:
    found: list[Operation] = []
    for region in regions:
        for block in dict.fromkeys(reverse_post_order(region) + region.blocks):
            for op in block.ops:
                found.append(op)
                if op.regions:
                    found += _in_order(op.regions)
    return found


def require_legal(root: Operation, is_legal: Callable[[Operation], bool], goal: str) -> None:
    """Raise an error that names every kind of op inside `root` that is not legal, each at its first place."""
    left = [op for op in root.walk()[1:] if not is_legal(op)]
    # Casts only mark the edges of what was left, unless there is nothing else.
    left = [op for op in left if not isinstance(op, UnrealizedConversionCast)] or left
    if left:
        counts = Counter(op.name for op in left)
        first, *others = ({op.name: op for op in reversed(left)}[name] for name in counts)
        notes = [(f"nor can '{op.name}' ({counts[op.name]} in all)", op.location) for op in others]
        raise first.error(f"cannot be lowered to {goal} ({counts[first.name]} in all)", notes)
