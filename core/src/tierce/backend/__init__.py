"""From a module to a function that runs: what a back end implements, and all that the core does round it."""

from tierce.backend.protocol import (
    COLD,
    CONSTANT_ARGUMENT,
    PREPARE,
    Artifact,
    Backend,
    CachingBackend,
    EntryPoint,
    Options,
    find_backend,
    find_function,
)

__all__ = [
    "COLD", "CONSTANT_ARGUMENT", "PREPARE", "Artifact", "Backend", "CachingBackend", "EntryPoint", "Options",
    "find_backend", "find_function",
]  # fmt: skip
