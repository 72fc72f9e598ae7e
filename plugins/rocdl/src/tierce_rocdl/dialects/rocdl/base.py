"""The dialect object, its target attribute, and the means to declare an intrinsic in one row of a table."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any, ClassVar

from tierce import ir
from tierce.declare.kinds import as_kind
from tierce.diagnostics import Error
from tierce.dialect import (
    Constraint,
    Dialect,
    Kind,
    String,
    Trait,
    Variable,
    attribute,
    integer,
    operand,
    optional_attribute,
    result,
    variadic_operand,
)
from tierce.ir.attributes import quote
from tierce_gpu.dialects.targets import BarePointer, Count, TargetRecord
from tierce_llvm.dialects import llvm
from tierce_rocdl.chips import TRIPLE

dialect = Dialect("rocdl")

GLOBAL, WORKGROUP, FAT_BUFFER, RESOURCE = map(llvm.PointerType, (1, 3, 7, 8))
"""Pointers into the target's address spaces. A resource is a buffer descriptor."""
KERNEL, WORKGROUP_SIZE = "rocdl.kernel", "rocdl.reqd_work_group_size"

_PREFIX = "llvm.amdgcn."
_TYPES: dict[str, Any] = {
    "i1": ir.i1, "i16": ir.i16, "i32": ir.i32, "i64": ir.i64, "f32": ir.f32,
    "global": GLOBAL, "workgroup": WORKGROUP, "resource": RESOURCE, "pointer": llvm.PointerType,
    "words": ir.VectorType((4,), ir.i32), "pair": llvm.StructType((ir.i32, ir.i32)),
    "any": Constraint("LLVM dialect-compatible type", llvm.is_compatible), "float": ir.FloatType,
}  # fmt: skip
INTRINSICS: dict[str, type[Intrinsic]] = {}
"""Every op, by its name without the dialect's."""


class Intrinsic(ir.Operation):
    """A call of `llvm.amdgcn.<intrinsic>`, whose arguments are the op's fields in the order of their declaration."""

    __slots__ = ()
    intrinsic: ClassVar[str]


def intrinsic_called_by(op: ir.Operation) -> str | None:
    """Its name after `llvm.amdgcn.`, whether the op is of this dialect or a call in the llvm dialect."""
    if isinstance(op, Intrinsic):
        return op.intrinsic
    name = op.intrin if isinstance(op, llvm.CallIntrinsic) else op.callee if isinstance(op, llvm.Call) else None
    return name.removeprefix(_PREFIX) if name and name.startswith(_PREFIX) else None


def _field(spelling: str, shared: Variable) -> tuple[str, Any]:
    """`name:type` is an operand, `name:*` several, `name=type` an attribute, and `name?type` one that may be absent.

    The field `result` is the result, and all fields of the type `T` have one type.
    """
    if spelling == "range":
        return spelling, optional_attribute(llvm.ConstantRange)
    for mark, default in ("=", None), ("?", 0):
        key, found, type = spelling.partition(mark)
        if found:
            name = "".join(f"_{letter.lower()}" if letter.isupper() else letter for letter in key)
            return name, attribute(integer(_TYPES[type]), key=key, default=default)
    name, type = spelling.split(":")
    if type == "*":
        return name, variadic_operand(_TYPES["any"])
    return name, (result if name == "result" else operand)(shared if type == "T" else _TYPES[type])


def declare(
    names: str | Iterable[str],
    summary: str,
    fields: str,
    format: str,
    *traits: Trait,
    base: type[Intrinsic] = Intrinsic,
) -> list[type[Intrinsic]]:
    """Declare ops that differ only in their names."""
    made: list[type[Intrinsic]] = []
    if "type(operands" not in format:  # named one by one, each operand's type is inferred
        listed = [f"${each.split(':')[0]}" for each in fields.split() if ":" in each and not each.startswith("result")]
        format = format.replace("operands", " `,` ".join(listed))
    for name in names.split() if isinstance(names, str) else names:
        shared = Variable(_TYPES["any"])
        body = {"__doc__": summary, "intrinsic": name.replace("_", ".")}
        body.update(_field(spelling, shared) for spelling in fields.split())
        cls = type(name.title().replace(".", "").replace("_", ""), (base,), body)
        made.append(dialect.op(name, traits=traits, format=format, directives=[BarePointer])(cls))
        INTRINSICS[name] = made[-1]
    return made


@dialect.attribute("target")
class Target(TargetRecord):
    """The chip that a gpu module is for, and how to compile it."""

    __slots__ = ()
    kinds: ClassVar[dict[str, Kind[Any]]] = {
        "O": Count,
        **dict.fromkeys(("triple", "chip", "features", "abi"), String),
        "flags": as_kind(ir.DictionaryAttr),
        "link": as_kind(ir.ArrayAttr),
    }
    defaults: ClassVar[dict[str, Any]] = {"O": 2, "triple": TRIPLE, "chip": "gfx900", "features": "", "abi": "600"}

    def check(self) -> None:
        super().check()
        if self.get("abi") not in ("400", "500", "600"):
            raise Error(f'the ABI version must be "400", "500" or "600", not {quote(self.get("abi"))}')
