"""The callable of the `cuda` back end: arrays of the host or of the device in, and the same kind out.

The first call with each combination of layouts and scalars records a plan, and later ones only replay it. Host code
that cannot be recorded runs every time, and the call then waits for the device.
"""

from __future__ import annotations

from collections.abc import Callable, Hashable, Sequence
from operator import call
from threading import RLock
from typing import Any

import numpy as np

from tierce.backend import EntryPoint
from tierce.backend.arguments import check_arguments
from tierce.diagnostics import Error
from tierce_cuda.chips import BUFFER_ALIGNMENT
from tierce_cuda.runtime.arrays.dlpack import DeviceArray, Imported
from tierce_cuda.runtime.arrays.layouts import Layout, Reading
from tierce_cuda.runtime.arrays.libraries import Library, allocate, library_of
from tierce_cuda.runtime.calls.cases import Case, remember
from tierce_cuda.runtime.calls.runner import Runner
from tierce_cuda.runtime.calls.signature import UNREADABLE, Caller, Signature
from tierce_cuda.runtime.card.device import Block, Card
from tierce_gpu.runtime.session import Session


class Function:
    def __init__(self, session: Session, entry: EntryPoint, card: Card, is_repeatable: bool) -> None:
        self.session, self.entry, self.card = session, entry, card
        self.signature = Signature(entry, card.context.position)
        self.runner = Runner(session, self.signature, is_repeatable)
        self._lock = RLock()
        self._callers: dict[tuple[type, ...], Caller | None] = {}
        self._host_cases: dict[Hashable, Case] = {}

    def assembly(self) -> str:
        """The PTX of the kernels."""
        return self.session.assembly()

    def __repr__(self) -> str:
        return f"<function @{self.entry.name} compiled for the {self.card.name}>"

    def __call__(self, *arguments: Any, **named: Any) -> Any:
        """The commonest call, with the arrays of PyTorch or of CuPy, is written out here to save time."""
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
                library, readers, through_dlpack, cases = caller
                if through_dlpack or library is None:
                    return self._through_dlpack(caller, arguments)
                try:
                    addresses, key = zip(*map(call, readers, arguments))
                except UNREADABLE:  # `describe` says which argument it is, and why
                    addresses, key = (), ()
                if (case := cases.get(key)) and case.only_plan:
                    return case.only_plan(addresses, library.stream())
                if case is None and self.signature.all_on_host(arguments):
                    return self._from_host(arguments)
                case = case or remember(cases, key, self.signature.describe(library, arguments, {}))
                return self._run(case, library, arguments, addresses, library.stream())
            except Error as error:
                error.location = error.location or self.entry.location
                raise

    def _through_dlpack(self, caller: Caller, arguments: Sequence[Any]) -> Any:
        """Nothing says when such an array's owner may reuse it, so the call waits until the device is done with it."""
        signature, library = self.signature, caller.library
        if signature.all_on_host(arguments):
            return self._from_host(arguments)
        stream = library.stream() if library else self.card.own_stream
        imports, readings = dict[int, Imported](), list[Reading]()
        for i, (read, argument) in enumerate(zip(caller.readers, arguments)):
            if i in caller.through_dlpack and not signature.is_on_host(i, argument):
                imports[i] = found = signature.imported(i, argument, stream)
                readings.append((found.address, (found.layout, found.address % BUFFER_ALIGNMENT)))
            else:
                readings.append(signature.attempt(i, read, argument))
        addresses, key = zip(*readings)
        case = caller.cases.get(key) or remember(caller.cases, key, signature.describe(library, arguments, imports))
        try:
            results = self._run(case, library, arguments, addresses, stream)
        finally:
            self.card.context.call("cuStreamSynchronize", stream)
        namespace = getattr(arguments[min(imports, default=0)], "__array_namespace__", None)
        return results if library or namespace is None else _convert(results, namespace().from_dlpack)

    def _from_host(self, arguments: Sequence[Any]) -> Any:
        """Tensors take the same plans as on the device, so that constants move only once."""
        if self.signature.writable or self.signature.host_only or not self.runner.is_repeatable:
            return self.session(*arguments)
        checked = check_arguments(self.entry, arguments)
        arrays = {i: np.asarray(checked[i], order="C") for i in self.signature.arrays}
        key = tuple(arrays[i].shape if i in arrays else value.tobytes() for i, value in enumerate(checked))
        if (case := self._host_cases.get(key)) is None:
            layouts = {i: Layout(each.dtype, each.shape, each.strides) for i, each in arrays.items()}
            scalars = {i: value for i, value in enumerate(checked) if i not in arrays}
            case = remember(self._host_cases, key, Case(layouts, scalars))
        if None in case.plans.values():  # it could not be recorded, and the host code may not need the arrays moved
            return self.session(*arguments)
        with self.session.queue.run_lock:
            sent = {i: self.runner.own_array(each.shape, each.dtype) for i, each in arrays.items()}
            for i, each in arrays.items():
                self.card.send_array(sent[i].address, each)
            addresses = [sent[i].address if i in sent else 0 for i in range(len(checked))]
            results = _convert(self._run(case, None, arguments, addresses, self.card.own_stream), self._fetch)
            self.card.synchronize()
            return results

    def _fetch(self, array: DeviceArray) -> Any:
        try:
            host = np.empty(array.shape, array.dtype)
        except MemoryError as error:
            raise Error(f"cannot allocate a result in main memory: {error}") from None
        if host.size:
            self.card.download(Block(host.nbytes, array.address), host.reshape(-1).view(np.uint8).data)
        return host

    def _run(
        self, case: Case, library: Library | None, arguments: Sequence[Any], addresses: Sequence[int], stream: int
    ) -> Any:
        writable, overlaps = self.signature.writable, case.overlaps(addresses)
        if writable or case.misfits:
            overlapping = {i for one, other, _ in overlaps for i in (one, other)}
            # Kernels can take a memref that is not aligned, but slowly. A tensor is a value, which no write may change.
            slow = [i for i in writable if library and addresses[i] % BUFFER_ALIGNMENT and i not in overlapping]
            if copied := {*case.misfits, *slow, *overlapping.difference(writable)}:
                return self._run_on_copies(case, library, arguments, copied, overlapping)
        try:
            repeat = case.plans[overlaps]
        except KeyError:
            repeat = remember(case.plans, overlaps, self.runner.record(case, library, addresses))
        if repeat is None:
            return self.runner.run_live(case, library, addresses, stream)
        if not writable:
            case.only_plan = repeat
        return repeat(addresses, stream)

    def _run_on_copies(
        self, case: Case, library: Library | None, arguments: Sequence[Any], copied: set[int], overlapping: set[int]
    ) -> Any:
        """Only a library can copy its arrays. A memref that overlaps another argument must stay where it is."""
        signature, passed = self.signature, list(arguments)
        for i in copied:
            layout, must_stay = case.layouts[i], i in overlapping and i in signature.writable
            is_own = library_of(arguments[i]) is type(library)
            if library is None or not is_own or must_stay or not signature.fits(i, layout.contiguous, 0):
                faults = f"is not laid out as {signature.types[i]}, is not aligned, or overlaps a memref"
                raise signature.refuse(i, f"{faults}; pass a copy")
            passed[i] = allocate(library.maker(layout.shape, layout.dtype))
            passed[i][...] = arguments[i]
        results = self(*passed)
        for i in copied.intersection(signature.writable):
            arguments[i][...] = passed[i]
        return results


def _convert(results: Any, convert: Callable[[DeviceArray], Any]) -> Any:
    """Of none, one or a tuple."""
    if isinstance(results, tuple):
        return tuple(_convert(each, convert) for each in results)
    return convert(results) if isinstance(results, DeviceArray) else results
