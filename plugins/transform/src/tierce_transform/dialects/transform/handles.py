"""The ops that find, regroup, test and report on payload without rewriting it."""

from __future__ import annotations

from tierce import ir
from tierce.dialect import (
    I64,
    AnyAttr,
    I64Array,
    String,
    Variable,
    array_of,
    attribute,
    flag,
    integer_enum,
    operand,
    optional_attribute,
    optional_operand,
    result,
    type_attribute,
    variadic_operand,
    variadic_result,
)
from tierce_transform.dialects.transform.base import (
    SIGNATURE,
    TARGET_TYPE,
    AnyHandle,
    OpHandle,
    Param,
    Positive,
    TransformOp,
    ValueHandle,
    declare,
    declare_step,
    switch,
)


def _verify_one_kind(op: TransformOp) -> None:
    if not any(all(kind[value.type] for value in op.operands + op.results) for kind in (OpHandle, ValueHandle, Param)):
        raise op.error("expects its operands and results to be handles of the same kind")


_Types = type_attribute(ir.Type)
_Same, _SameParam = Variable(AnyHandle), Variable(Param)

declare_step(
    "structured.match", "Finds the ops inside one that have the given names, interface, attributes and types.", "found",
    "(`ops` `{` $ops^ `}`)? (`interface` `{` $interface^ `}`)? (`attributes` $op_attrs^)?"
    " (`filter_result_type` `=` $filter_result_type^)? (`filter_operand_types` `=` $filter_operand_types^)?"
    f" `in` $target{SIGNATURE}", consumes=False,
    ops=optional_attribute(array_of(String)), op_attrs=optional_attribute(ir.DictionaryAttr),
    interface=optional_attribute(integer_enum(["LinalgOp", "TilingInterface", "LoopLikeInterface"], ir.i32)),
    filter_result_type=optional_attribute(_Types), filter_operand_types=optional_attribute(array_of(_Types)),
)  # fmt: skip
declare_step(
    "get_parent_op", "Finds an op round each op.", "found", consumes=False,
    isolated_from_above=flag(), allow_empty_results=flag(), op_name=optional_attribute(String), deduplicate=flag(),
    nth_parent=attribute(Positive, default=1),
)  # fmt: skip
declare_step(
    "get_producer_of_operand", "Finds the op that defines an operand of each op.", "found",
    f"$target `[` $operand_number `]`{SIGNATURE}", consumes=False, operand_number=attribute(I64),
)  # fmt: skip
declare_step(
    "get_consumers_of_result", "Finds the users of a result of one op.", "found",
    f"$target `[` $result_number `]`{SIGNATURE}", consumes=False, result_number=attribute(I64),
)  # fmt: skip
declare_step(
    "select", "Keeps the ops of one name.", "found", f"$op_name `in` $target{SIGNATURE}", consumes=False,
    op_name=attribute(String),
)  # fmt: skip
declare_step("cast", "Gives a handle another type.", "found", f"$target{TARGET_TYPE} `to` type($found)", consumes=False)
declare_step("verify", "Fails unless the ops are valid.", consumes=False)
declare_step("match.operation_empty", "Fails unless the handle is empty.", consumes=False)
declare_step(
    "match.operation_name", "Fails unless the op has one of these names.", "", f"$target $op_names{TARGET_TYPE}",
    consumes=False, op_names=attribute(array_of(String)),
)  # fmt: skip
for _noun in ("operand", "result"):
    declare_step(
        f"get_{_noun}", f"Gives some of the {_noun}s of each op.", "",
        f"$target `[` custom<Positions>($raw_position_list, $is_inverted, $is_all) `]`{SIGNATURE}", consumes=False,
        raw_position_list=attribute(I64Array), is_inverted=flag(), is_all=flag(), found=result(ValueHandle),
    )  # fmt: skip
declare(
    "get_defining_op", "Finds the op that defines each value.", f"$target{SIGNATURE}",
    target=operand(ValueHandle), found=result(OpHandle),
)  # fmt: skip
declare(
    "get_type", "Gives the type of each value.", f"(`elemental` $elemental^)? $target{SIGNATURE}",
    target=operand(ValueHandle), elemental=flag(), found=result(Param),
)  # fmt: skip
declare(
    "merge_handles", "Joins handles.", "(`deduplicate` $deduplicate^)? $handles attr-dict `:` type($merged)",
    handles=variadic_operand(_Same), deduplicate=flag(), merged=result(_Same),
)  # fmt: skip
declare(
    "split_handle", "Gives a handle for each element of one.", f"$handle{SIGNATURE}",
    handle=operand(AnyHandle), pass_through_empty_handle=switch(True),
    fail_on_payload_too_small=switch(True), overflow_result=optional_attribute(I64),
    outputs=variadic_result(AnyHandle), verify=_verify_one_kind,
)  # fmt: skip
declare(
    "num_associations", "Counts the elements of a handle.", f"$handle{SIGNATURE}",
    handle=operand(AnyHandle), num=result(Param),
)  # fmt: skip
declare(
    "param.constant", "Gives a parameter of one attribute.", "$value attr-dict `->` type($param)",
    value=attribute(AnyAttr), param=result(Param),
)  # fmt: skip
declare(
    "match.param.cmpi", "Fails unless integers compare as it says.",
    "$predicate $param `,` $reference attr-dict `:` type($param)",
    param=operand(_SameParam), reference=operand(_SameParam),
    predicate=attribute(integer_enum(["eq", "ne", "lt", "le", "gt", "ge"], ir.i32)),
)  # fmt: skip
declare_step(
    "annotate", "Sets an attribute of each op.", "",
    "$target $key attr-dict (`=` $param^)? `:` type($target) (`,` type($param)^)?", consumes=False,
    key=attribute(String, key="name"), param=optional_operand(Param),
)  # fmt: skip
declare(
    "print", "Prints ops, by default the whole payload.", "$target attr-dict (`:` type($target)^)?",
    target=optional_operand(OpHandle), title=optional_attribute(String, key="name"), assume_verified=flag(),
    use_local_scope=flag(), skip_regions=flag(),
)  # fmt: skip
declare(
    "debug.emit_remark_at", "Makes a remark at each op or value.", f"$target `,` $message{TARGET_TYPE}",
    target=operand(AnyHandle), message=attribute(String),
)  # fmt: skip
declare(
    "debug.emit_param_as_remark", "Makes a remark that shows a parameter.",
    "$param (`,` $message^)? (`at` $anchor^)? attr-dict `:` type($param) (`,` type($anchor)^)?",
    param=operand(Param), anchor=optional_operand(OpHandle), message=optional_attribute(String),
)  # fmt: skip
