"""Keeps what the peers compile, with the time that it first took, so that a rerun need not wait for them."""

import hashlib
import importlib.metadata
import os
from collections.abc import Callable
from pathlib import Path

from benchmarks.measuring.timing import seconds_of
from tierce_cpu.runtime.cpus import usable_cpus


def artefact_folder() -> Path:
    folder = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "tierce-benchmarks"
    folder.mkdir(parents=True, exist_ok=True)
    return folder


def artefact_path(distribution: str, *keys: str) -> Path:
    """Where to keep what this release of a compiler makes of `keys` on this processor."""
    from llvmlite import binding

    host = binding.get_host_cpu_name(), binding.get_host_cpu_features().flatten(), str(usable_cpus())
    digest = hashlib.sha256("\0".join([importlib.metadata.version(distribution), *host, *keys]).encode())
    return artefact_folder() / f"{distribution}-{digest.hexdigest()[:32]}"


def first_duration(artefact: Path, action: Callable[[], object]) -> float:
    """How long `action` took when it first ran. It does not run again."""
    record = artefact.with_suffix(".seconds")
    if not record.exists():
        record.write_text(str(seconds_of(action)))
    return float(record.read_text())
