"""Shims: the bodies through which a program calls the runtime functions that are written in Python."""

from tierce import Error, ir
from tierce_cpu.jit.words import WordBuilder
from tierce_cpu.lower.functions import declare
from tierce_cpu.marks import CALLBACK_PREFIX
from tierce_cpu.runtime.table import PythonFunction
from tierce_llvm.dialects import llvm


def define_shim(declaration: llvm.Func, python: PythonFunction) -> None:
    """Give a declaration a body that passes its arguments to a callback, one to a word, and returns the first."""
    signature = declaration.signature
    inputs, results = (tuple(str(type).removeprefix("!llvm.") for type in types) for types in signature.parameters())
    if inputs != python.parameters or results not in ((), (python.result,)):
        wanted = f"({', '.join(python.parameters)}) -> {python.result or '()'}"
        message = f"@{declaration.sym_name} is built in as {wanted}, but its declaration lowers to {signature}"
        raise Error(message, declaration.location)
    call_back = llvm.Func.build("tierce_call_back", [llvm.ptr, llvm.ptr], declaration=True)
    callback = llvm.Func.build(CALLBACK_PREFIX + declaration.sym_name, [], declaration=True)
    declare(declaration, [call_back, callback])
    declaration.no_inline, declaration.always_inline = True, False
    b = WordBuilder(declaration.add_entry_block(), None, declaration.location)
    words = b(llvm.Alloca(b.number(len(signature.inputs) + 1), ir.i64))
    for position, argument in enumerate(declaration.arguments):
        b.write(words, position, argument)
    b.insert(llvm.Call.build(call_back, [b(llvm.AddressOf(callback.sym_name)), words]))
    b.insert(llvm.Return(b.read(words, 0, signature.results[0]) if signature.results else None))
