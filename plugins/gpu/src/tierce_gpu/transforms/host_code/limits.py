"""The sizes of a launch in; an error out, which the caller locates, if the kernel or the device cannot have them."""

from __future__ import annotations

import math
from collections.abc import Sequence

from tierce import Error
from tierce_gpu.device import Limits, Triple
from tierce_gpu.dialects import gpu
from tierce_gpu.transforms.device_code.sizes import stated_workgroup_size


def check_workgroup(function: gpu.Func, limits: Limits, block: Triple, shared: int) -> None:
    stated = stated_workgroup_size(function)
    if stated and stated != block:
        raise Error(f"has workgroups of {_spell(block)}, but its kernel is for {_spell(stated)}")
    check_sizes("a workgroup", block, limits.workgroup_size)
    if (count := math.prod(block)) > limits.workgroup_invocations:
        raise Error(f"has {count} invocations in a workgroup, but the device allows {limits.workgroup_invocations}")
    if shared < 0:
        raise Error(f"asks for {shared} bytes of workgroup memory")


def _spell(sizes: Sequence[int]) -> str:
    return "x".join(map(str, sizes))


def check_sizes(what: str, sizes: Sequence[int], limits: Sequence[int]) -> None:
    if min(sizes) < 0:
        raise Error(f"has {what} of {_spell(sizes)}, with a negative size")
    if any(size > limit for size, limit in zip(sizes, limits)):
        raise Error(f"has {what} of {_spell(sizes)}, but the device allows {_spell(limits)}")
