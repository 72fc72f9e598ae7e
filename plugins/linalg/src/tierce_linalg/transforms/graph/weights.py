"""`linalg-specialize-constants` and `linalg-hoist-constants`: make use of the arguments that are bound to weights.

The first gives them static shapes. The second moves what depends only on them into a function that runs once.
"""

from __future__ import annotations

from tierce import ir
from tierce.backend import COLD, CONSTANT_ARGUMENT, PREPARE
from tierce.ir import Value
from tierce.ir.symbols import fresh_name
from tierce.rewrite import Builder, Rewriter
from tierce_linalg.transforms.graph.constants import bound_arguments, constant_values, divide, entry_function
from tierce_std.dialects import func
from tierce_tensor.dialects import tensor


def specialize_constants(op: ir.Operation, *, entry: str = "main") -> None:
    """Give each bound argument the static shape of its value, which the argument's attribute holds."""
    function = entry_function(op, entry)
    if function is None:
        return
    b = Builder(function.body.block, function.body.block.first, function.location)
    for argument in bound_arguments(function):
        shape, declared = function.argument_attributes(argument.index)[CONSTANT_ARGUMENT], argument.type
        if isinstance(declared, ir.TensorType) and not declared.is_static and isinstance(shape, ir.DenseArrayAttr):
            argument.type = declared.with_shape(shape.values[: declared.rank])
            cast = b.insert(tensor.Cast(argument, declared))
            argument.replace_uses(cast.result)
            cast.source = argument
    function.retype()


def hoist_constants(op: ir.Operation, *, entry: str = "main") -> None:
    """Split the entry function. The new function takes the bound arguments, and gives what the entry still needs."""
    function = entry_function(op, entry)
    if function is None or PREPARE in function.attributes:
        return
    known = constant_values(function)
    stored = divide(function, known).stored
    if all(isinstance(value.owner, ir.Block) for value in stored):
        return
    movable = [inner for inner in function.body.block.ops if inner.results and inner.results[0] in known]
    prepare = _preparation(function, fresh_name(op, f"{entry}.prepare"), movable, stored)
    _take_as_arguments(function, movable, stored)
    function.attributes[PREPARE] = ir.SymbolRefAttr(prepare.sym_name)


def _preparation(function: func.Func, name: str, movable: list[ir.Operation], stored: list[Value]) -> func.Func:
    """A function, ahead of the entry, that computes the `stored` values with copies of the `movable` ops."""
    b, bound = Rewriter.ahead_of(function), bound_arguments(function)
    # It is public because the host calls it, and so bufferization leaves the caller's weights as they are.
    prepare = b.insert(func.Func.build(name, ir.types_of(bound), ir.types_of(stored)))
    prepare.attributes[COLD] = ir.unit
    mapping = dict(zip(bound, prepare.arguments, strict=True))
    with b.at(prepare.body.block):
        copies = [b.clone(inner, mapping) for inner in movable]
        b.insert(func.Return([mapping[value] for value in stored]))
    for inner in reversed(copies):
        b.erase_if_dead(inner)
    return prepare


def _take_as_arguments(function: func.Func, movable: list[ir.Operation], stored: list[Value]) -> None:
    """Have the entry take the `stored` values last, in place of its bound arguments, and drop what made them."""
    block, bound, rewriter = function.body.block, bound_arguments(function), Rewriter()
    free = [argument for argument in block.arguments if argument not in bound]
    attributes = [ir.DictionaryAttr.of(function.argument_attributes(argument.index)) for argument in free]
    weights = [Value(value.type, block, 0) for value in stored]
    for value, argument in zip(stored, weights, strict=True):
        value.replace_uses(argument)
    for inner in reversed(movable):
        rewriter.erase_if_dead(inner)
    block.set_arguments(free + weights)
    function.retype()
    function.arg_attrs = (*attributes, *[ir.DictionaryAttr.of({CONSTANT_ARGUMENT: ir.unit})] * len(weights))
