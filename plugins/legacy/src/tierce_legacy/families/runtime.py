"""Functions of the old runners' libraries: some were renamed, and calls of the others become ops."""

from __future__ import annotations

import re
from collections.abc import Callable, Sequence

from tierce import ir
from tierce.ir import Operation, Value
from tierce.ir.symbols import symbols_of
from tierce_legacy.evidence import Change
from tierce_legacy.upgrader import Upgrader, upgrade
from tierce_linalg.dialects import linalg
from tierce_std.dialects import arith, func, memref

_SNAKE_CASE = re.compile(
    r"print_(memref_(shape_|\dd_)?(i8|i32|i64|f32|f64)|f32|f64|i64|u64|open|close|comma|newline|flops)|nano_time"
)
_IRREGULAR = {"print_memref_vector_4x4xf32": "printMemrefVector4x4xf32"}
_OLD_LIBRARY = Change("a function of the old runners", 2022_06)

Expansion = Callable[[Operation, Upgrader], Sequence[Value]]


def _today(name: str) -> str | None:
    if not _SNAKE_CASE.fullmatch(name):
        return _IRREGULAR.get(name)
    first, *rest = name.split("_")
    return first + "".join(word.capitalize() for word in rest)


def _register(call: Operation, upgrader: Upgrader) -> Sequence[Value]:
    """Registering a buffer also filled it, with 1.23 or 123."""
    buffer = given = call.operands[0]
    while isinstance(buffer.type, ir.UnrankedMemRefType):
        if not isinstance(buffer.owner, memref.Cast):
            raise upgrader.refuse(call, "that registers a buffer of unknown rank")
        buffer = buffer.owner.operands[0]
    element = buffer.type.element
    upgrader.insert(linalg.Fill.build(arith.constant(upgrader, 1.23 if element is ir.f32 else 123, element), buffer))
    if given is buffer:
        given = upgrader.make(memref.Cast(buffer, ir.UnrankedMemRefType(element)))
    upgrader.insert(upgrader.parser.op_class("gpu.host_register").create([given]))
    return ()


# A name and a signature, as patterns. Back ends move buffers themselves, so there is no device copy to manage.
_EXPANSIONS: list[tuple[str, str, Expansion]] = [
    (r"gpu_(de)?alloc", r"\(memref<\?xi8>\) -> \(\)", lambda call, upgrader: ()),
    (
        r"gpu_load\dd",
        r"\(memref<.*>(, index)+\) -> f32",
        lambda call, upgrader: [upgrader.make(memref.Load(call.operands[0], call.operands[1:]))],
    ),
    (r"m(gpu|cu)MemHostRegister(MemRef\dd)?(Float|Int32)", r"\(memref<[^>]*x[fi]32>\) -> \(\)", _register),
    (r"m(gpu|cu)MemGetDeviceMemRef\dd(Float|Int32)", r"\((memref<.*>)\) -> \1", lambda call, upgrader: call.operands),
]


@upgrade("builtin.module")
def _runtime_functions(op: Operation, upgrader: Upgrader) -> None:
    if not upgrader.evidence.allows(_OLD_LIBRARY):  # in later text these names are the user's own
        return
    symbols = symbols_of(op)
    users: dict[ir.Attribute | None, list[Operation]] = {}
    for user in op.walk():
        if isinstance(user, func.Call | func.Constant):
            users.setdefault(user.attributes.get("callee") or user.attributes.get("value"), []).append(user)
    for name, function in symbols.items():
        if not (isinstance(function, func.Func) and function.is_declaration):
            continue
        using = users.get(ir.SymbolRefAttr(name), [])
        if (today := _today(name)) and today not in symbols:
            function.sym_name = today
            for user in using:
                user.attributes["callee" if isinstance(user, func.Call) else "value"] = ir.SymbolRefAttr(today)
        for pattern, signature, expand in _EXPANSIONS if upgrader.evidence.predates(_OLD_LIBRARY.gone) else ():
            if re.fullmatch(pattern, name) and re.fullmatch(signature, str(function.signature)):
                _expand_calls(function, using, expand, upgrader)


def _expand_calls(function: func.Func, users: list[Operation], expand: Expansion, upgrader: Upgrader) -> None:
    inputs = function.signature.inputs
    if not all(isinstance(user, func.Call) and tuple(v.type for v in user.operands) == inputs for user in users):
        return
    for call in users:
        upgrader.stand_before(call)
        upgrader.replace(call, expand(call, upgrader))
    function.erase()
