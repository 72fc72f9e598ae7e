"""`gpu.printf` and `cf.assert` as records that a kernel appends to a buffer of i32, which the host reads.

Word 0 counts the words that printing asked for. Word 1 is the number of a failed assertion's message, plus 1. A record
is its message's number and then its arguments, of which those of 64 bits take two words, the low one first.
"""

from __future__ import annotations

from typing import NamedTuple

from tierce import ir
from tierce.rewrite import Builder
from tierce_gpu.dialects import gpu
from tierce_gpu.transforms.device_code import kernels
from tierce_gpu.transforms.device_code.arguments import widen, word_type
from tierce_std.dialects import arith, cf, func, memref
from tierce_std.dialects.mixed import as_value
from tierce_std.transforms.checks.reporting import REPORT_VALUE

HEADER_WORDS, CAPACITY = 2, 1 << 18
HEADER, FAILURE_WORD = ir.MemRefType((HEADER_WORDS,), ir.i32), 1
CODES: dict[ir.Type | None, str] = {ir.i32: "i", ir.i64: "q", ir.f32: "f", ir.f64: "d"}


class Message(NamedTuple):
    op: ir.Operation
    """For its location."""
    text: str
    codes: str
    """The code that `struct` has for each argument."""


def lower_printf(op: ir.Operation) -> None:
    """Give each kernel that prints or asserts one more buffer, after its other memrefs."""
    for kernel in kernels.kernels_in(op):
        if any(isinstance(inner, gpu.Printf | cf.Assert) for inner in kernel.walk()):
            kernels.refuse_launched(kernel)
            add_log(kernel, 64)


def drop_reported_values(scope: ir.Operation) -> None:
    """The log has no room for the values that a failed check would name, so its message does without them."""
    for op in scope.walk():
        if isinstance(op, func.Call) and op.callee == REPORT_VALUE:
            check = op.next
            while check and not isinstance(check, cf.Assert):
                check = check.next
            if isinstance(check, cf.Assert):
                check.message = check.message.replace(" of size {}", "").replace(" {}", "")
            op.erase()
        elif isinstance(op, func.Func) and op.is_declaration and op.sym_name == REPORT_VALUE:
            op.erase()


def add_log(kernel: gpu.Func, index_width: int) -> list[Message]:
    messages: list[Message] = []
    log = kernels.new_argument(kernel, ir.MemRefType((ir.DYNAMIC,), ir.i32))
    for op in kernel.walk():
        b = Builder.ahead_of(op)
        if isinstance(op, cf.Assert):
            messages.append(Message(op, op.message, ""))
            _note_failure(op, log, len(messages))
        elif isinstance(op, gpu.Printf):
            values = [widened(b, op, value, index_width) for value in op.args]
            number = arith.constant(b, len(messages), ir.i32)
            _append(b, log, [number, *(word for value in values for word in _words(b, value))])
            messages.append(Message(op, op.format, "".join(CODES[value.type] for value in values)))
        else:
            continue
        op.erase()
    if messages:
        _take_after_memrefs(kernel, log)
    return messages


def add_header(kernel: gpu.Func) -> tuple[int, list[Message]]:
    """For assertions alone, which need no more of a log than its header. Gives its position among the arguments."""
    header, messages = kernels.new_argument(kernel, HEADER), list[Message]()
    for op in kernel.walk(cf.Assert):
        messages.append(Message(op, op.message, ""))
        _note_failure(op, header, len(messages))
        op.erase()
    _take_after_memrefs(kernel, header)
    return header.index, messages


def _note_failure(op: cf.Assert, log: ir.Value, number: int) -> None:
    b = Builder.ahead_of(op)
    b = kernels.when(b, b(arith.XOrI(op.condition, arith.constant(b, 1, ir.i1))))
    b.insert(memref.Store(arith.constant(b, number, ir.i32), log, [as_value(b, FAILURE_WORD)]))


def _take_after_memrefs(kernel: gpu.Func, log: ir.Value) -> None:
    arguments = list(kernel.arguments)
    position = max((each.index + 1 for each in arguments if isinstance(each.type, ir.MemRefType)), default=0)
    if listed := kernel.arg_attrs:
        kernel.arg_attrs = (*listed[:position], ir.DictionaryAttr(()), *listed[position:])
    kernels.set_arguments(kernel, [*arguments[:position], log, *arguments[position:]])


def widened(b: Builder, op: ir.Operation, value: ir.Value, index_width: int) -> ir.Value:
    if (word := word_type(value.type, index_width)) is None:
        raise op.error(f"cannot print a value of type {value.type} from a device")
    return widen(b, value, word)


def _words(b: Builder, value: ir.Value) -> list[ir.Value]:
    bits = b(arith.Bitcast(value, result=ir.IntegerType(ir.bit_width(value.type))))
    if bits.type is ir.i32:
        return [bits]
    high = b(arith.ShRUI(bits, arith.constant(b, 32, ir.i64)))
    return [b(arith.TruncI(half, result=ir.i32)) for half in (bits, high)]


def _append(b: Builder, log: ir.Value, words: list[ir.Value]) -> None:
    used = b(memref.AtomicRMW(arith.constant(b, len(words), ir.i32), log, [as_value(b, 0)], "addi"))
    b = kernels.when(b, b(arith.CmpI(used, arith.constant(b, CAPACITY - len(words), ir.i32), "ule")))
    start = b(arith.IndexCast(used, result=ir.index))
    for position, word in enumerate(words, HEADER_WORDS):
        b.insert(memref.Store(word, log, [b(arith.AddI(start, as_value(b, position)))]))
