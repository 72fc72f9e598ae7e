"""Runs a function on addresses of the device: by a plan that is recorded once, or else by its host code."""

from __future__ import annotations

import ctypes
import math
import operator
import weakref
from collections.abc import Callable, Hashable, Sequence
from functools import partial
from threading import get_ident
from typing import Any

import numpy as np

from tierce import ir
from tierce.ir.arrays import dtype_of
from tierce_cpu.calls.signature import is_scalar
from tierce_cuda.chips import BUFFER_ALIGNMENT
from tierce_cuda.runtime import arrays
from tierce_cuda.runtime.arrays import DeviceArray, Library
from tierce_cuda.runtime.cases import Case, Maker, Repeat, Signature
from tierce_cuda.runtime.device import Block
from tierce_cuda.runtime.driver import call
from tierce_cuda.runtime.lending import LendingMemory, Resident, lend
from tierce_cuda.runtime.recording import Recording, Unrepeatable
from tierce_cuda.runtime.replay import WORKSPACE, Place, Plan
from tierce_gpu.runtime.session import Session

_MOST_STREAMS, _PER_THREAD_STREAM = 8, 2


class Runner:
    """One thread at a time may use it."""

    def __init__(self, session: Session, signature: Signature, is_repeatable: bool) -> None:
        assert isinstance(session.memory, LendingMemory)
        self.session, self.memory, self.signature, self.is_repeatable = (
            session,
            session.memory,
            signature,
            is_repeatable,
        )
        self.card = self.memory.device
        self.context = self.card.context
        self._constants: dict[tuple[int, int], Block] = {}
        self._workspaces: dict[Hashable, Block] = {}
        self._answer = (ctypes.c_uint64 * 1)()

    def _repeater(self, plan: Plan, makers: list[Maker], finders: Sequence[Callable[[Any], int]]) -> Repeat:
        """This is all that most calls run, so it looks up nothing that it can know."""
        answer, get_current, context, apply = (
            self._answer,
            self.context.get_current,
            self.context.address,
            operator.call,
        )
        is_simple, run, is_single = plan.is_simple, plan.run_simply, len(makers) == 1

        def repeat(addresses: Sequence[int], stream: int) -> Any:
            try:
                made = [*map(apply, makers)]
            except (MemoryError, RuntimeError) as error:
                raise arrays.out_of_memory(error) from None
            bases = [*addresses, *map(apply, finders, made), 0, 0]
            get_current(answer)
            if is_simple and answer[0] == context:
                run(bases, stream)
            else:
                self._replay(plan, bases, stream)
            return made[0] if is_single else tuple(made) or None

        return repeat

    def _replay(self, plan: Plan, bases: list[int], stream: int) -> None:
        """`_answer` has the current context."""
        context = self.context
        if self._answer[0] != context.address:
            call("cuCtxPushCurrent", context.handle)
            self._answer[0] = context.address
            try:
                return self._replay(plan, bases, stream)
            finally:
                context.api.cuCtxPopCurrent()
        if plan.is_simple:
            return plan.run_simply(bases, stream)
        self._answer[0] = 0
        is_captured = bool(stream and (context.is_capturing(ctypes.c_void_p(stream), self._answer) or self._answer[0]))
        if is_captured and plan.workspace_bytes:  # the caller's graph then owns it
            bases[WORKSPACE] = int(call("cuMemAllocAsync", plan.workspace_bytes, stream))
            plan.run(bases, stream, True)
            call("cuMemFreeAsync", bases[WORKSPACE], stream)
            return None
        if plan.workspace_bytes:
            bases[WORKSPACE] = self._workspace(plan.workspace_bytes, stream)
        return plan.run(bases, stream, is_captured)

    def _workspace(self, size: int, stream: int) -> int:
        """Calls on one stream run in order, and so can share it."""
        key = (stream, get_ident()) if stream == _PER_THREAD_STREAM else stream
        if key not in self._workspaces or self._workspaces[key].size < size:
            if self._workspaces.pop(key, None) is None and len(self._workspaces) >= _MOST_STREAMS:
                del self._workspaces[next(iter(self._workspaces))]
            with self.session.queue.run_lock:
                self._workspaces[key] = self.card.adopt(self.memory.allocate_now(size))
        return self._workspaces[key].address

    def own_array(self, shape: tuple[int, ...], dtype: np.dtype[Any]) -> DeviceArray:
        with self.session.queue.run_lock:
            block = self.memory.allocate_now(math.prod(shape) * dtype.itemsize)
        array = DeviceArray(block.address, shape, dtype, self.context.position)
        weakref.finalize(array, self.memory.returned.append, block).atexit = False
        return array

    def _maker(self, library: Library | None, position: int, shape: tuple[int, ...]) -> tuple[Maker, int]:
        """Also gives the result's size in bytes."""
        dtype = dtype_of(ir.element_type(self.signature.results[position]))
        try:
            make = library.maker(shape, dtype) if library else partial(self.own_array, shape, dtype)
        except (MemoryError, RuntimeError) as error:
            raise arrays.out_of_memory(error) from None
        return make, math.prod(shape) * dtype.itemsize

    def _host(self, case: Case, shadows: dict[int, Any]) -> list[Any]:
        returned = self.session(*((shadows | case.values)[i] for i in range(len(self.signature.types))))
        return list(returned) if len(self.signature.results) > 1 else [returned] * len(self.signature.results)

    def record(self, case: Case, library: Library | None, addresses: Sequence[int]) -> Repeat | None:
        if not self.is_repeatable:
            return None
        shadows, loans = lend(case.layouts, addresses, self.signature.writable)
        recording, residents = Recording(self.memory, self._constants), dict[int, Resident]()
        given = [each for each in case.values.values() if isinstance(each, np.ndarray)]
        recording.written += [(each.ctypes.data, each.ctypes.data + each.nbytes) for each in given]
        places: dict[Block, Place] = {loan.block: (loan.position, loan.offset) for loan in loans}
        makers, copied = list[Maker](), list[tuple[int, Block, int, int]]()
        with self.session.queue.run_lock:
            self.card.recording = recording
            try:
                self.memory.begin(loans, residents.__setitem__)
                returned = self._host(case, shadows)
            except Unrepeatable:
                return None
            finally:
                self.card.recording = None
            for position, value in enumerate(returned):
                if is_scalar(self.signature.results[position]):
                    makers.append(partial(_same, value))
                    continue
                make, size = self._maker(library, position, value.shape)
                makers.append(make)
                base, found = len(self.signature.types) + position, residents.get(position)
                if found is None and size:
                    data = np.ascontiguousarray(value)
                    copied.append((base, recording.keep(data.ctypes.data, size), 0, size))
                elif found:
                    is_whole = not found.offset and found.block.size - size < BUFFER_ALIGNMENT
                    if is_whole and found.block not in places and found.block not in recording.contents:
                        places[found.block] = base, 0
                    else:
                        copied.append((base, found.block, found.offset, size))
            address = library.address if library else _address
            finders = [_nowhere if is_scalar(type) else address for type in self.signature.results]
            return self._repeater(Plan(self.context, recording, places, copied), makers, finders)

    def run_live(self, case: Case, library: Library | None, addresses: Sequence[int], stream: int) -> Any:
        shadows, loans = lend(case.layouts, addresses, self.signature.writable)
        address, made = library.address if library else _address, dict[int, Any]()

        def new(position: int, shape: tuple[int, ...]) -> tuple[int, int]:
            make, size = self._maker(library, position, shape)
            try:
                made[position] = make()
            except (MemoryError, RuntimeError) as error:
                raise arrays.out_of_memory(error) from None
            return address(made[position]), size

        def deliver(position: int, found: Resident) -> None:
            target, size = new(position, found.shape)
            self.context.call("cuMemcpyDtoDAsync", target, found.block.address + found.offset, size, stream)

        with self.session.queue.run_lock:
            self.card.stream = stream
            try:
                self.memory.begin(loans, deliver)
                returned = self._host(case, shadows)
                for position, value in enumerate(returned):
                    if position not in made and not is_scalar(self.signature.results[position]):
                        (target, size), data = new(position, value.shape), np.ascontiguousarray(value)
                        if size:
                            self.card.send(target, data.ctypes.data, size)
            finally:
                self.card.stream = self.card.own_stream
                self.context.call("cuStreamSynchronize", stream)
        results = [made.get(position, value) for position, value in enumerate(returned)]
        return results[0] if len(results) == 1 else tuple(results) or None


def _address(array: DeviceArray) -> int:
    return array.address


def _nowhere(scalar: Any) -> int:
    return 0


def _same(value: Any) -> Any:
    return value
