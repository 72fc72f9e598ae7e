"""The size of a kernel's workgroups, which a shader must state: from its attributes, or else from its launches."""

from __future__ import annotations

from tierce import ir
from tierce.dialect import FunctionLike
from tierce_gpu.dialects import gpu
from tierce_gpu.transforms.device_code.prepare import stated_workgroup_size
from tierce_gpu_spirv.dialects import spirv
from tierce_std.dialects import indexing

LaunchSizes = dict[tuple[str, str], set[tuple[int, ...] | None]]
"""By the names of a module and its kernel, the workgroup sizes of its launches. None is one that is not constant."""


def launch_sizes(root: ir.Operation) -> LaunchSizes:
    sizes: LaunchSizes = {}
    for launch in root.walk(gpu.LaunchFunc):
        known = tuple(low for low, high in map(indexing.bounds, launch.block_size) if low is not None and low == high)
        sizes.setdefault((launch.kernel.root, launch.kernel.nested[-1]), set()).add(known if len(known) == 3 else None)
    return sizes


def workgroup_sizes(kernel: FunctionLike, launched: LaunchSizes) -> set[tuple[int, ...] | None]:
    """Each size that a kernel may run with, along all three axes."""
    if isinstance(kernel, gpu.Func):
        stated = stated_workgroup_size(kernel)
    else:
        stated = getattr(kernel.attributes.get(spirv.ENTRY_POINT_ABI), "workgroup_size", None)
    if stated:
        return {(*stated, 1, 1)[:3]}
    module = kernel.enclosing(gpu.Module)
    assert module is not None
    return launched.get((module.sym_name, kernel.sym_name), {None})
