"""Buffers in the device's own memory, and copies between them and the host's."""

from __future__ import annotations

from collections import Counter
from functools import cached_property

from tierce import Error
from tierce_vulkan.adapters import Adapter
from tierce_vulkan.api import NULL, Handle, check, create, ffi, filled, lib, pointer, vk
from tierce_vulkan.commands import Commands

STAGING_BYTES = 1 << 24
_LOCAL, _CACHED = vk.VK_MEMORY_PROPERTY_DEVICE_LOCAL_BIT, vk.VK_MEMORY_PROPERTY_HOST_CACHED_BIT
_MAPPABLE = vk.VK_MEMORY_PROPERTY_HOST_VISIBLE_BIT | vk.VK_MEMORY_PROPERTY_HOST_COHERENT_BIT
_USAGE = (
    vk.VK_BUFFER_USAGE_STORAGE_BUFFER_BIT | vk.VK_BUFFER_USAGE_TRANSFER_SRC_BIT | vk.VK_BUFFER_USAGE_TRANSFER_DST_BIT
)


class Buffer:
    __slots__ = ("handle", "heap", "mapped", "memory", "taken")

    def __init__(self, handle: Handle) -> None:
        self.handle, self.memory = handle, NULL
        self.heap = self.taken = 0
        self.mapped: memoryview | None = None


class Memory:
    """Where the device shares the host's memory, buffers are mapped. Elsewhere copies go through a staging buffer."""

    def __init__(self, adapter: Adapter, device: Handle, commands: Commands) -> None:
        self._device, self._commands = device, commands
        query = lib.vkGetPhysicalDeviceMemoryProperties
        self._properties = filled(query, vk.VkPhysicalDeviceMemoryProperties(), adapter.handle)
        self._taken = Counter[int]()
        self._staged = 0
        """How much of the staging buffer unfinished uploads may still read."""
        self._region = ffi.new("VkBufferCopy*")
        self.may_map = adapter.properties.deviceType != vk.VK_PHYSICAL_DEVICE_TYPE_DISCRETE_GPU

    def allocate(self, size: int) -> Buffer:
        shared = [_LOCAL | _MAPPABLE | _CACHED] if self.may_map else []
        return self._allocate(size, [*shared, _LOCAL, 0])

    def _allocate(self, size: int, choices: list[int]) -> Buffer:
        """In the first kind of memory that has the flags of the earliest choice."""
        device, action = self._device, f"allocate {size} bytes on the device"
        buffer = Buffer(create("Buffer", action, device, vk.VkBufferCreateInfo(size=size, usage=_USAGE)))
        try:
            needs = filled(lib.vkGetBufferMemoryRequirements, vk.VkMemoryRequirements(), device, buffer.handle)
            kinds = self._properties.memoryTypes
            allowed = [i for i in range(self._properties.memoryTypeCount) if needs.memoryTypeBits >> i & 1]
            flags, kind = next((f, i) for f in choices for i in allowed if kinds[i].propertyFlags & f == f)
            # Some drivers promise more than they have, and fail only when a kernel touches it.
            heap = kinds[kind].heapIndex
            if needs.size > (left := self._properties.memoryHeaps[heap].size - self._taken[heap]):
                raise Error(f"cannot {action}: it has only {left} left")
            info = vk.VkMemoryAllocateInfo(allocationSize=needs.size, memoryTypeIndex=kind)
            made = ffi.new("VkDeviceMemory*")
            check(lib.vkAllocateMemory(device, pointer(info), NULL, made), action)
            buffer.memory, buffer.heap, buffer.taken = made[0], heap, needs.size
            self._taken[heap] += needs.size
            check(lib.vkBindBufferMemory(device, buffer.handle, buffer.memory, 0), action)
            if flags & _MAPPABLE:
                check(lib.vkMapMemory(device, buffer.memory, 0, needs.size, 0, address := ffi.new("void**")), action)
                buffer.mapped = memoryview(ffi.buffer(address[0], size))
        except Error:
            self.free(buffer)
            raise
        return buffer

    def free(self, buffer: Buffer) -> None:
        buffer.mapped = None
        self._taken[buffer.heap] -= buffer.taken
        lib.vkDestroyBuffer(self._device, buffer.handle, NULL)
        lib.vkFreeMemory(self._device, buffer.memory, NULL)

    @cached_property
    def _staging(self) -> tuple[Handle, memoryview]:
        buffer = self._allocate(STAGING_BYTES, [_MAPPABLE | _CACHED, _MAPPABLE])
        assert buffer.mapped is not None
        return buffer.handle, buffer.mapped

    def _copy(self, source: Handle, start: int, target: Handle, offset: int, size: int) -> None:
        self._region[0] = start, offset, size
        lib.vkCmdCopyBuffer(self._commands.next(), source, target, 1, self._region)

    def _finish(self) -> None:
        self._commands.finish()
        self._staged = 0

    def upload(self, buffer: Buffer, data: memoryview) -> None:
        if buffer.mapped is not None:
            self._finish()
            buffer.mapped[: len(data)] = data
            return
        staging, mapped = self._staging
        for offset in range(0, len(data), len(mapped)):
            part = data[offset : offset + len(mapped)]
            if self._staged + len(part) > len(mapped):
                self._finish()
            mapped[self._staged : self._staged + len(part)] = part
            self._copy(staging, self._staged, buffer.handle, offset, len(part))
            self._staged += len(part) + -len(part) % 256  # copies are quickest between aligned addresses

    def download(self, buffer: Buffer, data: memoryview) -> None:
        if buffer.mapped is not None:
            self._finish()
            data[:] = buffer.mapped[: len(data)]
            return
        staging, mapped = self._staging
        for offset in range(0, len(data), len(mapped)):
            part = data[offset : offset + len(mapped)]
            self._copy(buffer.handle, offset, staging, 0, len(part))
            self._finish()
            part[:] = mapped[: len(part)]
