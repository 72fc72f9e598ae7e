"""A mock of NVIDIA's driver, and array libraries on it. Its memory is the host's, and its kernels run on `interp`."""

import ctypes
import re
import struct
import sys
import traceback
from collections import Counter
from importlib import import_module
from inspect import signature
from itertools import count
from types import SimpleNamespace

import numpy as np
import pytest

from tierce.backend import Options
from tierce.testing.upstream import absent
from tierce_cuda.runtime.arrays.dlpack import DeviceArray
from tierce_cuda.runtime.card import driver
from tierce_cuda.runtime.card.code import Code
from tierce_cuda.runtime.card.launches import Configuration
from tierce_gpu.device import Dispatch, Limits
from tierce_gpu.runtime.backend import DeviceBackend
from tierce_gpu.runtime.interpreted import InterpretedDevice

FACTS = {
    "COMPUTE_CAPABILITY_MAJOR": 7,
    "COMPUTE_CAPABILITY_MINOR": 5,
    "MAX_SHARED_MEMORY_PER_BLOCK_OPTIN": 65536,
    "MULTIPROCESSOR_COUNT": 2,
}


class Refused(Exception):
    pass


class Handle(int):
    pass


def put(address, value):
    ctypes.c_uint64.from_address(address).value = value


class Node(SimpleNamespace):
    def arguments(self):
        return self.func, (self.gridDimX, self.gridDimY, self.gridDimZ), self.kernelParams


class Mock:
    """Stands for `cuda.bindings.driver`. A method is the driver's function of that name after `cu`; others do nothing."""

    CUDA_KERNEL_NODE_PARAMS = Node
    callers_stream = 7

    def __init__(self, real):
        self.real, self.calls, self.streams = real, Counter(), []
        self.memory, self.room, self.depth, self.capturing = {}, 1 << 26, 0, False
        self.facts, self.tensor_maps = dict(FACTS), []
        self.handles, self.callbacks, self.numbers = {}, [], count(100)
        self.interpreter = InterpretedDevice("mock", Limits(subgroup_size=32))

    def __getattr__(self, name):
        if not name.startswith("cu") or name.startswith("cuuint"):
            return getattr(self.real, name)
        getattr(self.real, name)
        action = getattr(type(self), name[2:], lambda *_: None)

        def call(*arguments):
            self.calls[name] += 1
            try:
                given = action(self, *arguments)
            except Refused as refusal:
                return (getattr(self.real.CUresult, f"CUDA_ERROR_{refusal}"), None)
            return (self.real.CUresult.CUDA_SUCCESS, *([] if given is None else [given]))

        return call

    def DeviceGetCount(self):
        return 2

    def DeviceGet(self, position):
        return position

    def DeviceGetName(self, size, card):
        return b"Mock card".ljust(size, b"\0")

    def DeviceGetAttribute(self, attribute, card):
        return self.facts[attribute.name.removeprefix("CU_DEVICE_ATTRIBUTE_")]

    def StreamCreate(self, flags):
        return next(self.numbers)

    EventCreate = DevicePrimaryCtxRetain = StreamCreate

    def GetProcAddress(self, name, version, flags):
        action = {
            b"cuCtxGetCurrent": lambda answer: put(answer, self.context if self.depth else 0),
            b"cuStreamIsCapturing": lambda stream, answer: put(answer, self.capturing),
            b"cuLaunchKernelEx": self.launch_configured,
            b"cuGraphLaunch": lambda graph, stream: self.cuGraphLaunch(self.handles[graph], stream),
        }[name]

        def run(*arguments):
            try:
                action(*arguments)
            except Exception:
                traceback.print_exc()
                return 999
            return 0

        self.callbacks.append(
            ctypes.CFUNCTYPE(ctypes.c_int, *[ctypes.c_uint64] * len(signature(action).parameters))(run)
        )
        return ctypes.cast(self.callbacks[-1], ctypes.c_void_p).value

    def launch_configured(self, configuration, function, parameters, extra):
        found = Configuration.from_address(configuration)
        self.streams.append(found.stream or 0)
        self.execute(*self.read(self.handles[function], found.sizes[:3], parameters))

    def handle(self, **fields):
        vars(made := Handle(next(self.numbers))).update(fields)
        return self.handles.setdefault(made, made)

    def CtxPushCurrent(self, context):
        self.depth, self.context = self.depth + 1, context

    def CtxPopCurrent(self):
        self.depth -= 1

    def MemAlloc(self, size, stream=None):
        assert self.depth > 0
        if size + sum(map(len, self.memory.values())) > self.room:
            raise Refused("OUT_OF_MEMORY")
        spacious = np.full(size + 256, 0xA5, np.uint8)
        block = spacious[-spacious.ctypes.data % 256 :][:size]
        self.memory[block.ctypes.data] = block
        return block.ctypes.data

    def MemFree(self, address, stream=None):
        del self.memory[address]

    MemAllocHost = MemAllocAsync = MemAlloc
    MemFreeHost = MemFreeAsync = MemFree

    def rest(self, address):
        """The device's bytes from an address to the end of its allocation."""
        (found,) = (block[address - at :] for at, block in list(self.memory.items()) if 0 <= address - at < len(block))
        return found

    def MemcpyHtoDAsync(self, target, source, size, stream):
        assert len(self.rest(target)) >= size
        ctypes.memmove(target, source, size)

    def MemcpyDtoHAsync(self, target, source, size, stream):
        assert len(self.rest(source)) >= size
        ctypes.memmove(target, source, size)

    def MemcpyDtoDAsync(self, target, source, size, stream):
        self.rest(target)[:size] = self.rest(source)[:size]

    def ModuleLoadData(self, image):
        return image.decode()

    def ModuleGetFunction(self, module, name):
        assert re.search(rf"\.entry {re.escape(name.decode())}\(", module)
        return self.handle(ptx=module)

    def read(self, function, grid, parameters):
        """A launch, with the values that its parameters have now."""
        kernel, _ = function.source
        places = (ctypes.c_uint64 * (kernel.buffers + len(kernel.scalars))).from_address(parameters)
        codes = "Q" * kernel.buffers + kernel.scalars
        values = [struct.unpack(c, ctypes.string_at(at, struct.calcsize(c)))[0] for c, at in zip(codes, places)]
        return function, tuple(grid), values[: kernel.buffers], values[kernel.buffers :]

    def execute(self, function, grid, addresses, scalars):
        assert self.depth > 0 and not any(address % 16 for address in addresses)
        self.last_ptx = function.ptx
        self.interpreter.launch(function.source, Dispatch(grid, tuple(map(self.rest, addresses)), scalars, b""))

    def TensorMapEncodeTiled(self, type, rank, address, sizes, strides, box, *rest):
        self.tensor_maps.append((address, *([int(each) for each in numbers] for numbers in (sizes, strides, box))))
        return self.real.CUtensorMap()

    def TensorMapReplaceAddress(self, tensor_map, address):
        self.tensor_maps.append(address)

    def GraphCreate(self, flags):
        return []

    def GraphAddKernelNode(self, graph, after, count, node):
        assert after == list(range(len(graph)))[-1:] and count == len(after)
        graph.append(self.read(*node.arguments()))
        return len(graph) - 1

    def GraphInstantiate(self, graph, flags):
        return self.handle(launches=list(graph))

    def GraphExecKernelNodeSetParams(self, graph, position, node):
        graph.launches[position] = self.read(*node.arguments())

    def GraphLaunch(self, graph, stream):
        self.streams.append(int(stream))
        for launch in graph.launches:
            self.execute(*launch)

    def array(self, host, device=0, skip=0):
        """A copy on the device, `skip` bytes into its allocation."""
        self.depth += 1
        address = self.MemAlloc(host.nbytes + skip + 16) + skip
        self.depth -= 1
        self.view(array := DeviceArray(address, host.shape, host.dtype, device))[...] = host
        return array

    def view(self, array):
        return np.ndarray(array.shape, array.dtype, self.rest(array.address))


@pytest.fixture
def mock(monkeypatch):
    try:
        made = Mock(import_module("cuda.bindings.driver"))
    except ImportError:
        absent("cuda-bindings is not installed")
    initialize, function = Code.__init__, Code.function

    def remember(code, kernel, *rest):
        module = kernel.module.parent_op.clone().walk(type(kernel.module))[0]
        copy = kernel._replace(module=module, function=module.walk(type(kernel.function))[0])
        code.source = made.interpreter.compile(copy, Options())
        initialize(code, kernel, *rest)

    def with_source(code, buffers):
        (found := function(code, buffers)).source = code.source
        return found

    monkeypatch.setattr(driver, "load", lambda: made)
    monkeypatch.setattr(DeviceBackend, "_queues", {})
    monkeypatch.setattr(Code, "__init__", remember)
    monkeypatch.setattr(Code, "function", with_source)
    yield made
    for queue in DeviceBackend._queues.values():  # a kernel that is still compiling would load into the next mock
        queue.memory.device._compilers.shutdown()
    assert made.depth == 0


@pytest.fixture
def cupy(mock, monkeypatch):
    """As much of CuPy as tierce and these tests use."""

    class ndarray:
        def __init__(self, view):
            self.view, self.data = view, SimpleNamespace(ptr=view.ctypes.data, device_id=0)
            self.shape, self.strides, self.dtype, self.ndim = view.shape, view.strides, view.dtype, view.ndim

        def __dlpack_device__(self):
            return 2, 0

        def __getitem__(self, index):
            return ndarray(self.view[index])

        def __setitem__(self, index, other):
            self.view[index] = other.view

    def array(host):
        return ndarray(mock.view(mock.array(host)))

    stream = SimpleNamespace(ptr=mock.callers_stream)
    cuda = SimpleNamespace(get_current_stream=lambda _: stream, Device=lambda _: memoryview(b""))
    module = SimpleNamespace(ndarray=ndarray, array=array, cuda=cuda, empty=lambda *each: array(np.empty(*each)))
    monkeypatch.setitem(sys.modules, "cupy", module)
    return module


@pytest.fixture
def torch(mock, monkeypatch):
    """PyTorch itself, whose `.cuda()` gives tensors in the mock's memory that claim to be on its card."""
    torch = pytest.importorskip("torch")
    make_empty = torch.empty

    class OnCard(torch.Tensor):
        def get_device(self):
            return 0

        def __dlpack_device__(self):
            return 2, 0

    def send(tensor):
        return torch.from_numpy(mock.view(mock.array(tensor.numpy()))).as_subclass(OnCard)

    monkeypatch.setattr(torch.Tensor, "cuda", send)
    monkeypatch.setattr(torch, "empty", lambda shape, dtype, device: send(make_empty(shape, dtype=dtype)))
    monkeypatch.setattr(torch.backends.cuda, "is_built", lambda: True)
    monkeypatch.setattr(torch.cuda, "device_count", mock.DeviceGetCount)
    monkeypatch.setattr(torch._C, "_cuda_getCurrentRawStream", lambda _: mock.callers_stream, raising=False)
    return torch
