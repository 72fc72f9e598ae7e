"""The base class of device back ends. It compiles host code for the CPU, and kernels for a `Device`."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, ClassVar

from tierce.backend import Backend, EntryPoint, Options

if TYPE_CHECKING:
    from tierce.builtin import Module
    from tierce_gpu.device import Device
    from tierce_gpu.runtime.memory import Memory
    from tierce_gpu.runtime.session import Queue


class DeviceBackend(Backend):
    """A subclass gives `devices`, `open` and, if it may be unable to run, `unavailable`."""

    generator: ClassVar[str] = "gpu-generate-kernels"
    """The pass that writes the schedule's kernels."""
    survives_fork: ClassVar[bool] = False
    """Whether a device that one process has opened may be used by its forks."""
    _queues: ClassVar[dict[tuple[type, int], Queue]] = {}

    @abstractmethod
    def open(self, position: int) -> Device[Any, Any]:
        """The device at this position of `devices`. It is opened once in a process."""

    def memory_of(self, device: Device[Any, Any]) -> Memory:
        from tierce_gpu.runtime.memory import Memory

        return Memory(device)

    def queue(self, wanted: int | str | None = None) -> Queue:
        from tierce_gpu.runtime.session import Queue

        key = type(self), self.find_device(wanted)
        if key not in self._queues:
            self._queues[key] = Queue(self.memory_of(self.open(key[1])), self.survives_fork)
        self._queues[key].check_process()
        return self._queues[key]

    def pipeline(self, entry: str, options: Options) -> str:
        from tierce_gpu.schedule.model import Model
        from tierce_gpu.schedule.pipeline import for_device

        return for_device(Model.of(self.queue(options.device).memory.device.limits), entry, options, self.generator)

    def load(self, module: Module, entry: EntryPoint, options: Options) -> Callable[..., Any]:
        from tierce_gpu.runtime.loader import load

        return load(module, entry, options, self.queue(options.device))
