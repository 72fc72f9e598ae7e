"""Upstream's runner functions that print nothing: clocks, copying, random numbers and sorting."""

import time
from typing import Any

from llvmlite import ir

from tierce_cpu.runtime.layouts import WORD
from tierce_cpu.runtime.native.allocator import tierce_allocate
from tierce_cpu.runtime.native.faults import fail
from tierce_cpu.runtime.native.language import (
    Native,
    Word,
    builder,
    call,
    count,
    f32,
    f64,
    give,
    give_if,
    i64,
    load,
    loop,
    nanoseconds,
    native,
    select,
    typed,
    when,
)

_STATE = 624
_LOW = 0xFFFFFFFF


def _scaled(value: Word, factor: float) -> Word:
    return Word(builder().fmul(value.to("uitofp", f64).value, ir.Constant(f64, factor)))


@typed(f64)
def rtclock() -> None:
    give(_scaled(nanoseconds(time.CLOCK_REALTIME), 1e-9))


@typed(i64, name="_mlir_ciface_nanoTime")
def nano_time() -> None:
    give(nanoseconds(time.CLOCK_REALTIME))


@native
def tierce_clock() -> None:
    give(nanoseconds(time.CLOCK_MONOTONIC))


@native
def _copy_from(axis: Word, rank: Word, item_size: Word, source: Word, target: Word, read: Word, write: Word) -> None:
    """Copy the elements that the axes from `axis` on span, between two descriptors."""
    with when(axis == rank):
        give(call("memcpy", write, read, item_size))
    size, read_step, write_step = source[3 + axis], source[3 + rank + axis], target[3 + rank + axis]
    with when((axis == rank - 1) & (read_step == 1) & (write_step == 1)):
        give(call("memmove", write, read, size * item_size))
    with count(0, size) as i:
        starts = read + i * read_step * item_size, write + i * write_step * item_size
        _copy_from(axis + 1, rank, item_size, source, target, *starts)


@typed(i64, i64, i64, i64, name="memrefCopy")
def copy_memref(item_size: Word, source: Word, target: Word) -> None:
    descriptors = source[1], target[1]
    _copy_from(0, source[0], item_size, *descriptors, *(each[1] + each[2] * item_size for each in descriptors))


@native
def rtsrand(seed: Word) -> None:
    """A new MT19937 generator: its state, then the position in it."""
    generator = tierce_allocate((_STATE + 1) * WORD, 0)
    generator[0], generator[_STATE] = seed & _LOW, 0
    with count(1, _STATE) as i:
        generator[i] = (generator[i - 1] ^ generator[i - 1] >> 30) * 1812433253 + i & _LOW
    give(generator)


@native
def _draw(generator: Word) -> None:
    i = generator[_STATE]
    generator[_STATE] = following = (i + 1) % _STATE
    joined = generator[i] & 0x80000000 | generator[following] & 0x7FFFFFFF
    generator[i] = bits = generator[(i + 397) % _STATE] ^ joined >> 1 ^ (joined & 1) * 0x9908B0DF
    bits ^= bits >> 11
    bits ^= bits << 7 & 0x9D2C5680
    bits ^= bits << 15 & 0xEFC60000
    give(bits ^ bits >> 18)


def _at_most(one: Word, other: Word | int) -> Word:
    """An unsigned comparison."""
    at_most: Word = one ^ -(1 << 63) <= (other ^ -(1 << 63))
    return at_most


@native
def rtrand(generator: Word, highest: Word) -> None:
    """A uniform number from 0 to `highest`, by Lemire's method, as upstream gives when built with libstdc++."""
    with when(_at_most(highest, _LOW)), loop():
        product = _draw(generator) * (highest + 1)
        give_if(product & _LOW >= (_LOW - highest) % (highest + 1), product >> 32)
    with loop():
        number = (rtrand(generator, highest >> 32) << 32) + _draw(generator)
        give_if(_at_most(number, highest), number)


@typed(i64, i64, i64, name="_mlir_ciface_shuffle")
def shuffle(memref: Word, generator: Word) -> None:
    """Fill a memref<?xindex> with a random permutation."""
    data = memref[1] + memref[2] * WORD
    with count(0, memref[3]) as i:
        other = rtrand(generator, i) * memref[4]
        data[i * memref[4]] = data[other]
        data[other] = i


def _sorter(suffix: str, type: Any, size: int) -> tuple[Native, Native]:
    @typed(i64, i64, i64, name=f"tierce_compare_{suffix}")
    def compare(one: Word, other: Word) -> None:
        less = builder().icmp_signed if type is i64 else builder().fcmp_ordered
        a, b = load(one, type).value, load(other, type).value
        give(select(Word(less("<", a, b)), -1, select(Word(less("<", b, a)), 1, 0)))

    @typed(i64, i64, i64, name=f"_mlir_ciface_stdSort{suffix}")
    def sort(length: Word, memref: Word) -> None:
        with when(~_at_most(length, memref[3]) | (memref[4] != 1)):
            fail("cannot sort {} elements of a memref of size {} and stride {}", length, memref[3], memref[4])
        call("qsort", memref[1] + memref[2] * size, length, size, compare.address)

    return compare, sort


compare_i64, sort_i64 = _sorter("I64", i64, 8)
compare_f64, sort_f64 = _sorter("F64", f64, 8)
compare_f32, sort_f32 = _sorter("F32", f32, 4)
