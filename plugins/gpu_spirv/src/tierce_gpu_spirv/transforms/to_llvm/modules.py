"""`convert-spirv-to-llvm`: each spirv.module in, a builtin module of the llvm dialect in its place out.

A function is one invocation. It learns its ids, waits and exchanges values by calling `tierce_gpu.grid.primitives`.
"""

from __future__ import annotations

from typing import Any, Literal

from tierce import builtin, ir
from tierce.ir.dominance import reverse_post_order
from tierce.rewrite import Builder
from tierce_gpu_spirv.dialects import spirv
from tierce_gpu_spirv.transforms.to_llvm import arithmetic, groups, memory  # noqa: F401
from tierce_gpu_spirv.transforms.to_llvm.converter import Converter, rule
from tierce_gpu_spirv.transforms.to_llvm.types import convert_type
from tierce_llvm.dialects import llvm


def convert_spirv_to_llvm(
    op: ir.Operation, *, client_api: Literal["Unknown", "Metal", "OpenCL", "Vulkan", "WebGPU"] = "Unknown"
) -> None:
    """Specialization constants take their defaults, and buffers become external globals.

    Whatever `client_api` says, pointers are in address space 0, as the CPU that runs the result has only that.
    """
    for source in op.walk(spirv.Module):
        if source is op:
            raise op.error("cannot replace itself; run this pass on the module round it")
        Builder.ahead_of(source).insert(convert_module(source))
        source.erase()


def convert_module(source: spirv.Module, *, contract: bool = False) -> builtin.Module:
    """With `contract`, a multiply and an add may fuse unless one is decorated NoContraction."""
    target = builtin.Module.empty()
    target.location = source.location
    if source.sym_name:
        target.attributes["sym_name"] = ir.StringAttr(source.sym_name)
    c = Converter(source, target, contract)
    for op in source.body.block.ops:
        c.emit(op)
    return target


rule("EntryPoint ExecutionMode SpecConstant SpecConstantComposite")(lambda c, op: None)


def _result(types: Any) -> ir.Type:
    return convert_type(types[0]) if types else llvm.void


@rule("func")
def _function(c: Converter, op: spirv.Func) -> None:
    inputs, result = list(map(convert_type, op.signature.inputs)), _result(op.signature.results)
    function = c.b.insert(llvm.Func.build(op.sym_name, inputs, result, declaration=op.is_declaration))
    if not op.is_declaration:
        c.entry = function.body.block
        c.lowered.update(zip(op.arguments, function.arguments))
        with c.b.at(c.entry):
            _region(c, op.body)


def _region(c: Converter, region: ir.Region) -> None:
    """Go on into a region's blocks. A construct's merge block comes last, and what follows goes on from there."""
    assert c.b.block is not None and c.b.block.parent is not None
    target, (first, *others) = c.b.block.parent, reverse_post_order(region)
    if isinstance((merge := region.blocks[-1]).last, spirv.Merge) and merge is not first:
        others = [*(block for block in others if block is not merge), merge]
    for block in others:
        c.lowered[block] = ir.Block(convert_type(value.type) for value in block.arguments)
        c.lowered.update(zip(block.arguments, c[block].arguments))
    for block in first, *others:
        if block is not first:
            c.b.block = target.insert(c[block])
        for op in block.ops:
            c.emit(op)


@rule("mlir.selection mlir.loop")
def _construct(c: Converter, op: spirv.Construct) -> None:
    if op.body.blocks:
        _region(c, op.body)
        c.lowered.update(zip(op.results, c.all_of(op.body.blocks[-1].terminator.operands)))


@rule("Branch BranchConditional Switch")
def _branch(c: Converter, op: Any, *operands: ir.Value) -> None:
    first, *others = [(c[block], c.all_of(values)) for block, values in spirv.edges(op)]
    if isinstance(op, spirv.Switch):
        numbers = (ir.wrap_integer(number, operands[0].type) for number in op.numbers)
        c.b.insert(llvm.Switch.build(operands[0], first, list(zip(numbers, others))))
    elif others:
        c.b.insert(llvm.CondBr.build(operands[0], first[0], others[0][0], first[1], others[0][1]))
    else:
        c.b.insert(llvm.Br.build(*first))


@rule("FunctionCall")
def _call(c: Converter, op: spirv.FunctionCall, *arguments: ir.Value) -> ir.Value | None:
    return next(iter(c.call(op.callee, arguments, _result([value.type for value in op.results])).results), None)


rule("mlir.merge")(lambda c, op, *values: None)
rule("Return ReturnValue")(lambda c, op, *values: c.b.insert(llvm.Return(*values)))
rule("Unreachable")(lambda c, op: c.b.insert(llvm.Unreachable()))
