"""What all structured ops share: operands read through indexing maps by a body that runs at each point of a box."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cache
from typing import TYPE_CHECKING, Any, Self

from tierce import ir
from tierce.dialect import (
    I64,
    Dialect,
    OfParent,
    Parser,
    Printer,
    Pure,
    RecursiveEffects,
    SingleBlock,
    Terminator,
    attribute,
    result,
    template,
    variadic_operand,
)
from tierce.ir import DYNAMIC, AffineDim, AffineMap, Value
from tierce.rewrite import Builder
from tierce_std.dialects import arith
from tierce_std.dialects.mixed import Size

dialect = Dialect("linalg", arith.materialize)

Maps = tuple[AffineMap, ...]
_ARRAYS = (ir.TensorType, ir.MemRefType)


def is_array(value: Value) -> bool:
    """Whether an operand is indexed. Anything else, a vector too, reaches the body whole."""
    return isinstance(value.type, _ARRAYS)


def shape_of(value: Value) -> tuple[int, ...]:
    return value.type.shape if isinstance(value.type, _ARRAYS) else ()


def scalar_type(value: Value) -> ir.Type:
    """The type that the body sees of an operand."""
    type: ir.Type = value.type
    return type.element if isinstance(type, _ARRAYS) else type


def tensor_types(inits: Sequence[Value]) -> list[ir.Type]:
    """The result types of an op with these inits."""
    return [init.type for init in inits if isinstance(init.type, ir.TensorType)]


def body_for(operands: Sequence[Value]) -> ir.Region:
    """An empty body with an argument for each operand."""
    return ir.Region(ir.Block(map(scalar_type, operands)))


@cache
def loop_sources(maps: Maps) -> tuple[tuple[tuple[int, int], ...], ...]:
    """For each loop, every (operand, dimension) that it alone indexes, and whose size is therefore its range."""
    sources: list[list[tuple[int, int]]] = [[] for _ in range(maps[0].dims if maps else 0)]
    for operand, map in enumerate(maps):
        for dimension, expr in enumerate(map.results):
            if isinstance(expr, AffineDim):
                sources[expr.position].append((operand, dimension))
    return tuple(tuple(each) for each in sources)


@template(traits=[RecursiveEffects, SingleBlock])
class Structured(ir.Operation):
    """The base of `linalg.generic` and of every named op. Its operands are its inputs and then its inits."""

    if TYPE_CHECKING:
        # A subclass declares each of these as a field, or derives it from its other fields.
        body: ir.Region

        @property
        def inputs(self) -> Sequence[Value]: ...
        @property
        def inits(self) -> Sequence[Value]: ...
        @property
        def indexing_maps(self) -> Maps: ...
        @property
        def iterator_types(self) -> tuple[str, ...]: ...

    @property
    def has_tensor_semantics(self) -> bool:
        """Whether the op gives its results as values, and touches no buffer."""
        return bool(self.results) and not any(isinstance(value.type, ir.MemRefType) for value in self.operands)

    @property
    def has_buffer_semantics(self) -> bool:
        return not any(isinstance(value.type, ir.TensorType) for value in self.operands)

    @property
    def init_maps(self) -> Maps:
        return self.indexing_maps[len(self.inputs) :]

    @property
    def reduction_dims(self) -> list[int]:
        return [loop for loop, kind in enumerate(self.iterator_types) if kind == "reduction"]

    def reads(self, position: int) -> bool:
        """Whether the body uses the elements of an operand."""
        return bool(self.body.block.arguments[position].users)

    def index_ops(self) -> list[Index]:
        """The `linalg.index` ops of the body."""
        return [op for op in self.body.block.ops if isinstance(op, Index)]

    def static_loop_ranges(self) -> list[int]:
        """How often each loop runs; DYNAMIC where no operand's type says."""
        operands = self.operands
        return [max(operands[i].type.shape[j] for i, j in sources) for sources in loop_sources(self.indexing_maps)]

    def loop_range(self, b: Builder, loop: int) -> Size:
        from tierce_std.dialects import indexing  # not needed to read and print, so kept out of start-up

        sources, operands = loop_sources(self.indexing_maps)[loop], self.operands
        operand, dimension = next(((i, j) for i, j in sources if operands[i].type.shape[j] != DYNAMIC), sources[0])
        return indexing.dim(b, operands[operand], dimension)

    def loop_ranges(self, b: Builder) -> list[Size]:
        return [self.loop_range(b, loop) for loop in range(len(self.iterator_types))]

    def with_operands(self, operands: Sequence[Value]) -> Self:
        """A detached copy for other operands of the same ranks and element types."""
        results = tensor_types(operands[len(self.inputs) :])
        copy = self.create(operands, results, dict(self.attributes), [self.body.clone()])
        copy.location = self.location
        return copy

    def verify(self) -> None:
        verify_destination(self, self.inits)
        maps, types = self.indexing_maps, tuple(ir.types_of(self.operands))
        if fault := _maps_fault(maps, len(self.iterator_types), types):
            raise self.error(fault)
        arguments = self.body.block.arguments
        if len(arguments) != len(types):
            raise self.error(f"expected a block argument for each of its {len(types)} operands, not {len(arguments)}")
        for argument, value in zip(arguments, self.operands, strict=True):
            if argument.type is not (wanted := scalar_type(value)):
                found = f"block argument #{argument.index} ('{argument.type}')"
                raise self.error(f"expected the type of {found} to match its operand's element type ('{wanted}')")
        if not isinstance(self.body.block.last, Yield):
            raise self.error("expected its body to end in 'linalg.yield'")

    def print_operands(self, printer: Printer) -> None:
        for keyword, values in (("ins", self.inputs), ("outs", self.inits)):
            if values:
                printer.write(f" {keyword}({printer.typed_names(values)})")


def parse_operands(parser: Parser, attributes: dict[str, ir.Attribute]) -> tuple[list[Value], list[Value]]:
    """`{attributes} ins(...) outs(...)`, each part optional."""

    def group(keyword: str) -> list[Value]:
        if not parser.accept(keyword):
            return []
        parser.expect("(")
        values = parser.typed_operands()
        if not values:
            parser.accept(":")
        return parser.closing(values, ")")

    if parser.accept("<"):
        parser.closing(parser.attribute_dict(attributes), ">")
    parser.attribute_dict(attributes)
    return group("ins"), group("outs")


def verify_destination(op: ir.Operation, inits: Sequence[Value]) -> None:
    """Check that an op works on tensors alone or on buffers alone, and has a result like each tensor init."""
    kinds = {type(value.type) for value in op.operands}
    if kinds.issuperset(_ARRAYS):
        raise op.error("expected to have pure tensor or buffer semantics")
    if ir.UnrankedTensorType in kinds or ir.UnrankedMemRefType in kinds or not all(map(is_array, inits)):
        raise op.error("expected its shaped operands, and all its inits, to be ranked tensors or memrefs")
    wanted = tensor_types(inits)
    if len(wanted) != len(op.results):
        raise op.error(f"expected a result for each of its {len(wanted)} tensor inits, but has {len(op.results)}")
    for value, init in zip(op.results, wanted, strict=True):
        if value.type is not init:
            raise op.error(f"expected the type of result #{value.index} ('{value.type}') to be its init's ('{init}')")


@cache
def _maps_fault(maps: Maps, loops: int, types: tuple[Any, ...]) -> str | None:
    if len(maps) != len(types):
        return f"expected an indexing map for each of its {len(types)} operands, but has {len(maps)}"
    shapes = [type.shape if isinstance(type, _ARRAYS) else () for type in types]
    for number, (map, shape) in enumerate(zip(maps, shapes, strict=True)):
        if map.symbols:
            return f"has unexpected symbols in indexing_map #{number}"
        if map.dims != loops:
            return f"expected indexing_map #{number} to have {loops} dim(s) to match the number of loops"
        if len(map.results) != len(shape):
            ranks = f"operand rank ({len(shape)}) to match the result rank of indexing_map #{number}"
            return f"expected {ranks} ({len(map.results)})"
    sources = loop_sources(maps)
    if len(sources) != loops or not all(sources):
        return "has non-invertible indexing maps: each loop must by itself index some operand, which gives its range"
    ranges = [shapes[operand][dimension] for (operand, dimension), *_ in sources]
    return None if DYNAMIC in ranges else _bounds_fault(maps, shapes, ranges)


def _bounds_fault(maps: Maps, shapes: list[tuple[int, ...]], ranges: list[int]) -> str | None:
    corners = [0] * len(ranges), [size - 1 for size in ranges]
    for number, (map, shape) in enumerate(zip(maps, shapes, strict=True)):
        for dimension, (expr, size) in enumerate(zip(map.results, shape, strict=True)):
            if size in (0, DYNAMIC):
                continue
            try:
                low, high = sorted(expr.evaluate(corner) for corner in corners)
            except ZeroDivisionError:
                return f"divides by zero in indexing_map #{number}"
            if low < 0:
                return f"has a result less than 0 at expression #{dimension} in {map}"
            exact = isinstance(expr, AffineDim)
            if high >= size or (exact and high + 1 != size):
                wanted = f"{'' if exact else 'at least '}{high + 1}"
                return f"infers dimension #{dimension} of operand #{number} to be {wanted}, but found {size}"
    return None


def _structured_parent(op: ir.Operation) -> Structured:
    parent = op.parent_op
    if not isinstance(parent, Structured):
        raise op.error("expected its parent to be a structured op")
    return parent


@dialect.op(traits=[Pure, Terminator], format="($values^)? attr-dict (`:` type($values)^)?")
class Yield(ir.Operation):
    """Ends the body of a structured op with the new element of each init."""

    values = variadic_operand()

    def verify(self) -> None:
        inits = _structured_parent(self).inits
        if len(inits) != len(self.operands):
            raise self.error(f"expected {len(inits)} values, one for each init, but yields {len(self.operands)}")
        for number, (value, init) in enumerate(zip(self.operands, inits, strict=True)):
            if value.type is not (wanted := scalar_type(init)):
                raise self.error(f"type of value #{number} ('{value.type}') is not its init's element ('{wanted}')")


@dialect.op(traits=[Pure, OfParent], format="$dim attr-dict `:` type($result)")
class Index(ir.Operation):
    """The current position along one loop of the enclosing structured op."""

    dim = attribute(I64.where("whose minimum value is 0", lambda dim: dim >= 0))
    result = result(ir.index)

    def verify(self) -> None:
        loops = len(_structured_parent(self).iterator_types)
        if self.dim >= loops:
            raise self.error(f"expected dim ({self.dim}) to be lower than the number of loops ({loops})")
