"""The protocol between the host runtime and a device. docs/gpu.md describes the kernels that a device is given."""

from __future__ import annotations

import struct
from abc import ABC, abstractmethod
from typing import TYPE_CHECKING, Generic, NamedTuple, TypeVar

if TYPE_CHECKING:
    from tierce.backend import Options
    from tierce_gpu.dialects import gpu

Buffer = TypeVar("Buffer")
Code = TypeVar("Code")
Triple = tuple[int, int, int]

ON_DEMAND = "tierce.on_demand"
"""On a kernel that is one of several versions, and so is compiled only when it is first launched."""
FUSED = "tierce.fused"
"""On a kernel whose multiplies and adds are fused already. More fusion could give one product two different values."""
RESIDENT = "tierce.resident_workgroups"
"""On a kernel: how many of its workgroups should fit a compute unit at once, which limits its registers."""


class Limits(NamedTuple):
    """What a device can do. The runtime checks launches against this, and lowers kernels to suit it."""

    workgroup_size: Triple = (1024, 1024, 1024)
    workgroup_invocations: int = 1024
    grid_size: Triple = (2**31 - 1, 2**31 - 1, 2**31 - 1)
    workgroup_memory: int = 1 << 16
    """In bytes."""
    buffer_size: int = 2**63 - 1
    """The most bytes that one buffer may hold."""
    buffers: int = 1 << 10
    """The most that one kernel may take."""
    subgroup_size: int = 0
    """The lanes that run together. With 0, no subgroup op reaches the device: all are emulated."""
    index_width: int = 64
    """The bits in which kernels compute with `index`: 32 or 64."""
    compute_units: int = 8
    """How many workgroups run at once, were each as large as can be. The schedule cuts work to occupy them."""
    registers: int = 256
    """The most that the schedule should count on for one invocation."""
    lanes: int = 4
    """The most elements that the schedule moves in one access of up to 16 bytes."""
    has_tensor_cores: bool = False
    """Whether the back end has kernels of its own for contractions of f16 and bf16."""
    stops_long_loops: bool = False
    """Whether the driver may silently end loops early. Kernels then assert that it has not."""


class Kernel(NamedTuple):
    """A kernel that is ready for a device's own lowering."""

    module: gpu.Module
    """Holds `function` and what that refers to. It is the only op of a builtin module, which has the attributes
    of the program's, such as `spirv.target_env`. The device may change or consume both."""
    function: gpu.Func
    """Takes `buffers` memrefs of type `memref<?xT>`, and then scalars of type i32, i64, f32 or f64."""
    workgroup_size: Triple
    """Also the function's `known_block_size`."""
    buffers: int
    scalars: str
    """The code that `struct` has for each scalar: `i`, `q`, `f` or `d`."""

    @property
    def offsets(self) -> list[int]:
        """Where each scalar lies in `Dispatch.constants`: in order, each aligned to its size."""
        return [struct.calcsize(self.scalars[: i + 1]) - struct.calcsize(code) for i, code in enumerate(self.scalars)]


class Dispatch(NamedTuple, Generic[Buffer]):
    """One launch. A repeated launch passes the very same object, so a device may skip binding it again."""

    grid: Triple
    """The number of workgroups, at least 1 along each axis."""
    buffers: tuple[Buffer, ...]
    """Whole buffers, bound from their first byte. The same one may come more than once."""
    scalars: tuple[int | float, ...]
    constants: bytes
    """The scalars, packed as `Kernel.offsets` says."""


class NativeLaunch(NamedTuple):
    """A call of a C function that launches a grid, and gives the int 0 if it did."""

    function: int
    arguments: tuple[int, ...]
    """Up to nine integers or addresses."""
    times: int
    """How often it may be made before `Device.launch` must be called again."""
    held: object
    """What the addresses point into."""


class Device(ABC, Generic[Buffer, Code]):
    """One in-order queue, called by one thread at a time. It fails with a `tierce.Error`, which the runtime locates."""

    name: str
    limits: Limits

    @abstractmethod
    def allocate(self, size: int) -> Buffer:
        """`size` bytes, a positive multiple of 16, with any content."""

    @abstractmethod
    def free(self, buffer: Buffer) -> None:
        """The runtime synchronizes first."""

    @abstractmethod
    def upload(self, buffer: Buffer, data: memoryview) -> None:
        """Write the start of a buffer, after all earlier launches. `data` may change once this returns."""

    @abstractmethod
    def download(self, buffer: Buffer, data: memoryview) -> None:
        """Fill `data` from the start of a buffer, as all earlier launches leave it."""

    @abstractmethod
    def compile(self, kernel: Kernel, options: Options) -> Code:
        """Called once for each kernel and workgroup size."""

    def assembly(self, kernel: Kernel, options: Options) -> str:
        """What `compile` would give the driver, as text for people. It may consume the kernel too."""
        return str(kernel.module)

    @abstractmethod
    def launch(self, code: Code, dispatch: Dispatch[Buffer]) -> None:
        """Start a grid that sees all that earlier ones wrote. It need not have ended on return."""

    def repeat(self, code: Code) -> NativeLaunch | None:
        """How host code can repeat the latest launch, which was of `code`, until any other method is called."""
        return None

    @abstractmethod
    def synchronize(self) -> None:
        """Wait for all launches."""


def address_of(data: memoryview) -> int:
    """For a driver that copies from or to the host by address. The data may be read-only."""
    import numpy as np

    return int(np.frombuffer(data, np.uint8).ctypes.data)
