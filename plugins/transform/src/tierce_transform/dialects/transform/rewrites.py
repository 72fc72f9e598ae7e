"""The ops that rewrite all inside their targets: clean-ups, passes and bufferization."""

from __future__ import annotations

from tierce import ir
from tierce.dialect import (
    String,
    attribute,
    integer_enum,
    optional_attribute,
)
from tierce_transform.dialects.transform.base import (
    SIGNATURE,
    TARGET_TYPE,
    declare_step,
    switch,
)

LAYOUTS = {
    "InferLayoutMap": "infer-layout-map",
    "IdentityLayoutMap": "identity-layout-map",
    "FullyDynamicLayoutMap": "fully-dynamic-layout-map",
}
"""The layouts of a function's arguments, each with the name that `one-shot-bufferize` has for it."""

_CopyOp = String.where("that is 'memref.copy' or 'linalg.copy'", lambda name: name in ("memref.copy", "linalg.copy"))

for _name, _summary in {
    "apply_cse": "Merges common subexpressions inside ops.",
    "apply_dce": "Erases what is unused inside ops.",
    "apply_licm": "Moves invariant ops out of loops.",
}.items():
    declare_step(_name, _summary, "", f"`to` $target{TARGET_TYPE}", consumes=False)
declare_step(
    "apply_registered_pass", "Runs a pass or a pipeline on ops.", "transformed",
    f"$pass_name (`with` `options` `=` $options^)? `to` $target{SIGNATURE}",
    pass_name=attribute(String), options=optional_attribute(ir.DictionaryAttr),
)  # fmt: skip
for _name in ("structured.eliminate_empty_tensors", "bufferization.eliminate_empty_tensors"):
    declare_step(_name, "Computes straight into the slices that results are inserted as.", consumes=False)
declare_step("bufferization.buffer_loop_hoisting", "Allocates temporaries outside loops.", consumes=False)
declare_step("bufferization.empty_tensor_to_alloc_tensor", "Gives empty tensors a buffer each.", "transformed")
declare_step(
    "bufferization.one_shot_bufferize", "Replaces the tensors inside ops with memrefs.", "transformed",
    "(`layout` `{` $function_boundary_type_conversion^ `}`)? $target" + SIGNATURE,
    function_boundary_type_conversion=optional_attribute(integer_enum(list(LAYOUTS), ir.i32)),
    allow_return_allocs_from_loops=switch(), allow_unknown_ops=switch(), bufferize_function_boundaries=switch(),
    dump_alias_sets=switch(), test_analysis_only=switch(), print_conflicts=switch(),
    check_parallel_regions=switch(True), memcpy_op=attribute(_CopyOp, default="memref.copy"),
)  # fmt: skip
