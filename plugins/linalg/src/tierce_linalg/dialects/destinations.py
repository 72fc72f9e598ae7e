"""Which operands of linalg's ops their results are tied to, and so take their sizes from; and how to make one."""

from tierce import ir
from tierce.rewrite import Builder
from tierce_linalg.dialects import linalg
from tierce_std.dialects import indexing
from tierce_std.dialects.mixed import Size, as_value
from tierce_tensor.dialects import tensor
from tierce_tensor.dialects.destination import Destination

_SECOND_OPERAND = (linalg.Softmax, linalg.Relayout, linalg.Winograd)

Destination.register(linalg.Structured)(lambda op: range(len(op.inputs), len(op.operands)))
Destination.register(*_SECOND_OPERAND)(lambda op: range(1, 2))


@indexing.Sizes.register(linalg.Structured, *_SECOND_OPERAND)
def _size_of_init(op: ir.Operation, result: int, position: int, b: Builder) -> Size:
    value = op.results[result]
    # A chain of updates in place may be longer than Python's stack is deep.
    while isinstance(owner := value.owner, ir.Operation) and (inits := Destination.of(owner)):
        value = owner.operands[inits(owner)[value.index]]
    return indexing.dim(b, value, position)


def new_destination(b: Builder, like: ir.Value, type: ir.TensorType | None = None) -> ir.Value:
    """An empty tensor with the sizes of `like`, and exactly its type unless another is given."""
    type = type or like.type
    dynamic = [indexing.dim(b, like, position) for position, size in enumerate(type.shape) if size == ir.DYNAMIC]
    return b(tensor.Empty([as_value(b, size) for size in dynamic], type))
