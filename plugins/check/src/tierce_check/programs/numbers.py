"""Arithmetic on the corner values of integers and floats: on scalars, on vectors, or in the body of a generic.

Operands are steered clear of poison, and of what MLIR leaves open, such as the sign of a NaN.
"""

from collections import defaultdict
from typing import Any

import ml_dtypes
import numpy as np

from tierce.ir.arrays import dtype_of
from tierce.text.files import parse_type
from tierce_check.programs.program import Program
from tierce_check.programs.spelling import Typed, spell_generic
from tierce_check.programs.writer import Writer

_INTEGERS = {"i8": 8, "i16": 16, "i32": 32, "i64": 64}
_FLOATS = {"f32": 32, "f64": 64, "f16": 16, "bf16": 16}
_TOTAL = "addi subi muli andi ori xori maxsi minsi maxui minui"
_DIVISIONS = "divsi divui remsi remui ceildivsi ceildivui floordivsi"
_RELATIONS = {"i": "eq ne slt sle sgt sge ult ule ugt uge", "f": "oeq one olt ole ogt oge ord ueq une ult uge uno"}


def _corners(type: str) -> Any:
    dtype = dtype_of(parse_type(type))
    if type in _INTEGERS:
        top = 1 << _INTEGERS[type] - 1
        return np.array([0, 1, -1, 2, -2, 3, 4, 7, -8, 100, top - 1, top - 2, top // 2, -top, 1 - top], dtype)
    limits = ml_dtypes.finfo(dtype)
    sizes = [0, 0.5, 1, 1.5, 2, 2.5, 3, 0.1, 127, np.inf, limits.max, limits.tiny, limits.smallest_subnormal]
    return np.array([np.nan, *(sign * float(size) for size in sizes for sign in (1.0, -1.0))]).astype(dtype)


class Numbers(Writer):
    """Each step adds an op on earlier values, constants or new arguments. The last three are returned."""

    def __init__(self, seed: int) -> None:
        super().__init__(seed)
        self.form = self.random.choice(["scalar", "vector", "generic"])
        self.length = self.random.choice([1, 3, 4, 8] if self.form == "vector" else [0, 1, 7, 16, 35])
        self.hidden = self.form == "generic" and self.chance(0.3)
        self.types = [self.random.choice(list(_INTEGERS)), self.random.choice([*_FLOATS, "f32", "f32"])]
        self.types.append(self.random.choice([*_INTEGERS, *_FLOATS]))
        self.values: defaultdict[str, list[str]] = defaultdict(list)
        self.inputs: list[Typed] = []
        self.elements: list[Typed] = []
        """The argument of a generic's body for each of its `inputs`."""
        self.results: list[Typed] = []
        for _ in range(self.random.randint(2, 6)):
            type = self.random.choice(self.types)
            steps = [self.integer, self.divide, self.shift] if type in _INTEGERS else [self.float] * 3
            self.values[type].append(made := self.random.choice([*steps, self.select, self.convert])(type))
            self.results.append((made, type))

    def program(self) -> Program:
        results = self.results[-3:]
        if self.form == "scalar":
            return self.finish(results)
        return self.finish(self.as_generic(results) if self.form == "generic" else self.as_tensors(results))

    def tensor(self, type: str) -> str:
        return f"tensor<{'?' if self.hidden else self.length}x{type}>"

    def empty(self, type: str) -> str:
        size = self.emit(f"arith.constant {self.length} : index") if self.hidden else ""
        return self.emit(f"tensor.empty({size}) : {self.tensor(type)}")

    def as_tensors(self, results: list[Typed]) -> list[Typed]:
        zero, written = self.emit("arith.constant 0 : index"), []
        for value, type in results:
            place, tensor = f"{self.empty(type)}[{zero}] {{in_bounds = [true]}}", self.tensor(type)
            written.append(
                (self.emit(f"vector.transfer_write {value}, {place} : {self.spell(type)}, {tensor}"), tensor)
            )
        return written

    def as_generic(self, results: list[Typed]) -> list[Typed]:
        body, self.lines = self.lines, []
        inits = [(self.empty(type), self.tensor(type)) for _, type in results]
        arguments = self.elements + [(self.name(), type) for _, type in results]
        op = spell_generic(["i"] * len(arguments), self.inputs, inits, arguments, body, results)
        return [(name, type) for name, (_, type) in zip(self.emit_several(op, len(inits)), inits)]

    def spell(self, type: str) -> str:
        """The type in which this program computes with such numbers."""
        return f"vector<{self.length}x{type}>" if self.form == "vector" else type

    def constant(self, value: Any, type: str) -> str:
        number = np.array(value).astype(dtype_of(parse_type(type)))
        text = str(number) if type in _INTEGERS else f"0x{int(number.view(f'u{number.itemsize}')):X}"
        return self.emit(f"arith.constant {f'dense<{text}>' if self.form == 'vector' else text} : {self.spell(type)}")

    def pick(self, type: str) -> str:
        if self.values[type] and self.chance(0.5):
            return self.random.choice(self.values[type][-3:])
        if self.chance(0.45):
            return self.constant(self.numbers.choice(_corners(type)), type)
        if self.form == "scalar":
            name = self.take(type, self.numbers.choice(_corners(type)))
        else:
            source = self.take(self.tensor(type), self.numbers.choice(_corners(type), self.length))
            if self.form == "generic":
                self.inputs.append((source, self.tensor(type)))
                self.elements.append((name := self.name(), type))
            else:
                zero, padding = self.emit("arith.constant 0 : index"), self.emit(f"ub.poison : {type}")
                types = f"{self.tensor(type)}, {self.spell(type)}"
                name = self.emit(f"vector.transfer_read {source}[{zero}], {padding} {{in_bounds = [true]}} : {types}")
        self.values[type].append(name)
        return name

    def apply(self, names: str, type: str, *operands: str, dialect: str = "arith") -> str:
        """Write one of the ops that are named."""
        return self.emit(f"{dialect}.{self.random.choice(names.split())} {', '.join(operands)} : {self.spell(type)}")

    def integer(self, type: str) -> str:
        if self.chance(0.15):
            return self.apply("ctlz cttz ctpop absi", type, self.pick(type), dialect="math")
        if self.chance(0.1):
            kind = self.random.choice(["mulsi", "mului"])
            operands = f"{self.pick(type)}, {self.pick(type)}"
            return self.emit_several(f"arith.{kind}_extended {operands} : {self.spell(type)}", 2)[1]
        return self.apply(_TOTAL, type, self.pick(type), self.pick(type))

    def divide(self, type: str) -> str:
        divisor = self.constant(self.random.choice([each for each in _corners(type) if each not in (0, -1)]), type)
        if self.chance(0.5):
            other = self.pick(type)
            shifted = self.apply("addi", type, other, self.constant(1, type))
            is_unsafe = self.apply("cmpi", type, "ult", shifted, self.constant(2, type))
            divisor = self.choose(is_unsafe, divisor, other, type)
        return self.apply(_DIVISIONS, type, self.pick(type), divisor)

    def shift(self, type: str) -> str:
        amount = self.apply("andi", type, self.pick(type), self.constant(_INTEGERS[type] - 1, type))
        return self.apply("shli shrsi shrui", type, self.pick(type), amount)

    def float(self, type: str) -> str:
        x = self.pick(type)
        if self.chance(0.25):
            return self.apply("absf ceil floor round roundeven trunc sqrt", type, x, dialect="math")
        if self.chance(0.1):
            return self.apply("negf", type, x)
        if self.chance(0.1):
            other = self.constant(self.random.choice([np.nan, np.inf, -np.inf, 1.5]), type)
            return self.apply("maxnumf minnumf", type, *self.random.sample([x, other], 2))
        return self.apply("addf subf mulf divf remf maximumf minimumf", type, x, self.pick(type))

    def choose(self, condition: str, one: str, other: str, type: str) -> str:
        return self.emit(f"arith.select {condition}, {one}, {other} : {self.spell('i1')}, {self.spell(type)}")

    def compare(self) -> str:
        type = self.random.choice(self.types)
        kind = "i" if type in _INTEGERS else "f"
        relation = self.random.choice(_RELATIONS[kind].split())
        condition = self.apply(f"cmp{kind}", type, relation, self.pick(type), self.pick(type))
        return self.apply("andi ori xori", "i1", condition, self.compare()) if self.chance(0.2) else condition

    def select(self, type: str) -> str:
        return self.choose(self.compare(), self.pick(type), self.pick(type), type)

    def convert(self, type: str) -> str:
        widths = _INTEGERS | _FLOATS
        alike = _INTEGERS if type in _INTEGERS else _FLOATS
        source = self.random.choice([each for each in widths if each not in alike or widths[each] != widths[type]])
        x, widens = self.pick(source), widths[source] < widths[type]
        if self.chance(0.15):
            source, x, names = "i1", self.compare(), "extsi extui" if type in _INTEGERS else "sitofp uitofp"
        elif source in alike:
            names = ("extsi extui" if widens else "trunci") if type in _INTEGERS else "extf" if widens else "truncf"
        elif source in _INTEGERS:
            names = "sitofp uitofp"
        else:
            names, least = self.random.choice([("fptosi", -128), ("fptoui", 0.5)])
            x = self.apply("maxnumf", source, x, self.constant(least, source))
            x = self.apply("minnumf", source, x, self.constant(127, source))
        return self.emit(f"arith.{self.random.choice(names.split())} {x} : {self.spell(source)} to {self.spell(type)}")
