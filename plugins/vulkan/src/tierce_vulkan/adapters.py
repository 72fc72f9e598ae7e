"""The physical devices of this machine: what each can do, and a logical device with the useful part enabled."""

from __future__ import annotations

from functools import cache, cached_property
from typing import Any, NamedTuple

from tierce_vulkan.api import NULL, Handle, create, ffi, filled, lib, listed, pointer, vk

_NEWEST_MINOR = 3
_PREFERENCE = (
    vk.VK_PHYSICAL_DEVICE_TYPE_DISCRETE_GPU,
    vk.VK_PHYSICAL_DEVICE_TYPE_INTEGRATED_GPU,
    vk.VK_PHYSICAL_DEVICE_TYPE_VIRTUAL_GPU,
    vk.VK_PHYSICAL_DEVICE_TYPE_OTHER,
    vk.VK_PHYSICAL_DEVICE_TYPE_CPU,
)
# A driver that is only a subset of Vulkan, such as MoltenVK, shows itself to programs that name these.
_SHOW_SUBSETS, _SUBSET = "VK_KHR_portability_enumeration", "VK_KHR_portability_subset"


class _Part(NamedTuple):
    """An optional part of Vulkan, with the features of it that kernels can use."""

    extension: str
    core_since: int | None
    """The minor version from which it is no extension."""
    structure: str
    features: str


_PARTS = [
    _Part("KHR_16bit_storage", 1, "16BitStorageFeatures", "storageBuffer16BitAccess"),
    _Part("KHR_8bit_storage", 2, "8BitStorageFeatures", "storageBuffer8BitAccess"),
    _Part("KHR_shader_float16_int8", 2, "ShaderFloat16Int8Features", "shaderFloat16 shaderInt8"),
    _Part(
        "KHR_shader_atomic_int64", 2, "ShaderAtomicInt64Features", "shaderBufferInt64Atomics shaderSharedInt64Atomics"
    ),
    _Part(
        "KHR_shader_subgroup_extended_types", 2, "ShaderSubgroupExtendedTypesFeatures", "shaderSubgroupExtendedTypes"
    ),
    _Part("KHR_vulkan_memory_model", 2, "VulkanMemoryModelFeatures", "vulkanMemoryModel vulkanMemoryModelDeviceScope"),
    _Part("EXT_subgroup_size_control", 3, "SubgroupSizeControlFeatures", "subgroupSizeControl computeFullSubgroups"),
    _Part("KHR_shader_integer_dot_product", 3, "ShaderIntegerDotProductFeatures", "shaderIntegerDotProduct"),
    _Part("KHR_cooperative_matrix", None, "CooperativeMatrixFeaturesKHR", "cooperativeMatrix"),
    _Part(
        "EXT_shader_atomic_float",
        None,
        "ShaderAtomicFloatFeaturesEXT",
        "shaderBufferFloat32AtomicAdd shaderBufferFloat64AtomicAdd",
    ),
]
_CORE_FEATURES = ("shaderInt16", "shaderInt64", "shaderFloat64")
_FLOAT_CONTROLS = _Part("KHR_shader_float_controls", 2, "FloatControlsProperties", "")


def _extensions(function: Any, *arguments: Any) -> set[str]:
    found = listed(function, "ExtensionProperties", *arguments, NULL)
    return {ffi.string(each.extensionName).decode() for each in found}


def _structure(name: str, **fields: Any) -> Any:
    return getattr(vk, f"VkPhysicalDevice{name}")(**fields)


class Adapter:
    """A physical device. `minor` is that of the Vulkan version which it is used at."""

    def __init__(self, instance: Handle, handle: Handle) -> None:
        self.instance, self.handle = instance, handle
        self.properties = filled(lib.vkGetPhysicalDeviceProperties, _structure("Properties"), handle)
        self.name: str = ffi.string(self.properties.deviceName).decode(errors="replace")
        self.minor: int = min(self.properties.apiVersion >> 12 & 0x3FF, _NEWEST_MINOR)
        families = listed(lib.vkGetPhysicalDeviceQueueFamilyProperties, "QueueFamilyProperties", handle)
        self.families = [i for i, family in enumerate(families) if family.queueFlags & vk.VK_QUEUE_COMPUTE_BIT]

    @cached_property
    def _offered(self) -> set[str]:
        return _extensions(lib.vkEnumerateDeviceExtensionProperties, self.handle)

    def _is_core(self, part: _Part) -> bool:
        return part.core_since is not None and part.core_since <= self.minor

    @cached_property
    def _parts(self) -> list[_Part]:
        return [p for p in (*_PARTS, _FLOAT_CONTROLS) if self._is_core(p) or f"VK_{p.extension}" in self._offered]

    def query(self, name: str) -> Any:
        """The structure `VkPhysicalDeviceName`, of properties or of features."""
        kind, found = "Features2" if "Features" in name else "Properties2", _structure(name)
        filled(getattr(lib, f"vkGetPhysicalDevice{kind}"), _structure(kind, pNext=found), self.handle)
        return found

    @cached_property
    def features(self) -> frozenset[str]:
        """Those that `connect` enables, and the float controls that the device has."""
        core = filled(lib.vkGetPhysicalDeviceFeatures, _structure("Features"), self.handle)
        found = {name for name in _CORE_FEATURES if getattr(core, name)}
        for part in self._parts:
            answer = self.query(part.structure)
            names = part.features.split() or [name for name in dir(answer) if name.startswith("shader")]
            found.update(name for name in names if getattr(answer, name))
        return frozenset(found)

    @property
    def compute_units(self) -> int:
        """Only two vendors' extensions tell; for the others it is what is usual for the kind of device."""
        if "VK_NV_shader_sm_builtins" in self._offered:
            return int(self.query("ShaderSMBuiltinsPropertiesNV").shaderSMCount)
        if "VK_AMD_shader_core_properties" in self._offered:
            core = self.query("ShaderCorePropertiesAMD")
            return int(core.shaderEngineCount * core.shaderArraysPerEngineCount * core.computeUnitsPerShaderArray)
        return 32 if self.properties.deviceType == vk.VK_PHYSICAL_DEVICE_TYPE_DISCRETE_GPU else 8

    def matrix_shapes(self) -> Any:
        """The array of `VkCooperativeMatrixPropertiesKHR`, if `features` has `cooperativeMatrix`."""
        name = "vkGetPhysicalDeviceCooperativeMatrixPropertiesKHR"
        function = ffi.cast(f"PFN_{name}", lib.vkGetInstanceProcAddr(self.instance, name.encode()))
        tag = vk.VK_STRUCTURE_TYPE_COOPERATIVE_MATRIX_PROPERTIES_KHR
        return listed(function, "CooperativeMatrixPropertiesKHR", self.handle, tag=tag)

    def connect(self) -> Handle:
        """A new logical device, with one queue of the first of `families`."""
        chain = None
        for part in self._parts:
            if wanted := dict.fromkeys(self.features.intersection(part.features.split()), 1):
                chain = _structure(part.structure, pNext=chain, **wanted)
        extensions = {f"VK_{part.extension}" for part in self._parts if not self._is_core(part)}
        queue = vk.VkDeviceQueueCreateInfo(queueFamilyIndex=self.families[0], queueCount=1, pQueuePriorities=[1.0])
        info = vk.VkDeviceCreateInfo(
            pNext=chain,
            queueCreateInfoCount=1,
            pQueueCreateInfos=pointer(queue),
            ppEnabledExtensionNames=sorted(extensions | self._offered & {_SUBSET}),
            pEnabledFeatures=_structure("Features", **dict.fromkeys(self.features.intersection(_CORE_FEATURES), 1)),
        )
        return create("Device", f"open {self.name}", self.handle, info)


@cache
def adapters() -> list[Adapter]:
    """Those that can run kernels, the most capable kind first."""
    subsets = _SHOW_SUBSETS in _extensions(lib.vkEnumerateInstanceExtensionProperties)
    info = vk.VkInstanceCreateInfo(
        flags=vk.VK_INSTANCE_CREATE_ENUMERATE_PORTABILITY_BIT_KHR * subsets,
        pApplicationInfo=vk.VkApplicationInfo(pEngineName="tierce", apiVersion=vk.VK_MAKE_VERSION(1, _NEWEST_MINOR, 0)),
        ppEnabledExtensionNames=[_SHOW_SUBSETS] * subsets,
    )
    instance = create("Instance", "start Vulkan", info)
    found = [Adapter(instance, handle) for handle in listed(lib.vkEnumeratePhysicalDevices, "PhysicalDevice", instance)]
    usable = (adapter for adapter in found if adapter.minor >= 1 and adapter.families)
    return sorted(usable, key=lambda adapter: _PREFERENCE.index(adapter.properties.deviceType))
