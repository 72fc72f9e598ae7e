"""The `tierce` command in a forked process, with its memory and time capped."""

import resource

import pytest

import tierce
from tierce.cli import execute
from tierce.isolation import isolated


@pytest.fixture(scope="session")
def warm():
    """So that each forked command need not import and build what they all share."""
    text = """func.func @main(%x: f32) { %m = memref.alloca() : memref<4xf32>
      linalg.fill ins(%x : f32) outs(%m : memref<4xf32>) vector.print %x : f32 return }"""
    for backend in ("cpu", "interp"):
        tierce.compile(text, backend)(0)


@pytest.fixture
def command(tmp_path, warm):
    def run(text, verb, *words):
        (path := tmp_path / "a.mlir").write_bytes(text if isinstance(text, bytes) else text.encode())

        def capped():
            with open("/proc/self/statm") as sizes:
                limit = int(sizes.read().split()[0]) * resource.getpagesize() + (2 << 30)
            resource.setrlimit(resource.RLIMIT_AS, (limit, limit))
            return execute([verb, str(path), *words])

        ending = isolated(capped, 60)
        assert not ending.death, ending.errors
        return ending

    return run
