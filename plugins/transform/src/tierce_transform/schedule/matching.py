"""Finds the ops that steps are to work on."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence

from tierce import ir
from tierce.diagnostics import Error
from tierce.dialect import Loop
from tierce.ir import Operation
from tierce_linalg.dialects import linalg
from tierce_linalg.transforms.tiling.interface import Tiling
from tierce_std.dialects import scf


def is_loop(op: Operation) -> bool:
    return Loop in op.traits or isinstance(op, scf.Forall | scf.Parallel | scf.While)


_INTERFACES: dict[str, Callable[[Operation], object]] = {
    "LinalgOp": lambda op: isinstance(op, linalg.Structured),
    "TilingInterface": Tiling.of,
    "LoopLikeInterface": is_loop,
}


def match(
    root: Operation,
    *names: str,
    interface: str | None = None,
    attributes: Mapping[str, ir.Attribute] | None = None,
    result_type: ir.Type | None = None,
    operand_types: Sequence[ir.Type] | None = None,
) -> list[Operation]:
    """The ops in `root`, itself included and inner ones first, that have one of `names` and meet the other tests.

    `interface` is "LinalgOp", "TilingInterface" or "LoopLikeInterface". One operand type stands for all operands.
    """
    if interface is not None and interface not in _INTERFACES:
        raise Error(f"ops cannot be matched by the interface '{interface}'")

    def fits(op: Operation) -> bool:
        types, wanted = ir.types_of(op.operands), list(operand_types or ())
        return (
            (interface is None or bool(_INTERFACES[interface](op)))
            and all(op.attributes.get(key) is value for key, value in (attributes or {}).items())
            and (result_type is None or ir.types_of(op.results) == [result_type])
            and (operand_types is None or types == (wanted * len(types) if len(wanted) == 1 else wanted))
        )

    return [op for op in root.walk(post_order=True) if (not names or op.name in names) and fits(op)]
