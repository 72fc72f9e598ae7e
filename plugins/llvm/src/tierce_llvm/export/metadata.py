"""The weights and loop annotations of branches in, LLVM's metadata nodes out."""

from __future__ import annotations

from tierce_llvm.dialects import llvm
from tierce_llvm.export.emitter import Emitter

# For each entry of each part of a loop annotation: LLVM's name, and how the value follows it.
_LOOP_HINTS = {
    ("", "disableNonforced"): ("disable_nonforced", "flag"),
    ("", "mustProgress"): ("mustprogress", "flag"),
    ("", "isVectorized"): ("isvectorized", "count"),
    ("vectorize", "disable"): ("vectorize.enable", "negated"),
    ("vectorize", "predicateEnable"): ("vectorize.predicate.enable", "boolean"),
    ("vectorize", "scalableEnable"): ("vectorize.scalable.enable", "boolean"),
    ("vectorize", "width"): ("vectorize.width", "count"),
    ("interleave", "count"): ("interleave.count", "count"),
    ("unroll", "disable"): ("unroll", "switch"),
    ("unroll", "count"): ("unroll.count", "count"),
    ("unroll", "runtimeDisable"): ("unroll.runtime.disable", "flag"),
    ("unroll", "full"): ("unroll.full", "flag"),
    ("unrollAndJam", "disable"): ("unroll_and_jam", "switch"),
    ("unrollAndJam", "count"): ("unroll_and_jam.count", "count"),
    ("licm", "disable"): ("licm.disable", "flag"),
    ("licm", "versioningDisable"): ("licm_versioning.disable", "flag"),
    ("distribute", "disable"): ("distribute.enable", "negated"),
    ("pipeline", "disable"): ("pipeline.disable", "boolean"),
    ("pipeline", "initiationinterval"): ("pipeline.initiationinterval", "count"),
    ("peeled", "count"): ("peeled.count", "count"),
    ("unswitch", "partialDisable"): ("unswitch.partial.disable", "flag"),
}


def _spell_hint(name: str, form: str, value: int) -> list[str]:
    """The members of one hint's node."""
    if form == "switch":
        name += ".disable" if value else ".enable"
    operands = {"count": [f"i32 {value:d}"], "boolean": [f"i1 {value:d}"], "negated": [f"i1 {not value:d}"]}
    prefix = "llvm" if name == "licm.disable" else "llvm.loop"
    return [f'!"{prefix}.{name}"', *operands.get(form, ())]


def _loop_node(loop: llvm.Record, emitter: Emitter) -> str:
    hints = []
    for (part, key), (name, form) in _LOOP_HINTS.items():
        record = loop.get(part) if part else loop
        value = record.get(key) if record else None
        if value is not None and (value or form != "flag"):
            hints.append(emitter.node(_spell_hint(name, form, value)))
    return emitter.node(hints, self_referring=True)


def branch_metadata(op: llvm.Br | llvm.CondBr | llvm.Switch, emitter: Emitter) -> str:
    """The weights and loop hints of a branch, each with a comma before it."""
    text = ""
    if not isinstance(op, llvm.Br) and op.branch_weights:
        text += ", !prof " + emitter.node(['!"branch_weights"', *(f"i32 {weight}" for weight in op.branch_weights)])
    if not isinstance(op, llvm.Switch) and op.loop_annotation:
        text += ", !llvm.loop " + _loop_node(op.loop_annotation, emitter)
    return text
