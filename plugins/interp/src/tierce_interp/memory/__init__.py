"""Memory: allocations, the typed cells in them, and the memrefs and pointers that lead there."""

from tierce_interp.memory.memrefs import MemRef, extent, layout_for
from tierce_interp.memory.storage import Allocation, Cells

__all__ = ["Allocation", "Cells", "MemRef", "extent", "layout_for"]
