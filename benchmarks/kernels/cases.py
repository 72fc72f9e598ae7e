"""The kernels, each as MLIR and as OpenCL C, with the sizes to run them at and what they should give."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any, NamedTuple

import numpy as np

_GROUP, _TILE, _LAUNCHES = 256, 16, 1000
_ROW, _MATRIX = "memref<?xf32>", "memref<?x?xf32>"
_SHARED_ROW, _SHARED_TILE = (f"memref<{n}xf32, #gpu.address_space<workgroup>>" for n in (_GROUP, f"{_TILE}x{_TILE}"))


def _program(type: str, names: str, block: tuple[int, int], memory: str, body: str, times: int = 1) -> str:
    numbers = {"c0": 0, "c1": 1, "width": block[0], "height": block[1], "times": times}
    constants = "\n".join(f"%{name} = arith.constant {number} : index" for name, number in numbers.items())
    return f"""func.func @main({", ".join(f"%{name}: {type}" for name in names)}) {{
      {constants}
      %zero = arith.constant 0.0 : f32
      %n = memref.dim %a, %c0 : {type}
      %groups = arith.ceildivui %n, %width : index
      scf.for %turn = %c0 to %times step %c1 {{
        gpu.launch blocks(%bx, %by, %bz) in (%gx = %groups, %gy = {"%groups" if block[1] > 1 else "%c1"}, %gz = %c1)
            threads(%x, %y, %z) in (%sx = %width, %sy = %height, %sz = %c1) {memory} {{
          %start = arith.muli %bx, %sx : index
          %i = arith.addi %start, %x : index
          {body}
          gpu.terminator
        }}
      }}
      return
    }}"""


_ADD = f"""%inside = arith.cmpi slt, %i, %n : index
    scf.if %inside {{
      %p = memref.load %a[%i] : {_ROW}
      %q = memref.load %b[%i] : {_ROW}
      %sum = arith.addf %p, %q : f32
      memref.store %sum, %c[%i] : {_ROW}
    }}"""
_ADD_C = """kernel void run(global const float *a, global const float *b, global float *c, long n) {
    long i = get_global_id(0);
    if (i < n) c[i] = a[i] + b[i];
}"""

_MATMUL = f"""%top = arith.muli %by, %sy : index
    %row = arith.addi %top, %y : index
    %total = scf.for %t = %c0 to %n step %width iter_args(%outer = %zero) -> f32 {{
      %column = arith.addi %t, %x : index
      %line = arith.addi %t, %y : index
      %p = memref.load %a[%row, %column] : {_MATRIX}
      %q = memref.load %b[%line, %i] : {_MATRIX}
      memref.store %p, %left[%y, %x] : {_SHARED_TILE}
      memref.store %q, %right[%y, %x] : {_SHARED_TILE}
      gpu.barrier
      %part = scf.for %k = %c0 to %width step %c1 iter_args(%inner = %outer) -> f32 {{
        %u = memref.load %left[%y, %k] : {_SHARED_TILE}
        %v = memref.load %right[%k, %x] : {_SHARED_TILE}
        %product = arith.mulf %u, %v : f32
        %sum = arith.addf %inner, %product : f32
        scf.yield %sum : f32
      }}
      gpu.barrier
      scf.yield %part : f32
    }}
    memref.store %total, %c[%row, %i] : {_MATRIX}"""
_MATMUL_C = f"""kernel void run(global const float *a, global const float *b, global float *c, long n) {{
    local float left[{_TILE}][{_TILE}], right[{_TILE}][{_TILE}];
    long x = get_local_id(0), y = get_local_id(1), i = get_global_id(0), row = get_global_id(1);
    float total = 0;
    for (long t = 0; t < n; t += {_TILE}) {{
        left[y][x] = a[row * n + t + x];
        right[y][x] = b[(t + y) * n + i];
        barrier(CLK_LOCAL_MEM_FENCE);
        for (long k = 0; k < {_TILE}; k++) total += left[y][k] * right[k][x];
        barrier(CLK_LOCAL_MEM_FENCE);
    }}
    c[row * n + i] = total;
}}"""

_REDUCE = f"""%inside = arith.cmpi slt, %i, %n : index
    %own = scf.if %inside -> f32 {{
      %p = memref.load %a[%i] : {_ROW}
      scf.yield %p : f32
    }} else {{
      scf.yield %zero : f32
    }}
    memref.store %own, %sums[%x] : {_SHARED_ROW}
    gpu.barrier
    %half = arith.shrui %sx, %c1 : index
    scf.while (%s = %half) : (index) -> index {{
      %more = arith.cmpi sgt, %s, %c0 : index
      scf.condition(%more) %s : index
    }} do {{
    ^bb0(%s: index):
      %adds = arith.cmpi slt, %x, %s : index
      scf.if %adds {{
        %other = arith.addi %x, %s : index
        %u = memref.load %sums[%x] : {_SHARED_ROW}
        %v = memref.load %sums[%other] : {_SHARED_ROW}
        %sum = arith.addf %u, %v : f32
        memref.store %sum, %sums[%x] : {_SHARED_ROW}
      }}
      gpu.barrier
      %next = arith.shrui %s, %c1 : index
      scf.yield %next : index
    }}
    %first = arith.cmpi eq, %x, %c0 : index
    scf.if %first {{
      %total = memref.load %sums[%c0] : {_SHARED_ROW}
      memref.store %total, %c[%bx] : {_ROW}
    }}"""
_REDUCE_C = f"""kernel void run(global const float *a, global float *c, long n) {{
    local float sums[{_GROUP}];
    long x = get_local_id(0), i = get_global_id(0);
    sums[x] = i < n ? a[i] : 0;
    barrier(CLK_LOCAL_MEM_FENCE);
    for (long s = {_GROUP // 2}; s > 0; s >>= 1) {{
        if (x < s) sums[x] += sums[x + s];
        barrier(CLK_LOCAL_MEM_FENCE);
    }}
    if (x == 0) c[get_group_id(0)] = sums[0];
}}"""


class Case(NamedTuple):
    program: str
    source: str
    """The same kernel in OpenCL C."""
    block: tuple[int, ...]
    shape: tuple[int, ...]
    inputs: int
    reference: Callable[..., Any]
    backend: str = "spirv-cpu"
    launches: int = 1


def cases() -> Iterator[tuple[str, Case]]:
    add = _program(_ROW, "abc", (_GROUP, 1), "", _ADD)
    for n in 1000, 1 << 16, 1 << 20, 1 << 24:
        yield f"add/{n}", Case(add, _ADD_C, (_GROUP,), (n,), 2, np.add)
    tiles = f"workgroup(%left: {_SHARED_TILE}, %right: {_SHARED_TILE})"
    matmul = _program(_MATRIX, "abc", (_TILE, _TILE), tiles, _MATMUL)
    for n in 64, 256, 1024:
        yield f"matmul/{n}", Case(matmul, _MATMUL_C, (_TILE, _TILE), (n, n), 2, np.matmul)
    reduce = _program(_ROW, "ac", (_GROUP, 1), f"workgroup(%sums: {_SHARED_ROW})", _REDUCE)
    for n in 1000, 1 << 16, 1 << 24:
        sums = partial(np.add.reduceat, indices=np.arange(0, n, _GROUP))
        yield f"reduce/{n}", Case(reduce, _REDUCE_C, (_GROUP,), (n,), 1, sums)
    repeated = _program(_ROW, "abc", (_GROUP, 1), "", _ADD, _LAUNCHES)
    yield "launch/opencl", Case(repeated, _ADD_C, (_GROUP,), (_GROUP,), 2, np.add, "opencl", _LAUNCHES)
