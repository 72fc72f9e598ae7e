"""What the benchmarks measure with, and how they show it."""
