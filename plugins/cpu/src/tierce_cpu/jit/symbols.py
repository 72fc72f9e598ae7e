"""A module of the llvm dialect in; the symbols that its thunks need out, with what each of those uses and does."""

from collections.abc import Collection

from tierce import ir
from tierce.builtin import Module
from tierce.diagnostics import Location
from tierce.ir.symbols import references, symbols_of
from tierce_cpu import marks
from tierce_cpu.lower.functions import back_edges, reachable
from tierce_llvm.dialects import llvm

_SCHEDULED_INTRINSICS = ("llvm.ldexp", "llvm.x86.avx512bf16.dpbf16ps", "llvm.x86.avx512.pmaddw", "llvm.x86.avx2.pmadd")
"""Those that the schedule uses, and only where the machine has them."""
_TARGET_KEYS = {"target_cpu", "target_features", "garbageCollector", "personality"}
_UNUSUAL = ("llvm.intr.coro", "llvm.intr.experimental", "llvm.intr.vp", "llvm.intr.matrix", "llvm.intr.vscale")
_BRIEF = {"tierce_allocate", "tierce_free", "tierce_fail", "tierce_report_value", marks.BOUND}


class LiveSymbols:
    """What one walk finds of a module. The symbols that no root leads to are erased."""

    def __init__(self, module: Module, roots: Collection[str]) -> None:
        self.ops = symbols_of(module)
        self.roots = frozenset(self.ops.keys() & roots)
        self.uses: dict[str, set[str]] = {}
        self.first_uses: dict[str, Location | None] = {}
        self._copying: set[str] = set()
        self._risky: list[tuple[str, ir.Operation]] = []
        for name, symbol in self.ops.items():
            self._survey(name, symbol)
        for name in self.ops.keys() - reachable(self.uses, self.roots):
            self.ops.pop(name).erase()
        self.functions = {name: op for name, op in self.ops.items() if isinstance(op, llvm.Func)}
        self.loops = {name: edges for name, function in self.functions.items() if (edges := back_edges(function))}
        """The back edges of each function that has any."""
        self.opaque = {name for name, function in self.functions.items() if function.is_declaration} - _BRIEF
        """The declarations, but for those of the runtime that are known to return at once."""

    def _survey(self, name: str, symbol: ir.Operation) -> None:
        used = self.uses[name] = set()
        for op in symbol.walk():
            if _may_abort(op):
                self._risky.append((name, op))
            if isinstance(op, llvm.Call | llvm.AddressOf):
                for reference in references(op):
                    used.add(reference.root)
                    self.first_uses.setdefault(reference.root, op.location)
            elif op.name.startswith("llvm.intr.mem"):
                self._copying.add(name)

    def risky_ops(self) -> list[ir.Operation]:
        """Those for which LLVM might end the process."""
        return [op for name, op in self._risky if name in self.ops]

    def is_brief(self, function: str) -> bool:
        """Whether a call neither loops, nor copies memory, nor leaves the program."""
        slow = self.loops.keys() | self._copying | {name for name in self.opaque if not name.startswith("llvm.")}
        return slow.isdisjoint(reachable(self.uses, self.uses[function]))


def _may_abort(op: ir.Operation) -> bool:
    """Whether an op asks LLVM for something that only its code generator can check."""
    if isinstance(op, llvm.CallIntrinsic):
        return True
    if isinstance(op, llvm.Func):
        is_intrinsic = op.sym_name.startswith("llvm.") and not op.sym_name.startswith(_SCHEDULED_INTRINSICS)
        retargets = "target-" in str(op.attributes.get("passthrough"))
        return is_intrinsic or retargets or not _TARGET_KEYS.isdisjoint(op.attributes)
    return isinstance(op, llvm.InlineAsm) or op.name.startswith(_UNUSUAL)
