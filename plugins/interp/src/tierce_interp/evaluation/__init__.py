"""The machine: the interface through which ops say what they compute, and the frames and threads that run them."""

from tierce_interp.evaluation.frame import Frame, Program
from tierce_interp.evaluation.interfaces import (
    Evaluate,
    Jump,
    Lifetime,
    Running,
    Step,
    evaluates,
    is_batched,
    prepares,
)
from tierce_interp.evaluation.threads import Call, finish, thread

__all__ = [
    "Call", "Evaluate", "Frame", "Jump", "Lifetime", "Program", "Running", "Step", "evaluates", "finish", "is_batched",
    "prepares", "thread",
]  # fmt: skip
