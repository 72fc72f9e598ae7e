"""Judges the interpreter by MLIR's own tools: a program's bits as `mlir-runner` prints them."""

import platform
import subprocess
from pathlib import Path
from typing import Any

import numpy as np

import tierce
from tierce import ir
from tierce.backend import find_function
from tierce.backend.arguments import written_positions
from tierce.ir.arrays import dtype_of
from tierce.testing.llvm_tools import find_tool, runner_command
from tierce_check.comparison.differences import difference
from tierce_check.comparison.outcomes import Outcome
from tierce_check.programs.program import Program
from tierce_check.programs.spelling import spell_function
from tierce_check.programs.writer import Writer

_BUFFERIZE = (
    "--one-shot-bufferize=bufferize-function-boundaries function-boundary-type-conversion=identity-layout-map "
    "allow-return-allocs-from-loops copy-before-write"
)
_LOWERING = """convert-bufferization-to-memref convert-linalg-to-loops scf-forall-to-for lower-vector-multi-reduction
    convert-vector-to-scf=full-unroll expand-strided-metadata lower-affine arith-expand convert-scf-to-cf
    convert-vector-to-llvm convert-to-llvm reconcile-unrealized-casts"""
_EXACT = ["--mattr=-avx512bf16,-avxneconvert"] * (platform.machine() == "x86_64")
"""With those features, LLVM rounds to bf16 by an instruction that turns subnormals into zeros."""


class _Driver(Writer):
    """Writes a function that calls @main on constants, and prints each element that it gives as an integer."""

    def __init__(self, program: Program, signature: ir.FunctionType, wanted: Outcome) -> None:
        super().__init__(0)
        given = [self.argument(value, type) for value, type in zip(program.arguments, signature.inputs)]
        self.lines.append(f"%r:{len(signature.results)} = func.call @main({', '.join(given)}) : {signature}")
        shown = [(f"%r#{i}", type) for i, type in enumerate(signature.results)]
        shown += [(given[i], signature.inputs[i]) for i in written_positions(signature)]
        for (name, type), array in zip(shown, wanted.values.values()):
            self.show(name, type, array.shape)

    def argument(self, value: Any, type: ir.Type) -> str:
        element, array = ir.element_type(type), np.asarray(value, dtype_of(ir.element_type(type)))
        static = ir.TensorType(array.shape, element)
        data = str(bool(value)).lower() if element is ir.i1 else f'"0x{array.tobytes().hex()}"' * bool(array.size)
        constant = self.emit(f"arith.constant dense<{data}> : {static}")
        if type is element:
            return self.emit(f"tensor.extract {constant}[] : {static}")
        if isinstance(type, ir.TensorType):
            copy = self.emit(f"bufferization.alloc_tensor() copy({constant}) : {static}")
            return self.emit(f"tensor.cast {copy} : {static} to {type}")
        buffer = self.emit(f"memref.alloc() : {(plain := ir.MemRefType(array.shape, element))}")
        self.lines.append(
            f"bufferization.materialize_in_destination {constant} in writable {buffer} : ({static}, {plain}) -> ()"
        )
        return self.emit(f"memref.cast {buffer} : {plain} to {type}")

    def show(self, name: str, type: ir.Type, shape: tuple[int, ...]) -> None:
        element, variables = ir.element_type(type), [self.name() for _ in shape]
        for variable, size in zip(variables, shape):
            lower, upper, step = (self.emit(f"arith.constant {each} : index") for each in (0, size, 1))
            self.lines.append(f"scf.for {variable} = {lower} to {upper} step {step} {{")
        if type is not element:
            reader = "tensor.extract" if isinstance(type, ir.TensorType) else "memref.load"
            name = self.emit(f"{reader} {name}[{', '.join(variables)}] : {type}")
        bits = f"i{ir.bit_width(element)}"
        self.lines.append(f"vector.print {self.emit(f'arith.bitcast {name} : {element} to {bits}')} : {bits}")
        self.lines.append("}" * len(shape))


def require_tools() -> None:
    """So that a missing tool is one error, and not a finding about each program."""
    find_tool("mlir-opt")
    runner_command()


def disagreement(program: Program, wanted: Outcome) -> str | None:
    """How upstream's results differ from these, if they do."""
    signature = find_function(tierce.parse(program.text), "main").signature
    text = f"{program.text}\n{spell_function('driver', [], _Driver(program, signature, wanted).lines, [])}"
    for command in (
        [find_tool("mlir-opt"), _BUFFERIZE, *(f"--{name}" for name in _LOWERING.split())],
        [*runner_command(), *_EXACT, "-e", "driver"],
    ):
        done = subprocess.run(command, input=text, capture_output=True, text=True, check=False)
        if "iter bbArg" in done.stderr:
            return None  # upstream cannot bufferize every loop
        if done.returncode:
            return f"{Path(command[0]).name} exits with status {done.returncode}: {done.stderr[:500]}"
        text = done.stdout
    numbers, found = np.array(text.split(), np.int64), {}
    for name, array in wanted.values.items():
        own, numbers = np.split(numbers, [array.size])
        found[name] = own.astype(f"i{array.itemsize}").view(array.dtype).reshape(array.shape)
    differs = difference(wanted, Outcome(found), program.tolerance)
    return differs and f"from interp to mlir-runner, {differs.description}"
