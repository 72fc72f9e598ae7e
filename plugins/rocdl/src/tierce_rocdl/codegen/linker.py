"""An object file in; the shared object that HIP loads out, by way of `ld.lld`."""

from __future__ import annotations

import os
import shutil
import subprocess
import tempfile
from pathlib import Path

from tierce.diagnostics import Error
from tierce_gpu.llvm_targets.compiler import complaint

NO_LINKER = "a code object needs the linker ld.lld, which is not on PATH; `apt-get install lld` or ROCm provides it"
_LLVM_VERSIONS = range(30, 14, -1)


def rocm_root() -> Path:
    return Path(os.environ.get("ROCM_PATH", "/opt/rocm"))


def find_linker() -> str | None:
    """On PATH, in ROCm, or under a name or in a folder that carries LLVM's version, as distributions have it."""
    folders = [rocm_root() / "llvm/bin", *(f"/usr/lib/llvm-{version}/bin" for version in _LLVM_VERSIONS)]
    path = os.pathsep.join([*os.get_exec_path(), *map(str, folders)])
    names = ["ld.lld", *(f"ld.lld-{version}" for version in _LLVM_VERSIONS)]
    return next(filter(None, (shutil.which(name, path=path) for name in names)), None)


def link(object_code: bytes) -> bytes:
    if (linker := find_linker()) is None:
        raise Error(NO_LINKER)
    with tempfile.TemporaryDirectory(prefix="tierce-") as folder:
        source, linked = Path(folder, "kernels.o"), Path(folder, "kernels.hsaco")
        source.write_bytes(object_code)
        command = [linker, "-shared", "--no-undefined", str(source), "-o", str(linked)]
        try:
            done = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, check=False)
        except OSError as error:
            raise Error(f"cannot start ld.lld: {error}") from None
        if done.returncode:
            raise Error(f"ld.lld failed: {complaint(done.stderr, done.returncode)}")
        return linked.read_bytes()
