"""What the writer and the reader agree on: constants of the format, and how strings and numbers lie in words."""

import struct
from collections.abc import Sequence

from tierce import ir
from tierce_gpu_spirv.dialects.spirv.enums import snake_case
from tierce_gpu_spirv.dialects.spirv.grammar import NAMES

MAGIC = 0x07230203
HEADER_WORDS = 5
INSTRUCTION_SETS = {"GL": "GLSL.std.450", "CL": "OpenCL.std"}
DECORATIONS = {snake_case(name): name for name in NAMES["Decoration"].values()}
"""By the name of the attribute that stands for each."""


def encode_string(text: str) -> list[int]:
    data = text.encode(errors="surrogateescape")
    return list(struct.unpack(f"<{len(data) // 4 + 1}I", data + bytes(4 - len(data) % 4)))


def decode_string(words: Sequence[int]) -> tuple[str, Sequence[int]]:
    """The string that the words start with, and the words after it."""
    data = struct.pack(f"<{len(words)}I", *words)
    end = data.index(0)
    return data[:end].decode(errors="replace"), words[end // 4 + 1 :]


def encode_number(value: ir.IntegerAttr | ir.FloatAttr) -> list[int]:
    """The low word first. Only a signed integer's sign fills the rest of its word."""
    bits, width = value.bits if isinstance(value, ir.FloatAttr) else value.value, ir.bit_width(value.type)
    if getattr(value.type, "signedness", "") != "s":
        bits &= (1 << width) - 1
    return [bits, bits >> 32] if width == 64 else [bits]


def decode_number(words: Sequence[int], type: ir.IntegerType | ir.FloatType) -> ir.IntegerAttr | ir.FloatAttr:
    bits = sum(word << 32 * position for position, word in enumerate(words)) & (1 << type.width) - 1
    return ir.FloatAttr(bits, type) if isinstance(type, ir.FloatType) else ir.IntegerAttr.of(bits, type)
