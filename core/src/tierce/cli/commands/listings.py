"""`tierce passes`, `dialects`, `backends` and `plugins`: what is installed."""

import json
import re
from collections.abc import Sequence
from typing import Annotated, Any, get_args

import typer

from tierce import plugins as registry
from tierce.cli import pages
from tierce.cli.parameters import AsJson
from tierce.diagnostics import Error, suggestion
from tierce.pipeline.options import options_of
from tierce.plugins.problems import doubts_about, problems_of

OfPlugin = Annotated[str, typer.Option("--plugin", metavar="NAME", help="Only those of this plugin.")]
Row = dict[str, Any]


def _rows(*categories: registry.Category) -> list[tuple[Row, registry.Listed]]:
    found = sorted(item for category in categories for item in registry.listing(category).items())
    return [({"name": name, "plugin": each.plugin, "summary": each.entry.summary}, each) for name, each in found]


def _show(rows: Sequence[Row], columns: Sequence[str], as_json: bool) -> None:
    if as_json:
        print(json.dumps(rows, indent=2, default=str))
        return
    widths = [max((len(row[column]) for row in rows), default=0) for column in columns]
    for row in rows:
        print("  ".join(row[column].ljust(width) for column, width in zip(columns, widths, strict=True)).rstrip())


def _select(rows: list[tuple[Row, registry.Listed]], name: str, plugin: str) -> list[tuple[Row, registry.Listed]]:
    known = [key for key, _ in registry.manager().list_name_plugin()]
    if plugin and plugin not in known:
        raise Error(f"unknown plugin '{plugin}'{suggestion(plugin, known)}")
    return [(row, listed) for row, listed in rows if name in ("", row["name"]) and plugin in ("", listed.plugin)]


def passes(
    name: Annotated[str, typer.Argument(metavar="[NAME]", help="Describe this pass, with its options.")] = "",
    plugin: OfPlugin = "",
    dialect: Annotated[
        str, typer.Option(metavar="NAME", help="Only those that consume, produce or name this dialect.")
    ] = "",
    as_json: AsJson = False,
) -> None:
    """List the passes and pipelines, or describe one."""
    if name and (page := pages.pass_page(name)) and not as_json:
        print(page)
        return
    rows = _select(_rows("passes", "pipelines"), name, plugin)
    if dialect:
        if dialect not in registry.listing("dialects"):
            raise Error(f"unknown dialect '{dialect}'{registry.missing('dialects', dialect)}")
        rows = [(row, each) for row, each in rows if _concerns(row, dialect)]
    for row, listed in _loadable(rows) if as_json else ():
        row["options"] = {key: option.default for key, option in options_of(listed.load()).items()}
        row["lowerings"] = [lowering._asdict() for lowering in pages.lowerings_with(row["name"])]
    _show([row for row, _ in rows], ("name", "plugin", "summary"), as_json)


def _concerns(row: Row, dialect: str) -> bool:
    declared = [f"{each.consumes} {each.produces}" for each in pages.lowerings_with(row["name"])]
    return dialect in re.findall(r"\w+", " ".join([row["name"], row["summary"], *declared]))


def _loadable(rows: list[tuple[Row, registry.Listed]]) -> list[tuple[Row, registry.Listed]]:
    return [(row, listed) for row, listed in rows if listed.loads()]


def dialects(
    name: Annotated[str, typer.Argument(metavar="[NAME]", help="Describe this dialect, or this one op.")] = "",
    plugin: OfPlugin = "",
    as_json: AsJson = False,
) -> None:
    """List the dialects, or describe one."""
    if name and (page := pages.dialect_page(name)) and not as_json:
        print(page)
        return
    rows = _select(_rows("dialects"), name.partition(".")[0], plugin)
    for row, listed in _loadable(rows) if as_json else ():
        row["ops"] = sorted(getattr(listed.load(), "ops", ()))
    _show([row for row, _ in rows], ("name", "plugin", "summary"), as_json)


def backends(as_json: AsJson = False) -> None:
    """List the back ends, with what each would run on or why it cannot run."""
    rows = _rows("backends")
    for row, listed in rows:
        try:
            backend = listed.load()()
            reason = backend.unavailable()
        except Error as error:
            reason = error.message
        row |= {"available": not reason, "reason": reason, "devices": [] if reason else backend.devices()}
        row["status"] = f"cannot run: {reason}" if reason else "; ".join(row["devices"])
    _show([row for row, _ in rows], ("name", "summary", "status"), as_json)


def plugins(as_json: AsJson = False) -> None:
    """List the plugins, with what each provides and what is wrong with it."""
    from importlib import metadata

    found = list(registry.installed())
    for name, plugin in registry.manager().list_name_plugin():
        if not any(each.plugin is plugin for each in found):
            found.append(registry.Installed(name, name == "core" and metadata.distribution("tierce-core"), plugin))
    rows = []
    for name, distribution, plugin, problem in sorted(found, key=lambda each: each.name):
        provides = {
            category: [key for key, listed in registry.listing(category).items() if plugin and listed.plugin == name]
            for category in get_args(registry.Category)
        }
        problems = [problem] if problem else problems_of(name)
        counts = ", ".join(f"{category}: {len(names)}" for category, names in provides.items() if names)
        warnings = [] if problem else doubts_about(name)
        remarks = [*(f"PROBLEM: {each}" for each in problems), *(f"warning: {each}" for each in warnings)]
        summary = "; ".join(filter(None, [counts, *remarks]))
        package, version = (distribution.name, distribution.version) if distribution else ("-", "-")
        row = {"name": name, "package": package, "version": version, "summary": summary, "problems": problems}
        rows.append(row | {"warnings": warnings} | provides)
    _show(rows, ("name", "package", "version", "summary"), as_json)
