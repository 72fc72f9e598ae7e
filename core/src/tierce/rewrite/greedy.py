"""Applies patterns and folds from a worklist until nothing changes."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import Any

from tierce.declare.traits import ConstantLike, IsolatedFromAbove, Unregistered
from tierce.diagnostics import Error
from tierce.effects import is_dead
from tierce.interfaces import Canonicalize
from tierce.ir import Operation
from tierce.ir.dominance import reverse_post_order
from tierce.rewrite.folding import fold
from tierce.rewrite.rewriter import Pattern, Rewriter

# Patterns that undo each other would otherwise never stop.
_REWRITES_PER_OP, _SPARE_REWRITES = 200, 1_000_000


class PatternIndex(dict[type[Operation], list[Callable[[Any, Any], None]]]):
    """The functions of the patterns that each class of op is a root of."""

    def __init__(self, patterns: Iterable[Pattern]) -> None:
        self.patterns = list(patterns)
        for each in self.patterns:
            if not isinstance(each, Pattern):
                raise Error(f"{getattr(each, '__name__', each)} is not a pattern; declare it with @pattern(OpClass)")

    def __missing__(self, cls: type[Operation]) -> list[Callable[[Any, Any], None]]:
        found = self[cls] = [pattern.apply for pattern in self.patterns if issubclass(cls, pattern.roots)]
        return found


def apply_patterns(root: Operation, patterns: Iterable[Pattern] = (), *, canonical: bool = False) -> bool:
    """Rewrite all inside `root`, in order, and say whether anything changed.

    Along the way ops are folded, dead ops and blocks dropped, and constants merged at the top of their function.
    `canonical` adds every op's canonicalization patterns.
    """
    return _Driver(root, PatternIndex(patterns), canonical).run()


class _Driver:
    def __init__(self, root: Operation, patterns: PatternIndex, canonical: bool) -> None:
        self.root = root
        self.patterns = patterns
        self.canonical = canonical
        self.rewriter = Rewriter()
        self.constants: dict[tuple[object, ...], Operation] = {}

    def run(self) -> bool:
        rewriter, root = self.rewriter, self.root
        worklist = dict.fromkeys(root.walk()[:0:-1])
        budget = _REWRITES_PER_OP * len(worklist) + _SPARE_REWRITES
        changed = False
        while worklist or self.drop_unreachable_blocks():
            if worklist:
                op = worklist.popitem()[0]
                if op.parent is None:
                    continue
                self.visit(op)
            if rewriter.changed:
                changed, rewriter.changed = True, False
                for touched in reversed(rewriter.touched):
                    if touched.parent and touched not in worklist and self.in_scope(touched):
                        worklist[touched] = None
                rewriter.touched.clear()
                if (budget := budget - 1) < 0:
                    raise op.error(
                        "is rewritten without end: a pattern builds ops but leaves it, or two undo each other"
                    )
        return changed

    def in_scope(self, op: Operation) -> bool:
        return op is not self.root and (IsolatedFromAbove in self.root.traits or self.root.contains(op))

    def visit(self, op: Operation) -> None:
        rewriter = self.rewriter
        if is_dead(op):
            rewriter.erase(op)
            return
        if ConstantLike in op.traits:
            self.share_constant(op)
            if op.parent is None:
                return
        rewriter.block, rewriter.anchor, rewriter.location = op.parent, op, op.location
        if folded := fold(op):
            rewriter.replace(op, rewriter.place(folded))
            return
        functions = self.patterns[type(op)]
        for function in functions + Canonicalize.all(op) if self.canonical else functions:
            function(op, rewriter)
            if rewriter.changed:
                if op.parent:
                    rewriter.touched[op] = None
                return

    def share_constant(self, op: Operation) -> None:
        block = op.parent
        assert block is not None
        while (holder := block.parent_op) and holder.parent and holder is not self.root:
            if IsolatedFromAbove in holder.traits or Unregistered in holder.traits:
                break
            block = holder.parent
        assert block.parent is not None
        entry = block.parent.block
        key = (entry, type(op), op.results[0].type, *op.attributes.items())
        known = self.constants.get(key)
        if known is op:
            return
        if known and known.parent is entry:
            self.rewriter.replace(op, known)
            return
        self.constants[key] = op
        op.detach()
        entry.insert(op, entry.first)

    def drop_unreachable_blocks(self) -> bool:
        for op in self.root.walk():
            for region in op.regions:
                if len(region.blocks) > 1 and (op.parent or op is self.root):
                    reachable = set(reverse_post_order(region))
                    for block in [block for block in region.blocks if block not in reachable]:
                        for inner in block.ops:
                            self.rewriter.erase(inner)
                        block.erase()
                        self.rewriter.touched.update(dict.fromkeys(each.terminator for each in reachable))
        return self.rewriter.changed
