"""Reads pipeline text, such as `builtin.module(func.func(cse),inline{default-pipeline=})`, into steps."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

from tierce import plugins
from tierce.diagnostics import Error
from tierce.pipeline.options import parse_options, spell_options
from tierce.pipeline.splitting import split

_STEP = re.compile(r"([\w.-]+)\s*(?:\{(.*)\}|\((.*)\))?", re.DOTALL)


class Pass(NamedTuple):
    name: str
    function: Callable[..., None]
    options: dict[str, Any]


class Nested(NamedTuple):
    """Steps to run on each op of one name directly inside the current op; `any` means every isolated op."""

    anchor: str
    steps: list[Step]


Step = Pass | Nested


def parse_pipeline(text: str) -> list[Step]:
    """The steps that the text names, with named pipelines expanded."""
    if not isinstance(text, str):
        raise Error(f"a pipeline is one str, such as 'canonicalize,cse', not a {type(text).__name__}")
    steps: list[Step] = []
    for part in filter(None, split(text, ",")):
        match = _STEP.fullmatch(part)
        if match is None:
            raise Error(f"cannot read '{part}' as a pass; write name, name{{option=value}} or op.name(passes)")
        name, options, nested = match.groups()
        if nested is not None:
            steps.append(Nested(name, parse_pipeline(nested)))
        elif listed := plugins.listing("passes").get(name):
            steps.append(Pass(name, function := listed.load(), parse_options(name, function, options or "")))
        elif listed := plugins.listing("pipelines").get(name):
            steps += parse_pipeline((function := listed.load())(**parse_options(name, function, options or "")))
        else:
            raise Error(f"unknown pass '{name}'{plugins.missing('passes', name)}")
    return steps


def spell_pipeline(texts: Iterable[str]) -> str:
    """Pipelines that run on a module as one text, with named pipelines expanded and a pass on each line."""
    steps: list[Step] = []
    for parsed in map(parse_pipeline, texts):
        is_wrapped = len(parsed) == 1 and parsed[0][0] in ("builtin.module", "any")
        steps += parsed[0].steps if is_wrapped and isinstance(parsed[0], Nested) else parsed
    return _spell(Nested("builtin.module", steps), "")


def _spell(step: Step, indent: str) -> str:
    if isinstance(step, Nested):
        inner = ",\n".join(_spell(each, indent + "  ") for each in step.steps)
        return f"{indent}{step.anchor}(\n{inner}\n{indent})"
    return f"{indent}{step.name}{{{spell_options(step.options)}}}".removesuffix("{}")
