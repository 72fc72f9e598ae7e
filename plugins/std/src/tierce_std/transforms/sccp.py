"""`sccp`: sparse conditional constant propagation through folds, branches, scf ops and private functions.

It assumes that no block runs and no value varies until it finds otherwise. Values that stay constant are replaced.
"""

from __future__ import annotations

from collections.abc import Iterable, Sequence

from tierce import ir
from tierce.dialect import ConstantLike, SymbolTable
from tierce.interfaces import Fold, SuccessorOperands
from tierce.ir.symbols import cached_symbols, lookup, references
from tierce.rewrite import Rewriter, constant_of
from tierce_std.dialects import arith, cf, func, scf


def propagate_constants(op: ir.Operation) -> None:
    """Branches that are never taken are left for `canonicalize` to remove."""
    with cached_symbols():
        known = _Solver(op).solve()
    rewriter = Rewriter()
    for value, constant in known.items():
        owner = value.owner
        if constant is None or not value.users or constant_of(value) or value.block is None:
            continue
        if replacement := arith.materialize(constant, value.type):
            holder = owner if isinstance(owner, ir.Operation) else owner.parent_op
            replacement.location = holder.location if holder else None
            with rewriter.after_value(value):
                value.replace_uses(rewriter.insert(replacement).result)
    for value, constant in reversed(known.items()):
        if constant is not None:
            rewriter.erase_if_dead(value.owner)


class _Solver:
    def __init__(self, root: ir.Operation) -> None:
        self.root = root
        self.known: dict[ir.Value, ir.Attribute | None] = dict.fromkeys(root.captures())
        """A value's constant, or None if it varies. One that is absent has not been reached."""
        self.live: set[ir.Block] = set()
        self.pending: dict[ir.Operation, None] = {}
        self.callers = _closed_functions(root) if SymbolTable in root.traits else {}

    def solve(self) -> dict[ir.Value, ir.Attribute | None]:
        self.enter_all(self.root)
        while self.pending:
            op = self.pending.popitem()[0]
            if op.parent in self.live:
                self.visit(op)
        return self.known

    def meet(self, value: ir.Value, constant: ir.Attribute | None) -> None:
        if value in self.known:
            if self.known[value] in (None, constant):
                return
            constant = None
        self.known[value] = constant
        self.pending.update(value.users)

    def vary(self, values: Iterable[ir.Value]) -> None:
        for value in values:
            self.meet(value, None)

    def flow(self, sources: Sequence[ir.Value], targets: Sequence[ir.Value]) -> None:
        for source, target in zip(sources, targets, strict=True):
            if source in self.known:
                self.meet(target, self.known[source])

    def enter(self, block: ir.Block, values: Sequence[ir.Value] = ()) -> None:
        """The values go to the block's last arguments; the others vary."""
        if block not in self.live:
            self.live.add(block)
            self.pending.update(dict.fromkeys(reversed(block.ops)))
        count = len(block.arguments) - len(values)
        self.vary(block.arguments[:count])
        self.flow(values, block.arguments[count:])

    def enter_all(self, op: ir.Operation) -> None:
        for region in op.regions:
            if region.blocks:
                self.enter(region.block)

    def visit(self, op: ir.Operation) -> None:
        if op in self.callers or any(value not in self.known for value in op.operands):
            return
        constants = [self.known[value] for value in op.operands]
        first = constants[0] if constants else None
        choice = first.value if isinstance(first, ir.IntegerAttr) else None
        if op.successors:
            self.branch(op, choice)
        elif isinstance(op, scf.If | scf.IndexSwitch):
            self.choose(op, choice)
        elif isinstance(op, scf.For):
            self.enter(op.body.block, op.init_args)
            self.flow(op.init_args, op.results)
        elif isinstance(op, scf.While | scf.ExecuteRegion):
            self.enter(op.regions[0].block, op.operands)
        elif isinstance(op, scf.Yield | scf.Condition | func.Return):
            self.leave(op, choice)
        elif isinstance(op, func.Call) and (callee := lookup(op, op.callee)) in self.callers:
            assert callee is not None
            self.enter(callee.regions[0].block, op.operands)
        elif op.regions:
            self.enter_all(op)
            self.vary(op.results)
        elif op.results:
            self.fold(op, constants)

    def branch(self, op: ir.Operation, choice: int | None) -> None:
        taken: Iterable[int] = range(len(op.successors))
        if choice is not None and isinstance(op, cf.CondBranch):
            taken = [1 - choice]
        elif choice is not None and isinstance(op, cf.Switch):
            taken = [next((number for number, case in enumerate(op.cases, 1) if case.number == choice), 0)]
        passed = SuccessorOperands.of(op)
        self.vary(op.results)
        self.enter_all(op)
        for number in taken:
            self.enter(op.successors[number], [op.operands[i] for i in passed(op, number)] if passed else ())

    def choose(self, op: scf.If | scf.IndexSwitch, choice: int | None) -> None:
        if choice is None:
            self.enter_all(op)
            return
        if isinstance(op, scf.If):
            region = op.regions[1 - choice]
        else:
            region = op.case_regions[op.cases.index(choice)] if choice in op.cases else op.default_region
        if region.blocks:
            self.enter(region.block)

    def leave(self, op: ir.Operation, choice: int | None) -> None:
        holder = op.parent_op
        assert holder is not None
        if isinstance(op, func.Return):
            for call in self.callers.get(holder, ()):
                self.flow(op.operands, call.results)
        elif isinstance(op, scf.Condition):
            if choice != 0:
                self.enter(holder.regions[1].block, op.args)
            if choice != 1:
                self.flow(op.args, holder.results)
        else:
            if isinstance(holder, scf.For | scf.While):
                self.enter(holder.regions[0].block, op.operands)
            if not isinstance(holder, scf.While):
                self.flow(op.operands, holder.results)

    def fold(self, op: ir.Operation, constants: Sequence[ir.Attribute | None]) -> None:
        if ConstantLike in op.traits:
            self.meet(op.result, constant_of(op.result))
            return
        folded = next(filter(None, (folder(op, constants) for folder in Fold.all(op))), None)
        if folded is None:
            self.vary(op.results)
            return
        for result, each in zip(op.results, folded if isinstance(folded, Sequence) else [folded], strict=True):
            # Only an operand's change brings the op up again, so no other value's constant can be relied on.
            constant = each if isinstance(each, ir.Attribute) else self.known[each] if each in op.operands else None
            self.meet(result, constant)


def _closed_functions(root: ir.Operation) -> dict[ir.Operation, list[func.Call]]:
    """The private functions that nothing refers to but calls, with those calls."""
    ops = root.walk()
    callers: dict[ir.Operation, list[func.Call]] = {
        op: [] for op in ops if isinstance(op, func.Func) and op.sym_visibility == "private" and not op.is_declaration
    }
    escaped = set()
    for op in ops:
        for reference in references(op):
            if (target := lookup(op, reference)) in callers:
                assert target is not None
                if isinstance(op, func.Call) and op.attributes["callee"] is reference:
                    callers[target].append(op)
                else:
                    escaped.add(target)
    return {function: calls for function, calls in callers.items() if calls and function not in escaped}
