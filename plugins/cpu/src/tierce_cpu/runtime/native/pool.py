"""The thread pool: a parallel loop over task numbers, in which the caller takes part.

Each thread has a slot, one cache line that holds its share of the tasks and all that is needed to run them, so a
spinning worker starts after a single cache miss. A thread takes tasks from the front of its own share, and then
from the back of the others'. A loop is over when its tasks are, whoever ran them: nobody waits for a late worker.
"""

import ctypes
import time
from collections.abc import Sequence
from typing import Annotated

from tierce_cpu.runtime.layouts import NO_SITE, WORD, Call, Record, record
from tierce_cpu.runtime.native.faults import tierce_current_call, tierce_fail, tierce_guard
from tierce_cpu.runtime.native.language import (
    CACHE_LINE,
    Loop,
    Operand,
    Variable,
    View,
    Word,
    builder,
    call,
    compare_and_swap,
    count,
    give,
    give_if,
    i32,
    load_atomic,
    loop,
    maximum,
    minimum,
    nanoseconds,
    native,
    pause,
    select,
    stack,
    static,
    store_atomic,
    update_atomic,
    when,
)

_MAX_THREADS = 1024
_STACK_BYTES = 8 << 20
_YIELD_AFTER = 50_000
_SLEEP_AFTER = 400_000
"""Nanoseconds of spinning."""
_BITS = 24
_MASK = (1 << _BITS) - 1


@record
class Slot(Record):
    share: int
    """The unclaimed units: their begin, their end and the loop's thread count, `_BITS` apart."""
    pending: int
    """The units that have not finished."""
    epoch: int
    """Changes with each loop that this thread should join."""
    function: int
    context: int
    call: int
    tasks: int
    grain: int
    """Tasks to a unit: 1, unless there are too many to number in `_BITS`."""
    sleeping: int
    semaphore: Annotated[Sequence[int], 4]


@record
class Pool(Record):
    busy: int
    workers: int
    epoch: int


assert ctypes.sizeof(Slot) <= CACHE_LINE


def _slot(thread: Operand) -> View:
    return View(Slot, static("slots", _MAX_THREADS * CACHE_LINE) + thread * CACHE_LINE)


class _Spin:
    """One wait, which turns from pausing to yielding, in case what it waits for needs this CPU."""

    def __init__(self) -> None:
        self.turns, self.start = Variable(0), Variable(0)

    def turn(self, patient: Loop | None = None) -> None:
        """Wait a little, and leave the loop `patient` when it is time to sleep."""
        pause()
        self.turns.set(self.turns.get() + 1)
        with when(self.turns.get() & 127 == 0):
            now = nanoseconds(time.CLOCK_MONOTONIC)
            self.start.set(select(self.start.get() == 0, now, self.start.get()))
            if patient:
                patient.leave_if(now - self.start.get() > _SLEEP_AFTER)
            with when(now - self.start.get() > _YIELD_AFTER):
                call("sched_yield")


@native
def _forget_workers() -> None:
    """The child of a fork has none of them."""
    pool = View.static(Pool)
    call("memset", _slot(0).address, 0, minimum(pool.workers + 2, _MAX_THREADS) * CACHE_LINE)
    pool.busy, pool.workers = 0, 0


@native
def initialize() -> None:
    call("pthread_atfork", 0, 0, _forget_workers.address, 0)


@native
def _drain(owner: Word, thread: Word) -> None:
    """Run what is left of a share."""
    slot = _slot(owner)
    with loop():
        share = load_atomic(slot.at("share"))
        begin, end = share & _MASK, share >> _BITS & _MASK
        give_if((begin >= end) | (thread >= share >> 2 * _BITS))
        units, own = maximum(end - begin >> 3, 1), owner == thread
        # Once units are claimed the loop cannot end, so the rest of the slot stays as it is.
        with when(compare_and_swap(slot.at("share"), share, select(own, share + units, share - (units << _BITS)))):
            first = select(own, begin, end - units)
            with when(load_atomic(View(Call, slot.call).at("failed")) == 0):
                last = minimum((first + units) * slot.grain, slot.tasks)
                tierce_guard(slot.call, slot.function, slot.context, first * slot.grain, last)
            update_atomic("sub", slot.at("pending"), units)


@native
def _take_part(thread: Word, threads: Word) -> None:
    # Sleepers are woken down a binary tree, so that no thread makes more than two system calls.
    builder().fence("seq_cst")
    with count(2 * thread + 1, minimum(2 * thread + 3, threads)) as child:
        sleeping = _slot(child).at("sleeping")
        with when(load_atomic(sleeping) != 0), when(update_atomic("xchg", sleeping, 0) != 0):
            call("sem_post", _slot(child).semaphore)
    with count(thread, thread + threads) as owner:
        _drain(select(owner < threads, owner, owner - threads), thread)


@native
def _work(thread: Word) -> None:
    slot, seen = _slot(thread), Variable(0)
    with loop():
        spin = _Spin()
        with loop() as waiting:
            waiting.leave_if(load_atomic(slot.at("epoch")) != seen.get())
            spin.turn(waiting)
        with when(load_atomic(slot.at("epoch")) == seen.get()):
            update_atomic("xchg", slot.at("sleeping"), 1)
            builder().fence("seq_cst")
            with when(load_atomic(slot.at("epoch")) == seen.get()):
                call("sem_wait", slot.semaphore)
            store_atomic(slot.at("sleeping"), 0)
        epoch = load_atomic(slot.at("epoch"))
        with when(epoch != seen.get()):
            seen.set(epoch)
            _take_part(thread, load_atomic(slot.at("share")) >> 2 * _BITS)


@native
def _grow(threads: Word) -> None:
    """Start workers until there are `threads` with the caller, or the system allows no more."""
    pool, attributes, handle = View.static(Pool), stack(16 * WORD), stack(WORD)
    call("pthread_attr_init", attributes)
    call("pthread_attr_setstacksize", attributes, _STACK_BYTES)
    with loop() as starting:
        thread = pool.workers + 1
        starting.leave_if(thread >= threads)
        call("sem_init", _slot(thread).semaphore, 0, 0)
        starting.leave_if(call("pthread_create", handle, attributes, _work.address, thread, returns=i32) != 0)
        call("pthread_detach", handle[0])
        pool.workers = thread
    call("pthread_attr_destroy", attributes)


@native
def tierce_parallel_for(function: Word, context: Word, tasks: Word, fewest: Word) -> None:
    """Call `function(context, begin, end)` on ranges that make up the tasks: at once, if there are not `fewest`."""
    give_if(tasks <= 0)
    pool, running = View.static(Pool), View(Call, tierce_current_call())
    wanted = minimum(minimum(running.threads, tasks), _MAX_THREADS)
    with when((wanted <= 1) | (tasks < fewest)):
        give(call(function, context, 0, tasks))
    with when(load_atomic(pool.at("busy")) != 0):
        give(call(function, context, 0, tasks))
    with when(~compare_and_swap(pool.at("busy"), 0, 1)):
        give(call(function, context, 0, tasks))
    with when(pool.workers + 1 < wanted):
        _grow(wanted)
    threads, grain = minimum(wanted, pool.workers + 1), (tasks >> _BITS - 1) + 1
    units = (tasks - 1) // grain + 1
    pool.epoch = pool.epoch + 1
    with count(0, threads) as step:
        thread = threads - 1 - step  # children first, so that a parent never wakes one to find nothing
        slot = _slot(thread)
        begin, end = ((units * each + threads - 1) // threads for each in (thread, thread + 1))
        slot.function, slot.context, slot.call = function, context, running.address
        slot.tasks, slot.grain, slot.pending = tasks, grain, end - begin
        store_atomic(slot.at("share"), begin | end << _BITS | threads << 2 * _BITS)
        store_atomic(slot.at("epoch"), pool.epoch)
    _take_part(0, threads)
    spin = _Spin()
    with count(0, threads) as thread, loop() as joining:
        joining.leave_if(load_atomic(_slot(thread).at("pending")) == 0)
        spin.turn()
    store_atomic(pool.at("busy"), 0)
    with when(load_atomic(running.at("failed")) != 0):
        tierce_fail(NO_SITE, 0)
