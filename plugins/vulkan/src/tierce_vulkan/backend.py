"""The back end `vulkan`: finds the devices, or says what is missing. Nothing else here is imported without a loader."""

from __future__ import annotations

import sys
from typing import TYPE_CHECKING, Any

from tierce import Error
from tierce_gpu.runtime.backend import DeviceBackend

if TYPE_CHECKING:
    from tierce.backend import Options
    from tierce_gpu.device import Device

_ADVICE = {
    "darwin": "run `brew install vulkan-loader molten-vk`",
    "win32": "install the driver of your graphics card",
}.get(
    sys.platform,
    "run `apt-get install libvulkan1 mesa-vulkan-drivers`, which needs no GPU, or install your card's driver",
)


class Vulkan(DeviceBackend):
    generator = "gpu-generate-matrix-kernels"

    def pipeline(self, entry: str, options: Options) -> str:
        from tierce_vulkan.adapters import adapters
        from tierce_vulkan.environment import matrix_size

        size = matrix_size(adapters()[self.find_device(options.device)])
        schedule = super().pipeline(entry, options)
        return f"gpu-choose-matrices{{size={size}}},{schedule}" if size else schedule

    def unavailable(self) -> str | None:
        try:
            import vulkan  # noqa: F401
        except ImportError as error:
            return f"the package `vulkan` cannot be imported ({error}); run `pip install vulkan`"
        except OSError:
            return f"the Vulkan loader is not installed; {_ADVICE}"
        try:
            return None if self.devices() else f"no driver has a device with Vulkan 1.1 or later; {_ADVICE}"
        except Error as error:
            return f"{error.message}; {_ADVICE}"

    def devices(self) -> list[str]:
        from tierce_vulkan.adapters import adapters

        return [adapter.name for adapter in adapters()]

    def open(self, position: int) -> Device[Any, Any]:
        from tierce_vulkan.adapters import adapters
        from tierce_vulkan.device import VulkanDevice

        return VulkanDevice(adapters()[position])
