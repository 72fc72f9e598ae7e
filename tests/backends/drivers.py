"""The ways to a real driver: OpenCL as SPIR-V, OpenCL as C, and Vulkan."""

import numpy as np

import tierce
from tierce_gpu.testing import require_device

WAYS = {"opencl-spirv": ("opencl", "SPIR-V"), "opencl-c": ("opencl", "OpenCL C"), "vulkan": ("vulkan", None)}
CANCELLING = np.array([1 + 2.0**-12, -1 - 2.0**-11], np.float32)
"""The square of the first plus the second is 0, unless the two are fused."""


class Way:
    def __init__(self, name):
        self.backend, self.wanted = WAYS[name]
        self.device = require_device(self.backend, self.wanted)

    def compile(self, text, **options):
        return tierce.compile(text, self.backend, device=self.wanted, **options)
