"""From what a physical device reports to the runtime's limits and to a SPIR-V target environment."""

from __future__ import annotations

from typing import NamedTuple

from tierce_gpu.device import Limits
from tierce_gpu.schedule.matrix_units.subgroups import SIZES
from tierce_gpu_spirv.dialects import spirv
from tierce_gpu_spirv.environments import FLOAT_CONTROLS, resource_limits
from tierce_vulkan.adapters import Adapter
from tierce_vulkan.api import vk

_SPIRV_MINOR = {1: 3, 2: 5, 3: 6}
"""By Vulkan's minor version."""


class _Capability(NamedTuple):
    name: str
    features: str
    """All of which the device must have."""
    extension: str = ""


_CAPABILITIES = [
    _Capability("Int8", "shaderInt8"),
    _Capability("Int16", "shaderInt16"),
    _Capability("Int64", "shaderInt64"),
    _Capability("Float16", "shaderFloat16"),
    _Capability("Float64", "shaderFloat64"),
    _Capability("StorageBuffer8BitAccess", "storageBuffer8BitAccess", "KHR_8bit_storage"),
    _Capability("StorageBuffer16BitAccess", "storageBuffer16BitAccess", "KHR_16bit_storage"),
    _Capability("Int64Atomics", "shaderInt64 shaderBufferInt64Atomics shaderSharedInt64Atomics"),
    _Capability("AtomicFloat32AddEXT", "shaderBufferFloat32AtomicAdd", "EXT_shader_atomic_float_add"),
    _Capability("AtomicFloat64AddEXT", "shaderBufferFloat64AtomicAdd", "EXT_shader_atomic_float_add"),
    _Capability("VulkanMemoryModel", "vulkanMemoryModel", "KHR_vulkan_memory_model"),
    _Capability("VulkanMemoryModelDeviceScope", "vulkanMemoryModelDeviceScope", "KHR_vulkan_memory_model"),
    _Capability("CooperativeMatrixKHR", "cooperativeMatrix", "KHR_cooperative_matrix"),
    _Capability("DotProduct", "shaderIntegerDotProduct", "KHR_integer_dot_product"),
    _Capability("DotProductInputAll", "shaderIntegerDotProduct", "KHR_integer_dot_product"),
    _Capability("DotProductInput4x8BitPacked", "shaderIntegerDotProduct", "KHR_integer_dot_product"),
]
_SUBGROUP_BITS = ("", "Vote", "Arithmetic", "Ballot", "Shuffle", "ShuffleRelative", "Clustered", "Quad")
"""The capability for each bit of `VkSubgroupFeatureFlags`, after `GroupNonUniform`."""
_VENDORS = {
    0x1002: "AMD", 0x1010: "Imagination", 0x106B: "Apple", 0x10DE: "NVIDIA", 0x13B5: "ARM", 0x14E4: "Broadcom",
    0x5143: "Qualcomm", 0x8086: "Intel",
}  # fmt: skip
_DEVICE_TYPES = ("Other", "IntegratedGPU", "DiscreteGPU", "Other", "CPU")
_ONLY_32_APART, _APART = 0, 1
"""Of `VkShaderFloatControlsIndependence`."""


def _subgroups(adapter: Adapter) -> tuple[int, list[str]]:
    """Their size and their capabilities. Unless they can shuffle and reduce every type, there are none."""
    found = adapter.query("SubgroupProperties")
    names = [name for bit, name in enumerate(_SUBGROUP_BITS) if found.supportedOperations >> bit & 1]
    in_compute = found.supportedStages & vk.VK_SHADER_STAGE_COMPUTE_BIT
    if in_compute and {"Arithmetic", "Shuffle"} <= {*names} and "shaderSubgroupExtendedTypes" in adapter.features:
        return found.subgroupSize, [f"GroupNonUniform{name}" for name in names]
    return 0, []


def limits_of(adapter: Adapter) -> Limits:
    limits = adapter.properties.limits
    return Limits(
        workgroup_size=tuple(limits.maxComputeWorkGroupSize),
        workgroup_invocations=limits.maxComputeWorkGroupInvocations,
        grid_size=tuple(limits.maxComputeWorkGroupCount),
        workgroup_memory=limits.maxComputeSharedMemorySize,
        buffer_size=min(limits.maxStorageBufferRange, adapter.query("Maintenance3Properties").maxMemoryAllocationSize),
        # One is kept for scalars that do not fit the push constants.
        buffers=min(limits.maxPerStageDescriptorStorageBuffers - 1, Limits().buffers),
        subgroup_size=_subgroups(adapter)[0],
        index_width=32,
        registers=128,  # larger tiles are measured to be slower through Vulkan
        compute_units=adapter.compute_units,
        stops_long_loops=adapter.properties.vendorID == vk.VK_VENDOR_ID_MESA,  # lavapipe 22 does after 65535
    )


def matrix_size(adapter: Adapter) -> int:
    """That of the square matrices of f16 that subgroups multiply into sums of f32, or 0."""
    needed = {"cooperativeMatrix", "vulkanMemoryModel", "shaderFloat16", "storageBuffer16BitAccess"}
    if not adapter.features.issuperset(needed):
        return 0
    half, single = vk.VK_COMPONENT_TYPE_FLOAT16_KHR, vk.VK_COMPONENT_TYPE_FLOAT32_KHR
    wanted = half, half, single, single, vk.VK_SCOPE_SUBGROUP_KHR
    shapes = adapter.matrix_shapes()  # its elements are alive only as long as it is
    found = [
        (shape.MSize, shape.NSize, shape.KSize)
        for shape in shapes
        if (shape.AType, shape.BType, shape.CType, shape.ResultType, shape.scope) == wanted
    ]
    return next((size for size in SIZES if (size, size, size) in found), 0)


def preserved_widths(adapter: Adapter, control: str) -> set[int]:
    """Those of the floats that may be given an execution mode such as `DenormPreserve`."""
    widths = {width for width in (16, 32, 64) if f"shader{control}Float{width}" in adapter.features}
    if control != "DenormPreserve" or not widths:
        return widths
    # Some devices have one setting for several widths.
    independence = adapter.query("FloatControlsProperties").denormBehaviorIndependence
    tied = {_APART: set(), _ONLY_32_APART: {16, 64}}.get(independence, {16, 32, 64})
    return widths if tied <= widths else widths - tied


def target_environment(adapter: Adapter) -> spirv.TargetEnv:
    limits, properties = limits_of(adapter), adapter.properties
    rows = [row for row in _CAPABILITIES if adapter.features.issuperset(row.features.split())]
    capabilities = ["Shader", *(row.name for row in rows), *_subgroups(adapter)[1]]
    extensions = {"KHR_storage_buffer_storage_class", *(row.extension for row in rows if row.extension)}
    for control in FLOAT_CONTROLS:
        if preserved_widths(adapter, control):
            capabilities.append(control)
            extensions.add("KHR_float_controls")
    named = tuple(f"SPV_{name}" for name in sorted(extensions))
    triple = spirv.VerCapExt(_SPIRV_MINOR[adapter.minor], tuple(capabilities), named)
    vendor = _VENDORS.get(properties.vendorID, "Unknown")
    return spirv.TargetEnv(triple, resource_limits(limits), "Vulkan", vendor, _DEVICE_TYPES[properties.deviceType])
