"""Checks f16 and bf16 matrix products on the `cuda` back end against f64, and times them beside PyTorch.

python -m benchmarks.tensor_cores [check] [time]
"""

from __future__ import annotations

import statistics
from collections.abc import Callable
from enum import StrEnum
from functools import partial
from typing import Annotated, Any, NamedTuple

import typer

import tierce
from benchmarks.measuring.commands import run
from benchmarks.measuring.tables import print_header, print_row
from benchmarks.measuring.timing import take_turns
from tierce.backend import find_backend

_GELU = """%s = arith.addf %sum, %wide : f32
    %half = arith.constant 0.5 : f32
    %root = arith.constant 0.70710678 : f32
    %scaled = arith.mulf %s, %root : f32
    %erf = math.erf %scaled : f32
    %halved = arith.mulf %s, %half : f32
    %value = math.fma %erf, %halved, %halved : f32"""
_TOLERANCE = {"bf16": 3e-3, "f16": 4e-4}
_ROUNDS, _REPEATS = 7, 20


class Case(NamedTuple):
    rows: int
    columns: int
    depth: int
    element: str = "bf16"
    transposed: str = ""
    """Has `a` or `b` for each operand that is stored transposed."""
    gelu: bool = False
    batch: int = 1
    dynamic: bool = False

    def __str__(self) -> str:
        notes = [
            self.transposed and f"{self.transposed} transposed",
            self.gelu * "bias and GELU",
            self.dynamic * "dynamic",
        ]
        sizes = f"{self.batch} of " * (self.batch > 1) + f"{self.rows} x {self.columns} x {self.depth}"
        return ", ".join(filter(None, [sizes, self.element, *notes]))

    @property
    def loops(self) -> list[str]:
        """Those of each argument."""
        return ["bkm" if "a" in self.transposed else "bmk", "bnk" if "b" in self.transposed else "bkn", "n"]

    def shape(self, loops: str) -> list[int]:
        return [{"b": self.batch, "m": self.rows, "n": self.columns, "k": self.depth}[loop] for loop in loops]

    def program(self) -> str:
        def tensor(loops: str, element: str = self.element) -> str:
            sizes = ("?" if self.dynamic and loop != "b" else size for loop, size in zip(loops, self.shape(loops)))
            return f"tensor<{'x'.join(map(str, sizes))}x{element}>"

        def maps(dims: str, *used: str) -> str:
            return ", ".join(f"affine_map<({', '.join(dims)}) -> ({', '.join(each)})>" for each in used)

        (a, b, bias), sums, out, element = map(tensor, self.loops), tensor("bmn", "f32"), tensor("bmn"), self.element
        sizes = "%rows, %columns" * self.dynamic
        return f"""func.func @main(%a: {a}, %b: {b}, %bias: {bias}) -> {out} {{
          %zero = arith.constant 0.0 : f32
          %m = arith.constant {self.loops[0].index("m")} : index
          %n = arith.constant {self.loops[1].index("n")} : index
          %rows = tensor.dim %a, %m : {a}
          %columns = tensor.dim %b, %n : {b}
          %empty = tensor.empty({sizes}) : {sums}
          %zeros = linalg.fill ins(%zero : f32) outs(%empty : {sums}) -> {sums}
          %sums = linalg.contract indexing_maps = [{maps("bmnk", *self.loops[:2], "bmn")}]
            ins(%a, %b : {a}, {b}) outs(%zeros : {sums}) -> {sums}
          %out = tensor.empty({sizes}) : {out}
          %y = linalg.generic {{indexing_maps = [{maps("bmn", "bmn", "n", "bmn")}],
              iterator_types = ["parallel", "parallel", "parallel"]}}
              ins(%sums, %bias : {sums}, {bias}) outs(%out : {out}) {{
          ^bb0(%sum: f32, %shift: {element}, %old: {element}):
            %wide = arith.extf %shift : {element} to f32
            {_GELU if self.gelu else ""}
            %narrow = arith.truncf {"%value" if self.gelu else "%sum"} : f32 to {element}
            linalg.yield %narrow : {element}
          }} -> {out}
          return %y : {out}
        }}"""

    def inputs(self) -> list[Any]:
        import torch

        dtype = torch.bfloat16 if self.element == "bf16" else torch.float16
        scales = 1, self.depth**-0.5, 1
        return [(torch.randn(self.shape(each), device="cuda") * s).to(dtype) for each, s in zip(self.loops, scales)]

    def eager(self, a: Any, b: Any, bias: Any) -> Any:
        import torch

        a, b = a.mT if "a" in self.transposed else a, b.mT if "b" in self.transposed else b
        if self.batch == 1:
            a, b = a[0], b[0]
        if not self.gelu:
            return a @ b
        return torch.nn.functional.gelu(torch.addmm(bias, a, b) if self.batch == 1 else a @ b + bias)


CHECKED = [
    *(Case(2560, 1792, 576, transposed=each) for each in ("", "a", "b", "ab")),
    *(Case(1001, 515, 333, "f16", each) for each in ("", "ab")),
    *(Case(1000, 520, 328, element, "b", gelu=True) for element in ("f16", "bf16")),
    Case(777, 1001, 72, transposed="b"),
    Case(200, 136, 64, "f16", "a", batch=37),
    Case(33, 17, 19, batch=5, gelu=True),
    Case(64, 64, 16384),
    Case(2900, 2568, 200, transposed="b", gelu=True, batch=2),
    Case(2904, 5001, 136, transposed="ab"),
    Case(1000, 520, 328, dynamic=True),
    Case(333, 129, 65, dynamic=True, gelu=True),
]
TIMED = [
    Case(4096, 4096, 4096),
    Case(4096, 4096, 4096, gelu=True),
    Case(4096, 4096, 4096, "f16", "b"),
    Case(8192, 3072, 768),
    Case(8192, 3072, 768, gelu=True),
    Case(3000, 5000, 2008),
    Case(8192, 8192, 8192),
    Case(4096, 4096, 4096, dynamic=True),
    Case(4095, 4097, 4093),
]


def _error(case: Case, function: Callable[..., Any]) -> float:
    """The error of the worst row, relative to the size of the largest."""
    inputs = case.inputs()
    wanted = case.eager(*(each.double() for each in inputs))
    errors = (function(*inputs).double() - wanted).norm(dim=-1) / wanted.norm(dim=-1).max()
    return float(errors.max())


def _card_microseconds(call: Callable[[], Any]) -> float:
    """The time of one among many calls, by the card's own clock."""
    import torch

    start, end = (torch.cuda.Event(enable_timing=True) for _ in range(2))
    call(), call()
    start.record()
    for _ in range(_REPEATS):
        call()
    end.record()
    end.synchronize()
    return float(start.elapsed_time(end)) * 1000 / _REPEATS


def _measure(case: Case, timed: bool) -> bool:
    """Print a row, and say whether the product was right."""
    function, inputs = tierce.compile(case.program(), "cuda"), case.inputs()
    is_right = (error := _error(case, function)) < 2 * _TOLERANCE[case.element]
    cells = ["", "", ""]
    if timed:
        calls = {"tierce": partial(function, *inputs), "eager": partial(case.eager, *inputs)}
        times = take_turns({name: partial(_card_microseconds, call) for name, call in calls.items()}, _ROUNDS)
        ours, theirs = map(statistics.median, times.values())
        cells = [f"{ours:.1f}", f"{theirs:.1f}", f"{theirs / ours:.2f}"]
    print_row(case, f"{error:.1e}{'' if is_right else ' WRONG'}", *cells)
    return is_right


class Part(StrEnum):
    CHECK = "check"
    TIME = "time"


def main(parts: Annotated[list[Part] | None, typer.Argument(help="By default, both.")] = None) -> None:
    """Check products of awkward sizes and layouts; check and time large ones."""
    find_backend("cuda")
    print_header("product", "error", "tierce, us", "PyTorch eager, us", "speed")
    cases = {Part.CHECK: CHECKED, Part.TIME: TIMED}
    right = [_measure(case, part is Part.TIME) for part in parts or Part for case in cases[part]]
    raise typer.Exit(not all(right))


if __name__ == "__main__":
    run(main)
