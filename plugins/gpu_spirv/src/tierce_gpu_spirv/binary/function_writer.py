"""One spirv.func in; its instructions out, with selections and loops laid flat and block arguments as phis."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence

from tierce import ir
from tierce.ir.dominance import reverse_post_order
from tierce_gpu_spirv.binary.sections import Row, Sections, make_row
from tierce_gpu_spirv.binary.words import encode_number
from tierce_gpu_spirv.dialects import spirv
from tierce_gpu_spirv.dialects.spirv.grammar import TABLES, Entry, instruction


def _ordered(region: ir.Region) -> list[ir.Block]:
    """Each block after those that dominate it."""
    return list(dict.fromkeys(reverse_post_order(region) + region.blocks))


class FunctionWriter:
    def __init__(self, sections: Sections) -> None:
        self.sections = sections
        self.code: list[Row] = []
        self.variables: list[Row] = []
        """Those of the current function, which must come first in its entry block."""
        self.label = 0
        self.phis: dict[ir.Value, Row] = {}
        self.incoming: dict[ir.Value, dict[int, ir.Value]] = defaultdict(dict)
        """For each block argument, its value by the label of each block that branches to it."""

    def write(self, op: spirv.Func) -> None:
        sections, signature = self.sections, op.signature
        section = "declarations" if op.is_declaration else "code"
        returned = sections.type(signature.results[0] if signature.results else None)
        control = sections.literals(op.attributes["function_control"])
        sections.put(section, "Function", returned, sections.id(op.sym_name), *control, sections.type(signature))
        for position, type in enumerate(signature.inputs):
            argument = None if op.is_declaration else op.arguments[position]
            sections.put(section, "FunctionParameter", sections.type(type), sections.id(argument))
        self.code, self.variables = [], []
        for block in _ordered(op.body):
            self._begin(sections.id(block), () if block is op.body.block else block.arguments)
            self._ops(block)
        sections.rows[section] += self.code[:1] + self.variables + self.code[1:]
        sections.put(section, "FunctionEnd")

    def complete_phis(self) -> None:
        """Once all the branches are written."""
        for argument, row in self.phis.items():
            for label, value in self.incoming[argument].items():
                row += [self.sections.id(value), label]

    def _begin(self, label: int, arguments: Sequence[ir.Value] = ()) -> None:
        self.label = label
        self.code.append(make_row("Label", label))
        for argument in arguments:
            self.phis[argument] = make_row("Phi", self.sections.type(argument.type), self.sections.id(argument))
            self.code.append(self.phis[argument])

    def _ops(self, block: ir.Block, merge: Row | None = None) -> None:
        """`merge` is the instruction that goes just before the terminator."""
        for op in block.ops:
            if merge and op is block.last:
                self.code.append(merge)
            if isinstance(op, spirv.Construct):
                self._construct(op)
            elif op.successors:
                self._branch(op)
            elif isinstance(op, spirv.SpecConstantOperation):
                self._specialized(op)
            elif not isinstance(op, spirv.Constant) and (found := instruction(op.name)):
                self._plain(op, *found)

    def _specialized(self, op: spirv.SpecConstantOperation) -> None:
        sections, inner = self.sections, op.body.block.ops[0]
        found = instruction(inner.name)
        if found is None or found[0] != "Op":
            raise op.error(f"wraps '{inner.name}', which the binary form cannot")
        result = sections.type(op.result.type), sections.id(op.result)
        sections.put("globals", "SpecConstantOp", *result, found[1].number, *sections.fields(inner))

    def _plain(self, op: ir.Operation, table: str, entry: Entry) -> None:
        sections, name, words = self.sections, entry.name, self.sections.fields(op)
        if table != "Op":
            name, words = "ExtInst", [sections.imported(table), entry.number, *words]
        elif name == "GenericCastToPtrExplicit":
            words.append(TABLES["StorageClass"][op.result.type.storage_class].number)
        if op.results or name == "FunctionCall":
            value = op.result if op.results else None
            words = [sections.type(value.type if value else None), sections.id(value), *words]
            sections.annotate(words[1], op)
        (self.variables if name == "Variable" else self.code).append(make_row(name, *words))

    def _branch(self, op: ir.Operation) -> None:
        passed: dict[ir.Block, Sequence[ir.Value]] = {}
        for target, values in spirv.edges(op):
            if passed.setdefault(target, values) != values:
                raise op.error("passes different values to one block, which the binary form cannot")
            for argument, value in zip(target.arguments, values, strict=True):
                self.incoming[argument][self.label] = value
        first, *others = [self.sections.id(target) for target in op.successors]
        if isinstance(op, spirv.BranchConditional):
            words = [self.sections.id(op.condition), first, *others, *(op.branch_weights or ())]
        elif isinstance(op, spirv.Switch):
            words = [self.sections.id(op.selector), first]
            for number, label in zip(op.literals.scalars() if op.literals else (), others, strict=True):
                words += [*encode_number(number), label]
        else:
            words = [first]
        self.code.append(make_row(op.name.removeprefix("spirv."), *words))

    def _construct(self, op: spirv.Construct) -> None:
        if not (blocks := op.body.blocks):
            return
        id, control = self.sections.id, self.sections.literals(op.attributes[op.control_key])
        if isinstance(op, spirv.Loop):
            first, last = blocks[:2], blocks[-2:]
            self._ops(blocks[0])
            self._begin(id(blocks[1]), blocks[1].arguments)
            self._loop_header(blocks[1], make_row("LoopMerge", id(blocks[-1]), id(blocks[-2]), *control))
        else:
            first, last = blocks[:1], blocks[-1:]
            self._ops(blocks[0], make_row("SelectionMerge", id(blocks[-1]), *control))
        for block in [each for each in _ordered(op.body) if each not in first + last] + last:
            self._begin(id(block), block.arguments)
            self._ops(block)

    def _loop_header(self, header: ir.Block, merge: Row) -> None:
        """The back edge must lead to the block with the LoopMerge, so constructs move to a block after that."""
        if any(isinstance(op, spirv.Construct) for op in header.ops):
            label = self.sections.id()
            self.code += [merge, make_row("Branch", label)]
            self._begin(label)
            self._ops(header)
        else:
            self._ops(header, merge)
