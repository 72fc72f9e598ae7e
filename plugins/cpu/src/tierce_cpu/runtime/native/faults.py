"""Runs compiled code so that a fault anywhere inside it comes back as a failed `Call`.

Each thread that works on a call has a frame, found through thread-local storage, to which a fault jumps back.
"""

from collections.abc import Sequence
from typing import Annotated

from tierce_cpu.runtime.layouts import MAX_REPORTED, NO_SITE, WORD, Call, Record, record
from tierce_cpu.runtime.native.language import (
    Operand,
    View,
    Word,
    call,
    compare_and_swap,
    count,
    give,
    give_if,
    i32,
    load,
    minimum,
    native,
    stack,
    static,
    when,
)

_OPAQUE_WORDS = 64
"""Room for a jmp_buf or a pthread_attr_t on any platform."""
_STACK_RESERVE = 256 << 10
"""What a recursive function leaves for its own frame and for those it calls."""


@record
class Frame(Record):
    call: int
    count: int
    values: Annotated[Sequence[int], MAX_REPORTED]
    jump: Annotated[Sequence[int], _OPAQUE_WORDS]


@record
class Keys(Record):
    frame: int
    stack_limit: int


def _frame() -> View:
    return View(Frame, call("pthread_getspecific", View.static(Keys).frame))


def fail(message: str, *values: Operand) -> None:
    """End the call with an error of the runtime's own."""
    for value in values:
        tierce_report_value(value)
    tierce_fail(NO_SITE, static(message, message))


@native
def initialize() -> None:
    for key in ("frame", "stack_limit"):
        call("pthread_key_create", View.static(Keys).at(key), 0)


@native
def tierce_guard(running: Word, function: Word, context: Word, begin: Word, end: Word) -> None:
    """Run `function(context, begin, end)` as part of a call, and return whether or not it fails."""
    key, outer, frame = View.static(Keys).frame, _frame(), View.on_stack(Frame)
    frame.call, frame.count = running, 0
    call("pthread_setspecific", key, frame.address)
    with when(call("_setjmp", frame.jump, returns=i32, attributes=["returns_twice"]) == 0):
        call(function, context, begin, end)
    call("pthread_setspecific", key, outer.address)


@native
def tierce_current_call() -> None:
    give(_frame().call)


@native
def tierce_report_value(value: Word) -> None:
    """Note a value for the next `{}` in the message of the fault that is about to follow."""
    frame = _frame()
    give_if(frame.count >= MAX_REPORTED)
    frame.values[frame.count] = value
    frame.count = frame.count + 1


@native
def tierce_fail(site: Word, message: Word) -> None:
    """Leave the call, and record why unless another thread has."""
    frame = _frame()
    running = View(Call, frame.call)
    with when(compare_and_swap(running.at("failed"), 0, 1)):
        running.site, running.message, running.count = site, message, frame.count
        with count(0, frame.count) as i:
            running.values[i] = frame.values[i]
    call("_longjmp", frame.jump, 1, attributes=["noreturn"])


@native
def tierce_abort() -> None:
    fail("the program called abort")


@native
def tierce_stack_left(top: Word) -> None:
    """How many more bytes of stack recursion may take, given the address of a local variable."""
    key = View.static(Keys).stack_limit
    with when(call("pthread_getspecific", key) == 0):
        attributes, bounds = stack(_OPAQUE_WORDS * WORD), stack(2 * WORD)
        bounds[0], bounds[1] = top - 4 * _STACK_RESERVE, 4 * _STACK_RESERVE
        with when(call("pthread_getattr_np", call("pthread_self"), attributes, returns=i32) == 0):
            call("pthread_attr_getstack", attributes, bounds, bounds + WORD)
            call("pthread_attr_destroy", attributes)
        size = minimum(bounds[1], 1 << 30)  # an unlimited stack would take all memory first
        call("pthread_setspecific", key, load(bounds) + bounds[1] - size + minimum(size // 2, _STACK_RESERVE))
    give(top - call("pthread_getspecific", key))


@native
def tierce_call_back(function: Word, words: Word) -> None:
    """Run a runtime function written in Python, which gives 0 unless it raised."""
    with when(call(function, words, _frame().call) != 0):
        tierce_fail(NO_SITE, 0)
