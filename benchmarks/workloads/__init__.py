"""The built-in workloads, by name."""

from benchmarks.workloads.definitions import WORKLOADS, Kernel

__all__ = ["WORKLOADS", "Kernel"]
