"""A generated program with its arguments, and how several become one."""

import re
from collections.abc import Sequence
from typing import Any, NamedTuple

from tierce_check.comparison.check import Check
from tierce_check.programs.spelling import Typed, spell_function


class Program(NamedTuple):
    text: str
    """Functions, of which @main is to be run."""
    arguments: Sequence[Any]
    types: Sequence[str]
    results: Sequence[str]
    constants: frozenset[int] = frozenset()
    """The positions of arguments that a back end should be given as constants."""
    tolerance: float | None = 0
    """0 if floats must be equal, which they are only under `strict_fp`."""
    may_fault: bool = False
    """Whether it may go out of bounds, in which case every back end must say so."""

    def check(self, **options: Any) -> Check:
        own: dict[str, Any]
        own = {"tolerance": self.tolerance, "strict_fp": self.tolerance == 0, "may_fault": self.may_fault}
        return Check(self.text, "main", self.arguments, **own | options)


def joined(programs: Sequence[Program]) -> Program:
    """One program that calls programs of one kind, which is quicker to compile than they are apart."""
    if len(programs) == 1:
        return programs[0]
    texts, calls, constants = [], [], set()
    arguments: list[Typed] = []
    results: list[Typed] = []
    for number, program in enumerate(programs):
        texts.append(re.sub(r"@(\w+)", rf"@\1_{number}", program.text.replace("func.func @", "func.func private @")))
        constants |= {len(arguments) + position for position in program.constants}
        own = [(f"%a{number}_{i}", type) for i, type in enumerate(program.types)]
        arguments += own
        results += [(f"%r{number}#{i}", type) for i, type in enumerate(program.results)]
        calls.append(
            f"%r{number}:{len(program.results)} = func.call @main_{number}({', '.join(name for name, _ in own)}) "
            f": ({', '.join(program.types)}) -> ({', '.join(program.results)})"
        )
    return programs[0]._replace(
        text="\n".join([*texts, spell_function("main", arguments, calls, results)]),
        arguments=[value for program in programs for value in program.arguments],
        types=[type for _, type in arguments],
        results=[type for _, type in results],
        constants=frozenset(constants),
    )
