"""What is wrong with a plugin that was registered. All that a third party's names is tried, to find out."""

from collections.abc import Iterator
from typing import Any, get_args

from tierce.diagnostics import Error, suggestion
from tierce.manifest import Entry, Extension, Hooks, Lowering
from tierce.plugins.catalog import is_first_party, package_of
from tierce.plugins.listings import Category, Listed, extensions, find_dialect, levels, listing, noticed, offers
from tierce.plugins.registry import describe, is_ours, manager


def problems_of(plugin: str) -> list[str]:
    """Each one reads on from the plugin's name."""
    entries = [(category, each) for category in get_args(Category) for each in listing(category).values()]
    extended = [extension for extension, owner in offers("extensions", Extension) if owner == plugin]
    lowerings = [lowering for lowering, owner in offers("lowerings", Lowering) if owner == plugin]
    levels()  # asking for a list is what notices its faults
    found = [problem for owner, problem in noticed if owner == plugin]
    if is_ours(plugin):
        return found
    found += _unmarked_hooks(plugin)
    found += [fault for category, each in entries if each.plugin == plugin for fault in _in_entry(category, each)]
    found += [fault for extension in extended for fault in _in_extension(extension, plugin)]
    return found + [fault for lowering in lowerings for fault in _in_lowering(lowering)]


def _unmarked_hooks(plugin: str) -> Iterator[str]:
    manifest = manager().get_plugin(plugin)
    for name in (name for name in vars(Hooks) if name.startswith("tierce_")):
        if hasattr(manifest, name) and not hasattr(getattr(manifest, name), "tierce_impl"):
            yield f"has {name} without @hookimpl, so that is never called"


def _cannot_load(listed: Listed, error: Error) -> str:
    return f"cannot load '{listed.entry.name}': {describe(error.__cause__ or error)}"


def _in_entry(category: Category, listed: Listed) -> Iterator[str]:
    try:
        thing = listed.load()
    except Error as error:
        yield _cannot_load(listed, error)
        return
    if category == "dialects":
        yield from _in_dialect(listed.entry.name, thing)
    elif not callable(thing):
        yield f"lists '{listed.entry.name}', which cannot be called"


def _in_dialect(name: str, dialect: Any) -> Iterator[str]:
    from tierce.declare.dialect import Dialect

    if not isinstance(dialect, Dialect) or dialect.name != name:
        yield f"lists the dialect '{name}', but what it names is not Dialect('{name}')"
        return
    for definition in (op.definition for op in dialect.ops.values() if op.definition.format):
        try:
            _ = definition.parse, definition.print  # they are generated on first use
        except Error as error:
            yield f"has a faulty op: {error.message}"


def _in_extension(extension: Extension, plugin: str) -> Iterator[str]:
    listed = Listed(Entry(extension.module, "", f"{extension.module}:__name__"), plugin)
    try:
        listed.load()
    except Error as error:
        # An interface of a package that is not installed is never asked about.
        if not (isinstance(cause := error.__cause__, ModuleNotFoundError) and is_first_party(cause.name or "")):
            yield _cannot_load(listed, error)


def _in_lowering(lowering: Lowering) -> Iterator[str]:
    from tierce.pipeline import parse_pipeline

    try:
        parse_pipeline(lowering.pipeline)
    except Error as error:
        if error.__cause__ is None:  # a pass that does not load has been reported
            yield f"has a lowering that cannot run: {error.message}"
    for name in _names_in(lowering):
        prefix = name.partition(".")[0]
        listed = listing("dialects").get(prefix)
        ops = getattr(find_dialect(prefix), "ops", {}) if name != prefix and listed and listed.loads() else {}
        if ops and not any(f"{each}.".startswith(f"{name}.") for each in ops):
            yield f"has a lowering that names the unknown op '{name}'{suggestion(name, ops)}"


def _names_in(lowering: Lowering) -> list[str]:
    return [name.partition("<")[0] for name in f"{lowering.consumes} {lowering.produces}".split()]


def doubts_about(plugin: str) -> list[str]:
    """Names that look misspelt. They may yet be right, as those of plugins that are not installed."""
    from tierce import interfaces

    if is_ours(plugin):
        return []
    own = [extension for extension, owner in offers("extensions", Extension) if owner == plugin]
    known = {each.interface for each in extensions() if each not in own}
    known |= {each.name for each in vars(interfaces).values() if isinstance(each, interfaces.Interface)}
    named = [name for each, owner in offers("lowerings", Lowering) if owner == plugin for name in _names_in(each)]
    dialects = {name.partition(".")[0] for name in named} | {each.dialect for each in own}
    unknown = [("interface", name, known) for name in {each.interface for each in own}]
    unknown += [("dialect", name, set(listing("dialects"))) for name in dialects if not package_of("dialects", name)]
    return sorted(
        f"names the unknown {noun} '{name}'{hint}"
        for noun, name, choices in unknown
        if name not in choices and (hint := suggestion(name, choices))
    )
