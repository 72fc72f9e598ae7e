"""The ops that give a script its structure: sequences, calls, loops and alternatives."""

from __future__ import annotations

from collections.abc import Sequence

from tierce import ir
from tierce.dialect import (
    FlatSymbolRef,
    FunctionLike,
    ImplicitTerminator,
    SingleBlock,
    Terminator,
    array_of,
    attribute,
    flag,
    integer_enum,
    operand,
    optional_operand,
    region,
    result,
    variadic_operand,
    variadic_region,
    variadic_result,
)
from tierce.ir.symbols import lookup, nearest_table
from tierce_transform.dialects.transform.base import (
    SIGNATURE,
    AnyHandle,
    ConsumesTarget,
    OpHandle,
    TransformOp,
    declare,
    dialect,
)

HAS_SEQUENCES = "transform.with_named_sequence"
_Failures = integer_enum({"propagate": 1, "suppress": 2}, ir.i32)


@dialect.op(traits=[Terminator], format="$values attr-dict (`:` type($values)^)?")
class Yield(ir.Operation):
    """Ends a region of a script, and gives its handles."""

    values = variadic_operand(AnyHandle)


def _verify_yield(op: ir.Operation, body: ir.Region, types: Sequence[ir.Type]) -> None:
    ops = body.block.ops
    if not ops or not isinstance(ops[-1], Yield):
        raise op.error("expects 'transform.yield' as its terminator")
    if ir.types_of(ops[-1].operands) != list(types):
        raise ops[-1].error("expects its operands to have the types of the enclosing op's results")


@dialect.op(traits=[SingleBlock])
class NamedSequence(FunctionLike):
    """A script, or a part of one, that can be included by name."""

    def verify(self) -> None:
        super().verify()
        if (table := nearest_table(self)) and HAS_SEQUENCES not in table.attributes:
            raise self.error(f"expects the parent symbol table to have the '{HAS_SEQUENCES}' attribute")
        if not all(AnyHandle[type] for type in self.signature.inputs + self.signature.results):
            raise self.error("expects handles and parameters as its arguments and results")
        if not self.is_declaration:
            _verify_yield(self, self.body, self.signature.results)


def _verify_sequence(op: TransformOp) -> None:
    arguments = op.body.block.arguments
    if not arguments or not OpHandle[arguments[0].type]:
        raise op.error("expects the entry block to take a handle to ops first")
    if op.operands and ir.types_of(arguments) != ir.types_of(op.operands):
        raise op.error("expects the types of the block arguments to match those of the operands")
    _verify_yield(op, op.body, ir.types_of(op.results))


def _verify_foreach(op: TransformOp) -> None:
    if not op.operands or ir.types_of(op.body.block.arguments) != ir.types_of(op.operands):
        raise op.error("expects a block argument of the same type for each of its one or more targets")
    _verify_yield(op, op.body, ir.types_of(op.results))


def _verify_alternatives(op: TransformOp) -> None:
    for body in op.regions:
        if len(body.block.arguments) != 1:
            raise op.error("expects each region to take one handle")
        _verify_yield(op, body, ir.types_of(op.results))


def _verify_include(op: TransformOp) -> None:
    callee = lookup(op, op.target)
    if not isinstance(callee, NamedSequence):
        raise op.error("does not reference a named transform sequence")
    if callee.signature is not ir.FunctionType(tuple(ir.types_of(op.operands)), tuple(ir.types_of(op.results))):
        raise op.error(f"does not match the type of @{op.target}, which is {callee.signature}")


_BODY = [SingleBlock, ImplicitTerminator(Yield.name)]
_RESULTS = " (`->` type($outputs)^)? "
_FAILURES = "`failures` `(` $failure_propagation_mode `)`"

declare(
    "sequence", "Applies its body's ops in order.",
    "custom<Bindings>($root, type($root), $extra_bindings, type($extra_bindings))"
    f"{_RESULTS}{_FAILURES} attr-dict-with-keyword $body", _BODY,
    failure_propagation_mode=attribute(_Failures), root=optional_operand(OpHandle),
    extra_bindings=variadic_operand(AnyHandle), outputs=variadic_result(AnyHandle), body=region(),
    default_dialect="transform", verify=_verify_sequence,
)  # fmt: skip
declare(
    "foreach", "Applies its body to each element of its handles in turn.",
    f"$targets oilist(`with_zip_shortest` $with_zip_shortest) `:` type($targets){_RESULTS}$body attr-dict", _BODY,
    targets=variadic_operand(AnyHandle), with_zip_shortest=flag(), outputs=variadic_result(AnyHandle), body=region(),
    verify=_verify_foreach,
)  # fmt: skip
declare(
    "alternatives", "Applies the first of its regions that succeeds, and undoes those that fail.",
    f"($scope^ `:` type($scope))?{_RESULTS}attr-dict-with-keyword $alternatives", [*_BODY, ConsumesTarget],
    scope=optional_operand(OpHandle), outputs=variadic_result(AnyHandle), alternatives=variadic_region(),
    verify=_verify_alternatives,
)  # fmt: skip
declare(
    "include", "Applies a named sequence.", f"$target {_FAILURES} `(` $values `)`{SIGNATURE}",
    target=attribute(FlatSymbolRef), failure_propagation_mode=attribute(_Failures), values=variadic_operand(AnyHandle),
    outputs=variadic_result(AnyHandle), verify=_verify_include,
)  # fmt: skip
declare(
    "collect_matching", "Gathers what a matcher gives for each op that it accepts.", f"$matcher `in` $root{SIGNATURE}",
    root=operand(OpHandle), matcher=attribute(FlatSymbolRef), outputs=variadic_result(AnyHandle),
)  # fmt: skip
declare(
    "foreach_match", "Applies to each op the action of the first matcher that accepts it.",
    "oilist(`restrict_root` $restrict_root | `flatten_results` $flatten_results) `in` $root (`,` $forwarded_inputs^)?"
    f" custom<Pairs>($matchers, $actions){SIGNATURE}", [ConsumesTarget],
    root=operand(OpHandle), forwarded_inputs=variadic_operand(AnyHandle), restrict_root=flag(), flatten_results=flag(),
    matchers=attribute(array_of(FlatSymbolRef)), actions=attribute(array_of(FlatSymbolRef)), updated=result(OpHandle),
    forwarded_outputs=variadic_result(AnyHandle),
)  # fmt: skip
