"""The steps that rewrite all inside an op: patterns, clean-ups, passes and bufferization."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from tierce import ir, run_pipeline
from tierce.diagnostics import Error, suggestion
from tierce.effects import is_dead
from tierce.ir import Operation
from tierce.passes.cse import eliminate_common_subexpressions
from tierce.passes.licm import hoist_from
from tierce_linalg.dialects import linalg
from tierce_std.dialects import memref
from tierce_tensor.dialects import tensor
from tierce_tensor.transforms.bufferize import one_shot
from tierce_tensor.transforms.empty_buffers import replace_with_allocation
from tierce_transform.schedule.matching import is_loop
from tierce_transform.schedule.targets import expect, expect_isolated, rewriter_at
from tierce_transform.transforms.pattern_sets import PATTERN_SETS, apply_sets


def apply_patterns(root: Operation, *names: str, cse: bool = False) -> None:
    """Apply sets of patterns inside an op. A name is what follows `transform.apply_patterns.` in a script."""
    for name in names:
        if name not in PATTERN_SETS:
            raise Error(f"there is no set of patterns '{name}'{suggestion(name, PATTERN_SETS)}")
    apply_sets(root, [PATTERN_SETS[name] for name in names], cse=cse)


def apply_cse(root: Operation) -> None:
    """Merge common subexpressions inside an op."""
    eliminate_common_subexpressions(root)


def apply_dce(root: Operation) -> None:
    """Erase the ops inside one that nothing needs."""
    for op in reversed(root.walk()[1:]):
        if op.parent and is_dead(op):
            op.erase()


def apply_licm(op: Operation) -> None:
    """Move out of a loop the pure ops that it does not affect."""
    if not is_loop(op):
        raise op.error("is not a loop")
    hoist_from(op)


def apply_registered_pass(root: Operation, name: str, options: Mapping[str, object] | None = None) -> None:
    """Run a pass or a named pipeline on an op."""

    def spell(value: object) -> str:
        return ",".join(map(str, value)) if isinstance(value, list | tuple) else str(value)

    listed = " ".join(f"{key}={spell(value)}" for key, value in (options or {}).items())
    run_pipeline(root, f"{name}{{{listed}}}" if listed else name, verify_each=False)


def empty_tensor_to_alloc_tensor(op: Operation) -> Operation:
    """Give a `tensor.empty` a buffer of its own."""
    return replace_with_allocation(expect(op, tensor.Empty))


def one_shot_bufferize(root: Operation, *, linalg_copies: bool = False, **options: Any) -> None:
    """Replace the tensors in a module or function with memrefs. The other options are those of the pass.

    With `linalg_copies` the copies that this needs are `linalg.copy`, which later steps can tile and vectorise.
    """
    expect_isolated(root)
    written = set(root.walk(memref.Copy))
    one_shot.one_shot_bufferize(root, **options)
    if linalg_copies:
        for copy in root.walk(memref.Copy):
            if copy not in written and all(isinstance(value.type, ir.MemRefType) for value in copy.operands):
                rewriter_at(copy).replace(copy, linalg.Copy.build(copy.source, copy.target))
