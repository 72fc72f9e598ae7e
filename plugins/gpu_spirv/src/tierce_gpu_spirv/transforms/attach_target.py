"""`spirv-attach-target`: the pass's options in, a target environment on each gpu.module out."""

from __future__ import annotations

import re
from collections.abc import Sequence

from tierce import ir
from tierce.diagnostics import Error
from tierce_gpu.dialects.targets import attach
from tierce_gpu_spirv.dialects import spirv


def attach_target(
    op: ir.Operation, *, module: str = "", ver: str = "v1.0", caps: Sequence[str] = (), exts: Sequence[str] = (),
    client_api: str = "Unknown", vendor: str = "Unknown", device_type: str = "Unknown",
    device_id: int | None = None,
) -> None:  # fmt: skip
    """Add a target to each gpu.module whose name matches the pattern `module`."""
    if not re.fullmatch(r"v1\.[0-6]", ver):
        raise Error(f"'{ver}' is no version of SPIR-V; they run from v1.0 to v1.6")
    triple = spirv.VerCapExt(int(ver[3]), tuple(caps), tuple(exts))
    target = spirv.TargetEnv(triple, spirv.ResourceLimits(), client_api, vendor, device_type, device_id)
    attach(op, module, target)
