"""The old forms and upgrades of each family of ops. Importing a module registers them."""

from tierce_legacy.families import (
    attributes,
    buffers,
    devices,
    loops,
    reshapes,
    runtime,
    standard,
    structured,
    tensors,
    vectors,
    views,
    windows,
)

__all__ = [
    "attributes", "buffers", "devices", "loops", "reshapes", "runtime", "standard", "structured", "tensors", "vectors",
    "views", "windows",
]  # fmt: skip
