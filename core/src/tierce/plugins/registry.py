"""Entry points in; pluggy's manager out, with every plugin that can be used, and the reason for each that cannot."""

from __future__ import annotations

import time
from functools import cache
from typing import Any, NamedTuple

import pluggy

from tierce.diagnostics import Error
from tierce.manifest import API_VERSION, Hooks
from tierce.plugins import core_manifest
from tierce.plugins.catalog import is_first_party

STARTED = time.time_ns()
"""When tierce was imported, which is before any plugin was."""


class Installed(NamedTuple):
    """An entry point. `plugin` is None if it was refused, and `problem` then says why."""

    name: str
    distribution: Any
    plugin: object | None
    problem: str = ""


_installed: list[Installed] = []


def describe(error: BaseException) -> str:
    """An exception from a plugin's code in one line, with the place that raised it."""
    import traceback

    frames = [each for each in traceback.extract_tb(error.__traceback__)[1:] if "importlib" not in each.filename]
    place = f" ({frames[-1].filename}:{frames[-1].lineno})" if frames and not isinstance(error, SyntaxError) else ""
    return f"{type(error).__name__}: {error.message if isinstance(error, Error) else error}{place}"


def register(plugins: pluggy.PluginManager, plugin: object, name: str | None) -> None:
    """All of it or none."""
    if (version := getattr(plugin, "TIERCE_API", API_VERSION)) != API_VERSION:
        raise Error(f"is written for version {version} of the plugin API, and this tierce has version {API_VERSION}")
    if plugins.is_registered(plugin) or (name and plugins.has_plugin(name)):
        raise Error("has the name or the manifest of another plugin")
    try:
        plugins.register(plugin, name)
        plugins.check_pending()
    except pluggy.PluginValidationError as error:
        plugins.unregister(plugin)
        raise Error(f"has a hook that tierce does not call in that way: {' '.join(str(error).split())}") from None


@cache
def manager() -> pluggy.PluginManager:
    """A plugin that cannot be used is left out, and `tierce plugins` says why."""
    from importlib.metadata import entry_points

    plugins = pluggy.PluginManager("tierce")
    plugins.add_hookspecs(Hooks)
    plugins.register(core_manifest, "core")
    points = sorted(entry_points(group="tierce"), key=lambda point: point.name)
    if len({point.name for point in points}) < len(points):
        points.sort(key=lambda point: not (point.dist and is_first_party(point.dist.name)))
    for point in points:
        try:
            plugin = point.load()
        except (Exception, SystemExit) as error:
            _installed.append(Installed(point.name, point.dist, None, f"cannot be imported: {describe(error)}"))
            continue
        try:
            register(plugins, plugin, point.name)
            _installed.append(Installed(point.name, point.dist, plugin))
        except Error as error:
            _installed.append(Installed(point.name, point.dist, None, error.message))
    return plugins


def installed() -> list[Installed]:
    manager()
    return _installed


def is_ours(name: str) -> bool:
    """Whether the plugin of this name is a first-party one."""
    found = (each for each in installed() if each.name == name and each.plugin)
    return name == "core" or any(each.distribution and is_first_party(each.distribution.name) for each in found)
