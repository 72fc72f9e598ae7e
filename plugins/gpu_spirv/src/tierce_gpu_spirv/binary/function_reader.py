"""One function's instructions in, its body out, with its blocks gathered into selections and loops."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

from tierce import ir
from tierce.diagnostics import Error
from tierce.rewrite import Builder
from tierce_gpu_spirv.binary.words import decode_number
from tierce_gpu_spirv.dialects import spirv
from tierce_gpu_spirv.dialects.spirv import enums
from tierce_gpu_spirv.dialects.spirv.grammar import NAMES, instruction

if TYPE_CHECKING:
    from tierce_gpu_spirv.binary.reader import ModuleReader

_OPS = {(found[0], found[1].name): cls for cls in spirv.OPS.values() if (found := instruction(cls.name))}


class Instruction(NamedTuple):
    name: str
    words: Sequence[int]
    position: int


class Scope(NamedTuple):
    """A region that is being read, its blocks by label, and the labels of those still to be filled."""

    region: ir.Region
    blocks: dict[int, ir.Block]
    pending: list[int]


class FunctionReader:
    def __init__(self, module: ModuleReader, function: spirv.Func) -> None:
        self.module, self.function = module, function
        self.listed: dict[int, list[Instruction]] = {}
        """The instructions of each block, by its label."""
        self.values: dict[int, ir.Value] = {}
        self.open: list[ir.Region] = [function.body]
        """The regions round the block that is being read."""
        self.filled: set[int] = set()
        self.prologue = Builder()
        """Inserts at the function's start, where constants and references to globals go."""

    def run(self, instructions: Sequence[Instruction]) -> None:
        parameters: list[Instruction] = []
        current = parameters
        for each in instructions:
            if each.name == "Label":
                current = self.listed[each.words[0]] = []
            else:
                current.append(each)
        if not self.listed:
            return
        entry = self.function.add_entry_block()
        self.values.update(zip((each.words[1] for each in parameters), entry.arguments, strict=True))
        self.prologue = Builder(entry, anchor := spirv.Unreachable())
        entry.insert(anchor)
        scope = Scope(self.function.body, {}, [])
        self.fill(next(iter(self.listed)), entry, scope)
        self.drain(scope)
        anchor.erase()

    def value(self, id: int) -> ir.Value:
        module = self.module
        if id not in self.values:
            if id in module.constants:
                op: ir.Operation = spirv.Constant(*module.constants[id])
            elif id in module.deferred:
                op = self.deferred(module.deferred[id])
            elif id in module.symbols:
                symbol = module.symbols[id]
                kind = spirv.AddressOf if isinstance(symbol, spirv.GlobalVariable) else spirv.ReferenceOf
                op = kind(symbol.sym_name, symbol.type)
            else:
                raise Error(f"the id {id} is used but not defined")
            self.values[id] = self.prologue.insert(op).result
        value: Any = self.values[id]
        while (region := value.block.parent) not in self.open:  # it leaves its construct as a result
            merge, construct = region.blocks[-1].terminator, region.parent
            merge.set_operands([*merge.operands, value])
            self.values[id] = value = ir.TypedValue(value.type, construct, len(construct.results))
            construct.results += (value,)
        return self.values[id]

    def deferred(self, each: Instruction) -> ir.Operation:
        if each.name == "Undef":
            return self.plain(each.name, each.words)
        type, id, opcode, *operands = each.words
        return spirv.SpecConstantOperation.build(self.plain(NAMES["Op"][opcode], [type, id, *operands]))

    def phis(self, label: int) -> list[Sequence[int]]:
        return [each.words for each in self.listed[label] if each.name == "Phi"]

    def new_block(self, label: int) -> ir.Block:
        return ir.Block(self.module.types[phi[0]] for phi in self.phis(label))

    def passed(self, source: int, target: int) -> list[ir.Value]:
        return [self.value(dict(zip(phi[3::2], phi[2::2], strict=True))[source]) for phi in self.phis(target)]

    def bind(self, label: int, values: Sequence[ir.Value]) -> None:
        self.values.update(zip((phi[1] for phi in self.phis(label)), values, strict=True))

    def merge_of(self, label: int, name: str) -> Sequence[int] | None:
        return next((each.words for each in self.listed[label][-2:] if each.name == name), None)

    def edge(self, source: int, target: int, scope: Scope) -> tuple[ir.Block, list[ir.Value]]:
        if target not in scope.blocks:
            scope.blocks[target] = scope.region.insert(self.new_block(target))
            scope.pending.append(target)
        return scope.blocks[target], self.passed(source, target)

    def drain(self, scope: Scope) -> None:
        order = {label: position for position, label in enumerate(self.listed)}
        while scope.pending:
            scope.pending.remove(label := min(scope.pending, key=order.__getitem__))
            self.fill(label, scope.blocks[label], scope, scope.blocks[label].arguments)

    def fill(
        self, label: int, block: ir.Block, scope: Scope, values: Sequence[ir.Value] = (), header: bool = False
    ) -> None:
        """Read the block with this label, and on through each construct that it starts."""
        while True:
            if not header and (merge := self.merge_of(label, "LoopMerge")):
                values, label = self.construct(spirv.Loop, label, block, merge, values), merge[0]
                continue
            if label in self.filled:
                raise Error("tierce does not support a branch out of more than one selection or loop")
            self.filled.add(label)
            self.bind(label, values)
            *listed, last = self.listed[label]
            for name, words, self.module.position in listed:
                if name not in ("Phi", "LoopMerge", "SelectionMerge"):
                    block.insert(self.plain(name, words))
            header, self.module.position = False, last.position
            target = last.words[0] if last.name == "Branch" else None
            if merge := self.merge_of(label, "SelectionMerge"):
                values, label = self.construct(spirv.Selection, label, block, merge), merge[0]
            elif target is not None and target not in scope.blocks and self.merge_of(target, "LoopMerge"):
                values, label = self.passed(label, target), target
            else:
                block.insert(self.terminator(label, scope))
                return

    def construct(
        self, kind: Any, label: int, block: ir.Block, merge: Sequence[int], values: Sequence[ir.Value] = ()
    ) -> Sequence[ir.Value]:
        """Gives the values of the merge block's phis."""
        first, end, is_loop = ir.Block(), self.new_block(merge[0]), kind is spirv.Loop
        scope = Scope(ir.Region(first), {merge[0]: end}, [])
        control = enums.from_number(enums.LoopControl if is_loop else enums.SelectionControl, merge[1 + is_loop])
        block.insert(op := kind(control, [value.type for value in end.arguments], scope.region))
        self.open.append(scope.region)
        if is_loop:
            header = scope.blocks[label] = scope.region.insert(self.new_block(label))
            first.insert(spirv.Branch(values, header))
            self.fill(label, header, scope, header.arguments, header=True)
        else:
            first.insert(self.terminator(label, scope))
        self.drain(scope)
        if is_loop:
            latch = next((each for each in scope.region.blocks[1:] if header in each.terminator.successors), header)
            if latch is header:
                raise Error("tierce does not support a loop with no continue block of its own")
            scope.region.blocks.remove(latch)
            scope.region.insert(latch)
        scope.region.insert(end).insert(spirv.Merge(end.arguments))
        self.open.pop()
        return list(op.results)

    def terminator(self, label: int, scope: Scope) -> ir.Operation:
        name, words, _ = self.listed[label][-1]
        if name == "Branch":
            target, values = self.edge(label, words[0], scope)
            return spirv.Branch(values, target)
        if name == "BranchConditional":
            (yes, yes_values), (no, no_values) = (self.edge(label, each, scope) for each in words[1:3])
            return spirv.BranchConditional(self.value(words[0]), yes_values, no_values, words[3:] or None, yes, no)
        if name != "Switch":
            return self.plain(name, words)
        selector = self.value(words[0])
        step = 3 if selector.type.width == 64 else 2
        rows = [words[start : start + step] for start in range(2, len(words), step)]
        cases = [(int(decode_number(row[:-1], selector.type).value), self.edge(label, row[-1], scope)) for row in rows]
        return spirv.Switch.build(selector, self.edge(label, words[1], scope), cases)

    def plain(self, name: str, words: Sequence[int]) -> ir.Operation:
        """An op whose fields are declared in the order of its words."""
        key, rest = ("Op", name), list(words)
        if name == "ExtInst":
            table = self.module.imports[rest.pop(2)]
            key = table, NAMES[table][rest.pop(2)] if table in NAMES else ""
        if key not in _OPS:
            raise Error(f"tierce does not support the instruction {key[0]}{key[1]}")
        cls, named = _OPS[key], dict[str, Any]()
        results = list(cls.definition.layouts["results"].fields)
        if results:
            named[results[0]], rest = self.module.types[rest[0]], rest[2:]
        for field_name, field in cls.definition.fields.items():
            if not rest or field_name in results:
                continue
            if field_name in cls.definition.attributes:
                named[field_name] = self.attribute(field_name, field.kind, rest)
            elif field.arity == "variadic":
                named[field_name], rest = [self.value(id) for id in rest], []
            else:
                named[field_name] = self.value(rest.pop(0))
        op: ir.Operation = cls(**named)
        if op.results:
            self.values[words[1]] = op.result
            self.module.annotate(words[1], op)
        return op

    def attribute(self, name: str, kind: Any, rest: list[int]) -> Any:
        if name in ("indices", "components"):
            return [ir.wrap_integer(rest.pop(0), ir.i32) for _ in range(len(rest))]
        word = rest.pop(0)
        if kind in enums.SECTIONS:
            return enums.from_number(kind, self.module.number(word) if kind in enums.AS_CONSTANTS else word)
        if name == "callee":
            return self.module.symbols[word].sym_name
        return self.module.types[word] if name.endswith("type") else word
