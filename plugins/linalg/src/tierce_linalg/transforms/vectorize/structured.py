"""Vectorises a structured op: reads its operands, runs its body on vectors, reduces, and writes its inits."""

from collections.abc import Iterable, Sequence

from tierce import ir
from tierce.dialect import Elementwise
from tierce.effects import effects_of, is_pure
from tierce.rewrite import Builder, Rewriter
from tierce_linalg.dialects import linalg
from tierce_linalg.transforms.analysis.reductions import Combiner, combiner
from tierce_linalg.transforms.vectorize.boxes import filler, why_no_vector_of, why_not_covered
from tierce_linalg.transforms.vectorize.interface import Vectorization, Vectorizer, VectorSizes
from tierce_linalg.transforms.vectorize.space import Lanes, Loops, Space, Window, axes_of, unrolled_loops
from tierce_std.dialects import affine, arith, indexing, mixed
from tierce_std.dialects.mixed import Size
from tierce_tensor.dialects import tensor
from tierce_vector.dialects import vector
from tierce_vector.dialects.vector.queries import positions


def _windows(op: linalg.Structured) -> list[Window]:
    loops, ranges = unrolled_loops(op), op.static_loop_ranges()
    return [dict(zip(loops, position)) for position in positions([ranges[loop] for loop in loops])]


def _reduced_loops(op: linalg.Structured, init: int) -> list[int]:
    """The loops with lanes that do not index an init."""
    skipped = op.init_maps[init].used_dims().union(unrolled_loops(op))
    return [loop for loop in range(len(op.iterator_types)) if loop not in skipped]


def _why_not_operands(op: linalg.Structured) -> str | None:
    ranges, unrolled = op.static_loop_ranges(), unrolled_loops(op)
    if dynamic := [loop for loop in unrolled if ranges[loop] == ir.DYNAMIC]:
        return f"loop {dynamic[0]} is a window of dynamic size"
    windows = _windows(op)
    for number, (value, map) in enumerate(zip(op.operands, op.indexing_maps)):
        init = number - len(op.inputs)
        if init < 0 and not op.reads(number):
            continue
        if fault := why_no_vector_of(linalg.scalar_type(value)):
            return fault
        first, *others = (axes_of(map, window) for window in windows)
        if first is None or None in others:
            return f"no transfer can follow the indexing map of operand {number}, {map}"
        if init >= 0 and (any(axes != first for axes in others) or any(axis.stride != 1 for axis in first)):
            return f"init {init} is not written in one piece, as its indexing map is {map}"
        if init >= 0 and _reduced_loops(op, init) and not combiner(op, init):
            return f"init {init} is not accumulated by one associative op that alone uses it"
    return None


def _why_not_body(op: linalg.Structured) -> str | None:
    for inner in op.body.block.ops[:-1]:
        if isinstance(inner, tensor.Extract):
            if op.defines(inner.tensor):
                return "its body extracts from a tensor of its own"
        elif inner.regions or effects_of(inner) != []:
            return f"its body has '{inner.name}', which has regions or side effects"
        elif not (isinstance(inner, linalg.Index | affine.Apply) or Elementwise in inner.traits):
            if any(map(op.defines, inner.operands)) or not is_pure(inner):
                return f"its body has '{inner.name}', which does not apply to vectors"
            continue
        if fault := next(filter(None, (why_no_vector_of(value.type) for value in inner.results)), None):
            return fault
    return None


def _union(values: Iterable[Lanes]) -> Loops:
    return tuple(sorted({loop for lanes in values for loop in lanes.loops}))


class _Body:
    """The body at one position of the window. Each of its values is built when it is first wanted."""

    def __init__(self, space: Space, op: linalg.Structured, window: Window, accumulators: Sequence[Lanes]) -> None:
        """`accumulators` are the inits after the earlier positions. At the first there are none."""
        self.space, self.b, self.op, self.window = space, space.b, op, window
        arguments = op.body.block.arguments[len(op.inputs) :]
        self.values = dict(zip(arguments, accumulators))

    def __getitem__(self, wanted: ir.Value) -> Lanes:
        pending = [wanted]  # a stack, since a fused body may be longer than Python's allows
        while pending:
            value = pending.pop()
            owner = value.owner
            if value in self.values:
                continue
            if value.block is not self.op.body.block:
                self.values[value] = Lanes(value)
            elif isinstance(owner, ir.Block):
                self.values[value] = self.argument(value.index)
            elif missing := [operand for operand in owner.operands if operand not in self.values]:
                pending += [value, *reversed(missing)]
            else:
                self.values.update(zip(owner.results, self.compute(owner, [self.values[v] for v in owner.operands])))
        return self.values[wanted]

    def argument(self, number: int) -> Lanes:
        operand = self.op.operands[number]
        if not linalg.is_array(operand):
            return Lanes(operand)
        return self.space.read(operand, axes_of(self.op.indexing_maps[number], self.window) or ())

    def compute(self, op: ir.Operation, operands: Sequence[Lanes]) -> list[Lanes]:
        b, space = self.b, self.space
        if isinstance(op, linalg.Index):
            if op.dim in self.window:
                return [Lanes(mixed.as_value(b, self.window[op.dim]))]
            return [Lanes(b(vector.Step(space.type((op.dim,), ir.index))), (op.dim,))]
        # What may fault must not run for lanes that stand for no iteration.
        guards = not is_pure(op) and space.mask(space.loops) is not None
        loops = space.loops if guards else _union(operands)
        if isinstance(op, tensor.Extract) and op.indices and loops:
            return [Lanes(self.gather(op.tensor, operands[1:], loops), loops)]
        if isinstance(op, tensor.Extract) or not loops:
            scalar = op.clone({old: new.value for old, new in zip(op.operands, operands)})
            return [Lanes(value) for value in b.values(scalar)]
        values = [space.spread(operand, loops) for operand in operands]
        if guards:
            values = [b(arith.Select(space.mask(loops), value, arith.constant(b, 1, value.type))) for value in values]
        wide = op.create(values, [space.type(loops, value.type) for value in op.results], dict(op.attributes))
        wide.location = op.location
        return [Lanes(value, loops) for value in b.values(wide)]

    def gather(self, source: ir.Value, indices: Sequence[Lanes], loops: Loops) -> ir.Value:
        b, space, element = self.b, self.space, source.type.element
        offsets = space.spread(indices[0], loops)
        for dim, index in enumerate(indices[1:], 1):
            size = space.spread(Lanes(mixed.as_value(b, indexing.dim(b, source, dim))), loops)
            offsets = b(arith.AddI(b(arith.MulI(offsets, size)), space.spread(index, loops)))
        if len(indices) > 1:  # a gather moves along the last dimension only
            source = b(tensor.CollapseShape.build(source, [range(len(indices))]))
        mask = space.mask(loops) or arith.constant(b, 1, space.type(loops, ir.i1))
        rest = space.spread(Lanes(filler(b, element)), loops)
        return b(vector.Gather(source, [mixed.as_value(b, 0)], offsets, mask, rest, result=rest.type))

    def updated(self, init: int, contract: bool) -> Lanes:
        """An init after every iteration at this position of the window."""
        op, space = self.op, self.space
        reduced, found = _reduced_loops(op, init), combiner(op, init)
        if not reduced or found is None:
            return self[op.body.block.terminator.operands[init]]
        kept = tuple(loop for loop in space.loops if loop not in reduced)
        acc = space.spread(self[op.body.block.arguments[len(op.inputs) + init]], kept)
        contraction = self.contraction(found, Lanes(acc, kept)) if contract else None
        reduction = contraction or vector.MultiDimReduction(
            space.spread(self[found.value], space.loops), acc, found.kind, list(map(space.loops.index, reduced))
        )
        mask = space.mask(space.loops)
        return Lanes(self.b(vector.Mask.build(mask, reduction) if mask else reduction), kept)

    def contraction(self, found: Combiner, acc: Lanes) -> vector.Contraction | None:
        """The sum of products as one op, which spares its factors their broadcasts."""
        loops, product = self.space.loops, found.value.owner
        if found.kind != "add" or not isinstance(product, arith.MulF | arith.MulI) or not self.op.defines(found.value):
            return None
        lhs, rhs = (self[factor] for factor in product.operands)
        shared = set(lhs.loops) & set(rhs.loops)
        if _union([lhs, rhs]) != loops or not shared.union(acc.loops).issuperset(loops):
            return None
        maps = [ir.AffineMap.projection(len(loops), map(loops.index, each.loops)) for each in (lhs, rhs, acc)]
        iterators = ["parallel" if loop in acc.loops else "reduction" for loop in loops]
        return vector.Contraction(lhs.value, rhs.value, acc.value, maps, iterators)


class StructuredVectorizer(Vectorizer):
    """With `contract` a sum of products becomes a `vector.contract`, and otherwise a `vector.multi_reduction`."""

    def __init__(self, contract: bool = True) -> None:
        self.contract = contract

    def refusal(self, op: linalg.Structured, sizes: VectorSizes) -> str | None:
        return why_not_covered(op.static_loop_ranges(), sizes, "loop") or _why_not_operands(op) or _why_not_body(op)

    def extents(self, op: linalg.Structured, b: Builder) -> Sequence[Size]:
        return op.loop_ranges(b)

    def build(self, op: linalg.Structured, b: Builder, sizes: VectorSizes) -> Sequence[ir.Value]:
        for apply in op.walk(affine.Apply):  # which takes no vectors
            rewriter = Rewriter.ahead_of(apply)
            rewriter.replace(apply, indexing.expand(rewriter, apply.map, apply.operands))
        space, windows = Space(b, op, sizes or op.static_loop_ranges()), _windows(op)
        accumulators: list[Lanes] = []
        for window in windows:
            body = _Body(space, op, window, accumulators)
            accumulators = [body.updated(init, self.contract) for init in range(len(op.inits))]
        results: list[ir.Value] = []
        for lanes, init, map in zip(accumulators, op.inits, op.init_maps, strict=True):
            results += space.write(lanes, init, axes_of(map, windows[0]) or ())
        return results


Vectorization.register(linalg.Structured)(StructuredVectorizer())
