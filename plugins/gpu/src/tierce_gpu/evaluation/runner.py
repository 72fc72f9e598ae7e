"""The runner's functions, for the interpreter."""

from typing import Any

from tierce_gpu.library.runner import FILLS, SIGNATURES
from tierce_interp.evaluation import Frame
from tierce_interp.library import provides
from tierce_interp.memory import MemRef


def fill(frame: Frame, target: MemRef, value: Any) -> None:
    target.cells(writing=True).put(..., value)


for _name, _signature in SIGNATURES.items():
    provides(_name, _signature)(fill if _name in FILLS else lambda frame, memref: memref)
