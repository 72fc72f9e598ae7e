"""The dialect object, its types and enumerations, and what its asynchronous ops share."""

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import Self

from tierce import ir
from tierce.diagnostics import Error
from tierce.dialect import Dialect, Directive, EnumAttr, Parser, Printer
from tierce_std.dialects import arith

dialect = Dialect("gpu", arith.materialize)

AXES = ("x", "y", "z")
Dimension = dialect.enum("dim", AXES, bracketed=False)
AddressSpace = dialect.enum("address_space", ["global", "workgroup", "private"])
GLOBAL, WORKGROUP, PRIVATE = (AddressSpace.wrap(space) for space in AddressSpace.cases)

CONTAINER_MODULE = "gpu.container_module"
"""Marks a module that launches the kernels of the `gpu.module`s in it."""
KERNEL = "gpu.kernel"


@dialect.type("async.token")
@ir.interned
class AsyncTokenType(ir.Type):
    """Stands for the completion of an asynchronous op."""

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        return cls()

    def spell(self, show: ir.Show) -> str:
        return "!gpu.async.token"


token = AsyncTokenType()
MMA_ELEMENTS = (ir.IntegerType(8, "s"), ir.IntegerType(8, "u"), ir.i32, ir.f16, ir.f32, ir.f64)


@dialect.type("mma_matrix")
@ir.interned
class MMAMatrixType(ir.Type):
    """A matrix that a subgroup holds together. `role` is its place in `C += A * B`."""

    shape: tuple[int, ...]
    element: ir.Type
    role: str

    def check(self) -> None:
        if self.role not in ("AOp", "BOp", "COp"):
            raise Error("operand expected to be one of AOp, BOp or COp")
        if len(self.shape) != 2:
            raise Error("an mma_matrix must have exactly two dimensions")
        if self.element not in MMA_ELEMENTS:
            raise Error(f"the elements of an mma_matrix must be one of {', '.join(map(str, MMA_ELEMENTS))}")

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        parser.expect("<")
        shape = []
        while size := re.match(r"[0-9]+", parser.token):
            shape.append(int(size[0]))
            parser.tokens[parser.position] = parser.token[size.end() :]  # `16x16xf16` is not split at each `x`
            parser.accept("")
            parser.times()
        element, role = parser.closing(parser.type(), ","), parser.closing(parser.string(), ">")
        return parser.located(lambda: cls(tuple(shape), element, role))

    def spell(self, show: ir.Show) -> str:
        return f'!gpu.mma_matrix<{"x".join(map(str, self.shape))}x{show(self.element)}, "{self.role}">'


def address_space(type: ir.AnyMemRefType) -> str | None:
    """The gpu address space of a memref, if it names one."""
    space = type.memory_space
    return str(space.value) if isinstance(space, EnumAttr) and AddressSpace.accepts(space) else None


def parse_dependencies(parser: Parser) -> tuple[ir.Type | None, list[ir.Value]]:
    result = token if parser.accept("async") else None
    return result, parser.delimited("[", "]", parser.operand) if parser.token == "[" else []


def print_dependencies(printer: Printer, result: ir.Type | None, dependencies: Sequence[ir.Value]) -> None:
    printer.write(" ".join(["async"] * bool(result) + [f"[{printer.names(dependencies)}]"] * bool(dependencies)))


AsyncDependencies = Directive("AsyncDependencies", parse_dependencies, print_dependencies)
ASYNC = "custom<AsyncDependencies>(type($async_token), $async_dependencies)"
