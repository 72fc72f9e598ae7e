"""Old forms of the gpu dialect. Its ops are made by name, so that this package works without that one."""

from __future__ import annotations

from tierce import ir
from tierce.ir import Operation
from tierce.ir.symbols import fresh_name, references, symbol_name, symbols_of
from tierce_legacy.encodings import SEGMENTS, UNTYPED_EXTREMA, segments, set_segments, typed_extremum
from tierce_legacy.evidence import Change
from tierce_legacy.syntax.parser import OldParser, form
from tierce_legacy.upgrader import Upgrader, upgrade
from tierce_std.dialects import func

_FEWER_OPERANDS = Change("a launch without the operands of clusters", 2023_12, doubtful=True)
_LAUNCH_ARGUMENTS = Change("'gpu.launch' with 'args'", 2020_03)
_LOOSE_KERNEL = Change("a kernel that is no 'gpu.func'", 2020_02)
_KERNEL_MODULE = Change("the attribute 'kernel_module'", 2020_05)
_SIZES = 6
"""A launch's first operands: the grid's and the block's size along x, y and z."""
_IDENTIFIERS = 12
"""The first arguments of a launch's body: those sizes, and the positions of the block and the thread."""


@form("gpu.shuffle")
def _read_shuffle(parser: OldParser, cls: type[Operation]) -> Operation | None:
    """The mode came last."""
    if not parser.token.startswith("%"):
        return None
    operands, mode, type = parser.operands(), ir.StringAttr(parser.keyword()), parser.colon_type()
    return cls.create(parser.resolve(operands, [type, ir.i32, ir.i32]), [type, ir.i1], {"mode": mode})


@form("gpu.all_reduce gpu.subgroup_reduce")
def _read_reduce(parser: OldParser, cls: type[Operation]) -> None:
    """One keyword served integers and floats."""
    value = parser.values.get(parser.peek())
    if parser.token in UNTYPED_EXTREMA and value:
        parser.note(Change(f"the reduction '{parser.token}'", 2024_01))
        parser.tokens[parser.position] = typed_extremum(parser.token, value.type)


@form("gpu.launch")
def _read_launch(parser: OldParser, cls: type[Operation]) -> Operation | None:
    """The body was isolated, and took what it needed through `args(%inner = %outer) : types`."""
    after = parser.position
    for _ in range(4):  # `blocks(...)`, `in (...)`, `threads(...)`, `in (...)`
        after = parser.after_group(after + 1)
    if parser.tokens[after] != "args":
        return None
    identifiers, extents = [], []
    operands: list[ir.Value] = []
    for keyword in ("blocks", "threads"):
        parser.expect(keyword)
        identifiers += parser.closing(parser.delimited("(", ")", parser.argument_name), "in")
        names, sizes = parser.assignments()
        extents += names
        operands += parser.resolve(sizes, [ir.index] * 3)
    parser.expect("args")
    parser.note(_LAUNCH_ARGUMENTS)
    names, values = parser.assignments()
    parser.resolve(values, parser.types() if parser.accept(":") else [])
    arguments = [each.of(ir.index) for each in identifiers + extents]
    body = parser.region(arguments + [name.of(value.type) for name, value in zip(names, values)])
    return cls.create(operands + values, (), parser.attribute_dict(), [body])


@upgrade("gpu.launch")
def _launch(op: Operation, upgrader: Upgrader) -> None:
    body = op.regions[0]
    for block in body.blocks:
        if block.last and block.last.name == "gpu.return":
            upgrader.note(Change("'gpu.return' in 'gpu.launch'", 2020_02))
            upgrader.rename(block.last, "gpu.terminator")
    if SEGMENTS not in op.attributes:
        upgrader.note(_FEWER_OPERANDS)
        if passed := body.block.arguments[_IDENTIFIERS:]:
            for argument, value in zip(passed, op.operands[_SIZES:], strict=True):
                argument.replace_uses(value)
            body.block.set_arguments(body.block.arguments[:_IDENTIFIERS])
            op.set_operands(op.operands[:_SIZES])
        set_segments(op, 0, *[1] * _SIZES, len(op.operands) - _SIZES)
    if len(sizes := segments(op)) == _SIZES + 2:
        upgrader.note(_FEWER_OPERANDS)
        set_segments(op, *sizes[:-1], 0, 0, 0, sizes[-1])


@upgrade("gpu.launch_func")
def _launch_function(op: Operation, upgrader: Upgrader) -> None:
    attributes = op.attributes
    if isinstance(kernel := attributes.get("kernel"), ir.StringAttr):
        upgrader.note(_KERNEL_MODULE)
        attributes["kernel"] = kernel = ir.SymbolRefAttr(kernel.value)
    if isinstance(kernel, ir.SymbolRefAttr) and (module := attributes.pop("kernel_module", None)):
        upgrader.note(_KERNEL_MODULE)
        assert isinstance(module, ir.SymbolRefAttr)
        attributes["kernel"] = ir.SymbolRefAttr(module.root, (kernel.root,))
    if SEGMENTS not in attributes:
        set_segments(op, 0, *[1] * _SIZES, len(op.operands) - _SIZES)
    sizes = segments(op)
    if len(sizes) in (_SIZES + 2, _SIZES + 3, _SIZES + 4):
        upgrader.note(_FEWER_OPERANDS)
        rest = sizes[_SIZES + 1 :]  # dynamic shared memory came in 2021, and the stream in 2023
        shared, arguments, stream = (0, *rest, 0) if len(rest) == 1 else (*rest, 0)[:3]
        set_segments(op, *sizes[: _SIZES + 1], 0, 0, 0, shared, arguments, stream)


def _is_loose_kernel(op: Operation) -> bool:
    return isinstance(op, func.Func) and "gpu.kernel" in op.attributes


def _make_kernel(function: Operation, upgrader: Upgrader) -> Operation:
    upgrader.evidence.note(_LOOSE_KERNEL, function.location or upgrader.parser.location(0))
    if not function.regions[0].blocks:
        raise upgrader.refuse(function, "that is a kernel without a body")
    for block in function.regions[0].blocks:
        if isinstance(block.last, func.Return):
            upgrader.rename(block.last, "gpu.return")
    return upgrader.rename(function, "gpu.func")


@upgrade("builtin.module")
def _kernels(op: Operation, upgrader: Upgrader) -> None:
    """Kernels were marked functions: at first beside the host's, then in a marked module."""
    block = op.regions[0].block
    if op.parent and op.attributes.pop("gpu.kernel_module", None):
        upgrader.note(_KERNEL_MODULE)
        for function in filter(_is_loose_kernel, block.ops):
            _make_kernel(function, upgrader)
        upgrader.rename(op, "gpu.module")
        return
    if not upgrader.evidence.allows(_LOOSE_KERNEL) or not (loose := list(filter(_is_loose_kernel, block.ops))):
        return
    name, body = fresh_name(op, "kernels"), ir.Block()
    kernels = [_make_kernel(function, upgrader) for function in loose]
    upgrader.stand_before(kernels[0])
    upgrader.insert(
        upgrader.parser.op_class("gpu.module").create((), (), {"sym_name": ir.StringAttr(name)}, [ir.Region(body)])
    )
    for kernel in kernels:
        kernel.detach()
        body.insert(kernel)
    _copy_callees(kernels, symbols_of(op), body)
    moved = {ir.SymbolRefAttr(symbol_name(kernel) or "") for kernel in kernels}
    for launch in op.walk():
        if launch.name == "gpu.launch_func" and (target := launch.attributes.get("kernel")) in moved:
            launch.attributes["kernel"] = ir.SymbolRefAttr(name, (target.root,))
    op.attributes["gpu.container_module"] = ir.unit


def _copy_callees(kernels: list[Operation], host: dict[str, Operation], body: ir.Block) -> None:
    """A kernel now sees only the symbols of its own module."""
    pending = list(kernels)
    while pending:
        for user in pending.pop().walk():
            for reference in references(user):
                if callee := host.pop(reference.root, None):
                    body.insert(copy := callee.clone())
                    pending.append(copy)
