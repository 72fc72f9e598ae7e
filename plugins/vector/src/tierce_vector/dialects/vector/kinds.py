"""Combining kinds: the arith op that each stands for, and the value that it leaves unchanged."""

import math
from typing import NamedTuple

from tierce import ir
from tierce.diagnostics import Error
from tierce.rewrite import Builder
from tierce_std.dialects import arith
from tierce_vector.dialects.vector.base import dialect


class _Ops(NamedTuple):
    on_integers: type[ir.Operation] | None
    on_floats: type[ir.Operation] | None


_KINDS = {
    "add": _Ops(arith.AddI, arith.AddF),
    "mul": _Ops(arith.MulI, arith.MulF),
    "minui": _Ops(arith.MinUI, None),
    "minsi": _Ops(arith.MinSI, None),
    "minnumf": _Ops(None, arith.MinNumF),
    "maxui": _Ops(arith.MaxUI, None),
    "maxsi": _Ops(arith.MaxSI, None),
    "maxnumf": _Ops(None, arith.MaxNumF),
    "and": _Ops(arith.AndI, None),
    "or": _Ops(arith.OrI, None),
    "xor": _Ops(arith.XOrI, None),
    "minimumf": _Ops(None, arith.MinimumF),
    "maximumf": _Ops(None, arith.MaximumF),
}
_KIND_OF = {cls: kind for kind, classes in _KINDS.items() for cls in classes if cls}
_FLOAT_IDENTITIES = {
    "add": -0.0,  # 0.0 would turn -0.0 into 0.0
    "mul": 1.0,
    "minimumf": math.inf,
    "maximumf": -math.inf,
    "minnumf": math.nan,
    "maxnumf": math.nan,
}

CombiningKind = dialect.enum("kind", list(_KINDS))


def _op_class(kind: str, element: ir.Type) -> type[ir.Operation] | None:
    if isinstance(element, ir.FloatType):
        return _KINDS[kind].on_floats
    return _KINDS[kind].on_integers if isinstance(element, ir.IntegerType | ir.IndexType) else None


def check_kind(op: ir.Operation, kind: str, type: ir.Type) -> None:
    if _op_class(kind, element := ir.element_type(type)) is None:
        raise op.error(f"does not support the type {element} for the combining kind '{kind}'")


def kind_of(op_class: type[ir.Operation]) -> str | None:
    """The combining kind that an arith op is, if any."""
    return _KIND_OF.get(op_class)


def combine(b: Builder, kind: str, lhs: ir.Value, rhs: ir.Value) -> ir.Value:
    """`kind(lhs, rhs)`, on scalars or on each element of vectors."""
    cls = _op_class(kind, element := ir.element_type(lhs.type))
    if cls is None or (isinstance(element, ir.IntegerType) and element.signedness):
        raise Error(f"cannot combine values of type {element} with the kind '{kind}'", b.location)
    return b(cls(lhs, rhs))


def identity(kind: str, element: ir.Type) -> ir.IntegerAttr | ir.FloatAttr:
    """The `e` for which `kind(e, x)` is `x`, whatever `x`."""
    if _op_class(kind, element) is None:
        raise Error(f"the combining kind '{kind}' does not apply to {element}")
    if isinstance(element, ir.FloatType):
        if element.format.specials == "none":  # with no NaN to pass over, these are the same
            kind = {"minnumf": "minimumf", "maxnumf": "maximumf"}.get(kind, kind)
        return ir.FloatAttr.of(element.format.clamp(_FLOAT_IDENTITIES[kind]), element)
    sign = 1 << (ir.bit_width(element) - 1)
    values = {"mul": 1, "and": -1, "minui": -1, "minsi": sign - 1, "maxsi": -sign}
    return ir.IntegerAttr.of(values.get(kind, 0), element)
