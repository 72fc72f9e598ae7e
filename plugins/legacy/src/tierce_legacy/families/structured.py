"""Old structured ops: the forms before `ins` and `outs`, results without inits, and named ops that have gone."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from tierce import ir
from tierce.ir import AffineMap, Operation, Value
from tierce_legacy.encodings import SEGMENTS, integer, integers, segments, set_segments
from tierce_legacy.evidence import Change
from tierce_legacy.syntax.parser import OldParser, form
from tierce_legacy.upgrader import Upgrader, upgrade
from tierce_linalg.dialects import linalg
from tierce_linalg.dialects.linalg.scalars import Scalars
from tierce_std.dialects import func, indexing, mixed
from tierce_tensor.dialects import tensor

_POSITIONAL = Change("a linalg op without 'ins' and 'outs'", 2022_04)
_INIT = Change("a linalg op with 'init'", 2021_01)
_NO_INIT = Change("a linalg op with a result that has no init", 2021_01)
_SHORT_MAP = Change("'linalg.map' without an argument for its init", 2025_11, doubtful=True)

_SURVIVORS = """linalg.fill linalg.copy linalg.dot linalg.matvec linalg.vecmat linalg.matmul linalg.batch_matmul
    linalg.conv_1d linalg.conv_2d linalg.conv_3d"""

# The op that each became, and the loops that index its two inputs.
_TRANSPOSED = {
    "linalg.matmul_transpose_a": (linalg.Matmul, (2, 0), (2, 1), (0, 1)),
    "linalg.matmul_transpose_b": (linalg.Matmul, (0, 2), (1, 2), (0, 1)),
    "linalg.batch_matmul_transpose_a": (linalg.BatchMatmul, (0, 3, 1), (0, 3, 2), (0, 1, 2)),
    "linalg.batch_matmul_transpose_b": (linalg.BatchMatmul, (0, 1, 3), (0, 2, 3), (0, 1, 2)),
}
_DEFAULT_FUNCTIONS = {"linalg.elemwise_unary": "exp", "linalg.elemwise_binary": "add"}
_GONE = " ".join([*_TRANSPOSED, *_DEFAULT_FUNCTIONS, "linalg.matmul_unsigned linalg.matmul_column_major"])


def _read_groups(parser: OldParser) -> tuple[list[Value], list[Value]]:
    """`ins(...) outs(...) init(...)`, each part optional. Tensors to accumulate into were once given by `init`."""
    groups: dict[str, list[Value]] = {"ins": [], "outs": [], "init": []}
    for keyword in groups:
        if parser.accept(keyword):
            parser.expect("(")
            groups[keyword] = parser.closing(parser.typed_operands(), ")")
    if groups["init"]:
        parser.note(_INIT)
    return groups["ins"], groups["outs"] + groups["init"]


@form(f"{_SURVIVORS} {_GONE}")
def read_named(parser: OldParser, cls: type[Operation]) -> Operation | None:
    """`(%a, %b) : A, B`, or `%a, %b : (A, B)`, or groups. The op is given no body: its upgrade writes one."""
    if parser.token == "(" or parser.token.startswith("%"):
        operands = parser.delimited("(", ")", parser.operand) if parser.token == "(" else parser.operands()
        attributes = parser.closing(parser.attribute_dict(), ":")
        parser.resolve(operands, parser.result_types() if parser.token == "(" else parser.comma_list(parser.type))
        parser.note(_POSITIONAL)
        return cls.create(operands, parser.arrow_types(), attributes)
    if issubclass(cls, linalg.Named) and parser.tokens[parser.after_group(parser.position + 1)] != "init":
        return None
    attributes = parser.attribute_dict()
    inputs, inits = _read_groups(parser)
    parser.attribute_dict(attributes)
    return cls.create(inputs + inits, parser.arrow_types(), attributes)


def generic(
    inputs: Sequence[Value],
    init: Value,
    maps: Sequence[AffineMap],
    compute: Callable[..., Value],
    unsigned: bool = False,
) -> Operation:
    """A generic whose body is `compute(scalars, *elements)`, the inputs' elements being cast to the init's type."""
    kept = maps[-1].used_dims()
    iterators = ["parallel" if loop in kept else "reduction" for loop in range(maps[-1].dims)]
    op = linalg.Generic.build(inputs, [init], maps, iterators)
    block = op.body.block
    scalars, (*elements, old) = Scalars(block, unsigned), block.arguments
    block.insert(linalg.Yield([compute(scalars, *[scalars.cast(each, old.type) for each in elements], old)]))
    return op


@upgrade(_SURVIVORS)
def _named(op: Operation, upgrader: Upgrader) -> None:
    assert isinstance(op, linalg.Named)
    if SEGMENTS in op.attributes:
        return _join_init_tensors(op, upgrader)
    upgrader.note(_POSITIONAL)
    *inputs, init = op.operands
    if isinstance(op, linalg.Fill) and linalg.is_array(inputs[0]):  # until mid-2021 the value came last
        inputs, init = [init], inputs[0]
    permutations = [op.attributes.pop(key, None) for key in ("inputPermutation", "outputPermutation")]
    if any(permutations):
        maps = [each if isinstance(each, AffineMap) else AffineMap.identity(init.type.rank) for each in permutations]
        return upgrader.replace(op, generic(inputs, init, maps, lambda scalars, element, old: element))
    new = op.of(inputs, init)
    new.attributes |= op.attributes
    return upgrader.replace(op, new)


def _join_init_tensors(op: Operation, upgrader: Upgrader) -> None:
    if len(sizes := segments(op)) == 3:
        upgrader.note(_INIT)
        set_segments(op, sizes[0], sizes[1] + sizes[2])


@upgrade(" ".join(_TRANSPOSED))
def _transposed_product(op: Operation, upgrader: Upgrader) -> None:
    (cls, *loops), (*inputs, init) = _TRANSPOSED[op.name], op.operands
    maps = tuple(AffineMap.projection(len(loops[0]) + 1, each) for each in loops)
    upgrader.replace(
        op, cls.of(inputs, init, given_maps=maps, **({"cast": "cast_unsigned"} if _is_unsigned(op) else {}))
    )


def _is_unsigned(op: Operation) -> bool:
    return getattr(op.attributes.get("cast"), "value", None) == "cast_unsigned"


@upgrade("linalg.matmul_unsigned")
def _unsigned_product(op: Operation, upgrader: Upgrader) -> None:
    lhs, rhs, init = op.operands
    upgrader.replace(op, linalg.Matmul.of([lhs, rhs], init, cast="cast_unsigned"))


@upgrade("linalg.matmul_column_major")
def _column_major_product(op: Operation, upgrader: Upgrader) -> None:
    lhs, rhs, init = op.operands
    upgrader.replace(op, linalg.Matmul.of([rhs, lhs], init))


@upgrade(" ".join(_DEFAULT_FUNCTIONS))
def _elementwise(op: Operation, upgrader: Upgrader) -> None:
    """Unlike `linalg.elementwise`, these cast their inputs and broadcast those of rank 0."""
    *inputs, init = op.operands
    function = getattr(op.attributes.get("fun"), "value", _DEFAULT_FUNCTIONS[op.name])
    if linalg.ARITY[function] != len(inputs):
        raise op.error(f"has {len(inputs)} inputs, but '{function}' takes {linalg.ARITY[function]}")

    def compute(scalars: Scalars, *elements: Value) -> Value:
        return scalars.apply(function, *elements[:-1])

    maps = [AffineMap.projection(init.type.rank, range(len(linalg.shape_of(value)))) for value in op.operands]
    upgrader.replace(op, generic(inputs, init, maps, compute, _is_unsigned(op)))


@upgrade("linalg.map")
def _map(op: Operation, upgrader: Upgrader) -> None:
    if len((block := op.regions[0].block).arguments) == len(op.operands) - 1:
        upgrader.note(_SHORT_MAP)
        block.add_argument(linalg.scalar_type(op.operands[-1]))


@form("linalg.generic")
def _read_generic(parser: OldParser, cls: type[Operation]) -> Operation | None:
    start, trait = parser.position, parser.attribute()
    attributes = dict(trait.entries) if isinstance(trait, ir.DictionaryAttr) else {}
    if attributes.keys() & {"args_in", "n_views"}:
        parser.note(_POSITIONAL)
        operands = parser.operands()
        is_body = parser.token == "{" and parser.peek().startswith("^")
        body = parser.region() if is_body else ir.Region()
        parser.closing(parser.attribute_dict(attributes), ":")
        parser.resolve(operands, parser.types())
        return cls.create(operands, _read_results(parser), attributes, [body])
    inputs, inits = _read_groups(parser) if parser.peek(2) != ")" else ([], [])
    iterators = getattr(attributes.get("iterator_types"), "values", ())
    if _INIT not in parser.evidence.sightings and ir.StringAttr("window") not in iterators:
        parser.position = start
        return None
    if parser.accept("attrs"):
        parser.expect("=")
        parser.attribute_dict(attributes)
    body = parser.region()
    return linalg.Generic.assemble(inputs, inits, _read_results(parser), attributes, body)


def _read_results(parser: OldParser) -> list[ir.Type]:
    if not parser.accept("->"):
        return []
    return parser.result_types() if parser.token == "(" else parser.comma_list(parser.type)


@upgrade("linalg.generic")
def _generic(op: Operation, upgrader: Upgrader) -> None:
    assert isinstance(op, linalg.Generic)
    attributes = op.attributes
    if attributes.keys() & {"args_in", "n_views"} and SEGMENTS not in attributes:
        _apply_trait(op, upgrader)
    _join_init_tensors(op, upgrader)
    if upgrader.was(op, "linalg.indexed_generic"):
        _replace_index_arguments(op, upgrader)
    if missing := op.results[len(linalg.tensor_types(op.inits)) :]:
        _add_inits(op, missing, upgrader)


def _replace_index_arguments(op: linalg.Generic, upgrader: Upgrader) -> None:
    """The body's first arguments were the indices of the loops."""
    block, loops = op.body.block, len(op.iterator_types)
    with upgrader.at(block, block.first):
        for loop, argument in enumerate(block.arguments[:loops]):
            if argument.users:
                argument.replace_uses(upgrader.make(linalg.Index(loop)))
    block.set_arguments(block.arguments[loops:])


def _add_inits(op: linalg.Generic, results: Sequence[Value], upgrader: Upgrader) -> None:
    """Give each of these results an empty tensor to be computed into, with the sizes that the loops have."""
    upgrader.note(_NO_INIT)
    block, inputs, maps = op.body.block, len(op.inputs), op.indexing_maps
    sources = linalg.loop_sources(maps[: len(op.operands)])
    for result, map in zip(results, maps[len(op.operands) :], strict=True):
        sizes = list(result.type.shape)
        for position, expr in enumerate(map.results):
            if sizes[position] == ir.DYNAMIC:
                assert isinstance(expr, ir.AffineDim)
                operand, dimension = sources[expr.position][0]
                sizes[position] = mixed.as_value(upgrader, indexing.dim(upgrader, op.operands[operand], dimension))
        op.set_operands([*op.operands, upgrader.make(tensor.Empty.build(sizes, result.type.element))])
        if len(block.arguments) < len(op.operands):
            block.add_argument(result.type.element)
    set_segments(op, inputs, len(op.operands) - inputs)


def _apply_trait(op: linalg.Generic, upgrader: Upgrader) -> None:
    """The counts of operands and loops were attributes, and the body could be the name of a function."""
    attributes = op.attributes
    upgrader.note(_POSITIONAL)
    inputs = integers(attributes.pop("n_views"))[0] if "n_views" in attributes else integer(attributes.pop("args_in"))
    attributes.pop("args_out", None)
    set_segments(op, inputs, len(op.operands) - inputs)
    if counts := attributes.pop("n_loop_types", None):
        parallel, *others = integers(counts)
        if min([parallel, *others]) < 0 or parallel + sum(others) != op.indexing_maps[0].dims:
            raise op.error("has 'n_loop_types' that do not count the loops of its indexing maps")
        op.iterator_types = ("parallel",) * parallel + ("reduction",) * sum(others)
    if function := attributes.pop("fun", None):
        assert isinstance(function, ir.SymbolRefAttr)
        indices = [ir.index] * len(op.iterator_types) if upgrader.was(op, "linalg.indexed_generic") else []
        block = op.body.insert(ir.Block([*indices, *map(linalg.scalar_type, op.operands)]))
        outputs = [ir.element_type(value.type) for value in op.results or op.inits]
        with upgrader.at(block):
            call = upgrader.insert(func.Call.create(block.arguments, outputs, {"callee": function}))
            upgrader.insert(linalg.Yield(call.results))
