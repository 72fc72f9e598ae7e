"""Random kernels without races: control flow of every uniformity round barriers, exchanges and patterns of access."""

import random
from itertools import count
from math import prod

import numpy as np

INPUTS, SLOTS, GROUPS = 512, 3, 2
SHAPES = [(1, 1, 1), (5, 1, 1), (32, 1, 1), (37, 1, 1), (64, 1, 1), (16, 3, 1), (6, 4, 2), (1, 24, 2), (20, 2, 1)]
SHARED, PRIVATE = "#gpu.address_space<workgroup>", "#gpu.address_space<private>"


class Kernel:
    """Values are i32. `same` holds those that a workgroup agrees on, some of them in ways no compiler can see."""

    def __init__(self, seed):
        self.random, self.names, self.lines = random.Random(seed), count(), []
        self.shape = SHAPES[seed % len(SHAPES)]
        self.size = prod(self.shape)
        self.tile, self.own = f"memref<{self.size}xi32, {SHARED}>", f"memref<4xi32, {PRIVATE}>"
        x, y, z, group = (self.value(f"arith.index_cast %{name} : index to i32") for name in ("x", "y", "z", "g"))
        self.lane = self.add(self.scale(self.add(self.scale(z, self.shape[1]), y), self.shape[0]), x)
        self.place = self.add(self.scale(group, self.size), self.lane)
        for position in range(4):
            self.lines.append(f"memref.store {x}, %own[{self.index(self.number(position))}] : {self.own}")
        same, others = [group, "%n"], [x, y, self.lane, self.place]
        self.block(same, others, 0, True, 9)
        for slot in range(SLOTS):
            self.output(slot, self.binary("xori", others[-1 - slot], same[-1 - slot % 2]))

    def name(self):
        return f"%v{next(self.names)}"

    def value(self, text):
        self.lines.append(f"{(name := self.name())} = {text}")
        return name

    def number(self, number):
        return self.value(f"arith.constant {number} : i32")

    def binary(self, name, left, right):
        return self.value(f"arith.{name} {left}, {self.number(right) if isinstance(right, int) else right} : i32")

    def add(self, left, right):
        return self.binary("addi", left, right)

    def scale(self, value, factor):
        return self.binary("muli", value, factor)

    def index(self, value, limit=None):
        return self.value(f"arith.index_cast {self.binary('remui', value, limit) if limit else value} : i32 to index")

    def output(self, slot, value):
        place = self.index(self.add(self.scale(self.place, SLOTS), slot))
        old = self.value(f"memref.load %out[{place}] : memref<?xi32>")
        self.lines.append(f"memref.store {self.add(self.scale(old, 31), value)}, %out[{place}] : memref<?xi32>")

    def condition(self, pool):
        predicate = self.random.choice(["slt", "ult", "sge", "ugt", "eq", "ne", "sle"])
        left, right = self.random.choice(pool), self.random.choice([*pool, self.number(self.random.randrange(40))])
        found = self.value(f"arith.cmpi {predicate}, {left}, {right} : i32")
        if self.random.random() < 0.3:
            return self.value(
                f"arith.{self.random.choice(['andi', 'ori', 'xori'])} {found}, {self.condition(pool)} : i1"
            )
        return found

    def expression(self, pool):
        choice, value = self.random.choice, self.random.choice(pool)
        kind = choice(["plain", "plain", "constant", "constant", "load", "load", "select", "narrow", "edge"])
        if kind == "plain":
            return self.binary(choice(["addi", "subi", "muli", "xori", "minsi", "maxui"]), value, choice(pool))
        if kind == "constant":
            name = choice(["addi", "muli", "divsi", "divui", "remsi", "remui", "andi", "shrui", "shrsi", "shli"])
            return self.binary(name, value, choice([1, 2, 4] if "sh" in name else [2, 3, 16, 31, 63, 64, -2]))
        if kind == "select":
            return self.value(f"arith.select {self.condition(pool)}, {value}, {choice(pool)} : i32")
        if kind == "narrow":
            byte = self.value(f"arith.trunci {self.add(value, choice([0, 110, 240]))} : i32 to i8")
            return self.value(f"arith.{choice(['extsi', 'extui'])} {byte} : i8 to i32")
        if kind == "edge":
            return self.add(value, choice([2**31 - 9, -9]))
        return self.value(f"memref.load %in[{self.index(value, INPUTS)}] : memref<?xi32>")

    def arm(self, same, others, depth, together, is_same):
        same, others = list(same), list(others)
        self.block(same, others, depth + 1, together, 3)
        return (same if is_same else others)[-1], others[-1]

    def construct(self, same, others, depth, together):
        is_same, first, second = self.random.random() < 0.6, self.name(), self.name()
        pool, together = (same if is_same else same + others), together and is_same
        if self.random.random() < 0.5:
            self.lines.append(f"{first}, {second} = scf.if {self.condition(pool)} -> (i32, i32) {{")
            for end in "} else {", "}":
                one, two = self.arm(same, others, depth, together, is_same)
                self.lines += [f"scf.yield {one}, {two} : i32, i32", end]
        else:
            start, (counter, one, two) = self.random.choice(pool), (self.name() for _ in range(3))
            start = self.binary("andi", start, 127)
            stop = self.add(start, self.binary("andi", self.random.choice(pool), 7))
            inits = f"iter_args({one} = {self.random.choice(pool)}, {two} = {self.random.choice(others)}) -> (i32, i32)"
            self.lines.append(
                f"{first}, {second} = scf.for {counter} = {start} to {stop} step {self.number(3)} {inits} : i32 {{"
            )
            inner = ([*same, counter, one], [*others, two]) if is_same else (same, [*others, counter, one, two])
            found = self.arm(*inner, depth, together, is_same)
            self.lines += [f"scf.yield {self.add(one, found[0])}, {self.binary('xori', two, found[1])} : i32, i32", "}"]
        (same if is_same else others).append(first)
        others.append(second)

    def exchange(self, others):
        value, kind = self.random.choice(others), self.random.choice(["tile", "tile", "tile", "all", "shuffle"])
        if kind == "all":
            return self.value(
                f"gpu.all_reduce {self.random.choice(['add', 'maxsi'])} {value} uniform {{}} : (i32) -> i32"
            )
        if kind == "shuffle" and self.size % 32 == 0:
            mode, by, width = self.random.choice(["xor", "idx"]), self.number(5), self.number(32)
            self.lines.append(f"{(name := self.name())}, {name}_ok = gpu.shuffle {mode} {value}, {by}, {width} : i32")
            return name
        self.lines += [f"memref.store {value}, %tile[{self.index(self.lane)}] : {self.tile}", "gpu.barrier"]
        found = self.value(f"memref.load %tile[{self.index(self.random.choice(others), self.size)}] : {self.tile}")
        self.lines.append("gpu.barrier")
        return found

    def block(self, same, others, depth, together, length):
        choice = self.random.choice
        for _ in range(length):
            kind = choice(["same", "other", "other", "construct", "construct", "exchange", "effect", "leaders"])
            if kind == "same":
                same.append(self.expression(same))
            elif kind == "construct" and depth < 3:
                self.construct(same, others, depth, together)
            elif kind == "exchange" and together:
                others.append(self.exchange(others))
            elif kind == "leaders" and together:
                predicate = choice(["slt", "ult", "sle", "eq"])
                leads = self.value(f"arith.cmpi {predicate}, {others[0]}, {choice(same)} : i32")
                self.lines += ["gpu.barrier", f"scf.if {leads} {{"]
                self.output(1, choice(others))
                self.lines += ["}", "gpu.barrier"]
            elif kind == "effect":
                self.output(0, choice(others))
                self.lines.append(
                    f"memref.store {choice(others)}, %own[{self.index(choice(same + others), 4)}] : {self.own}"
                )
                bucket = self.index(choice(same + others), 4)
                self.value(f"memref.atomic_rmw addi {choice(others)}, %sums[{bucket}] : (i32, memref<4xi32>) -> i32")
                others.append(self.value(f"memref.load %own[{self.index(choice(same + others), 4)}] : {self.own}"))
            else:
                others.append(self.expression(same + others * 2))

    @property
    def text(self):
        sizes = "\n".join(f"%k{i} = arith.constant {n} : index" for i, n in enumerate((*self.shape, GROUPS, 1)))
        body = "\n".join(self.lines)
        return f"""func.func @main(%in: memref<?xi32>, %out: memref<?xi32>, %sums: memref<4xi32>, %n: i32) {{
          {sizes}
          gpu.launch blocks(%g, %gy, %gz) in (%nx = %k3, %ny = %k4, %nz = %k4)
              threads(%x, %y, %z) in (%sx = %k0, %sy = %k1, %sz = %k2)
              workgroup(%tile: {self.tile}) private(%own: {self.own}) {{
            {body}
            gpu.terminator
          }}
          return
        }}"""

    def run(self, function):
        numbers = np.random.default_rng(0).integers(-9, 50, INPUTS, np.int32)
        out, sums = np.zeros(GROUPS * self.size * SLOTS, np.int32), np.zeros(4, np.int32)
        function(numbers, out, sums, 5)
        return out.tolist(), sums.tolist()
