"""A compiled program as the loader takes it, and as the cache keeps it. Reading one needs no dialect."""

from __future__ import annotations

from collections.abc import Mapping
from typing import NamedTuple

from tierce.backend import Artifact
from tierce.diagnostics import Location


class Program(NamedTuple):
    code: bytes
    """An object file; empty if the host cannot run the program."""
    unit: bytes
    """What LLVM was given, as `Unit.to_bytes` has it."""
    data: dict[str, tuple[bytes, int]]
    """The large constants, which are bound by address, with their alignments."""
    locations: Mapping[str, Location | None]
    """Where each assertion's message comes from, and where each declaration is first used."""
    exported: list[str]
    zeroed: dict[str, int]
    """The sizes of the large globals that start as zeros, which are bound by address too."""
    prepared: list[bool] | None
    """For each word that the prepare thunk writes, whether it is a pointer."""
    spares_constants: bool
    """Whether the prepare function is known to leave its tensor arguments as they are."""
    is_brief: bool
    """Whether a call is over so soon that releasing the interpreter's lock would only slow it."""
    keeps_pointers: bool
    """Whether a global may hold on to memory from one call to the next."""

    def to_artifact(self) -> Artifact:
        code, unit, data, locations, *plain = self
        alignments = {name: alignment for name, (_, alignment) in self.data.items()}
        return Artifact([alignments, *plain], [code, unit, *(blob for blob, _ in data.values())], locations)

    @staticmethod
    def from_artifact(artifact: Artifact) -> Program:
        (alignments, *plain), (code, unit, *blobs) = artifact.facts, artifact.blobs
        data = dict(zip(alignments, zip(blobs, alignments.values())))
        return Program(code, unit, data, artifact.locations, *plain)
