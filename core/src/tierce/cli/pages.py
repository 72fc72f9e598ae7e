"""From the installed dialects and passes to their reference pages, in Markdown that also reads well at a terminal."""

from __future__ import annotations

import inspect
import re
from collections.abc import Iterable, Iterator, Sequence

from tierce import plugins
from tierce.declare.fields import AttributeField, ListField
from tierce.diagnostics import Error
from tierce.ir import Operation
from tierce.manifest import Lowering
from tierce.pipeline.options import Option, describe_kind, ignored_options, options_of, spell_value


def _table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    lines = ["| " + " | ".join(cell.replace("|", r"\|") for cell in row) + " |" for row in (header, *rows)]
    return "\n".join([lines[0], "| --- " * len(header) + "|", *lines[1:]]) if lines[1:] else ""


def _page(*parts: str | None) -> str:
    return "\n\n".join(filter(None, parts))


def _field(name: str, field: ListField | AttributeField) -> tuple[str, str, str]:
    if isinstance(field, AttributeField):
        return f"`{field.key}`", f"{'optional ' * field.optional}attribute", field.kind.description
    role = f"{field.arity} ".removeprefix("one ") + field.group.removesuffix("s")
    return f"`{name}`", role, field.constraint.description if field.group in ("operands", "results") else ""


def op_section(cls: type[Operation]) -> str:
    definition = cls.definition
    form = "" if definition.has_custom_form else "It has only the generic form."
    if definition.format and cls.print is Operation.print:
        form = f"```\n{cls.name} {' '.join(definition.format.split())}\n```"
    traits = definition.traits and f"Traits: {', '.join(trait.name for trait in definition.traits)}."
    fields = _table(("Field", "Role", "Holds"), (_field(*item) for item in definition.fields.items()))
    return _page(f"## {cls.name}", inspect.getdoc(cls), form, fields, traits or None)


def dialect_page(name: str) -> str:
    """A dialect's page, or for the name of an op just its section."""
    prefix = name.partition(".")[0]
    dialect = plugins.find_dialect(prefix)
    if dialect is None:
        raise Error(f"unknown dialect '{prefix}'{plugins.missing('dialects', prefix)}")
    if name != prefix:
        from tierce.text.parser import Parser

        return op_section(Parser("").op_class(name))
    listed = plugins.listing("dialects")[name]
    symbols = (
        f"{noun}: {', '.join(f'`{sigil}{name}.{each}`' for each in sorted(table))}."
        for noun, sigil, table in (("Types", "!", dialect.types), ("Attributes", "#", dialect.attributes))
        if table
    )
    summary = f"{listed.entry.summary}. From the plugin `{listed.plugin}`."
    return _page(f"# {name}", summary, *symbols, *(op_section(cls) for _, cls in sorted(dialect.ops.items())))


def lowerings_with(name: str) -> list[Lowering]:
    """The declared lowerings that run this pass."""
    return [each for each in plugins.lowerings() if name in re.findall(r"[\w.-]+", each.pipeline)]


def _lowering_row(lowering: Lowering) -> tuple[str, ...]:
    return f"`{lowering.pipeline}`", f"`{lowering.consumes}`", f"`{lowering.produces}`", lowering.only or "all"


def _default(option: Option) -> str:
    if option.is_required:
        return "required"
    return "" if option.default in (None, "", ()) else f"`{spell_value(option.default)}`"


def pass_page(name: str) -> str:
    listed = plugins.passes().get(name)
    if listed is None:
        raise Error(f"unknown pass '{name}'{plugins.missing('passes', name)}")
    function = listed.load()
    options = options_of(function).items()
    rows = ((f"`{key}`", describe_kind(option.kind(function)), _default(option)) for key, option in options)
    ignored = ", ".join(f"`{option}`" for option in ignored_options(function))
    is_pipeline = name not in plugins.listing("passes")
    return _page(
        f"# {name}",
        f"{listed.entry.summary}. A {'pipeline' if is_pipeline else 'pass'} from the plugin `{listed.plugin}`.",
        inspect.getdoc(function),
        _table(("Option", "Takes", "Default"), rows),
        _table(("Lowering", "Consumes", "Produces", "For"), map(_lowering_row, lowerings_with(name))),
        ignored and f"Accepted as upstream's options, to no effect: {ignored}.",
    )


def pages() -> Iterator[tuple[str, str]]:
    """Every page, with its path in the reference's folder."""
    index = ["# Reference"]
    for folder, offered, page in (
        ("dialects", plugins.listing("dialects"), dialect_page),
        ("passes", plugins.passes(), pass_page),
    ):
        listing = {name: each for name, each in sorted(offered.items()) if each.loads()}
        rows = ((f"[{name}]({folder}/{name}.md)", each.plugin, each.entry.summary) for name, each in listing.items())
        index += [f"## {folder.title()}", _table(("Name", "Plugin", "Summary"), rows)]
        yield from ((f"{folder}/{name}.md", page(name)) for name in listing)
    yield "README.md", _page(*index)
