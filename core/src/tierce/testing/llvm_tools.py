"""Finds LLVM's own tools, in the folder that LLVM_BIN names or else on PATH. It does not need pytest."""

import os
import re
import shutil
import subprocess
from functools import cache
from pathlib import Path

from tierce.diagnostics import Error

_VERSION = 22


@cache
def find_tool(name: str) -> str:
    folder = os.environ.get("LLVM_BIN")
    found = shutil.which(name, path=folder) if folder else shutil.which(f"{name}-{_VERSION}") or shutil.which(name)
    version = found and subprocess.run([found, "--version"], capture_output=True, text=True, check=False).stdout
    if not found or not re.search(rf"(version|LLD) {_VERSION}\.", str(version)):
        raise Error(f"{name} {_VERSION} is not installed; set LLVM_BIN to its folder")
    return found


def runner_command() -> list[str]:
    """`mlir-runner` with upstream's support libraries, for a function without results."""
    folder = Path(runner := find_tool("mlir-runner")).resolve().parents[1] / "lib"
    libraries = [next(folder.glob(f"libmlir_{name}_utils.so*"), None) for name in ("runner", "c_runner")]
    if None in libraries:
        raise Error(f"MLIR's runner libraries are not in {folder}")
    return [runner, "--entry-point-result=void", f"--shared-libs={','.join(map(str, libraries))}"]
