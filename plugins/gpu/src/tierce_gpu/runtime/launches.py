"""One `gpu.launch_func` at run time: from the words that the host code passes to a dispatch on the device."""

from __future__ import annotations

import struct
from collections.abc import Iterator, Sequence
from itertools import islice
from typing import Any, NamedTuple

from tierce import Error, ir
from tierce.backend import Options
from tierce.ir.blame import located
from tierce_gpu.device import Dispatch, Triple
from tierce_gpu.dialects import gpu
from tierce_gpu.library.printf import format_line
from tierce_gpu.runtime.memory import Memory
from tierce_gpu.transforms.device_code import log
from tierce_gpu.transforms.device_code.accesses import access_of
from tierce_gpu.transforms.device_code.arguments import element_bytes, passed_fields, positions
from tierce_gpu.transforms.device_code.prepare import prepare_kernel
from tierce_gpu.transforms.host_code.limits import check_sizes, check_workgroup
from tierce_std.runner import write

_LOG_BYTES = 4 * (log.CAPACITY + 4)
_EMPTY_BYTES = 16


def byte_range(descriptor: Sequence[int], size: int) -> tuple[int, int] | None:
    """The bytes that a memref spans, from its base pointer, offset, sizes and strides. None if it is empty."""
    rank = len(descriptor) // 2 - 1
    low = high = descriptor[1]
    for count, stride in zip(descriptor[2 : 2 + rank], descriptor[2 + rank :]):
        if count <= 0:
            return None
        if stride < 0:
            low += (count - 1) * stride
        else:
            high += (count - 1) * stride
    return descriptor[0] + low * size, descriptor[0] + (high + 1) * size


_Key = tuple[Triple, int, tuple[int, ...]]
"""What tells variants apart: the workgroup's size, its dynamic memory, and the memrefs that start inside buffers."""


class _Variant(NamedTuple):
    code: Any
    layout: struct.Struct
    messages: list[log.Message]


class _Buffer(NamedTuple):
    """What is known of a memref argument before it has a value."""

    words: int
    element_bytes: int
    passed: list[int]


class LoadedKernel:
    """A kernel, with the variants of it that have been compiled."""

    def __init__(self, function: gpu.Func, memory: Memory, options: Options) -> None:
        self.function, self.memory, self.options = function, memory, options
        memrefs = [value for value in function.arguments if isinstance(value.type, ir.MemRefType)]
        types = [value.type for value in function.arguments if value not in memrefs]
        self.is_float = [isinstance(ir.element_type(type), ir.FloatType) for type in types for _ in positions(type)]
        self.buffers = [_Buffer(2 + 2 * v.type.rank, element_bytes(v.type), passed_fields(v.type)) for v in memrefs]
        self.accesses = [access_of(value) for value in memrefs]
        stated = (getattr(op, "alignment", None) for op in function.walk() if op.operands)
        self.alignment: int = max(filter(None, stated), default=1)
        self.variants: dict[_Key, _Variant] = {}
        self.expected: set[_Key] = set()
        """Those that launches of constant sizes will ask for."""

    def variant(self, block: Triple, shared: int = 0, shifted: tuple[int, ...] = ()) -> _Variant:
        if (found := self.variants.get((block, shared, shifted))) is None:
            device = self.memory.device
            check_workgroup(self.function, device.limits, block, shared)
            kernel, messages = prepare_kernel(self.function, device.limits, block, shared, shifted)
            found = _Variant(device.compile(kernel, self.options), struct.Struct(kernel.scalars), messages)
            self.variants[block, shared, shifted] = found
        return found

    def assembly(self) -> Iterator[str]:
        """That of each variant which is expected or has been compiled. Code is not kept, so it is generated anew."""
        device = self.memory.device
        for key in sorted({*self.expected, *self.variants}):
            yield device.assembly(prepare_kernel(self.function, device.limits, *key).kernel, self.options)


class Launch:
    """Called with the grid, the workgroup, the dynamic memory's size, the scalars, and each memref's descriptor."""

    def __init__(self, kernel: LoadedKernel) -> None:
        self.kernel, self.memory, self.launch = kernel, kernel.memory, kernel.memory.device.launch
        self.words: Sequence[int] = ()
        self.epoch = -1
        self.last: tuple[Any, Dispatch[Any]]

    def is_latest(self, words: Sequence[int]) -> bool:
        """Whether `last` is the launch for these words."""
        return words == self.words and self.memory.epoch == self.epoch

    def __call__(self, words: Sequence[int]) -> None:
        if self.is_latest(words):
            self.launch(*self.last)
            return
        kernel, memory, rest = self.kernel, self.memory, iter(words[7:])
        grid, block = (words[0], words[1], words[2]), (words[3], words[4], words[5])
        check_sizes("a grid", grid, memory.device.limits.grid_size)
        if 0 in grid or 0 in block:
            return
        scalars = [_as_float(word) if is_float else word for is_float, word in zip(kernel.is_float, rest)]
        buffers, shifted = self._bind(rest, scalars)
        code, layout, messages = kernel.variant(block, words[6], shifted)
        try:
            constants = layout.pack(*scalars)
        except struct.error:
            raise Error("passes an index or a size that is too large for the device's 32-bit indices") from None
        if messages:
            self._launch_with_log(code, Dispatch(grid, buffers, tuple(scalars), constants), messages)
        else:
            self.last = code, Dispatch(grid, buffers, tuple(scalars), constants)
            self.words, self.epoch = words, memory.epoch
            self.launch(*self.last)

    def _bind(self, words: Iterator[int], scalars: list[int | float]) -> tuple[tuple[Any, ...], tuple[int, ...]]:
        """The device's buffers, and those of them whose memrefs start inside. Their fields join `scalars`."""
        kernel, memory = self.kernel, self.memory
        descriptors = [tuple(islice(words, buffer.words)) for buffer in kernel.buffers]
        ranges = [byte_range(each, buffer.element_bytes) for each, buffer in zip(descriptors, kernel.buffers)]
        mirrors = iter(memory.place([each for each in ranges if each]))
        buffers, shifted = [], []
        for binding, (descriptor, buffer) in enumerate(zip(descriptors, kernel.buffers)):
            scalars += [descriptor[1 + position] for position in buffer.passed]
            if not ranges[binding]:  # nothing of it is touched, so an idle buffer will do
                buffers.append(memory.allocate(_EMPTY_BYTES))
                memory.recycle(buffers[-1], _EMPTY_BYTES)
                continue
            mirror = next(mirrors)
            mirror.written = max(mirror.written, kernel.accesses[binding])
            buffers.append(mirror.buffer)
            shift, misaligned = divmod(descriptor[0] - mirror.start, buffer.element_bytes)
            if misaligned:
                raise Error(f"passes memref {binding}, which overlaps another at a distance that splits its elements")
            if (mirror.end - mirror.start) // buffer.element_bytes >= 2 ** (memory.device.limits.index_width - 1):
                raise Error(f"passes memref {binding}, which has too many elements for the device's 32-bit indices")
            # A buffer is aligned even if its mirror is not, so what a kernel says of host addresses may not hold.
            if shift or mirror.start % kernel.alignment:
                scalars.append(shift)
                shifted.append(binding)
        return tuple(buffers), tuple(shifted)

    def _launch_with_log(self, code: Any, dispatch: Dispatch[Any], messages: list[log.Message]) -> None:
        if self.memory.defer_checks(code, dispatch, messages):
            return
        device, buffer = self.memory.device, self.memory.allocate(_LOG_BYTES)
        try:
            device.upload(buffer, memoryview(header := bytearray(4 * log.HEADER_WORDS)))
            device.launch(code, dispatch._replace(buffers=(*dispatch.buffers, buffer)))
            device.download(buffer, memoryview(header))
            used, failed = struct.unpack("II", header)
            if used > log.CAPACITY:
                raise Error(f"prints {used} words of arguments, but one launch may print {log.CAPACITY}")
            if used:
                device.download(buffer, memoryview(data := bytearray(len(header) + 4 * used)))
                _print(data, len(header), messages)
        finally:
            self.memory.recycle(buffer, _LOG_BYTES)
        if failed:
            raise Error(messages[failed - 1].text, messages[failed - 1].op.location)


def _as_float(word: int) -> float:
    value: float = struct.unpack("d", struct.pack("q", word))[0]
    return value


def _print(data: bytearray, position: int, messages: list[log.Message]) -> None:
    while position < len(data):
        op, text, codes = messages[struct.unpack_from("i", data, position)[0]]
        with located(op):
            write(format_line(text, struct.unpack_from(f"={codes}", data, position + 4)))
        position += struct.calcsize(f"=i{codes}")
