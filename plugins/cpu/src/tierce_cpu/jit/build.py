"""A module of the llvm dialect in; a `Program` out, with its thunks, its object code and what the loader needs."""

import mmap
from itertools import accumulate

from tierce import ir
from tierce.backend import COLD, EntryPoint
from tierce.builtin import Module
from tierce.ir.symbols import is_public
from tierce_cpu import marks
from tierce_cpu.jit.codegen import Abort, Unit, data_layout, object_code
from tierce_cpu.jit.program import Program
from tierce_cpu.jit.shims import define_shim
from tierce_cpu.jit.symbols import LiveSymbols
from tierce_cpu.jit.thunks import add_thunks, prepared_words
from tierce_cpu.machine import Machine
from tierce_cpu.runtime import table
from tierce_llvm.dialects import llvm
from tierce_llvm.export import ExternalData, export

_LARGE = 1 << 20
_DEEPEST_OPTIMISED = 40
"""LLVM's optimiser takes time that grows as a high power of the depth of a loop nest."""


def build_program(module: Module, entry: EntryPoint, machine: Machine, runnable: Machine | None) -> Program:
    """The module is used up. Object code is made only if there is a `runnable` form of the machine."""
    prepare = add_thunks(module, entry)
    live = LiveSymbols(module, marks.THUNKS)
    cold = frozenset(name for name in live.functions if _is_cold(name, live))
    scheduled = frozenset(name for name in live.loops if marks.SCHEDULED in live.functions[name].attributes)
    _choose_inlining(live, cold, scheduled)
    for name in live.opaque:
        if python := table.python_function(name):
            define_shim(live.functions[name], python)

    variables = {name: op for name, op in live.ops.items() if isinstance(op, llvm.Global)}
    zeroed = {name: size for name, op in variables.items() if (size := _take_zeros(op))}
    data: dict[str, ExternalData] = {}
    risky = live.risky_ops()
    unit = Unit(
        text=export(module, triple=machine.triple, data_layout=data_layout(machine), external=data),
        exported=live.roots,
        # Cold kernels go through all the weights at each load, cached or not, so they are worth LLVM's lean passes.
        cold=cold - scheduled,
        scheduled=scheduled,
        plain=frozenset(live.loops) - cold - scheduled,
        may_abort=bool(risky),
    )
    return Program(
        code=_compile(unit, runnable, risky) if runnable else b"",
        unit=unit.to_bytes(),
        data=dict(data),
        locations=live.first_uses,
        exported=sorted(live.roots),
        zeroed=zeroed,
        prepared=[isinstance(type, llvm.PointerType) for type in prepared_words(prepare)] if prepare else None,
        spares_constants=prepare is not None and is_public(prepare),
        is_brief=live.is_brief(marks.ENTER),
        keeps_pointers=any(not op.constant and "ptr" in str(op.global_type) for op in variables.values()),
    )


def _compile(unit: Unit, machine: Machine, risky: list[ir.Operation]) -> bytes:
    """If LLVM gives up, the error is at the intrinsic that it names, or else at the first risky op."""
    try:
        return object_code(unit, machine)
    except Abort as abort:
        named = (op for op in risky if isinstance(op, llvm.CallIntrinsic) and op.intrin in abort.message)
        raise next(named, risky[0]).error(f"is refused: {abort.message}") from None


def _is_cold(name: str, live: LiveSymbols) -> bool:
    function = live.functions[name]
    return COLD in function.attributes or _is_nested_deeply(function, live.loops.get(name, []))


def _is_nested_deeply(function: llvm.Func, edges: list[ir.Operation]) -> bool:
    """Whether more than `_DEEPEST_OPTIMISED` loops span one block."""
    if len(edges) <= _DEEPEST_OPTIMISED:
        return False
    order = {block: position for position, block in enumerate(function.body.blocks)}
    spans = {min(order[to] for to in edge.successors): order[edge.parent] for edge in edges if edge.parent}
    changes = sorted([*((start, 1) for start in spans), *((end + 1, -1) for end in spans.values())])
    return max(accumulate(change for _, change in changes)) > _DEEPEST_OPTIMISED


def _choose_inlining(live: LiveSymbols, cold: frozenset[str], scheduled: frozenset[str]) -> None:
    """Leaves are inlined into kernels: mostly they are math functions, outlined so that Python expands each once."""
    called = {name for kernel in scheduled - cold for name in live.uses[kernel]}
    for name in called - live.loops.keys() - cold:
        function = live.functions.get(name)
        if function and not function.is_declaration and live.uses[name] <= live.opaque:
            function.always_inline = not function.no_inline
    for name in cold | scheduled:
        live.functions[name].always_inline = False


def _take_zeros(op: llvm.Global) -> int:
    """Make a large global of zeros a declaration and give its size, as code can reach only 2 GB of its own data."""
    if op.thread_local or (op.initializer.blocks and not _returns_blank(op)) or (op.alignment or 1) > mmap.PAGESIZE:
        return 0
    value = op.value
    if value is None:
        blank = bool(op.initializer.blocks) or op.linkage not in ("external", "extern_weak")
    else:
        splat = isinstance(value, ir.DenseElementsAttr) and value.is_splat and not any(value.data)
        blank = splat or isinstance(value, llvm.ZeroAttr | llvm.UndefAttr)
    if not blank or (size := llvm.size_of(op.global_type)) < _LARGE:
        return 0
    for block in list(op.initializer.blocks):
        block.erase()
    op.value, op.linkage, op.dso_local, op.visibility = None, "external", False, "default"
    return size


def _returns_blank(op: llvm.Global) -> bool:
    return isinstance(op.initializer.block.terminator.operands[0].owner, llvm.KeywordConstant)
