"""LLVM IR's spelling of what qualifies functions, arguments and instructions."""

from __future__ import annotations

from functools import cache
from typing import Any

from tierce.ir import ArrayAttr, Attribute, DictionaryAttr, IntegerAttr, Operation, StringAttr, TypeAttr, unit
from tierce.ir.attributes import quote
from tierce_llvm.dialects import llvm
from tierce_llvm.export.spelling import spell_type

_INSTRUCTION_FLAGS = {
    "isExact": "exact",
    "isDisjoint": "disjoint",
    "nonNeg": "nneg",
    "fastmathFlags": "",
    "overflowFlags": "",
}
_FUNCTION_FLAGS = {
    "convergent": "convergent",
    "no_inline": "noinline",
    "always_inline": "alwaysinline",
    "inline_hint": "inlinehint",
    "no_unwind": "nounwind",
    "will_return": "willreturn",
    "optimize_none": "optnone",
}
_FUNCTION_STRINGS = ("target_cpu", "tune_cpu", "prefer_vector_width", "denormal_fp_math", "denormal_fp_math_f32")
_FUNCTION_KEYWORDS = frozenset([
    "builtin", "cold", "hot", "minsize", "mustprogress", "naked", "nobuiltin", "nocallback", "noduplicate", "nofree",
    "noimplicitfloat", "nomerge", "nonlazybind", "norecurse", "noredzone", "noreturn", "nosync", "optsize",
    "returns_twice", "speculatable", "ssp", "sspreq", "sspstrong", "strictfp", "uwtable", "alignstack", "readnone",
    "readonly", "writeonly", "argmemonly",
]).union(_FUNCTION_FLAGS.values())  # fmt: skip
_ARGUMENT_FLAGS = frozenset([
    "noalias", "nocapture", "nofree", "nonnull", "noundef", "readonly", "readnone", "writeonly", "returned", "signext",
    "zeroext", "inreg", "nest", "immarg", "writable", "dead_on_unwind",
])  # fmt: skip
_ARGUMENT_NUMBERS = ("dereferenceable", "dereferenceable_or_null", "alignstack")
_ARGUMENT_TYPES = ("byval", "byref", "sret", "inalloca", "preallocated", "elementtype")
_MEMORY_PLACES = {"argMem": "argmem", "inaccessibleMem": "inaccessiblemem", "errnoMem": "errnomem"}
_TARGET_PLACES = {"targetMem0": "target_mem0", "targetMem1": "target_mem1"}
_CONVENTIONS = {
    "cc_10": "cc 10",
    "cc_11": "cc 11",
    "aarch64_vectorcallcc": "aarch64_vector_pcs",
    "aarch64_sve_vectorcallcc": "aarch64_sve_vector_pcs",
}


@cache
def _spell_flag(key: str, value: Any) -> str:
    kind = {"fastmathFlags": llvm.FastMath, "overflowFlags": llvm.Overflow}.get(key)
    return "".join(f"{word} " for word in (sorted(kind.unwrap(value)) if kind else [_INSTRUCTION_FLAGS[key]]))


def flags(op: Operation) -> str:
    """The overflow, exactness and fast-math flags, each with a space after it."""
    text = ""
    for key, value in op.attributes.items():
        if key in _INSTRUCTION_FLAGS and key in op.definition.property_keys:
            text += _spell_flag(key, value)
    return text


def calling_convention(name: str) -> str:
    """With a space after it, unless it is the default."""
    if name == "ccc":
        return ""
    if name.startswith(("ptx_", "spir_", "amdgpu_")):
        return f"{name.removesuffix('cc')} "
    return f"{_CONVENTIONS.get(name, name)} "


def argument_attributes(listed: Attribute | None, position: int) -> str:
    """What `arg_attrs` or `res_attrs` says of one value, each word with a space after it."""
    entry = listed.values[position] if isinstance(listed, ArrayAttr) and position < len(listed.values) else None
    words = []
    for key, value in entry.entries if isinstance(entry, DictionaryAttr) else ():
        name = key.removeprefix("llvm.")
        if name in _ARGUMENT_FLAGS and value is unit:
            words.append("captures(none)" if name == "nocapture" else name)
        elif key == "nvvm.grid_constant":
            words.append(quote(key))
        elif name == "align" and isinstance(value, IntegerAttr):
            words.append(f"align {value.value}")
        elif name in _ARGUMENT_NUMBERS and isinstance(value, IntegerAttr):
            words.append(f"{name}({value.value})")
        elif name == "range" and isinstance(value, llvm.ConstantRange):
            words.append(f"range({value.type} {value.lower}, {value.upper})")
        elif name in _ARGUMENT_TYPES and isinstance(value, TypeAttr):
            words.append(f"{name}({spell_type(value.value)})")
    return "".join(f"{word} " for word in words)


def _passthrough(op: Operation, entry: Attribute) -> str:
    parts = entry.values if isinstance(entry, ArrayAttr) else (entry,)
    texts = [part.value for part in parts if isinstance(part, StringAttr)]
    if len(texts) != len(parts) or len(texts) not in (1, 2):
        raise op.error(f"can pass through a string or a pair of strings, but not {entry}")
    if texts[0] not in _FUNCTION_KEYWORDS:
        return "=".join(map(quote, texts))
    if len(texts) == 2 and not (texts[1].isascii() and texts[1].isdigit()):
        raise op.error(f"LLVM attribute '{texts[0]}' does not take the value '{texts[1]}'")
    return f"{texts[0]}({texts[1]})" if len(texts) == 2 else texts[0]


def _memory_effects(effects: llvm.Record) -> str:
    """Only LLVM 22 knows the targets' own places, so they are named only where they differ from the rest."""
    other = effects.get("other") or "readwrite"
    places = _MEMORY_PLACES | {key: place for key, place in _TARGET_PLACES.items() if effects.get(key) != other}
    listed = "".join(f", {place}: {effects.get(key)}" for key, place in places.items() if effects.get(key))
    return f"memory({other}{listed})"


def function_attributes(op: Operation) -> str:
    """Those of a function or a call, each with a space before it."""
    attributes = op.attributes
    words = [word for key, word in _FUNCTION_FLAGS.items() if key in attributes]
    for key in _FUNCTION_STRINGS:
        if isinstance(value := attributes.get(key), StringAttr):
            words.append(f'"{key.replace("_", "-")}"={quote(value.value)}')
    if isinstance(features := attributes.get("target_features"), llvm.TargetFeatures):
        words.append(f'"target-features"={quote(",".join(features.features))}')
    if isinstance(effects := attributes.get("memory_effects"), llvm.MemoryEffects):
        words.append(_memory_effects(effects))
    if isinstance(passed := attributes.get("passthrough"), ArrayAttr):
        words += [_passthrough(op, entry) for entry in passed.values]
    return "".join(f" {word}" for word in words)
