"""Random programs of loops and conditionals compute the same after each transformation, as the interpreter judges."""

import random

import pytest

import tierce
from tierce.verifier import verify
from tierce_std.dialects import scf
from tierce_std.transforms.func.outline import outline_ops
from tierce_std.transforms.scf import loops

BINARY = ["addi", "addi", "subi", "subi", "muli", "andi", "ori", "xori", "maxsi", "minui"]
PREDICATES = ["eq", "ne", "slt", "sle", "sgt", "uge", "ult"]
ARGUMENTS = [(0, 0), (1, 2), (5, -3), (-7, 6)]


class Generator:
    """Writes a function of two indices. Operands repeat often, so that patterns find something to do."""

    def __init__(self, seed):
        self.random, self.lines, self.count = random.Random(seed), [], 0

    def names(self, count):
        self.count += count
        return [f"%v{self.count - i}" for i in range(count)]

    def emit(self, text):
        (name,) = self.names(1)
        self.lines.append(f"{name} = {text}")
        return name

    def constant(self, low, high):
        return self.emit(f"arith.constant {self.random.randint(low, high)} : index")

    def pick(self, scope):
        roll = self.random.random()
        return self.constant(-1, 3) if roll < 0.2 else self.random.choice(scope[-3:] if roll < 0.7 else scope)

    def bound(self, scope):
        if self.random.random() < 0.6:
            return self.constant(0, 5)
        return self.emit(f"arith.andi {self.pick(scope)}, {self.constant(7, 7)} : index")

    def condition(self, scope):
        test = self.emit(f"arith.cmpi {self.random.choice(PREDICATES)}, {self.pick(scope)}, {self.pick(scope)} : index")
        if self.random.random() < 0.3:
            return self.emit(f"arith.xori {test}, {self.emit('arith.constant true')} : i1")
        return test

    def body(self, scope, depth, count):
        scope = list(scope)
        for _ in range(self.random.randint(0 if depth else 5, 3 if depth else 8)):
            kinds = [self.binary, self.binary, self.select, self.store]
            if depth < 2:
                kinds += [self.loop, self.branch, self.repeat, self.switch, self.parallel, self.forall, self.blocks]
            scope += self.random.choice(kinds)(scope, depth + 1)
        return [self.pick(scope) for _ in range(count)]

    def region(self, scope, depth, count, end="}"):
        values = self.body(scope, depth, count)
        self.lines += [f"scf.yield {typed(values)}", end]

    def binary(self, scope, depth):
        return [self.emit(f"arith.{self.random.choice(BINARY)} {self.pick(scope)}, {self.pick(scope)} : index")]

    def select(self, scope, depth):
        return [self.emit(f"arith.select {self.condition(scope)}, {self.pick(scope)}, {self.pick(scope)} : index")]

    def store(self, scope, depth):
        total = self.emit(f"arith.addi {self.emit('memref.load %cell[] : memref<index>')}, {self.pick(scope)} : index")
        self.lines.append(f"memref.store {total}, %cell[] : memref<index>")
        return []

    def loop(self, scope, depth):
        (variable, *carried), results = self.names(4), self.names(3)
        inits = ", ".join(f"{name} = {self.pick(scope)}" for name in carried)
        bounds = f"{self.constant(0, 1)} to {self.bound(scope)} step {self.constant(1, 3)}"
        self.lines.append(f"{', '.join(results)} = scf.for {variable} = {bounds} iter_args({inits}) -> {types(3)} {{")
        self.region([*scope, variable, *carried], depth, 3)
        return results

    def branch(self, scope, depth):
        results, condition = self.names(self.random.choice([0, 2])), self.condition(scope)
        self.lines.append(f"{', '.join(results)}{' = ' * bool(results)}scf.if {condition} -> {types(len(results))} {{")
        self.region(scope, depth, len(results), "} else {")
        self.region(scope, depth, len(results))
        return results

    def switch(self, scope, depth):
        result = self.emit(f"scf.index_switch {self.pick(scope)} -> index case 0 {{")
        for end in ("} case 2 {", "} default {", "}"):
            self.region(scope, depth, 1, end)
        return [result]

    def repeat(self, scope, depth):
        (left, *before), (remaining, *after), results = self.names(3), self.names(3), self.names(3)
        inits = ", ".join([f"{left} = {self.bound(scope)}", *(f"{name} = {self.pick(scope)}" for name in before)])
        self.lines.append(f"{', '.join(results)} = scf.while ({inits}) : {types(3)} -> {types(3)} {{")
        forwarded = self.body(scope + before, depth, 2)
        more = self.emit(f"arith.cmpi sgt, {left}, {self.constant(0, 2)} : index")
        arguments = ", ".join(f"{name}: index" for name in (remaining, *after))
        self.lines.append(f"scf.condition({more}) {typed([left, *forwarded])} }} do {{ ^bb0({arguments}):")
        fewer = self.emit(f"arith.subi {remaining}, {self.constant(1, 2)} : index")
        self.lines.append(f"scf.yield {typed([fewer, *self.body(scope + after, depth, 2)])} }}")
        return results

    def grid(self, scope):
        lowers, uppers = [self.constant(0, 1) for _ in "xy"], [self.bound(scope), self.constant(1, 3)]
        variables, steps = self.names(2), [self.constant(1, 3) for _ in "xy"]
        return variables, "({}) = ({}) to ({}) step ({})".format(*map(", ".join, (variables, lowers, uppers, steps)))

    def parallel(self, scope, depth):
        variables, header = self.grid(scope)
        result = self.emit(f"scf.parallel {header} init ({self.pick(scope)}) -> index {{")
        (value,), (one, other) = self.body(scope + variables, depth, 1), self.names(2)
        self.lines.append(f"scf.reduce({value} : index) {{ ^bb0({one}: index, {other}: index):")
        self.lines.append(f"scf.reduce.return {self.emit(f'arith.addi {one}, {other} : index')} : index }} }}")
        return [result]

    def forall(self, scope, depth):
        variables, header = self.grid(scope)
        self.lines.append(f"scf.forall {header} {{")
        self.store(scope + variables, depth)
        self.lines.append("}")
        return []

    def blocks(self, scope, depth):
        result, (argument,) = self.emit("scf.execute_region -> index {"), self.names(1)
        first, second = self.body(scope, depth, 2)
        self.lines.append(f"cf.cond_br {self.condition(scope)}, ^join({first} : index), ^other")
        self.lines.append(f"^other: cf.br ^join({second} : index) ^join({argument}: index):")
        self.region([*scope, argument], depth, 1)
        return [result]

    def function(self):
        self.lines.append(f"func.func @main(%a: index, %b: index) -> {types(4)} {{")
        self.lines += ["%cell = memref.alloca() : memref<index>", "memref.store %a, %cell[] : memref<index>"]
        values = [*self.body(["%a", "%b"], 0, 3), self.emit("memref.load %cell[] : memref<index>")]
        return "\n".join([*self.lines, f"return {typed(values)} }}"])


def types(count):
    return f"({', '.join(['index'] * count)})"


def typed(values):
    return f"{', '.join(values)} : {types(len(values))[1:-1]}" if values else ""


def results_of(module):
    verify(module)
    function = tierce.compile(module, backend="interp")
    return [function(*arguments) for arguments in ARGUMENTS]


def each_loop(transform):
    def apply(module):
        for loop in module.walk(scf.For, post_order=True):
            transform(loop)

    return apply


def outline_loops(module):
    for loop in module.walk(scf.For):
        outline_ops([loop], "loop")
    tierce.run_pipeline(module, "sccp")


TRANSFORMS = {
    "canonicalize": None,
    "sccp,canonicalize": None,
    "convert-scf-to-cf": None,
    "scf-forall-to-parallel,canonicalize,convert-scf-to-cf,canonicalize": None,
    "scf-forall-to-for,convert-scf-to-cf,sccp,canonicalize": None,
    "scf-for-loop-peeling,scf-for-loop-peeling{peel-front=true}": None,
    "scf-for-to-while,scf-parallel-for-to-nested-fors": None,
    "scf-forall-to-parallel,scf-parallel-loop-tiling{parallel-loop-tile-sizes=2,3 no-min-max-bounds}": None,
    "unroll": each_loop(lambda loop: loops.unroll(loop, 2)),
    "unroll fully": each_loop(lambda loop: loop.trip_count is None or loops.unroll_fully(loop)),
    "outline": outline_loops,
}


@pytest.mark.parametrize("seed", range(30))
def test_transformations_keep_results(seed):
    text = Generator(seed).function()
    expected = results_of(tierce.parse(text))
    for name, transform in TRANSFORMS.items():
        module = tierce.parse(text)
        if transform:
            transform(module)
        else:
            tierce.run_pipeline(module, name)
        assert results_of(module) == expected, f"{name} changed the results of\n{text}"


@pytest.mark.parametrize("pipeline", ["convert-scf-to-cf", "scf-for-to-while"])
@pytest.mark.parametrize(("prefix", "upper", "trips"), [("", 127, 3), ("unsigned", -1, 6)])
def test_a_narrow_counter_does_not_wrap_round(prefix, upper, trips, pipeline):
    module = tierce.parse(f"""
        func.func @main(%upper: i8) -> i8 {{
          %zero = arith.constant 0 : i8
          %one = arith.constant 1 : i8
          %step = arith.constant 50 : i8
          %count = scf.for {prefix} %i = %zero to %upper step %step iter_args(%n = %zero) -> i8 : i8 {{
            %next = arith.addi %n, %one : i8
            scf.yield %next : i8
          }}
          return %count : i8
        }}""")
    tierce.run_pipeline(module, pipeline)
    assert tierce.compile(module, backend="interp")(upper) == trips
