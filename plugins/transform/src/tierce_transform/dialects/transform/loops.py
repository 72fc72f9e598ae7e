"""The ops that rewrite loops."""

from __future__ import annotations

from tierce.dialect import (
    String,
    attribute,
    flag,
    variadic_result,
)
from tierce_transform.dialects.transform.base import (
    SIGNATURE,
    OpHandle,
    Positive,
    declare_step,
    switch,
)

declare_step("loop.unroll", "Unrolls loops.", factor=attribute(Positive))
declare_step("loop.unroll_and_jam", "Unrolls loops, and merges the copies of inner loops.", factor=attribute(Positive))
declare_step(
    "loop.peel", "Splits the last or the first step off loops.", "peeled remainder",
    peel_front=switch(), fail_if_already_divisible=switch(),
)  # fmt: skip
declare_step("loop.coalesce", "Merges perfect nests of scf.for into one loop.", "transformed")
declare_step("loop.promote_if_one_iteration", "Replaces loops that run once with their bodies.")
declare_step("loop.outline", "Moves ops into functions.", "function call", func_name=attribute(String))
for _name, _summary in {
    "loop.forall_to_for": "Rewrites an scf.forall as nested scf.for.",
    "loop.forall_to_parallel": "Rewrites an scf.forall as an scf.parallel.",
    "loop.parallel_for_to_nested_fors": "Rewrites an scf.parallel as nested scf.for.",
}.items():
    declare_step(_name, _summary, "", f"$target{SIGNATURE}", loops=variadic_result(OpHandle))
declare_step(
    "loop.hoist_loop_invariant_subsets", "Carries round loops the parts of tensors that they update.", consumes=False
)
declare_step(
    "structured.hoist_redundant_vector_transfers", "Keeps in a vector what loops read and write back.", "transformed",
    verify_non_zero_trip=flag(),
)  # fmt: skip
