"""Upstream's lesser passes: each must make its change, leave IR that mlir-opt takes, and keep what a program prints."""

import pytest

import tierce
from tierce.testing.commands import run_command
from tierce.testing.upstream import mlir_opt


def filling(body, type="memref<7x10xi32>", extra=""):
    """A program whose `body` writes to %m, which is then printed."""
    return f"""{extra}
    func.func @main() {{
      %c0 = arith.constant 0 : index
      %c1 = arith.constant 1 : index
      %c2 = arith.constant 2 : index
      %c7 = arith.constant 7 : index
      %c10 = arith.constant 10 : index
      %zero = arith.constant 0 : i32
      %m = memref.alloc() : {type}
      affine.for %i = 0 to 7 {{ affine.for %j = 0 to 10 {{ affine.store %zero, %m[%i, %j] : {type} }} }}
      {body}
      affine.for %i = 0 to 7 {{ affine.for %j = 0 to 10 {{
        %v = affine.load %m[%i, %j] : {type}
        vector.print %v : i32
      }} }}
      return
    }}"""


def update(dialect, type="memref<7x10xi32>"):
    return f"""
    %p = arith.muli %i, %c10 : index
    %q = arith.addi %p, %j : index
    %r = arith.index_cast %q : index to i32
    %old = {dialect}.load %m[%i, %j] : {type}
    %new = arith.addi %old, %r : i32
    {dialect}.store %new, %m[%i, %j] : {type}"""


TILED = "memref<7x10xi32, affine_map<(i, j) -> (j floordiv 4, i, j mod 4)>>"
AFFINE = filling(f"affine.for %i = 0 to 7 {{ affine.for %j = 1 to 10 step 2 {{ {update('affine')} }} }}")
PARALLEL = filling(f"scf.parallel (%i, %j) = (%c0, %c1) to (%c7, %c10) step (%c1, %c2) {{ {update('memref')} }}")
FOR = filling(f"scf.for %i = %c1 to %c7 step %c2 {{ scf.for %j = %i to %c10 step %c1 {{ {update('memref')} }} }}")
LAYOUT = filling(
    f"call @update(%m, %c10) : ({TILED}, index) -> ()",
    TILED,
    f"""func.func @update(%m: {TILED}, %c10: index) {{
      affine.for %i = 0 to 7 {{ affine.for %j = 0 to 10 {{ {update("affine", TILED)} }} }}
      return
    }}""",
)
SLOT = filling("""
    %s = memref.alloca() : memref<i32>
    memref.store %zero, %s[] : memref<i32>
    scf.for %i = %c0 to %c7 step %c1 {
      scf.index_switch %i
      case 2 { memref.store %zero, %s[] : memref<i32>
               scf.yield }
      case 4 { scf.yield }
      default {
        %a = memref.load %s[] : memref<i32>
        %b = arith.index_cast %i : index to i32
        %c = arith.addi %a, %b : i32
        memref.store %c, %s[] : memref<i32>
      }
      %d = memref.load %s[] : memref<i32>
      memref.store %d, %m[%i, %c0] : memref<7x10xi32>
    }""")
LLVM_SLOT = filling("""
    %one = llvm.mlir.constant(1 : i32) : i32
    %s = llvm.alloca %one x i32 : (i32) -> !llvm.ptr
    llvm.store %one, %s : i32, !llvm.ptr
    %d = llvm.load %s : !llvm.ptr -> i32
    memref.store %d, %m[%c1, %c0] : memref<7x10xi32>""")
RESULTS = filling(
    """%r:3 = call @make(%m) : (memref<7x10xi32>) -> (memref<i32>, i32, memref<7x10xi32>)
    %s:3 = call @twin(%m) : (memref<7x10xi32>) -> (memref<i32>, i32, memref<7x10xi32>)
    %u = memref.load %r#0[] : memref<i32>
    memref.store %u, %m[%c1, %c2] : memref<7x10xi32>
    %w = memref.load %s#2[%c0, %c0] : memref<7x10xi32>
    memref.store %r#1, %m[%c2, %c2] : memref<7x10xi32>
    vector.print %w : i32""",
    extra="".join(
        f"""func.func private @{name}(%m: memref<7x10xi32>) -> (memref<i32>, i32, memref<7x10xi32>) {{
          %five = arith.constant 5 : i32
          %a = memref.alloc() : memref<i32>
          memref.store %five, %a[] : memref<i32>
          return %a, %five, %m : memref<i32>, i32, memref<7x10xi32>
        }}"""
        for name in ("make", "twin")
    ),
)
FMA = """func.func @main() {
  %a = arith.constant 1.5 : f32
  %b = math.exp %a : f32
  %p = arith.mulf %b, %a fastmath<contract> : f32
  %s = arith.addf %a, %p fastmath<fast> : f32
  vector.print %s : f32
  return
}"""
BRANCH = filling("""%c = arith.cmpi slt, %c1, %c2 : index
    scf.if %c {
      %t = memref.alloc() : memref<7x10xi32>
      memref.copy %m, %t : memref<7x10xi32> to memref<7x10xi32>
      memref.dealloc %t : memref<7x10xi32>
    }""")
TENSORS = """func.func @main() {
  %c1 = arith.constant 1 : index
  %two = arith.constant 2 : i32
  %t = arith.constant dense<3> : tensor<4xi32>
  %u = tensor.insert %two into %t[%c1] : tensor<4xi32>
  %s = linalg.add ins(%t, %u : tensor<4xi32>, tensor<4xi32>) outs(%u : tensor<4xi32>) -> tensor<4xi32>
  %x = tensor.extract %s[%c1] : tensor<4xi32>
  %y = tensor.extract %u[%c1] : tensor<4xi32>
  %z = math.ipowi %x, %y : i32
  vector.print %z : i32
  return
}"""
TO_GPU = "gpu-map-parallel-loops,convert-parallel-loops-to-gpu"
TILE = "scf-parallel-loop-tiling{parallel-loop-tile-sizes=3,2}"


def printed(text, backend="interp"):
    outcome = run_command(["tierce", "run", "--entry-point-result=void", "--backend", backend], text)
    assert outcome.status == 0 and outcome.output, outcome.errors
    return outcome.output


@pytest.mark.parametrize(
    ("text", "pipeline", "present", "absent"),
    [
        (AFFINE, "affine-loop-normalize", "0 to 5", "step 2"),
        (
            AFFINE,
            "affine-loop-unroll-jam{unroll-jam-factor=3}",
            "0 to 6 step 3",
            "= 0 to 7 {\n      affine.for %arg1 = 1",
        ),
        (AFFINE, "affine-loop-coalescing", "0 to 35", "step 2"),
        (
            AFFINE,
            "affine-loop-tile{tile-size=2 separate},affine-loop-fusion{maximal},test-lower-to-llvm",
            "llvm.br",
            "affine",
        ),
        (AFFINE, "convert-affine-for-to-gpu", "gpu.launch", "affine.for"),
        (LAYOUT, "normalize-memrefs", "memref<3x7x4xi32>", "#map>"),
        (PARALLEL, TILE, "affine.min", "= (%c0, %c1) to (%c7, %c10) step (%c1, %c2)"),
        (PARALLEL, TILE.replace("}", " no-min-max-bounds}"), "scf.if", "affine.min"),
        (PARALLEL, "scf-parallel-for-to-nested-fors", "scf.for", "scf.parallel"),
        (PARALLEL, TO_GPU, "gpu.launch", "scf.parallel"),
        (PARALLEL, f"{TILE},{TO_GPU}", "scf.if", "scf.parallel"),
        (PARALLEL, f"{TILE},{TILE},{TO_GPU},gpu-kernel-outlining", "gpu.launch_func", "gpu.launch "),
        (FOR, "scf-for-to-while", "scf.while", "scf.for"),
        (SLOT, "lower-affine,convert-scf-to-cf,mem2reg", "cf.switch", "memref<i32>"),
        (LLVM_SLOT, "mem2reg", "memref.store", "llvm.alloca"),
        (RESULTS, "buffer-results-to-out-params", "memref.copy", "-> (memref"),
        (
            RESULTS,
            "buffer-results-to-out-params{hoist-static-allocs add-result-attr}",
            "bufferize.result",
            "-> (memref",
        ),
        (RESULTS, "drop-equivalent-buffer-results", "-> (memref<i32>, i32)", "i32, memref<7x10xi32>)"),
        (RESULTS, "duplicate-function-elimination", "@make", "@twin"),
        (BRANCH, "buffer-hoisting", "}\n    memref.dealloc", "      memref.dealloc"),
        (TENSORS, "one-shot-bufferize", "memref.global", "scf.for"),
        (TENSORS, "one-shot-bufferize{dialect-filter=linalg}", "tensor.insert", "-> tensor"),
        (TENSORS, "one-shot-bufferize{dialect-filter=tensor}", "-> tensor", "tensor.insert"),
        (TENSORS, "convert-math-to-funcs", "llvm.call", "math.ipowi"),
        (FMA, "math-uplift-to-fma", "math.fma", "arith.mulf"),
    ],
    ids=lambda value: value if len(value) < 100 else "",
)
def test_pass(text, pipeline, present, absent):
    tierce.run_pipeline(module := tierce.parse(text), pipeline)
    assert present in str(module) and absent not in str(module), str(module)
    mlir_opt(str(module))
    assert printed(str(module)) == printed(text)


def test_dma_runs_on_the_cpu():
    text = filling(f"""affine.for %i = 0 to 7 {{ affine.for %j = 0 to 10 {{ {update("affine")} }} }}
    %t = memref.alloc() : memref<3x4xi32, 1>
    %tag = memref.alloc() : memref<1xi32>
    affine.dma_start %m[1, 8], %t[0, 1], %tag[0], %c10, %c7, %c2 : memref<7x10xi32>, memref<3x4xi32, 1>, memref<1xi32>
    affine.dma_wait %tag[0], %c10 : memref<1xi32>
    memref.dma_start %t[%c0, %c2], %m[%c0, %c7], %c7, %tag[%c0] : memref<3x4xi32, 1>, memref<7x10xi32>, memref<1xi32>""")
    assert printed(text, "cpu") == printed(text)
    assert printed(text).split()[6:15] == ["6", "19", "25", "26", "32", "33", "39", "40", "14"]
    with pytest.raises(tierce.Error, match="bounds"):
        tierce.compile(text.replace("%t[0, 1]", "%t[1, 1]"))()


def test_the_stride_of_a_dma_is_that_of_the_slower_memory_space():
    text = filling("""%t = memref.alloc() : memref<4xi32, 1>
    %tag = memref.alloc() : memref<1xi32>
    %c4 = arith.constant 4 : index
    %seven = arith.constant 7 : i32
    affine.for %i = 0 to 4 { affine.store %seven, %t[%i] : memref<4xi32, 1> }
    memref.dma_start %t[%c0], %m[%c0, %c1], %c4, %tag[%c0], %c10, %c2 : memref<4xi32, 1>, memref<7x10xi32>, memref<1xi32>""")
    assert [position for position, value in enumerate(printed(text, "cpu").split()) if value == "7"] == [1, 2, 11, 12]


def test_a_dependence_stops_unroll_and_jam():
    text = filling("""affine.for %i = 1 to 7 { affine.for %j = 0 to 9 {
      %v = affine.load %m[%i - 1, %j + 1] : memref<7x10xi32>
      affine.store %v, %m[%i, %j] : memref<7x10xi32>
    } }""")
    tierce.run_pipeline(module := tierce.parse(text), "affine-loop-unroll-jam")
    assert "= 1 to 7 {" in str(module)


def test_a_write_beside_an_inner_loop_stays_off_the_gpu():
    text = filling(f"""scf.parallel (%i) = (%c0) to (%c7) step (%c1) {{
      memref.store %zero, %m[%i, %c0] : memref<7x10xi32>
      scf.parallel (%j) = (%c0) to (%c10) step (%c1) {{ {update("memref")} }}
    }}""")
    tierce.run_pipeline(module := tierce.parse(text), TO_GPU)
    assert printed(str(module)) == printed(text)
    assert "scf.parallel" in str(module)
