"""From nests of `scf.parallel` or `affine.for` to `gpu.launch`, as the loops are written and with no tiling."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Literal, NamedTuple

from tierce import ir
from tierce.diagnostics import Error
from tierce.effects import effects_of
from tierce.ir import divide_up
from tierce.rewrite import Rewriter, constant_int
from tierce_gpu.dialects import gpu
from tierce_gpu.dialects.gpu.attributes import PROCESSORS
from tierce_std.dialects import affine, arith, indexing, scf
from tierce_std.dialects.indexing.expansion import expand
from tierce_std.dialects.mixed import as_value

_IDENTITY, _SEQUENTIAL = ir.AffineMap.identity(1), "sequential"
_HARDWARE = PROCESSORS[:6]


def _map(loop: scf.Parallel, level: int, innermost_first: bool) -> None:
    rank = len(loop.step)
    processors = [*_HARDWARE[3 * level : 3 * level + 3], *[_SEQUENTIAL] * rank][:rank]
    mapping = [gpu.LoopDimMappingAttr(processor, _IDENTITY, _IDENTITY) for processor in processors]
    loop.attributes["mapping"] = ir.ArrayAttr(tuple(mapping[:: -1 if innermost_first else 1]))
    for inner in loop.body.block.ops:
        if isinstance(inner, scf.Parallel) and "mapping" not in inner.attributes:
            _map(inner, level + 1, innermost_first)


def map_parallel_loops(
    op: ir.Operation, *, mapping_policy: Literal["outermost-first", "innermost-first"] = "outermost-first"
) -> None:
    """An outermost loop goes to workgroups and those directly inside it to threads. The policy says which gets x."""
    for loop in op.walk(scf.Parallel):
        if "mapping" not in loop.attributes and loop.enclosing(scf.Parallel) is None:
            _map(loop, 0, mapping_policy == "innermost-first")


class _Dimension(NamedTuple):
    processor: str
    lower: ir.Value
    upper: ir.Value
    step: ir.Value

    @property
    def range(self) -> tuple[ir.Value, ir.Value, ir.Value]:
        return self.lower, self.upper, self.step


def _dimensions(op: ir.Operation) -> list[_Dimension]:
    """Empty unless the op is a parallel loop with a plain mapping and no reductions."""
    mapping = op.attributes.get("mapping")
    if not isinstance(op, scf.Parallel) or op.results or not isinstance(mapping, ir.ArrayAttr):
        return []
    plain = [each for each in mapping.values if isinstance(each, gpu.LoopDimMappingAttr)]
    if len(plain) != len(op.step) or any((each.map, each.bound) != (_IDENTITY, _IDENTITY) for each in plain):
        return []
    return list(map(_Dimension, [each.processor for each in plain], op.lower_bound, op.upper_bound, op.step))


def _nest(loop: scf.Parallel) -> list[scf.Parallel] | None:
    """The mapped loops from here in. None if something beside one touches memory, as each thread would do that."""
    ops = loop.body.block.ops[:-1]
    inner = next((op for op in ops if any(each.processor != _SEQUENTIAL for each in _dimensions(op))), None)
    if not isinstance(inner, scf.Parallel):
        return [loop]
    rest = _nest(inner) if all(op is inner or effects_of(op) == [] for op in ops) else None
    return rest and [loop, *rest]


def _most_trips(dimension: _Dimension) -> int | None:
    solver = indexing.Solver()
    span, step = solver.highest(solver.of(dimension.upper) - solver.of(dimension.lower)), solver.lowest(dimension.step)
    return None if span is None or step is None or step < 1 else divide_up(span, step)


def _launch(b: Rewriter, dimensions: Sequence[_Dimension], outermost: ir.Operation) -> gpu.Launch:
    """Leaves `b` in the body. No size is below 1, since devices refuse an empty grid."""
    sizes = dict.fromkeys(_HARDWARE, one := as_value(b, 1))
    for each in dimensions:
        if any(map(outermost.defines, each.range)):
            trips = as_value(b, _most_trips(each) or 0)
        else:
            trips = b(arith.CeilDivSI(b(arith.SubI(each.upper, each.lower)), each.step))
        sizes[each.processor] = b(arith.MaxSI(trips, one))
    launch = b.insert(gpu.Launch.build(list(sizes.values())[:3], list(sizes.values())[3:]))
    b.block, b.anchor = launch.body.block, None
    b.anchor = b.insert(gpu.LaunchTerminator())
    return launch


def _enter(b: Rewriter, launch: gpu.Launch, dimensions: Sequence[_Dimension]) -> list[ir.Value]:
    """The induction variables. `b` moves inside the sequential loops, and the tests that keep spare threads out."""
    ids = dict(zip(_HARDWARE, [*launch.block_ids, *launch.thread_ids]))
    variables = {
        each: b(arith.AddI(b(arith.MulI(ids[each.processor], each.step)), each.lower))
        for each in dimensions
        if each.processor != _SEQUENTIAL
    }
    found = []
    for each in dimensions:
        if each.processor == _SEQUENTIAL:
            found.append((loop := b.insert(scf.For.build(*each.range))).induction_variable)
            block = loop.body.block
        else:
            found.append(variables[each])
            if None not in map(constant_int, each.range) and (_most_trips(each) or 0) > 0:
                continue
            block = b.insert(scf.If.build(b(arith.CmpI(found[-1], each.upper, "slt")))).then_region.block
        b.block, b.anchor = block, None
        b.anchor = b.insert(scf.Yield())
    return found


def convert_parallel_loops(op: ir.Operation) -> None:
    """A nest stays as it is if it reduces, names a processor twice, has an inner loop whose trip count has no
    bound known outside, or touches memory beside an inner loop."""
    for root in op.walk(scf.Parallel):
        if root.parent is None or not _dimensions(root) or root.enclosing(gpu.Launch) or root.enclosing(gpu.Func):
            continue
        nest = _nest(root) or []
        mapped = [each for loop in nest for each in _dimensions(loop) if each.processor != _SEQUENTIAL]
        unbounded = any(any(map(root.defines, each.range)) and _most_trips(each) is None for each in mapped)
        if not mapped or unbounded or len({each.processor for each in mapped}) < len(mapped):
            continue
        launch = _launch(b := Rewriter.ahead_of(root), mapped, root)
        for loop in nest:
            b = b if loop is root else Rewriter.ahead_of(loop)
            b.inline_body(loop.body.block, _enter(b, launch, _dimensions(loop)))
            b.erase(loop)


def _affine_dimension(b: Rewriter, loop: affine.For, processor: str) -> _Dimension:
    bounds = []
    for bound, extreme in ((loop.lower, arith.MaxSI), (loop.upper, arith.MinSI)):
        value, *others = expand(b, *bound)
        for other in others:
            value = b(extreme(value, other))
        bounds.append(value)
    return _Dimension(processor, bounds[0], bounds[1], as_value(b, loop.step))


def convert_affine_loops(op: ir.Operation, *, gpu_block_dims: int = 1, gpu_thread_dims: int = 1) -> None:
    """Each outermost nest must be perfect to that depth. As upstream, it trusts that those loops are parallel."""
    if not (1 <= gpu_block_dims <= 3 and 0 <= gpu_thread_dims <= 3):
        raise Error("convert-affine-for-to-gpu maps 1 to 3 loops to workgroups and 0 to 3 to threads")
    processors = _HARDWARE[:gpu_block_dims] + _HARDWARE[3 : 3 + gpu_thread_dims]
    for root in op.walk(affine.For):
        if root.parent is None or any(root.enclosing(kind) for kind in (affine.For, gpu.Launch, gpu.Func)):
            continue
        nest = [root]
        while len(nest) < len(processors):
            inner, *rest = nest[-1].body.block.ops
            if not isinstance(inner, affine.For) or len(rest) != 1 or any(map(root.defines, inner.operands)):
                raise nest[-1].error("needs a body that is just one loop, with bounds from outside the nest")
            nest.append(inner)
        if any(loop.results for loop in nest):
            raise root.error("carries values between iterations, so it cannot become a launch")
        b = Rewriter.ahead_of(root)
        dimensions = [_affine_dimension(b, *pair) for pair in zip(nest, processors)]
        variables = _enter(b, _launch(b, dimensions, root), dimensions)
        for loop, variable in zip(nest, variables):
            b.replace_uses(loop.induction_variable, variable)
        b.inline_body(nest[-1].body.block, variables[-1:])
        b.erase(root)
