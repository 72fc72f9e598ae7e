"""What the plugins offer, by name, and the import of each thing when it is first wanted."""

from __future__ import annotations

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from importlib import import_module
from typing import TYPE_CHECKING, Any, Literal, NamedTuple

from tierce.diagnostics import Error
from tierce.manifest import Entry, Extension, Level, Lowering
from tierce.plugins.registry import describe, is_ours, manager, register

if TYPE_CHECKING:
    from tierce.declare.dialect import Dialect

Category = Literal["dialects", "passes", "pipelines", "backends", "targets", "commands", "readers"]

noticed: dict[tuple[str, str], None] = {}
"""Each plugin's name with what was found wrong in its lists, since the set of plugins last changed."""


class Listed(NamedTuple):
    """An entry, and the plugin that lists it."""

    entry: Entry
    plugin: str

    def load(self) -> Any:
        module, _, attribute = self.entry.path.partition(":")
        try:
            return getattr(import_module(module), attribute)
        except (Exception, SystemExit) as error:
            raise Error(
                f"cannot load '{self.entry.name}' from the plugin '{self.plugin}': {describe(error)}"
            ) from error

    def loads(self) -> bool:
        """For what goes through every entry, and so must pass over a broken one. `tierce plugins` reports that."""
        try:
            self.load()
        except Error:
            if is_ours(self.plugin):
                raise
            return False
        return True


@contextmanager
def registered(plugin: object, name: str | None = None) -> Iterator[None]:
    """Add an object with hook implementations as a plugin, for the length of the block."""
    try:
        register(manager(), plugin, name)
    except Error as error:
        raise Error(f"the plugin '{name or type(plugin).__name__}' {error.message}") from None
    _forget()
    try:
        yield
    finally:
        manager().unregister(plugin)
        _forget()


def _forget() -> None:
    noticed.clear()
    for cached in (offers, listing, extensions, find_dialect):
        cached.cache_clear()


@cache
def offers(hook: str, kind: type) -> list[tuple[Any, str]]:
    """What each plugin lists through a hook, with the plugin's name. One whose hook fails lists nothing."""
    found = []
    for each in getattr(manager().hook, f"tierce_{hook}").get_hookimpls():
        try:
            items = list(each.function())
            if not all(isinstance(item, kind) for item in items):
                raise TypeError(f"it must give a list of {kind.__name__}")
            if odd := [field for item in items for field in item if not isinstance(field, str)]:
                raise TypeError(f"each field of its {kind.__name__} must be a str, but one is {odd[0]!r}")
            found += [(item, each.plugin_name) for item in items]
        except Exception as error:
            noticed[each.plugin_name, f"fails in tierce_{hook}: {describe(error)}"] = None
    return found


def _by_name(claims: list[tuple[Any, str]]) -> dict[str, tuple[Any, str]]:
    """Of two claims to a name, a first-party plugin's holds, and otherwise the earlier."""
    held: dict[str, tuple[Any, str]] = {}
    for offer in claims:
        name = offer[0].name
        if (other := held.setdefault(name, offer)) is not offer:
            held[name], loser = (offer, other) if is_ours(offer[1]) and not is_ours(other[1]) else (other, offer)
            noticed[loser[1], f"claims the name '{name}', which the plugin '{held[name][1]}' has"] = None
    return held


@cache
def listing(category: Category) -> dict[str, Listed]:
    """All that the plugins offer in one category, by name."""
    own = offers(category, Entry)
    if category in ("passes", "pipelines"):  # pipeline text does not tell them apart
        held = _by_name(offers("passes", Entry) + offers("pipelines", Entry))
    else:
        held = _by_name(own)
    return {offer[0].name: Listed(*offer) for offer in own if held[offer[0].name] is offer}


def passes() -> dict[str, Listed]:
    """The passes and the pipelines, which are used alike."""
    return listing("passes") | listing("pipelines")


@cache
def extensions() -> list[Extension]:
    return [extension for extension, _ in offers("extensions", Extension)]


def extend(interface: str, dialect: str | None) -> None:
    """Import the modules that implement an interface for a dialect.

    If a third party's module for someone else's dialect is broken, that dialect goes on working without it.
    """
    for extension, plugin in offers("extensions", Extension):
        if extension[:2] == (interface, dialect):
            try:
                import_module(extension.module)
            except Exception as error:
                if is_ours(plugin):
                    raise
                problem = f"cannot load {extension.module}: {describe(error)}"
                if (owner := listing("dialects").get(extension.dialect)) and owner.plugin == plugin:
                    raise Error(f"the plugin '{plugin}' {problem}") from error
                if (plugin, problem) not in noticed:
                    noticed[plugin, problem] = None
                    print(f"warning: the plugin '{plugin}' {problem}", file=sys.stderr)


def extend_all(interface: str) -> None:
    """Import the modules that implement an interface, for every dialect."""
    for extension in extensions():
        if extension.interface == interface:
            extend(interface, extension.dialect)


def lowerings() -> list[Lowering]:
    return [lowering for lowering, _ in offers("lowerings", Lowering)]


def levels() -> dict[str, Level]:
    return {name: level for name, (level, _) in _by_name(offers("levels", Level)).items()}


@cache
def find_dialect(name: str) -> Dialect | None:
    listed = listing("dialects").get(name)
    return listed.load() if listed else None
