"""`spirv-update-vce`: works out the least version, capabilities and extensions that a module needs of its target."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from tierce import ir
from tierce.diagnostics import Error
from tierce.dialect import EnumAttr
from tierce_gpu_spirv.dialects import spirv
from tierce_gpu_spirv.dialects.spirv.enums import SECTIONS
from tierce_gpu_spirv.dialects.spirv.grammar import NEVER, TABLES, Entry, instruction
from tierce_gpu_spirv.environments import target_of

_NARROW_STORAGE = {
    "StorageBuffer": "StorageBuffer{}BitAccess",
    "PushConstant": "StoragePushConstant{}",
    "Uniform": "UniformAndStorageBuffer{}BitAccess",
}


def _capability(*choices: str) -> Entry:
    return Entry(choices[0], 0, 0, choices)


def _of_type(type: Any, storage: str = "") -> Iterator[Entry]:
    if isinstance(type, ir.IntegerType | ir.FloatType):
        if type.width in (8, 16) and storage in _NARROW_STORAGE:
            yield _capability(_NARROW_STORAGE[storage].format(type.width))
        elif type is ir.bf16:
            yield _capability("BFloat16TypeKHR")
        elif type.width not in (1, 32):
            yield _capability(f"{'Int' if isinstance(type, ir.IntegerType) else 'Float'}{type.width}")
    elif isinstance(type, spirv.PointerType):
        yield TABLES["StorageClass"][type.storage_class]
        yield from _of_type(type.pointee, type.storage_class)
    elif isinstance(type, spirv.StructType):
        yield from (entry for member in type.members for entry in _of_type(member.type, storage))
    elif hasattr(type, "element"):
        if isinstance(type, spirv.CooperativeMatrixType | spirv.MatrixType):
            yield _capability("Matrix" if isinstance(type, spirv.MatrixType) else "CooperativeMatrixKHR")
        elif isinstance(type, ir.VectorType) and type.size > 4:
            yield _capability("Vector16")
        yield from _of_type(type.element, storage)


def _of_op(op: Any) -> Iterator[Entry]:
    if found := instruction(op.name):
        yield found[1]
    if op.name.startswith("spirv.EXT.AtomicFAdd"):
        yield _capability(f"AtomicFloat{op.result.type.width}AddEXT")
    elif op.name.startswith("spirv.Atomic") and op.result.type.width == 64:
        yield _capability("Int64Atomics")
    if getattr(op, "group_operation", None) == "ClusteredReduce":
        yield _capability("GroupNonUniformClustered")
    if getattr(op, "memory_scope", None) == "Device" and op.enclosing(spirv.Module).memory_model == "Vulkan":
        yield _capability("VulkanMemoryModelDeviceScope")
    if getattr(op, "linkage_attributes", None):
        yield _capability("Linkage")
    if isinstance(op, spirv.GlobalVariable) and op.built_in in TABLES["BuiltIn"]:
        yield TABLES["BuiltIn"][op.built_in or ""]
    for attribute in op.attributes.values():
        if isinstance(attribute, EnumAttr) and attribute.enumeration in SECTIONS:
            table, value = TABLES[SECTIONS[attribute.enumeration]], attribute.value
            yield from (table[case] for case in ([value] if isinstance(value, str) else sorted(value)))


def _types_of(op: ir.Operation) -> Iterator[ir.Type]:
    yield from (value.type for value in (*op.operands, *op.results))
    if isinstance(op, spirv.Func):
        yield from op.signature.inputs
    elif isinstance(op, spirv.GlobalVariable | spirv.SpecConstant):
        yield op.type


class _Needs:
    """What has been asked of a target so far. Dictionaries stand for ordered sets."""

    def __init__(self, target: spirv.TargetEnv) -> None:
        self.target, self.minor = target, 0
        self.capabilities: dict[str, None] = {}
        self.extensions: dict[str, None] = {}
        self.met: set[object] = set()

    def require(self, op: ir.Operation, entry: Entry, reason: str = "") -> None:
        if entry in self.met:
            return
        self.met.add(entry)
        self._require_version(op, entry, reason)
        if entry.capabilities:
            choices = (TABLES["Capability"][name] for name in entry.capabilities)
            if (chosen := next((each for each in choices if self.target.has(each.name)), None)) is None:
                raise _lacks(op, f"the capability {' or '.join(entry.capabilities)}{reason}")
            self.capabilities[chosen.name] = None
            self._require_version(op, chosen, reason)

    def require_type(self, op: ir.Operation, type: ir.Type) -> None:
        if type not in self.met:
            self.met.add(type)
            for entry in _of_type(type):
                self.require(op, entry, f" for the type '{type}'")

    def _require_version(self, op: ir.Operation, entry: Entry, reason: str) -> None:
        """Or else an extension that stands in for it."""
        if entry.minor <= self.target.triple.minor:
            self.minor = max(self.minor, entry.minor)
        elif listed := [name for name in entry.extensions if name in self.target.triple.extensions]:
            self.extensions[listed[0]] = None
        elif entry.extensions or entry.minor != NEVER:
            versions = [] if entry.minor == NEVER else [f"SPIR-V 1.{entry.minor}"]
            raise _lacks(op, " or ".join([*versions, *entry.extensions]) + reason)


def _lacks(op: ir.Operation, what: str) -> Error:
    return op.error(f"needs {what}, which the target environment lacks")


def update_vce(op: ir.Operation) -> None:
    """What the module's `spirv.target_env` does not allow is an error."""
    for module in op.walk(spirv.Module):
        if (target := target_of(module)) is None:
            raise module.error(f"has no '{spirv.TARGET_ENV}' attribute on it or round it")
        needs = _Needs(target)
        # Constants and variables lie far from their cause, so other ops get the blame first.
        for each in sorted(module.walk(), key=lambda each: isinstance(each, spirv.Constant | spirv.GlobalVariable)):
            for entry in _of_op(each):
                needs.require(each, entry)
            for type in _types_of(each):
                needs.require_type(each, type)
        module.vce_triple = spirv.VerCapExt(needs.minor, tuple(needs.capabilities), tuple(needs.extensions))
