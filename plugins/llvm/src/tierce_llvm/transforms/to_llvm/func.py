"""`ToLLVM` for func. An unranked result is returned with its descriptor on the heap, which the caller frees."""

from __future__ import annotations

from collections.abc import Iterable

from tierce import ir
from tierce.ir.dominance import reverse_post_order
from tierce_llvm.dialects import llvm
from tierce_llvm.transforms.lowering import LLVMConverter, ToLLVM, allocation, library, unranked
from tierce_llvm.transforms.lowering.c_interface import C_INTERFACE, add_c_interface
from tierce_llvm.transforms.lowering.calling_convention import (
    is_bare,
    parameter_types,
    passed,
    received,
    result_type,
)
from tierce_llvm.transforms.lowering.parts import Parts
from tierce_llvm.transforms.lowering.types import is_convertible
from tierce_std.dialects import func

_NO_ATTRIBUTES = ir.DictionaryAttr(())


def _parameter_attributes(op: func.Func, b: LLVMConverter) -> tuple[ir.DictionaryAttr, ...]:
    """A memref's go on its aligned pointer, through which every access is made."""
    found: list[ir.DictionaryAttr] = []
    for given, type in zip(op.arg_attrs or (), op.signature.inputs):
        count = len(parameter_types(type, b))
        found += [given if position == min(1, count - 1) else _NO_ATTRIBUTES for position in range(count)]
    return tuple(found)


def _converted_function(op: func.Func, b: LLVMConverter) -> llvm.Func:
    """An `llvm.func` with the body of a function, whose entry block has yet to be converted."""
    signature = op.signature
    attributes = {key: value for key, value in op.attributes.items() if key not in ("arg_attrs", "res_attrs")}
    variadic = attributes.pop("func.varargs", None) is ir.true
    inputs = tuple(parameter for type in signature.inputs for parameter in parameter_types(type, b))
    attributes["function_type"] = ir.TypeAttr(llvm.FuncType(result_type(signature.results, b), inputs, variadic))
    if linkage := attributes.pop("llvm.linkage", None):
        attributes["linkage"] = linkage
    new = llvm.Func.create((), (), attributes, [op.body.take()])
    if attributes.pop("llvm.readnone", None):
        new.memory_effects = llvm.NO_MEMORY_EFFECTS
    if op.arg_attrs:
        new.arg_attrs = _parameter_attributes(op, b)
    if len(signature.results) == 1 and not isinstance(signature.results[0], ir.AnyMemRefType):
        new.res_attrs = op.res_attrs
    return new


def _receive_arguments(function: llvm.Func, b: LLVMConverter) -> None:
    entry = function.body.block
    old = entry.arguments
    entry.set_arguments(ir.Value(type, entry, 0) for type in function.type.inputs)
    parameters = iter(entry.arguments)
    with b.at(entry, entry.first):
        for argument in old:
            b.define_argument(argument, received(parameters, argument.type, b))


@ToLLVM.register(func.Func)
def _function(op: func.Func, b: LLVMConverter) -> None:
    signature = op.signature
    if not all(map(is_convertible, signature.inputs + signature.results)):
        return
    new = _converted_function(op, b)
    library.symbols(b)[new.sym_name] = b.insert(new)
    if not new.is_declaration:
        for block in set(new.body.blocks).difference(reverse_post_order(new.body)):
            block.erase()
        _receive_arguments(new, b)
    if C_INTERFACE in op.attributes and not b.options.bare_pointers and not op.sym_name.startswith("llvm."):
        if new.type.variadic:
            raise op.error("cannot have a C interface, as it is variadic")
        add_c_interface(new, signature.inputs, b)
    b.erase(op)


def _call_arguments(values: Iterable[ir.Value], b: LLVMConverter) -> list[ir.Value]:
    """What a call passes for unconverted values."""
    return [part for value in values for part in passed(b.parts(value), value.type, b)]


@ToLLVM.register(func.Return)
def _return(op: func.Return, b: LLVMConverter) -> None:
    function = op.parent_op
    if not isinstance(function, llvm.Func):
        return
    values = [b.descriptor(value).aligned if is_bare(value.type, b) else b.get(value) for value in op.operands]
    for position, value in enumerate(op.operands):
        if isinstance(value.type, ir.UnrankedMemRefType):
            values[position] = unranked.relocate(b, values[position], to_heap=True)
    if len(values) > 1:
        packed = b.poison(function.type.result)
        for position, value in enumerate(values):
            packed = b(llvm.InsertValue(packed, value, [position]))
        values = [packed]
    b.replace(op, llvm.Return.create(values))


@ToLLVM.register(func.Call, func.CallIndirect)
def _call(op: func.Call | func.CallIndirect, b: LLVMConverter) -> None:
    if not b.options.whole_module:
        return
    types = [value.type for value in op.results]
    if isinstance(op, func.CallIndirect):
        call = llvm.Call.build(b.get(op.callee), _call_arguments(op.callee_operands, b), result_type(types, b))
    else:
        call = llvm.Call.build(op.callee, _call_arguments(op.operands, b), result_type(types, b))
        call.no_inline = op.no_inline
        callee = library.symbols(b)[op.callee]
        if callee.attributes.get("func.varargs") is ir.true or (isinstance(callee, llvm.Func) and callee.type.variadic):
            call.var_callee_type = llvm.FuncType(result_type(types, b), tuple(v.type for v in call.values), True)
    values = list(b.insert(call).results)
    if len(types) > 1:
        values = [b.auxiliary(llvm.ExtractValue(values[0], [position])) for position in range(len(types))]
    results: list[Parts | ir.Value] = []
    for value, type in zip(values, types):
        if isinstance(type, ir.UnrankedMemRefType):
            results.append(unranked.relocate(b, value, to_heap=False))
            allocation.free(b, unranked.unpack(b, value)[1])
        else:
            results.append(received(iter([value]), type, b) if is_bare(type, b) else b.unpack(value, type))
    b.define(op, *results)


@ToLLVM.register(func.Constant)
def _function_pointer(op: func.Constant, b: LLVMConverter) -> None:
    if b.options.whole_module and all(map(is_convertible, op.result.type.inputs + op.result.type.results)):
        b.replace(op, llvm.AddressOf(op.value))
