"""The `Device` of one card. It can also note what it is asked to do, in place of doing it."""

from __future__ import annotations

import weakref
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from tierce.backend import Options
from tierce.diagnostics import Error
from tierce_cpu.runtime.cpus import usable_cpus
from tierce_cuda.chips import chip_for
from tierce_cuda.codegen.modules import COMPILER, llvm_ir, ptx
from tierce_cuda.runtime.card import driver
from tierce_cuda.runtime.card.code import Code
from tierce_cuda.runtime.card.launches import Launch
from tierce_cuda.transforms.kernels import LoweredKernel
from tierce_gpu.device import Device, Dispatch, Kernel, address_of

if TYPE_CHECKING:
    from tierce_cuda.runtime.plans.recording import Recording

_MOST_COMPILERS = 8


class Block:
    """Device memory. In a recording it has no address until a call gives it one."""

    __slots__ = ("__weakref__", "address", "is_pooled", "size")

    def __init__(self, size: int, address: int = 0, is_pooled: bool = False) -> None:
        self.size, self.address, self.is_pooled = size, address, is_pooled


class Card(Device[Block, Code]):
    def __init__(self, position: int) -> None:
        self.context = context = driver.Context(position)
        self.name = driver.card_name(position)
        capability = 10 * context.attribute("COMPUTE_CAPABILITY_MAJOR") + context.attribute("COMPUTE_CAPABILITY_MINOR")
        if (chip := chip_for(capability)) is None:
            raise Error(f"the {self.name} has compute capability {capability / 10}, which is too old")
        self.chip = chip._replace(
            shared_bytes=context.attribute("MAX_SHARED_MEMORY_PER_BLOCK_OPTIN"),
            multiprocessors=context.attribute("MULTIPROCESSOR_COUNT"),
        )
        self.limits = self.chip.limits
        self.own_stream = int(context.call("cuStreamCreate", context.api.CUstream_flags.CU_STREAM_NON_BLOCKING.value))
        self.stream = self.own_stream
        self.recording: Recording | None = None
        self._compilers = ThreadPoolExecutor(min(usable_cpus(), _MOST_COMPILERS))
        self._compiling: list[Code] | None = None
        self._last: tuple[Dispatch[Block], Launch] | None = None

    def allocate(self, size: int) -> Block:
        try:
            return Block(size, int(self.context.call("cuMemAlloc", size)), is_pooled=True)
        except Error as error:
            raise Error(f"cannot allocate {size} bytes on the {self.name}: {error.message}") from None

    def free(self, buffer: Block) -> None:
        self.context.call("cuMemFree", buffer.address)

    def adopt(self, block: Block) -> Block:
        """Take a block out of the pool for good. It is freed when the last reference to it goes."""
        block.is_pooled = False
        weakref.finalize(block, self.context.release, "cuMemFree", block.address).atexit = False
        return block

    def upload(self, buffer: Block, data: memoryview) -> None:
        if self.recording:
            self.recording.upload(buffer, address_of(data), data.nbytes)
        else:
            self.send(buffer.address, address_of(data), data.nbytes)

    def send(self, target: int, source: int, size: int) -> None:
        # Only a copy from pinned memory is still running on return, but the caller's memory may be that.
        self.context.call("cuMemcpyHtoDAsync", target, source, size, self.stream)
        self.context.call("cuStreamSynchronize", self.stream)

    def send_array(self, target: int, array: NDArray[Any]) -> None:
        """Its elements, in row-major order."""
        if array.size:
            contiguous = np.ascontiguousarray(array)
            self.send(target, contiguous.ctypes.data, contiguous.nbytes)

    def download(self, buffer: Block, data: memoryview) -> None:
        if self.recording:
            self.recording.give_up()
        self.context.call("cuMemcpyDtoHAsync", address_of(data), buffer.address, data.nbytes, self.stream)
        self.synchronize()

    def compile(self, kernel: Kernel, options: Options) -> Code:
        code = Code(kernel, self.chip, options.strict_fp, self.context, self._compilers)
        if self._compiling is not None:
            self._compiling.append(code)
        return code

    def assembly(self, kernel: Kernel, options: Options) -> str:
        LoweredKernel(kernel, self.chip, options.strict_fp).describe_buffers()
        return ptx(llvm_ir(kernel.module, self.chip), self.chip).decode()

    @contextmanager
    def compiling(self) -> Iterator[None]:
        """Ends by waiting for the kernels that were asked for, and raising what the first to fail raised."""
        started = self._compiling = []
        try:
            yield
            for code in started:
                code.wait()
        finally:
            self._compiling = None
            COMPILER.end_children(keep=1)

    def launch(self, code: Code, dispatch: Dispatch[Block]) -> None:
        if self.recording:
            self.recording.launch(code, dispatch)
            return
        if self._last is None or self._last[0] is not dispatch:
            launch = Launch(code, dispatch)
            launch.bind([block.address for block in dispatch.buffers])
            self._last = dispatch, launch
        with self.context:
            self._last[1].start(self.stream)

    def synchronize(self) -> None:
        if not self.recording:
            self.context.call("cuStreamSynchronize", self.stream)
