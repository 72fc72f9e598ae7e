"""What `lower-affine` and `fold-memref-alias-ops` need to know of the vector loads and stores."""

from tierce_std.dialects import affine
from tierce_std.transforms.affine.lowering import PlainAccess
from tierce_std.transforms.memref.aliases import Addressed, Addressing
from tierce_vector.dialects import vector

PlainAccess.register(affine.VectorLoad)(lambda op, indices: vector.Load(op.memref, indices, result=op.result.type))
PlainAccess.register(affine.VectorStore)(lambda op, indices: vector.Store(op.value, op.memref, indices))


@Addressed.register(vector.Load, vector.Store, vector.MaskedLoad, vector.MaskedStore)
def _addressing(op: vector.Access) -> Addressing:
    return Addressing("base", span=op.vector_type.rank)
