"""An op and the rule that emulates it in; the rule's code out, in the op's place."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from tierce import ir
from tierce.diagnostics import Error
from tierce.rewrite import Builder
from tierce_gpu.grid.primitives import Primitives
from tierce_rocdl.chips import Chip


def replace(code: Primitives, op: ir.Operation, chip: Chip, rule: Callable[[Primitives, Any, Chip], Any]) -> None:
    code.b = Builder.ahead_of(op)
    try:
        found = rule(code, op, chip)
    except Error as error:
        raise op.error(error.message) from None
    for result in op.results:
        result.replace_uses(found)
    op.erase()
