"""The canonical patterns of vector ops. They shorten chains, and drop masks and bounds checks that do nothing."""

from tierce import ir
from tierce.interfaces import Canonicalize
from tierce.rewrite import Rewriter, constant_int
from tierce_std.dialects import arith, memref, mixed
from tierce_vector.dialects import vector
from tierce_vector.dialects.vector.folds import same_lanes
from tierce_vector.dialects.vector.queries import extract, is_static, proven_in_bounds, splatted, trace, uniform_mask


@Canonicalize.register(vector.Extract, vector.Insert)
def make_position_static(op: vector.Extract | vector.Insert, rewriter: Rewriter) -> None:
    if not op.dynamic_position:
        return
    position = op.position
    for dim, size in enumerate(op.whole_type.shape[: len(position)]):
        if (known := constant_int(position[dim])) is not None and 0 <= known < size:
            position[dim] = known
    dynamic, static = mixed.split(position)
    if static != op.static_position:
        op.dynamic_position, op.static_position = dynamic, static
        rewriter.modified(op)


@Canonicalize.register(vector.Extract)
def extract_from_origin(op: vector.Extract, rewriter: Rewriter) -> None:
    """Take a part from the value that first held it."""
    if op.wraps_scalar:
        element = rewriter(vector.Extract.build(op.source, op.position))
        rewriter.replace(op, vector.Broadcast(element, op.result.type))
    elif scalar := splatted(op.source):
        rewriter.replace(op, scalar if scalar.type is op.result.type else vector.Broadcast(scalar, op.result.type))
    elif is_static(position := op.static_position) and trace(op.source, position)[0] is not op.source:
        rewriter.replace(op, extract(rewriter, op.source, position))


@Canonicalize.register(vector.Insert)
def _drop_overwritten_insert(op: vector.Insert, rewriter: Rewriter) -> None:
    earlier = op.dest.owner
    if isinstance(earlier, vector.Insert) and earlier.position[: len(op.static_position)] == op.position:
        op.dest = earlier.dest
        rewriter.modified(op)
        rewriter.erase_if_dead(earlier)


@Canonicalize.register(vector.Broadcast, vector.ShapeCast, vector.BitCast)
def merge_casts(op: vector.Broadcast | vector.ShapeCast | vector.BitCast, rewriter: Rewriter) -> None:
    if isinstance(inner := op.source.owner, type(op)):
        rewriter.replace(op, type(op)(inner.source, op.result.type))


@Canonicalize.register(vector.ShapeCast, vector.Transpose, vector.ExtractStridedSlice)
def rearrange_splat(op: ir.Operation, rewriter: Rewriter) -> None:
    if scalar := splatted(op.operands[0]):
        rewriter.replace(op, vector.Broadcast(scalar, op.result.type))


@Canonicalize.register(vector.Transpose)
def merge_transposes(op: vector.Transpose, rewriter: Rewriter) -> None:
    if isinstance(inner := op.vector.owner, vector.Transpose):
        rewriter.replace(op, vector.Transpose(inner.vector, [inner.permutation[i] for i in op.permutation]))


@Canonicalize.register(vector.Transpose)
def _move_unit_dims(op: vector.Transpose, rewriter: Rewriter) -> None:
    """A transpose that moves only dimensions of size 1 moves no element."""
    type = op.vector.type
    moved = [i for i in op.permutation if type.shape[i] != 1 or i in type.scalable]
    if moved == sorted(moved):
        rewriter.replace(op, vector.ShapeCast(op.vector, op.result.type))


@Canonicalize.register(vector.Transpose)
def _transpose_mask(op: vector.Transpose, rewriter: Rewriter) -> None:
    mask = op.vector.owner
    if isinstance(mask, vector.CreateMask):
        rewriter.replace(op, vector.CreateMask([mask.sizes[i] for i in op.permutation], op.result.type))
    elif isinstance(mask, vector.ConstantMask):
        rewriter.replace(op, vector.ConstantMask([mask.mask_dim_sizes[i] for i in op.permutation], op.result.type))


@Canonicalize.register(vector.FromElements)
def _repeated_element(op: vector.FromElements, rewriter: Rewriter) -> None:
    if len(set(op.elements)) == 1:
        rewriter.replace(op, vector.Broadcast(op.elements[0], op.result.type))


@Canonicalize.register(vector.Reduction)
def _reduce_one_element(op: vector.Reduction, rewriter: Rewriter) -> None:
    type = op.vector.type
    if type.size == 1 and not (type.scalable or op.is_masked or ir.has_sign(type.element)):
        element = extract(rewriter, op.vector, (0,) * type.rank)
        rewriter.replace(op, vector.combine(rewriter, op.kind, op.acc, element) if op.acc else element)


@Canonicalize.register(vector.CreateMask)
def _constant_sizes(op: vector.CreateMask, rewriter: Rewriter) -> None:
    type, sizes = op.result.type, [size for size in map(constant_int, op.sizes) if size is not None]
    if (uniform := uniform_mask(op.result)) is not None:
        rewriter.replace(op, vector.ConstantMask([limit if uniform else 0 for limit in type.shape or (1,)], type))
    elif len(sizes) == len(op.sizes) and not type.scalable:
        rewriter.replace(op, vector.ConstantMask(list(map(min, sizes, type.shape)), type))


@Canonicalize.register(vector.Mask)
def drop_idle_mask(op: vector.Mask, rewriter: Rewriter) -> None:
    """Unwrap an op whose every lane runs, and a region that masks no op."""
    if op.masked_op is None and op.passthru and op.passthru.type.shape == op.mask.type.shape:
        rewriter.replace(op, arith.Select(op.mask, op.body.block.terminator.operands[0], op.passthru))
    elif op.masked_op is None or uniform_mask(op.mask):
        rewriter.replace(op, rewriter.inline_body(op.body.block, ()))


def _is_plain(op: vector.Access) -> bool:
    """Whether `vector.load` and `vector.store` accept the types of an access."""
    layout = op.base.type.strided()
    return op.base.type.rank >= op.vector_type.rank and layout is not None and layout.strides[-1] == 1


@Canonicalize.register(vector.MaskedRead)
def unmask_load(op: vector.MaskedRead, rewriter: Rewriter) -> None:
    if uniform_mask(op.mask) and _is_plain(op):
        rewriter.replace(op, vector.Load(op.base, op.indices, alignment=op.alignment, result=op.result.type))


@Canonicalize.register(vector.MaskedWrite)
def unmask_store(op: vector.MaskedWrite, rewriter: Rewriter) -> None:
    if uniform_mask(op.mask) and _is_plain(op):
        rewriter.replace(op, vector.Store(op.value, op.base, op.indices, alignment=op.alignment))


@Canonicalize.register(vector.MaskedWrite, vector.Scatter, vector.TransferWrite)
def drop_empty_write(op: vector.MaskedWrite | vector.Scatter | vector.TransferWrite, rewriter: Rewriter) -> None:
    if op.mask and uniform_mask(op.mask) is False:
        rewriter.replace(op, [op.base] * len(op.results))


@Canonicalize.register(vector.Transfer)
def _simplify_transfer(op: vector.Transfer, rewriter: Rewriter) -> None:
    if op.mask and uniform_mask(op.mask):
        op.mask = None
        rewriter.modified(op)
    if (flags := tuple(proven_in_bounds(op))) != op.in_bounds:
        op.in_bounds = flags
        rewriter.modified(op)


@Canonicalize.register(vector.TransferWrite)
def _drop_overwritten_write(op: vector.TransferWrite, rewriter: Rewriter) -> None:
    earlier = op.base.owner
    if isinstance(earlier, vector.TransferWrite) and len(op.base.users) == 1 and same_lanes(op, earlier):
        op.base = earlier.base
        rewriter.modified(op)
        rewriter.erase_if_dead(earlier)


Canonicalize.register(vector.Access)(memref.absorb_casts)
