"""What is particular to Vulkan: staging, descriptor sets, pipelines and the target environment."""

import gc

import numpy as np
import pytest

import tierce
from tierce_gpu.testing import one_launch, require_device
from tierce_gpu_spirv.testing import assert_valid

INCREMENT = """%x = memref.load %a[%i] : memref<?xf32>
  %one = arith.constant 1.0 : f32
  %y = arith.addf %x, %one : f32
  memref.store %y, %a[%i] : memref<?xf32>"""


@pytest.fixture
def device():
    return require_device("vulkan")


@pytest.mark.parametrize("sizes", [[48], [1000, 3000, 96, 4096, 2000], [4096 * 3 + 80]])
def test_copies_through_staging(device, sizes, monkeypatch):
    monkeypatch.setattr("tierce_vulkan.memory.STAGING_BYTES", 4096)
    staged = type(device)(device.adapter)
    staged.memory.may_map = False
    sent = [np.random.default_rng(size).bytes(size - 3) for size in sizes]
    buffers = [staged.allocate(size) for size in sizes]
    assert all(buffer.mapped is None for buffer in buffers)
    for buffer, data in zip(buffers, sent):
        staged.upload(buffer, memoryview(data))
    for buffer, data in zip(buffers, sent):
        staged.download(buffer, memoryview(received := bytearray(len(data))))
        staged.free(buffer)
        assert received == data


def test_more_buffers_than_descriptor_sets(device, monkeypatch):
    monkeypatch.setattr("tierce_vulkan.descriptors.SETS", 3)
    device._descriptors.clear()
    text = one_launch("%all: memref<10x4xf32>", INCREMENT, threads=4, times=30).replace(
        "gpu.launch",
        """%row = affine.apply affine_map<(i) -> (i mod 10)>(%turn)
        %a = memref.subview %all[%row, 0] [1, 4] [1, 1] : memref<10x4xf32> to memref<?xf32>
        gpu.launch""",
    )
    numbers = np.zeros((10, 4), np.float32)
    tierce.compile(text.replace("memref<?xf32>", "memref<4xf32, strided<[1], offset: ?>>"), "vulkan")(numbers)
    assert (numbers == 3).all()


def test_equal_kernels_share_a_pipeline_until_both_are_gone(device):
    gc.collect()
    alive, text = device._pipelines._alive, one_launch("%a: memref<?xf32>", INCREMENT, threads=7)
    before = len(alive)
    functions = [tierce.compile(text, "vulkan") for _ in range(2)]
    assert len(alive) == before + 1
    del functions
    gc.collect()
    assert len(alive) == before


@pytest.mark.parametrize("scalars", [0, 80])
def test_shaders_are_valid_for_the_device(device, scalars, monkeypatch):
    shaders, get = [], device._pipelines.get
    monkeypatch.setattr(device._pipelines, "get", lambda shader: shaders.append(shader) or get(shader))
    sums = "".join(f"%x{n + 1} = arith.addf %x{n}, %s{n} : f32\n" for n in range(scalars))
    body = f"""%x0 = memref.load %a[%i] : memref<4xf32>
      {sums}
      %total = gpu.subgroup_reduce add %x{scalars} cluster(size = 4) : (f32) -> f32
      memref.store %total, %a[%i] : memref<4xf32>"""
    arguments = ", ".join(["%a: memref<4xf32>", *(f"%s{n}: f32" for n in range(scalars))])
    numbers = np.arange(4, dtype=np.float32)
    tierce.compile(one_launch(arguments, body, threads=4), "vulkan")(numbers, *[1.0] * scalars)
    assert numbers.tolist() == [6 + 4 * scalars] * 4
    assert_valid(shaders[0].binary, f"vulkan1.{device.adapter.minor}")


def test_a_feature_that_the_device_lacks(device, monkeypatch):
    from tierce_vulkan.environment import target_environment

    monkeypatch.setattr(device.adapter, "features", device.adapter.features - {"shaderFloat64"})
    monkeypatch.setattr(device, "target", target_environment(device.adapter))
    with pytest.raises(tierce.Error, match=r":\d+:\d+: error: .*needs the capability Float64"):
        tierce.compile(one_launch("%a: memref<?xf64>", INCREMENT.replace("f32", "f64")), "vulkan")


def test_the_assembly_is_the_shader(device):
    assembly = tierce.compile(one_launch("%a: memref<?xf32>", INCREMENT), "vulkan").assembly()
    assert 'spirv.EntryPoint "GLCompute"' in assembly and "spirv.FAdd" in assembly
