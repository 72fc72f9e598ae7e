"""The interface `ToSPIRV`, and the emitter that its implementations write a function with.

A scalar or vector becomes a list of pieces: SPIR-V scalars, or vectors of at most four. A memref becomes a `View`.
"""

from __future__ import annotations

import operator
from collections.abc import Callable, Iterable, Sequence
from typing import Any, NamedTuple

from tierce import ir
from tierce.diagnostics import Error
from tierce.interfaces import Interface
from tierce.ir.blame import locate
from tierce.ir.symbols import fresh_name
from tierce.rewrite import Builder, constant_int
from tierce_gpu.dialects import gpu
from tierce_gpu_spirv.dialects import spirv
from tierce_gpu_spirv.dialects.spirv.types import Float, component, length

Pieces = list[ir.Value]
Number = ir.Value | int

ToSPIRV = Interface[Callable[[Any, "Emitter"], Any]]("to-spirv")
"""`fn(op, e)` emits what an op does. It gives the lowered form of its result, a tuple of them for several, or None."""

_MATRIX_USES = {"AOp": "MatrixA", "BOp": "MatrixB", "COp": "MatrixAcc"}
_CASES_IN_A_CHAIN = 8
"""A longer switch is halved, as drivers limit how deeply selections nest: lavapipe, silently, to 80."""
_TO_FLOAT = ("FConvert", "ConvertSToF", "ConvertUToF")


class Buffer(NamedTuple):
    """Memory that holds a row of `stored` scalars.

    `pointer(type)` points to it as a row of `type`, or is None where the target cannot see it so."""

    stored: ir.Type
    pointer: Callable[[ir.Type], ir.Value | None]


class View(NamedTuple):
    buffer: Buffer
    offset: Number
    sizes: Sequence[Number]
    strides: Sequence[Number]


def is_held_as_bits(type: ir.Type) -> bool:
    """Whether it is, or has elements of, a float that SPIR-V lacks. No instruction may compute with one."""
    element = ir.element_type(type)
    return isinstance(element, ir.FloatType) and not Float[element]


class Emitter:
    """`e[value]` is a value's lowered form. `e("IAdd", x, 1)` emits an op, with numbers as constants like `x`."""

    def __init__(self, module: spirv.Module, target: spirv.TargetEnv, index: ir.Type, fuse: bool) -> None:
        self.module, self.target, self.index, self.fuse = module, target, index, fuse
        self.is_kernel = target.is_kernel
        self.b, self.entry = Builder(), ir.Block()
        self.lowered: dict[ir.Value, Any] = {}
        self.constants: dict[tuple[object, ir.Type], ir.Value] = {}
        self.globals: dict[object, spirv.GlobalVariable] = {}
        self.induction: dict[ir.Value, Sequence[ir.Value]] = {}
        """The start and the step of each loop's counter."""
        self.workgroup_size: tuple[int, ...] | None = None
        self.held_as_integers: set[ir.Type] = set()
        """The floats that workgroup memory holds as bits, so that they can be compared and exchanged."""

    def begin(self, entry: ir.Block) -> None:
        self.entry, self.b.block, self.constants = entry, entry, {}

    def __getitem__(self, value: ir.Value) -> Any:
        return self.lowered[value]

    def one(self, value: ir.Value) -> ir.Value:
        piece: ir.Value = self.lowered[value][0]
        return piece

    def flat(self, values: Iterable[ir.Value]) -> Pieces:
        """The pieces of values that pass along a branch."""
        return [piece for value in values if self.types(value.type) for piece in self[value]]

    def bind(self, values: Iterable[ir.Value], pieces: Iterable[ir.Value]) -> None:
        rest = iter(pieces)
        for value in values:
            self.lowered[value] = [next(rest) for _ in self.types(value.type)]

    def emit(self, ops: Iterable[ir.Operation]) -> None:
        for op in ops:
            if (lower := ToSPIRV.of(op)) is None:
                raise op.error("cannot be lowered to SPIR-V")
            self.b.location = op.location or self.b.location
            try:
                found = lower(op, self)
            except Error as error:
                raise locate(error, op) from None
            if found is not None:
                self.lowered.update(zip(op.results, found if type(found) is tuple else (found,), strict=True))

    def body(self, block: ir.Block, arguments: Iterable[ir.Value] = ()) -> Pieces:
        """Emit a block's ops, and give the pieces of its terminator's operands."""
        self.bind(block.arguments, arguments)
        self.emit(block.ops[:-1])
        return self.flat(block.terminator.operands)

    # Types.

    def scalar(self, type: ir.Type) -> ir.Type:
        if type is ir.index:
            return self.index
        if type is ir.i1 or Float[type]:
            return type
        if isinstance(type, ir.IntegerType | ir.FloatType) and type.width in (8, 16, 32, 64):
            return ir.IntegerType(type.width)  # other floats are only ever moved, so their bits will do
        if isinstance(type, ir.MemRefType):
            raise Error(f"passes a '{type}' through control flow or memory, which SPIR-V cannot")
        raise Error(f"uses the type '{type}', which SPIR-V lacks")

    def types(self, type: ir.Type) -> list[ir.Type]:
        """The types of the pieces."""
        if isinstance(type, gpu.MMAMatrixType):
            (rows, columns), use = type.shape, _MATRIX_USES[type.role]
            return [spirv.CooperativeMatrixType(rows, columns, self.scalar(type.element), "Subgroup", use)]
        if not isinstance(type, ir.VectorType) or type.scalable:
            return [self.scalar(type)]
        row, element = (type.shape or (1,))[-1], self.scalar(type.element)
        width = 3 if row == 3 else next(each for each in (4, 2, 1) if row % each == 0)
        return [ir.VectorType((width,), element) if width > 1 else element] * (type.size // width)

    # Values.

    def at_entry(self, op: ir.Operation) -> ir.Value:
        return Builder(self.entry, self.entry.first, self.b.location).insert(op).result

    def constant(self, number: float, type: Any) -> ir.Value:
        return self.literal(ir.number_attr(number, component(type)), type)

    def literal(self, value: Any, type: Any) -> ir.Value:
        if (key := (value, type)) not in self.constants:
            if isinstance(type, ir.VectorType) and not isinstance(value, ir.DenseElementsAttr):
                value = ir.DenseElementsAttr.splat(type, value)
            self.constants[key] = self.at_entry(spirv.Constant(value, type))
        return self.constants[key]

    def scalar_attribute(self, value: Any) -> Any:
        """A number in the type that stands for its own."""
        type = self.scalar(value.type)
        if value.type is ir.index and not -(1 << ir.bit_width(type) - 1) <= value.value < 1 << ir.bit_width(type):
            raise Error(f"has the index {value.value}, which does not fit the target's {type}")
        return value if type is value.type else ir.IntegerAttr.of(getattr(value, "bits", value.value), type)

    def position(self, number: Number) -> ir.Value:
        return self.constant(number, self.index) if isinstance(number, int) else number

    def __call__(self, name: str, *arguments: Any, **named: Any) -> ir.Value:
        """The result of a new op. The value of one that has none must not be used."""
        typed = arguments[1:] if name == "Select" else arguments
        like = next((each.type for each in typed if isinstance(each, ir.TypedValue)), None)
        values = [self.constant(each, like) if isinstance(each, int | float) else each for each in arguments]
        op = self.b.insert(spirv.OPS[name](*values, **named))
        if name in ("FAdd", "FSub", "FMul", "FDiv", "FConvert") and not self.is_kernel:
            # Vulkan's drivers would otherwise reassociate, assume no NaN, and skip roundings.
            op.attributes["no_contraction"] = ir.unit
        is_shared = name.endswith(("Load", "Store")) and values[0].type.storage_class in ("Workgroup", "StorageBuffer")
        if is_shared and self.module.memory_model == "Vulkan":  # else barriers would not order the access
            setattr(op, "memory_operand" if "Matrix" in name else "memory_access", frozenset(["NonPrivatePointer"]))
        if name in _TO_FLOAT and not self.is_kernel and self.target.vendor == "NVIDIA":
            return self._kept_rounded(op.result)
        return op.results[0] if op.results else None  # type: ignore[return-value]

    def _kept_rounded(self, value: ir.Value) -> ir.Value:
        """NVIDIA's shader compiler (580) drops a conversion to f16 that is widened again, if no op is between."""
        return self("FMul", value, 1.0) if ir.element_type(value.type) is ir.f16 else value

    def extended(self, shader: str, kernel: str, *arguments: Any) -> ir.Value:
        """An instruction of GLSL's set or of OpenCL's, whichever the target has."""
        return self(f"CL.{kernel}" if self.is_kernel else f"GL.{shader}", *arguments)

    def add(self, x: Number, y: Number) -> Number:
        return self._folded("IAdd", operator.add, 0, x, y)

    def multiply(self, x: Number, y: Number) -> Number:
        return self._folded("IMul", operator.mul, 1, x, y)

    def _folded(self, name: str, fold: Callable[[int, int], int], neutral: int, x: Number, y: Number) -> Number:
        left, right = constant_int(x), constant_int(y)
        if left is not None and right is not None:
            return fold(left, right)
        if left == neutral:
            return y
        return x if right == neutral else self(name, x, y)

    def resize(self, value: ir.Value, element: Any, signed: bool = False) -> ir.Value:
        """Integers or truth values at another width."""
        source, type = component(value.type), ir.with_element(value.type, element)
        if source is element:
            return value
        if element is ir.i1:
            return self("INotEqual", self("BitwiseAnd", value, 1), 0)
        if source is ir.i1:
            return self("Select", value, self.constant(-1 if signed else 1, type), 0)
        return self("SConvert" if signed else "UConvert", value, result=type)

    def bitcast(self, value: ir.Value, element: ir.Type) -> ir.Value:
        type = ir.with_element(value.type, element)
        return value if type is value.type else self("Bitcast", value, result=type)

    def bits(self, value: ir.Value) -> ir.Value:
        return self.bitcast(value, ir.IntegerType(component(value.type).width))

    def lanes(self, pieces: Iterable[ir.Value]) -> Pieces:
        return [self.lane(piece, position) for piece in pieces for position in range(length(piece.type) or 1)]

    def lane(self, piece: ir.Value, position: int) -> ir.Value:
        if not isinstance(piece.type, ir.VectorType):
            return piece
        if isinstance(piece.owner, spirv.CompositeConstruct):
            lane: ir.Value = piece.owner.operands[position]
            return lane
        if isinstance(piece.owner, spirv.Constant) and isinstance(piece.owner.value, ir.DenseElementsAttr):
            return self.literal(piece.owner.value.scalars()[position], piece.type.element)
        return self("CompositeExtract", piece, [position])

    def join(self, lanes: Sequence[ir.Value]) -> ir.Value:
        if len(lanes) == 1:
            return lanes[0]
        return self("CompositeConstruct", list(lanes), result=ir.VectorType((len(lanes),), lanes[0].type))

    def pieces(self, lanes: Sequence[ir.Value], type: ir.Type) -> Pieces:
        width = len(lanes) // len(self.types(type))
        return [self.join(lanes[start : start + width]) for start in range(0, len(lanes), width)]

    def select(self, condition: ir.Value, yes: ir.Value, no: ir.Value) -> ir.Value:
        if condition.type is ir.i1 and isinstance(yes.type, ir.VectorType):  # as SPIR-V before 1.4 requires
            condition = self.join([condition] * yes.type.size)
        return self("Select", condition, yes, no)

    def variable(self, type: ir.Type) -> ir.Value:
        return self.at_entry(spirv.Variable(None, "Function", spirv.PointerType(type, "Function")))

    def address(self, key: object, name: str, type: spirv.PointerType, **fields: Any) -> ir.Value:
        """A pointer to the global variable for `key`, which is declared on first use."""
        if key not in self.globals:
            self.globals[key] = self.declare(spirv.GlobalVariable(type, fresh_name(self.module, name), **fields))
        if (key, type) not in self.constants:
            self.constants[key, type] = self.at_entry(spirv.AddressOf(self.globals[key].sym_name, type))
        return self.constants[key, type]

    def declare(self, op: Any) -> Any:
        block = self.module.body.block
        first_function = next((each for each in block.ops if isinstance(each, spirv.Func)), None)
        return Builder(block, first_function, self.b.location).insert(op)

    # Structured control flow.

    def choose(
        self, condition: ir.Value, yes: Callable[[], Pieces | None], no: Callable[[], Pieces] | None = None
    ) -> Pieces:
        """Emit a selection between what two functions emit, and give its results."""
        header, then, otherwise, merge = ir.Block(), ir.Block(), ir.Block(), ir.Block()
        for block, arm in ((then, yes), (otherwise, no)):
            if arm:
                with self.b.at(block):
                    values = arm() or []
                    self.b.insert(spirv.Branch(values, merge))
        with self.b.at(header):
            self.b.insert(spirv.BranchConditional(condition, [], [], None, then, otherwise if no else merge))
        blocks = [header, then, otherwise, merge] if no else [header, then, merge]
        return self._close(spirv.Selection, blocks, [merge.add_argument(value.type) for value in values])

    def switch(
        self, selector: ir.Value, cases: Sequence[tuple[int, Callable[[], Pieces]]], default: Callable[[], Pieces]
    ) -> Pieces:
        """Emit selections between what the cases' functions emit, and give their results."""
        if len(cases) > _CASES_IN_A_CHAIN:
            return self._search(selector, cases, default)
        if not cases:
            return default()
        (number, arm), *others = cases
        matches = self("LogicalEqual" if selector.type is ir.i1 else "IEqual", selector, number)
        return self.choose(matches, arm, lambda: self.switch(selector, others, default))

    def _search(
        self, selector: ir.Value, cases: Sequence[tuple[int, Callable[[], Pieces]]], default: Callable[[], Pieces]
    ) -> Pieces:
        """Find the position of the case without branching, and then branch on that by halves."""
        arms, position = [*(arm for _, arm in cases), default], self.constant(len(cases), ir.i32)
        for index, (number, _) in enumerate(cases):
            position = self("Select", self("IEqual", selector, number), index, position)

        def among(start: int, end: int) -> Pieces:
            if end - start == 1:
                return arms[start]()
            middle = (start + end) // 2
            return self.choose(
                self("ULessThan", position, middle), lambda: among(start, middle), lambda: among(middle, end)
            )

        return among(0, len(arms))

    def repeat(
        self, inits: Pieces, test: Callable[[Pieces], Pieces], step: Callable[[Pieces], Pieces] = list
    ) -> Pieces:
        """Emit a loop. `test` gives a condition and then the values that go to `step`, or out if it is false."""
        entry, header = ir.Block(), ir.Block(value.type for value in inits)
        check, body, latch, merge = (ir.Block() for _ in range(4))
        for block, values, target in ((entry, inits, header), (header, [], check)):
            with self.b.at(block):
                self.b.insert(spirv.Branch(values, target))
        with self.b.at(check):
            condition, *passed = test(list(header.arguments))
            self.b.insert(spirv.BranchConditional(condition, [], [], None, body, merge))
        with self.b.at(body):
            following = step(passed)
            self.b.insert(spirv.Branch([], latch))
        with self.b.at(latch):
            self.b.insert(spirv.Branch(following, header))
        return self._close(spirv.Loop, [entry, header, check, body, latch, merge], passed)

    def _close(self, kind: type[spirv.Construct], blocks: list[ir.Block], values: Pieces) -> Pieces:
        with self.b.at(blocks[-1]):
            self.b.insert(spirv.Merge(values))
        return list(self.b.insert(kind(frozenset(), [value.type for value in values], ir.Region(*blocks))).results)
