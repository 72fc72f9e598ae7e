"""Structured code over llvmlite's builder: Python functions go in, an LLVM module comes out.

A function marked `@native` runs once, while its module is generated, and what it does to `Word`s becomes its
body. Addresses are words too, and so are the arguments of C functions, which 64-bit ABIs pass in the same
registers whatever their integer type.
"""

from __future__ import annotations

import ctypes
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from types import ModuleType
from typing import Any, NamedTuple

from llvmlite import ir

from tierce_cpu.runtime.layouts import WORD, Record

i1, i8, i16, i32, i64 = (ir.IntType(width) for width in (1, 8, 16, 32, 64))
f16, f32, f64, void, pointer = ir.HalfType(), ir.FloatType(), ir.DoubleType(), ir.VoidType(), ir.PointerType()
CACHE_LINE = 128
"""Two lines on x86, whose prefetcher fetches them in pairs."""

_builder: ContextVar[Any] = ContextVar("builder")


def builder() -> Any:
    return _builder.get()


def raw(value: Operand, type: Any = i64) -> Any:
    """The LLVM value of a word or a Python number."""
    return value.value if isinstance(value, Word) else ir.Constant(type, int(value))


def _binary(name: str, reflected: bool = False) -> Callable[[Word, Operand], Word]:
    def apply(self: Word, other: Operand) -> Word:
        operands = self.value, raw(other, self.value.type)
        return Word(getattr(builder(), name)(*operands[:: -1 if reflected else 1]))

    return apply


def _comparison(predicate: str) -> Callable[[Word, Any], Any]:
    return lambda self, other: Word(builder().icmp_signed(predicate, self.value, raw(other, self.value.type)))


class Word:
    """A value of the generated code: a signed 64-bit integer, unless it is a condition or was converted."""

    def __init__(self, value: Any) -> None:
        self.value = value

    __add__, __sub__, __mul__, __floordiv__, __mod__ = map(_binary, ("add", "sub", "mul", "sdiv", "srem"))
    __and__, __or__, __xor__, __lshift__, __rshift__ = map(_binary, ("and_", "or_", "xor", "shl", "lshr"))
    __radd__, __rsub__, __rmul__, __rlshift__ = (_binary(name, True) for name in ("add", "sub", "mul", "shl"))
    __eq__, __ne__, __lt__, __le__, __gt__, __ge__ = map(_comparison, ("==", "!=", "<", "<=", ">", ">="))

    def __invert__(self) -> Word:
        return Word(builder().not_(self.value))

    def __bool__(self) -> bool:
        raise TypeError("a word is known only at run time; use `when`")

    def to(self, conversion: str, type: Any) -> Word:
        """The result of one of LLVM's casts."""
        return Word(getattr(builder(), conversion)(self.value, type))

    def __getitem__(self, position: Operand) -> Word:
        """A word of the array at this address."""
        return load(self + position * WORD)

    def __setitem__(self, position: Operand, value: Operand) -> None:
        store(self + position * WORD, value)


Operand = Word | int


def select(condition: Word, if_true: Operand, if_false: Operand) -> Word:
    return Word(builder().select(condition.value, raw(if_true), raw(if_false)))


def minimum(one: Word, other: Operand) -> Word:
    return select(one < other, one, other)


def maximum(one: Word, other: Operand) -> Word:
    return select(one > other, one, other)


def bit_length(value: Word) -> Word:
    return 64 - Word(builder().ctlz(value.value, raw(0, i1)))


# Memory.


def _pointer(address: Word) -> Any:
    return builder().inttoptr(address.value, pointer)


def load(address: Word, type: Any = i64) -> Word:
    return Word(builder().load(_pointer(address), typ=type))


def store(address: Word, value: Operand) -> None:
    builder().store(raw(value), _pointer(address))


def load_atomic(address: Word) -> Word:
    return Word(builder().load_atomic(_pointer(address), "acquire", WORD, typ=i64))


def store_atomic(address: Word, value: Operand) -> None:
    builder().store_atomic(raw(value), builder().inttoptr(address.value, i64.as_pointer()), "release", WORD)


def update_atomic(operation: str, address: Word, value: Operand) -> Word:
    """Apply `add`, `sub` or `xchg`, and give what was there before."""
    return Word(builder().atomic_rmw(operation, _pointer(address), raw(value), "seq_cst"))


def compare_and_swap(address: Word, expected: Operand, new: Operand) -> Word:
    """Whether the word held `expected`, and so now holds `new`."""
    pair = builder().cmpxchg(_pointer(address), raw(expected), raw(new), "acq_rel", "acquire")
    return Word(builder().extract_value(pair, 1))


def _entry_alloca(type: Any) -> Any:
    with builder().goto_entry_block():
        return builder().alloca(type)


def stack(size: Operand) -> Word:
    """The address of so many bytes that last as long as the function."""
    slot = builder().alloca(i8, size.value) if isinstance(size, Word) else _entry_alloca(ir.ArrayType(i8, size))
    slot.align = 16
    return Word(builder().ptrtoint(slot, i64))


def static(name: str, contents: int | str) -> Word:
    """The address of this part's variable of so many zero bytes, or of a C string."""
    module = builder().module
    if name not in module.globals:
        text = bytearray(contents.encode() + b"\0") if isinstance(contents, str) else None
        type = ir.ArrayType(i8, len(text) if text else contents)
        variable = ir.GlobalVariable(module, type, name)
        variable.initializer, variable.linkage, variable.align = ir.Constant(type, text), "internal", CACHE_LINE
    return Word(builder().ptrtoint(module.globals[name], i64))


def external(name: str) -> Word:
    """The address of another library's variable."""
    module = builder().module
    return Word(builder().ptrtoint(module.globals.get(name) or ir.GlobalVariable(module, i8, name), i64))


class Variable:
    """A mutable word."""

    def __init__(self, initial: Operand) -> None:
        self._slot = _entry_alloca(i64)
        self.set(initial)

    def get(self) -> Word:
        return Word(builder().load(self._slot))

    def set(self, value: Operand) -> None:
        builder().store(raw(value), self._slot)


class View:
    """A record at an address. Reading a field loads it and assigning one stores it; an array gives its address."""

    address: Word
    _layout: type[Record]

    def __init__(self, layout: type[Record], address: Word) -> None:
        vars(self).update(_layout=layout, address=address)

    @staticmethod
    def on_stack(layout: type[Record]) -> View:
        return View(layout, stack(ctypes.sizeof(layout)))

    @staticmethod
    def static(layout: type[Record]) -> View:
        return View(layout, static(layout.__name__, ctypes.sizeof(layout)))

    def at(self, field: str) -> Word:
        offset: int = getattr(self._layout, field).offset
        return self.address + offset

    def __getattr__(self, field: str) -> Word:
        return self.at(field) if getattr(self._layout, field).size > WORD else load(self.at(field))

    def __setattr__(self, field: str, value: Operand) -> None:
        store(self.at(field), value)


# Control flow.


@contextmanager
def when(condition: Word) -> Iterator[None]:
    with builder().if_then(condition.value):
        yield


def give(value: Operand = 0) -> None:
    """Return from the function."""
    builder().ret(raw(value, builder().function.ftype.return_type))


def give_if(condition: Word, value: Operand = 0) -> None:
    with when(condition):
        give(value)


class Loop(NamedTuple):
    start: Any
    end: Any

    def leave_if(self, condition: Word) -> None:
        with when(condition):
            builder().branch(self.end)


@contextmanager
def loop() -> Iterator[Loop]:
    """Repeat the block until it leaves or returns."""
    b = builder()
    blocks = Loop(b.append_basic_block(), b.append_basic_block())
    b.branch(blocks.start)
    b.position_at_end(blocks.start)
    yield blocks
    b.branch(blocks.start)
    b.position_at_end(blocks.end)


@contextmanager
def count(begin: Operand, end: Operand) -> Iterator[Word]:
    """Run the block for each number of a range."""
    counter = Variable(begin)
    with loop() as repeat:
        number = counter.get()
        repeat.leave_if(number >= end)
        yield number
        counter.set(number + 1)


# Functions.


def _declare(name: str, returns: Any, parameters: Sequence[Any]) -> Any:
    module = builder().module
    return module.globals.get(name) or ir.Function(module, ir.FunctionType(returns, parameters), name)


def call(callee: str | Word, *arguments: Operand, returns: Any = i64, attributes: Sequence[str] = ()) -> Word:
    """Call a C function by name or by address. An `int` result is widened to a word."""
    values = [raw(argument) for argument in arguments]
    types = [value.type for value in values]
    if isinstance(callee, str):
        function = _declare(callee, returns, types)
        for attribute in attributes:
            function.attributes.add(attribute)
    else:
        function = builder().inttoptr(callee.value, ir.FunctionType(returns, types).as_pointer())
    result = Word(builder().call(function, values))
    return result.to("sext", i64) if returns is i32 else result


def pause() -> None:
    """Tell the processor that this is a spin loop."""
    if builder().module.triple.startswith("x86"):
        call("llvm.x86.sse2.pause", returns=void)
    else:
        call("llvm.aarch64.isb", Word(raw(15, i32)), returns=void)


def nanoseconds(clock: int) -> Word:
    time = stack(2 * WORD)
    call("clock_gettime", clock, time)
    return time[0] * 10**9 + time[1]


class Native:
    """A function of the runtime. Calling it from another emits a call."""

    def __init__(self, body: Callable[..., None], name: str, returns: Any, parameters: Sequence[Any]) -> None:
        self.body, self.name, self.returns, self.parameters = body, name, returns, parameters

    def declaration(self) -> Any:
        return _declare(self.name, self.returns, self.parameters)

    @property
    def address(self) -> Word:
        return Word(builder().ptrtoint(self.declaration(), i64))

    def __call__(self, *arguments: Operand) -> Word:
        return Word(builder().call(self.declaration(), [raw(argument) for argument in arguments]))


def typed(returns: Any, *parameters: Any, name: str = "") -> Callable[[Callable[..., None]], Native]:
    """Like `native`, for a function of other types than words or of a name that is not Python's style."""
    return lambda body: Native(body, name or body.__name__, returns, parameters)


def native(body: Callable[..., None]) -> Native:
    """A function from words to a word. One whose name starts with an underscore is private to its part."""
    return Native(body, body.__name__, i64, [i64] * body.__code__.co_argcount)


def generate(part: ModuleType, triple: str) -> str:
    """The LLVM IR of the native functions that a Python module defines."""
    module = ir.Module(part.__name__)
    module.triple = triple
    for each in vars(part).values():
        if not isinstance(each, Native) or each.body.__module__ != part.__name__:
            continue
        function = module.globals.get(each.name)
        function = function or ir.Function(module, ir.FunctionType(each.returns, each.parameters), each.name)
        function.linkage = "internal" if each.name == each.body.__name__ and each.name[0] == "_" else ""
        function.attributes.add("nounwind")
        entry, start = function.append_basic_block(), function.append_basic_block()
        ir.IRBuilder(entry).branch(start)
        _builder.set(ir.IRBuilder(start))
        each.body(*map(Word, function.args))
        if not builder().block.is_terminated:
            builder().ret(ir.Constant(each.returns, None))
    return str(module)
