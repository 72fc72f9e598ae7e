"""When each of a plan's intermediates is in use in; its offset in the one workspace that they share out."""

from __future__ import annotations

from collections.abc import Container, Sequence
from typing import NamedTuple

from tierce_cuda.runtime.card.device import Block
from tierce_cuda.runtime.plans.recording import Step

_GRAIN = 512


class Lifetime(NamedTuple):
    """The numbers of the first and the last step that need a block."""

    first: int
    last: int


class _Slot(NamedTuple):
    start: int
    end: int
    last_step: int


def lifetimes(steps: Sequence[Step], filled: Container[Block], kept: Container[Block]) -> dict[Block, Lifetime]:
    """Of all the steps' buffers. The `filled` ones get their contents before them, and the `kept` are read after."""
    found: dict[Block, Lifetime] = {}
    for number, step in enumerate(steps):
        for block in step.dispatch.buffers:
            first = found[block].first if block in found else number
            found[block] = Lifetime(0 if block in filled else first, len(steps) if block in kept else number)
    return found


def pack(blocks: dict[Block, Lifetime]) -> tuple[dict[Block, int], int]:
    """Offsets at which blocks that are in use together do not overlap, and the size that they take."""
    offsets, total, live = dict[Block, int](), 0, list[_Slot]()
    for block in sorted(blocks, key=lambda block: (blocks[block].first, -block.size)):
        live = sorted(slot for slot in live if slot.last_step >= blocks[block].first)
        size, offset = block.size + -block.size % _GRAIN, 0
        for slot in live:
            if slot.start - offset >= size:
                break
            offset = slot.end
        live.append(_Slot(offset, offset + size, blocks[block].last))
        offsets[block], total = offset, max(total, offset + size)
    return offsets, total
