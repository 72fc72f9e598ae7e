"""A math library in IR: each function is a short, branch-free sequence of arithmetic, for scalars and vectors alike.

The formulas use the letters of their derivations: `x` is the argument, `a` its magnitude and `p` the `Precision`.
"""
