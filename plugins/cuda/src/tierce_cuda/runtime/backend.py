"""The `cuda` back end."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from tierce.backend import EntryPoint, Options
from tierce.diagnostics import Error
from tierce_cuda.runtime.card import driver
from tierce_gpu.runtime.backend import DeviceBackend

if TYPE_CHECKING:
    from tierce.builtin import Module
    from tierce_cuda.runtime.card.device import Card
    from tierce_gpu.device import Device
    from tierce_gpu.runtime.memory import Memory


class CUDA(DeviceBackend):
    def unavailable(self) -> str | None:
        try:
            return None if self.devices() else "NVIDIA's driver finds no card"
        except Error as error:
            return error.message

    def devices(self) -> list[str]:
        return [driver.card_name(position) for position in range(driver.call("cuDeviceGetCount"))]

    def open(self, position: int) -> Card:
        from tierce_cuda.runtime.card.device import Card

        return Card(position)

    def memory_of(self, device: Device[Any, Any]) -> Memory:
        from tierce_cuda.runtime.card.device import Card
        from tierce_cuda.runtime.plans.lending import LendingMemory

        assert isinstance(device, Card)
        return LendingMemory(device)

    def _card(self, options: Options) -> Card:
        from tierce_cuda.runtime.card.device import Card

        card = self.queue(options.device).memory.device
        assert isinstance(card, Card)
        return card

    def pipeline(self, entry: str, options: Options) -> str:
        from tierce_cuda.tensor_cores.schedule import schedule_for

        return schedule_for(self._card(options).chip, entry, options)

    def load(self, module: Module, entry: EntryPoint, options: Options) -> Callable[..., Any]:
        from tierce_cuda.runtime.calls.function import Function
        from tierce_cuda.runtime.plans.recording import has_effects
        from tierce_gpu.runtime.loader import load
        from tierce_gpu.transforms.device_code.sizes import state_sizes

        state_sizes(module, "grid")
        is_repeatable, queue, card = not has_effects(module), self.queue(options.device), self._card(options)
        with queue.run_lock, card.compiling():
            session = load(module, entry, options, queue)
        without_values = entry._replace(constants=dict.fromkeys(entry.constants))  # the session has its own
        return Function(session, without_values, card, is_repeatable)
