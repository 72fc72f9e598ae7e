"""The instructions that no gpu program leads to, run on the grid of `spirv-cpu`, and the SPIR-V that it makes."""

from itertools import accumulate

import numpy as np
import pytest

import tierce
from tierce_gpu.testing import one_launch
from tierce_gpu_spirv import backend
from tierce_gpu_spirv.binary.writer import write
from tierce_gpu_spirv.dialects import spirv
from tierce_gpu_spirv.testing import assert_valid

POINTER, LANES = "!spirv.ptr<i32, CrossWorkgroup>", 20
X = [7 * i - 50 for i in range(LANES)]
ODD = [x % 2 for x in X]
FLOAT = "%f = spirv.ConvertSToF %x : i32 to f32\n{}\n%y = spirv.ConvertFToS %g : f32 to i32"
PAIR = "%v = spirv.CompositeConstruct %f, %f : (f32, f32) -> vector<2xf32>\n"
TRIPLES = """%start = spirv.Constant dense<[0.0, 1.0, 0.0]> : vector<3xf32>
    %u = spirv.CompositeInsert %f, %start[0 : i32] : f32 into vector<3xf32>
    %v = spirv.Constant dense<[4.0, 5.0, 6.0]> : vector<3xf32>
"""
MATRIX = "!spirv.matrix<3 x vector<3xf32>>"
TRUTH = "%t = {}\n%y = spirv.Select %t, %c1, %c0 : i1, i32"
BALLOT = "%b = spirv.GroupNonUniformBallot <Subgroup> %odd : vector<4xi32>\n%y = spirv.GroupNonUniformBallot"
CASES = {
    "%y = spirv.SMod %x, %c3 : i32": [x % 3 for x in X],
    "%y = spirv.BitFieldUExtract %x, %c1, %c3 : i32, i32, i32": [x >> 1 & 7 for x in X],
    "%y = spirv.BitFieldSExtract %x, %c1, %c3 : i32, i32, i32": [(x >> 1 & 7 ^ 4) - 4 for x in X],
    "%y = spirv.BitFieldInsert %x, %c3, %c1, %c3 : i32, i32, i32": [x & ~14 | 6 for x in X],
    "%y = spirv.GL.FindSMsb %x : i32": [max(x, ~x).bit_length() - 1 for x in X],
    "%y = spirv.GL.FindILsb %x : i32": [(x & -x).bit_length() - 1 for x in X],
    "%y = spirv.GL.SClamp %x, %c0, %c3 : i32": [min(max(x, 0), 3) for x in X],
    "%p = spirv.IAddCarry %x, %c3 : !spirv.struct<(i32, i32)>\n"
    "%y = spirv.CompositeExtract %p[1 : i32] : !spirv.struct<(i32, i32)>": [int(-3 <= x < 0) for x in X],
    "%p = spirv.SMulExtended %x, %c3 : !spirv.struct<(i32, i32)>\n"
    "%y = spirv.CompositeExtract %p[1 : i32] : !spirv.struct<(i32, i32)>": [-(x < 0) for x in X],
    FLOAT.format(PAIR + "%g = spirv.Dot %v, %v : vector<2xf32> -> f32"): [2 * x * x for x in X],
    FLOAT.format("%g = spirv.GL.FSign %f : f32"): np.sign(X).tolist(),
    FLOAT.format("%g = spirv.CL.asinh %f : f32"): np.arcsinh(X).astype(int).tolist(),
    FLOAT.format(TRIPLES + "%g = spirv.GL.Length %u : vector<3xf32> -> f32"): [int(np.hypot(x, 1)) for x in X],
    FLOAT.format(
        TRIPLES + "%w = spirv.GL.Cross %u, %v : vector<3xf32>\n%g = spirv.CompositeExtract %w[2 : i32] : vector<3xf32>"
    ): [5 * x - 4 for x in X],
    FLOAT.format(
        TRIPLES
        + f"""%m = spirv.CompositeConstruct %u, %v, %v : (vector<3xf32>, vector<3xf32>, vector<3xf32>) -> {MATRIX}
        %w = spirv.MatrixTimesVector %m, %v : {MATRIX}, vector<3xf32> -> vector<3xf32>
        %g = spirv.CompositeExtract %w[0 : i32] : vector<3xf32>"""
    ): [4 * x + 44 for x in X],
    """%twice = spirv.SpecConstantOperation wraps "spirv.IAdd"(%c3, %c3) : (i32, i32) -> i32
    %slot = spirv.Variable init(%c3) : !spirv.ptr<i32, Function>
    %held = spirv.Load "Function" %slot : i32
    %y = spirv.IMul %held, %twice : i32""": [18] * LANES,
    f"""%k = spirv.Constant -1 : i32
    %old = spirv.AtomicCompareExchange <Device> <None> <None> %place, %c3, %k : {POINTER}
    spirv.MemoryBarrier <Device>, <AcquireRelease>
    %y = spirv.Load "CrossWorkgroup" %place : i32""": [3 if x == -1 else x for x in X],
    "%four = spirv.Constant 4 : i32\n"
    "%y = spirv.GroupNonUniformRotateKHR <Subgroup> %x, %c1, cluster_size(%four) : i32, i32, i32 -> i32": [
        X[i & ~3 | (i + 1) % 4] for i in range(LANES)
    ],
    TRUTH.format("spirv.GroupNonUniformAllEqual <Subgroup> %x : i32, i1"): [0] * LANES,
    TRUTH.format("spirv.GroupNonUniformAllEqual <Subgroup> %c3 : i32, i1"): [1] * LANES,
    "%y = spirv.GroupNonUniformIAdd <Subgroup> <InclusiveScan> %x : i32 -> i32": list(accumulate(X)),
    "%y = spirv.GroupNonUniformSMax <Subgroup> <ExclusiveScan> %x : i32 -> i32": [-(2**31), *X[:-1]],
    "%y = spirv.GroupNonUniformShuffleXor <Subgroup> %x, %c3 : i32, i32": [X[i ^ 3] for i in range(LANES)],
    "%y = spirv.GroupNonUniformBroadcast <Subgroup> %x, %c3 : i32, i32": [X[3]] * LANES,
    TRUTH.format("spirv.GroupNonUniformElect <Subgroup> : i1"): [1] + [0] * (LANES - 1),
    TRUTH.format("spirv.GroupNonUniformAny <Subgroup> %odd : i1"): [1] * LANES,
    TRUTH.format("spirv.GroupNonUniformAll <Subgroup> %odd : i1"): [0] * LANES,
    BALLOT + "BitCount <Subgroup> <InclusiveScan> %b : vector<4xi32> -> i32": list(accumulate(ODD)),
    BALLOT + "FindMSB <Subgroup> %b : vector<4xi32>, i32": [LANES - 1] * LANES,
}


@pytest.mark.parametrize("lines", CASES, ids=range(len(CASES)))
def test_instructions(lines, monkeypatch):
    def replacement(kernel, options):
        text = f"""spirv.module Physical64 OpenCL {{
          spirv.GlobalVariable @index built_in("LocalInvocationIndex") : !spirv.ptr<i64, Input>
          spirv.func @{kernel.function.sym_name}(%a: {POINTER}) "None" {{
            {"".join(f"%c{n} = spirv.Constant {n} : i32 " for n in (0, 1, 3))}
            %index = spirv.mlir.addressof @index : !spirv.ptr<i64, Input>
            %i = spirv.Load "Input" %index : i64
            %place = spirv.PtrAccessChain %a[%i] : {POINTER}, i64 -> {POINTER}
            %x = spirv.Load "CrossWorkgroup" %place : i32
            %bit = spirv.BitwiseAnd %x, %c1 : i32
            %odd = spirv.IEqual %bit, %c1 : i32
            {lines}
            spirv.Store "CrossWorkgroup" %place, %y : i32
            spirv.Return
          }}
        }}"""
        return tierce.parse(text).walk(spirv.Module)[0]

    monkeypatch.setattr(backend, "to_spirv", replacement)
    body = f"%zero = arith.constant 0 : i32\nmemref.store %zero, %a[%t] : memref<{LANES}xi32>"
    function = tierce.compile(one_launch(f"%a: memref<{LANES}xi32>", body, threads=LANES), "spirv-cpu")
    function(found := np.array(X, np.int32))
    assert found.tolist() == CASES[lines]


def test_what_runs_is_valid_spirv_with_its_checks(monkeypatch):
    modules, original = [], backend.to_spirv
    monkeypatch.setattr(backend, "to_spirv", lambda *given: modules.append(original(*given)) or modules[-1])
    body = """%x = memref.load %a[%i] : memref<?xf32>
      %sum = gpu.all_reduce add %x uniform {} : (f32) -> f32
      %old = memref.atomic_rmw addf %sum, %a[%k0] : (f32, memref<?xf32>) -> f32
      gpu.printf "%f", %old : f32"""
    tierce.compile(one_launch("%a: memref<?xf32>", body, threads=64), "spirv-cpu")
    assert "spirv.FunctionCall @tierce_failure" in str(modules[0])
    assert_valid(write(modules[0]))
