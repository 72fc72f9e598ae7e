"""A module in the llvm and nvvm dialects in; LLVM IR, and from that PTX, out."""

from __future__ import annotations

import re

from tierce import ir
from tierce.ir.symbols import is_public
from tierce_cuda.chips import TRIPLE, Chip
from tierce_cuda.dialects import nvvm
from tierce_gpu.llvm_targets.compiler import Compiler
from tierce_gpu.llvm_targets.export import export_for, mark_kernel, refuse_library_calls
from tierce_gpu.llvm_targets.server import Request
from tierce_llvm.dialects import llvm

COMPILER = Compiler("--nvptx-short-ptr")  # workgroup and private addresses fit in 32 bits
_LAUNCH_BOUNDS = ("nvvm.maxntid", "nvvm.reqntid", "nvvm.cluster_dim", "nvvm.minctasm", "nvvm.maxnreg")


def _refuse_newer_instructions(module: ir.Operation, chip: Chip) -> None:
    """At their place in the source, which neither LLVM nor the driver would name."""
    for op in module.walk():
        if isinstance(op, nvvm.Instruction):
            if op.needs_warpgroups and not chip.has_warpgroups:
                raise op.error(f"needs sm_90a, but this is {chip.name}")
            if op.since > chip.capability:
                raise op.error(f"needs sm_{op.since}, but this is {chip.name}")


def _entry_name(name: str) -> str:
    """What PTX calls a kernel. Its names have only word characters and `$`, start with no digit, and are not `_`."""
    return re.sub(r"[^\w$]|^(?=\d|_?$)", lambda found: f"_${found[0].encode().hex()}", name, flags=re.ASCII)


def _launch_bounds(function: llvm.Func) -> dict[str, str]:
    """What the function's nvvm attributes say, as LLVM spells it."""
    bounds = {}
    for key in _LAUNCH_BOUNDS:
        if (given := function.attributes.get(key)) is not None:
            numbers = getattr(given, "values", None) or [getattr(given, "value", "")]
            bounds[key] = ",".join(map(str, numbers))
    return bounds


def llvm_ir(module: ir.Operation, chip: Chip) -> str:
    """The module is left in LLVM's terms, and may be given again."""
    _refuse_newer_instructions(module, chip)
    refuse_library_calls(module)
    for function in module.walk(llvm.Func):
        function.convergent = True  # LLVM drops this wherever it can show that no barrier is reached
        if function.attributes.pop(nvvm.KERNEL, None):
            mark_kernel(function, "ptx_kernelcc", _launch_bounds(function))
            function.sym_name = _entry_name(function.sym_name)
        elif not function.is_declaration and not is_public(function):
            function.linkage, function.always_inline = "internal", not function.no_inline
    return export_for(module, TRIPLE)


def ptx(text: str, chip: Chip) -> bytes:
    """Of LLVM IR. Several threads may call it at once."""
    return COMPILER.generate(Request(text, TRIPLE, chip.name, features=f"+ptx{chip.ptx}"))
