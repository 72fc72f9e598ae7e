"""The choices that a pass makes for a conversion, and that lowerings read."""

from typing import NamedTuple


class Options(NamedTuple):
    allocate: str = ""
    """A function `ptr(i64 size, i64 alignment)` to use in place of malloc."""
    free: str = "free"
    malloc: str = "malloc"
    aligned_alloc: str = ""
    """A function like C's of this name, to use in place of malloc."""
    bare_pointers: bool = False
    """Pass memrefs, which must then be static, as their aligned pointers alone."""
    reassociate_reductions: bool = False
    """Let LLVM sum and multiply the lanes of a vector of floats in any order."""
    vector_alignment: bool = False
    """Take an access that states no alignment to be aligned for its whole vector, not just for one element."""
    prefer_libm: bool = False
    """Call the C library even where LLVM has an intrinsic."""
    software_ctlz: bool = False
    """Count leading zeros with shifts, for targets that have no instruction for it."""
    whole_module: bool = True
    """False when one function is converted alone, so that the symbols which it names stay as they are."""
