"""What a kernel on the CPU tells its host: failed checks and assertions, and printing. Each becomes a call."""

from __future__ import annotations

import struct
from functools import partial

from tierce import ir, run_pipeline
from tierce.builtin import Module
from tierce.dialect import FunctionLike
from tierce.ir.blame import located
from tierce.ir.symbols import fresh_name
from tierce.rewrite import Builder, constant_int
from tierce_cpu.runtime.table import FUNCTIONS, PythonFunction
from tierce_gpu.dialects import gpu
from tierce_gpu.grid.primitives import FAILURE
from tierce_gpu.library.printf import format_line
from tierce_gpu.transforms.device_code import kernels, log
from tierce_gpu.transforms.host_code.launching import Externals
from tierce_std.dialects import arith, cf, func
from tierce_std.runner import write
from tierce_std.transforms.checks.reporting import REPORT_VALUE, require

_formats: dict[str, int] = {}
"""The number of each format that this process has compiled."""


def lower_reports(module: gpu.Module, host: Module, checked: bool) -> None:
    """The functions that the kernel will call are declared in `module`, and for failures defined in `host`."""
    for function in module.walk(FunctionLike) if checked else ():
        run_pipeline(function, "generate-runtime-verification", verify_each=False)
    externals = Externals(module)
    reported: list[ir.Value] = []
    for op in module.walk():
        b = Builder.ahead_of(op)
        if isinstance(op, func.Call) and op.callee == REPORT_VALUE:
            reported += op.operands
        elif isinstance(op, cf.Assert):
            if constant_int(op.condition) is None:
                b = kernels.when(b, b(arith.XOrI(op.condition, arith.constant(b, 1, ir.i1))))
            if not constant_int(op.condition):
                externals.call(b, _define_failure(host, op, len(reported)), reported)
            reported = []
        elif isinstance(op, gpu.Printf):
            externals.call(b, *_printer(b, op))
        else:
            continue
        op.erase()


def _define_failure(host: Module, op: cf.Assert, count: int) -> str:
    name = fresh_name(host, f"{FAILURE}{len(host.body.block.ops)}")
    function = Builder(host.body.block, None, op.location).insert(func.Func.build(name, [ir.i64] * count, []))
    function.attributes["no_inline"] = ir.unit
    b = Builder(function.body.block, None, op.location)
    require(b, arith.constant(b, 0, ir.i1), op.message, function.arguments)
    b.insert(func.Return([]))
    return name


def _printer(b: Builder, op: gpu.Printf) -> tuple[str, list[ir.Value]]:
    values = [log.widened(b, op, value, 64) for value in op.args]
    codes = "".join(log.CODES[value.type] for value in values)
    with located(op):  # a fault of the format is found now, on zeros
        format_line(op.format, struct.unpack(codes, bytes(struct.calcsize(codes))))
    number = _formats.setdefault(op.format, len(_formats))
    name = f"tierce_print_{number}_{codes}"
    FUNCTIONS.setdefault(name, PythonFunction(tuple(str(v.type) for v in values), None, partial(_print, op.format)))
    return name, values


def _print(format: str, *values: float) -> None:
    write(format_line(format, values))
