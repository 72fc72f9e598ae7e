"""Host code in; which of its ops may, themselves or through what they run, launch or touch unknown memory out."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable

from tierce import ir
from tierce.builtin import Module
from tierce.dialect import FunctionLike
from tierce.ir.symbols import references, symbols_of
from tierce_gpu.dialects import gpu
from tierce_std.dialects import func, memref
from tierce_std.dialects.memref import is_memref


class Reach:
    def __init__(self, module: Module) -> None:
        ops, self._symbols = module.walk(), symbols_of(module)
        self._leaks_addresses = any(isinstance(op, memref.ExtractAlignedPointerAsIndex) for op in ops)
        self._callers: dict[ir.Operation | None, list[ir.Operation]] = defaultdict(list)
        indirect = [op for op in ops if isinstance(op, func.CallIndirect)]
        for op in ops:
            if isinstance(op, func.Call | func.Constant) or op.name == "llvm.call":
                for reference in references(op):
                    self._callers[self._symbols.get(reference.root)] += (
                        indirect if isinstance(op, func.Constant) else [op]
                    )
        self.launching = self._reaching(op for op in ops if isinstance(op, gpu.LaunchFunc | gpu.Wait))
        self.unbounded = self._reaching(filter(self._is_unbounded, ops))
        self.external = self._reaching(filter(_is_declaration, self._symbols.values()))

    def is_called(self, name: str) -> bool:
        """Whether the program calls a function, or takes its address."""
        return self._symbols[name] in self._callers

    def _reaching(self, seeds: Iterable[ir.Operation]) -> set[ir.Operation]:
        """The ops that may run one of `seeds`: those round it, the calls of those, and so on."""
        found, pending = set[ir.Operation](), list(seeds)
        while pending:
            if (op := pending.pop()) not in found and op.parent_op:
                found.add(op)
                pending += [op.parent_op, *self._callers.get(op, ())]
        return found

    def _is_unbounded(self, op: ir.Operation) -> bool:
        """Whether an op gets at memory other than through the elements of the memrefs that it is given."""
        if isinstance(op, memref.GetGlobal):
            return not getattr(self._symbols.get(op.symbol), "constant", False)
        if isinstance(op, memref.ReinterpretCast):
            return not isinstance(op.source.owner, memref.Allocation)
        if isinstance(op, memref.Load):
            return is_memref(op.result)
        return self._leaks_addresses and (op.name.startswith("llvm.") or _is_declaration(op))


def _is_declaration(op: ir.Operation) -> bool:
    return isinstance(op, FunctionLike) and op.is_declaration and not op.sym_name.startswith("tierce_")
