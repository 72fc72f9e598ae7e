"""Which operands of linalg's ops their results are tied to, and so take their sizes from."""

from tierce_linalg.dialects import linalg
from tierce_std.dialects import indexing
from tierce_tensor.dialects.destination import Destination
from tierce_tensor.dialects.tensor.sizes import size_of_init

_SECOND_OPERAND = (linalg.Softmax, linalg.Relayout, linalg.Winograd)

Destination.register(linalg.Structured)(lambda op: range(len(op.inputs), len(op.operands)))
Destination.register(*_SECOND_OPERAND)(lambda op: range(1, 2))


indexing.Sizes.register(linalg.Structured, *_SECOND_OPERAND)(size_of_init)
