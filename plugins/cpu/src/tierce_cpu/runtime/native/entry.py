"""The CPython builtin behind every compiled function: Python objects in, a thunk run, Python objects out.

It follows a `Plan`, so it is compiled once for all functions. Arguments that are not exactly as planned are left
to Python. It reads the fields of numpy's arrays directly, whose layout is part of numpy's ABI.
"""

import ctypes

from tierce.ir import DYNAMIC
from tierce_cpu.runtime.layouts import MAX_RANK, WORD, WRITEABLE, Call, Heap, Kind, Parameter, Plan, Record, record
from tierce_cpu.runtime.native.allocator import tierce_move, tierce_release, tierce_sweep
from tierce_cpu.runtime.native.faults import tierce_guard
from tierce_cpu.runtime.native.language import (
    Variable,
    View,
    Word,
    call,
    count,
    external,
    f32,
    f64,
    give,
    give_if,
    i32,
    i64,
    load,
    minimum,
    native,
    select,
    stack,
    store,
    when,
)

_HEAD = object.__basicsize__
_C_ORDER = 0


@record
class Array(Record):
    """What follows the object header of an ndarray. `rank` and `flags` are C ints."""

    data: int
    rank: int
    shape: int
    strides: int
    base: int
    dtype: int
    flags: int


def _type_of(value: Word) -> Word:
    return load(value + (_HEAD - WORD))


def _parameter(first: Word, position: Word) -> Word:
    return first + position * ctypes.sizeof(Parameter)


@native
def _take_scalar(described: Word, value: Word, words: Word) -> None:
    parameter, type = View(Parameter, described), _type_of(value)
    with when(type == parameter.scalar_type):
        words[0] = 0
        call("memcpy", words, value + _HEAD, parameter.item_size)
        give(1)
    integer = (type == external("PyLong_Type")) | (type == external("PyBool_Type"))
    with when(integer & (parameter.kind == Kind.INTEGER)):
        overflow = stack(WORD)
        words[0] = number = call("PyLong_AsLongLongAndOverflow", value, overflow)
        give(select((load(overflow, i32) == 0) & (number >= parameter.lowest) & (number <= parameter.highest), 1, 0))
    give_if(type != external("PyFloat_Type"))
    with when(parameter.kind == Kind.FLOAT):
        store(words, load(value + _HEAD, f64).to("fptrunc", f32))
        give(1)
    words[0] = load(value + _HEAD)
    give(select(parameter.kind == Kind.DOUBLE, 1, 0))


@native
def _take_array(planned: Word, described: Word, value: Word, words: Word) -> None:
    """Write the array's descriptor and give 1, if it will do as it is."""
    plan, parameter, array = View(Plan, planned), View(Parameter, described), View(Array, value + _HEAD)
    give_if(_type_of(value) != plan.array_type)
    with when(array.dtype != parameter.dtype):
        give_if(call(plan.same_dtype, array.dtype, parameter.dtype) & 0xFF == 0)
    give_if((array.flags & parameter.flags != parameter.flags) | (array.data & parameter.alignment - 1 != 0))
    rank, unranked = load(array.at("rank"), i32).to("sext", i64), parameter.kind == Kind.UNRANKED
    give_if(~unranked & (rank != parameter.rank))
    descriptor = select(unranked, words + 2 * WORD, words)
    words[0], words[1] = rank, descriptor
    # A null allocated pointer makes it harmless to deallocate an argument.
    descriptor[0], descriptor[1] = 0, array.data - parameter.offset * parameter.item_size
    descriptor[2] = parameter.offset
    stride = Variable(1)
    with count(0, rank) as step:
        axis = rank - 1 - step
        size = array.shape[axis]
        with when(~unranked):
            give_if((parameter.shape[axis] != DYNAMIC) & (parameter.shape[axis] != size))
        with when(parameter.kind == Kind.STRIDED):
            wanted, found = parameter.strides[axis], array.strides[axis]
            stride.set(select(wanted == DYNAMIC, found // parameter.item_size, wanted))
            give_if((size > 1) & (stride.get() * parameter.item_size != found))
        descriptor[3 + axis], descriptor[3 + rank + axis] = size, stride.get()
        stride.set(stride.get() * size)
    give(1)


@native
def _release_capsule(capsule: Word) -> None:
    tierce_release(call("PyCapsule_GetPointer", capsule, 0))


@native
def _make_result(planned: Word, described: Word, words: Word, heap: Word) -> None:
    """A new reference, or 0 with an exception set. An array takes over a block of `heap`, or else is a copy."""
    plan, parameter = View(Plan, planned), View(Parameter, described)
    with when(parameter.kind < Kind.CONTIGUOUS):
        give(call(plan.new_scalar, words, parameter.dtype, 0))
    unranked = parameter.kind == Kind.UNRANKED
    rank, descriptor = select(unranked, words[0], parameter.rank), select(unranked, words[1], words)
    strides = stack(MAX_RANK * WORD)
    with count(0, minimum(rank, MAX_RANK)) as axis:
        strides[axis] = descriptor[3 + rank + axis] * parameter.item_size
    data, shape = descriptor[1] + descriptor[2] * parameter.item_size, descriptor + 3 * WORD
    call("Py_IncRef", parameter.dtype)
    array = call(plan.new_array, plan.array_type, parameter.dtype, rank, shape, strides, data, WRITEABLE, 0)
    give_if(array == 0)
    with when(tierce_move(descriptor[0], heap, 0) == 0):
        copy = call(plan.copy_array, array, _C_ORDER)
        call("Py_DecRef", array)
        give(copy)
    capsule = call("PyCapsule_New", descriptor[0], 0, _release_capsule.address)
    with when(capsule == 0):
        call("Py_DecRef", array)
        tierce_release(descriptor[0])
        give(0)
    call(plan.set_base, array, capsule)
    give(array)


@native
def _make_results(planned: Word, words: Word, heap: Word) -> None:
    plan = View(Plan, planned)

    def result(position: Word) -> Word:
        described = _parameter(plan.results, position)
        return _make_result(planned, described, words + View(Parameter, described).word * WORD, heap)

    with when(plan.result_count == 0):
        call("Py_IncRef", external("_Py_NoneStruct"))
        give(external("_Py_NoneStruct"))
    with when(plan.result_count == 1):
        give(result(plan.result_count - 1))
    results = call("PyTuple_New", plan.result_count)
    give_if(results == 0)
    with count(0, plan.result_count) as position:
        made = result(position)
        with when(made == 0):
            call("Py_DecRef", results)
            give(0)
        call("PyTuple_SetItem", results, position, made)
    give(results)


@native
def tierce_enter(owner: Word, arguments: Word, given: Word, keywords: Word) -> None:
    """A METH_FASTCALL | METH_KEYWORDS function, whose `self` is a tuple that starts with the address of a plan."""
    plan = View(Plan, call("PyLong_AsVoidPtr", call("PyTuple_GetItem", owner, 0)))

    def leave_to_python_if(condition: Word) -> None:
        with when(condition):
            give(call("PyObject_Vectorcall", plan.on_mismatch, arguments, given, keywords))

    leave_to_python_if((given != plan.argument_count) | (keywords != 0))
    words = stack(plan.words * WORD)
    with count(0, given) as position:
        parameter, taken = View(Parameter, _parameter(plan.arguments, position)), Variable(0)
        place, scalar = words + parameter.word * WORD, parameter.kind < Kind.CONTIGUOUS
        with when(scalar):
            taken.set(_take_scalar(parameter.address, arguments[position], place))
        with when(~scalar):
            taken.set(_take_array(plan.address, parameter.address, arguments[position], place))
        leave_to_python_if(taken.get() == 0)

    running, heap, thread_state = View.on_stack(Call), View.on_stack(Heap), Variable(0)
    heap.first, running.failed, running.threads = 0, 0, plan.threads
    running.heap = select(plan.heap == 0, heap.address, plan.heap)
    with when(plan.releases_lock != 0):
        thread_state.set(call("PyEval_SaveThread"))
    tierce_guard(running.address, plan.thunk, words, 0, 0)
    with when(thread_state.get() != 0):
        call("PyEval_RestoreThread", thread_state.get())

    with when(running.failed != 0):
        tierce_sweep(heap.address)
        address = stack(WORD)
        address[0] = call("PyLong_FromVoidPtr", running.address)
        give_if(address[0] == 0)
        raised = call("PyObject_Vectorcall", plan.on_fault, address, 1, 0)
        call("Py_DecRef", address[0])
        give(raised)
    results = _make_results(plan.address, words, heap.address)
    tierce_sweep(heap.address)
    give(results)
