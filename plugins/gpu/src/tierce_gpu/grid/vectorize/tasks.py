"""A kernel in the llvm dialect in; a function that runs a whole grid of it on the CPU's thread pool out."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial

from tierce import ir
from tierce.dialect import ConstantLike, NoMemoryEffect
from tierce.rewrite import Builder
from tierce_gpu.device import Triple
from tierce_gpu.grid.analysis.interleaving import interleave_private_memory
from tierce_gpu.grid.analysis.layout import Layout, choose_layout
from tierce_gpu.grid.analysis.levels import find_levels
from tierce_gpu.grid.analysis.pruning import prune
from tierce_gpu.grid.nodes import Item, Loop, Node, walk
from tierce_gpu.grid.primitives import Primitives
from tierce_gpu.grid.scalarize.calls import to_items
from tierce_gpu.grid.scalarize.leaves import leaf_types
from tierce_gpu.grid.vectorize.flow import Flow
from tierce_gpu.grid.vectorize.workgroups import Place, Workgroup
from tierce_llvm.dialects import llvm
from tierce_llvm.transforms.expressions import Code, Values

_STACK_BYTES = 192 << 10
_ALIGNMENT = 64
_WORTH_SHARING = 16_000
"""The guessed instructions of a launch below which other threads cost more than they save."""
_NEVER = 1 << 62
_GUESSED_TRIPS = 16


def define_launch(kernel: llvm.Func, name: str, size: Triple, subgroup_size: int, vector_bytes: int) -> None:
    """Add the function `name` beside a kernel. It takes the grid and then the kernel's arguments, pointers as i64."""
    assert kernel.parent_op is not None
    items = to_items(kernel)
    used = prune(items)
    layout = choose_layout(used, size, subgroup_size, vector_bytes // 4)
    interleave_private_memory(items, layout.lanes)
    find_levels(items, used, layout)
    # Any other call may print, which should come in the order of the workgroups.
    calls = any(isinstance(item, Node) and item.kind is llvm.Call and not item.is_failure for item in walk(items))
    fewest = _NEVER if calls else _WORTH_SHARING // (layout.gangs * _cost(items) + 1)

    types = [ir.i64] * 3 + [type for value in kernel.arguments for type in leaf_types(value.type)]
    b = Builder.ahead_of(kernel)
    task = b.insert(llvm.Func.build(f"{name}.task", [llvm.ptr, ir.i64, ir.i64]))
    _Task(task, kernel.parent_op).write(items, layout, types)

    launch = b.insert(llvm.Func.build(name, [ir.i64 if type is llvm.ptr else type for type in types]))
    code = Primitives(Builder(launch.body.block, None, kernel.location), kernel.parent_op)
    context = code.put(llvm.Alloca(code.constant(len(types)), ir.i64, _ALIGNMENT))
    for value in launch.arguments:
        code.store(value, code.advance(context, value.index, ir.i64))
    x, y, z, *_ = launch.arguments
    count = code(llvm.Mul, code(llvm.Mul, x, y), z)
    code.call("tierce_parallel_for", [code.put(llvm.AddressOf(task.sym_name)), context, count, code.constant(fewest)])
    code.b.insert(llvm.Return())


def _cost(items: Sequence[Item]) -> int:
    """A guess at the instructions that one gang runs."""
    return sum(
        1 if isinstance(item, Node) else sum(map(_cost, item.arms)) * (_GUESSED_TRIPS if isinstance(item, Loop) else 1)
        for item in items
    )


class _Task:
    """The function that runs the workgroups from one number up to another."""

    def __init__(self, function: llvm.Func, module: ir.Operation) -> None:
        self.function, self.code = function, Flow(function)
        self.entry = Primitives(self.code.entry.b, module)
        self.stack_left, self.heap = _STACK_BYTES, list[ir.Value]()

    def allocate(self, size: int, cleared: bool) -> ir.Value:
        """Memory that a kernel may read unset is cleared, as LLVM would drop the checks of what it holds."""
        entry, size = self.entry, max(size, 1)
        if size <= self.stack_left:
            self.stack_left -= size
            memory = entry.put(llvm.Alloca(entry.constant(1), llvm.ArrayType(size, ir.i8), _ALIGNMENT))
        else:
            memory = entry.call("tierce_allocate", entry.alike(size, _ALIGNMENT), llvm.ptr).result
            self.heap.append(memory)
        if cleared:
            entry.b.insert(llvm.INTRINSICS["memset"](memory, entry.constant(0, ir.i8), entry.constant(size), False))
        return memory

    def write(self, items: list[Item], layout: Layout, types: Sequence[ir.Type]) -> None:
        code, (context, begin, end) = self.code, self.function.arguments
        words = [code.load(code.advance(context, position, ir.i64), type) for position, type in enumerate(types)]
        grid = words[:3]

        def workgroup(y: ir.Value, z: ir.Value, x: ir.Value) -> None:
            Workgroup(code, layout, Place(words[3:], (x, y, z), grid), self.allocate).write(items)

        def row(state: Values) -> Values:
            (number,) = state
            first, rows = code(llvm.URem, number, grid[0]), code(llvm.UDiv, number, grid[0])
            stop = _bounded(code, code.intrinsic("umin", grid[0], code(llvm.Add, first, code(llvm.Sub, end, number))))
            y, z = (_bounded(code, code(kind, rows, grid[1])) for kind in (llvm.URem, llvm.UDiv))
            code.count(first, stop, partial(workgroup, y, z))
            return [code(llvm.Add, number, code(llvm.Sub, stop, first))]

        code.repeat([begin], lambda state: code.compare(state[0], "ult", end), row)
        self.entry.b = code.b
        for memory in self.heap:
            self.entry.call("tierce_free", [memory])
        code.b.insert(llvm.Return())
        for op in reversed(self.function.walk()):
            if op.results and not op.result.users and not op.traits.isdisjoint((NoMemoryEffect, ConstantLike)):
                op.erase()


def _bounded(code: Code, value: ir.Value) -> ir.Value:
    """The same value, in a form that shows LLVM how small a grid's sizes are."""
    return code(llvm.And, value, 2**31 - 1)
