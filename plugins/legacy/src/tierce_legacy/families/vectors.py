"""Old forms of the vector dialect: transfers, element access, reductions and flat matrices."""

from __future__ import annotations

from tierce import ir
from tierce.diagnostics import Error
from tierce.ir import AffineMap, Operation, Value
from tierce_legacy.encodings import SEGMENTS, integer, integers, segments, set_segments
from tierce_legacy.evidence import Change
from tierce_legacy.syntax.parser import OldParser, form
from tierce_legacy.upgrader import Upgrader, upgrade
from tierce_std.dialects import arith, mixed
from tierce_std.dialects.mixed import Size
from tierce_vector.dialects import vector

_MASKED = Change("the attribute 'masked'", 2021_04)
_NO_IN_BOUNDS = Change("a transfer without 'in_bounds'", 2024_08, doubtful=True)
_NO_PADDING = Change("'vector.transfer_read' without a padding operand", 2019_12)
_NO_SEGMENTS = Change("a transfer without segment sizes", 2021_05, doubtful=True)
_ONE_TYPE = Change("'vector.extract' without its result type", 2023_09)
_TYPED_POSITION = Change("a position with a type", 2023_08)
_NO_ACCUMULATOR = Change("'vector.multi_reduction' without an accumulator", 2022_08)
_MASK_IN_MEMORY_ORDER = 2022_11


@form("vector.transfer_read")
def _read_transfer(parser: OldParser, cls: type[Operation]) -> Operation | None:
    """The padding was optional, and in parentheses."""
    after = parser.after_group(parser.position + 1)
    if parser.tokens[after] != "{" and parser.tokens[after : after + 2] != [",", "("]:
        return None
    operands = [parser.operand(), *parser.delimited("[", "]", parser.index_operand)]
    padding = parser.delimited("(", ")", parser.operand) if parser.accept(",") else []
    attributes = parser.attribute_dict()
    source, result = parser.closing(parser.colon_type(), ","), parser.type()
    parser.note(_NO_PADDING)
    parser.resolve([operands[0], *padding], [source, ir.element_type(source)][: 1 + len(padding)])
    return cls.create(operands + padding, [result], attributes)


@upgrade("vector.transfer_read vector.transfer_write")
def _transfer(op: Operation, upgrader: Upgrader) -> None:
    attributes, reads = op.attributes, isinstance(op, vector.TransferRead)
    if SEGMENTS not in attributes:
        upgrader.note(_NO_SEGMENTS)
        base = op.operands[0 if reads else 1].type
        if reads and len(op.operands) == 1 + base.rank:
            op.set_operands([*op.operands, arith.constant(upgrader, 0, base.element)])
        set_segments(op, *((1, base.rank, 1, 0) if reads else (1, 1, base.rank, 0)))
    permutation = attributes["permutation_map"]
    assert isinstance(permutation, AffineMap)
    if masked := attributes.pop("masked", None):
        upgrader.note(_MASKED)
        attributes["in_bounds"] = ir.ArrayAttr(tuple(ir.false if each else ir.true for each in integers(masked)))
    elif "in_bounds" not in attributes:
        upgrader.note(_NO_IN_BOUNDS)
        attributes["in_bounds"] = ir.ArrayAttr((ir.false,) * len(permutation.results))
    if segments(op)[-1] and upgrader.evidence.predates(_MASK_IN_MEMORY_ORDER):
        # A mask used to have the order of the vector's dimensions.
        dims = [each.position for each in permutation.results if isinstance(each, ir.AffineDim)]
        if dims != sorted(dims):
            order = sorted(range(len(dims)), key=dims.__getitem__)
            op.set_operand(len(op.operands) - 1, upgrader.make(vector.Transpose(op.operands[-1], order)))


def _read_position(parser: OldParser) -> list[Size]:
    """`[...]` of integers and values, each of which may have a type."""

    def item() -> Size:
        if parser.token.startswith("%"):
            value = parser.operand()
            return parser.resolve_one(value, parser.type() if parser.accept(":") else ir.index)
        number = parser.integer_of(ir.i64)
        if parser.accept(":"):
            parser.type()
            parser.note(_TYPED_POSITION)
        return number

    return parser.delimited("[", "]", item)


def _element_access(cls: type[Operation], operands: list[Value], position: list[Size], result: ir.Type) -> Operation:
    dynamic, static = mixed.split(position)
    return cls.create(operands + dynamic, [result], {"static_position": ir.DenseArrayAttr(ir.i64, static)})


@form("vector.extract vector.extractelement")
def _read_extract(parser: OldParser, cls: type[Operation]) -> Operation | None:
    start, source, position = parser.position, parser.operand(), _read_position(parser)
    attributes, type = parser.attribute_dict(), parser.colon_type()
    if cls is vector.Extract and (parser.token == "from" or not all(isinstance(each, int) for each in position)):
        parser.position = start
        return None
    if not isinstance(type, ir.VectorType):
        raise Error(f"expected the type of a vector to extract from, but found '{type}'")
    op = _element_access(cls, [parser.resolve_one(source, type)], position, vector.part_type(type, len(position)))
    op.attributes |= attributes
    if cls is vector.Extract:
        parser.note(_ONE_TYPE)
    return op


@form("vector.insert vector.insertelement")
def _read_insert(parser: OldParser, cls: type[Operation]) -> Operation | None:
    if cls is vector.Insert and (parser.peek(5) != ":" or parser.peek(4).startswith("%")):
        return None
    operands, position = parser.operands(), _read_position(parser)
    attributes, type = parser.attribute_dict(), parser.colon_type()
    part, whole = (type, parser.type()) if parser.accept("into") else (ir.element_type(type), type)
    op = _element_access(cls, list(parser.resolve(operands, [part, whole])), position, whole)
    op.attributes |= attributes
    return op


@upgrade("vector.extractelement vector.insertelement")
def _element(op: Operation, upgrader: Upgrader) -> None:
    name = op.name.removesuffix("element")
    count = 1 if name == "vector.extract" else 2
    position = [
        index if index.type is ir.index else upgrader.make(arith.IndexCast(index, result=ir.index))
        for index in op.operands[count:]
    ]
    op.set_operands([*op.operands[:count], *position])
    static = op.attributes.pop("position", None) or ir.DenseArrayAttr(ir.i64, (ir.DYNAMIC,) * len(position))
    op.attributes.setdefault("static_position", ir.DenseArrayAttr(ir.i64, integers(static)))
    upgrader.rename(op, name)


@form("vector.reduction vector.multi_reduction")
def _read_reduction(parser: OldParser, cls: type[Operation]) -> Operation | None:
    """The kind could be a string or name no type, and the accumulator be missing."""
    start = parser.position
    attributes = {"kind": parser.closing(parser.combining_kind(), ",")}
    operands, is_multiple = parser.operands(), cls is not vector.Reduction
    if not isinstance(attributes["kind"], ir.StringAttr) and not (is_multiple and len(operands) == 1):
        parser.position = start
        return None
    if parser.tokens[start].startswith('"'):
        parser.note(Change("'kind' as a string", 2022_03))
    if parser.accept("fastmath"):
        attributes["fastmath"] = arith.FastMath.parse(parser)
    parser.attribute_dict(attributes)
    if is_multiple:
        attributes["reduction_dims"] = ir.DenseArrayAttr(ir.i64, integers(parser.attribute()))
    source, result = parser.closing(parser.colon_type(), "to" if is_multiple else "into"), parser.type()
    return cls.create(parser.resolve(operands, [source, result][: len(operands)]), [result], attributes)


@upgrade("vector.multi_reduction")
def _multi_reduction(op: Operation, upgrader: Upgrader) -> None:
    if len(op.operands) != 1:
        return
    upgrader.note(_NO_ACCUMULATOR)
    type, kind = op.result.type, op.definition.attributes["kind"].kind.unwrap(op.attributes["kind"])
    neutral = arith.constant(upgrader, vector.identity(kind, element := ir.element_type(type)), element)
    op.set_operands(
        [*op.operands, neutral if type is element else upgrader.make(vector.Broadcast(neutral, result=type))]
    )


@form("vector.contract")
def _read_contract(parser: OldParser, cls: type[Operation]) -> None:
    start = parser.position
    parser.position = parser.after_group(start) if parser.token == "{" else start + 1
    if len(parser.operands()) == 5:
        parser.position = start - 1
        change = Change("'vector.contract' with masks for operands", 2023_04, unmistakable=True)
        raise parser.refuse(change, "put it inside vector.mask")
    parser.position = start


@form("vector.matrix_multiply vector.flat_transpose")
def _read_flat(parser: OldParser, cls: type[Operation]) -> Operation:
    operands, attributes = parser.operands(), parser.closing(parser.attribute_dict(), ":")
    types = parser.closing(parser.result_types(), "->")
    return cls.create(parser.resolve(operands, types), [parser.type()], attributes)


def _columns(upgrader: Upgrader, flat: Value, rows: ir.Attribute, columns: ir.Attribute) -> Value:
    """A flat matrix, which is held column by column, as a vector of its columns."""
    return upgrader.make(vector.ShapeCast.create([flat], [flat.type.with_shape((integer(columns), integer(rows)))]))


@upgrade("vector.flat_transpose")
def _flat_transpose(op: Operation, upgrader: Upgrader) -> None:
    matrix = _columns(upgrader, op.operands[0], op.attributes["rows"], op.attributes["columns"])
    upgrader.replace(op, vector.ShapeCast.create([upgrader.make(vector.Transpose(matrix, [1, 0]))], [op.result.type]))


@upgrade("vector.matrix_multiply")
def _matrix_multiply(op: Operation, upgrader: Upgrader) -> None:
    rows, depth, columns = (op.attributes[key] for key in ("lhs_rows", "lhs_columns", "rhs_columns"))
    lhs, rhs = _columns(upgrader, op.operands[0], rows, depth), _columns(upgrader, op.operands[1], depth, columns)
    zero = arith.constant(upgrader, 0, op.result.type.with_shape((integer(columns), integer(rows))))
    maps = tuple(AffineMap.projection(3, dims) for dims in ((2, 1), (0, 2), (0, 1)))
    iterators = ("parallel", "parallel", "reduction")
    product = upgrader.make(
        vector.Contraction(lhs, rhs, zero, indexing_maps=maps, iterator_types=iterators, result=zero.type)
    )
    upgrader.replace(op, vector.ShapeCast.create([product], [op.result.type]))
