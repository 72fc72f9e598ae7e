"""One spirv function in; the statements of its body out, one for each instruction."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any, NamedTuple

from tierce import Error, ir
from tierce.ir.blame import locate
from tierce.rewrite import constant_int
from tierce_gpu_spirv.dialects import spirv
from tierce_opencl.source.expressions import expression, form_of
from tierce_opencl.source.spelling import address_space, signed_name, type_name

if TYPE_CHECKING:
    from tierce_opencl.source.printer import Unit

Statement = Callable[[Any, "Function"], None]
STATEMENTS: dict[str, Statement] = {}
"""By the op's name without its dialect. The other ops are those of `form_of`."""


def prints(names: str) -> Callable[[Statement], Statement]:
    def register(statement: Statement) -> Statement:
        STATEMENTS.update(dict.fromkeys(names.split(), statement))
        return statement

    return register


class Pointer(NamedTuple):
    """The element `position` of the array that the expression `base` points to."""

    base: str
    position: str | None = None

    @property
    def address(self) -> str:
        return f"({self.base} + {self.position})" if self.position else self.base

    @property
    def target(self) -> str:
        return f"{self.base}[{self.position}]" if self.position else f"*{self.base}".removeprefix("*&")


def pointer_name(type: spirv.PointerType) -> str:
    """Buffers of different types may alias, which C assumes they do not unless their types say so."""
    pointee = type.pointee.element if isinstance(type.pointee, spirv.ArrayType) else type.pointee
    return f"{address_space(type)}any_{type_name(pointee)} *"


class Function:
    """`f[value]` is a value's name or literal, which may be the operand of any operator."""

    def __init__(self, unit: Unit, is_kernel: bool) -> None:
        self.unit, self.is_kernel = unit, is_kernel
        self.texts: dict[ir.Value, str] = {}
        self.pointers: dict[ir.Value, Pointer] = {}
        self.arrays: dict[str, str] = {}
        """The declarations of workgroup memory, by name, which must be in the kernel's outermost scope."""
        self.lines: list[str] = []
        self._indent, self._count = "    ", 0

    def __getitem__(self, value: ir.Value) -> str:
        return self.pointers[value].address if value in self.pointers else self.texts[value]

    def signed(self, value: ir.Value) -> str:
        number = constant_int(value)
        return f"as_{signed_name(value.type)}({self[value]})" if number is None else str(number)

    def fresh(self) -> str:
        self._count += 1
        return f"v{self._count}"

    def line(self, text: str) -> None:
        self.lines.append(self._indent + text)

    @contextmanager
    def braces(self, head: str) -> Iterator[None]:
        self.line(f"{head} {{")
        outer, self._indent = self._indent, self._indent + "    "
        yield
        self._indent = outer
        self.line("}")

    def parameter(self, value: ir.Value) -> str:
        name = self.fresh()
        if isinstance(value.type, spirv.PointerType):
            self.pointers[value] = Pointer(name)
            return pointer_name(value.type) + name
        self.texts[value] = name
        return f"{type_name(value.type)} {name}"

    def variable(self, type: ir.Type, initial: str | None) -> str:
        name = self.fresh()
        self.line(f"{type_name(type)} {name}{f' = {initial}' if initial else ''};")
        return name

    def define(self, value: ir.Value, initial: str | None = None) -> None:
        self.texts[value] = self.variable(value.type, initial)

    def assign(self, targets: Sequence[ir.Value], values: Sequence[ir.Value]) -> None:
        """All at once: a value may be among the targets."""
        moves = [(self[target], self[value], value.type) for target, value in zip(targets, values)]
        changed = {target for target, text, _ in moves if target != text}
        saved = [
            (target, self.variable(type, text) if text in changed else text)
            for target, text, type in moves
            if target != text
        ]
        for target, text in saved:
            self.line(f"{target} = {text};")

    def statements(self, ops: Sequence[ir.Operation]) -> None:
        for op in ops:
            name = op.name.removeprefix("spirv.")
            try:
                if name in STATEMENTS:
                    STATEMENTS[name](op, self)
                elif not (form := form_of(name)):
                    raise Error("has no form in OpenCL C")
                elif not self._is_fused(op):
                    texts = [self._term(value) for value in op.operands]
                    self.define(op.result, expression(op, form, texts, self.unit.halves, self.unit.has_doubles))
            except Error as error:
                raise locate(error, op) from None

    def _is_fused(self, op: ir.Operation | ir.Block) -> bool:
        """Whether a product is printed inside the sum that uses it, as C contracts only within an expression."""
        if not (self.unit.contracts and isinstance(op, spirv.FMul) and len(uses := op.result.uses()) == 1):
            return False
        user = uses[0][0]
        is_native = ir.element_type(op.result.type) is not ir.f16
        return is_native and isinstance(user, spirv.FAdd | spirv.FSub) and user.parent is op.parent

    def _term(self, value: ir.Value) -> str:
        product: Any = value.owner
        return f"{self[product.lhs]} * {self[product.rhs]}" if self._is_fused(product) else self[value]
