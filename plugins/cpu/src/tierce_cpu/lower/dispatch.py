"""The pass `cpu-dispatch-tasks`: in the llvm dialect, calls of outlined tasks go through the thread pool.

The captures that a function really uses travel in one struct on the caller's stack.
"""

from tierce.ir import IntegerAttr, Operation, Value, i64
from tierce.rewrite import Builder
from tierce_cpu import marks
from tierce_cpu.lower.functions import callee_of, declare, definitions
from tierce_cpu.runtime.layouts import ALIGNMENT
from tierce_llvm.dialects import llvm


def dispatch_tasks(op: Operation) -> None:
    functions = [each for each in definitions(op) if isinstance(each, llvm.Func)]
    names = [function.sym_name for function in functions if marks.TASKS in function.attributes]
    calls: dict[str | None, list[llvm.Call]] = {name: [] for name in names}
    if not calls:
        return
    parallel_for = llvm.Func.build("tierce_parallel_for", [llvm.ptr, llvm.ptr, i64, i64], declaration=True)
    declare(op, [parallel_for])
    for call in op.walk(llvm.Call):
        calls.get(callee_of(call), []).append(call)
    for function in functions:
        if isinstance(fewest := function.attributes.pop(marks.TASKS, None), IntegerAttr):
            used = [argument for argument in function.arguments[2:] if argument.users]
            captures = llvm.StructType(tuple(argument.type for argument in used))
            for call in calls[function.sym_name]:
                b = Builder.ahead_of(call)
                context = _pack(b, call, captures, [call.operands[argument.index] for argument in used])
                address, least = llvm.AddressOf(function.sym_name), llvm.Constant.build(fewest.value, i64)
                arguments = [b.insert(address).result, context, call.operands[1], b.insert(least).result]
                b.insert(llvm.Call.build(parallel_for, arguments))
                call.erase()
            _unpack(function, captures, used)


def _field(b: Builder, context: Value, captures: llvm.StructType, position: int) -> Value:
    return b.insert(llvm.GEP.build(context, [0, position], captures, inbounds=True)).result


def _pack(b: Builder, call: Operation, captures: llvm.StructType, values: list[Value]) -> Value:
    caller = call.enclosing(llvm.Func)
    assert caller is not None
    with b.at(caller.body.block, caller.body.block.first):
        context = b.insert(llvm.Alloca(b.insert(llvm.Constant.build(1, i64)).result, captures, ALIGNMENT)).result
    for position, value in enumerate(values):
        b.insert(llvm.Store(value, _field(b, context, captures, position)))
    return context


def _unpack(function: llvm.Func, captures: llvm.StructType, used: list[Value]) -> None:
    entry = function.body.block
    b, context = Builder(entry, entry.first, function.location), entry.add_argument(llvm.ptr)
    for position, argument in enumerate(used):
        argument.replace_uses(b.insert(llvm.Load(_field(b, context, captures, position), result=argument.type)).result)
    entry.set_arguments([context, *entry.arguments[:2]])
    function.function_type = llvm.FuncType(llvm.void, (llvm.ptr, i64, i64), False)
    function.arg_attrs = None
