"""The region of a global or an alias in, the constant expression that it returns out."""

from __future__ import annotations

from tierce.ir import Block, Operation, Type, Value
from tierce_llvm.dialects import llvm
from tierce_llvm.export.emitter import Emitter
from tierce_llvm.export.instructions import spell_address
from tierce_llvm.export.spelling import (
    spell_aggregate,
    spell_type,
)

_CONSTANT_CASTS = (llvm.Bitcast, llvm.PtrToInt, llvm.IntToPtr, llvm.AddrSpaceCast, llvm.Trunc)
_Tree = str | tuple["_Tree", ...]
"""A constant: its text, or its members."""


def _inserted(op: Operation, tree: _Tree, type: Type, position: tuple[int, ...], member: _Tree) -> _Tree:
    if not position:
        return member
    types, first = llvm.member_types(type), position[0]
    if isinstance(tree, str):
        if tree not in ("undef", "poison", "zeroinitializer"):
            raise op.error("can only fill an undefined or zero aggregate in a global's initializer")
        tree = (tree,) * len(types)
    return (*tree[:first], _inserted(op, tree[first], types[first], position[1:], member), *tree[first + 1 :])


def _spell_tree(tree: _Tree, type: Type) -> str:
    return (
        tree if isinstance(tree, str) else spell_aggregate(type, list(map(_spell_tree, tree, llvm.member_types(type))))
    )


def spell_initializer(block: Block, emitter: Emitter) -> str:
    """The constant expression that an initializer returns."""
    names, trees = emitter.names, dict[Value, _Tree]()

    def tree(value: Value) -> _Tree:
        return trees[value] if value in trees else names[value]

    for op in block.ops[:-1]:
        if isinstance(op, llvm.Constant | llvm.KeywordConstant | llvm.AddressOf):
            emitter.emit(op)
        elif isinstance(op, llvm.InsertValue) and op.position:
            trees[op.result] = _inserted(op, tree(op.container), op.result.type, op.position, tree(op.value))
        elif isinstance(op, llvm.GEP):
            names[op.result] = "getelementptr {}({})".format(*spell_address(op, emitter))
        elif isinstance(op, (*_CONSTANT_CASTS, llvm.Add, llvm.Sub, llvm.XOr, llvm.InsertElement)):
            target = f" to {spell_type(op.result.type)}" if isinstance(op, llvm.Cast) else ""
            names[op.result] = f"{op.name.removeprefix('llvm.')} ({emitter.typed_all(op.operands)}{target})"
        else:
            raise op.error("is no constant expression, so it cannot be in a global's initializer")
    (returned,) = block.terminator.operands
    return _spell_tree(tree(returned), returned.type)
