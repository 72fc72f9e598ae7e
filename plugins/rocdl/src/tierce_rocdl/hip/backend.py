"""The `hip` back end: finds AMD's cards, or says what is missing."""

from __future__ import annotations

from functools import cached_property

from tierce.diagnostics import Error
from tierce_gpu.runtime.backend import DeviceBackend
from tierce_rocdl.codegen.linker import NO_LINKER, find_linker
from tierce_rocdl.hip.device import HIPDevice
from tierce_rocdl.hip.library import Library


class HIP(DeviceBackend):
    """It has been run only against a mock of the library."""

    @cached_property
    def _library(self) -> Library:
        return Library()

    def unavailable(self) -> str | None:
        try:
            if not self._library.devices():
                return "HIP finds no AMD GPU; `rocminfo` shows whether the driver does"
        except Error as error:
            return error.message
        return None if find_linker() else NO_LINKER

    def devices(self) -> list[str]:
        return [properties.description for properties in self._library.devices()]

    def open(self, position: int) -> HIPDevice:
        return HIPDevice(self._library, position)
