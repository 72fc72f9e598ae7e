"""The forward walk that gives each tensor a buffer, and all that a `Bufferizable` rule may ask of it."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import NamedTuple

from tierce import ir
from tierce.diagnostics import Error
from tierce.dialect import Terminator
from tierce.ir.dominance import reverse_post_order
from tierce.rewrite import Builder
from tierce_std.dialects import arith, indexing, memref
from tierce_std.dialects.mixed import Size
from tierce_std.transforms.scf.nests import each_point
from tierce_tensor.dialects import bufferization
from tierce_tensor.dialects.destination import is_tensor, tied_positions
from tierce_tensor.transforms.bufferizable import Bufferizable
from tierce_tensor.transforms.bufferize import memory
from tierce_tensor.transforms.bufferize.context import Context
from tierce_tensor.transforms.bufferize.liveness import Liveness
from tierce_tensor.transforms.bufferize.places import Box, Buffer, Place, Root, disturbs

# A splat constant of up to this many elements is read from a global, and a bigger one from a buffer filled for it.
_SMALL_SPLAT = 1024


class Uniform(NamedTuple):
    """A tensor with one value throughout, or with unspecified elements. Each writer makes a buffer of its own."""

    sizes: Sequence[Size]
    element: ir.Value | ir.IntegerAttr | ir.FloatAttr | None = None


class State:
    """`b` inserts before the op that is being rewritten."""

    def __init__(self, root: ir.Operation, context: Context) -> None:
        self.context = context
        self.liveness = Liveness(root)
        self.b = Builder(location=root.location)
        self.scope: ir.Block | None = None
        """The innermost block that may run many times."""
        self.buffers: dict[ir.Value, Buffer] = {}
        self.uniform: dict[ir.Value, Uniform] = {}
        self._skipped: list[range] = []
        """The times of the branches that do not run if the present one does."""
        self._copied: set[tuple[int, int]] = set()
        """The time and position of each operand that its op gets a copy of."""
        self._claimed: dict[ir.Operation, list[Buffer]] = {}
        """What each op writes in place."""

    # Walking.

    def rewrite_block(self, block: ir.Block) -> None:
        """Rewrite the ops of a block, bar a terminator that has no rule: that is left to the op that holds it."""
        b, location = self.b, self.b.location
        with b.at(block):
            for op in block.ops:
                if op in self.liveness.on_tensors:
                    b.anchor, b.location = op, op.location or location
                    if (rule := Bufferizable.of(op)) and self.context.covers(op):
                        rule.rewrite(op, self)
                    elif Terminator not in op.traits or op.successors:
                        self.rewrite_unknown(op)
        b.location = location

    def finish(self, root: ir.Operation) -> None:
        """Erase the ops that give uniform tensors, which until now marked where a buffer for reading would go."""
        for op in root.walk() if self.uniform else ():
            if op.results and op.results[0] in self.uniform:
                op.erase()

    @contextmanager
    def inside(self, block: ir.Block) -> Iterator[None]:
        """Enter a block that may run many times. `b` inserts before its terminator."""
        outer, self.scope = self.scope, block
        with self.b.at(block, block.last):
            yield
        self.scope = outer

    @contextmanager
    def inside_branch(self, op: ir.Operation, region: ir.Region) -> Iterator[None]:
        """Enter the one of an op's regions that runs. `b` inserts before its terminator."""
        self._skipped.append(range(self.liveness.end[region], self.liveness.end[op]))
        with self.b.at(region.block, region.block.last):
            yield
        self._skipped.pop()

    def rewrite_regions(self, op: ir.Operation) -> None:
        """Rewrite regions that may run at any time and whose arguments and terminators stay as they are."""
        for block in (block for region in op.regions for block in reverse_post_order(region)):
            with self.inside(block):
                if block.parent and block is not block.parent.block:
                    self.receive(block.arguments)
                for argument in filter(is_tensor, block.arguments):
                    self._require_unknown_allowed(op)
                    self.adopt(argument)
                self.rewrite_block(block)
                if (last := block.last) and Terminator in last.traits and any(map(is_tensor, last.operands)):
                    self._require_unknown_allowed(last)
                    self.keep_on_tensors(last)

    def rewrite_unknown(self, op: ir.Operation) -> None:
        if any(map(is_tensor, op.operands + op.results)):
            self._require_unknown_allowed(op)
        self.keep_on_tensors(op)
        self.rewrite_regions(op)

    def _require_unknown_allowed(self, op: ir.Operation) -> None:
        if not self.context.allow_unknown_ops:
            raise op.error("cannot be bufferized: nothing says how it works on buffers (see allow-unknown-ops)")

    def _error(self, message: str) -> Error:
        """An error about the op that is being rewritten."""
        assert self.b.anchor is not None
        return self.b.anchor.error(message)

    def keep_on_tensors(self, op: ir.Operation) -> None:
        """Leave an op as it is, with conversions from and to buffers round it."""
        for position, value in enumerate(op.operands):
            if is_tensor(value):
                (buffer := self.read(value)).freeze()
                op.set_operand(position, self.b.insert(bufferization.ToTensor(buffer.memref, result=value.type)).result)
        for result in filter(is_tensor, op.results):
            self.adopt(result)

    def adopt(self, value: ir.Value) -> None:
        """Give a read-only buffer to a tensor that stays one."""
        if value.users:
            type = memory.buffer_type(value.type, any_layout=not self.context.assumes_identity_layouts)
            with self.b.after_value(value):
                converted = self.b.insert(bufferization.ToBuffer(value, read_only=True, result=type))
            self.bind(value, self.read_only(converted.result))

    # Making buffers.

    def read_only(self, value: ir.Value) -> Buffer:
        return Buffer(value, (Place(Root(None)),))

    def writable(self, value: ir.Value, fresh: bool = False) -> Buffer:
        """A buffer that overlaps no other that is still needed. `fresh` says that the function owns all of it."""
        return Buffer(value, (Place(Root(self.scope, fresh)),))

    def allocate(self, type: ir.ShapedType, sizes: Sequence[Size], space: ir.Attribute | None = None) -> Buffer:
        return self.writable(memory.allocate(self.b, type, sizes, space), fresh=True)

    def duplicate(self, buffer: Buffer, copy: bool = True, space: ir.Attribute | None = None) -> Buffer:
        """A new buffer of the same shape."""
        source = buffer.memref
        if isinstance(source.type, ir.MemRefType):
            new = self.allocate(source.type, indexing.sizes_of(self.b, source), space)
        elif isinstance(source.owner, memref.Cast):
            ranked, places = self.duplicate(Buffer(source.owner.source, buffer.places), copy, space)
            return Buffer(memref.cast(self.b, ranked, ir.UnrankedMemRefType(source.type.element, space)), places)
        else:
            new = self.writable(memory.allocate_unranked(self.b, source, space).result, fresh=True)
        if copy:
            self.b.insert(memref.Copy(source, new.memref))
        return new

    def element_of(self, uniform: Uniform, type: ir.Type) -> ir.Value | None:
        element = uniform.element
        return arith.constant(self.b, element, type) if isinstance(element, ir.Attribute) else element

    def fill(self, target: ir.Value, uniform: Uniform) -> None:
        if element := self.element_of(uniform, target.type.element):
            with each_point(self.b, uniform.sizes) as at:
                self.b.insert(memref.Store(element, target, at))

    def fresh(self, value: ir.Value, copy: bool = True) -> Buffer:
        """A new buffer for a tensor, with its elements if `copy`."""
        if (uniform := self.uniform.get(value)) is None:
            return self.duplicate(self.buffers[value], copy)
        buffer = self.allocate(value.type, uniform.sizes)
        if copy:
            self.fill(buffer.memref, uniform)
        return buffer

    def conform(self, buffer: Buffer, type: ir.Type) -> Buffer:
        """A buffer under another type, copied if its layout may not fit that."""
        if not memory.fits(buffer.memref.type, type):
            buffer = self.duplicate(buffer, space=getattr(type, "memory_space", None))
        if buffer.memref.type is not type and not memref.cast_compatible(buffer.memref.type, type):
            raise self._error(f"needs a buffer of type '{type}', which no allocation has")
        return Buffer(memref.cast(self.b, buffer.memref, type), buffer.places)

    def contiguous(self, buffer: Buffer) -> Buffer:
        """A buffer with the identity layout, copied if it may have another."""
        if isinstance(buffer.memref.type, ir.UnrankedMemRefType):
            buffer = Buffer(memref.without_cast(buffer.memref, unranked=True), buffer.places)
        if isinstance(type := buffer.memref.type, ir.MemRefType):
            return self.conform(buffer, type.with_layout(None))
        return buffer if isinstance(buffer.memref.owner, memref.Reshape) else self.duplicate(buffer)

    def merge(self, value: ir.Value, choices: Sequence[Buffer]) -> Buffer:
        """The buffer of a memref that is one of several."""
        if all(choice.is_same(choices[0]) for choice in choices):
            return Buffer(value, choices[0].places)
        places = dict.fromkeys(place for choice in choices for place in choice.places)
        return Buffer(value, (Place(Root(self.scope, fresh=True)), *places))

    # Operands and results.

    def bind(self, value: ir.Value, buffer: Buffer) -> None:
        """Say where a tensor lives, which protects those elements until their last read."""
        self.buffers[value] = buffer
        if reads := self.liveness.reads.get(value):
            for root, path in buffer.places:
                if root.scope:
                    root.reads += [(path, read) for read in reads]

    def replace(self, op: ir.Operation, buffer: Buffer) -> None:
        """Bind an op's one result, and erase the op."""
        self.bind(op.result, buffer)
        op.erase()

    def replace_result(self, op: ir.Operation, value: ir.Value) -> None:
        """Replace an op whose one result is no tensor."""
        op.result.replace_uses(value)
        op.erase()

    def read(self, value: ir.Value) -> Buffer:
        """The buffer of a tensor, which must not be written."""
        if value not in self.buffers:
            op, element = value.owner, self.uniform[value].element
            assert isinstance(op, ir.Operation)
            with self.b.before(op):
                if isinstance(element, ir.Attribute) and 0 <= value.type.size <= _SMALL_SPLAT:
                    made = self.context.globals.get(self.b, ir.DenseElementsAttr.splat(value.type, element), op)
                else:
                    made = self.fresh(value).memref
            self.buffers[value] = self.read_only(made)
        return self.buffers[value]

    def sizes(self, value: ir.Value) -> Sequence[Size]:
        """The sizes of a ranked tensor. A uniform one needs no buffer for that."""
        uniform = self.uniform.get(value)
        return uniform.sizes if uniform else indexing.sizes_of(self.b, self.read(value).memref)

    def pass_on(self, value: ir.Value) -> Buffer:
        """The buffer of a tensor, for a value that later ops may want to write."""
        return self.fresh(value) if value in self.uniform else self.buffers[value]

    def write(
        self,
        op: ir.Operation,
        position: int,
        *,
        within: Box | None = None,
        elementwise: Collection[int] = (),
        unaffected: Collection[int] = (),
    ) -> Buffer:
        """A buffer for an operand that the op may overwrite, all of it or `within` a box.

        At the positions `elementwise` the op reads each element only just before it writes the same element here.
        For those at `unaffected` the caller deals with any overlap.
        """
        value, time = op.operands[position], self.liveness.time[op]
        if value not in self.uniform:
            buffer = self.buffers[value]
            target = buffer.sliced(buffer.memref, within) if within else buffer
            harmless = [i for i in elementwise if (held := self.buffers.get(op.operands[i])) and held.is_same(buffer)]
            if self._claim(op, target, {position, *harmless, *unaffected}):
                return buffer
        self._copied.add((time, position))
        return self.fresh(value, copy=(time, position) in self.liveness.needed)

    def take(self, op: ir.Operation, position: int) -> Buffer:
        """A whole allocation for an operand, to which no other tensor will refer again."""
        value = op.operands[position]
        buffer = None if value in self.uniform else self.buffers[value]
        if buffer and buffer.is_whole_allocation and self._claim(op, buffer, {position}):
            buffer.freeze()
        else:
            self._copied.add((self.liveness.time[op], position))
            buffer = self.fresh(value)
        return buffer

    def _claim(self, op: ir.Operation, target: Buffer, ignored: Collection[int]) -> bool:
        """Let the op write a buffer in place, if no read would notice but its own at the `ignored` positions."""
        if self.context.always_copy or any(root.scope is not self.scope for root, _ in target.places):
            return False
        claimed, now = self._claimed.setdefault(op, []), self.liveness.time[op]
        if target.overlaps(claimed) or any(self._is_needed(place, now, ignored) for place in target.places):
            return False
        claimed.append(target)
        for root, _ in target.places:
            root.written = True
        return True

    def _is_needed(self, place: Place, now: int, ignored: Collection[int]) -> bool:
        """Whether a read that is still to come overlaps a place. Reads that are past are dropped on the way."""
        reads = place.root.reads
        for i in reversed(range(len(reads))):
            path, (time, position, part) = reads[i]
            if time < now:
                reads[i] = reads[-1]
                reads.pop()
            elif time == now and (position in ignored or (time, position) in self._copied):
                continue
            elif disturbs(place.path, path, part) and not any(time in skipped for skipped in self._skipped):
                return True
        return False

    def copy_all(self, moves: Sequence[tuple[ir.Value, Buffer]]) -> None:
        """Put tensors into buffers as if all at once."""
        moves = [(value, to) for value, to in moves if value in self.uniform or not self.buffers[value].is_same(to)]
        targets = [target for _, target in moves]
        sources = {value: self.buffers[value] for value, _ in moves if value not in self.uniform}
        sources = {value: self.duplicate(held) if held.overlaps(targets) else held for value, held in sources.items()}
        for value, target in moves:
            if value in sources:
                self.b.insert(memref.Copy(sources[value].memref, target.memref))
            else:
                self.fill(target.memref, self.uniform[value])

    def retarget(self, op: ir.Operation, written: dict[int, Buffer] | None = None) -> None:
        """Make an op take memrefs. `written` has the buffers of its inits, which its results are bound to."""
        if written is None:
            written = {position: self.write(op, position) for position in tied_positions(op)}
        operands = list(op.operands)
        for position, value in enumerate(operands):
            if is_tensor(value):
                operands[position] = (written.get(position) or self.read(value)).memref
        op.set_operands(operands)
        if written:
            for result, buffer in zip(op.results, written.values(), strict=True):
                self.bind(result, buffer)
            op.results = ()

    def rebind(self, value: ir.Value, type: ir.Type) -> ir.Value:
        """Put a memref in the place of a block argument or result. The tensor is still to be bound."""
        owner, new = value.owner, ir.TypedValue(type, value.owner, value.index)
        if isinstance(owner, ir.Block):
            owner.arguments[value.index] = new
        else:
            owner.results = (*owner.results[: value.index], new, *owner.results[value.index + 1 :])
        return new

    def receive(self, values: Iterable[ir.Value]) -> None:
        """Make each tensor among some arguments or results an allocation that `take` gave."""
        for value in list(filter(is_tensor, values)):
            self.bind(value, self.writable(self.rebind(value, memory.buffer_type(value.type)), fresh=True))
