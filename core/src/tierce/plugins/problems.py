"""What is wrong with a plugin that was registered. All that a third party's names is tried, to find out."""

from typing import Any, get_args

from tierce.diagnostics import Error
from tierce.manifest import Entry, Extension, Lowering
from tierce.plugins.listings import Category, Listed, levels, listing, noticed, offers
from tierce.plugins.registry import describe, is_ours


def problems_of(plugin: str) -> list[str]:
    """Each one reads on from the plugin's name."""
    entries = [(category, each) for category in get_args(Category) for each in listing(category).values()]
    entries += [
        ("extensions", Listed(Entry(extension.module, "", f"{extension.module}:__name__"), owner))
        for extension, owner in offers("extensions", Extension)
    ]
    lowerings = [lowering for lowering, owner in offers("lowerings", Lowering) if owner == plugin]
    levels()  # asking for a list is what notices its faults
    found = [problem for owner, problem in noticed if owner == plugin]
    if is_ours(plugin):
        return found
    for category, each in entries:
        try:
            if each.plugin == plugin and (fault := _fault_in(category, each.entry.name, each.load())):
                found.append(fault)
        except Error as error:
            found.append(f"cannot load '{each.entry.name}': {describe(error.__cause__ or error)}")
    return found + [fault for lowering in lowerings if (fault := _fault_in_lowering(lowering))]


def _fault_in(category: str, name: str, thing: Any) -> str | None:
    from tierce.declare.dialect import Dialect

    if category != "dialects":
        return None if category == "extensions" or callable(thing) else f"lists '{name}', which cannot be called"
    if not isinstance(thing, Dialect) or thing.name != name:
        return f"lists the dialect '{name}', but what it names is not Dialect('{name}')"
    try:
        for definition in (op.definition for op in thing.ops.values() if op.definition.format):
            _ = definition.parse, definition.print  # they are generated on first use
    except TypeError as error:
        return f"has a faulty op: {error}"
    return None


def _fault_in_lowering(lowering: Lowering) -> str | None:
    from tierce.pipeline import parse_pipeline

    try:
        parse_pipeline(lowering.pipeline)
    except Error as error:
        if error.__cause__ is None:  # a pass that does not load has been reported
            return f"has a lowering that cannot run: {error.message}"
    return None
