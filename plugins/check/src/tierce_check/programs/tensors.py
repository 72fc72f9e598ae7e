"""Tensors that are updated, sliced and carried through calls and control flow, which is hard to do in place."""

from collections.abc import Callable

import numpy as np

from tierce_check.programs.program import Program
from tierce_check.programs.spelling import spell_generic
from tierce_check.programs.writer import Writer

Shape = tuple[int, int]
Values = list[tuple[str, Shape]]

BIG, TILE = (4, 4), (2, 2)
SHAPES = [BIG, BIG, TILE]
_DEEPEST = 2
_DYNAMIC = "tensor<?x?xi32>"


def spell(shape: Shape) -> str:
    return f"tensor<{shape[0]}x{shape[1]}xi32>"


B, T = spell(BIG), spell(TILE)
"""The two types, named briefly because the text below is full of them."""
_SIGNATURE = f"({B}, {B}, {T}, i1) -> ({B}, {B}, {T})"


class Tensors(Writer):
    """Writes functions of three tensors and a flag.

    Each `make_` method writes ops that give a tensor of a shape, and each `nest_` method does so with regions.
    """

    def __init__(self, seed: int) -> None:
        super().__init__(seed)
        self.callable: list[str] = []
        self.values: Values = []
        self.indices: list[str] = []
        self.depth = 0
        for name in ("leaf", "helper", "main"):
            self.function(name)

    def program(self) -> Program:
        arguments = [*(self.numbers.integers(-99, 99, shape, np.int32) for shape in SHAPES), self.chance(0.5)]
        return Program("\n".join(self.lines), arguments, [B, B, T, "i1"], [B, B, T])

    def pick(self, shape: Shape) -> str:
        fitting = [name for name, own in self.values if own == shape]
        return self.random.choice(fitting[-3:] if self.chance(0.6) else fitting)

    def init(self, shape: Shape) -> str:
        return self.random.choice([f"%empty{shape[0]}", self.pick(shape), self.pick(shape)])

    def offset(self) -> str:
        return self.random.choice(["0", "1", "2", *self.indices])

    def flag(self) -> str:
        options = ["%flag", "%unflag"] + [self.emit(f"arith.cmpi eq, {i}, %c0 : index") for i in self.indices[-1:]]
        return self.random.choice(options)

    def some_ops(self, most: int) -> None:
        makers: list[Callable[[Shape], str | Values]] = [
            self.make_call, self.make_constant, self.make_fill, self.make_generic, self.make_insert, self.make_joined,
            self.make_matmul, self.make_reshaped, self.make_select, self.make_slice, self.make_tile_updates,
            self.make_transfer,
        ]  # fmt: skip
        if self.depth < _DEEPEST:
            makers += [self.nest_blocks, self.nest_dynamic_for, self.nest_for]
            makers += [self.nest_forall, self.nest_if, self.nest_while]
        makers += [self.make_generic, self.make_slice] * 2
        for _ in range(self.random.randint(0, most)):
            shape = self.random.choice(SHAPES)
            made = self.random.choice(makers)(shape)
            self.values += made if isinstance(made, list) else [(made, shape)]

    def body(self, arguments: Values, shapes: list[Shape], index: str | None = None) -> str:
        """Writes ops in a scope of their own, and gives what to yield."""
        saved = list(self.values), list(self.indices)
        self.values += arguments
        self.indices += [index] if index else []
        self.depth += 1
        self.some_ops(3)
        yielded = [self.pick(shape) for shape in shapes]
        self.depth -= 1
        self.values, self.indices = saved
        return ", ".join(yielded)

    def function(self, name: str) -> None:
        private = "private " * (name != "main")
        self.lines += [
            f"func.func {private}@{name}(%a: {B}, %b: {B}, %t: {T}, %flag: i1) -> ({B}, {B}, {T}) {{",
            *(f"%c{i} = arith.constant {i} : index" for i in range(5)),
            "%seven = arith.constant 7 : i32\n%true = arith.constant true\n%false = arith.constant false",
            f"%unflag = arith.xori %flag, %true : i1\n%empty4 = tensor.empty() : {B}\n%empty2 = tensor.empty() : {T}",
        ]
        self.values = [("%a", BIG), ("%b", BIG), ("%t", TILE)]
        self.some_ops(9 if name == "main" else 3)
        if name == "helper" and self.chance(0.5):
            self.lines.append(f"%r:3 = scf.if %flag -> ({B}, {B}, {T}) {{")
            self.lines.append(f"%s:3 = func.call @helper({self.body([], SHAPES)}, %false) : {_SIGNATURE}")
            self.lines.append(f"scf.yield %s#0, %s#1, %s#2 : {B}, {B}, {T} }} else {{")
            self.lines.append(f"scf.yield {self.body([], SHAPES)} : {B}, {B}, {T} }}")
            self.values += [(f"%r#{i}", shape) for i, shape in enumerate(SHAPES)]
        self.lines.append(f"return {self.body([], SHAPES)} : {B}, {B}, {T} }}")
        self.callable.append(name)

    def make_generic(self, shape: Shape, init: str | None = None) -> str:
        init, type = init or self.init(shape), spell(shape)
        old = "%x" if "empty" in init or self.chance(0.5) else "%old"
        maps, arguments = [self.random.choice(["ij", "ij", "ji"]), "ij"], [("%x", "i32"), ("%old", "i32")]
        body = ["%y = arith.muli %x, %seven : i32", f"%z = arith.addi %y, {old} : i32"]
        return self.emit(
            spell_generic(maps, [(self.pick(shape), type)], [(init, type)], arguments, body, [("%z", "i32")])
        )

    def make_fill(self, shape: Shape) -> str:
        element = self.emit(f"tensor.extract {self.pick(shape)}[%c1, %c0] : {spell(shape)}")
        return self.emit(
            f"linalg.fill ins({element} : i32) outs({self.init(shape)} : {spell(shape)}) -> {spell(shape)}"
        )

    def make_matmul(self, shape: Shape) -> str:
        x, y, z, type = self.pick(shape), self.pick(shape), self.pick(shape), spell(shape)
        return self.emit(f"linalg.matmul ins({x}, {y} : {type}, {type}) outs({z} : {type}) -> {type}")

    def make_constant(self, shape: Shape) -> str:
        elements = self.random.choice([3, np.arange(shape[0] * shape[1]).reshape(shape).tolist()])
        return self.emit(f"arith.constant dense<{elements}> : {spell(shape)}")

    def make_insert(self, shape: Shape) -> str:
        return self.emit(f"tensor.insert %seven into {self.pick(shape)}[%c0, %c1] : {spell(shape)}")

    def box(self) -> str:
        strided = self.chance(0.15)
        return "[1, 0] [2, 2] [2, 3]" if strided else f"[{self.offset()}, {self.offset()}] [2, 2] [1, 1]"

    def make_slice(self, shape: Shape) -> str:
        if shape == TILE:
            return self.emit(f"tensor.extract_slice {self.pick(BIG)}{self.box()} : {B} to {T}")
        return self.emit(f"tensor.insert_slice {self.pick(TILE)} into {self.pick(BIG)}{self.box()} : {T} into {B}")

    def make_tile_updates(self, shape: Shape) -> Values:
        whole, boxes = self.pick(BIG), [self.box() for _ in range(self.random.randint(1, 2))]
        pieces = [self.emit(f"tensor.extract_slice {whole}{box} : {B} to {T}") for box in boxes]
        pieces = [self.make_generic(TILE, piece) for piece in pieces]
        for piece, box in zip(pieces, boxes, strict=True):
            whole = self.emit(f"tensor.insert_slice {piece} into {whole}{box} : {T} into {B}")
        return [(pieces[0], TILE), (whole, BIG)]

    def make_reshaped(self, shape: Shape) -> str:
        flat = f"tensor<{shape[0] * shape[1]}xi32>"
        value = self.emit(f"tensor.collapse_shape {self.pick(shape)} [[0, 1]] : {spell(shape)} into {flat}")
        if self.chance(0.5):
            value = self.emit(f"tensor.insert %seven into {value}[%c3] : {flat}")
        return self.emit(
            f"tensor.expand_shape {value} [[0, 1]] output_shape {list(shape)} : {flat} into {spell(shape)}"
        )

    def make_joined(self, shape: Shape) -> str | Values:
        if shape == TILE:
            region = "{ ^bb0(%i: index, %j: index): tensor.yield %seven : i32 }"
            return [(self.emit(f"tensor.pad {self.pick(TILE)} low[1, 0] high[1, 2] {region} : {T} to {B}"), BIG)]
        half = "tensor<2x4xi32>"
        rows = [
            self.emit(f"tensor.concat dim(1) {self.pick(TILE)}, {self.pick(TILE)} : ({T}, {T}) -> {half}")
            for _ in range(2)
        ]
        return self.emit(f"tensor.concat dim(0) {', '.join(rows)} : ({half}, {half}) -> {B}")

    def make_transfer(self, shape: Shape) -> str:
        bounds = "{in_bounds = [true, true]}"
        read = self.emit(f"vector.transfer_read {self.pick(BIG)}[%c1, %c2], %seven {bounds} : {B}, vector<2x2xi32>")
        return self.emit(
            f"vector.transfer_write {read}, {self.pick(shape)}[%c0, %c0] {bounds} : vector<2x2xi32>, {spell(shape)}"
        )

    def make_select(self, shape: Shape) -> str:
        return self.emit(f"arith.select {self.flag()}, {self.pick(shape)}, {self.pick(shape)} : {spell(shape)}")

    def make_call(self, shape: Shape) -> Values:
        if not self.callable:
            return []
        operands = ", ".join([*map(self.pick, SHAPES), self.flag()])
        call = f"func.call @{self.random.choice(self.callable)}({operands}) : {_SIGNATURE}"
        return list(zip(self.emit_several(call, len(SHAPES)), SHAPES))

    def carried(self, shape: Shape) -> tuple[list[Shape], str, str, Values]:
        """Two results of a region op: their shapes, their types, the op's name and the values."""
        shapes, name = [shape, self.random.choice(SHAPES)], self.name()
        return shapes, ", ".join(map(spell, shapes)), name, [(f"{name}#{i}", each) for i, each in enumerate(shapes)]

    def nest_if(self, shape: Shape) -> Values:
        shapes, types, name, results = self.carried(shape)
        self.lines.append(f"{name}:2 = scf.if {self.flag()} -> ({types}) {{")
        self.lines.append(f"scf.yield {self.body([], shapes)} : {types} }} else {{")
        self.lines.append(f"scf.yield {self.body([], shapes)} : {types} }}")
        return results

    def nest_for(self, shape: Shape) -> Values:
        shapes, types, name, results = self.carried(shape)
        index, arguments = self.name(), [(self.name(), each) for each in shapes]
        inits = ", ".join(f"{argument} = {self.pick(each)}" for argument, each in arguments)
        stop = self.random.choice([0, 2, 3])
        self.lines.append(f"{name}:2 = scf.for {index} = %c0 to %c{stop} step %c1 iter_args({inits}) -> ({types}) {{")
        self.lines.append(f"scf.yield {self.body(arguments, shapes, index)} : {types} }}")
        return results

    def nest_dynamic_for(self, shape: Shape) -> str:
        type, argument = spell(shape), self.name()
        init = self.emit(f"tensor.cast {self.pick(shape)} : {type} to {_DYNAMIC}")
        stop = self.random.choice([0, 2])
        loop = self.emit(
            f"scf.for {self.name()} = %c0 to %c{stop} step %c1 iter_args({argument} = {init}) -> {_DYNAMIC} {{"
        )
        static = self.emit(f"tensor.cast {argument} : {_DYNAMIC} to {type}")
        yielded = self.emit(f"tensor.cast {self.body([(static, shape)], [shape])} : {type} to {_DYNAMIC}")
        self.lines.append(f"scf.yield {yielded} : {_DYNAMIC} }}")
        return self.emit(f"tensor.cast {loop} : {_DYNAMIC} to {type}")

    def nest_forall(self, shape: Shape) -> Values:
        i, j, shared, init = self.name(), self.name(), self.name(), self.pick(BIG)
        loop = self.emit(
            f"scf.forall ({i}, {j}) = (0, 0) to (4, 4) step (2, 2) shared_outs({shared} = {init}) -> {B} {{"
        )
        box = f"{shared}[{i}, {j}] [2, 2] [1, 1]"
        piece = self.emit(f"tensor.extract_slice {box} : {B} to {T}")
        made = self.body([(piece, TILE)], [TILE], i)
        self.lines.append(
            f"scf.forall.in_parallel {{ tensor.parallel_insert_slice {made} into {box} : {T} into {B} }} }}"
        )
        return [(loop, BIG)]

    def nest_while(self, shape: Shape) -> Values:
        shapes, types, name, _ = self.carried(shape)
        (x, y, n), (p, q, m) = ([self.name() for _ in range(3)] for _ in range(2))
        inits = f"{x} = {self.pick(shapes[0])}, {y} = {self.pick(shapes[1])}, {n} = %c0"
        self.lines.append(f"{name}:3 = scf.while ({inits}) : ({types}, index) -> ({types}, index) {{")
        more = self.emit(f"arith.cmpi slt, {n}, %c2 : index")
        passed = self.body(list(zip((x, y), shapes, strict=True)), shapes, n)
        self.lines.append(f"scf.condition({more}) {passed}, {n} : {types}, index }} do {{")
        self.lines.append(f"^bb0({p}: {spell(shapes[0])}, {q}: {spell(shapes[1])}, {m}: index):")
        after = self.emit(f"arith.addi {m}, %c1 : index")
        self.lines.append(
            f"scf.yield {self.body(list(zip((p, q), shapes, strict=True)), shapes)}, {after} : {types}, index }}"
        )
        return [(f"{name}#{i}", each) for i, each in enumerate(shapes)]

    def nest_blocks(self, shape: Shape) -> str:
        type, argument, n, last = spell(shape), self.name(), self.name(), self.name()
        saved, result = list(self.values), self.emit(f"scf.execute_region -> {type} {{")
        self.depth += 1
        self.some_ops(2)
        self.lines.append(
            f"cf.br ^head({self.pick(shape)}, %c0 : {type}, index) ^head({argument}: {type}, {n}: index):"
        )
        self.values.append((argument, shape))
        self.some_ops(1)
        more = self.emit(f"arith.cmpi slt, {n}, %c2 : index")
        self.lines.append(f"cf.cond_br {more}, ^step, ^done({self.pick(shape)} : {type}) ^step:")
        after = self.emit(f"arith.addi {n}, %c1 : index")
        self.lines.append(f"cf.br ^head({self.body([], [shape], n)}, {after} : {type}, index) ^done({last}: {type}):")
        self.lines.append(f"scf.yield {self.body([(last, shape)], [shape])} : {type} }}")
        self.values, self.depth = saved, self.depth - 1
        return result
