"""Decides whether a text is old, from the dates at which its spellings came and went.

A month is written 2021_10. An old spelling is refuted by any spelling that arrived once it had gone, since no MLIR
ever read both: that is how a prefix forgotten in today's text differs from the text of 2020.
"""

from __future__ import annotations

from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

from tierce.diagnostics import Error, Location

# A name that ends in a dot stands for a whole dialect. A spelling that replaced another has the month in which that
# one went; any other errs on the early side.
_ARRIVALS = {
    2020_01: "affine_map affine_set",
    2020_05: "scf.",
    2020_11: "private tensor.",
    2021_02: "math.",
    2021_03: "memref. in_bounds",
    2021_06: "tensor.extract_slice tensor.insert_slice",
    2021_10: "arith.",
    2021_11: "bufferization.",
    2021_12: "tensor.expand_shape tensor.collapse_shape",
    2022_01: "tensor.pad",
    2022_02: "cf. arith.select",
    2022_05: "func.",
    2022_09: "strided",
    2022_10: "tensor.empty linalg.map linalg.reduce linalg.broadcast vector.mask",
    2023_02: "scf.forall",
    2023_05: "ub.",
    2023_08: "operandSegmentSizes",
    2023_09: "arith.maximumf arith.minimumf arith.maxnumf arith.minnumf maximumf minimumf from",
    2023_12: "maxnumf minnumf overflow",
    2024_05: "output_shape vector.from_elements vector.step vector.deinterleave",
    2025_01: "linalg.contract affine.linearize_index",
    2025_02: "linalg.pack linalg.unpack linalg.elementwise",
    2025_05: "bufferization.to_buffer vector.to_elements",
}
_ARRIVED = {spelling: month for month, spellings in _ARRIVALS.items() for spelling in spellings.split()}
_PAIRS = {("=", "array"): 2022_08, ("<", "{"): 2023_04}  # dense arrays, and the properties of the generic form
_OUTERMOST = ("module", "builtin.module", "func", "func.func", "builtin.func", "llvm.func", "gpu.module")
_HALF_CONVERTED = 3  # so many different refuted spellings are no longer a slip of the pen


class Change(NamedTuple):
    """A spelling, and the month in which MLIR stopped reading it."""

    spelling: str
    gone: int
    doubtful: bool = False
    """It is also just what a mistake in today's text looks like, so it proves nothing alone."""
    unmistakable: bool = False
    """Nobody arrives at it by mistyping today's spelling."""


class NoUpgrade(Error):
    """An old construct that has no equivalent today."""


class Evidence:
    """The old spellings seen so far in a text, and all the newer ones in it."""

    def __init__(self, tokens: Sequence[str]) -> None:
        self.sightings: dict[Change, Location] = {}
        self.arrivals: dict[str, int] = {}
        for token in set(tokens):
            word = token.strip('"')
            is_op = "." in word
            if month := _ARRIVED.get(word if is_op else token) or _ARRIVED.get(word[: word.find(".") + 1]):
                self.arrivals[word] = month
        self.arrivals |= {" ".join(pair): _PAIRS[pair] for pair in pairwise(tokens) if pair in _PAIRS}
        first_op = next((token for token in tokens if token.strip('"') in _OUTERMOST), "")
        self.printed = first_op.strip('"').endswith("module")
        """Whether the text is wrapped in a module, as all is that a tool printed; and tools make no slips."""

    def note(self, change: Change, location: Location) -> None:
        self.sightings.setdefault(change, location)

    def allows(self, change: Change) -> bool:
        """Whether nothing in the text is too new for this spelling."""
        return all(month < change.gone for month in self.arrivals.values())

    def predates(self, month: int) -> bool:
        """Whether the text has a spelling that was gone by then."""
        return any(change.gone <= month for change in self.sightings)

    def is_old(self) -> bool:
        """Whether to read the text as old, rather than as today's with a mistake."""
        if refuted := [change for change in self.sightings if not self.allows(change)]:
            earliest = min(change.gone for change in refuted)
            newer = sum(month >= earliest for month in self.arrivals.values())
            return len(refuted) >= _HALF_CONVERTED and len(refuted) > newer
        return any(self.printed or not change.doubtful for change in self.sightings)
