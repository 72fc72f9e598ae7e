"""A `Kernel` in; code that is compiled in the background and loaded, and the arguments of its launches, out."""

from __future__ import annotations

import ctypes
import weakref
from collections.abc import Sequence
from concurrent.futures import Executor, Future
from typing import Any

from tierce import ir
from tierce.diagnostics import Error
from tierce_cuda.chips import BUFFER_ALIGNMENT, Chip
from tierce_cuda.codegen.modules import llvm_ir, ptx
from tierce_cuda.runtime.driver import Context
from tierce_cuda.transforms.kernels import LoweredKernel
from tierce_cuda.transforms.tensor_maps import MAP_BYTES, TensorMap
from tierce_gpu.device import Dispatch, Kernel

_MAP_ALIGNMENT = 128


class Configuration(ctypes.Structure):
    """CUlaunchConfig."""

    _fields_ = (
        ("sizes", ctypes.c_uint * 7),
        ("stream", ctypes.c_void_p),
        ("attributes", ctypes.c_void_p),
        ("attribute_count", ctypes.c_uint),
    )


class Code:
    """A kernel is compiled on the promise that it writes no buffer that it only reads, and again if that is broken."""

    def __init__(self, kernel: Kernel, chip: Chip, strict_fp: bool, context: Context, executor: Executor) -> None:
        self.context, self.chip, self.location = context, chip, kernel.function.location
        self.workgroup_size, self.offsets = kernel.workgroup_size, kernel.offsets
        self.lowered = LoweredKernel(kernel, chip, strict_fp)
        self._executor = executor
        self.loading = {False: self._start(False)}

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
        if aliased not in self.loading or (self.loading[aliased].done() and self.loading[aliased].exception()):
            self.loading[aliased] = self._start(aliased)
        return self.loading[aliased].result()


class Launch:
    """All that the driver needs to start a grid. Its buffers' addresses may change from one start to the next."""

    def __init__(self, code: Code, dispatch: Dispatch[Any]) -> None:
        self.code, self.scalars, count = code, dispatch.scalars, len(dispatch.buffers)
        self.addresses = (ctypes.c_uint64 * count)()
        self._constants = ctypes.create_string_buffer(dispatch.constants)
        self._maps = ctypes.create_string_buffer(_MAP_ALIGNMENT + MAP_BYTES * len(code.lowered.maps))
        first = ctypes.addressof(self._maps) + -ctypes.addressof(self._maps) % _MAP_ALIGNMENT
        self._map_places = [first + MAP_BYTES * i for i in range(len(code.lowered.maps))]
        self._encoded: dict[int, Any] = {}
        places = [ctypes.addressof(self.addresses) + 8 * i for i in range(count)]
        places += [ctypes.addressof(self._constants) + offset for offset in code.offsets] + self._map_places
        self._places = (ctypes.c_uint64 * (len(places) + 1))(*places)
        self.parameters = ctypes.addressof(self._places)
        self.head = code.function(dispatch.buffers), *dispatch.grid, *code.workgroup_size, code.lowered.shared_bytes
        """The function, the grid, the workgroup and its bytes of dynamic memory."""
        self.configuration = Configuration(tuple(self.head[1:]))
        self.arguments = ctypes.byref(self.configuration), ctypes.c_void_p(int(self.head[0])), self._places, None
        """Those of `cuLaunchKernelEx`, once the configuration has a stream."""

    def bind(self, addresses: list[Any]) -> None:
        self.addresses[:] = addresses
        if self._map_places:
            for each, place in zip(self.code.lowered.maps, self._map_places):
                address = addresses[each.buffer] + 2 * sum(map(self._number, each.offsets))
                if address % BUFFER_ALIGNMENT:
                    raise Error("multiplies a memref that is not aligned to 16 bytes", self.code.location)
                if place in self._encoded:
                    self.code.context.call("cuTensorMapReplaceAddress", self._encoded[place], address)
                else:
                    ctypes.memmove(place, (made := self._encode(each, address)).getPtr(), MAP_BYTES)
                    self._encoded[place] = type(made)(_ptr=place)

    def _number(self, size: int | ir.Value) -> int:
        return size if isinstance(size, int) else int(self.scalars[self.code.lowered.scalar_positions[size]])

    def _encode(self, array: TensorMap, address: int) -> Any:
        api = self.code.context.api
        if max(map(self._number, array.sizes)) >= 2**31:
            raise Error("multiplies an array with 2^31 or more elements along one dimension", self.code.location)
        # With no depth nothing is copied, but the driver would refuse the description.
        sizes = [api.cuuint64_t(max(self._number(size), 1)) for size in array.sizes]
        strides = [api.cuuint64_t(max(2 * self._number(stride), BUFFER_ALIGNMENT)) for stride in array.strides]
        return self.code.context.call(
            "cuTensorMapEncodeTiled",
            api.CUtensorMapDataType.CU_TENSOR_MAP_DATA_TYPE_UINT16,
            len(sizes),
            address,
            sizes,
            strides,
            [api.cuuint32_t(size) for size in array.box],
            [api.cuuint32_t(1) for _ in sizes],
            api.CUtensorMapInterleave.CU_TENSOR_MAP_INTERLEAVE_NONE,
            api.CUtensorMapSwizzle.CU_TENSOR_MAP_SWIZZLE_128B,
            api.CUtensorMapL2promotion.CU_TENSOR_MAP_L2_PROMOTION_L2_128B,
            api.CUtensorMapFloatOOBfill.CU_TENSOR_MAP_FLOAT_OOB_FILL_NONE,
        )

    def node(self) -> Any:
        """The same for a graph."""
        node = self.code.context.api.CUDA_KERNEL_NODE_PARAMS()
        node.func, node.gridDimX, node.gridDimY, node.gridDimZ = self.head[:4]
        node.blockDimX, node.blockDimY, node.blockDimZ, node.sharedMemBytes = self.head[4:]
        node.kernelParams = self.parameters
        return node
