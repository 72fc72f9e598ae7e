"""What the lowerings share to move a row an element at a time: loops over its lanes, guarded by its mask."""

from collections.abc import Callable, Sequence

from tierce import ir
from tierce.rewrite import Builder, constant_of
from tierce_std.dialects import memref, mixed, scf
from tierce_std.dialects.mixed import Size
from tierce_vector.dialects import vector
from tierce_vector.transforms.lowering.rows import shifted

Values = Sequence[ir.Value]
Address = Callable[[Size], Values]
"""The indices of a lane's element."""

_MOST_UNROLLED_LANES = 64


def offset_indices(b: Builder, indices: Values, dims: Sequence[int], offsets: Sequence[Size]) -> list[ir.Value]:
    moved = list(indices)
    for dim, offset in zip(dims, offsets):
        moved[dim] = shifted(b, moved[dim], offset)
    return moved


def guarded(b: Builder, condition: ir.Value | None, then: Callable[[], Values], otherwise: Values) -> Values:
    """What `then` builds and gives, if the condition holds or there is none."""
    known = constant_of(condition) if condition else ir.true
    if condition is None or known in (ir.true, ir.false):
        return then() if known is ir.true else otherwise
    branch = b.insert(scf.If.build(condition, ir.types_of(otherwise)))
    with b.at(branch.then_region.block):
        b.insert(scf.Yield(then()))
    if otherwise:
        with b.at(branch.else_region.block):
            b.insert(scf.Yield(otherwise))
    return branch.results


def for_lanes(
    b: Builder, count: int, mask: ir.Value | None, carried: Values, step: Callable[[Size, Values], Values]
) -> Values:
    """Thread `carried` through `step(lane, carried)`, for the lanes whose mask is true."""
    known = constant_of(mask) if mask else None
    if count <= _MOST_UNROLLED_LANES and (mask is None or isinstance(known, ir.DenseElementsAttr)):
        bits = known.scalars() if isinstance(known, ir.DenseElementsAttr) else [ir.true] * count
        for lane in (lane for lane, bit in enumerate(bits) if bit is ir.true):
            carried = step(lane, carried)
        return carried
    loop = b.insert(scf.For.build(mixed.as_value(b, 0), mixed.as_value(b, count), mixed.as_value(b, 1), carried))
    index, state = loop.induction_variable, loop.iter_args
    with b.at(loop.body.block):
        active = b(vector.Extract.build(mask, [index])) if mask else None
        b.insert(scf.Yield(guarded(b, active, lambda: step(index, state), state)))
    return loop.results


def load_lanes(b: Builder, base: ir.Value, address: Address, mask: ir.Value | None, pass_thru: ir.Value) -> ir.Value:
    def step(lane: Size, state: Values) -> Values:
        return [b(vector.Insert.build(b(memref.Load(base, address(lane))), state[0], [lane]))]

    return for_lanes(b, pass_thru.type.size, mask, [pass_thru], step)[0]


def store_lanes(b: Builder, base: ir.Value, address: Address, mask: ir.Value | None, row: ir.Value) -> None:
    def step(lane: Size, state: Values) -> Values:
        b.insert(memref.Store(b(vector.Extract.build(row, [lane])), base, address(lane)))
        return state

    for_lanes(b, row.type.size, mask, [], step)


def along(b: Builder, indices: Values, dim: int) -> Address:
    """The elements from `indices` onwards in one dimension. A memref of rank 0 has only the one element."""
    return lambda lane: offset_indices(b, indices, [dim], [lane]) if indices else []
