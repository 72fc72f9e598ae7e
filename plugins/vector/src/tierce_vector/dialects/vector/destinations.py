"""The vector ops that write into a copy of a tensor."""

from tierce_tensor.dialects.destination import Destination
from tierce_vector.dialects import vector

Destination.register(vector.TransferWrite, vector.Scatter)(lambda op: op.definition.span(op, "base"))
