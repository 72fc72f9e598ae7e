"""Kernels in; SPIR-V that is valid, and that reads back, out."""

import random
import struct
import subprocess

import pytest

import tierce
from tierce.testing.commands import run_command
from tierce.testing.upstream import assert_round_trips, tool
from tierce_gpu.dialects import gpu
from tierce_gpu_spirv.binary.reader import read
from tierce_gpu_spirv.binary.writer import write
from tierce_gpu_spirv.dialects import spirv
from tierce_gpu_spirv.environments import OPENCL, VULKAN
from tierce_gpu_spirv.lowering import lower
from tierce_gpu_spirv.testing import assert_valid
from tierce_gpu_spirv.translate import translate

# Each body computes %r from %x, the element of %a at the invocation's position %i.
BODIES = {
    "remainder": ("i32", "%k = arith.constant -7 : i32\n%r = arith.remsi %x, %k : i32"),
    "float_remainder": ("f32", "%k = arith.constant 0.3 : f32\n%r = arith.remf %x, %k : f32"),
    "wide_quotient": ("i64", "%k = arith.constant 7 : i64\n%r = arith.divsi %k, %x : i64"),
    "power": ("f32", "%r = math.powf %x, %x : f32"),
    "maximum": ("f32", "%k = arith.constant 0.0 : f32\n%r = arith.maximumf %x, %k : f32"),
    "polynomials": ("f32", "%e = math.tanh %x : f32\n%s = math.sin %e : f32\n%r = math.round %s : f32"),
    "bits": ("i64", "%z = math.ctlz %x : i64\n%l, %r = arith.mulsi_extended %z, %x : i64"),
    "truth": ("i1", "%r = arith.xori %x, %x : i1"),
    "brain_float": ("bf16", "%r = arith.mulf %x, %x : bf16"),
    "narrow_atomic": ("i8", "%r = memref.atomic_rmw maxs %x, %a[%c0] : (i8, memref<64xi8>) -> i8"),
    "float_atomic": ("f32", "%r = memref.atomic_rmw addf %x, %a[%c0] : (f32, memref<64xf32>) -> f32"),
    "subgroup": ("f32", "%r = gpu.subgroup_reduce maximumf %x cluster(size = 4) : (f32) -> f32"),
    "table": ("i32", "%t = memref.get_global @table : memref<2xi32>\n%r = memref.load %t[%i] : memref<2xi32>"),
    "shared_atomic": (
        "f32",
        """%w = memref.alloc() : memref<4xf32, #gpu.address_space<workgroup>>
        gpu.barrier
        %r = memref.atomic_rmw addf %x, %w[%c0] : (f32, memref<4xf32, #gpu.address_space<workgroup>>) -> f32""",
    ),
    "wide_vector": (
        "f32",
        """%v = vector.load %a[%c0] : memref<64xf32>, vector<8xf32>
        %w = vector.transfer_read %a[%i], %x : memref<64xf32>, vector<8xf32>
        %p = arith.mulf %v, %w : vector<8xf32>
        %r = vector.reduction <add>, %p : vector<8xf32> into f32""",
    ),
    "branches": (
        "i32",
        """%one = arith.constant 1 : i32
        cf.br ^head(%x, %one : i32, i32)
        ^head(%n: i32, %r: i32):
        %more = arith.cmpi sgt, %n, %one : i32
        cf.cond_br %more, ^body, ^done
        ^body:
        %half = arith.shrsi %n, %one : i32
        %sum = arith.addi %r, %n : i32
        cf.br ^head(%half, %sum : i32, i32)
        ^done:""",
    ),
    "loop": (
        "i32",
        """%c1 = arith.constant 1 : index
        %r = scf.for %j = %c0 to %i step %c1 iter_args(%s = %x) -> i32 {
          %t = arith.addi %s, %x : i32
          scf.yield %t : i32
        }""",
    ),
}


def program(name):
    type, body = BODIES[name]
    return f"""gpu.module @kernels {{
      memref.global "private" constant @table : memref<2xi32> = dense<[3, 5]>
      gpu.func @kernel(%a: memref<64x{type}>, %b: memref<64x{type}>) kernel
          attributes {{known_block_size = array<i32: 64, 1, 1>}} {{
        %c0 = arith.constant 0 : index
        %i = gpu.thread_id x
        %x = memref.load %a[%i] : memref<64x{type}>
        {body}
        memref.store %r, %b[%i] : memref<64x{type}>
        gpu.return
      }}
    }}"""


def lowered(name, target=VULKAN):
    return lower(tierce.parse(program(name)).walk(gpu.Module)[0], target)


@pytest.mark.parametrize("name", BODIES)
@pytest.mark.parametrize(
    ("target", "environment"), [(VULKAN, "vulkan1.1"), (OPENCL, "spv1.3")], ids=["shader", "kernel"]
)
def test_binaries_are_valid_and_read_back(name, target, environment):
    module = lowered(name, target)
    assert_valid(binary := write(module), environment)
    assert_valid(write(read(binary)), environment)
    assert_round_trips(str(module))


@pytest.mark.parametrize("name", ["remainder", "maximum", "wide_vector"])
def test_upstream_binaries_read_back(name):
    module = lowered(name)
    del module.attributes[spirv.TARGET_ENV]
    command = [tool("mlir-translate"), "--no-implicit-module", "--serialize-spirv"]
    done = subprocess.run(command, input=str(module).encode(), capture_output=True, check=False)
    assert done.returncode == 0, done.stderr
    assert len(read(done.stdout).walk(spirv.Load)) == len(module.walk(spirv.Load))


def test_shaders_avoid_the_undefined_remainder():
    assert not lowered("remainder").walk(spirv.SRem)


def test_nvidias_wide_divisions_each_have_a_branch():
    nvidia = spirv.TargetEnv(VULKAN.triple, VULKAN.limits, "Vulkan", "NVIDIA")
    assert_valid(write(module := lowered("wide_quotient", nvidia)), "vulkan1.1")
    assert [bool(op.enclosing(spirv.Selection)) for op in module.walk(spirv.SDiv)] == [True]


def test_a_shader_without_doubles_has_the_drivers_power():
    module = lowered("power", spirv.TargetEnv(spirv.VerCapExt(3, ("Shader",)), VULKAN.limits))
    assert_valid(write(module), "vulkan1.1")
    assert module.walk(spirv.GLPow)


def test_a_kernel_prints_with_opencls_instruction():
    text = program("truth").replace("gpu.return", 'gpu.printf "%d", %r : i1\ngpu.return')
    assert_valid(binary := translate(tierce.parse(text), "opencl"))
    assert read(binary).walk(spirv.CLprintf)
    with pytest.raises(tierce.Error, match="gpu-lower-printf"):
        translate(tierce.parse(text), "vulkan")


def test_aligned_vectors_move_four_elements_at_once():
    assert [str(op.result.type) for op in lowered("wide_vector").walk(spirv.Load)].count("vector<4xf32>") >= 2


def test_a_missing_capability_is_a_located_error():
    with pytest.raises(tierce.Error, match="capability Int64") as caught:
        lowered("bits", spirv.TargetEnv(spirv.VerCapExt(3, ("Shader",)), VULKAN.limits))
    assert caught.value.location


@pytest.mark.parametrize("instruction", [(33, 2, 1, 1), (30, 2, 1), (29, 2, 1), (32, 2, 7, 1), (23, 2, 1, 4)])
def test_no_type_is_made_of_void(instruction):
    """The instructions are OpTypeFunction, Struct, RuntimeArray, Pointer and Vector, after an OpTypeVoid."""
    opcode, *operands = instruction
    words = [0x07230203, 0x10300, 0, 3, 0, 2 << 16 | 19, 1, len(instruction) << 16 | opcode, *operands]
    with pytest.raises(tierce.Error, match="void only as a function's result"):
        read(struct.pack(f"<{len(words)}I", *words))


def test_damage_is_an_error_and_never_a_crash():
    binary, generator, refused = write(lowered("branches")), random.Random(0), 0
    for _ in range(150):
        damaged = bytearray(binary)
        struct.pack_into("<I", damaged, 4 * generator.randrange(len(binary) // 4), generator.randrange(60))
        try:
            read(bytes(damaged))
        except tierce.Error:
            refused += 1
    assert refused > 75
    with pytest.raises(tierce.Error, match="damaged"):
        read(binary[:-4])


def test_cooperative_matrices_share_memory_through_barriers():
    a, b, c = (f'!gpu.mma_matrix<16x16xf16, "{role}Op">' for role in "ABC")
    place = "%m[%c0, %c0] {leadDimension = 16 : index}"
    text = f"""gpu.module @kernels {{
      gpu.func @kernel(%m: memref<16x16xf16>) kernel attributes {{known_block_size = array<i32: 32, 1, 1>}} {{
        %c0 = arith.constant 0 : index
        %zero = arith.constant 0.0 : f16
        %a = gpu.subgroup_mma_load_matrix {place} : memref<16x16xf16> -> {a}
        %b = gpu.subgroup_mma_load_matrix {place} : memref<16x16xf16> -> {b}
        %c = gpu.subgroup_mma_constant_matrix %zero : {c}
        %d = gpu.subgroup_mma_compute %a, %b, %c : {a}, {b} -> {c}
        %e = gpu.subgroup_mma_elementwise addf %d, %c : ({c}, {c}) -> {c}
        gpu.barrier
        gpu.subgroup_mma_store_matrix %e, {place} : {c}, memref<16x16xf16>
        gpu.return
      }}
    }}"""
    capabilities = (*VULKAN.triple.capabilities, "CooperativeMatrixKHR", "VulkanMemoryModel")
    target = spirv.TargetEnv(spirv.VerCapExt(6, capabilities, ("SPV_KHR_cooperative_matrix",)))
    module = lower(tierce.parse(text).walk(gpu.Module)[0], target)
    assert str(module).count("NonPrivatePointer") == 3
    assert_valid(write(read(write(module))), "vulkan1.3")
    assert_round_trips(str(module))


def test_opt_reads_what_translate_writes(tmp_path):
    path = str(tmp_path / "kernel.spv")
    done = run_command(["tierce", "translate", "--to", "spirv", "--chip", "opencl", "-o", path], program("loop"))
    assert done.status == 0
    assert 'spirv.EntryPoint "Kernel" @kernel' in run_command(["tierce", "opt", path]).output


def test_modules_that_share_names_go_into_one_file():
    first = program("table")
    second = first.replace("@kernels", "@others").replace("[3, 5]", "[7, 9]")
    assert_valid(binary := translate(tierce.parse(first + second)), "vulkan1.1")
    module = read(binary)
    assert [op.function for op in module.walk(spirv.EntryPoint)] == ["kernel", "others_kernel"]
    tables = [op.initializer.owner.value for op in module.walk(spirv.Variable)]
    assert [[each.value for each in table.values] for table in tables] == [[3, 5], [7, 9]]
