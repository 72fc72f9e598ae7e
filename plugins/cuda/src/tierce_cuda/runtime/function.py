"""The callable of the `cuda` back end: arrays of the host or of the device in, and the same kind out.

The first call with each combination of layouts and scalars records a plan, and later ones only replay it. Host code
that cannot be recorded runs every time, and the call then waits for the device.
"""

from __future__ import annotations

import operator
from collections.abc import Callable, Hashable, Sequence
from functools import partial
from threading import RLock
from typing import Any

import numpy as np

from tierce import ir
from tierce.arguments import check_arguments
from tierce.backend import EntryPoint
from tierce.diagnostics import Error
from tierce_cpu.calls.signature import is_scalar
from tierce_cuda.chips import BUFFER_ALIGNMENT
from tierce_cuda.runtime import arrays
from tierce_cuda.runtime.arrays import CUDA, HOST, DeviceArray, Imported, Layout, Library
from tierce_cuda.runtime.cases import UNREADABLE, Caller, Case, Signature, read_scalar, remember
from tierce_cuda.runtime.device import Block, Card
from tierce_cuda.runtime.runner import Runner
from tierce_gpu.runtime.session import Session


class Function:
    def __init__(self, session: Session, entry: EntryPoint, card: Card, is_repeatable: bool) -> None:
        self.session, self.entry, self.card, self.context = session, entry, card, card.context
        self.signature = Signature(entry, card.context.position)
        self.runner = Runner(session, self.signature, is_repeatable)
        self._lock = RLock()
        self._callers: dict[tuple[type, ...], Caller | None] = {}
        self._host_cases: dict[Hashable, Case] = {}

    def __repr__(self) -> str:
        return f"<function @{self.entry.name} compiled for the {self.card.name}>"

    def __call__(self, *arguments: Any, **named: Any) -> Any:
        if named:
            raise Error(f"@{self.entry.name} takes its arguments by position, not by name", self.entry.location)
        try:
            caller = self._callers[tuple(map(type, arguments))]
        except KeyError:
            caller = self._callers[tuple(map(type, arguments))] = self.signature.caller(arguments)
        with self._lock:
            try:
                if caller is None:
                    return self._from_host(arguments)
                library, readers, cases, uses_dlpack = caller
                if uses_dlpack or library is None:
                    return self._through_dlpack(caller, arguments)
                try:
                    addresses, key = zip(*map(operator.call, readers, arguments))  # type: ignore[arg-type]
                except UNREADABLE:
                    addresses, key = (), ()
                if (case := cases.get(key)) and case.quick:
                    return case.quick(addresses, library.stream())
                if case is None and self.signature.all_on_host(arguments):
                    return self._from_host(arguments)
                case = case or self.signature.describe(caller, arguments, {}, key)
                return self._run(case, library, arguments, addresses, library.stream())
            except Error as error:
                error.location = error.location or self.entry.location
                raise

    def _through_dlpack(self, caller: Caller, arguments: Sequence[Any]) -> Any:
        """Nothing says when such an array's owner may reuse it, so the call waits until the device is done with it."""
        if self.signature.all_on_host(arguments):
            return self._from_host(arguments)
        library, imports, readings = caller.library, dict[int, Imported](), list[arrays.Reading]()
        stream = library.stream() if library else self.card.own_stream
        for i, (read, value) in enumerate(zip(caller.readers, arguments)):
            if read is None and arrays.device_of(value)[0] != HOST:
                self.signature.check_device(i, self.signature.attempt(i, partial(arrays.device_of, value)))
                imports[i] = found = self.signature.attempt(i, partial(Imported, value, stream))
                readings.append((found.address, (found.layout, found.address % BUFFER_ALIGNMENT)))
            else:
                readings.append(self.signature.attempt(i, partial(read or read_scalar, value)))
        addresses, key = zip(*readings)
        case = caller.cases.get(key) or self.signature.describe(caller, arguments, imports, key)
        try:
            made = self._run(case, library, arguments, addresses, stream)
        finally:
            self.context.call("cuStreamSynchronize", stream)
        space = getattr(arguments[min(imports, default=0)], "__array_namespace__", None)
        if library or space is None:
            return made
        return self._each(made, lambda each: space().from_dlpack(each))

    def _each(self, made: Any, convert: Callable[[DeviceArray], Any]) -> Any:
        converted = [
            convert(v) if isinstance(v, DeviceArray) else v
            for v in (made if len(self.signature.results) > 1 else [made])
        ]
        return tuple(converted) if len(self.signature.results) > 1 else converted[0]

    def _run(
        self, case: Case, library: Library | None, arguments: Sequence[Any], at: Sequence[int], stream: int
    ) -> Any:
        overlaps = [(i, j, at[j] - at[i]) for i, j, low, high in case.pairs if low < at[j] - at[i] < high]
        if self.signature.writable or case.misfits:
            entangled = {i for each in overlaps for i in each[:2]}
            # Kernels can take a memref that is not aligned, but slowly. A tensor is a value, which no write may change.
            slow = [i for i in self.signature.writable if library and at[i] % BUFFER_ALIGNMENT and i not in entangled]
            if copied := {*case.misfits, *slow, *entangled.difference(self.signature.writable)}:
                return self._with_copies(case, library, arguments, copied, entangled)
        try:
            repeat = case.plans[tuple(overlaps)]
        except KeyError:
            repeat = remember(case.plans, tuple(overlaps), self.runner.record(case, library, at))
        if repeat is None:
            return self.runner.run_live(case, library, at, stream)
        if not self.signature.writable:
            case.quick = repeat
        return repeat(at, stream)

    def _with_copies(
        self, case: Case, library: Library | None, arguments: Sequence[Any], copied: set[int], entangled: set[int]
    ) -> Any:
        passed = list(arguments)
        for i in copied:
            layout, type = case.layouts[i], self.signature.types[i]
            dense = layout._replace(
                strides=tuple(n * layout.dtype.itemsize for n in ir.row_major_strides(layout.shape))
            )
            is_own = library is not None and arrays.library_of(arguments[i].__class__) is library.__class__
            if not (library and is_own and self.signature.fits(i, dense, 0)) or (
                i in entangled and i in self.signature.writable
            ):
                raise self.signature.refuse(
                    i, f"is not laid out as {type}, is not aligned, or overlaps a memref; pass a copy"
                )
            try:
                passed[i] = library.maker(layout.shape, layout.dtype)()
            except (MemoryError, RuntimeError) as error:
                raise arrays.out_of_memory(error) from None
            passed[i][...] = arguments[i]
        made = self(*passed)
        for i in copied.intersection(self.signature.writable):
            arguments[i][...] = passed[i]
        return made

    def _from_host(self, arguments: Sequence[Any]) -> Any:
        """Tensors take the same plans as on the device, so that constants move only once."""
        if self.signature.writable or self.signature.odd or not self.runner.is_repeatable:
            return self.session(*arguments)
        checked, device = check_arguments(self.entry, arguments), (CUDA, self.context.position)
        given = {
            i: np.asarray(checked[i], order="C") for i, type in enumerate(self.signature.types) if not is_scalar(type)
        }
        key = tuple(given[i].shape if i in given else value.tobytes() for i, value in enumerate(checked))
        if (case := self._host_cases.get(key)) is None:
            layouts = {i: Layout(each.dtype, each.shape, each.strides, device) for i, each in given.items()}
            case = Case(layouts, {i: value for i, value in enumerate(checked) if i not in given}, [])
            remember(self._host_cases, key, case)
        if case.plans.get((), True) is None:
            return self.session(*arguments)
        with self.session.queue.run_lock:
            sent = {i: self.runner.own_array(each.shape, each.dtype) for i, each in given.items()}
            for i, each in given.items():
                if each.size:
                    self.card.send(sent[i].address, each.ctypes.data, each.nbytes)
            addresses = [sent[i].address if i in sent else 0 for i in range(len(checked))]
            made = self._each(self._run(case, None, arguments, addresses, self.card.own_stream), self._fetch)
            self.card.synchronize()
            return made

    def _fetch(self, array: DeviceArray) -> Any:
        try:
            host = np.empty(array.shape, array.dtype)
        except MemoryError as error:
            raise Error(f"cannot allocate a result in main memory: {error}") from None
        if host.size:
            self.card.download(Block(host.nbytes, array.address), host.reshape(-1).view(np.uint8).data)
        return host
