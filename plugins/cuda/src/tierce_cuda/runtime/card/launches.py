"""Loaded code and a dispatch in; the arguments that the driver takes to start its grid out."""

from __future__ import annotations

import ctypes
from typing import Any

from tierce import ir
from tierce.diagnostics import Error
from tierce_cuda.chips import BUFFER_ALIGNMENT
from tierce_cuda.runtime.card.code import Code
from tierce_cuda.runtime.card.driver import failure
from tierce_cuda.transforms.tensor_maps import MAP_BYTES, TensorMap
from tierce_gpu.device import Dispatch

_MAP_ALIGNMENT, _ELEMENT_BYTES, _POINTER_BYTES = 128, 2, 8


class Configuration(ctypes.Structure):
    """CUlaunchConfig. Its sizes are the grid's, the workgroup's, and the bytes of dynamic workgroup memory."""

    _fields_ = (
        ("sizes", ctypes.c_uint * 7),
        ("stream", ctypes.c_void_p),
        ("attributes", ctypes.c_void_p),
        ("attribute_count", ctypes.c_uint),
    )


class Launch:
    """All that the driver needs to start a grid. Its buffers' addresses may change from one start to the next."""

    def __init__(self, code: Code, dispatch: Dispatch[Any]) -> None:
        self.code, self.scalars = code, dispatch.scalars
        self._addresses = (ctypes.c_uint64 * len(dispatch.buffers))()
        self._constants = ctypes.create_string_buffer(dispatch.constants)
        self._maps = ctypes.create_string_buffer(_MAP_ALIGNMENT + MAP_BYTES * len(code.lowered.maps))
        first_map = ctypes.addressof(self._maps) + -ctypes.addressof(self._maps) % _MAP_ALIGNMENT
        self._map_places = [first_map + MAP_BYTES * i for i in range(len(code.lowered.maps))]
        self._encoded: dict[int, Any] = {}
        """The maps that have been written, by their places."""
        places = [ctypes.addressof(self._addresses) + _POINTER_BYTES * i for i in range(len(dispatch.buffers))]
        places += [ctypes.addressof(self._constants) + offset for offset in code.offsets] + self._map_places
        self._places = (ctypes.c_uint64 * (len(places) + 1))(*places)
        self.parameters = ctypes.addressof(self._places)
        """The address of an array with that of each of the kernel's arguments."""
        self.function = code.function(dispatch.buffers)
        self.sizes = *dispatch.grid, *code.workgroup_size, code.lowered.shared_bytes
        self._configuration = Configuration(self.sizes)
        self._arguments = ctypes.byref(self._configuration), ctypes.c_void_p(int(self.function)), self._places, None
        self._launch_kernel = code.context.launch_kernel

    def start(self, stream: int) -> None:
        """The card's context must be current."""
        self._configuration.stream = stream
        if status := self._launch_kernel(*self._arguments):
            raise Error(failure("cuLaunchKernelEx", status).message, self.code.location)

    def bind(self, addresses: list[Any]) -> None:
        self._addresses[:] = addresses
        if self._map_places:
            for array, place in zip(self.code.lowered.maps, self._map_places):
                self._bind_map(array, place, addresses[array.buffer])

    def _bind_map(self, array: TensorMap, place: int, buffer: int) -> None:
        address = buffer + _ELEMENT_BYTES * sum(map(self._number, array.offsets))
        if address % BUFFER_ALIGNMENT:
            raise Error("multiplies a memref that is not aligned to 16 bytes", self.code.location)
        if place in self._encoded:
            self.code.context.call("cuTensorMapReplaceAddress", self._encoded[place], address)
        else:
            encoded = self._encode(array, address)
            ctypes.memmove(place, encoded.getPtr(), MAP_BYTES)
            self._encoded[place] = type(encoded)(_ptr=place)

    def _number(self, size: int | ir.Value) -> int:
        return size if isinstance(size, int) else int(self.scalars[self.code.lowered.scalar_positions[size]])

    def _encode(self, array: TensorMap, address: int) -> Any:
        api = self.code.context.api
        if max(map(self._number, array.sizes)) >= 2**31:
            raise Error("multiplies an array with 2^31 or more elements along one dimension", self.code.location)
        # With no depth nothing is copied, but the driver would refuse the description.
        sizes = [api.cuuint64_t(max(self._number(size), 1)) for size in array.sizes]
        strides = [api.cuuint64_t(max(_ELEMENT_BYTES * self._number(each), BUFFER_ALIGNMENT)) for each in array.strides]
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

    def node_parameters(self) -> Any:
        """The same for a graph."""
        node = self.code.context.api.CUDA_KERNEL_NODE_PARAMS()
        node.gridDimX, node.gridDimY, node.gridDimZ = self.sizes[:3]
        node.blockDimX, node.blockDimY, node.blockDimZ, node.sharedMemBytes = self.sizes[3:]
        node.func, node.kernelParams = self.function, self.parameters
        return node
