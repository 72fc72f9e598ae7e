"""Building and rewriting IR: builders, patterns, folding and conversion."""

from tierce.rewrite.builder import Builder
from tierce.rewrite.conversion import Conversion, Converter, require_legal
from tierce.rewrite.folding import constant_int, constant_of, fold
from tierce.rewrite.greedy import apply_patterns
from tierce.rewrite.rewriter import Pattern, Rewriter, pattern

__all__ = [
    "Builder",
    "Conversion",
    "Converter",
    "Pattern",
    "Rewriter",
    "apply_patterns",
    "constant_int",
    "constant_of",
    "fold",
    "pattern",
    "require_legal",
]
