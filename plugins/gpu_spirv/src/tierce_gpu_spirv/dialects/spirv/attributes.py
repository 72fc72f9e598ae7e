"""The attributes that describe a target, and how an entry point meets its host."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from functools import cache
from typing import Any, Self

from tierce import ir
from tierce.diagnostics import Error
from tierce.dialect import Parser
from tierce.ir.attributes import quote
from tierce_gpu_spirv.dialects.spirv.base import dialect
from tierce_gpu_spirv.dialects.spirv.enums import LinkageType, Scope, StorageClass
from tierce_gpu_spirv.dialects.spirv.grammar import TABLES

TARGET_ENV, ENTRY_POINT_ABI, INTERFACE_VAR_ABI = "spirv.target_env", "spirv.entry_point_abi", "spirv.interface_var_abi"

_VERSIONS = [f"v1.{minor}" for minor in range(7)]
_CLIENTS = ("Metal", "OpenCL", "Vulkan", "WebGPU", "Unknown")
_DEVICE_TYPES = ("Other", "IntegratedGPU", "DiscreteGPU", "CPU", "Unknown")
_VENDORS = ("AMD", "Apple", "ARM", "Broadcom", "Imagination", "Intel", "NVIDIA", "Qualcomm", "SwiftShader", "Unknown")


def _named(parser: Parser, readers: Mapping[str, Callable[[], Any]]) -> dict[str, Any]:
    """`<name = value, ...>`, in any order."""
    found: dict[str, Any] = {}

    def entry() -> None:
        name = parser.closing(parser.one_of([name for name in readers if name not in found]), "=")
        found[name] = readers[name]()

    parser.delimited("<", ">", entry)
    return found


def _spell_named(name: str, entries: Mapping[str, Any]) -> str:
    def spell(value: Any) -> str:
        return str(list(value) if isinstance(value, tuple) else value)

    listed = ", ".join(f"{key} = {spell(value)}" for key, value in entries.items() if value is not None)
    return f"#spirv.{name}<{listed}>"


def _integers(parser: Parser) -> tuple[int, ...]:
    def number() -> int:
        value = parser.integer()
        if parser.accept(":"):
            parser.type()
        return value

    return tuple(parser.delimited("[", "]", number))


@cache
def _with_implied(capabilities: tuple[str, ...]) -> frozenset[str]:
    entries = [TABLES["Capability"][name] for name in capabilities]
    return frozenset(entry.name for entry in entries).union(*(_with_implied(entry.capabilities) for entry in entries))


@dialect.attribute("vce")
@ir.interned
class VerCapExt(ir.Attribute):
    """The version 1.`minor`, with capabilities and extensions."""

    minor: int
    capabilities: tuple[str, ...]
    extensions: tuple[str, ...] = ()

    def check(self) -> None:
        if unknown := set(self.capabilities) - TABLES["Capability"].keys():
            raise Error(f"unknown capability: {min(unknown)}")
        if unknown := {name for name in self.extensions if not name.startswith("SPV_")}:
            raise Error(f"unknown extension: {min(unknown)}")

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        parser.expect("<")
        minor = _VERSIONS.index(parser.closing(parser.one_of(_VERSIONS), ","))
        capabilities = parser.closing(parser.delimited("[", "]", parser.keyword), ",")
        return cls(minor, tuple(capabilities), tuple(parser.closing(parser.delimited("[", "]", parser.keyword), ">")))

    def spell(self, show: ir.Show) -> str:
        return f"#spirv.vce<v1.{self.minor}, [{', '.join(self.capabilities)}], [{', '.join(self.extensions)}]>"


@dialect.attribute("resource_limits")
@ir.interned
class ResourceLimits(ir.Attribute):
    """The defaults are the least that Vulkan guarantees."""

    max_compute_shared_memory_size: int = 16384
    max_compute_workgroup_invocations: int = 128
    max_compute_workgroup_size: tuple[int, ...] = (128, 128, 64)
    subgroup_size: int = 32
    min_subgroup_size: int | None = None
    max_subgroup_size: int | None = None
    cooperative_matrix_properties_khr: ir.Attribute | None = None

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        readers: dict[str, Callable[[], Any]] = dict.fromkeys(cls.__match_args__, parser.integer)
        readers["max_compute_workgroup_size"] = lambda: _integers(parser)
        readers["cooperative_matrix_properties_khr"] = parser.attribute
        return cls(**_named(parser, readers))

    def spell(self, show: ir.Show) -> str:
        rows = zip(self.__match_args__, self.parameters(), ResourceLimits().parameters(), strict=True)
        changed = {name: value for name, value, default in rows if value != default}
        if sizes := changed.get("max_compute_workgroup_size"):
            changed["max_compute_workgroup_size"] = f"[{', '.join(f'{size} : i32' for size in sizes)}]"
        return _spell_named("resource_limits", changed)


@dialect.attribute("coop_matrix_props_khr")
@ir.interned
class CooperativeMatrixProperties(ir.Attribute):
    """One shape of matrix multiplication that a device has."""

    m_size: int
    n_size: int
    k_size: int
    a_type: ir.Type
    b_type: ir.Type
    c_type: ir.Type
    result_type: ir.Type
    acc_sat: ir.Attribute
    scope: ir.Attribute

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        readers = [*[parser.integer] * 3, *[parser.type] * 4, parser.attribute, lambda: Scope.parse(parser)]
        found = _named(parser, dict(zip(cls.__match_args__, readers, strict=True)))
        if len(found) != len(readers):
            raise Error(f"expected all of {', '.join(cls.__match_args__)}")
        return cls(**found)

    def spell(self, show: ir.Show) -> str:
        entries = dict(zip(self.__match_args__, self.parameters(), strict=True))
        return _spell_named("coop_matrix_props_khr", entries | {"scope": Scope.spell(self.scope, show)})


@dialect.attribute("target_env")
@ir.interned
class TargetEnv(ir.Attribute):
    """All that a target allows."""

    triple: VerCapExt
    limits: ResourceLimits = ResourceLimits()
    client: str = "Unknown"
    vendor: str = "Unknown"
    device_type: str = "Unknown"
    device_id: int | None = None

    def check(self) -> None:
        choices = (self.client, _CLIENTS), (self.vendor, _VENDORS), (self.device_type, _DEVICE_TYPES)
        for name, known in choices:
            if name not in known:
                raise Error(f"'{name}' is not one of {', '.join(known)}")

    def has(self, capability: str) -> bool:
        """Whether the capability is listed, or implied by one that is."""
        return capability in _with_implied(self.triple.capabilities)

    @property
    def is_kernel(self) -> bool:
        """Whether it is of OpenCL's flavour, not Vulkan's."""
        return self.has("Kernel") and not self.has("Shader")

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        parser.expect("<")
        triple, named = parser.closing(parser.attribute(), ","), dict[str, Any]()
        if parser.accept("api"):
            parser.expect("=")
            named["client"] = parser.closing(parser.one_of(_CLIENTS), ",")
        if not parser.token.startswith("#"):
            named["vendor"] = parser.one_of(_VENDORS)
            if parser.accept(":"):
                named["device_type"] = parser.one_of(_DEVICE_TYPES)
                named["device_id"] = parser.integer() if parser.accept(":") else None
            parser.expect(",")
        limits = parser.closing(parser.attribute(), ">")
        if not isinstance(triple, VerCapExt) or not isinstance(limits, ResourceLimits):
            raise Error("a target environment needs a #spirv.vce and a #spirv.resource_limits")
        return cls(triple, limits, **named)

    def spell(self, show: ir.Show) -> str:
        parts = [show(self.triple)]
        if self.client != "Unknown":
            parts.append(f"api={self.client}")
        device = [self.vendor, self.device_type, *([] if self.device_id is None else [str(self.device_id)])]
        while device and device[-1] == "Unknown":
            device.pop()
        if device:
            parts.append(":".join(device))
        return f"#spirv.target_env<{', '.join(parts)}, {show(self.limits)}>"


@dialect.attribute("entry_point_abi")
@ir.interned
class EntryPointABI(ir.Attribute):
    workgroup_size: tuple[int, ...] | None = None
    subgroup_size: int | None = None
    target_width: int | None = None

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        readers: dict[str, Callable[[], Any]] = dict.fromkeys(cls.__match_args__, parser.integer)
        return cls(**_named(parser, readers | {"workgroup_size": lambda: _integers(parser)}))

    def spell(self, show: ir.Show) -> str:
        return _spell_named("entry_point_abi", dict(zip(self.__match_args__, self.parameters(), strict=True)))


@dialect.attribute("interface_var_abi")
@ir.interned
class InterfaceVarABI(ir.Attribute):
    """Where an entry point's argument is bound. A scalar also has a storage class."""

    descriptor_set: int
    binding: int
    storage_class: str | None = None

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        parser.expect("<", "(")
        numbers = parser.closing(parser.integer(), ","), parser.closing(parser.integer(), ")")
        return parser.closing(cls(*numbers, parser.one_of(StorageClass.cases) if parser.accept(",") else None), ">")

    def spell(self, show: ir.Show) -> str:
        storage = f", {self.storage_class}" if self.storage_class else ""
        return f"#spirv.interface_var_abi<({self.descriptor_set}, {self.binding}){storage}>"


@dialect.attribute("linkage_attributes")
@ir.interned
class Linkage(ir.Attribute):
    linkage_name: str
    linkage_type: str

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        readers = {"linkage_name": parser.string, "linkage_type": lambda: LinkageType.unwrap(LinkageType.parse(parser))}
        if len(found := _named(parser, readers)) != len(readers):
            raise Error("expected a linkage_name and a linkage_type")
        return cls(**found)

    def spell(self, show: ir.Show) -> str:
        entries = {"linkage_name": quote(self.linkage_name), "linkage_type": f"<{self.linkage_type}>"}
        return _spell_named("linkage_attributes", entries)
