"""A `Kernel` in; code that is compiled in the background and loaded out."""

from __future__ import annotations

import weakref
from collections.abc import Sequence
from concurrent.futures import Executor, Future
from typing import Any

from tierce.diagnostics import Error
from tierce_cuda.chips import Chip
from tierce_cuda.codegen.modules import llvm_ir, ptx
from tierce_cuda.runtime.card.driver import Context
from tierce_cuda.transforms.kernels import LoweredKernel
from tierce_gpu.device import Kernel


class Code:
    """A kernel is compiled on the promise that it writes no buffer that it only reads, and again if that is broken."""

    def __init__(self, kernel: Kernel, chip: Chip, strict_fp: bool, context: Context, executor: Executor) -> None:
        self.context, self.chip, self.location = context, chip, kernel.function.location
        self.workgroup_size, self.offsets = kernel.workgroup_size, kernel.offsets
        self.lowered = LoweredKernel(kernel, chip, strict_fp)
        self._executor = executor
        self._loading = {False: self._start(aliased=False)}

    def wait(self) -> None:
        """Until the first version is loaded. Raises what its compilation raised."""
        self._loading[False].result()

    def _start(self, aliased: bool) -> Future[Any]:
        self.lowered.describe_buffers(aliased)
        return self._executor.submit(self._load, llvm_ir(self.lowered.module, self.chip))

    def _load(self, text: str) -> Any:
        context = self.context
        try:
            module = context.call("cuModuleLoadData", ptx(text, self.chip) + b"\0")
            weakref.finalize(self, context.release, "cuModuleUnload", module).atexit = False
            function = context.call("cuModuleGetFunction", module, self.lowered.function.sym_name.encode())
            if size := self.lowered.shared_bytes:
                limit = context.api.CUfunction_attribute.CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES
                context.call("cuFuncSetAttribute", function, limit, size)
        except Error as error:
            raise Error(error.message, self.location) from None
        return function

    def function(self, buffers: Sequence[object]) -> Any:
        """The handle that suits these buffers."""
        written = [buffer for buffer, writes in zip(buffers, self.lowered.writes) if writes]
        aliased = any(buffer in written for buffer, writes in zip(buffers, self.lowered.writes) if not writes)
        if aliased not in self._loading or (self._loading[aliased].done() and self._loading[aliased].exception()):
            self._loading[aliased] = self._start(aliased)
        return self._loading[aliased].result()
