"""The table of rules from spirv ops to llvm ops, and the converter that they write with."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import Any

from tierce import ir
from tierce.diagnostics import Error
from tierce.ir.blame import locate
from tierce.ir.symbols import symbols_of
from tierce.rewrite import Builder
from tierce_gpu.grid.primitives import Primitives
from tierce_gpu_spirv.dialects import spirv
from tierce_llvm.dialects import llvm

Rule = Callable[..., Any]
RULES: dict[str, Rule] = {}
"""By the op's name without `spirv.`: `fn(c, op, *operands)`, which gives the result if there is one."""


def rule(names: str) -> Callable[[Rule], Rule]:
    def register(function: Rule) -> Rule:
        RULES.update(dict.fromkeys(names.split(), function))
        return function

    return register


class Converter(Primitives):
    """`c[value]` is what a value has become."""

    def __init__(self, source: spirv.Module, target: ir.Operation, contract: bool) -> None:
        super().__init__(Builder(target.regions[0].block, None, source.location), target)
        self.target, self.contract = target, contract
        self.sources: dict[str, Any] = symbols_of(source)
        self.declared.update(self.sources)
        self.lowered: dict[Any, Any] = {}
        """Values, and blocks."""
        self.entry = ir.Block()

    def __getitem__(self, key: Any) -> Any:
        return self.lowered[key]

    def all_of(self, values: Iterable[ir.Value]) -> list[ir.Value]:
        return [self.lowered[value] for value in values]

    def emit(self, op: ir.Operation) -> None:
        self.b.location = op.location or self.b.location
        try:
            if (convert := RULES.get(op.name.removeprefix("spirv."))) is None:
                raise Error("cannot be lowered to LLVM")
            found = convert(self, op, *self.all_of(op.operands))
        except Error as error:
            raise locate(error, op) from None
        if len(op.results) == 1 and found:
            self.lowered[op.result] = found

    def like(self, value: ir.Value, model: ir.Value) -> ir.Value:
        """A scalar in each lane, if the model is a vector."""
        is_short = isinstance(model.type, ir.VectorType) and not isinstance(value.type, ir.VectorType)
        return self.splat(value, model.type.size) if is_short else value

    def aggregate(self, type: ir.Type, members: Iterable[ir.Value]) -> ir.Value:
        whole = self.zero(type)
        for position, member in enumerate(members):
            whole = self.put(llvm.InsertValue(whole, member, [position]))
        return whole

    def member(self, whole: ir.Value, position: int) -> ir.Value:
        is_vector = isinstance(whole.type, ir.VectorType)
        return self.extract(whole, position) if is_vector else self.put(llvm.ExtractValue(whole, [position]))

    def lanes(self, value: ir.Value) -> list[ir.Value]:
        if not isinstance(value.type, ir.VectorType):
            return [value]
        return [self.extract(value, position) for position in range(value.type.size)]
