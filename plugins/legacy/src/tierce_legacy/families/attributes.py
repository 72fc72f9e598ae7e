"""Attributes that changed their name or their encoding, which mostly shows in the generic form."""

from __future__ import annotations

from tierce import ir
from tierce.ir import Attribute, Operation
from tierce_legacy.encodings import SEGMENTS, UNTYPED_EXTREMA, integer, integers, static_sizes, typed_extremum
from tierce_legacy.evidence import Change
from tierce_legacy.syntax.spirv import entry_point_abi
from tierce_legacy.upgrader import EVERY_OP, Upgrader, upgrade

# The ops; the old key; today's, or None if it has gone; and when.
_KEYS = [
    (EVERY_OP, "operand_segment_sizes", SEGMENTS, 2023_09),
    (EVERY_OP, "result_segment_sizes", "resultSegmentSizes", 2023_09),
    (EVERY_OP, "bufferization.escape", None, 2023_10),
    (EVERY_OP, "spv.target_env", "spirv.target_env", 2022_10),
    (EVERY_OP, "spv.entry_point_abi", "spirv.entry_point_abi", 2022_10),
    ("func.func gpu.func llvm.func", "type", "function_type", 2022_04),
    ("affine.for", "lower_bound", "lowerBoundMap", 2023_11),
    ("affine.for", "upper_bound", "upperBoundMap", 2023_11),
    ("vector.extract vector.insert", "position", "static_position", 2023_10),
    ("vector.transpose", "transp", "permutation", 2023_12),
    ("tensor.pad", "packing", "nofold", 2021_11),
]
_RENAMED = {(name, old): (new, gone) for names, old, new, gone in _KEYS for name in names.split()}

# Lists of integers that became `array<...>`: the ops' dialects, the keys, and when.
_ARRAYS = [
    ("memref tensor", "static_offsets static_sizes static_strides static_low static_high", 2022_12),
    ("linalg", "static_inner_tiles inner_dims_pos outer_dims_perm", 2022_12),
    ("vector", "static_position permutation", 2023_12),
    ("vector", "mask mask_dim_sizes reduction_dims", 2024_09),
]
_ARRAY_SINCE = {
    (dialect, key): gone for dialects, keys, gone in _ARRAYS for dialect in dialects.split() for key in keys.split()
}
_MINUS_ONE_WAS_DYNAMIC = ("static_sizes", "static_low", "static_high", "static_inner_tiles")
_SEGMENT_KEYS = (SEGMENTS, "resultSegmentSizes", "case_operand_segments")

# Strings that became cases of an enumeration.
_ENUMERATIONS = {
    ("gpu", "dimension"): 2022_02,
    ("gpu", "mode"): 2022_02,
    ("gpu", "op"): 2022_02,
    ("vector", "kind"): 2022_03,
    ("vector", "iterator_types"): 2022_10,
    ("linalg", "iterator_types"): 2022_12,
}

_ATOMIC_KINDS = (
    "addf", "addi", "assign", "maximumf", "maxs", "maxu", "minimumf", "mins", "minu", "mulf", "muli", "ori", "andi",
    "maxnumf", "minnumf",
)  # fmt: skip
"""In the order of their numbers, until 2025."""


@upgrade(EVERY_OP)
def _attributes(op: Operation, upgrader: Upgrader) -> None:
    attributes = op.attributes
    attributes.pop("linalg.memoized_indexing_maps", None)
    for key, value in list(attributes.items()):
        if renamed := _RENAMED.get((op.name, key)) or _RENAMED.get((EVERY_OP, key)):
            new, gone = renamed
            if new in attributes:
                continue
            upgrader.note(Change(f"the attribute '{key}'", gone))
            del attributes[key]
            if new is None:
                continue
            key = new
        attributes[key] = _encoded(op, key, value, upgrader)


def _encoded(op: Operation, key: str, value: Attribute, upgrader: Upgrader) -> Attribute:
    """The value of an attribute as it is encoded today."""
    dialect = op.name.partition(".")[0]
    if key == "spirv.entry_point_abi" and isinstance(value, ir.DictionaryAttr) and upgrader.evidence.predates(2022_10):
        return entry_point_abi(dict(value.entries)["local_size"])
    if key in _SEGMENT_KEYS and isinstance(value, ir.DenseElementsAttr):
        upgrader.note(Change("segment sizes written as 'dense<...>'", 2022_09))
        return ir.DenseArrayAttr(ir.i32, integers(value))
    if isinstance(value, ir.ArrayAttr) and (dialect, key) in _ARRAY_SINCE:
        upgrader.note(Change(f"'{key}' written as a list", _ARRAY_SINCE[dialect, key]))
        return ir.DenseArrayAttr(ir.i64, static_sizes(value) if key in _MINUS_ONE_WAS_DYNAMIC else integers(value))
    return _enumerated(op, key, value, upgrader) if (dialect, key) in _ENUMERATIONS else value


def _enumerated(op: Operation, key: str, value: Attribute, upgrader: Upgrader) -> Attribute:
    """The cases that a string, or a list of strings, names. Anything else is left for the verifier to refuse."""
    field = next((field for field in op.definition.attributes.values() if field.key == key), None)
    items = value.values if isinstance(value, ir.ArrayAttr) else (value,)
    words = [item.value for item in items if isinstance(item, ir.StringAttr)]
    if field is None or not words or len(words) != len(items):
        return value
    if words[0] in UNTYPED_EXTREMA:  # the parser leaves these as strings, and has noted them
        words = [typed_extremum(words[0], op.operands[0].type)]
    else:
        upgrader.note(Change(f"'{key}' as a string", _ENUMERATIONS[op.name.partition(".")[0], key]))
    words = ["reduction" if word == "window" else word for word in words]
    cases = ["parallel", "reduction"] if key == "iterator_types" else list(getattr(field.kind, "cases", ()))
    if any(word not in cases for word in words):
        return value
    return field.kind.wrap(words if isinstance(value, ir.ArrayAttr) else words[0])


@upgrade("memref.atomic_rmw affine.parallel")
def _atomic_kinds(op: Operation, upgrader: Upgrader) -> None:
    if not (upgrader.is_generic(op) and upgrader.evidence.predates(2025_08)):
        return
    kind = upgrader.parser.op_class("memref.atomic_rmw").definition.attributes["kind"].kind
    if "kind" in op.attributes:
        op.attributes["kind"] = kind.wrap(_ATOMIC_KINDS[integer(op.attributes["kind"])])
    if "reductions" in op.attributes:
        numbers = integers(op.attributes["reductions"])
        op.attributes["reductions"] = ir.ArrayAttr(tuple(kind.wrap(_ATOMIC_KINDS[number]) for number in numbers))
