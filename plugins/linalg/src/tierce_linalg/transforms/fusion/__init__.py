"""Tile fusion: a producer is computed inside the loops that slice its result, one tile at a time.

Ops keep their own bodies. `graph.elementwise_fusion` merges bodies instead, and `graph.groups` chooses what to fuse.
"""

from tierce_linalg.transforms.fusion.containing import fuse_into_containing_op
from tierce_linalg.transforms.fusion.producers import Remarks, fuse_producers

__all__ = ["Remarks", "fuse_into_containing_op", "fuse_producers"]
