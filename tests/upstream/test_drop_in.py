"""Programs print the same whichever of tierce and MLIR lowers them, and whichever runs them."""

import re
from pathlib import Path

import numpy as np
import pytest

from tests.upstream.commands import run_tierce
from tierce.testing.upstream import mlir_opt, mlir_runner
from tierce_check.programs.graphs import Graph

PROGRAMS = {path.stem: path for path in sorted(Path(__file__).parent.glob("programs/*.mlir"))}
# Spelled as for mlir-opt, and given to both tools.
BUFFERIZE = [
    "--convert-elementwise-to-linalg",
    "--one-shot-bufferize=bufferize-function-boundaries allow-return-allocs-from-loops",
]
_LOWER = """--convert-bufferization-to-memref --convert-linalg-to-loops --expand-realloc --lower-vector-mask
    --lower-vector-multi-reduction --convert-vector-to-scf --affine-expand-index-ops --lower-affine --scf-forall-to-for
    --convert-scf-to-cf --memref-expand --expand-strided-metadata --lower-affine --arith-expand --convert-vector-to-llvm
    --convert-math-to-llvm --convert-math-to-libm --finalize-memref-to-llvm --convert-func-to-llvm
    --convert-arith-to-llvm --convert-cf-to-llvm --convert-index-to-llvm --convert-ub-to-llvm
    --reconcile-unrealized-casts"""
PIPELINE = BUFFERIZE + _LOWER.split()
NUMBER = re.compile(r"-?\d+\.?\d*(?:e[-+]\d+)?|-?nan|-?inf")


def graph_program(seed):
    """A random graph, called on constants by a `main` that prints its results."""
    graph = Graph(seed, dynamic=seed % 3 == 2, element=["f32", "i32"][seed % 2], unusual=seed % 4 > 1)
    printer, unranked = f"@printMemref{graph.element.upper()}", f"tensor<*x{graph.element}>"
    lines = []
    for name, array in graph.arguments.items():
        type = f"tensor<{''.join(f'{size}x' for size in array.shape)}{graph.element}>"
        lines.append(f'{name}_ = arith.constant dense<"0x{array.tobytes().hex()}"> : {type}')
        lines.append(f"{name} = tensor.cast {name}_ : {type} to {graph.type(name)}")
    inputs, results = (", ".join(map(graph.type, values)) for values in (graph.arguments, graph.results))
    lines.append(f"%r:{len(graph.results)} = call @graph({', '.join(graph.arguments)}) : ({inputs}) -> ({results})")
    for i, result in enumerate(graph.results):
        lines.append(f"%u{i} = tensor.cast %r#{i} : {graph.type(result)} to {unranked}")
        lines.append(f"call {printer}(%u{i}) : ({unranked}) -> ()")
    main = "\n".join(["func.func @main() {", *lines, "return\n}"])
    return f"{graph.text().replace('@main', '@graph')}\nfunc.func private {printer}({unranked})\n{main}"


def assert_same(found, wanted):
    """But for addresses, layouts, and rounding in sums whose order is free."""
    found, wanted = (re.sub(r"base@ = \w+|offset = \d+|strides = \[.*?\]", "", text) for text in (found, wanted))
    assert NUMBER.sub("#", found).split() == NUMBER.sub("#", wanted).split()
    one, other = (np.array(NUMBER.findall(text), float) for text in (found, wanted))
    assert other.size
    is_exact = "." not in wanted
    np.testing.assert_allclose(
        one, other, rtol=0 if is_exact else 1e-3, atol=0 if is_exact else 1e-3 * np.median(abs(other))
    )


@pytest.fixture(params=[*PROGRAMS, *range(10), 14])
def program(request):
    text = PROGRAMS[request.param].read_text() if request.param in PROGRAMS else graph_program(request.param)
    return text, run_tierce("run", "--entry-point-result=void", "--backend=interp", text=text)


def test_lowered_by_tierce_and_run_by_mlir_runner(program):
    text, wanted = program
    assert_same(mlir_runner(run_tierce("opt", *PIPELINE, text=text)).decode(), wanted)


def test_lowered_by_mlir_opt_and_run_by_tierce(program):
    text, wanted = program
    if re.search(r"linalg\.pack|tensor\.gather", text):  # mlir-opt 22 cannot bufferize these
        text = run_tierce("opt", *BUFFERIZE, text=text)
    assert_same(run_tierce("run", "--entry-point-result=void", text=mlir_opt(text, *PIPELINE)), wanted)


@pytest.mark.parametrize("name", [name for name in PROGRAMS if name != "linalg"])  # which would take seconds
def test_the_interpreter_runs_lowered_programs(name):
    text, run = PROGRAMS[name].read_text(), ("run", "--entry-point-result=void", "--backend=interp")
    assert_same(run_tierce(*run, text=run_tierce("opt", *PIPELINE, text=text)), run_tierce(*run, text=text))
