"""Finds and keeps what back ends build, keyed by all that goes into it.

A text is its own key, so a hit parses only the entry's signature. A module's key is its printed form.
Locations are kept as the numbers of tokens or ops, and so come back pointing into the program at hand.
"""

from __future__ import annotations

import hashlib
import json
from collections.abc import Mapping
from functools import cache
from itertools import accumulate, pairwise
from typing import Any

from tierce.backend import Artifact, EntryPoint
from tierce.backend.cache import installation, store
from tierce.builtin import Module
from tierce.diagnostics import Location
from tierce.ir import FunctionType
from tierce.text.files import parse_type
from tierce.text.tokens import source_of

_first_digest = cache(installation.digest)


def is_usable() -> bool:
    return store.folder() is not None and installation.is_standard() and _first_digest() is not None


class Slot:
    """The place in the cache of one program, compiled in one way. `settings` is the rest of the key, as its repr."""

    def __init__(self, program: str | Module, settings: object) -> None:
        self._locations: list[Location | None] = []
        sharing = None
        if isinstance(program, Module):
            from tierce.text.printer import PrintOptions, to_text

            found = [op.location for op in program.walk()]
            self._locations = list(dict.fromkeys([None, *found]))
            self._numbers = {location: number for number, location in enumerate(self._locations)}
            sharing = [self._numbers[location] for location in found]
            text = to_text(program, PrintOptions(generic=True))
        else:
            self._source = source_of(text := program.removeprefix("\ufeff"))
        digest = hashlib.sha256(text.encode(errors="surrogatepass")).hexdigest()
        self._key = repr((_first_digest(), digest, sharing, settings)).encode()

    def _number(self, location: Location | None) -> int | None:
        """None for a location that cannot be found again."""
        if location is None:
            return 0
        if self._locations:
            return self._numbers.get(location)
        return location.token + 1 if location.source.text == self._source.text else None

    def _location(self, number: int) -> Location | None:
        if self._locations:
            return self._locations[number]
        return Location(self._source, number - 1) if number else None

    def find(self) -> tuple[Artifact, EntryPoint] | None:
        """What was built, and its entry point, whose constants are only their shapes."""
        if (data := store.read(self._key)) is None:
            return None
        end = data.index(b"\n")
        header = json.loads(data[:end])
        blobs = [data[start:stop] for start, stop in pairwise(accumulate(header["sizes"], initial=end + 1))]
        locations = {name: self._location(number) for name, number in header["locations"].items()}
        signature, shapes = parse_type(header["signature"]), {i: tuple(shape) for i, shape in header["shapes"]}
        assert isinstance(signature, FunctionType)
        entry = EntryPoint(header["name"], signature, shapes, self._location(header["location"]))
        return Artifact(header["facts"], blobs, locations), entry

    def keep(self, artifact: Artifact, entry: EntryPoint) -> None:
        header = {
            "name": entry.name,
            "signature": str(entry.signature),
            "shapes": list(shapes_of(entry.constants).items()),
            "location": (number := self._number(entry.location)),
            "locations": (numbers := {name: self._number(each) for name, each in artifact.locations.items()}),
            "facts": artifact.facts,
            "sizes": [len(blob) for blob in artifact.blobs],
        }
        if None not in (number, *numbers.values()) and installation.digest() == _first_digest():
            store.write(self._key, b"".join([json.dumps(header).encode(), b"\n", *artifact.blobs]))


def shapes_of(constants: Mapping[int, Any]) -> dict[int, tuple[int, ...]]:
    return {position: tuple(getattr(value, "shape", ())) for position, value in constants.items()}
