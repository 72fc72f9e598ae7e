"""Calls on a `Builder` in, the text of a linalg-on-tensors function out, with static or `?` dimensions.

This imports nothing of tierce: every implementation reads the same text, as it would a front end's.
"""

import itertools
import math
from collections.abc import Sequence
from dataclasses import dataclass


@dataclass(frozen=True)
class Size:
    """The extent of a dimension, and the SSA value that holds it if the type says `?`."""

    extent: int
    value: str | None = None

    def __str__(self) -> str:
        return self.value or str(self.extent)


@dataclass(frozen=True)
class Tensor:
    """An SSA value whose type is a tensor of f32."""

    name: str
    shape: tuple[Size, ...]

    @property
    def type(self) -> str:
        return f"tensor<{''.join('?x' if size.value else f'{size.extent}x' for size in self.shape)}f32>"

    @property
    def extents(self) -> tuple[int, ...]:
        return tuple(size.extent for size in self.shape)


def _operands(*tensors: Tensor) -> str:
    return f"({', '.join(t.name for t in tensors)} : {', '.join(t.type for t in tensors)})"


class Builder:
    """Collects the arguments and ops of `@main`."""

    def __init__(self, dynamic: bool = False) -> None:
        self.arguments: list[Tensor] = []
        self.constants: list[int] = []
        self._dynamic = dynamic
        self._lines: list[str] = []
        self._numbers = itertools.count()

    def input(self, *extents: int | Size) -> Tensor:
        """A run-time argument. An extent given as a `Size` is one that a weight fixes: it is never `?`."""
        name = f"%arg{len(self.arguments)}"
        shape = tuple(
            Size(extent, f"{name}_{axis}" if self._dynamic else None) if isinstance(extent, int) else extent
            for axis, extent in enumerate(extents)
        )
        tensor = Tensor(name, shape)
        for axis, size in enumerate(shape):
            if size.value:
                index = self._emit(f"arith.constant {axis} : index")
                self._lines.append(f"{size.value} = tensor.dim {name}, {index} : {tensor.type}")
        self.arguments.append(tensor)
        return tensor

    def weight(self, *extents: int) -> Tensor:
        """An argument that is known at compile time."""
        self.constants.append(len(self.arguments))
        return self.input(*map(Size, extents))

    def scalar(self, number: float) -> str:
        return self._emit(f"arith.constant {'0xFF800000' if number == -math.inf else f'{number:.9e}'} : f32")

    def windows(self, size: Size, window: int, stride: int = 1) -> Size:
        """How many windows fit along a dimension."""
        if size.extent < window:
            raise ValueError(f"a window of {window} does not fit in a dimension of {size.extent}")
        extent = (size.extent - window) // stride + 1
        if not size.value:
            return Size(extent)
        count = f"affine_map<()[s0] -> ((s0 - {window}) floordiv {stride} + 1)>"
        return Size(extent, self._emit(f"affine.apply {count}()[{size.value}]"))

    def empty(self, shape: Sequence[Size]) -> Tensor:
        sizes = ", ".join(size.value for size in shape if size.value)
        return self._tensor(f"tensor.empty({sizes}) :", shape)

    def filled(self, shape: Sequence[Size], number: float = 0.0) -> Tensor:
        value, empty = self.scalar(number), self.empty(shape)
        return self._tensor(f"linalg.fill ins({value} : f32) outs{_operands(empty)} ->", shape)

    def named(self, op: str, left: Tensor, right: Tensor, shape: Sequence[Size], stride: int = 0) -> Tensor:
        """A named contraction, or with a stride a convolution, that accumulates from zero."""
        if stride:
            op += f" {{dilations = dense<1> : tensor<2xi64>, strides = dense<{stride}> : tensor<2xi64>}}"
        operands = f"ins{_operands(left, right)} outs{_operands(self.filled(shape))}"
        return self._tensor(f"linalg.{op} {operands} ->", shape)

    def generic(self, indexing: str, inputs: Sequence[Tensor], body: str, start: float = 0.0) -> Tensor:
        """A `linalg.generic` whose maps are in einsum's notation; its reductions begin at `start`.

        `body` is f32 ops parted by `;`, on the inputs %a, %b, ... and the output %out. The last is yielded.
        """
        *read, written = indexing.replace("->", ",").split(",")
        sizes: dict[str, Size] = {}
        for letters, tensor in zip(read, inputs, strict=True):
            for letter, size in zip(letters, tensor.shape, strict=True):
                sizes.setdefault(letter, size)
        loops = [*written, *(letter for letter in sizes if letter not in written)]
        shape = [sizes[letter] for letter in written]
        output = self.filled(shape, start) if len(loops) > len(written) else self.empty(shape)

        maps = ", ".join(f"affine_map<({', '.join(loops)}) -> ({', '.join(m)})>" for m in [*read, written])
        kinds = ", ".join('"parallel"' if loop in written else '"reduction"' for loop in loops)
        parameters = ", ".join(f"%{name}: f32" for name in [*"abcdefgh"[: len(inputs)], "out"])
        *steps, last = (step.strip() for step in body.split(";"))
        lines = [
            f"linalg.generic {{indexing_maps = [{maps}], iterator_types = [{kinds}]}}",
            f"    ins{_operands(*inputs)} outs{_operands(output)} {{",
            f"^bb0({parameters}):",
            *(f"  {step} : f32" for step in [*steps, f"%result = {last}", "linalg.yield %result"]),
            "} ->",
        ]
        return self._tensor("\n  ".join(lines), shape)

    def slice(self, source: Tensor, offsets: Sequence[int], shape: Sequence[Size]) -> Tensor:
        window = f"{list(offsets)} [{', '.join(map(str, shape))}] {[1] * len(shape)}"
        return self._tensor(f"tensor.extract_slice {source.name}{window} : {source.type} to", shape)

    def pad(self, source: Tensor, low: Sequence[int], high: Sequence[int], shape: Sequence[Size]) -> Tensor:
        indices = ", ".join(f"%index{axis}: index" for axis in range(len(shape)))
        region = f"{{\n  ^bb0({indices}):\n    tensor.yield {self.scalar(0.0)} : f32\n  }}"
        amounts = f"low{list(low)} high{list(high)}"
        return self._tensor(f"tensor.pad {source.name} {amounts} {region} : {source.type} to", shape)

    def text(self, result: Tensor) -> str:
        arguments = ", ".join(f"{tensor.name}: {tensor.type}" for tensor in self.arguments)
        body = "".join(f"  {line}\n" for line in [*self._lines, f"return {result.name} : {result.type}"])
        return f"func.func @main({arguments}) -> {result.type} {{\n{body}}}\n"

    def _emit(self, op: str) -> str:
        name = f"%{next(self._numbers)}"
        self._lines.append(f"{name} = {op}")
        return name

    def _tensor(self, op: str, shape: Sequence[Size]) -> Tensor:
        """Emits `op`, whose text lacks only the result type."""
        shape = tuple(shape)
        return Tensor(self._emit(f"{op} {Tensor('', shape).type}"), shape)
