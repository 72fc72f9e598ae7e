"""`ToLLVM` for cf. A block's memref and n-D vector arguments become an argument for each of their parts."""

from __future__ import annotations

from collections.abc import Sequence

from tierce import ir
from tierce_llvm.dialects import llvm
from tierce_llvm.transforms.lowering import LLVMConverter, ToLLVM, library
from tierce_llvm.transforms.lowering.parts import part_types
from tierce_llvm.transforms.lowering.types import convert_type, is_convertible
from tierce_std.dialects import cf

_BRANCHES = cf.Branch, cf.CondBranch, cf.Switch


def _can_convert(region: ir.Region) -> bool:
    """Whether every branch into a block whose arguments change will change with it."""
    for block in region.blocks:
        last = block.last
        types = (argument.type for target in (last.successors if last else ()) for argument in target.arguments)
        if not all(is_convertible(t) if isinstance(last, _BRANCHES) else convert_type(t) is t for t in types):
            return False
    return True


def _enter(block: ir.Block, b: LLVMConverter) -> None:
    old = block.arguments
    if all(convert_type(argument.type) is argument.type for argument in old):
        return
    block.set_arguments(ir.Value(type, block, 0) for each in old for type in part_types(each.type))
    new = iter(block.arguments)
    with b.at(block, block.first):
        for argument in old:
            b.define_argument(argument, b.gather(argument.type, new))


@ToLLVM.register(*_BRANCHES)
def _branch(op: cf.Branch | cf.CondBranch | cf.Switch, b: LLVMConverter) -> None:
    region = op.successors[0].parent
    assert region is not None
    if (_can_convert, region) not in b.notes:
        b.notes[_can_convert, region] = _can_convert(region)
    if not b.notes[_can_convert, region]:
        return
    for block in op.successors:
        _enter(block, b)

    def passed(values: Sequence[ir.Value]) -> list[ir.Value]:
        return [part for value in values for part in b.scatter(value)]

    new: ir.Operation
    if isinstance(op, cf.Branch):
        new = llvm.Br.build(op.target, passed(op.operands))
    elif isinstance(op, cf.CondBranch):
        values = passed(op.true_dest_operands), passed(op.false_dest_operands)
        new = llvm.CondBr.build(op.condition, op.true_dest, op.false_dest, *values)
        new.branch_weights = op.branch_weights or None
    else:
        cases = {number: (block, passed(values)) for number, block, values in reversed(op.cases)}
        default = op.default_destination, passed(op.default_operands)
        new = llvm.Switch.build(b.get(op.flag), default, list(reversed(cases.items())))
    for key, value in op.attributes.items():
        if key not in op.definition.property_keys:
            new.attributes["loop_annotation" if isinstance(value, llvm.LoopAnnotation) else key] = value
    b.replace(op, new)


@ToLLVM.register(cf.Assert)
def _assert(op: cf.Assert, b: LLVMConverter) -> None:
    def build(function: llvm.Func) -> None:
        function.always_inline = True
        holds, message = function.arguments
        passed, failed = function.body.insert(ir.Block()), function.body.insert(ir.Block())
        b.insert(llvm.CondBr.build(holds, passed, failed))
        b.block = passed
        b.insert(llvm.Return())
        b.block = failed
        library.call(b, "puts", [message], _result_of("puts", b))
        library.call(b, "abort", [])
        b.insert(llvm.Unreachable())

    library.call_helper(b, "tierce_assert", [op.condition, library.c_string(b, op.message)], llvm.void, build)
    b.erase(op)


def _result_of(name: str, b: LLVMConverter) -> ir.Type:
    """C's `puts` gives an int, but upstream declares it without a result."""
    declared = getattr(library.symbols(b).get(name), "signature", None)
    return ir.i32 if declared and declared.results else llvm.void
