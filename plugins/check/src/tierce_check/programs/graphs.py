"""Seeded random linalg programs, made to reach every path of a schedule."""

import math
from collections.abc import Callable, Collection, Iterable, Sequence
from typing import Any

import numpy as np

from tierce_check.programs.program import Program
from tierce_check.programs.spelling import Typed, spell_function, spell_generic, spell_shape
from tierce_check.programs.writer import Writer

_SIZES = [1, 2, 3, 5, 7, 8, 13, 16, 17, 24, 31, 33, 48, 64, 67, 100, 130]
_DTYPES = {"f32": np.float32, "f64": np.float64, "i32": np.int32}


class Graph(Writer):
    """Each step adds an op on the newest tensor. With `dynamic`, most types hide their sizes.

    `unusual` adds ops with two results, gathers, reused inits, insertions, loops and edges back to older values.
    """

    def __init__(
        self, seed: int, dynamic: bool = False, element: str = "f32", unusual: bool = False, small: bool = False
    ) -> None:
        super().__init__(seed)
        self.sizes = _SIZES[:9] if small else _SIZES
        self.dynamic, self.element, self.suffix = dynamic, element, element[0]
        self.shapes: dict[str, list[int]] = {}
        self.arguments: dict[str, Any] = {}
        self.constants: set[int] = set()
        self.results: list[str] = []
        self.zero = self.define(f"arith.constant {'0' if self.suffix == 'i' else '0.0'} : {element}")
        shape = self.random.choices(self.sizes, k=self.random.choice([1, 2, 2, 3, 3, 4]))
        while math.prod(shape) > (2_000 if small else 60_000):
            shape[shape.index(max(shape))] //= 3
        value = self.argument(shape, weight=False)
        steps: list[Callable[[str], str | None]]
        steps = [self.elementwise, self.contract, self.contract, self.convolve, self.reduce, self.normalize]
        steps += [self.pad, self.slice, self.reshape, self.concat, self.transpose]
        steps += [self.argmax, self.fork, self.gather, self.overwrite, self.insert, self.repeat, self.rejoin] * unusual
        for _ in range(self.random.randint(1, 3 if small else 6)):
            if self.shapes[value] and math.prod(self.shapes[value]) < 150_000:
                value = self.random.choice(steps)(value) or value
                self.results += [value] * self.chance(0.15)
        self.results.append(value)

    def type(self, value: str | Sequence[int]) -> str:
        shape = self.shapes[value] if isinstance(value, str) else value
        hidden: list[int | str] = ["?" if self.dynamic and size % 3 else size for size in shape]
        return f"tensor<{spell_shape(hidden)}{self.element}>"

    def text(self) -> str:
        return spell_function("main", self.typed(self.arguments), self.lines, self.typed(self.results))

    def program(self) -> Program:
        types, results = ([self.type(name) for name in names] for names in (self.arguments, self.results))
        return Program(self.text(), list(self.arguments.values()), types, results, frozenset(self.constants), None)

    def define(self, text: str, shape: Sequence[int] | None = None) -> str:
        name = self.emit(text)
        if shape is not None:
            self.shapes[name] = list(shape)
        return name

    def argument(self, shape: Sequence[int], weight: bool = True) -> str:
        name = f"%a{len(self.arguments)}"
        if weight and self.chance(0.6):
            self.constants.add(len(self.arguments))
        values = self.numbers.integers(-3, 4, shape) if self.suffix == "i" else self.numbers.standard_normal(shape)
        self.arguments[name], self.shapes[name] = np.asarray(values, _DTYPES[self.element]), list(shape)
        return name

    def empty(self, shape: Sequence[int]) -> str:
        sizes = [self.define(f"arith.constant {size} : index") for size in shape if self.dynamic and size % 3]
        return self.define(f"tensor.empty({', '.join(sizes)}) : {self.type(shape)}", list(shape))

    def zeros(self, shape: Sequence[int]) -> str:
        type = self.type(shape)
        return self.define(
            f"linalg.fill ins({self.zero} : {self.element}) outs({self.empty(shape)} : {type}) -> {type}", shape
        )

    def generic(
        self, inputs: list[str], init: str, maps: list[list[str]], reductions: Collection[str], body: list[str]
    ) -> str:
        """The body reads %x, %y and the output %o, and makes %r. A line that has no type gets the element's."""
        arguments = self.scalars(*"xy"[: len(inputs)], "o")
        lines = [line if ":" in line else f"{line} : {self.element}" for line in body]
        op = spell_generic(
            maps, self.typed(inputs), self.typed([init]), arguments, lines, self.scalars("r"), reductions
        )
        return self.define(op, self.shapes[init])

    def typed(self, values: Iterable[str]) -> list[Typed]:
        return [(value, self.type(value)) for value in values]

    def scalars(self, *names: str) -> list[Typed]:
        return [(f"%{name}", self.element) for name in names]

    def letters(self, value: str) -> dict[str, int]:
        """A loop for each dimension, with its extent."""
        return dict(zip("abcdefg", self.shapes[value]))

    def some(self, letters: Collection[str], least: int = 0) -> list[str]:
        return self.random.sample(list(letters), self.random.randint(least, len(letters)))

    def greater(self) -> str:
        return "arith.maxsi" if self.suffix == "i" else "arith.maximumf"

    def elementwise(self, value: str) -> str:
        sizes, suffix = self.letters(value), self.suffix
        twins = [name for name, shape in self.shapes.items() if shape == self.shapes[value] and name in self.results]
        other = list(sizes) if twins else self.some(sizes)
        operand = twins[0] if twins else self.argument([sizes[each] for each in other])
        convert = "arith.sitofp %n : i32 to " + self.element if suffix == "f" else "arith.addi %n, %n"
        index = [
            f"%i = linalg.index {self.random.randrange(len(sizes))} : index",
            "%n = arith.index_cast %i : index to i32",
        ]
        bodies = [
            [f"%r = arith.add{suffix} %x, %y"],
            [f"%p = arith.mul{suffix} %x, %y", f"%r = {self.greater()} %p, %y"],
            [*index, f"%c = {convert}", f"%p = arith.sub{suffix} %c, %y", f"%r = arith.add{suffix} %p, %x"],
            ["%p = math.tanh %x", "%r = arith.mulf %p, %y"] if suffix == "f" else ["%r = arith.xori %x, %y"],
        ]
        maps = [list(sizes), other, list(sizes)]
        return self.generic([value, operand], self.empty(self.shapes[value]), maps, "", self.random.choice(bodies))

    def transpose(self, value: str) -> str:
        sizes = self.letters(value)
        order = self.some(sizes, len(sizes))
        init = self.empty([sizes[each] for each in order])
        return self.generic([value], init, [list(sizes), order], "", [f"%r = arith.add{self.suffix} %x, %x"])

    def accumulate(
        self,
        value: str,
        image: list[str],
        filter: list[str],
        output: list[str],
        reductions: Collection[str],
        sizes: dict[str, int],
    ) -> str | None:
        shape = [sizes[each] for each in output]
        if math.prod(sizes.values()) > 20_000_000 or len(shape) > 4:
            return None
        init = self.zeros(shape) if self.chance(0.8) else self.argument(shape)
        body = [f"%p = arith.mul{self.suffix} %x, %y", f"%r = arith.add{self.suffix} %o, %p"]
        return self.generic(
            [value, self.argument([sizes[each] for each in filter])], init, [image, filter, output], reductions, body
        )

    def contract(self, value: str) -> str | None:
        sizes = self.letters(value)
        image, summed = list(sizes), self.random.choice([list(sizes)[-1], self.random.choice(list(sizes))])
        batch = [each for each in image[:1] if each != summed and self.chance(0.3)]
        new = ["n"] * self.chance(0.9)
        sizes |= dict.fromkeys(new, self.random.choice(self.sizes))
        filter = batch + self.some([summed, *new], 1 + len(new))
        return self.accumulate(value, image, filter, [each for each in image if each != summed] + new, summed, sizes)

    def convolve(self, value: str) -> str | None:
        sizes = self.letters(value)
        if len(sizes) < 2:
            return None
        channel = self.random.choice([next(iter(sizes)), list(sizes)[-1]])
        image: list[str] = []
        window: list[str] = []
        for letter, size in list(sizes.items()):
            taps, stride, dilation = self.random.randint(1, 3), self.random.randint(1, 2), self.random.randint(1, 2)
            if letter == channel or len(window) == 2 or size <= (taps - 1) * dilation:
                image.append(letter)
                continue
            window.append(tap := "pq"[len(window)])
            sizes[tap], sizes[letter] = taps, (size - (taps - 1) * dilation - 1) // stride + 1
            image.append(f"{letter} * {stride} + {tap} * {dilation}")
        output = list(self.letters(value))
        if self.chance(0.35):
            return self.accumulate(value, image, self.some([channel, *window], 1 + len(window)), output, window, sizes)
        sizes["n"] = self.random.choice(self.sizes)
        output[output.index(channel)] = "n"
        filter = self.some(["n", channel, *window], 2 + len(window))
        return self.accumulate(value, image, filter, output, [channel, *window], sizes)

    def reduced(self, value: str, kept: list[str]) -> str:
        sizes = self.letters(value)
        combine = self.random.choice([self.greater(), f"arith.add{self.suffix}"])
        init = self.zeros([sizes[each] for each in kept])
        return self.generic([value], init, [list(sizes), kept], set(sizes) - set(kept), [f"%r = {combine} %x, %o"])

    def reduce(self, value: str) -> str:
        return self.reduced(value, self.some(self.letters(value), 1)[1:])

    def normalize(self, value: str) -> str:
        letters = list(self.letters(value))
        kept = letters[:-1] if self.chance(0.7) else letters[1:]
        inputs, init = [value, self.reduced(value, kept)], self.empty(self.shapes[value])
        return self.generic(inputs, init, [letters, kept, letters], "", [f"%r = arith.sub{self.suffix} %x, %y"])

    def pair(
        self, value: str, inits: list[str], output: list[str], reductions: Collection[str], body: list[str]
    ) -> str:
        """A generic with two results, of which either or both are then used."""
        maps, arguments = [list(self.letters(value)), output, output], self.scalars("x", "o", "u")
        op = spell_generic(
            maps, self.typed([value]), self.typed(inits), arguments, body, self.scalars("r", "s"), reductions
        )
        one, other = self.random.sample(self.emit_several(op, 2), 2)
        self.shapes[one] = self.shapes[other] = self.shapes[inits[0]]
        self.results += [other] * self.chance(0.3)
        return one if self.chance(0.6) else self.subtract(one, other)

    def subtract(self, one: str, other: str, init: str | None = None) -> str:
        maps, body = [list(self.letters(one))] * 3, [f"%r = arith.sub{self.suffix} %x, %y"]
        return self.generic([one, other], init or self.empty(self.shapes[one]), maps, "", body)

    def argmax(self, value: str) -> str:
        sizes, element = self.letters(value), self.element
        axis = self.random.randrange(len(sizes))
        kept = [letter for position, letter in enumerate(sizes) if position != axis]
        # Rounding could move the maximum of computed floats, so for those the second result is a sum.
        second = [f"%s = arith.addf %x, %u : {element}"]
        if self.suffix == "i":
            second = [f"%i = linalg.index {axis} : index", "%n = arith.index_cast %i : index to i32"]
            second += ["%p = arith.cmpi sgt, %x, %o : i32", "%s = arith.select %p, %n, %u : i32"]
        body = [f"%r = {self.greater()} %x, %o : {element}", *second]
        return self.pair(value, [self.zeros([sizes[each] for each in kept])] * 2, kept, list(sizes)[axis], body)

    def fork(self, value: str) -> str:
        sizes, element = self.letters(value), self.element
        order = self.some(sizes, len(sizes))
        body = [f"%r = arith.add{self.suffix} %x, %x : {element}", f"%s = {self.greater()} %x, %r : {element}"]
        return self.pair(value, [self.empty([sizes[each] for each in order])] * 2, order, "", body)

    def gather(self, value: str) -> str:
        body = []
        for loop, size in enumerate(self.shapes[value]):
            index = self.random.choice(["d", f"{size - 1} - d", "d floordiv 2", "0"])
            body += [f"%i{loop} = linalg.index {loop} : index"]
            body += [f"%j{loop} = affine.apply affine_map<(d) -> ({index})>(%i{loop}) // : index"]
        indices = ", ".join(f"%{self.random.choice('iij')}{loop}" for loop in range(len(self.shapes[value])))
        body += [f"%e = tensor.extract {value}[{indices}] : {self.type(value)}", f"%r = arith.add{self.suffix} %e, %x"]
        init = self.random.choice([value, self.empty(self.shapes[value])])
        return self.generic([value], init, [list(self.letters(value))] * 2, "", body)

    def twin(self, value: str) -> str:
        """An older tensor of the same shape that holds data."""
        computed = [*self.arguments, *(line.split()[0] for line in self.lines if " = linalg." in line)]
        return self.random.choice([value, *(name for name in computed if self.shapes.get(name) == self.shapes[value])])

    def rejoin(self, value: str) -> str:
        return self.subtract(self.elementwise(value), self.twin(value), self.twin(value))

    def overwrite(self, value: str) -> str:
        letters = list(self.letters(value))
        other = self.normalize(value)
        updated = self.generic([other], value, [letters] * 2, "", [f"%r = arith.add{self.suffix} %x, %o"])
        return self.subtract(updated, self.twin(value), other)

    def insert(self, value: str) -> str:
        part = self.elementwise(self.slice(value))
        offsets = [self.random.randint(0, whole - size) for whole, size in zip(self.shapes[value], self.shapes[part])]
        (source, source_type), (target, _) = self.static(part), self.static(value)
        place = f"{offsets} {self.shapes[part]} {[1] * len(offsets)}"
        return self.from_static(
            f"tensor.insert_slice {source} into {target}{place} : {source_type} into", self.shapes[value]
        )

    def repeat(self, value: str) -> str:
        lower, upper, step = (self.define(f"arith.constant {each} : index") for each in (0, 2, 1))
        carried, type, outside = self.name(), self.type(value), dict(self.shapes)
        name = self.emit(f"scf.for %step = {lower} to {upper} step {step} iter_args({carried} = {value}) -> {type} {{")
        self.shapes[carried] = self.shapes[value]
        result = self.random.choice([self.normalize, self.gather, self.overwrite, self.rejoin, self.insert])(carried)
        self.lines.append(f"scf.yield {result} : {type}\n}}")
        self.shapes = outside | {each: self.shapes[each] for each in self.arguments} | {name: self.shapes[value]}
        return name

    def static(self, value: str) -> Typed:
        """The value, cast to a type that shows its sizes."""
        type = f"tensor<{spell_shape(self.shapes[value])}{self.element}>"
        return self.define(f"tensor.cast {value} : {self.type(value)} to {type}", self.shapes[value]), type

    def from_static(self, text: str, shape: Sequence[int]) -> str:
        """Write an op whose text lacks only its static result type, and hide the sizes again."""
        type = f"tensor<{spell_shape(shape)}{self.element}>"
        return self.define(f"tensor.cast {self.define(f'{text} {type}')} : {type} to {self.type(shape)}", shape)

    def pad(self, value: str) -> str:
        low, high = ([self.random.choice([0, 1, 1, 2]) for _ in self.shapes[value]] for _ in range(2))
        source, type = self.static(value)
        indices = ", ".join(f"%i{i}: index" for i in range(len(low)))
        text = (
            f"tensor.pad {source} low{low} high{high} {{ ^bb0({indices}): tensor.yield {self.zero} : {self.element} }}"
        )
        return self.from_static(f"{text} : {type} to", [sum(each) for each in zip(low, high, self.shapes[value])])

    def slice(self, value: str) -> str:
        offsets = [self.random.randrange(min(size, 3)) for size in self.shapes[value]]
        strides = [self.random.choice([1, 1, 2, 3]) for _ in offsets]
        shape = [len(range(*each)) for each in zip(offsets, self.shapes[value], strides)]
        source, type = self.static(value)
        return self.from_static(f"tensor.extract_slice {source}{offsets} {shape} {strides} : {type} to", shape)

    def reshape(self, value: str) -> str:
        (first, *rest), (source, type) = self.shapes[value], self.static(value)
        groups = [[0, 1], *([i] for i in range(2, len(rest) + 2))]
        if rest and (len(rest) == 3 or self.chance(0.5)):
            return self.from_static(
                f"tensor.collapse_shape {source} {groups[:-1]} : {type} into", [first * rest[0], *rest[1:]]
            )
        factor = self.random.choice([each for each in range(1, first + 1) if first % each == 0])
        shape = [factor, first // factor, *rest]
        return self.from_static(f"tensor.expand_shape {source} {groups} output_shape {shape} : {type} into", shape)

    def concat(self, value: str) -> str:
        parts = [self.static(each) for each in self.random.sample([value, value, self.elementwise(value)], 2)]
        shape, axis = list(self.shapes[value]), self.random.randrange(len(self.shapes[value]))
        shape[axis] *= 2
        names, types = (", ".join(each) for each in zip(*parts))
        return self.from_static(f"tensor.concat dim({axis}) {names} : ({types}) ->", shape)


def small_graph(seed: int) -> Program:
    """One in eight is not small, so that threads and cache tiles have their turn."""
    element = ["f32", "i32", "f32", "i32", "f64"][seed % 5]
    return Graph(seed, seed % 3 == 2, element, seed % 2 == 1, small=seed % 16 > 1).program()
