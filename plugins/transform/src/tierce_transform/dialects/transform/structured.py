"""The `transform.structured` ops, which tile, fuse, pad, pack and vectorise."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from tierce import ir
from tierce.dialect import (
    I64,
    AnyAttr,
    Bool,
    I64Array,
    String,
    array_of,
    attribute,
    dense_array,
    flag,
    operand,
    optional_attribute,
    optional_operand,
    result,
    variadic_operand,
    variadic_result,
)
from tierce_transform.dialects.transform.base import (
    SIGNATURE,
    TARGET_TYPE,
    AnyHandle,
    OpHandle,
    TransformOp,
    declare_step,
)

_Integers, _Attributes = array_of(I64), array_of(AnyAttr)


def _static() -> Any:
    return attribute(I64Array, default=())


def _scalable() -> Any:
    return attribute(dense_array(ir.i1), default=())


def _verify_lists(op: TransformOp, *names: str) -> None:
    for name in names:
        if getattr(op, f"static_{name}").count(ir.DYNAMIC) != len(getattr(op, name)):
            raise op.error(f"expects an operand for each dynamic entry of its {name}")


def _verify_loops(op: TransformOp, sizes: Sequence[int], forall: bool = False) -> None:
    if len(op.loops) != (wanted := 1 if forall else sum(size != 0 for size in sizes)):
        raise op.error(f"makes {wanted} loops, but has {len(op.loops)} results for loops")


def _verify_tile(op: TransformOp) -> None:
    _verify_lists(op, "sizes")
    _verify_loops(op, op.static_sizes)


def _verify_fuse(op: TransformOp) -> None:
    _verify_lists(op, "tile_sizes", "tile_interchange")
    _verify_loops(op, op.static_tile_sizes, op.use_forall)


def _verify_forall(op: TransformOp) -> None:
    _verify_lists(op, "num_threads", "tile_sizes")
    given = (op.static_num_threads, op.static_tile_sizes, op.packed_num_threads, op.packed_tile_sizes)
    if not any(given) or (given[0] and given[2]) or (given[1] and given[3]):
        raise op.error("expects either num_threads or tile_sizes, each given in one way")


def _verify_interchange(op: TransformOp) -> None:
    if sorted(op.iterator_interchange) != list(range(len(op.iterator_interchange))):
        raise op.error(f"expects iterator_interchange to be a permutation, found {list(op.iterator_interchange)}")


def _verify_pad(op: TransformOp) -> None:
    _verify_lists(op, "pad_to_multiple_of")
    if set(op.nofold_flags) - {0, 1}:
        raise op.error("expects nofold_flags to contain booleans (0/1)")
    if any(dimension < 0 for dimension in op.padding_dimensions):
        raise op.error("expects padding_dimensions to contain positive integers")
    if op.static_pad_to_multiple_of and len(op.static_pad_to_multiple_of) != len(op.padding_dimensions):
        raise op.error("expects as many multiples as padding_dimensions")
    if op.copy_back_op not in ("bufferization.materialize_in_destination", "linalg.copy", "none"):
        raise op.error("has an invalid copy_back_op")


declare_step(
    "structured.tile_using_for", "Tiles ops into nested scf.for.", "tiled",
    "$target `tile_sizes` custom<ScalableList>($sizes, $static_sizes, $scalable_sizes)"
    f" (`interchange` `=` $interchange^)?{SIGNATURE}",
    sizes=variadic_operand(AnyHandle), static_sizes=_static(), interchange=_static(), scalable_sizes=_scalable(),
    loops=variadic_result(OpHandle), verify=_verify_tile,
)  # fmt: skip
declare_step(
    "structured.tile_using_forall", "Tiles ops into an scf.forall.", "tiled forall",
    "$target oilist(`num_threads` custom<PackedList>($packed_num_threads, $num_threads, $static_num_threads)"
    " | `tile_sizes` custom<PackedList>($packed_tile_sizes, $tile_sizes, $static_tile_sizes))"
    f" (`(` `mapping` `=` $mapping^ `)`)?{SIGNATURE}",
    num_threads=variadic_operand(AnyHandle), tile_sizes=variadic_operand(AnyHandle),
    packed_num_threads=optional_operand(AnyHandle), packed_tile_sizes=optional_operand(AnyHandle),
    static_num_threads=_static(), static_tile_sizes=_static(), mapping=optional_attribute(_Attributes),
    verify=_verify_forall,
)  # fmt: skip
for _loop, _format, _fields in (
    ("for", "`tile_sizes` `=` $tile_sizes", {"tile_sizes": attribute(_Integers, default=())}),
    (
        "forall",
        "(`num_threads` `=` $num_threads^)? (`tile_sizes` `=` $tile_sizes^)? (`mapping` `=` $mapping^)?",
        {"num_threads": _static(), "tile_sizes": _static(), "mapping": optional_attribute(_Attributes)},
    ),
):
    declare_step(
        f"structured.tile_reduction_using_{_loop}", f"Tiles reductions into partial results in an scf.{_loop}.", "",
        f"$target (`reduction_dims` `=` $reduction_dims^)? `by` {_format}{SIGNATURE}",
        reduction_dims=attribute(_Integers, default=()), **_fields,
        fills=variadic_result(OpHandle), split=result(OpHandle), combining=result(OpHandle), loop=result(OpHandle),
    )  # fmt: skip
declare_step(
    "structured.fuse", "Tiles ops and fuses their producers into the loops.", "tiled",
    "$target oilist(`tile_sizes` custom<DynamicIndexList>($tile_sizes, $static_tile_sizes)"
    f" | `interchange` custom<DynamicIndexList>($tile_interchange, $static_tile_interchange)){SIGNATURE}",
    tile_sizes=variadic_operand(AnyHandle), tile_interchange=variadic_operand(AnyHandle), static_tile_sizes=_static(),
    static_tile_interchange=_static(), apply_cleanup=flag(), use_forall=flag(), loops=variadic_result(OpHandle),
    verify=_verify_fuse,
)  # fmt: skip
declare_step(
    "structured.fuse_into_containing_op", "Computes inside an op what it uses of producers.", "fused new_container",
    f"$target `into` $container{SIGNATURE}", container=operand(OpHandle),
)  # fmt: skip
declare_step(
    "structured.interchange", "Reorders the loops of generics.", "transformed",
    f"$target (`iterator_interchange` `=` $iterator_interchange^)?{SIGNATURE}",
    iterator_interchange=_static(), verify=_verify_interchange,
)  # fmt: skip
declare_step(
    "structured.pad", "Pads the operands of ops to static sizes.", "padded pad copy",
    "$target (`pad_to_multiple_of` custom<DynamicIndexList>($pad_to_multiple_of, $static_pad_to_multiple_of)^)?"
    f" (`use_prescribed_tensor_shapes` $use_prescribed_tensor_shapes^)?{SIGNATURE}",
    padding_values=attribute(_Attributes, default=()), padding_dimensions=attribute(_Integers, default=()),
    pad_to_multiple_of=variadic_operand(AnyHandle), static_pad_to_multiple_of=_static(),
    nofold_flags=attribute(_Integers, default=()), transpose_paddings=attribute(array_of(_Integers), default=()),
    copy_back_op=attribute(String, default="bufferization.materialize_in_destination"),
    use_prescribed_tensor_shapes=flag(), verify=_verify_pad,
)  # fmt: skip
declare_step(
    "structured.pack", "Lays the operands of an op out in tiles.", "packed",
    f"$target `packed_sizes` `=` custom<DynamicIndexList>($packed_sizes, $static_packed_sizes){SIGNATURE}",
    packed_sizes=variadic_operand(AnyHandle), static_packed_sizes=_static(),
    verify=lambda op: _verify_lists(op, "packed_sizes"),
)  # fmt: skip
declare_step(
    "structured.lower_pack", "Rewrites packs as a pad, a reshape and a transpose.", "pad expand transpose",
    as_insert_slice=attribute(Bool, default=True, key="lowerPadLikeWithInsertSlice"),
)  # fmt: skip
declare_step(
    "structured.lower_unpack", "Rewrites unpacks as a transpose, a reshape and a slice.",
    "empty transpose collapse slice",
    as_extract_slice=attribute(Bool, default=True, key="lowerUnpadLikeWithExtractSlice"),
)  # fmt: skip
declare_step(
    "structured.vectorize", "Rewrites ops on vectors, with masks where they are larger.", "",
    "$target oilist(`vector_sizes` custom<ScalableList>($vector_sizes, $static_vector_sizes, $scalable_sizes))"
    f"{TARGET_TYPE} (`,` type($vector_sizes)^)?",
    vector_sizes=variadic_operand(AnyHandle), static_vector_sizes=_static(), vectorize_nd_extract=flag(),
    assume_dynamic_dims_match_vec_sizes=flag(), create_named_contraction=flag(), scalable_sizes=_scalable(),
    verify=lambda op: _verify_lists(op, "vector_sizes"),
)  # fmt: skip
declare_step(
    "structured.vectorize_children_and_apply_patterns", "Vectorises all that can be inside ops.", "transformed",
    fold_type_extensions_into_contract=flag(), vectorize_padding=flag(), vectorize_nd_extract=flag(),
    flatten_1d_depthwise_conv=flag(), disable_multi_reduction_to_contract_patterns=flag(),
    disable_transfer_permutation_map_lowering_patterns=flag(),
)  # fmt: skip
for _name, _summary in {
    "structured.generalize": "Rewrites named ops as generics.",
    "structured.specialize": "Rewrites generics as named ops.",
    "structured.decompose": "Drops the loops of size 1 from 2-D convolutions and poolings.",
    "structured.decompose_interface": "Spells softmax in structured ops.",
    "structured.convert_to_loops": "Lowers ops on buffers to scf.for.",
    "structured.rewrite_in_destination_passing_style": "Rewrites pads and generates as structured ops.",
    "structured.scalarize": "Tiles the dynamic loops of ops by 1.",
}.items():
    declare_step(_name, _summary, "transformed")
declare_step(
    "structured.split", "Cuts one loop of ops in two.", "parts",
    f"$target `after` custom<Chunk>($dynamic_chunk, $static_chunk_sizes){TARGET_TYPE} (`,` type($dynamic_chunk)^)?",
    dimension=attribute(I64), dynamic_chunk=optional_operand(AnyHandle), static_chunk_sizes=attribute(I64),
    multiway=flag(), infer_result_types=lambda op: [op.target.type],
)  # fmt: skip
declare_step(
    "structured.split_reduction", "Splits a reduction into partial ones, and one that combines them.",
    "init fill split combining", split_factor=attribute(I64, default=0),
    insert_split_dimension=attribute(I64, default=0), inner_parallel=flag(), use_scaling_algorithm=flag(),
    use_alloc=flag(),
)  # fmt: skip
declare_step(
    "structured.promote", "Has ops work on dense copies of their memrefs.", "transformed",
    operands_to_promote=attribute(_Integers, default=()), use_full_tile_buffers=attribute(array_of(Bool), default=()),
    use_full_tiles_by_default=flag(), use_original_subview_size=flag(), use_alloca=flag(),
    memory_space=optional_attribute(AnyAttr), mapping=optional_attribute(_Attributes),
    alignment=optional_attribute(I64),
)  # fmt: skip
