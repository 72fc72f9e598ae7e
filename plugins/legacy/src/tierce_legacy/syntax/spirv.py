"""The attributes that old kernels carry for SPIR-V, from when the prefix was `spv` and records were dictionaries."""

from __future__ import annotations

from typing import TYPE_CHECKING

from tierce import ir
from tierce.diagnostics import Error
from tierce.text.files import parse_attribute
from tierce_legacy.evidence import Change

if TYPE_CHECKING:
    from tierce_legacy.syntax.parser import OldParser

_PREFIX = Change("the prefix 'spv'", 2022_10, unmistakable=True)
_LOCAL_SIZE = Change("'local_size' in an entry point's ABI", 2022_12)


def _spell(value: ir.Attribute) -> str:
    if isinstance(value, ir.DenseElementsAttr):
        return f"[{', '.join(each.literal() for each in value.scalars())}]"
    return value.literal() if isinstance(value, ir.IntegerAttr) else str(value)


def _today(text: str) -> ir.Attribute:
    try:
        return parse_attribute(text)
    except Error as error:
        raise Error(error.message) from None  # its location is not in the user's text


def entry_point_abi(local_size: ir.Attribute) -> ir.Attribute:
    return _today(f"#spirv.entry_point_abi<workgroup_size = {_spell(local_size)}>")


def old_spirv_attribute(parser: OldParser) -> ir.Attribute | None:
    """Read an attribute that has changed inside. One that has only a new prefix is given it, and left unread."""
    prefix, _, name = parser.token.partition(".")
    if prefix == "#spv":
        parser.note(_PREFIX)
        parser.tokens[parser.position] = f"#spirv.{name}"
    if name == "entry_point_abi" and parser.peek(2) == "local_size":
        parser.note(_LOCAL_SIZE)
        parser.expect("#spirv.entry_point_abi", "<", "local_size", "=")
        return entry_point_abi(parser.closing(parser.attribute(), ">"))
    if (prefix, name) != ("#spv", "target_env"):
        return None
    parser.expect("#spirv.target_env", "<")
    text = f"{parser.attribute()}"
    while parser.accept(","):
        if parser.token == "{":
            limits = ", ".join(f"{key} = {_spell(value)}" for key, value in parser.attribute_dict().items())
            text += f", #spirv.resource_limits<{limits}>"
        elif parser.token.startswith("#"):
            text += f", {parser.attribute()}"
        else:  # the vendor, the kind of device and its number
            text += f", {parser.advance()}"
            while parser.accept(":"):
                text += f":{parser.advance()}"
    return _today(f"#spirv.target_env<{parser.closing(text, '>')}>")
