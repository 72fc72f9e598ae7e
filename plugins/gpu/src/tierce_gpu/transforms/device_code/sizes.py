"""The sizes of a kernel's workgroups and grid: those that it states, and those that its launches give it."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Literal

from tierce import ir
from tierce.ir.symbols import cached_symbols
from tierce_gpu.dialects import gpu
from tierce_std.dialects import indexing

Extent = Literal["block", "grid"]
Sizes = tuple[int, ...]
LaunchSizes = dict[ir.Operation | None, set[Sizes | None]]
"""By kernel, the sizes of its launches. None stands for those that it could not state."""


def statable(numbers: Iterable[int | None]) -> Sizes | None:
    """The sizes along three axes, if all are known and an attribute can hold them."""
    known = tuple(number for number in numbers if number is not None and 0 < number < 2**31)
    return known if len(known) == 3 else None


def known_size(function: ir.Operation | None, of: Extent) -> Sizes | None:
    """What the gpu dialect's own attributes state, on a function of any dialect."""
    attributes = function.attributes if function else {}
    found = attributes.get(f"known_{of}_size") or attributes.get(f"gpu.known_{of}_size")
    return tuple(map(int, found.values)) if isinstance(found, ir.DenseArrayAttr) else None


def stated_workgroup_size(function: ir.Operation) -> Sizes | None:
    """The size that a kernel insists on: its `known_block_size`, or the `workgroup_size` of a target's attribute."""
    of_targets = (getattr(attribute, "workgroup_size", None) for attribute in function.attributes.values())
    stated = known_size(function, "block") or next(filter(None, of_targets), None)
    return (*stated, 1, 1)[:3] if stated else None


def launch_sizes(root: ir.Operation, of: Extent) -> LaunchSizes:
    launched: LaunchSizes = {}
    solver = indexing.Solver()
    with cached_symbols():
        for launch in root.walk(gpu.LaunchFunc):
            sizes = launch.block_size if of == "block" else launch.grid_size
            launched.setdefault(launch.find(launch.kernel), set()).add(statable(map(solver.constant, sizes)))
    return launched


def workgroup_sizes(kernel: ir.Operation, launched: LaunchSizes) -> set[Sizes | None]:
    """Each size that a kernel may run with."""
    stated = stated_workgroup_size(kernel)
    return {stated} if stated else launched.get(kernel, {None})


def state_sizes(root: ir.Operation, of: Extent) -> None:
    """Give each kernel the size of its launches, where they all have the same constant one. That bounds its ids."""
    for kernel, (size, *others) in launch_sizes(root, of).items():
        if isinstance(kernel, gpu.Func) and size and not others:
            if of == "block":
                kernel.known_block_size = kernel.known_block_size or size
            else:
                kernel.known_grid_size = size
