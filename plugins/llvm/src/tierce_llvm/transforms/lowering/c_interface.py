"""`llvm.emit_c_interface`: beside a converted function, `_mlir_ciface_NAME`, which takes structs by pointer.

Those are the descriptors of its memrefs and, as the first argument, a result that is a struct.
"""

from __future__ import annotations

from collections.abc import Sequence

from tierce import ir
from tierce_llvm.dialects import llvm
from tierce_llvm.transforms.lowering import library
from tierce_llvm.transforms.lowering.calling_convention import passed, received
from tierce_llvm.transforms.lowering.converter import LLVMConverter
from tierce_llvm.transforms.lowering.types import convert_type

C_INTERFACE = "llvm.emit_c_interface"
_PREFIX = "_mlir_ciface_"


def add_c_interface(function: llvm.Func, inputs: Sequence[ir.Type], b: LLVMConverter) -> None:
    """For a definition, a function that C can call; for a declaration, a body that calls C.

    `inputs` are the types that the function took before it was converted.
    """
    name, result = _PREFIX + function.sym_name, function.type.result
    if taken := library.symbols(b).get(name):
        raise function.error(f"cannot have a C interface named '{name}'", [("that name is taken", taken.location)])
    types = [llvm.ptr if isinstance(type, ir.AnyMemRefType) else convert_type(type) for type in inputs]
    if _returns_struct(function):
        types, result = [llvm.ptr, *types], llvm.void
    interface = llvm.Func.build(name, types, result, declaration=function.is_declaration)
    library.symbols(b)[name] = b.insert(interface)
    if function.is_declaration:
        function.linkage = "private"
        with b.at(function.add_entry_block()):
            _call_interface(function, interface, inputs, b)
    else:
        with b.at(interface.body.block):
            _call_function(function, interface, inputs, b)


def _returns_struct(function: llvm.Func) -> bool:
    return isinstance(function.type.result, llvm.StructType)


def _call_interface(function: llvm.Func, interface: llvm.Func, inputs: Sequence[ir.Type], b: LLVMConverter) -> None:
    """Build the body of `function`."""
    parameters, result = iter(function.arguments), function.type.result
    arguments = [b.stack_slot(result)] if _returns_struct(function) else []
    for type in inputs:
        if isinstance(type, ir.AnyMemRefType):
            arguments.append(b.stack_slot(convert_type(type)))
            b.insert(llvm.Store(b.pack(received(parameters, type, b), type), arguments[-1]))
        else:
            arguments.append(next(parameters))
    results = b.insert(llvm.Call.build(interface, arguments)).results
    b.insert(llvm.Return.create([b(llvm.Load(arguments[0], result=result))] if _returns_struct(function) else results))


def _call_function(function: llvm.Func, interface: llvm.Func, inputs: Sequence[ir.Type], b: LLVMConverter) -> None:
    """Build the body of `interface`."""
    arguments: list[ir.Value] = []
    for value, type in zip(interface.arguments[1:] if _returns_struct(function) else interface.arguments, inputs):
        if isinstance(type, ir.AnyMemRefType):
            arguments += passed(b.unpack(b(llvm.Load(value, result=convert_type(type))), type), type, b)
        else:
            arguments.append(value)
    results = b.insert(llvm.Call.build(function, arguments)).results
    if _returns_struct(function):
        b.insert(llvm.Store(results[0], interface.arguments[0]))
        results = ()
    b.insert(llvm.Return.create(results))
