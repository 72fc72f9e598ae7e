"""The `hip` back end against a mock of the library, whose functions are real C function pointers."""

import ctypes
import struct
from ctypes import c_char_p, c_int, c_size_t, c_uint, c_void_p
from types import SimpleNamespace

import numpy as np
import pytest

import tierce
from tierce_gpu.runtime.backend import DeviceBackend
from tierce_rocdl.codegen.linker import find_linker
from tierce_rocdl.hip.backend import HIP

SCALE = """
func.func @main(%from: memref<?xf32>, %to: memref<?xf32>, %factor: f32, %blocks: index) {
  %c1 = arith.constant 1 : index
  %c4 = arith.constant 4 : index
  gpu.launch blocks(%bx, %by, %bz) in (%gx = %blocks, %gy = %c1, %gz = %c1)
      threads(%tx, %ty, %tz) in (%sx = %c4, %sy = %c1, %sz = %c1) {
    %i = gpu.global_id x
    %x = memref.load %from[%i] : memref<?xf32>
    %y = arith.mulf %x, %factor : f32
    memref.store %y, %to[%i] : memref<?xf32>
    gpu.terminator
  }
  return
}"""
MESSAGE = ctypes.create_string_buffer(b"out of memory")


def put(address, code, *values):
    data = struct.pack(code, *values)
    ctypes.memmove(address, data, len(data))


def get(address, code):
    return struct.unpack(code, ctypes.string_at(address, struct.calcsize(code)))


@pytest.fixture
def hip(monkeypatch):
    """The signatures and offsets are written out again here, from `hip_runtime_api.h`."""
    if not find_linker():
        pytest.skip("needs ld.lld")
    state = SimpleNamespace(count=2, memory={}, launches=[], names=[], current=None, full=False, image=None)
    library, load = SimpleNamespace(), ctypes.CDLL

    def export(name, function, *parameters, result=c_int):
        setattr(library, name, ctypes.CFUNCTYPE(result, *parameters)(lambda *given: function(*given) or 0))

    def properties(address, position):
        put(address, "256s32xQQ16xi3i3i", b"Mock %d" % position, 2**34, 2**16, *[1024] * 4, *[2**31 - 1] * 3)
        put(address + 388, "i", 104)
        put(address + 1160, "256s", [b"gfx90a:sramecc+:xnack-", b"gfx1100"][position])

    def allocate(pointer, size):
        if state.full:
            return 2
        block = ctypes.create_string_buffer(size)
        state.memory[ctypes.addressof(block)] = block
        return put(pointer, "P", ctypes.addressof(block))

    def copy(target, source, size):
        ctypes.memmove(target, source, size)

    def load_module(module, image):
        state.image = ctypes.string_at(image, 64)
        put(module, "P", 0x100)

    def get_function(function, module, name):
        state.names.append((module, name))
        put(function, "P", 0x200)

    def launch(function, *rest):
        *sizes, stream, parameters, extra = rest
        first, arguments, second, size, end = get(extra, "5P")
        state.launches.append((function, sizes, stream, parameters, (first, second, end), state.current))
        source, target, factor = get(arguments, "PPf")
        assert get(size, "N")[0] >= 20
        code = f"{sizes[0] * sizes[3]}f"
        put(target, code, *(factor * each for each in get(source, code)))

    export("hipInit", lambda flags: flags, c_uint)
    export("hipGetDeviceCount", lambda count: put(count, "i", state.count) if state.count else 100, c_void_p)
    export("hipGetDevicePropertiesR0600", properties, c_void_p, c_int)
    export("hipSetDevice", lambda position: setattr(state, "current", position), c_int)
    export("hipMalloc", allocate, c_void_p, c_size_t)
    export("hipFree", lambda pointer: state.memory.pop(pointer) is None, c_void_p)
    export("hipMemcpyHtoD", lambda d, s, n: copy(d, s, n) if d in state.memory else 1, c_void_p, c_void_p, c_size_t)
    export("hipMemcpyDtoH", lambda d, s, n: copy(d, s, n) if s in state.memory else 1, c_void_p, c_void_p, c_size_t)
    export("hipModuleLoadData", load_module, c_void_p, c_void_p)
    export("hipModuleUnload", lambda module: module != 0x100, c_void_p)
    export("hipModuleGetFunction", get_function, c_void_p, c_void_p, c_char_p)
    export("hipModuleLaunchKernel", launch, c_void_p, *[c_uint] * 7, c_void_p, c_void_p, c_void_p)
    export("hipDeviceSynchronize", lambda: 0)
    export("hipGetErrorString", lambda status: ctypes.addressof(MESSAGE), c_int, result=c_void_p)
    monkeypatch.setattr(ctypes, "CDLL", lambda path, *a, **k: library if "amdhip" in str(path) else load(path, *a, **k))
    monkeypatch.setattr(DeviceBackend, "_queues", {})
    return state


def test_a_program_is_compiled_for_the_chosen_device_and_launched(hip):
    assert HIP().devices() == ["Mock 0 (gfx90a)", "Mock 1 (gfx1100)"]
    assert HIP().open(0).limits.compute_units == 104
    source, target = np.arange(8, dtype=np.float32), np.zeros(8, np.float32)
    tierce.compile(SCALE, backend="hip", device=1)(source, target, 1.5, 2)
    assert target.tolist() == (1.5 * source).tolist()
    assert hip.launches == [(0x200, [2, 1, 1, 4, 1, 1, 0], None, None, (1, 2, 3), 1)]
    assert hip.names == [(0x100, b"main_kernel")]
    assert (hip.image[:4], hip.image[48]) == (b"\x7fELF", 0x41)  # EF_AMDGPU_MACH_AMDGCN_GFX1100


def test_failures_are_errors(hip):
    arrays, run = np.zeros((2, 8), np.float32), tierce.compile(SCALE, backend="hip")
    hip.full = True
    with pytest.raises(tierce.Error, match="hipMalloc failed: out of memory"):
        run(*arrays, 1.0, 2)
    hip.full = False
    with pytest.raises(tierce.Error, match="cannot launch 2\\^32"):
        run(*arrays, 1.0, 2**30)
    hip.count = 0
    assert "no AMD GPU" in HIP().unavailable()


def test_a_missing_library_is_named(monkeypatch, tmp_path):
    monkeypatch.setenv("ROCM_PATH", str(tmp_path))
    assert "install ROCm" in HIP().unavailable()


def test_the_assembly_is_the_chosen_chips(hip):
    assembly = tierce.compile(SCALE, backend="hip", device=1).assembly()
    assert "amdgcn-amd-amdhsa--gfx1100" in assembly and "v_mul_f32" in assembly
