"""A size in; the text of a module to read, verify and print out."""

import os
import random
from collections.abc import Iterator
from itertools import count

_FUNCTION_OPS = 500
_ARITHMETIC = ["addi", "subi", "muli", "andi", "ori", "xori", "minsi", "maxsi"]


def _statements(numbers: random.Random, names: Iterator[int], ops: int, live: list[str], depth: int) -> Iterator[str]:
    """Lines that make exactly `ops` ops, each of which uses the newest of the `live` values."""
    live = live[-6:]
    while ops > 0:
        name, roll, size = f"%v{next(names)}", numbers.random(), 1
        operands = f"{live[-1]}, {numbers.choice(live[-6:])}"
        if roll < 0.06 and depth and ops > 12:
            size = numbers.randint(12, min(ops, 40))
            yield f"{name} = arith.cmpi slt, {operands} : i32"
            yield f"scf.if {name} {{" if roll < 0.03 else f"scf.for {name}_i = %zero to %end step %one {{"
            yield from _statements(numbers, names, size - 3, live, depth - 1)
            yield "}"
        elif roll < 0.2:
            yield f"memref.store {live[-1]}, %data[{numbers.choice(['%zero', '%one'])}] : memref<32xi32>"
        else:
            if roll < 0.4:
                yield f"{name} = " + (
                    "memref.load %data[%one] : memref<32xi32>" if roll < 0.3 else f"arith.constant {ops % 16} : i32"
                )
            else:
                yield f"{name} = arith.{numbers.choice(_ARITHMETIC)} {operands} : i32"
            live.append(name)
        ops -= size


def module(ops: int, one_block: bool = False) -> str:
    """About `ops` ops of arith, memref and scf: in functions of 500 with nested regions, or all in one block."""
    numbers, names, size = random.Random(0), count(), ops if one_block else _FUNCTION_OPS
    lines = []
    for number in range(max(ops // size, 1)):
        lines.append(f"func.func @f{number}(%data: memref<32xi32>, %seed: i32) {{")
        lines += [f"%{name} = arith.constant {value} : index" for name, value in (("zero", 0), ("one", 1), ("end", 32))]
        lines += [*_statements(numbers, names, size - 5, ["%seed"], 0 if one_block else 3), "return", "}"]
    return "\n".join(lines) + "\n"


def weights(size: int) -> str:
    """One constant of `size` random bytes, in hexadecimal."""
    return f'%w = arith.constant dense<"0x{os.urandom(size).hex()}"> : tensor<{size // 4}xf32>'
