"""How linalg's ops work on buffers. Packing and unpacking have no form on memrefs, so they become loops."""

from __future__ import annotations

from functools import partial

from tierce import ir
from tierce.ir import AffineDim
from tierce.rewrite import Builder
from tierce_linalg.dialects import linalg
from tierce_std.dialects import arith, indexing, memref, scf
from tierce_std.dialects.mixed import Size, as_value
from tierce_std.transforms.scf.nests import each_point
from tierce_tensor.dialects.destination import is_tensor, tied_positions
from tierce_tensor.transforms.bufferizable import rule
from tierce_tensor.transforms.bufferize.liveness import Liveness
from tierce_tensor.transforms.bufferize.state import State


def _reads(op: linalg.Structured, position: int, liveness: Liveness) -> bool:
    if op.reads(position) or position < len(op.inputs):
        return op.reads(position)
    # An init shows through wherever the op may not store. A constant 0 covers a dimension of size 1.
    pairs = zip(op.indexing_maps[position].results, op.operands[position].type.shape, strict=True)
    exprs = [expr for expr, size in pairs if size != 1 or isinstance(expr, AffineDim)]
    loops = {expr.position for expr in exprs if isinstance(expr, AffineDim)}
    ranges = enumerate(op.static_loop_ranges())
    return len(loops) < len(exprs) or any(size <= 0 for loop, size in ranges if loop not in loops)


@rule(linalg.Structured, reads=_reads)
def _structured(op: linalg.Structured, state: State) -> None:
    maps, written = op.indexing_maps, {}
    for position in tied_positions(op):
        map = maps[position]
        alike = [i for i, value in enumerate(op.inputs) if map.is_permutation and maps[i] is map and is_tensor(value)]
        written[position] = state.write(op, position, elementwise=alike)
    if any(inner in state.liveness.on_tensors for inner in op.body.block.ops):
        state.rewrite_regions(op)
    state.retarget(op, written)


def _reads_all_but_init(op: ir.Operation, position: int, liveness: Liveness) -> bool:
    return position != 1


@rule(linalg.Softmax, reads=_reads_all_but_init)
def _softmax(op: linalg.Softmax, state: State) -> None:
    state.retarget(op)


def _packed_element(b: Builder, op: linalg.Pack, source: ir.Value, sizes: list[Size], at: list[ir.Value]) -> ir.Value:
    """The element of `source`, which has these sizes, or the padding that belongs at a packed position."""
    place, padding = [at[dims[0]] for dims in op.packed_dims], op.padding_value
    inside = arith.constant(b, 1, ir.i1)
    for axis, tile, inner in zip(op.inner_dims_pos, op.tiles, at[len(sizes) :], strict=True):
        place[axis] = b(arith.AddI(b(arith.MulI(place[axis], as_value(b, tile))), inner))
        if padding:
            inside = b(arith.AndI(inside, b(arith.CmpI(place[axis], as_value(b, sizes[axis]), "slt"))))
    if padding is None:
        return b(memref.Load(source, place))
    choice = b.insert(scf.If.build(inside, [padding.type]))
    with b.at(choice.then_region.block):
        b.insert(scf.Yield([b(memref.Load(source, place))]))
    with b.at(choice.else_region.block):
        b.insert(scf.Yield([padding]))
    return choice.result


def _unpacked_element(b: Builder, op: linalg.Relayout, source: ir.Value, at: list[ir.Value]) -> ir.Value:
    """The element of the packed `source` that belongs at a plain position."""
    tiles = {axis: as_value(b, tile) for axis, tile in zip(op.inner_dims_pos, op.tiles, strict=True)}
    outer = [b(arith.DivUI(at[axis], tiles[axis])) if axis in tiles else at[axis] for axis in op.outer_order]
    inner = [b(arith.RemUI(at[axis], tile)) for axis, tile in tiles.items()]
    return b(memref.Load(source, outer + inner))


@rule(linalg.Relayout, reads=_reads_all_but_init)
def _relayout(op: linalg.Relayout, state: State) -> None:
    b, target = state.b, state.write(op, 1)
    source = state.read(op.source).memref
    if isinstance(op, linalg.Pack):
        element = partial(_packed_element, b, op, source, indexing.sizes_of(b, source))
    else:
        element = partial(_unpacked_element, b, op, source)
    with each_point(b, indexing.sizes_of(b, target.memref)) as at:
        b.insert(memref.Store(element(at), target.memref, at))
    state.replace(op, target)
