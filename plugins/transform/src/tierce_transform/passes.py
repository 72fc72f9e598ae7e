"""Finds the script in a module, applies it to that module, and drops it."""

from __future__ import annotations

from tierce import ir
from tierce.builtin import Module
from tierce.diagnostics import Error, suggestion
from tierce.pipeline import ignores
from tierce.verifier import verify
from tierce_transform.dialects import transform
from tierce_transform.dialects.transform.control import HAS_SEQUENCES
from tierce_transform.interpreter import State
from tierce_transform.transforms.guards import check_tileable_ops

MAIN = "__transform_main"


def _sequences(op: ir.Operation) -> dict[str, transform.NamedSequence]:
    return {each.sym_name: each for each in reversed(op.walk(transform.NamedSequence)) if not each.is_declaration}


def _run(sequence: transform.NamedSequence, state: State) -> None:
    try:
        state.run(sequence.body.block, [[state.root]])
    except Error as error:
        error.location = error.location or sequence.location
        raise


@ignores("disable-expensive-checks")
def interpret(op: ir.Operation, *, entry_point: str = MAIN) -> None:
    """Apply the named sequence `entry-point` to the op that holds it. Consumed handles are always looked for."""
    sequences = _sequences(op)
    if entry_point not in sequences:
        raise Error(f"there is no named sequence @{entry_point}{suggestion(entry_point, sequences)}", op.location)
    _run(sequences[entry_point], State(op))


def _take_scripts(module: ir.Operation) -> list[Module]:
    """Move the transform ops of each module to one of their own, where they still find each other."""
    script, nested = Module.empty(), []
    module.attributes.pop(HAS_SEQUENCES, None)
    for op in [op for region in module.regions for block in region.blocks for op in block.ops]:
        if op.definition.dialect is transform.dialect:
            op.detach()
            script.body.block.insert(op)
        elif isinstance(op, Module) and op.body.block.first:
            nested += _take_scripts(op)
            if not op.body.block.first:
                op.erase()
    return [script, *nested]


def erase_schedule(op: ir.Operation) -> None:
    """Drop every script, and the modules that held nothing else."""
    _take_scripts(op)


def apply_embedded(module: ir.Operation, *, checked: bool = False) -> None:
    """Apply and drop a program's `@__transform_main`, ahead of a back end."""
    scripts = _take_scripts(module)
    main = next((found for script in scripts if (found := _sequences(script).get(MAIN))), None)
    if main is None:
        return
    state = State(module, compiling=True, checked=checked)
    if checked:
        # Tiles are cut to fit, so once an op is tiled nothing shows that its operands did not agree.
        with state.hiding(module):
            check_tileable_ops(module)
    _run(main, state)
    try:
        verify(module)
    except Error as error:
        error.notes.append(("this script left the invalid IR", main.location))
        raise
