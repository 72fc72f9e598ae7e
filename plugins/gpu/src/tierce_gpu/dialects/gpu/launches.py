"""The two ways to start a grid: with the kernel's body in place, or by its name."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Self

from tierce import ir
from tierce.dialect import (
    AffineScope,
    AllocationScope,
    Argument,
    FlatSymbolRef,
    FunctionLike,
    HasParent,
    I32Array,
    Loop,
    Parser,
    Predicated,
    Printer,
    Pure,
    RecursiveEffects,
    Terminator,
    Variable,
    any_of,
    attribute,
    operand,
    optional_attribute,
    optional_operand,
    optional_result,
    region,
    template,
    variadic_operand,
)
from tierce.interfaces import Effect, Effects
from tierce.ir.symbols import lookup
from tierce_gpu.dialects.gpu.base import (
    CONTAINER_MODULE,
    KERNEL,
    dialect,
    parse_dependencies,
    print_dependencies,
    token,
)
from tierce_gpu.dialects.gpu.functions import WORKGROUP_COUNT, Attributed, Binary, Func, Module

_LaunchIndex = any_of(ir.index, ir.i32, ir.i64)
_Size = Variable(_LaunchIndex)
# Where the ids and the sizes of each level lie among a launch's block arguments.
_LEVELS = {"clusters": (12, 15), "blocks": (0, 6), "threads": (3, 9)}
Values = Sequence[ir.Value]


@template()
class Launching(ir.Operation):
    """The shape of a grid."""

    async_dependencies = variadic_operand(token)
    grid_size_x, grid_size_y, grid_size_z = operand(_Size), operand(_Size), operand(_Size)
    block_size_x, block_size_y, block_size_z = operand(_Size), operand(_Size), operand(_Size)
    cluster_size_x, cluster_size_y = optional_operand(_LaunchIndex), optional_operand(_LaunchIndex)
    cluster_size_z = optional_operand(_LaunchIndex)
    dynamic_shared_memory_size = optional_operand(ir.i32)
    async_token = optional_result(token)

    @property
    def grid_size(self) -> Values:
        return self.operands[len(self.async_dependencies) :][:3]

    @property
    def block_size(self) -> Values:
        return self.operands[len(self.async_dependencies) :][3:6]

    @property
    def cluster_size(self) -> Values:
        """Empty if the launch has no clusters."""
        return [size for size in (self.cluster_size_x, self.cluster_size_y, self.cluster_size_z) if size]

    @property
    def levels(self) -> dict[str, Values]:
        sizes = zip(_LEVELS, (self.cluster_size, self.grid_size, self.block_size))
        return {level: values for level, values in sizes if values}

    @classmethod
    def assemble(
        cls,
        dependencies: Values,
        sizes: Values,
        shared: ir.Value | None,
        rest: Sequence[Values],
        is_async: bool,
        attributes: dict[str, ir.Attribute],
        regions: Sequence[ir.Region] = (),
    ) -> Self:
        """`sizes` are the grid's, the workgroup's and perhaps the cluster's. `rest` are the op's own fields."""
        groups = [dependencies, *(sizes[i : i + 1] for i in range(9)), [shared] if shared else [], *rest]
        attributes["operandSegmentSizes"] = I32Array.wrap([len(group) for group in groups])
        return cls.create([value for group in groups for value in group], [token] * is_async, attributes, regions)

    def verify(self) -> None:
        if len(self.cluster_size) not in (0, 3):
            raise self.error("cluster size must be all present or all absent")
        if len({size.type for size in self.cluster_size}) > 1:
            raise self.error("expects types of the cluster dimensions to be the same")

    def print_dependencies(self, printer: Printer) -> None:
        printer.write(" " if self.results or self.async_dependencies else "")
        print_dependencies(printer, token if self.results else None, self.async_dependencies)

    def spell_shared(self, printer: Printer) -> str:
        size = self.dynamic_shared_memory_size
        return f" dynamic_shared_memory_size {printer.name(size)}" if size else ""


def _parse_start(parser: Parser) -> tuple[bool, Values]:
    result, dependencies = parse_dependencies(parser)
    return bool(result), parser.resolve(dependencies, [token] * len(dependencies))


def _parse_shared(parser: Parser) -> ir.Value | None:
    return parser.resolve_one(parser.operand(), ir.i32) if parser.accept("dynamic_shared_memory_size") else None


def _expect_three(parser: Parser, items: Sequence[object]) -> None:
    if len(items) != 3:
        raise parser.error(f"expected 3 entries, for x, y and z, but found {len(items)}", parser.position - 1)


@dialect.op(traits=[AffineScope, AllocationScope, RecursiveEffects, Loop, Predicated])
class Launch(Launching, Attributed):
    """Runs its body once for each invocation of a grid."""

    module, function = optional_attribute(FlatSymbolRef), optional_attribute(FlatSymbolRef)
    body = region()

    @classmethod
    def build(cls, grid: Values, block: Values, shared: ir.Value | None = None) -> Self:
        """The body has its arguments, and no terminator."""
        body = ir.Region(ir.Block([ir.index] * 12))
        return cls.assemble((), [*grid, *block], shared, (), False, {WORKGROUP_COUNT: ir.IntegerAttr.of(0)}, [body])

    @property
    def leading_arguments(self) -> int:
        return 18 if self.cluster_size else 12

    @property
    def block_ids(self) -> Values:
        return self.body.block.arguments[:3]

    @property
    def thread_ids(self) -> Values:
        return self.body.block.arguments[3:6]

    def verify(self) -> None:
        super().verify()
        self.verify_attributions()
        if self.grid_size_x.type is not ir.index or any(size.type is not ir.index for size in self.cluster_size):
            raise self.error("expects its sizes to be of type index")
        for block in self.body.blocks:
            if (last := block.last) and not last.successors and not isinstance(last, LaunchTerminator):
                note = ("in 'gpu.launch' body region", self.location)
                raise last.error("cannot end a launch: expected 'gpu.terminator' or a branch", [note])

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        is_async, dependencies = _parse_start(parser)
        names: dict[int, Sequence[Argument]] = {}
        sizes: dict[str, Values] = {"clusters": []}
        for level, (ids_at, sizes_at) in _LEVELS.items():
            if level != "clusters" or parser.token == level:
                parser.expect(level)
                names[ids_at] = parser.delimited("(", ")", parser.argument_name)
                _expect_three(parser, names[ids_at])
                parser.expect("in")
                names[sizes_at], values = parser.assignments()
                _expect_three(parser, values)
                sizes[level] = parser.resolve(values, [ir.index] * 3)
        shared = _parse_shared(parser)
        attributes: dict[str, ir.Attribute] = {}
        for key in ("module", "function"):
            if parser.accept(key):
                parser.expect("(")
                attributes[key] = ir.SymbolRefAttr(parser.closing(parser.symbol(), ")"))
        arguments = [name.of(ir.index) for position in sorted(names) for name in names[position]]
        body = parser.region(arguments + cls.parse_attributions(parser, attributes))
        attributes |= parser.attribute_dict()
        flat = [*sizes["blocks"], *sizes["threads"], *sizes["clusters"]]
        return cls.assemble(dependencies, flat, shared, (), is_async, attributes, [body])

    def print(self, printer: Printer) -> None:
        self.print_dependencies(printer)
        for level, values in self.levels.items():
            ids, sizes = (self.body.block.arguments[start : start + 3] for start in _LEVELS[level])
            printer.write(f" {level}({printer.names(ids)}) in {printer.assignments(sizes, values)}")
        printer.write(self.spell_shared(printer))
        for key in ("module", "function"):
            if key in self.attributes:
                printer.write(f" {key}({self.attributes[key]})")
        self.print_attributions(printer)
        printer.write(" ")
        printer.region(self.body, arguments=False)
        printer.write(printer.attribute_dict(self, (WORKGROUP_COUNT, "module", "function")))


@dialect.op("terminator", traits=[Pure, Terminator, HasParent("gpu.launch")], format="attr-dict")
class LaunchTerminator(ir.Operation):
    """Ends an invocation of a `gpu.launch`."""


@dialect.op()
class LaunchFunc(Launching):
    """Runs a kernel of a `gpu.module` over a grid."""

    kernel = attribute(ir.SymbolRefAttr)
    kernel_operands, async_object = variadic_operand(), optional_operand()

    @classmethod
    def build(
        cls,
        kernel: ir.SymbolRefAttr,
        grid: Values,
        block: Values,
        arguments: Values,
        shared: ir.Value | None = None,
        *,
        cluster: Values = (),
        dependencies: Values = (),
        is_async: bool = False,
    ) -> Self:
        sizes = [*grid, *block, *cluster]
        return cls.assemble(dependencies, sizes, shared, [arguments, ()], is_async, {"kernel": kernel})

    @property
    def container(self) -> ir.Operation | None:
        """The builtin module in which the kernel's name is looked up."""
        return next((op for op in self.ancestors() if op.name == "builtin.module"), None)

    def find(self, reference: str | ir.SymbolRefAttr) -> ir.Operation | None:
        container = self.container
        assert container is not None
        return lookup(container.regions[0].block.terminator, reference)

    @property
    def callee(self) -> Func:
        """The kernel, which must be a `gpu.func`."""
        if not isinstance(found := self.find(self.kernel), Func):
            raise self.error(f"launches {self.kernel}, which cannot be run as it is not a 'gpu.func'")
        return found

    def verify(self) -> None:
        super().verify()
        if (container := self.container) is None:
            raise self.error("expected to belong to a module")
        if CONTAINER_MODULE not in container.attributes:
            raise self.error(f"expected the closest surrounding module to have the '{CONTAINER_MODULE}' attribute")
        if (holder := self.find(self.kernel.root)) is None:
            raise self.error(f"kernel container '{self.kernel.root}' is undefined")
        if isinstance(holder, Binary):
            return
        if not isinstance(holder, Module):
            raise self.error(f"kernel module '{self.kernel.root}' is undefined")
        if (function := self.find(self.kernel)) is None:
            raise self.error(f"kernel function '{self.kernel}' is undefined")
        if not isinstance(function, FunctionLike):
            note = ("see the kernel definition here", function.location)
            raise self.error(f"referenced kernel '{self.kernel}' is not a function", [note])
        if KERNEL not in function.attributes:
            raise self.error(f"kernel function is missing the '{KERNEL}' attribute")
        if isinstance(function, Func):  # a lowered kernel has other types than its launch
            wanted = function.signature.inputs
            if len(wanted) != len(self.kernel_operands):
                raise self.error(f"got {len(self.kernel_operands)} kernel operands but expected {len(wanted)}")
            for position, (value, type) in enumerate(zip(self.kernel_operands, wanted)):
                if value.type is not type:
                    raise self.error(f"type of function argument {position} does not match: {value.type} for {type}")

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        def typed() -> ir.Value:
            return parser.resolve_one(parser.closing(parser.operand(), ":"), parser.type())

        is_async, dependencies = _parse_start(parser)
        stream = [parser.closing(typed(), ">")] if parser.accept("<") else []
        attributes: dict[str, ir.Attribute] = {"kernel": parser.symbol_reference()}
        sizes: dict[str, Values] = {"clusters": []}
        for level in _LEVELS:
            if level != "clusters" or parser.token == level:
                parser.expect(level, "in")
                sizes[level] = parser.delimited("(", ")", parser.operand)
                _expect_three(parser, sizes[level])
        flat = [*sizes["blocks"], *sizes["threads"], *sizes["clusters"]]
        resolved = parser.resolve(flat, [parser.type() if parser.accept(":") else ir.index] * len(flat))
        shared = _parse_shared(parser)
        arguments = parser.delimited("(", ")", typed) if parser.accept("args") else []
        parser.attribute_dict(attributes)
        return cls.assemble(dependencies, resolved, shared, [arguments, stream], is_async, attributes)

    def print(self, printer: Printer) -> None:
        self.print_dependencies(printer)
        printer.write(f" <{printer.typed_names([self.async_object])}>" if self.async_object else "")
        printer.write(f" {self.kernel}")
        for level, values in self.levels.items():
            printer.write(f" {level} in ({printer.names(values)})")
        if (type := self.grid_size_x.type) is not ir.index:
            printer.write(f" : {type}")
        printer.write(self.spell_shared(printer))
        if self.kernel_operands:
            printer.write(f" args({', '.join(printer.typed_names([value]) for value in self.kernel_operands)})")
        printer.write(printer.attribute_dict(self, ["kernel"]))


@Effects.register(LaunchFunc)
def _launch_effects(op: LaunchFunc) -> list[Effect]:
    """A kernel may touch anything, but keeps none of the memrefs that it is given."""
    memrefs = [value for value in op.kernel_operands if isinstance(value.type, ir.MemRefType)]
    return [Effect("write"), *(Effect("read", value) for value in (None, *memrefs))]
