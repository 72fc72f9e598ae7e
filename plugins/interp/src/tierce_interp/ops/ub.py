"""The ub dialect."""

from typing import Any

from tierce import ir
from tierce.diagnostics import Error
from tierce_interp import values
from tierce_interp.evaluation import Frame, evaluates


@evaluates("ub.poison", batched=True)
def _poison(op: ir.Operation, frame: Frame) -> Any:
    type = op.result.type
    if str(type).startswith(("!llvm.struct", "!llvm.array")):  # by its text, so that others need not load the dialect
        from tierce_interp.ops.llvm import layout

        return layout.undefined(type)
    shape = type.shape if isinstance(type, ir.VectorType | ir.TensorType) else ()
    return values.undefined(type, [0 if size == ir.DYNAMIC else size for size in shape])


@evaluates("ub.unreachable")
def unreachable(op: ir.Operation, frame: Frame) -> None:
    raise Error("was reached")
