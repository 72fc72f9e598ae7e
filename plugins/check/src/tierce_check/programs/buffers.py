"""Loops, structured ops and vector transfers on overlapping views of two integer matrices."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from tierce_check.programs.program import Program
from tierce_check.programs.spelling import spell_generic, spell_shape, spell_values
from tierce_check.programs.writer import Writer

_SIZES = [0, 1, 1, 2, 3, 4, 5, 5, 7, 8, 9, 9, 17, 18]
_COMBINERS = ["addi", "subi", "muli", "xori", "maxsi", "minui"]
_REDUCTIONS = ["add", "mul", "maxsi", "minui", "xor", "and"]


class View(NamedTuple):
    name: str
    shape: tuple[int, ...]
    type: str
    is_dynamic: bool


class Buffers(Writer):
    """Each step changes the matrices or adds a result. A `careless` program has sizes that may be one too large."""

    def __init__(self, seed: int, careless: bool = False) -> None:
        super().__init__(seed)
        self.careless, self.element = careless, self.random.choice(["i32", "i32", "i32", "i64", "i16", "i8"])
        self.matrices = [self.matrix(), self.matrix()]
        self.three = self.emit(f"arith.constant 3 : {self.element}")
        self.scalars = [self.three]
        steps: list[Callable[[], None]] = [self.scf_loop, self.affine_nests, self.transfer, self.transfer]
        for _ in range(self.random.randint(1, 2)):
            self.random.choice([*steps, self.structured, self.structured, self.while_loop, self.masked])()

    def program(self) -> Program:
        return self.finish([(name, self.element) for name in self.scalars[-2:]])._replace(may_fault=self.careless)

    def slip(self) -> int:
        """What to add to a size or an index: now and then 1, if the program is careless."""
        return int(self.careless and self.chance(0.15))

    def matrix(self) -> View:
        shape, is_dynamic = (self.random.choice(_SIZES[1:]), self.random.choice(_SIZES)), self.chance(0.4)
        type = f"memref<{spell_shape('??' if is_dynamic else shape)}{self.element}>"
        values = self.numbers.integers(-99, 99, shape, np.dtype(f"int{self.element[1:]}"))
        return View(self.take(type, values), shape, type, is_dynamic)

    def index(self, value: int) -> str:
        """A constant, or a value that is known only at run time."""
        return self.take("index", value) if self.chance(0.3) else self.emit(f"arith.constant {value} : index")

    def view(self, wanted: Sequence[int] | None = None, contiguous: bool = False) -> View:
        """A part of a matrix, or a new buffer if neither is large enough."""
        fitting = [each for each in self.matrices if not wanted or all(map(int.__le__, wanted, each.shape))]
        fitting = [each for each in fitting if not wanted or each.shape[1] or each.shape == tuple(wanted)]
        if not fitting and wanted:
            type = f"memref<{spell_shape(wanted)}{self.element}>"
            buffer = self.emit(f"memref.alloca() : {type}")
            self.lines.append(f"linalg.fill ins({self.three} : {self.element}) outs({buffer} : {type})")
            return View(buffer, tuple(wanted), type, False)
        whole = self.random.choice([*fitting, fitting[0]])
        if not whole.shape[1] or ((not wanted or tuple(wanted) == whole.shape) and self.chance(0.4)):
            return whole
        shape = tuple(wanted or (self.random.randint(size // 2, size) for size in whole.shape))
        strides = [
            1 + (not contiguous and 2 * n - 1 <= size and self.chance(0.3)) for n, size in zip(shape, whole.shape)
        ]
        room = [min(size - 1, size - (n - 1) * stride - 1) for n, size, stride in zip(shape, whole.shape, strides)]
        offsets = [self.random.randint(0, min(each, 3)) for each in room]
        is_dynamic = self.chance(0.3)
        sizes = [self.index(size + self.slip()) if is_dynamic else str(size) for size in shape]
        row, start = whole.shape[1] * strides[0], offsets[0] * whole.shape[1] + offsets[1]
        layout = f"[?, {strides[1]}], offset: ?" if whole.is_dynamic else f"[{row}, {strides[1]}], offset: {start}"
        places = f"[{self.index(offsets[0])}, {offsets[1]}]" if whole.is_dynamic else offsets
        type = f"memref<{spell_shape('??' if is_dynamic else shape)}{self.element}, strided<{layout}>>"
        name = self.emit(f"memref.subview {whole.name}{places} [{', '.join(sizes)}] {strides} : {whole.type} to {type}")
        return View(name, shape, type, is_dynamic)

    def combine(self, one: str, other: str, type: str = "") -> str:
        return self.emit(f"arith.{self.random.choice(_COMBINERS)} {one}, {other} : {type or self.element}")

    def somewhere(self, view: View, variable: str) -> str:
        """An element of a view that depends on a variable, which may be negative."""
        forms = ["d", "d + 1", "d * 2 - 3", "5 - d", "d floordiv 2", "d ceildiv 3", "d mod 3 + d floordiv 3"]
        maps = [f"affine_map<(d) -> (({self.random.choice(forms)}) mod {n + self.slip()})>" for n in view.shape]
        return f"{view.name}[{', '.join(self.emit(f'affine.apply {map}({variable})') for map in maps)}] : {view.type}"

    def update(self, views: list[View], variable: str, carried: str) -> str:
        """The body of a loop, which gives the next value to carry."""
        for _ in range(self.random.randint(1, 2) * bool(views)):
            fixed = self.emit("arith.constant 1 : index") if self.chance(0.25) else variable
            loaded = self.emit(f"memref.load {self.somewhere(self.random.choice(views), fixed)}")
            carried, guarded = self.combine(loaded, carried), self.chance(0.3)
            if guarded:
                self.lines.append(f"scf.if {self.emit(f'arith.cmpi slt, {loaded}, {self.three} : {self.element}')} {{")
            self.lines.append(f"memref.store {carried}, {self.somewhere(self.random.choice(views), variable)}")
            self.lines += ["}"] * guarded
        return self.combine(carried, self.emit(f"arith.index_cast {variable} : index to {self.element}"))

    def inhabited(self) -> list[View]:
        """Up to two views that have elements."""
        return [view for view in (self.view(), self.view()) if all(view.shape)]

    def scf_loop(self, first: str = "", depth: int = 0) -> None:
        views, variable, carried = self.inhabited(), self.name(), self.name()
        lower = first or self.index(self.random.randint(-3, 2))
        upper, step = self.index(self.random.randint(-1, 11)), self.index(self.random.choice([1, 1, 2, 3, 4]))
        loop = self.emit(
            f"scf.for {variable} = {lower} to {upper} step {step} iter_args({carried} = {self.scalars[-1]}) "
            f"-> {self.element} {{"
        )
        if not depth and self.chance(0.3):
            self.scf_loop(self.random.choice([variable, ""]), 1)
            carried = self.combine(carried, self.scalars.pop())
        self.lines.append(f"scf.yield {self.update(views, variable, carried)} : {self.element} }}")
        self.scalars.append(loop)

    def while_loop(self) -> None:
        views, types = self.inhabited(), f"index, {self.element}"
        loop, n, x, m, y = (self.name() for _ in range(5))
        lower, upper, step = (self.index(self.random.randint(*each)) for each in ((-2, 2), (0, 7), (1, 3)))
        self.lines.append(f"{loop}:2 = scf.while ({n} = {lower}, {x} = {self.three}) : ({types}) -> ({types}) {{")
        more = self.emit(f"arith.cmpi {self.random.choice(['slt', 'sle', 'ult'])}, {n}, {upper} : index")
        passed = self.update(views, n, x) if self.chance(0.4) else x
        self.lines.append(
            f"scf.condition({more}) {n}, {passed} : {types} }} do {{ ^bb0({m}: index, {y}: {self.element}):"
        )
        after = self.emit(f"arith.addi {m}, {step} : index")
        self.lines.append(f"scf.yield {after}, {self.update(views, m, y)} : {types} }}")
        self.scalars.append(f"{loop}#1")

    def affine_nests(self) -> None:
        """One or two nests over one range, with shifted and transposed subscripts that make dependences."""
        if not (views := self.inhabited()):
            return
        side = min(min(view.shape) for view in views)
        margin = int(side > 2)
        upper = side - margin + self.slip()
        bound, step = self.index(upper) if self.chance(0.4) else upper, self.random.choice([1, 1, 1, 2])
        for _ in range(self.random.randint(1, 2)):
            variables = [self.name() for _ in range(self.random.randint(1, 2))]
            for position, variable in enumerate(variables):
                lower = f"affine_map<(d) -> (d)>({variables[0]})" if position and self.chance(0.2) else margin
                self.lines.append(f"affine.for {variable} = {lower} to {bound} step {step} {{")
            if guarded := self.chance(0.2):
                self.lines.append(f"affine.if affine_set<(d) : (d mod 2 == 0, 6 - d >= 0)>({variables[-1]}) {{")
            for _ in range(self.random.randint(1, 2)):
                one, other = (self.emit(f"affine.load {self.subscripted(views, variables, margin)}") for _ in range(2))
                self.lines.append(
                    f"affine.store {self.combine(one, other)}, {self.subscripted(views, variables, margin)}"
                )
            self.lines.append("}" * (len(variables) + guarded))

    def subscripted(self, views: list[View], variables: list[str], margin: int) -> str:
        view = self.random.choice(views)
        order = [variables[0], variables[-1]] if self.chance(0.7) else self.random.choices([*variables, "0"], k=2)
        shifts = [self.random.choice([0, 0, margin, -margin * (each != "0")]) for each in order]
        return f"{view.name}[{', '.join(f'{each} + {shift}' for each, shift in zip(order, shifts))}] : {view.type}"

    def structured(self) -> None:
        """Inputs may overlap the output, and then the order of the loops is the meaning."""
        target = self.view()
        (rows, columns), depth = target.shape, self.random.choice([0, 1, 2, 5])
        element = self.element
        kind = self.random.choice(["fill", "copy", "matmul", "transpose", "generic", "generic"])
        shapes = {"matmul": [(rows, depth), (depth, columns)], "transpose": [(columns, rows)], "fill": []}
        sources = [self.view(shape) for shape in shapes.get(kind, [target.shape])]
        inputs = [(each.name, each.type) for each in sources] or [(self.scalars[-1], element)]
        inits = [(target.name, target.type)]
        if kind not in ("generic", "transpose"):
            self.lines.append(f"linalg.{kind} ins({spell_values(inputs)}) outs({spell_values(inits)})")
            return
        x, old, result = self.name(), self.name(), self.name()
        other = self.random.choice([old, self.three])
        body = [f"{result} = arith.{self.random.choice(_COMBINERS)} {x}, {other} : {element}"]
        maps = ["ij" if kind == "generic" else "ji", "ij"]
        self.lines.append(spell_generic(maps, inputs, inits, [(x, element), (old, element)], body, [(result, element)]))

    def mask(self, shape: Sequence[int]) -> str:
        sizes = ", ".join(self.index(self.random.randint(-1, size + 1)) for size in shape)
        return self.emit(f"vector.create_mask {sizes} : vector<{spell_shape(shape)}i1>")

    def placed(self, view: View, shape: list[int], reads: bool) -> tuple[str, str]:
        """Where a transfer of this shape begins, and its mask and attributes."""
        dims = self.random.sample([0, 1], len(shape)) if self.chance(0.4) else [0, 1][-len(shape) :]
        starts = [self.random.randrange(size) + self.slip() for size in view.shape]
        inside = [starts[d] + n <= view.shape[d] + self.slip() and self.chance(0.6) for d, n in zip(dims, shape)]
        results, mask = ["ij"[dim] for dim in dims], ""
        if reads and len(shape) == 2 and self.chance(0.15):
            results[0], inside[0] = "0", True
        elif self.chance(0.3):
            mask = f", {self.mask([size for _, size in sorted(zip(dims, shape))])}"
        map = f"affine_map<(i, j) -> ({', '.join(results)})>"
        place = f"{view.name}[{', '.join(self.index(start) for start in starts)}]"
        return place, f"{mask} {{in_bounds = {str(inside).lower()}, permutation_map = {map}}}"

    def transfer(self) -> None:
        if not (views := self.inhabited()):
            return
        shape = [self.random.choice([1, 2, 3])] * self.chance(0.5) + [self.random.choice([1, 2, 3, 4, 8])]
        type, view = f"vector<{spell_shape(shape)}{self.element}>", views[0]
        for _ in range(self.random.randint(1, 2)):
            place, rest = self.placed(view, shape, True)
            value = self.emit(f"vector.transfer_read {place}, {self.three}{rest} : {view.type}, {type}")
            value = self.combine(
                value, self.emit(f"vector.broadcast {self.scalars[-1]} : {self.element} to {type}"), type
            )
            if self.chance(0.3):
                kind, dims = self.random.choice(_REDUCTIONS), list(range(len(shape)))
                self.scalars.append(
                    self.emit(
                        f"vector.multi_reduction <{kind}>, {value}, {self.three} {dims} : {type} to {self.element}"
                    )
                )
            view = self.random.choice(views)
            place, rest = self.placed(view, shape, False)
            self.lines.append(f"vector.transfer_write {value}, {place}{rest} : {type}, {view.type}")

    def masked(self) -> None:
        """The tail of a row, under a mask that alone keeps the access in bounds."""
        if not all((view := self.view(contiguous=True)).shape):
            return
        lanes, (rows, columns) = self.random.choice([2, 4, 8]), view.shape
        type, start = f"vector<{lanes}x{self.element}>", self.random.randrange(columns)
        mask = self.emit(f"vector.create_mask {self.index(columns - start)} : vector<{lanes}xi1>")
        one, other = (
            f"{view.name}[{self.index(self.random.randrange(rows) + self.slip())}, {self.index(start)}]"
            for _ in range(2)
        )
        types, rest = f"{view.type}, vector<{lanes}xi1>, {type}", self.emit(f"arith.constant dense<5> : {type}")
        load = self.random.choice(["maskedload", "expandload"])
        value = self.combine(self.emit(f"vector.{load} {one}, {mask}, {rest} : {types} into {type}"), rest, type)
        self.lines.append(
            f"vector.{self.random.choice(['maskedstore', 'compressstore'])} {other}, {mask}, {value} : {types}"
        )
        kind = self.random.choice(_REDUCTIONS)
        self.scalars.append(self.emit(f"vector.reduction <{kind}>, {value} : {type} into {self.element}"))
