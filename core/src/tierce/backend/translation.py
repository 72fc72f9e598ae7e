"""A program in, target code out: what `tierce translate` does."""

from tierce import plugins
from tierce.builtin import Module
from tierce.bulk import bulk_work
from tierce.pipeline.lowering import lower_for, naming_absent_lowerings
from tierce.text.files import parse
from tierce.verifier import verify


def find_target(name: str) -> plugins.Listed:
    return plugins.find("targets", name, "target")


def translate(program: str | Module, to: str, chip: str | None = None) -> str | bytes:
    """Lower a program as far as a target needs, and give its code. A module that is passed is not changed."""
    target = find_target(to).load()
    with bulk_work():
        if isinstance(program, Module):
            verify(program)
        module = program.clone() if isinstance(program, Module) else parse(program)
        lower_for(module, to)
        with naming_absent_lowerings():
            code: str | bytes = target(module, chip)
    return code
