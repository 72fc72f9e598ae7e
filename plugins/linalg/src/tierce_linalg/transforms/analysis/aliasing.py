"""The memref dialect's answers on aliasing, as the conditions that the GPU schedule asks for."""

from tierce.ir import Value
from tierce_std.dialects import memref


def may_fold_over(value: Value) -> bool:
    return not memref.is_injective(value)


def are_distinct(one: Value, other: Value) -> bool:
    return not memref.may_alias(one, other)
