"""Keeps bytes on disk between processes, under keys. A missing, damaged or unwritable cache only costs time.

`TIERCE_CACHE` names the folder, or is `off`. `TIERCE_CACHE_MEGABYTES` bounds its size. No lock is needed: a file
appears only when it is whole, and a reader keeps what it has opened even if another process evicts it.
"""

import hashlib
import os
import re
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from tierce.diagnostics import Error

_DIGEST_BYTES = 32
_MEGABYTES = 1024
_OURS = re.compile(r"tierce-[0-9a-f]{40}(\.[0-9a-f]{16})?")
"""Entries and their drafts. Nothing else in the folder is ever removed."""


def folder() -> Path | None:
    """Where the cache is, or None if it is off."""
    if chosen := os.environ.get("TIERCE_CACHE"):
        return None if chosen == "off" else Path(chosen)
    import platformdirs

    return platformdirs.user_cache_path("tierce")


def _bound() -> int:
    chosen = os.environ.get("TIERCE_CACHE_MEGABYTES") or str(_MEGABYTES)
    if not chosen.isdecimal():
        raise Error(f"TIERCE_CACHE_MEGABYTES must be a whole number, not '{chosen}'")
    return int(chosen) << 20


def _path(key: bytes) -> Path | None:
    return (root := folder()) and root / f"tierce-{hashlib.sha256(key).hexdigest()[:40]}"


def _seal(key: bytes, data: bytes) -> bytes:
    digest = hashlib.sha256(hashlib.sha256(key).digest())
    digest.update(data)
    return digest.digest()


def _touch(path: Path) -> None:
    """Record a use, by a finer clock than the file system's own."""
    with suppress(OSError):
        os.utime(path, ns=(now := time.time_ns(), now))


def read(key: bytes) -> bytes | None:
    if (path := _path(key)) is None:
        return None
    try:
        with path.open("rb") as stream:
            # Entries hold code that will be run, and anyone could write a valid one into a shared folder.
            if hasattr(os, "geteuid") and os.fstat(stream.fileno()).st_uid not in (0, os.geteuid()):
                return None
            seal, data = stream.read(_DIGEST_BYTES), stream.read()
    except OSError:
        return None
    if seal != _seal(key, data):
        return None
    _touch(path)
    return data


def write(key: bytes, data: bytes) -> None:
    if (path := _path(key)) is None or _DIGEST_BYTES + len(data) > (bound := _bound()):
        return
    draft = path.with_suffix(f".{os.urandom(8).hex()}")
    with suppress(OSError):
        path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        try:
            draft.touch(mode=0o600, exist_ok=False)
            with draft.open("wb") as stream:
                stream.writelines((_seal(key, data), data))
            _touch(draft)
            draft.replace(path)
        finally:
            draft.unlink(missing_ok=True)
        _evict(path.parent, bound)


def _evict(root: Path, room: int) -> None:
    """Keep what was most recently used."""
    files = []
    for path in root.iterdir():
        with suppress(OSError):
            if _OURS.fullmatch(path.name):
                files.append(((status := path.stat()).st_mtime_ns, status.st_size, path))
    for _, size, path in sorted(files, reverse=True):
        if (room := room - size) < 0:
            with suppress(OSError):
                path.unlink()


def cached(key: bytes, make: Callable[[], bytes]) -> bytes:
    """What `make` gives, which must follow from `key`."""
    if (data := read(key)) is None:
        write(key, data := make())
    return data
