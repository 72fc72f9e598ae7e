"""Random chains of memref views read what numpy's do, after each pass that rewrites views."""

import random

import numpy as np
import pytest

import tierce
from tierce import ir
from tierce.rewrite import Builder
from tierce_std.dialects import arith, func, memref, mixed

PIPELINES = [
    "generate-runtime-verification", "canonicalize", "expand-strided-metadata", "fold-memref-alias-ops",
    "canonicalize,expand-strided-metadata,generate-runtime-verification,lower-affine",
]  # fmt: skip


class Chain:
    """A view in IR and the same in numpy. Some numbers are static, some constants, and some known only when it runs."""

    def __init__(self, seed, array):
        self.rng, self.array = random.Random(seed), array
        shape = tuple(self.rng.choice([size, ir.DYNAMIC]) for size in array.shape)
        self.function = func.Func.build("main", [ir.MemRefType(shape, ir.i32), ir.index], [ir.i32])
        self.b = Builder(self.function.body.block)
        self.view, self.zero = self.function.body.block.arguments

    def value(self, number):
        constant = mixed.as_value(self.b, number)
        return self.b(arith.AddI(self.zero, constant)) if self.rng.random() < 0.5 else constant

    def size(self, number):
        return number if self.rng.random() < 0.6 else self.value(number)

    def subview(self):
        rng, slices, lists = self.rng, [], []
        for extent in self.array.shape:
            offset, stride = rng.choice([0, 0, rng.randrange(extent)]), rng.choice([1, 1, 2, -1])
            reached = range(extent)[offset::stride]
            size = rng.choice([len(reached), rng.randint(1, len(reached))])
            slices.append(slice(offset, reached[size] if size < len(reached) else None, stride))
            lists.append([self.size(each) for each in (offset, size, stride)])
        dropped = [position for position, (_, size, _) in enumerate(lists) if size == 1 and rng.random() < 0.5][:-1]
        self.view = self.b.insert(memref.SubView.build(self.view, *zip(*lists, strict=True), dropped=dropped)).result
        self.array = self.array[tuple(slices)].squeeze(tuple(dropped))

    def transpose(self):
        order = self.rng.sample(range(self.array.ndim), self.array.ndim)
        self.view, self.array = (
            self.b.insert(memref.Transpose.build(self.view, order)).result,
            self.array.transpose(order),
        )

    def forget(self):
        self.view = self.b.insert(memref.Cast(self.view, memref.vaguest_type(self.view.type))).result

    def expand(self):
        first, *rest = self.array.shape
        outer = self.rng.choice([factor for factor in range(1, first + 1) if first % factor == 0])
        shape = [outer, first // outer, *rest]
        stated = [self.view.type.shape[0], 0, *self.view.type.shape[1:]]
        sizes = [self.value(size) if known == ir.DYNAMIC else size for size, known in zip(shape, stated, strict=True)]
        groups = [[0, 1], *([position] for position in range(2, len(shape)))]
        self.view, self.array = (
            self.b.insert(memref.ExpandShape.build(self.view, groups, sizes)).result,
            self.array.reshape(shape),
        )

    def collapse(self):
        shape, strides = self.array.shape, self.array.strides
        groups = [[0, 1], *([position] for position in range(2, len(shape)))]
        is_contiguous = len(shape) > 1 and (1 in shape[:2] or strides[0] == strides[1] * shape[1])
        if is_contiguous and memref.collapsed_type(self.view.type, groups):
            self.view = self.b.insert(memref.CollapseShape.build(self.view, groups)).result
            self.array = self.array.reshape(-1, *shape[2:])


@pytest.mark.parametrize("seed", range(60))
def test_views_reach_the_right_element(seed):
    data = np.arange(6 * 4 * 5, dtype=np.int32).reshape(6, 4, 5)
    chain = Chain(seed, data)
    for _ in range(4):
        chain.rng.choice([chain.subview, chain.subview, chain.transpose, chain.forget, chain.expand, chain.collapse])()
    point = tuple(chain.rng.randrange(size) for size in chain.array.shape)
    chain.b.insert(func.Return([chain.b(memref.Load(chain.view, [chain.value(each) for each in point]))]))
    text = str(chain.function)
    for pipeline in PIPELINES:
        module = tierce.parse(text)
        tierce.run_pipeline(module, pipeline)
        assert tierce.compile(module, "interp")(data, 0) == chain.array[point], pipeline
    assert tierce.compile(text)(data, 0) == chain.array[point]
