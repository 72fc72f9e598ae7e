"""Looking through casts that only forget sizes, and putting one back where a rewrite has changed a type."""

from tierce import ir
from tierce.rewrite import Builder, Rewriter
from tierce_tensor.dialects.tensor.base import refines
from tierce_tensor.dialects.tensor.shapes import Cast


def is_as_static(precise: ir.Type, vague: ir.Type) -> bool:
    """Whether both are ranked, and `precise` states every size that `vague` does."""
    if not (isinstance(precise, ir.TensorType) and isinstance(vague, ir.TensorType)):
        return False
    return precise.encoding is vague.encoding and refines(precise.shape, vague.shape)


def without_cast(value: ir.Value) -> ir.Value:
    """The source of a cast that only forgets sizes, and any other value as it is."""
    op = value.owner
    return op.source if isinstance(op, Cast) and is_as_static(op.source.type, value.type) else value


def cast(b: Builder, value: ir.Value, type: ir.Type) -> ir.Value:
    """A tensor under another type, with a `Cast` only if it needs one."""
    return value if value.type is type else b(Cast(value, type))


def replace_through_cast(op: ir.Operation, new: ir.Operation | ir.Value, rewriter: Rewriter) -> None:
    """Replace an op with one whose type may say more or less of the same shape. If they disagree, it is dropped."""
    type = new.result.type if isinstance(new, ir.Operation) else new.type
    if ir.compatible_shapes(type.shape, op.result.type.shape):
        value = rewriter(new) if isinstance(new, ir.Operation) else new
        rewriter.replace(op, cast(rewriter, value, op.result.type))
    elif isinstance(new, ir.Operation):
        new.erase()
