"""The rewrites of one structured op that only schedules ask for, and no pass does.

Each checks that it is legal, and otherwise changes nothing and raises an error that says why.
"""

from tierce_linalg.transforms.schedule.interchange import interchange
from tierce_linalg.transforms.schedule.packing import Packed, pack
from tierce_linalg.transforms.schedule.padding import Padded, pad
from tierce_linalg.transforms.schedule.partial_reduction import (
    SplitReduction,
    TiledReduction,
    split_reduction,
    tile_reduction,
)
from tierce_linalg.transforms.schedule.promotion import promote
from tierce_linalg.transforms.schedule.splitting import split
from tierce_linalg.transforms.schedule.unit_windows import drop_unit_window

__all__ = [
    "Packed", "Padded", "SplitReduction", "TiledReduction", "drop_unit_window", "interchange", "pack", "pad",
    "promote", "split", "split_reduction", "tile_reduction",
]  # fmt: skip
