"""Lets the `cpu` back end run programs that have gpu ops but no kernels. Other programs pay one walk."""

from tierce import ir, plugins
from tierce.ir.symbols import symbol_name
from tierce_cpu.prepare import STEPS
from tierce_gpu.library.runner import SIGNATURES


def _run_on_host(module: ir.Operation) -> None:
    ops = module.walk()
    has_gpu_ops = any(name.startswith("gpu.") for name in {op.name for op in ops})
    if not has_gpu_ops and not any(symbol_name(op) in SIGNATURES for op in module.regions[0].block.ops):
        return
    from tierce_gpu.dialects import gpu
    from tierce_gpu.transforms.host_code.to_host import to_host

    for op in ops:
        if isinstance(op, gpu.Launching):
            others = ", ".join(sorted(name for name in plugins.listing("backends") if name != "cpu"))
            raise op.error(f"launches a kernel, which the back end 'cpu' cannot run; name one of {others}")
    for op in ops:
        if isinstance(op, gpu.Module | gpu.Binary):
            op.erase()
    to_host(module)


STEPS.append(_run_on_host)
