"""The allocator: 64-byte aligned blocks, recycled by size class, last in first out.

A live block is on the list of a `Heap`, so that what a call leaves behind can be freed, or on none once a numpy
array owns it. One lock guards the lists and the cache; nothing slower than relinking happens under it.
"""

import mmap
import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Annotated

from tierce_cpu.runtime.layouts import ALIGNMENT, WORD, Call, Heap, Record, record
from tierce_cpu.runtime.native.faults import fail, tierce_current_call
from tierce_cpu.runtime.native.language import (
    Variable,
    View,
    Word,
    bit_length,
    call,
    count,
    give,
    give_if,
    i32,
    loop,
    maximum,
    minimum,
    native,
    select,
    stack,
    when,
)

_PAGE = 4096
_HUGE_PAGE = 2 << 20
_STAGGERED = 64 << 10
"""Blocks this large start at varying places in a page, so that streams through them use different cache sets."""
_LARGEST = 1 << 46
_CLASSES = 4 * 48
_MOST_KEPT = 2 << 30
_SEAL = 0x7469657263652121


@record
class Header(Record):
    """What lies just before the memory that is handed out."""

    seal: int
    """Tells a live block from any other memory."""
    heap: int
    previous: int
    next: int
    base: int
    size_class: int


@record
class Cache(Record):
    lock: Annotated[Sequence[int], 8]
    kept: int
    bound: int
    free: Annotated[Sequence[int], _CLASSES]
    """For each class, a list linked through the first word of each block's base."""


@contextmanager
def _locked() -> Iterator[View]:
    _lock()
    yield View.static(Cache)
    _unlock()


def _class_of(size: Word) -> Word:
    """There are four classes to each power of two."""
    last = maximum(size, ALIGNMENT) - 1
    shift = bit_length(last) - 3
    return shift * 4 + (last >> shift & 3)


def _capacity(size_class: Word) -> Word:
    return (size_class & 3) + 5 << (size_class >> 2)


@native
def _lock() -> None:
    call("pthread_mutex_lock", View.static(Cache).lock)


@native
def _unlock() -> None:
    call("pthread_mutex_unlock", View.static(Cache).lock)


@native
def initialize() -> None:
    cache = View.static(Cache)
    call("pthread_mutex_init", cache.lock, 0)
    pages, page_size = (call("sysconf", os.sysconf_names[name]) for name in ("SC_PHYS_PAGES", "SC_PAGE_SIZE"))
    cache.bound = minimum(pages * page_size // 8, _MOST_KEPT)
    call("pthread_atfork", _lock.address, _unlock.address, _unlock.address, 0)


@native
def _link(block: Word, heap: Word) -> None:
    header, first = View(Header, block), View(Heap, heap).first
    header.heap, header.previous, header.next = heap, 0, first
    with when(first != 0):
        View(Header, first).previous = block
    View(Heap, heap).first = block


@native
def _unlink(block: Word) -> None:
    header = View(Header, block)
    give_if(header.heap == 0)
    previous = View(Header, header.previous)
    select(previous.address == 0, View(Heap, header.heap).at("first"), previous.at("next"))[0] = header.next
    with when(header.next != 0):
        View(Header, header.next).previous = previous.address
    header.heap = 0


@native
def _trim() -> None:
    """Give all that is cached back to the system."""
    with count(0, _CLASSES) as size_class:
        with _locked() as cache:
            base = Variable(cache.free[size_class])
            cache.free[size_class] = 0
        with loop() as blocks:
            freed = base.get()
            blocks.leave_if(freed == 0)
            base.set(freed[0])
            call("free", freed)
            with _locked() as cache:
                cache.kept = cache.kept - _capacity(size_class)


@native
def _obtain(capacity: Word) -> None:
    """New memory from the system, or 0."""
    size, base = capacity + ALIGNMENT + select(capacity >= _STAGGERED, _PAGE, 0), stack(WORD)
    huge = capacity >= _HUGE_PAGE
    give_if(call("posix_memalign", base, select(huge, _HUGE_PAGE, ALIGNMENT), size, returns=i32) != 0)
    with when(huge):
        call("madvise", base[0], size & -_HUGE_PAGE, mmap.MADV_HUGEPAGE)
    give(base[0])


@native
def tierce_allocate_in(heap: Word, size: Word, alignment: Word) -> None:
    """Memory that belongs to a heap, or 0 if there is none to be had."""
    give_if((size < 0) | (size > _LARGEST) | (alignment > _LARGEST))
    alignment = maximum(alignment, ALIGNMENT)
    size_class = _class_of(size + alignment - ALIGNMENT)
    capacity = _capacity(size_class)

    def place(base: Word) -> Word:
        stagger = select(capacity >= _STAGGERED, (base >> 12) * 0x9E3779B1 >> 20 & _PAGE - ALIGNMENT, 0)
        data = base + stagger + ALIGNMENT + alignment - 1 & 0 - alignment
        header = View(Header, data - ALIGNMENT)
        header.seal, header.base, header.size_class = data ^ _SEAL, base, size_class
        _link(header.address, heap)
        return data

    with _locked() as cache:
        recycled = cache.free[size_class]
        with when(recycled != 0):
            cache.free[size_class], cache.kept = recycled[0], cache.kept - capacity
            data = place(recycled)
            _unlock()
            give(data)
    base = Variable(_obtain(capacity))
    with when(base.get() == 0):
        _trim()
        base.set(_obtain(capacity))
        give_if(base.get() == 0)
    with _locked():
        data = place(base.get())
    give(data)


@native
def tierce_release(data: Word) -> None:
    """Free a live block."""
    header, cache = View(Header, data - ALIGNMENT), View.static(Cache)
    base, size_class = header.base, header.size_class
    capacity = _capacity(size_class)
    header.seal = 0
    with _locked():
        _unlink(header.address)
        with when((cache.kept + capacity > cache.bound) & (capacity <= cache.bound)):
            _unlock()
            _trim()  # what is cached may be of sizes that nobody asks for any more
            _lock()
        keep = cache.kept + capacity <= cache.bound
        with when(keep):
            base[0] = cache.free[size_class]
            cache.free[size_class], cache.kept = base, cache.kept + capacity
    with when(~keep):
        call("free", base)


@native
def tierce_owns(heap: Word, data: Word) -> None:
    """1 if an address, which may be anyone's, is that of a live block of the heap."""
    give_if((data == 0) | (data & ALIGNMENT - 1 != 0))
    header = View(Header, data - ALIGNMENT)
    with when(data & _PAGE - 1 != 0):
        give(select((header.seal == data ^ _SEAL) & (header.heap == heap), 1, 0))
    # The page before may not be mapped.
    with _locked():
        block = Variable(View(Heap, heap).first)
        with loop() as search:
            search.leave_if((block.get() == 0) | (block.get() == header.address))
            block.set(View(Header, block.get()).next)
    give(select(block.get() == 0, 0, 1))


@native
def tierce_move(data: Word, source: Word, target: Word) -> None:
    """If `source` owns the block, hand it to the heap `target`, or to the caller if that is 0, and give 1."""
    give_if(tierce_owns(source, data) == 0)
    with _locked():
        _unlink(data - ALIGNMENT)
        with when(target != 0):
            _link(data - ALIGNMENT, target)
    give(1)


@native
def tierce_sweep(heap: Word) -> None:
    """Free all the blocks of a heap that no thread is using."""
    with loop():
        first = View(Heap, heap).first
        give_if(first == 0)
        tierce_release(first + ALIGNMENT)


@native
def tierce_allocate(size: Word, alignment: Word) -> None:
    data = tierce_allocate_in(View(Call, tierce_current_call()).heap, size, alignment)
    give_if(data != 0, data)
    with when(size < 0):
        fail("cannot allocate a buffer whose size is negative or overflows")
    fail("cannot allocate {} bytes: out of memory", size)


@native
def tierce_free(data: Word) -> None:
    give_if(data == 0)
    with when(tierce_owns(View(Call, tierce_current_call()).heap, data) == 0):
        fail("the program deallocates a buffer that it did not allocate, or has already deallocated")
    tierce_release(data)
