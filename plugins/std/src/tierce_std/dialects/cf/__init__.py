"""The cf dialect: branches between blocks, and assertions."""

from tierce_std.dialects.cf.ops import Assert, Branch, CondBranch, Switch, dialect

__all__ = [
    "Assert", "Branch", "CondBranch", "Switch", "dialect",
]  # fmt: skip
