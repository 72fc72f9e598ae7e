"""Lists the transform dialect and its passes, and has embedded scripts applied ahead of any back end."""

from __future__ import annotations

from typing import TYPE_CHECKING

from tierce.manifest import Entry, Extension, Lowering, hookimpl

if TYPE_CHECKING:
    from tierce.backend import Options
    from tierce.ir import Operation

_PASSES = [
    ("transform-interpreter", "Apply a transform script", "interpret"),
    ("transform-apply-embedded", "Apply and drop the script that a program holds", "apply_embedded"),
    ("test-transform-dialect-erase-schedule", "Drop transform scripts", "erase_schedule"),
]


@hookimpl
def tierce_dialects() -> list[Entry]:
    return [Entry("transform", "Scripts that schedule other IR", "tierce_transform.dialects.transform:dialect")]


@hookimpl
def tierce_passes() -> list[Entry]:
    return [Entry(name, summary, f"tierce_transform.passes:{function}") for name, summary, function in _PASSES]


@hookimpl
def tierce_extensions() -> list[Extension]:
    modules = ["control", "handles", "tiles", "structured", "loops", "rewrites"]
    return [Extension("transform", "transform", f"tierce_transform.interpreter.{module}") for module in modules]


def _holds_script(module: Operation) -> bool:
    inside = (op for block in module.regions[0].blocks for op in block.ops)
    return any(op.name.startswith("transform.") or (op.name == module.name and _holds_script(op)) for op in inside)


@hookimpl
def tierce_before_compile(module: Operation, options: Options) -> bool | None:
    if not _holds_script(module):
        return None
    from tierce_transform.passes import apply_embedded

    # What a script prints should appear on every run, so such a program is kept out of the cache.
    prints = any(op.name == "transform.print" for op in module.walk())
    apply_embedded(module, checked=not options.unchecked)
    return prints


@hookimpl
def tierce_lowerings() -> list[Lowering]:
    # A script may leave any of these, and so it runs ahead of their lowerings.
    on_tensors = " ".join(
        f"{name}<tensor>" for name in ["linalg", "linalg.softmax", "tensor", "arith", "affine", "vector"]
    )
    return [Lowering("transform-apply-embedded", "transform", on_tensors, only="loops llvm spirv rocdl nvvm")]
