"""Runs a lowered function on the host, with AMD's buffer instructions modelled in Python.

Unlike `rocdl-cpu`, which does what one chip does, the model is strict wherever chips differ.
"""

import ctypes
import re

import numpy as np
import pytest
from llvmlite import binding

import tierce
from tierce_llvm.export import export

WORD = ctypes.c_int64
SIZES = {"float": 4, "double": 8, "i8": 1, "i16": 2, "i32": 4, "i64": 8}
FLAGS = {"gfx90a": 0x27000, "gfx1100": 0x31027000}
INSTRUCTIONS = ["rsrc", "load", "store", "cmpswap"]
"""The last words of the intrinsics' names. Each is a method of `Hardware` that takes four words."""


class Hardware:
    """A partly covered or misaligned access is a fault."""

    def __init__(self, flags):
        self.flags, self.descriptors, self.faults, self.sizes = flags, [], [], []

    def call(self, instruction, *words):
        return getattr(self, INSTRUCTIONS[instruction])(*words) or 0

    def rsrc(self, base, stride, extent, flags):
        if stride or flags != self.flags or not 0 <= extent < 2**32:
            self.faults.append("descriptor")
        self.descriptors.append((base & (2**48 - 1), extent))
        return len(self.descriptors) - 1

    def locate(self, handle, offset, size):
        base, extent = self.descriptors[handle]
        if offset >= extent:
            return None
        if offset + size > extent or (base + offset) % min(size, 4):
            self.faults.append("partial or misaligned")
            return None
        self.sizes.append(size)
        return base + offset

    def load(self, handle, offset, size, value):
        ctypes.memmove(value, self.locate(handle, offset, size) or bytes(size), size)

    def store(self, handle, offset, size, value):
        if place := self.locate(handle, offset, size):
            ctypes.memmove(place, value, size)

    def cmpswap(self, handle, offset, size, pair):
        new, expected = ctypes.string_at(pair, size), ctypes.string_at(pair + size, size)
        self.load(handle, offset, size, pair)
        if ctypes.string_at(pair, size) == expected:
            self.store(handle, offset, size, new)


def stub(result, instruction, types):
    """The body, in LLVM IR, of a function that hands an intrinsic's arguments to `Hardware`."""
    lines = []

    def word(i):
        cast = "ptrtoint" if types[i].startswith("ptr") else "bitcast" if types[i] == "i64" else "zext"
        lines.append(f"%w{i} = {cast} {types[i]} %a{i} to i64")
        return f"%w{i}"

    def call(*words):
        listed = ", ".join(f"i64 {each}" for each in (INSTRUCTIONS.index(instruction), *words))
        lines.append(f"%r = call i64 @hardware({listed})")

    if instruction == "rsrc":
        call(*map(word, range(4)))
        lines.append(f"%v = inttoptr i64 %r to {result}")
    else:  # the data goes through memory
        given = {"load": 0, "store": 1, "cmpswap": 2}[instruction]
        moved = types[0] if given else result
        lanes, element = re.fullmatch(r"(?:<(\d+) x )?(\w+)>?", moved).groups()
        lines += [f"%p = alloca [2 x {moved}]", "%q = ptrtoint ptr %p to i64"]
        for i in range(given):
            lines += [f"%p{i} = getelementptr {moved}, ptr %p, i64 {i}", f"store {moved} %a{i}, ptr %p{i}"]
        call(word(given), word(given + 1), int(lanes or 1) * SIZES[element], "%q")
        lines.append(f"%v = load {moved}, ptr %p")
    return "\n".join([*lines, "ret void" if result == "void" else f"ret {result} %v"])


def with_stubs(code):
    """LLVM IR with a stub in place of each of AMD's intrinsics."""
    numbers = {}

    def redirect(match):
        result, instruction, arguments = match.groups()
        types = tuple(each.rpartition(" ")[0] for each in arguments.split(", "))
        return f"call {result} @stub{numbers.setdefault((result, instruction, types), len(numbers))}({arguments})"

    code = re.sub(r'call (.+) @"?llvm\.amdgcn\.[\w.]+\.(\w+)"?\((.*)\)', redirect, code)
    for (result, instruction, types), number in numbers.items():
        parameters = ", ".join(f"{type} %a{i}" for i, type in enumerate(types))
        code += f"define {result} @stub{number}({parameters}) {{\n{stub(result, instruction, types)}\n}}\n"
    # Halves are only moved, and as integers they need no library of the host's.
    return re.sub(r"\b(bfloat|half)\b", "i16", code) + "declare i64 @hardware(i64, i64, i64, i64, i64)"


class Program:
    """The function `@f`, lowered for a chip."""

    def __init__(self, text, chip="gfx90a"):
        module, self.hardware = tierce.parse(text), Hardware(FLAGS[chip])
        tierce.run_pipeline(module, f"convert-vector-to-rocdl{{chipset={chip}}}")
        binding.initialize_native_target()
        binding.initialize_native_asmprinter()
        self.callback = ctypes.CFUNCTYPE(*[WORD] * 6)(self.hardware.call)
        binding.add_symbol("hardware", ctypes.cast(self.callback, ctypes.c_void_p).value)
        machine = binding.Target.from_default_triple().create_target_machine(opt=0)
        self.engine = binding.create_mcjit_compiler(binding.parse_assembly(with_stubs(export(module))), machine)
        self.engine.finalize_object()
        self.address = self.engine.get_function_address("f")

    def __call__(self, *arguments):
        words = []
        for each in arguments:
            if isinstance(each, np.ndarray):
                words += [each.ctypes.data] * 2 + [0, *each.shape, *(step // each.itemsize for step in each.strides)]
            else:
                words.append(each)
        ctypes.CFUNCTYPE(None, *[WORD] * len(words))(self.address)(*words)
        assert not self.hardware.faults


@pytest.fixture
def lowered():
    return Program
