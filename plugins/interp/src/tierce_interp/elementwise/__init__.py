"""Arithmetic: kernels on integers and floats, and the steps that apply them to every element of a value."""

from tierce_interp.elementwise.steps import apply, binary, check_shapes, combine, computes, elementwise, mnemonic

__all__ = ["apply", "binary", "check_shapes", "combine", "computes", "elementwise", "mnemonic"]
