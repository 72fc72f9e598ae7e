"""The dialect object, its pointer types, its attributes and the base of its ops."""

from __future__ import annotations

from typing import Any, ClassVar

from tierce import ir
from tierce.declare.kinds import as_kind
from tierce.dialect import Dialect, Kind, String, template
from tierce_cuda.chips import TRIPLE
from tierce_gpu.dialects.targets import Count, TargetRecord
from tierce_llvm.dialects import llvm

dialect = Dialect("nvvm")

GENERIC, GLOBAL, SHARED, CLUSTER = map(llvm.PointerType, (0, 1, 3, 7))
"""Pointers into the target's address spaces. The last is the workgroup memory of a whole cluster."""
KERNEL, GRID_CONSTANT = "nvvm.kernel", "nvvm.grid_constant"

PREDICATE = "(`,` `predicate` `=` $predicate^)?"
"""The part of a format for the condition under which an instruction runs."""

Layout = dialect.enum("mma_layout", ["row", "col"], bracketed=True)


class Instruction(ir.Operation):
    """An op of this dialect."""

    __slots__ = ()
    since: ClassVar[int] = 0
    """The least compute capability that has it."""
    needs_warpgroups: ClassVar[bool] = False


@template(format="attr-dict")
class Bare(Instruction):
    """An instruction without operands or results."""


def bare(name: str, summary: str, since: int = 0, needs_warpgroups: bool = False) -> type[Bare]:
    made = dialect.derive(Bare, name, summary=summary)
    made.since, made.needs_warpgroups = since, needs_warpgroups
    return made


@dialect.attribute("shape")
class Shape(llvm.Record):
    """The sizes of a matrix product."""

    __slots__ = ()
    kinds: ClassVar[dict[str, Kind[Any]]] = dict.fromkeys("mnk", Count)

    @property
    def sizes(self) -> tuple[int, ...]:
        return tuple(self.get(key) or 0 for key in self.kinds)


@dialect.attribute("ld_st_matrix_shape")
class MatrixShape(llvm.Record):
    """The sizes of each matrix that is loaded or stored."""

    __slots__ = ()
    kinds: ClassVar[dict[str, Kind[Any]]] = dict.fromkeys("mn", Count)


@dialect.attribute("target")
class Target(TargetRecord):
    """The chip that a gpu module is for, and how to compile it."""

    __slots__ = ()
    kinds: ClassVar[dict[str, Kind[Any]]] = {
        "O": Count,
        **dict.fromkeys(("triple", "chip", "features"), String),
        "flags": as_kind(ir.DictionaryAttr),
        "link": as_kind(ir.ArrayAttr),
        "verifyTarget": as_kind(ir.IntegerAttr),
    }
    defaults: ClassVar[dict[str, Any]] = {"O": 2, "triple": TRIPLE, "chip": "sm_75", "features": ""}
