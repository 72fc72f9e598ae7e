"""Seeded chains of ops give the same results on `interp` before and after tiling, fusion and the other rewrites.

Elements are integers, whose sums do not depend on their order, so results must be equal exactly.
"""

import random

import numpy as np
import pytest

import tierce
from tierce.diagnostics import handle_remarks
from tierce.rewrite import Rewriter
from tierce.verifier import verify
from tierce_linalg.dialects import linalg
from tierce_linalg.transforms import schedule
from tierce_linalg.transforms.fusion import fuse_producers
from tierce_linalg.transforms.tiling import Tiling, tile


class Chain:
    """Writes a function step by step, with its arguments. With `dynamic`, most sizes are known only at run time."""

    def __init__(self, seed):
        self.random, self.numbers = random.Random(seed), np.random.default_rng(seed)
        self.dynamic = seed % 2
        self.parameters, self.arguments, self.lines, self.shapes, self.types = [], [], [], {}, {}
        self.last = self.input(self.sizes(self.random.choice([2, 4]), 3, 7))

    def sizes(self, count, low=1, high=4):
        return [self.random.randint(low, high) for _ in range(count)]

    def is_hidden(self, size):
        return self.dynamic and size % 4

    def type(self, shape):
        return "tensor<" + "".join("?x" if self.is_hidden(size) else f"{size}x" for size in shape) + "i32>"

    def parameter(self, type, argument):
        self.parameters.append(f"%a{len(self.parameters)}: {type}")
        self.arguments.append(argument)
        return self.parameters[-1].partition(":")[0]

    def note(self, name, shape):
        self.shapes[name], self.types[name] = list(shape), self.type(shape)
        return name

    def input(self, shape):
        return self.note(self.parameter(self.type(shape), self.numbers.integers(-4, 5, shape, np.int32)), shape)

    def emit(self, text, shape):
        self.lines.append(f"%v{len(self.lines)} = {text}")
        return self.note(f"%v{len(self.lines) - 1}", shape)

    def empty(self, shape):
        type = self.type(shape)
        sizes = [self.parameter("index", size) for size in shape if self.is_hidden(size)]
        return self.emit(f"tensor.empty({', '.join(sizes)}) : {type}", shape)

    def start(self, shape):
        """An init for an op that reads it."""
        if self.random.random() < 0.3:
            return self.input(shape)
        empty = self.empty(shape)
        return self.emit(f"linalg.fill ins(%three : i32) outs({self.typed(empty)}) -> {self.types[empty]}", shape)

    def typed(self, *names):
        return f"{', '.join(names)} : {', '.join(self.types[name] for name in names)}"

    def named(self, head, inputs, init, tail=None):
        tail = f"-> {self.types[init]}" if tail is None else tail
        return self.emit(f"linalg.{head} ins({self.typed(*inputs)}) outs({self.typed(init)}) {tail}", self.shapes[init])

    def generic(self, inputs, init, indices, body, loops=None):
        dims = [f"d{loop}" for loop in range(loops or len(self.shapes[init]))]
        maps = ", ".join(f"affine_map<({', '.join(dims)}) -> ({', '.join(each)})>" for each in indices)
        kinds = ", ".join('"parallel"' if dim in indices[-1] else '"reduction"' for dim in dims)
        arguments = ", ".join(f"%x{at}: i32" for at in range(len(indices)))
        region = f"{{\n^bb0({arguments}):\n{body}\nlinalg.yield %y : i32\n}} -> {self.types[init]}"
        return self.named(f"generic {{indexing_maps = [{maps}], iterator_types = [{kinds}]}}", inputs, init, region)

    @property
    def shape(self):
        return self.shapes[self.last]

    @property
    def dims(self):
        return [f"d{at}" for at in range(len(self.shape))]

    # The steps. Each gives the new last value, or None where it does not apply.

    def matmul(self):
        if len(self.shape) != 2:
            return None
        (rows, inner), columns = self.shape, self.random.randint(2, 7)
        return self.named("matmul", [self.last, self.input([inner, columns])], self.start([rows, columns]))

    def window(self):
        if len(self.shape) != 4:
            return None
        batch, *image, channels = self.shape
        window, strides, dilations = self.sizes(2, 1, 3), self.sizes(2, 1, 2), self.sizes(2, 1, 2)
        out = [(n - (k - 1) * d - 1) // s + 1 for n, k, s, d in zip(image, window, strides, dilations)]
        name, kernel, filters = self.random.choice(
            [
                ("conv_2d_nhwc_hwcf", [*window, channels, 3], 3),
                ("depthwise_conv_2d_nhwc_hwc", [*window, channels], channels),
                ("pooling_nhwc_max", window, channels),
            ]
        )
        if min(out) < 1:
            return None
        head = f"{name} {{strides = dense<{strides}> : tensor<2xi64>, dilations = dense<{dilations}> : tensor<2xi64>}}"
        return self.named(head, [self.last, self.input(kernel)], self.start([batch, *out, filters]))

    def pad(self):
        low, high = ([self.random.choice([0, 0, 0, 1, 3]) for _ in self.shape] for _ in range(2))
        shape = [sum(each) for each in zip(self.shape, low, high)]
        if np.prod(shape) > 1500:
            return None
        for at, size in enumerate(self.shape):
            if self.is_hidden(size) or self.is_hidden(shape[at]):
                low[at] = self.parameter("index", low[at])
        body = self.random.choice(["tensor.yield %three", "%y = arith.index_cast %d0 : index to i32\ntensor.yield %y"])
        region = f"{{\n^bb0({', '.join(f'%{dim}: index' for dim in self.dims)}):\n{body} : i32\n}}"
        amounts = f"low[{', '.join(map(str, low))}] high{high}"
        return self.emit(
            f"tensor.pad {self.last} {amounts} {region} : {self.types[self.last]} to {self.type(shape)}", shape
        )

    def diamond(self):
        earlier = [name for name, shape in self.shapes.items() if shape == self.shape and self.is_defined(name)]
        return self.named(
            self.random.choice(["add", "max"]), [self.last, self.random.choice(earlier)], self.empty(self.shape)
        )

    def is_defined(self, name):
        return name.startswith("%a") or "tensor.empty" not in self.lines[int(name[2:])]

    def update_in_place(self):
        other = self.random.choice([self.last, self.input(self.shape)])
        return self.generic([other], self.last, [self.dims] * 2, "%y = arith.muli %x0, %x1 : i32")

    def add_bias(self):
        at = self.random.randrange(len(self.shape))
        inputs, indices = [self.last, self.input([self.shape[at]])], [self.dims, [f"d{at}"], self.dims]
        return self.generic(inputs, self.empty(self.shape), indices, "%y = arith.subi %x0, %x1 : i32")

    def add_index(self):
        index = f"%i = linalg.index {self.random.randrange(len(self.shape))} : index"
        body = f"{index}\n%j = arith.index_cast %i : index to i32\n%y = arith.addi %x0, %j : i32"
        return self.generic([self.last], self.empty(self.shape), [self.dims] * 2, body)

    def transpose(self):
        order = self.random.sample(range(len(self.shape)), len(self.shape))
        return self.named(
            "transpose", [self.last], self.empty([self.shape[at] for at in order]), f"permutation = {order}"
        )

    def broadcast(self):
        if len(self.shape) > 3:
            return None
        at, shape = self.random.randint(0, len(self.shape)), list(self.shape)
        shape.insert(at, self.random.randint(2, 4))
        return self.named("broadcast", [self.last], self.empty(shape), f"dimensions = [{at}]")

    def reduce(self):
        if len(self.shape) < 2:
            return None
        at = self.random.randrange(len(self.shape))
        init = self.start(self.shape[:at] + self.shape[at + 1 :])
        return self.named("reduce { arith.addi }", [self.last], init, f"dimensions = [{at}]")

    def two_reductions(self):
        """One op gives the sum and the maximum of each row, and the next uses both."""
        if len(self.shape) < 2:
            return None
        shape, dims, kept = self.shape[:-1], ", ".join(self.dims), ", ".join(self.dims[:-1])
        first, type = self.start(shape), self.type(shape)
        second = self.random.choice([first, self.start(shape)])
        maps = ", ".join(f"affine_map<({dims}) -> ({each})>" for each in (dims, kept, kept))
        kinds = '"parallel", ' * len(shape) + '"reduction"'
        name = f"%v{len(self.lines)}"
        self.lines.append(
            f"{name}, {name}b = linalg.generic {{indexing_maps = [{maps}], iterator_types = [{kinds}]}} "
            f"ins({self.typed(self.last)}) outs({self.typed(first, second)}) {{\n^bb0(%x: i32, %s: i32, %m: i32):\n"
            "%sum = arith.addi %x, %s : i32\n%max = arith.maxsi %x, %m : i32\nlinalg.yield %sum, %max : i32, i32\n"
            f"}} -> ({type}, {type})"
        )
        self.types[f"{name}b"], indices = type, [self.dims[:-1]] * 2
        return self.generic([f"{name}b"], self.note(name, shape), indices, "%y = arith.subi %x0, %x1 : i32")

    def resample(self):
        """Reverses, shifts, strides or repeats one dimension."""
        at = self.random.randrange(len(self.shape))
        size, shape, index = self.shape[at], list(self.shape), self.dims
        options = [(f"{size - 1} - d{at}", size), (f"d{at} + 1", size - 1), (f"d{at} * 2", size // 2)]
        index[at], shape[at] = self.random.choice([*options, (f"d{at} floordiv 2", min(2 * size, 8))])
        if not shape[at]:
            return None
        return self.generic([self.last], self.empty(shape), [index, self.dims], "%y = arith.addi %x0, %three : i32")

    def repack(self):
        at, size = self.random.randrange(len(self.shape)), self.random.choice([4, 8])
        order = self.random.sample(range(len(self.shape)), len(self.shape))
        plain = self.shape
        shape = [-(-plain[each] // size) if each == at else plain[each] for each in order] + [size]
        layout = f"outer_dims_perm = {order} inner_dims_pos = [{at}] inner_tiles = [{size}]"
        for op, dest in (("pack {} padding_value(%three : i32)", shape), ("unpack {}", plain)):
            init = self.empty(dest)
            types = f"{self.types[self.last]} -> {self.types[init]}"
            self.last = self.emit(f"linalg.{op.format(self.last)} {layout} into {init} : {types}", dest)
            self.last = self.add_index() if dest is shape else self.last
        return self.last

    STEPS = [matmul, matmul, window, window, window, pad, diamond, update_in_place, add_bias, add_index, transpose, broadcast, reduce, two_reductions, resample, repack]  # fmt: skip

    def build(self):
        for _ in range(self.random.randint(2, 6)):
            while (made := self.random.choice(self.STEPS)(self)) is None:
                pass
            self.last = made
        type, body = self.types[self.last], "\n".join(self.lines)
        return tierce.parse(
            f"func.func @main({', '.join(self.parameters)}) -> {type} {{\n"
            f"%three = arith.constant 3 : i32\n{body}\nreturn {self.last} : {type}\n}}"
        )

    def tile_sizes(self, count):
        """Few enough tiles for the interpreter."""
        sizes = [0] * count
        for loop in self.random.sample(range(count), min(count, 2)):
            sizes[loop] = self.random.choice([1, 2, 2, 3, 4, 9])
        return sizes


def check(seed, transform):
    chain = Chain(seed)
    module = chain.build()
    expected = tierce.compile(str(module), "interp")(*chain.arguments)
    with handle_remarks(lambda *_: None):
        transform(module, chain)
    verify(module)
    np.testing.assert_array_equal(tierce.compile(str(module), "interp")(*chain.arguments), expected)
    return module


def last_op(module):
    return [op for op in module.walk() if Tiling.of(op)][-1]


@pytest.mark.parametrize("seed", range(60))
def test_tile_and_fuse(seed):
    def transform(module, chain):
        sizes = ",".join(map(str, chain.tile_sizes(max(len(chain.shape), 1))))
        tierce.run_pipeline(module, f"linalg-tile-and-fuse{{tile-sizes={sizes} parallel={seed % 4 > 1}}}")

    check(seed, transform)


@pytest.mark.parametrize("seed", range(60, 80))
def test_all_of_a_chain_that_keeps_its_batch_is_fused(seed, monkeypatch):
    steps = [Chain.matmul, Chain.window, Chain.diamond, Chain.update_in_place, Chain.add_index]
    monkeypatch.setattr(Chain, "STEPS", steps)

    def transform(module, _):
        (loop,) = tile(last_op(module), [2], Rewriter()).loops
        fuse_producers(loop, Rewriter())
        assert module.walk(linalg.Structured) == loop.walk(linalg.Structured)

    check(seed, transform)


@pytest.mark.parametrize("seed", range(100, 160))
def test_greedy_fusion_after_tiling_any_loops(seed):
    def transform(module, chain):
        op = last_op(module)
        count = len(Tiling.of(op).iterator_types(op))
        try:
            tile(op, chain.tile_sizes(count), Rewriter(), interchange=chain.random.sample(range(count), count))
        except tierce.Error as error:
            assert "monotonic" in error.message or "divisor" in error.message
        tierce.run_pipeline(module, "linalg-greedy-fusion")

    check(seed, transform)


@pytest.mark.parametrize("seed", range(200, 220))
def test_decomposition_and_canonical_patterns(seed):
    pipeline = "linalg-decompose,linalg-generalize-named-ops,canonicalize,linalg-specialize-generic-ops,canonicalize"
    module = check(seed, lambda module, _: tierce.run_pipeline(module, pipeline))
    assert not {op.name for op in module.walk()} & {"tensor.pad", "linalg.pack", "linalg.unpack"}


@pytest.mark.parametrize("seed", range(220, 240))
def test_unit_dimensions_are_dropped_by_slices(seed):
    pipeline = "linalg-generalize-named-ops,linalg-fold-unit-extent-dims{use-rank-reducing-slices}"
    check(seed, lambda module, _: tierce.run_pipeline(module, f"linalg-tile-and-fuse{{tile-sizes=1}},{pipeline}"))


@pytest.mark.parametrize("seed", range(300, 340))
def test_scheduling_steps_are_right_or_refuse(seed):
    def transform(module, chain):
        for op in module.walk(linalg.Structured):
            count, before = len(op.iterator_types), str(module)
            sizes = chain.tile_sizes(count)
            loops = [loop for loop, size in enumerate(sizes) if size]
            steps = [
                (schedule.interchange, chain.random.sample(range(count), count), {}),
                (schedule.pack, sizes, {}),
                (schedule.pad, loops, {"multiples": [sizes[loop] for loop in loops]}),
            ]
            if op.reduction_dims:
                steps += [
                    (schedule.tile_reduction, sizes, {"parallel": chain.random.random() < 0.5}),
                    (schedule.split_reduction, 2, {"inner_parallel": chain.random.random() < 0.5}),
                ]
            step, argument, options = chain.random.choice(steps)
            try:
                step(op, argument, Rewriter(), **options)
            except tierce.Error as refusal:
                assert refusal.location and str(module) == before

    check(seed, transform)
