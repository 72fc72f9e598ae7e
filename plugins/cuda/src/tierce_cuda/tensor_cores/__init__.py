"""Kernels for f16 and bf16 contractions on tensor cores."""
