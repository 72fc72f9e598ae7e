"""Ops in, what the user would call them and where they were written out."""

import re
from typing import Any

from tierce import ir
from tierce.diagnostics import Location

_OP_NAME = re.compile(r'"?([A-Za-z_][\w.]*)')


def written_name(op: ir.Operation) -> str:
    """The op as the user wrote it, since by now it may have become another."""
    written = op.location and _OP_NAME.match(op.location.source.text, op.location.offset)
    return written[1] if written else op.name


def label(op: ir.Operation) -> str:
    name, body = written_name(op), [inner.name.partition(".")[2] for inner in op.walk()[1:] if inner.next]
    return f"{name} ({', '.join(dict.fromkeys(body))})" if body and name.endswith("generic") else name


def place(location: Location | None) -> dict[str, Any]:
    return {"line": location.line, "source": location.excerpt().split("\n")[0].strip()} if location else {"line": 0}
