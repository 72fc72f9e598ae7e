"""A pass's options, which are its keyword-only parameters, to and from text such as `sizes=8,8 peel`."""

from __future__ import annotations

import inspect
import re
from collections.abc import Callable, Mapping
from functools import cache
from types import GenericAlias, NoneType, SimpleNamespace, UnionType
from typing import Any, Literal, NamedTuple, TypeVar, Union, get_args, get_origin, get_type_hints

from tierce.diagnostics import Error, suggestion
from tierce.pipeline.splitting import CLOSING, split

_Function = TypeVar("_Function", bound=Callable[..., Any])
_TRUTH = {"true": True, "True": True, "1": True, "false": False, "False": False, "0": False}


class Option(NamedTuple):
    parameter: str
    default: Any
    annotation: Any
    is_required: bool

    def kind(self, function: Callable[..., Any]) -> Any:
        """Its type, without None. With no annotation that is the type of its default, or else str."""
        kind: Any = Any
        if self.annotation is not inspect.Parameter.empty:
            # Only this one is evaluated, as the others may name what is imported just for type checkers.
            holder = SimpleNamespace(__annotations__={"kind": self.annotation})
            kind = get_type_hints(holder, getattr(inspect.unwrap(function), "__globals__", {}))["kind"]
        if get_origin(kind) in (Union, UnionType):
            kind, *others = (each for each in get_args(kind) if each is not NoneType)
            if others:
                raise Error(f"the option '{self.parameter}' of {function.__name__} must have one type, or that or None")
        if kind is Any:
            kind = str if self.default is None else type(self.default)
        if kind in (tuple, list):
            return GenericAlias(tuple, (type(self.default[0]) if self.default else str, ...))
        return kind


@cache
def options_of(function: Callable[..., Any]) -> dict[str, Option]:
    """The options of a pass or pipeline, by their names in text."""
    options = {}
    for name, parameter in inspect.signature(function).parameters.items():
        if parameter.kind is parameter.KEYWORD_ONLY:
            is_required = parameter.default is parameter.empty
            default = None if is_required else parameter.default
            options[name.replace("_", "-")] = Option(name, default, parameter.annotation, is_required)
    return options


def ignores(options: str) -> Callable[[_Function], _Function]:
    """Let a pass accept options of upstream's that cannot change what a program computes. Spaces part their names."""

    def mark(function: _Function) -> _Function:
        vars(function)["ignored_options"] = (*options.split(), *ignored_options(function))
        return function

    return mark


def ignored_options(function: Callable[..., Any]) -> tuple[str, ...]:
    return getattr(function, "ignored_options", ())


def parse_options(name: str, function: Callable[..., Any], text: str) -> dict[str, Any]:
    """The keyword arguments that a text gives the pass `name`."""
    known, given = options_of(function), {}
    for each in filter(None, split(text, " \t\n")):
        written, equals, value = each.partition("=")
        key = written.replace("_", "-")  # a few of upstream's options have underscores
        if key in ignored_options(function):
            continue
        if key not in known:
            hint = suggestion(key, known) or (f"; it has {', '.join(known)}" if known else "")
            raise Error(f"the pass '{name}' has no option '{key}'{hint}")
        kind = known[key].kind(function)
        if not equals and kind is not bool:
            raise Error(f"the option '{key}' of the pass '{name}' needs a value, as in {key}=VALUE")
        try:
            given[known[key].parameter] = _parse_value(value if equals else "true", kind)
        except (ValueError, KeyError):
            message = f"'{value}' is not a valid value for the option '{key}' of the pass '{name}'"
            raise Error(f"{message}, which takes {describe_kind(kind)}") from None
    for key, option in known.items():
        if option.is_required and option.parameter not in given:
            raise Error(f"the pass '{name}' needs the option '{key}'")
    return given


def _parse_value(text: str, kind: Any) -> Any:
    if len(text) > 1 and CLOSING.get(text[0]) == text[-1] and text[0] != "(":
        text = text[1:-1]
    origin, arguments = get_origin(kind), get_args(kind)
    if origin is Literal:
        return {str(choice): choice for choice in arguments}[text]
    if origin is not None:
        return tuple(_parse_value(part, arguments[0]) for part in split(text, ",") if part)
    return _TRUTH[text] if kind is bool else kind(text)


def describe_kind(kind: Any) -> str:
    """What an option takes, in words."""
    origin, arguments = get_origin(kind), get_args(kind)
    if origin is Literal:
        return " or ".join(f"`{choice}`" for choice in arguments)
    return f"list of {describe_kind(arguments[0])}" if origin else str(kind.__name__)


def spell_options(given: Mapping[str, Any]) -> str:
    """The inverse of `parse_options`."""
    return " ".join(f"{key.replace('_', '-')}={spell_value(value)}" for key, value in given.items())


def spell_value(value: Any) -> str:
    if isinstance(value, tuple | list):
        return "{" + ",".join(map(spell_value, value)) + "}"
    text = str(value).lower() if isinstance(value, bool) else str(value)
    return text if re.fullmatch(r"[\w.+:=-]*", text) else quoted(text)


def quoted(value: str) -> str:
    """A string as the value of an option."""
    quote = next((quote for quote in "\"'" if quote not in value), None)
    if quote is None:
        raise Error(f"the name {value} holds both kinds of quote, so no pass option can name it")
    return f"{quote}{value}{quote}"
