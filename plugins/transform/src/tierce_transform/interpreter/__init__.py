"""Applies scripts. A plugin adds a transform op by registering a function with `Transform`."""

from tierce_transform.interpreter.state import Fatal, Patterns, State, Transform
from tierce_transform.transforms.pattern_sets import PatternSet

__all__ = ["Fatal", "PatternSet", "Patterns", "State", "Transform"]
