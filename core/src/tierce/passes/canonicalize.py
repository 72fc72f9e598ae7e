"""`canonicalize`: folds, each op's canonical patterns, and the removal of dead code."""

from tierce.ir import Operation
from tierce.pipeline import ignores
from tierce.rewrite import apply_patterns


@ignores("top-down region-simplify max-iterations max-num-rewrites test-convergence")
def canonicalize(op: Operation) -> None:
    """Rewrite until nothing more applies."""
    apply_patterns(op, canonical=True)


@ignores("error-on-pattern-iteration-limit")
def as_pipeline() -> str:
    """It runs the whole of `canonicalize`."""
    return "canonicalize"
