"""Old loops: reductions that were not terminators, `scf.foreach_thread`, and affine loops without segments."""

from __future__ import annotations

from tierce import ir
from tierce.ir import Operation
from tierce_legacy.encodings import SEGMENTS, integers, set_segments
from tierce_legacy.evidence import Change
from tierce_legacy.syntax.parser import OldParser, form
from tierce_legacy.upgrader import Upgrader, upgrade
from tierce_std.dialects import scf

_LONE_REDUCE = Change("'scf.reduce' with its type outside the parentheses", 2023_12)
_YIELD_IN_PARALLEL = Change("'scf.parallel' that does not end in its one 'scf.reduce'", 2023_12, doubtful=True)


@form("scf.reduce")
def _read_reduce(parser: OldParser, cls: type[Operation]) -> Operation | None:
    """`(%value) : type {...}`, or earlier `(%value) {...} : type`."""
    if (parser.token, parser.peek(2)) != ("(", ")"):
        return None
    parser.expect("(")
    value = parser.closing(parser.operand(), ")")
    parser.note(_LONE_REDUCE)
    body = parser.region() if parser.token == "{" else None
    parser.resolve_one(value, parser.colon_type())
    return cls.create([value], (), {}, [body or parser.region()])


@upgrade("scf.parallel")
def _parallel(op: Operation, upgrader: Upgrader) -> None:
    block = op.regions[0].block
    if SEGMENTS not in op.attributes and upgrader.was(op, "loop.parallel"):
        set_segments(op, *[len(block.arguments)] * 3, len(op.results))
    ends = [each for each in block.ops if isinstance(each, scf.Reduce | scf.Yield)]
    if not ends or (ends == [block.last] and isinstance(ends[0], scf.Reduce)):
        return
    if any(isinstance(each, scf.Yield) and (each.operands or each.next) for each in ends):
        return
    upgrader.note(_YIELD_IN_PARALLEL)
    values = [value for each in ends for value in each.operands]
    merged = scf.Reduce.create(values, (), {}, [region.take() for each in ends for region in each.regions])
    merged.location = ends[0].location
    for each in ends:
        each.erase()
    block.insert(merged)


@form("scf.foreach_thread")
def _read_foreach_thread(parser: OldParser, cls: type[Operation]) -> Operation:
    variables = [each.of(ir.index) for each in parser.delimited("(", ")", parser.argument_name)]
    parser.expect("in")
    counts = parser.delimited("(", ")", parser.index_operand)
    names, outs = parser.assignments() if parser.accept("shared_outs") else ([], [])
    types = parser.arrow_types()
    if outs:
        parser.resolve(outs, types)
    body = parser.region(variables + [name.of(type) for name, type in zip(names, types)])
    op = cls.create(counts + outs, types, parser.attribute_dict(), [body])
    set_segments(op, len(counts), len(outs))
    return op


@upgrade("scf.foreach_thread")
def _foreach_thread(op: Operation, upgrader: Upgrader) -> None:
    groups, block = op.attributes.pop(SEGMENTS, None), op.regions[0].block
    rank = integers(groups)[0] if groups else len(op.operands)
    counts, outs = op.operands[:rank], list(op.operands[rank:])
    if not isinstance(block.last, scf.InParallel):
        with upgrader.at(block):
            upgrader.insert(scf.InParallel(ir.Region(ir.Block())))
    if op.results and not outs:  # at first, each result was the tensor that one insertion named
        for insertion in block.terminator.regions[0].block.ops:
            outs.append(destination := insertion.operands[1])
            destination.replace_uses(block.add_argument(destination.type), op.contains)
    loop = scf.Forall.build([0] * rank, counts, [1] * rank, outs, op.regions[0].take())
    loop.attributes |= {key: value for key, value in op.attributes.items() if value is not ir.ArrayAttr(())}
    upgrader.replace(op, loop)


@upgrade("affine.for")
def _affine_for(op: Operation, upgrader: Upgrader) -> None:
    lower, upper = op.attributes.get("lowerBoundMap"), op.attributes.get("upperBoundMap")
    if SEGMENTS not in op.attributes and isinstance(lower, ir.AffineMap) and isinstance(upper, ir.AffineMap):
        upgrader.note(Change("'affine.for' without segment sizes", 2023_11, doubtful=True))
        set_segments(op, lower.dims + lower.symbols, upper.dims + upper.symbols, len(op.results))


@upgrade("affine.delinearize_index")
def _delinearize(op: Operation, upgrader: Upgrader) -> None:
    if "static_basis" not in op.attributes:
        upgrader.note(Change("'affine.delinearize_index' without 'static_basis'", 2024_11, doubtful=True))
        op.attributes["static_basis"] = ir.DenseArrayAttr(ir.i64, (ir.DYNAMIC,) * (len(op.operands) - 1))
