"""Ways to make a module smaller. An edit may leave invalid IR, which its caller finds by verifying."""

from collections.abc import Callable, Iterator
from functools import partial

from tierce import ir
from tierce.declare.functions import FunctionLike
from tierce.declare.traits import IsolatedFromAbove, Terminator
from tierce.ir.symbols import references, symbol_name
from tierce.rewrite import Builder
from tierce_std.dialects import arith, func

Edit = Callable[[ir.Operation], bool]
"""Changes the module round an op, and says whether it did."""

_STAND_INS = 3


def _is_named(op: ir.Operation) -> bool:
    name, root = symbol_name(op), [op, *op.ancestors()][-1]
    users = (each for each in root.walk() if not op.contains(each)) if name else ()
    return any(name in (found.root, *found.nested) for each in users for found in references(each))


def drop(op: ir.Operation) -> bool:
    """Erase an op that nothing uses."""
    if op.parent is None or Terminator in op.traits or any(each.users for each in op.results) or _is_named(op):
        return False
    op.erase()
    return True


def _visible(op: ir.Operation) -> Iterator[ir.Value]:
    """Values that may stand in for an op's results, the nearest in the flow of data first."""
    yield from op.operands
    for outer in (op, *op.ancestors()):
        if IsolatedFromAbove in outer.traits or outer.parent is None:
            return
        earlier = outer.parent.ops
        yield from outer.parent.arguments
        yield from (result for each in earlier[: earlier.index(outer)] for result in each.results)


def _bypass(choice: int, op: ir.Operation) -> bool:
    for result in (each for each in op.results if each.users):
        fitting = list(dict.fromkeys(value for value in _visible(op) if value.type is result.type))
        if len(fitting) <= choice:
            return False
        result.replace_uses(fitting[choice])
    return bool(op.results) and drop(op)


def _make_constant(op: ir.Operation) -> bool:
    if not op.results or not (op.operands or op.regions):
        return False
    for result in (each for each in op.results if each.users):
        type, element = result.type, ir.element_type(result.type)
        fits = type is element or (isinstance(type, ir.TensorType | ir.VectorType) and type.is_static)
        if not fits or not isinstance(element, ir.IntegerType | ir.IndexType | ir.FloatType):
            return False
        result.replace_uses(arith.constant(Builder.ahead_of(op), 1, type))
    return drop(op)


def _make_argument(op: ir.Operation) -> bool:
    function = op.enclosing(func.Func)
    if function is None or not op.results or not op.operands or _is_named(function):
        return False
    for result in (each for each in op.results if each.users):
        result.replace_uses(function.body.block.add_argument(result.type))
    _retype(function)
    return drop(op)


def _unwrap(number: int, op: ir.Operation) -> bool:
    """Put a region's ops in place of the op that holds them, as if they ran once."""
    if number >= len(op.regions) or len(op.regions[number].blocks) != 1 or IsolatedFromAbove in op.traits:
        return False
    block, pool = op.regions[number].block, list(op.operands)
    for argument in reversed(block.arguments):
        fitting = [value for value in pool if value.type is argument.type]
        if fitting:
            pool.remove(chosen := fitting[-1 if argument.index else 0])
            argument.replace_uses(chosen)
        elif argument.type is ir.index:
            argument.replace_uses(arith.constant(Builder.ahead_of(op), 0, ir.index))
        elif argument.users:
            return False
    yielded = block.last.operands if block.last and Terminator in block.last.traits else ()
    for result, value in zip(op.results, yielded[len(yielded) - len(op.results) :]):
        result.replace_uses(value)
    for inner in block.ops:
        if Terminator not in inner.traits:
            inner.move_before(op)
    return drop(op)


def _retype(function: FunctionLike, results: tuple[ir.Type, ...] | None = None) -> None:
    function.retype(results)
    function.arg_attrs = function.res_attrs = None


def _return(choose: Callable[[list[ir.Value]], list[ir.Value]], op: ir.Operation) -> bool:
    function = op.parent_op
    if not isinstance(op, func.Return) or not isinstance(function, func.Func) or _is_named(function):
        return False
    if (values := choose(list(op.operands))) == list(op.operands):
        return False
    op.set_operands(values)
    _retype(function, tuple(value.type for value in values))
    return True


def _return_instead(position: int, op: ir.Operation) -> bool:
    """Return an operand of the op that computes the only result."""
    maker = op.operands[0].owner if len(op.operands) == 1 else None
    if not isinstance(maker, ir.Operation) or position >= len(maker.operands):
        return False
    return _return(lambda _: [maker.operands[position]], op) and drop(maker)


def _drop_arguments(op: ir.Operation) -> bool:
    if not isinstance(op, func.Func) or op.is_declaration or all(each.users for each in op.arguments) or _is_named(op):
        return False
    op.body.block.set_arguments([each for each in op.arguments if each.users])
    _retype(op)
    return True


def _drop_attributes(op: ir.Operation) -> bool:
    discardable = [key for key in op.attributes if key not in op.definition.property_keys]
    for key in discardable:
        del op.attributes[key]
    return bool(discardable)


EDITS: list[Edit] = [
    partial(_return, lambda values: values[: len(values) // 2]),
    partial(_return, lambda values: values[len(values) // 2 :]),
    partial(_return, lambda values: values[1:]),
    partial(_return, lambda values: values[:-1]),
    drop,
    *(partial(edit, choice) for choice in range(_STAND_INS) for edit in (_return_instead, _unwrap, _bypass)),
    _make_constant,
    _make_argument,
    _drop_arguments,
    _drop_attributes,
]
