"""The installed plugins in, a digest out that changes whenever the compiler might."""

import hashlib
import os
import sys
from collections.abc import Iterator
from importlib import metadata
from pathlib import Path
from typing import Any

from tierce import plugins
from tierce.plugins import core_manifest


def is_standard() -> bool:
    """Whether every plugin is an installed one, and none of them watches the passes."""
    manager = plugins.manager()
    installed = {core_manifest, *(each.plugin for each in plugins.installed() if each.plugin)}
    watchers = manager.hook.tierce_before_pass.get_hookimpls() + manager.hook.tierce_after_pass.get_hookimpls()
    return manager.get_plugins() == installed and not watchers


def digest() -> str | None:
    """None if a source file has changed since this process started, as it may be running either version."""
    state: list[object] = [sys.version]
    core = [(core_manifest, each) for each in metadata.distributions(name="tierce-core")][:1]
    if not core:
        return None
    packages: list[tuple[Any, Any]] = [*core, *((each.plugin, each.distribution) for each in plugins.installed())]
    for plugin, distribution in filter(lambda pair: pair[0], packages):
        # The record names the version, and has a hash of each file that was installed.
        state.append(record := distribution.read_text("RECORD"))
        package = sys.modules[(getattr(plugin, "__module__", None) or plugin.__name__).partition(".")[0]]
        for root in getattr(package, "__path__", None) or [str(package.__file__)]:
            if not record or Path(root).parent != distribution.locate_file(""):
                for path in sorted(_files(root)):
                    try:
                        status = os.stat(path)
                    except OSError:
                        return None
                    if status.st_mtime_ns >= plugins.STARTED:
                        return None
                    state.append((path, status.st_mtime_ns, status.st_size))
    return hashlib.sha256(repr(state).encode()).hexdigest()


def _files(root: str) -> Iterator[str]:
    """Data files count too, as a pass may read them."""
    if root.endswith(".py"):
        yield root
    for parent, folders, names in os.walk(root):
        folders[:] = [name for name in folders if name != "__pycache__"]
        yield from (os.path.join(parent, name) for name in names if not name.startswith("."))
