"""Export to LLVM IR, with LLVM's own parser as the judge."""

import re
import struct
from pathlib import Path

import pytest

import tierce
from tierce.testing.commands import run_command
from tierce_llvm.export import export

ARM, X86 = "aarch64-unknown-linux-gnu", "x86_64-unknown-linux-gnu"


def exported(text, **options):
    module = tierce.parse(text)
    tierce.run_pipeline(module, "convert-to-llvm")
    return export(module, **options)


def as_llvm_reads(text):
    outcome = run_command(["opt", "-S", "-passes=verify"], text)
    assert outcome.status == 0, outcome.errors
    return outcome.output


def test_every_op_keeps_its_qualifiers():
    found = as_llvm_reads(exported(Path(__file__).with_name("dialect.mlir").read_text()))
    for wanted in (
        'thread_local unnamed_addr constant [3 x i8] c"a\\00\\FF", align 4',
        "<{ i8 0, ptr getelementptr (float, ptr @grid, i32 1) }>",
        '@"other name" = private alias i32, ptr @table',
        "{ i32 7, ptr @start, ptr null }",
        'cold noinline "key"="value" "target-features"="+avx"',
        "@bounded(i32 range(i32 0, 8), ptr addrspace(3))",
        "define zeroext i1 @arithmetic",
        "add nuw nsw i64", "sdiv exact", "or disjoint", "trunc nsw", "uitofp nneg", "fmul nnan contract",
        "define fastcc void @memory(ptr noalias align 8",
        "getelementptr inbounds nuw", 'syncscope("singlethread") acquire, align 4', "!nontemporal",
        "cmpxchg weak", "@llvm.masked.load.v4f32.p0(ptr align 4", "call fast <4 x float> @llvm.sqrt.v4f32",
        "tail call i32 (ptr, ...) @printf", '!{!"llvm.loop.unroll.count", i32 4}', '"branch_weights", i32 9, i32 1',
    ):  # fmt: skip
        assert wanted in found


@pytest.mark.parametrize(
    ("literal", "wanted"),
    [
        ("0.1 : f32", "float 0x3FB99999A0000000"),
        ("0x7FA00001 : f32", "float 0x7FF4000020000000"),
        ("-0.0 : f64", "double -0.000000e+00"),
        ("1.0 : f16", "half 0xH3C00"),
        ("1.0 : bf16", "bfloat 0xR3F80"),
        ("1.0 : f80", "x86_fp80 0xK3FFF8000000000000000"),
        ("1.0 : f128", "fp128 0xL00000000000000003FFF000000000000"),
        ("1.0 : f8E4M3FN", "i8 56"),
        ("255 : i8", "i8 -1"),
        ("dense<[true, false]> : vector<2xi1>", "<2 x i1> <i1 true, i1 false>"),
        ("dense<3> : vector<4xindex>", "<4 x i64> splat (i64 3)"),
    ],
)
def test_constants_keep_their_bits(literal, wanted):
    type = literal.rpartition(" : ")[2]
    text = f"func.func @f() -> {type} {{ %0 = arith.constant {literal}\n return %0 : {type} }}"
    assert f"ret {wanted}\n" in as_llvm_reads(exported(text))


def test_names_and_strings_stay_data():
    text = r'llvm.mlir.global @"a\22 = global i8 0\0A@\22b"("\22\0A\\") {section = "s\22"}'
    found = as_llvm_reads(exported(text))
    assert re.findall("^@.*", found, re.MULTILINE) == [
        r'@"a\22 = global i8 0\0A@\22b" = global [3 x i8] c"\22\0A\\", section "s\22"'
    ]


def test_effects_on_a_targets_own_memory_are_kept():
    places = (
        "other = none, argMem = read, inaccessibleMem = none, errnoMem = none, targetMem0 = write, targetMem1 = none"
    )
    found = as_llvm_reads(exported(f"llvm.func @f() attributes {{memory_effects = #llvm.memory_effects<{places}>}}"))
    assert "memory(argmem: read, target_mem0: write)" in found


def test_large_globals_avoid_decimal_text():
    data = struct.pack("<600f", *range(600))
    text = f"""
        memref.global "private" constant @weights : memref<600xf32> = dense<"0x{data.hex()}"> {{alignment = 64}}
        memref.global "private" @state : memref<600xf32> = dense<"0x{data.hex()}">
        memref.global "private" constant @small : memref<2xi32> = dense<[1, 2]>
        memref.global "private" constant @zeros : memref<100000000xf32> = dense<0.0>"""
    external = {}
    found = as_llvm_reads(exported(text, external=external))
    assert external == {"weights": (data, 64)}
    assert "@weights = external constant [600 x float], align 64" in found
    assert '@state = private global [2400 x i8] c"\\00\\00\\00\\00\\00\\00\\80?' in found
    assert "[i32 1, i32 2]" in found
    assert "[100000000 x float] zeroinitializer" in found
    assert "@weights = private constant [2400 x i8]" in as_llvm_reads(exported(text))


@pytest.mark.parametrize(
    ("argument", "body", "triple", "message"),
    [
        ("vector<[4]xf32>", "", X86, "does not support scalable vectors"),
        ("i0", "", X86, "cannot compute with the type i0"),
        ("memref<4xf32, affine_map<(i) -> (i mod 2)>>", "", X86, "its layout has no strides"),
        ("f8E5M2", "arith.addf %a, %a : f8E5M2", X86, "no arithmetic on f8E5M2"),
        (
            "f8E5M2",
            "%m = memref.alloca() : memref<f8E5M2> memref.atomic_rmw addf %a, %m[] : (f8E5M2, memref<f8E5M2>) -> f8E5M2",
            X86,
            "no arithmetic on f8E5M2",
        ),
        ("i13", "llvm.intr.bswap(%a) : (i13) -> i13", X86, "even number of bytes"),
        ("f128", "arith.maximumf %a, %a : f128", X86, "cannot compile for f128"),
        ("f80", "arith.negf %a : f80", ARM, "uses f80"),
        ("i200", "arith.sitofp %a : i200 to f32", ARM, "cannot compile for this target"),
        ("i32", 'llvm.call_intrinsic "llvm.nvvm.barrier0"() : () -> ()', X86, "does not have"),
        ("i32", "scf.execute_region { scf.yield }", X86, "'scf.execute_region' op cannot be lowered to LLVM IR"),
    ],
)
def test_what_llvm_cannot_compile_is_a_located_error(argument, body, triple, message):
    with pytest.raises(tierce.Error, match=message) as caught:
        exported(f"func.func @f(%a: {argument}) {{ {body}\n return }}", triple=triple)
    assert caught.value.location is not None
