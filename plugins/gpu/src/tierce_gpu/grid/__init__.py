"""Runs grids on the CPU: a kernel for one invocation in, vector code for whole workgroups out.

`scalarize` reads the kernel into `nodes`, `analysis` finds what invocations share, and `vectorize` writes the code.
"""
