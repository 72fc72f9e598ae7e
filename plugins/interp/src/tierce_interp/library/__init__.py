"""The functions that a program may declare and call: upstream's runner functions, C's, and shared libraries'.

A plugin adds to them with `provides`, in a module that its manifest names as `Extension("library", "func", ...)`.
"""

from tierce_interp.library.output import printable, with_reported_values
from tierce_interp.library.registry import call, provides

__all__ = ["call", "printable", "provides", "with_reported_values"]
