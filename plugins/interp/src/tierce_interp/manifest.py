"""What tierce-interp provides, as names and import paths for the plugin registry."""

from tierce.manifest import Entry, Extension, hookimpl

_OPS = {
    **{dialect: [dialect] for dialect in ("builtin", "func", "cf", "scf", "affine", "arith", "math", "index", "ub")},
    **{dialect: [dialect] for dialect in ("tensor", "bufferization")},
    "linalg": ["linalg.packing", "linalg.softmax", "linalg.structured", "linalg.winograd"],
    "llvm": ["llvm.arithmetic", "llvm.control", "llvm.intrinsics", "llvm.memory"],
    "memref": ["memref.buffers", "memref.views"],
    "vector": ["vector.lanes", "vector.masks", "vector.memory", "vector.printing", "vector.reductions"],
}
"""For each dialect, the modules of `ops` that evaluate it."""
_LIBRARIES = ("libc", "libm", "random", "runner")


@hookimpl
def tierce_backends() -> list[Entry]:
    return [Entry("interp", "The reference interpreter, on numpy", "tierce_interp.backend:Interpreter")]


@hookimpl
def tierce_extensions() -> list[Extension]:
    evaluations = [
        Extension("evaluate", dialect, f"tierce_interp.ops.{module}")
        for dialect, modules in _OPS.items()
        for module in modules
    ]
    return evaluations + [Extension("library", "func", f"tierce_interp.library.{module}") for module in _LIBRARIES]
