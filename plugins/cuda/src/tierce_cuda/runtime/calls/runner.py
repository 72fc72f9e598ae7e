"""Runs a function's host code on addresses of the device: to record a plan or, where there can be none, for real."""

from __future__ import annotations

import math
import weakref
from collections.abc import Sequence
from functools import partial
from operator import attrgetter
from typing import Any

import numpy as np

from tierce import ir
from tierce.ir.arrays import dtype_of
from tierce_cpu.calls.signature import is_scalar
from tierce_cuda.chips import BUFFER_ALIGNMENT
from tierce_cuda.runtime.arrays.dlpack import DeviceArray
from tierce_cuda.runtime.arrays.libraries import Library, Maker, allocate
from tierce_cuda.runtime.calls.cases import Case
from tierce_cuda.runtime.calls.signature import Signature
from tierce_cuda.runtime.card.device import Block
from tierce_cuda.runtime.plans.lending import LendingMemory, Resident, lend
from tierce_cuda.runtime.plans.plan import CopiedResult, Plan
from tierce_cuda.runtime.plans.recording import Recording, Unrepeatable
from tierce_cuda.runtime.plans.replay import Repeat, Replayer
from tierce_cuda.runtime.plans.stretches import Place
from tierce_gpu.runtime.session import Queue, Session

_own_address = attrgetter("address")


class Runner:
    """One thread at a time may use it. Without a library, results are `DeviceArray`s."""

    def __init__(self, session: Session, signature: Signature, is_repeatable: bool) -> None:
        assert isinstance(session.memory, LendingMemory)
        self.session, self.signature, self.is_repeatable = session, signature, is_repeatable
        self.memory, self.card = session.memory, session.memory.device
        self._constants: dict[tuple[int, int], Block] = {}
        self._replayer = Replayer(self.card.context, partial(_new_workspace, session.queue, self.memory))

    def own_array(self, shape: tuple[int, ...], dtype: np.dtype[Any]) -> DeviceArray:
        with self.session.queue.run_lock:
            block = self.memory.allocate_now(math.prod(shape) * dtype.itemsize)
        array = DeviceArray(block.address, shape, dtype, self.card.context.position)
        weakref.finalize(array, self.memory.returned.append, block).atexit = False
        return array

    def _dtype(self, position: int) -> np.dtype[Any]:
        return dtype_of(ir.element_type(self.signature.results[position]))

    def _maker(self, library: Library | None, position: int, shape: tuple[int, ...]) -> Maker:
        dtype = self._dtype(position)
        return library.maker(shape, dtype) if library else partial(self.own_array, shape, dtype)

    def _run_host_code(self, case: Case, shadows: dict[int, Any]) -> list[Any]:
        arguments, count = shadows | case.values, len(self.signature.results)
        returned = self.session(*(arguments[i] for i in range(len(arguments))))
        return list(returned) if count > 1 else [returned] * count

    def record(self, case: Case, library: Library | None, addresses: Sequence[int]) -> Repeat | None:
        if not self.is_repeatable:
            return None
        shadows, loans = lend(case.layouts, addresses, self.signature.writable)
        recording, residents = Recording(self.memory, self._constants), dict[int, Resident]()
        given = [each for each in case.values.values() if isinstance(each, np.ndarray)]
        recording.written += [(each.ctypes.data, each.ctypes.data + each.nbytes) for each in given]
        with self.session.queue.run_lock:
            self.card.recording = recording
            try:
                self.memory.begin(loans, residents.__setitem__)
                returned = self._run_host_code(case, shadows)
            except Unrepeatable:
                return None
            finally:
                self.card.recording = None
            places = {loan.block: Place(loan.position, loan.offset) for loan in loans}
            plan = self._plan(recording, places, returned, residents)
        makers, addresses_of = list[Maker](), []
        for position, (value, type) in enumerate(zip(returned, self.signature.results)):
            makers.append(partial(_same, value) if is_scalar(type) else self._maker(library, position, value.shape))
            addresses_of.append(_nowhere if is_scalar(type) else library.address if library else _own_address)
        return self._replayer.repeater(plan, makers, addresses_of)

    def _plan(
        self, recording: Recording, places: dict[Block, Place], returned: list[Any], residents: dict[int, Resident]
    ) -> Plan:
        """Kernels write a result in place if it is the whole of a block that nothing else has a claim to."""
        copied = []
        for position, (value, type) in enumerate(zip(returned, self.signature.results)):
            if is_scalar(type) or not value.size:
                continue
            base, size, found = len(self.signature.types) + position, value.nbytes, residents.get(position)
            if found is None:  # the host made it, and would make the same on every call
                data = np.ascontiguousarray(value)
                copied.append(CopiedResult(base, recording.keep(data.ctypes.data, size), 0, size))
                continue
            is_whole = not found.offset and found.block.size - size < BUFFER_ALIGNMENT
            if is_whole and found.block not in places and found.block not in recording.contents:
                places[found.block] = Place(base, 0)
            else:
                copied.append(CopiedResult(base, found.block, found.offset, size))
        return Plan(self.card.context, recording, places, copied)

    def run_live(self, case: Case, library: Library | None, addresses: Sequence[int], stream: int) -> Any:
        shadows, loans = lend(case.layouts, addresses, self.signature.writable)
        address_of, made, context = library.address if library else _own_address, dict[int, Any](), self.card.context

        def new_result(position: int, shape: tuple[int, ...]) -> int:
            made[position] = allocate(self._maker(library, position, shape))
            return address_of(made[position])

        def deliver(position: int, found: Resident) -> None:
            target, size = new_result(position, found.shape), math.prod(found.shape) * self._dtype(position).itemsize
            context.call("cuMemcpyDtoDAsync", target, found.block.address + found.offset, size, stream)

        with self.session.queue.run_lock:
            self.card.stream = stream
            try:
                self.memory.begin(loans, deliver)
                returned = self._run_host_code(case, shadows)
                for position, value in enumerate(returned):
                    if position not in made and not is_scalar(self.signature.results[position]):
                        self.card.send_array(new_result(position, value.shape), value)
            finally:
                self.card.stream = self.card.own_stream
                context.call("cuStreamSynchronize", stream)
        results = [made.get(position, value) for position, value in enumerate(returned)]
        return results[0] if len(results) == 1 else tuple(results) or None


def _new_workspace(queue: Queue, memory: LendingMemory, size: int) -> Block:
    """No method, since a cycle of references would keep a dropped function's memory until the next collection."""
    with queue.run_lock:
        return memory.device.adopt(memory.allocate_now(size))


def _nowhere(scalar: Any) -> int:
    return 0


def _same(value: Any) -> Any:
    return value
