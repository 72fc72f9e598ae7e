"""What the schedule knows of a device, and how that is spelled in a pipeline."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple, Self

from tierce import Error, ir

if TYPE_CHECKING:
    from tierce_gpu.device import Limits

ACCESS_BYTES = 16
"""The widest access, and the alignment of every buffer on a device."""
LARGEST_GRID = 2**31 - 1
FEWEST_REGISTERS = 32
"""With no more, tiles are small whatever the sizes."""
_FEWEST_UNITS, _MOST_THREADS = 12, 1024
_LEAST = {"threads": 32, "registers": FEWEST_REGISTERS, "memory": 8192, "units": 1, "grid": 1, "lanes": 1}


class Model(NamedTuple):
    """The defaults are those of a large card."""

    subgroup: int = 32
    """The lanes that can shuffle, or 0."""
    memory: int = 48 * 1024
    """The bytes of workgroup memory."""
    threads: int = _MOST_THREADS
    """The most in a workgroup."""
    units: int = 128
    """How many compute units run workgroups."""
    grid: int = LARGEST_GRID
    """The most workgroups along one axis."""
    lanes: int = 4
    """The most elements in one access."""
    registers: int = 256
    """The most for one thread, which bounds its tile and how much is unrolled."""
    tensor_cores: int = 0
    """1 if the target has kernels of its own for products of 16-bit floats."""

    @classmethod
    def of(cls, limits: Limits) -> Self:
        """A device below the least that can be planned for refuses the launches that it cannot run."""
        return cls(
            subgroup=limits.subgroup_size,
            memory=max(limits.workgroup_memory, _LEAST["memory"]),
            threads=max(min(limits.workgroup_invocations, limits.workgroup_size[0], _MOST_THREADS), _LEAST["threads"]),
            units=limits.compute_units,
            grid=min(limits.grid_size[0], LARGEST_GRID),
            lanes=limits.lanes,
            # A device with few units is most likely a CPU, for which large tiles only take long to compile.
            registers=limits.registers if limits.compute_units >= _FEWEST_UNITS else FEWEST_REGISTERS,
            tensor_cores=int(limits.has_tensor_cores),
        )

    @classmethod
    def parse(cls, facts: Sequence[str]) -> Self:
        """From the option `device=units:132,subgroup:32`."""
        found = {}
        for fact in facts:
            name, _, number = fact.partition(":")
            if name not in cls._fields or not number.isdecimal():
                raise Error(f"expected NAME:NUMBER with one of {', '.join(cls._fields)}, but found '{fact}'")
            found[name] = int(number)
        model = cls(**found)
        for name, least in _LEAST.items():
            if getattr(model, name) < least:
                raise Error(f"a device needs at least {name}:{least}, but has {name}:{getattr(model, name)}")
        threads, subgroup, lanes = map(_rounded_down, (model.threads, model.subgroup, model.lanes))
        return model._replace(threads=threads, subgroup=subgroup, lanes=lanes)

    def spell(self) -> str:
        return ",".join(f"{name}:{number}" for name, number in zip(self._fields, self))

    @property
    def busy(self) -> int:
        """About how many threads hide the latency of memory."""
        return self.units * 1024

    def lanes_of(self, element: ir.Type) -> int:
        """How many elements one access moves."""
        width = ir.bit_width(element)
        return min(self.lanes, ACCESS_BYTES * 8 // width) if width >= 8 else 1


def _rounded_down(number: int) -> int:
    """To a power of two, or 0."""
    return 1 << number.bit_length() >> 1


def power_of_two(least: int) -> int:
    """The first that is at least so large."""
    return 1 << max(least - 1, 0).bit_length()
