"""Runs pipelines, calling the plugins' hooks round each pass."""

from collections.abc import Sequence

from tierce import plugins
from tierce.bulk import bulk_work
from tierce.declare.traits import IsolatedFromAbove
from tierce.diagnostics import Error
from tierce.ir import Operation
from tierce.pipeline.text import Nested, Pass, Step, parse_pipeline
from tierce.verifier import verify


def run_pipeline(op: Operation, pipeline: str, *, verify_each: bool = True) -> None:
    """Run passes on an op, in place. The text is as for `--pass-pipeline`; its outer `builtin.module(...)` is optional.

    With `verify_each`, a pass that leaves invalid IR is an error that names it.
    """
    if not isinstance(op, Operation):
        raise Error(f"passes run on a module or op, as tierce.parse gives, not on a {type(op).__name__}")
    steps = parse_pipeline(pipeline)
    if len(steps) == 1 and isinstance(steps[0], Nested) and steps[0].anchor in (op.name, "any"):
        steps = steps[0].steps
    with bulk_work():
        _run_steps(op, steps, verify_each)


def _run_steps(op: Operation, steps: Sequence[Step], verify_each: bool) -> None:
    for step in steps:
        if isinstance(step, Pass):
            _run_pass(op, step, verify_each)
            continue
        for inner in (inner for region in op.regions for block in region.blocks for inner in block.ops):
            isolated = IsolatedFromAbove in inner.traits
            if inner.name == step.anchor and not isolated:
                raise inner.error("is not isolated from above, so passes cannot be nested on it")
            if isolated and step.anchor in (inner.name, "any"):
                _run_steps(inner, step.steps, verify_each)


def _run_pass(op: Operation, step: Pass, verify_each: bool) -> None:
    hooks = plugins.manager().hook
    hooks.tierce_before_pass(name=step.name, op=op)
    try:
        step.function(op, **step.options)
    except RecursionError as error:
        raise op.error(f"is nested or chained too deeply for the pass '{step.name}'") from error
    except MemoryError as error:
        raise op.error(f"is too large for the pass '{step.name}', which ran out of memory") from error
    if verify_each:
        try:
            verify(op)
        except Error as error:
            error.notes.append((f"the pass '{step.name}' left this invalid IR", None))
            raise
    hooks.tierce_after_pass(name=step.name, op=op)
