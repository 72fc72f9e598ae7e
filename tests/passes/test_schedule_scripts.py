"""Scripts change how a program computes, and not what."""

import re

import numpy as np
import pytest

import tierce
from tierce import run_pipeline

PROGRAM = """
func.func @main(%a: tensor<7x6xf32>, %b: tensor<6x8xf32>, %c: tensor<7x8xf32>) -> tensor<7x8xf32> {
  %one = arith.constant 1.0 : f32
  %e = tensor.empty() : tensor<7x8xf32>
  %f = linalg.fill ins(%one : f32) outs(%e : tensor<7x8xf32>) -> tensor<7x8xf32>
  %m = linalg.matmul ins(%a, %b : tensor<7x6xf32>, tensor<6x8xf32>) outs(%f : tensor<7x8xf32>) -> tensor<7x8xf32>
  %s = linalg.add ins(%m, %c : tensor<7x8xf32>, tensor<7x8xf32>) outs(%e : tensor<7x8xf32>) -> tensor<7x8xf32>
  return %s : tensor<7x8xf32>
}
"""


def scripted(program, steps):
    """`H` is the type of a handle, `=> n` the type of an op with n results, and `T.` and `S.` are prefixes."""
    found = {"m": "linalg.matmul", "add": "linalg.add", "fill": "linalg.fill", "fn": "func.func"}
    steps = "".join(f'%{key} = S.match ops{{["{name}"]}} in %root => 1\n' for key, name in found.items()) + steps
    steps = re.sub(r"=> (\d)", lambda count: f": (H) -> ({', '.join('H' * int(count[1]))})", steps)
    text = f"""{program}
module attributes {{T.with_named_sequence}} {{
  T.named_sequence @__transform_main(%root: H) {{
    {steps}
    T.yield
  }}
}}"""
    return re.sub(r"\bH\b", "!transform.any_op", text.replace("S.", "T.structured.").replace("T.", "transform."))


TILE = "%t, %l:3 = S.tile_using_for %m tile_sizes [2, 4, 2] => 4\n"
BUFFERIZE = """%r = T.bufferization.one_shot_bufferize %root {bufferize_function_boundaries = true} => 1
%n = S.match ops{["linalg.matmul"]} in %r => 1\n"""
SUBVIEWS = BUFFERIZE + "%t, %l = S.tile_using_for %n tile_sizes [2] => 2\n"
WHOLE = "%t, %l:3 = S.tile_using_for %m tile_sizes [7, 4, 2] => 4\n"
CHILDREN = "%v = S.vectorize_children_and_apply_patterns %fn => 1\n"
# Each schedule, and something that shows it was applied.
SCHEDULES = [
    (TILE, "affine.min"),
    ("%t, %l = S.tile_using_forall %m num_threads [3, 2] => 2", "scf.forall"),
    ("%f, %s, %c, %l = S.tile_reduction_using_for %m by tile_sizes = [0, 0, 4] => 4", "linalg.reduce"),
    ("%f, %s, %c, %l = S.tile_reduction_using_forall %m by num_threads = [0, 0, 2] tile_sizes = [0, 0, 2] => 4", "scf.for "),
    ("%e, %f, %s, %c = S.split_reduction %m {split_factor = 3} => 4", "3x7x8"),
    ("%e, %f, %s, %c = S.split_reduction %m {split_factor = 2, insert_split_dimension = 2, use_alloc} => 4", r"alloc_tensor\(\) : tensor<7x8x2x[\s\S]*tensor<7x2x3xf32>"),
    ("%e, %f, %s, %c = S.split_reduction %m {split_factor = 2, inner_parallel} => 4", "tensor<7x3x2xf32>"),
    ("%t, %l:2 = S.fuse %add tile_sizes [3, 4] interchange [1, 0] => 3", r"scf.for[\s\S]*linalg.fill"),
    (
        """%t, %l = S.tile_using_forall %add tile_sizes [2, 4] => 2
        %both = T.merge_handles %fill, %m : H
        %f, %c = S.fuse_into_containing_op %both into %l : (H, H) -> (H, H)""",
        r"scf.forall[\s\S]*linalg.fill[\s\S]*linalg.matmul",
    ),
    ("%g = S.generalize %m => 1\n %i = S.interchange %g iterator_interchange = [2, 0, 1] => 1", r'\["reduction"'),
    ("%g = S.generalize %m => 1\n %i = S.specialize %g => 1\n T.annotate %i \"back\" : H", "linalg.matmul {back}"),
    ("%p = S.split %m after 4 {dimension = 2} : H", r"linalg.matmul[\s\S]*linalg.matmul"),
    ("%p = S.split %m after 3 {dimension = 0} : H", "4x6"),
    (TILE + "%p, %q, %c = S.pad %t {padding_dimensions = [0, 1, 2]} => 3", "materialize_in_destination"),
    (TILE + '%p, %q, %c = S.pad %t {padding_dimensions = [0], copy_back_op = "linalg.copy"} => 3', r"tensor<2x2xf32>[\s\S]*linalg.copy"),
    (TILE + "%p, %q, %c = S.pad %t pad_to_multiple_of [3] use_prescribed_tensor_shapes {padding_dimensions = [0]} => 3", "ceildiv 3"),
    ("%p = S.pack %m packed_sizes = [2, 3, 4] => 1", "linalg.unpack"),
    (
        """%p = S.pack %m packed_sizes = [2, 0, 0] => 1
        %packs = S.match ops{["linalg.pack"]} in %fn => 1
        %unpack = S.match ops{["linalg.unpack"]} in %fn => 1
        %x:3 = S.lower_pack %packs => 3
        %y:4 = S.lower_unpack %unpack => 4""",
        r"tensor.expand_shape[\s\S]*tensor.collapse_shape",
    ),
    (
        """%t, %l = S.tile_using_for %m tile_sizes [0, 4] => 2
        %p, %q, %c = S.pad %t pad_to_multiple_of [4] {padding_dimensions = [2]} => 3
        T.bufferization.eliminate_empty_tensors %fn : H
        %r = T.bufferization.one_shot_bufferize %root {bufferize_function_boundaries = true} => 1
        T.bufferization.buffer_loop_hoisting %r : H""",
        r"scf.for(?![^}]*memref.alloc)",
    ),
    (
        """%p = S.pack %m packed_sizes = [8, 8, 6] => 1
        T.apply_patterns to %fn { T.apply_patterns.linalg.decompose_pack_unpack } : H""",
        "linalg.transpose",
    ),
    (TILE + "S.vectorize %t vector_sizes [2, 4, 2] : H", "vector.mask"),
    (
        TILE + "S.vectorize %t vector_sizes [2, 4, 2] : H\n"
        "T.apply_patterns to %fn { T.apply_patterns.vector.lower_masked_transfers } : H",
        r"transfer_read %\w+\[.*\], %\w+, %",
    ),
    (CHILDREN, "vector.contract"),
    (CHILDREN.replace("=>", "{disable_multi_reduction_to_contract_patterns} =>"), "vector.multi_reduction"),
    (
        WHOLE + CHILDREN + '%k = S.match ops{["scf.for"]} in %v => 1\n T.loop.hoist_loop_invariant_subsets %k : H',
        r"-> \(.*vector<7x4xf32>\)",
    ),
    (TILE + "T.loop.unroll %l#2 {factor = 2} : H", r"linalg.matmul[\s\S]*linalg.matmul"),
    (TILE + "T.loop.unroll_and_jam %l#1 {factor = 2} : H", r"linalg.matmul[\s\S]*linalg.matmul"),
    (TILE + "%p, %r = T.loop.peel %l#0 => 2", r"linalg.matmul[\s\S]*linalg.matmul"),
    (TILE + '%o, %c = T.loop.outline %l#0 {func_name = "tiles"} => 2', "call @tiles"),
    (SUBVIEWS + "%p = S.promote %t => 1", r"memref.alloc\(%[\s\S]*linalg.copy"),
    (SUBVIEWS + "%p = S.promote %t {operands_to_promote = [0], use_alloca, alignment = 32} => 1", r"alloca_scope[\s\S]*memref.alloca.*alignment = 32"),
    (SUBVIEWS + "%p = S.promote %t {use_alloca} => 1\n %k = S.convert_to_loops %p => 1", r"alloca_scope[\s\S]*scf.for"),
    (SUBVIEWS + "%p = S.promote %t {memory_space = 1} => 1", r"memref.alloc.*xf32, 1>"),
    (SUBVIEWS + "%s = S.scalarize %t => 1", "memref<1x6xf32"),
    (BUFFERIZE + "%t, %l = S.tile_using_forall %n tile_sizes [2, 4] => 2\n %k:2 = T.loop.forall_to_for %l => 2", r"scf.for [\s\S]*scf.for "),
    (BUFFERIZE + "%t, %l = S.tile_using_forall %n tile_sizes [2, 4] => 2\n %p = T.loop.forall_to_parallel %l => 1", "scf.parallel"),
    (
        BUFFERIZE + """%t, %l = S.tile_using_forall %n tile_sizes [2] => 2
        %p = T.loop.forall_to_parallel %l => 1
        %k = T.loop.parallel_for_to_nested_fors %p => 1""",
        "scf.for ",
    ),
    (
        """%t, %l = S.tile_using_for %add tile_sizes [2] => 2
        %p, %q, %c = S.pad %t {padding_dimensions = [0]} => 3
        %r = T.bufferization.one_shot_bufferize %root {bufferize_function_boundaries = true, memcpy_op = "linalg.copy"} => 1""",
        r"^(?![\s\S]*memref.copy)[\s\S]*linalg.copy",
    ),
    (BUFFERIZE + "%l = S.convert_to_loops %n => 1\n %o:3 = T.split_handle %l => 3\n %c = T.loop.coalesce %o#0 => 1", "remui"),
    ('%g = T.apply_registered_pass "linalg-tile-and-fuse" with options = {"tile-sizes" = [2, 2]} to %fn => 1', "scf.for"),
    (
        """%all = T.merge_handles %m, %add : H
        T.foreach %all : H { ^bb0(%one: H): %g = S.generalize %one => 1 }""",
        r"linalg.generic[\s\S]*linalg.generic",
    ),
    (
        """T.alternatives %fn : H {
        ^bb0(%f: H):
          %n = S.match ops{["linalg.matmul"]} in %f => 1
          %g = S.generalize %n => 1
          T.loop.unroll %g {factor = 2} : H
        }, {
        ^bb0(%f: H):
          %n = S.match ops{["linalg.matmul"]} in %f => 1
          T.annotate %n "second" : H
        }""",
        "linalg.matmul {second}",
    ),
]  # fmt: skip


@pytest.fixture(params=["interp", "cpu"])
def backend(request):
    return request.param


@pytest.mark.parametrize(("steps", "mark"), SCHEDULES, ids=range(len(SCHEDULES)))
def test_scheduled_equals_unscheduled(steps, mark, backend):
    text, random = scripted(PROGRAM, steps), np.random.default_rng(0)
    module = tierce.parse(str(tierce.parse(text)))
    run_pipeline(module, "transform-interpreter,test-transform-dialect-erase-schedule")
    assert re.search(mark, str(module)) and "transform." not in str(module)
    a, b, c = (random.integers(-4, 5, shape).astype("f4") for shape in ((7, 6), (6, 8), (7, 8)))
    np.testing.assert_array_equal(tierce.compile(text, backend)(a, b, c), a @ b + 1 + c)


@pytest.mark.parametrize(
    ("steps", "message", "note"),
    [
        (TILE + "T.print %m : H", "consumed", "consumed by this 'transform.structured.tile_using_for'"),
        (TILE + "T.loop.unroll %l#0 {factor = 2} : H\n T.print %t : H", "consumed", "'transform.loop.unroll'"),
        ("T.loop.unroll %m {factor = 2} : H", "is not 'scf.for'", "when applied to this op"),
        ("%t, %l = S.tile_using_forall %m tile_sizes [0, 0, 2] => 2", "the same elements", "when applied to this op"),
        ('%c = T.cast %m : H to !T.op<"scf.for">', "does not fit a handle", "when applied to this op"),
    ],
)
def test_errors_are_at_the_step_with_a_note(steps, message, note):
    text = scripted(PROGRAM, steps)
    with pytest.raises(tierce.Error, match=message) as caught:
        tierce.compile(text, "interp")
    assert caught.value.location.line == text[: text.rindex("transform.yield")].count("\n")
    assert note in caught.value.notes[0][0] and caught.value.notes[0][1]


@pytest.mark.parametrize(
    "steps",
    [
        "%e, %f, %s, %c = S.split_reduction %m {split_factor = 2, use_scaling_algorithm} => 4",
        "%p = S.split %m after 4 {dimension = 0, multiway} : H",
        SUBVIEWS + "%p = S.promote %t {use_full_tiles_by_default} => 1",
        SUBVIEWS + "%p = S.promote %t {mapping = [1]} => 1",
        "%v = S.vectorize_children_and_apply_patterns %fn {flatten_1d_depthwise_conv} => 1",
        "%r = T.bufferization.one_shot_bufferize %root {test_analysis_only = true} => 1",
    ],
    ids=range(6),
)
def test_an_option_that_asks_for_another_form_is_refused(steps):
    with pytest.raises(tierce.Error, match="tierce does not support"):
        tierce.compile(scripted(PROGRAM, steps), "interp")


def test_a_handle_follows_the_op_that_replaces_its_own():
    program = """
    func.func @main(%a: tensor<4xf32>) -> tensor<4xf32> {
      %d = tensor.cast %a : tensor<4xf32> to tensor<?xf32>
      %s = linalg.add ins(%d, %d : tensor<?xf32>, tensor<?xf32>) outs(%d : tensor<?xf32>) -> tensor<?xf32>
      %r = tensor.cast %s : tensor<?xf32> to tensor<4xf32>
      return %r : tensor<4xf32>
    }"""
    steps = 'T.apply_patterns to %fn { T.apply_patterns.canonicalization } : H\n T.annotate %add "seen" : H'
    module = tierce.parse(scripted(program, steps))
    run_pipeline(module, "transform-interpreter")
    assert re.search(r"linalg.add {seen}.*tensor<4xf32>", str(module))


DYNAMIC = """
func.func @main(%a: tensor<?xf32>, %b: tensor<?xf32>) -> tensor<?xf32> {
  %s = linalg.add ins(%a, %b : tensor<?xf32>, tensor<?xf32>) outs(%a : tensor<?xf32>) -> tensor<?xf32>
  return %s : tensor<?xf32>
}"""


def test_sizes_that_disagree_are_still_an_error(backend):
    steps = "%t, %l = S.tile_using_for %add tile_sizes [4] => 2\n S.vectorize %t vector_sizes [4] : H"
    add = tierce.compile(scripted(DYNAMIC, steps), backend)
    for size in (0, 4, 7):
        np.testing.assert_array_equal(add(np.ones(size, "f4"), np.ones(size, "f4")), np.full(size, 2))
    for size in (5, 9):
        with pytest.raises(tierce.Error):
            add(np.ones(7, "f4"), np.ones(size, "f4"))


def test_a_size_beyond_its_vector_is_an_error(backend):
    add = tierce.compile(scripted(DYNAMIC, "S.vectorize %add vector_sizes [4] : H"), backend)
    assert add(np.ones(3, "f4"), np.ones(3, "f4")).tolist() == [2, 2, 2]
    with pytest.raises(tierce.Error, match="5 exceeds the vector size 4"):
        add(np.ones(5, "f4"), np.ones(5, "f4"))
