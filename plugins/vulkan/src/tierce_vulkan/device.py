"""A Vulkan device as the host runtime sees it."""

from __future__ import annotations

from functools import cached_property

from tierce import Error
from tierce.backend import Options
from tierce_gpu.device import Device, Dispatch, Kernel
from tierce_vulkan.adapters import Adapter
from tierce_vulkan.api import NULL, lib, vk
from tierce_vulkan.commands import Commands
from tierce_vulkan.descriptors import Descriptors
from tierce_vulkan.environment import limits_of, target_environment
from tierce_vulkan.memory import Buffer, Memory
from tierce_vulkan.pipelines import COMPUTE, Pipeline, Pipelines
from tierce_vulkan.shaders import make_shader

_BIND_POINT = vk.VK_PIPELINE_BIND_POINT_COMPUTE
_SPILL_BYTES = 1 << 16
"""The most that `vkCmdUpdateBuffer` writes."""
_dispatch = lib.vkCmdDispatch


class VulkanDevice(Device[Buffer, Pipeline]):
    def __init__(self, adapter: Adapter) -> None:
        self.adapter, self.name = adapter, adapter.name
        self.limits, self.target = limits_of(adapter), target_environment(adapter)
        handle = adapter.connect()
        self._commands = Commands(handle, adapter.families[0])
        self._descriptors = Descriptors(handle, self._commands)
        self._pipelines = Pipelines(adapter, handle, self._descriptors)
        self._code: Pipeline | None = None
        self.memory = Memory(adapter, handle, self._commands)

    def allocate(self, size: int) -> Buffer:
        return self.memory.allocate(size)

    def free(self, buffer: Buffer) -> None:
        self._descriptors.clear()
        self.memory.free(buffer)

    def upload(self, buffer: Buffer, data: memoryview) -> None:
        self.memory.upload(buffer, data)

    def download(self, buffer: Buffer, data: memoryview) -> None:
        self.memory.download(buffer, data)

    def compile(self, kernel: Kernel, options: Options) -> Pipeline:
        if kernel.scalars and kernel.offsets[-1] + 8 > _SPILL_BYTES:
            raise Error(f"passes {len(kernel.scalars)} scalars, but the device takes {_SPILL_BYTES} bytes of them")
        return self._pipelines.get(make_shader(kernel, self.adapter, self.target, options))

    def assembly(self, kernel: Kernel, options: Options) -> str:
        from tierce_gpu_spirv.binary.reader import read

        return str(read(make_shader(kernel, self.adapter, self.target, options).binary))

    @cached_property
    def _spilled(self) -> Buffer:
        return self.memory.allocate(_SPILL_BYTES)

    def launch(self, code: Pipeline, dispatch: Dispatch[Buffer]) -> None:
        commands = self._commands
        if commands.bound is dispatch and self._code is code:
            stream = commands.next()
            if commands.bound is dispatch:  # unless that began a new batch
                _dispatch(stream, *dispatch.grid)
                return
        grid, buffers, _, constants = dispatch
        if code.spills:
            buffers = (*buffers, self._spilled)
            lib.vkCmdUpdateBuffer(commands.next(), self._spilled.handle, 0, len(constants), constants)
        sets = self._descriptors.set_of(buffers) if buffers else None
        stream = commands.next()
        lib.vkCmdBindPipeline(stream, _BIND_POINT, code.handle)
        if buffers:
            lib.vkCmdBindDescriptorSets(stream, _BIND_POINT, code.layout, 0, 1, sets, 0, NULL)
        if constants and not code.spills:
            lib.vkCmdPushConstants(stream, code.layout, COMPUTE, 0, len(constants), constants)
        _dispatch(stream, *grid)
        commands.bound, self._code = dispatch, code

    def synchronize(self) -> None:
        self._commands.finish()
        self._pipelines.collect()
