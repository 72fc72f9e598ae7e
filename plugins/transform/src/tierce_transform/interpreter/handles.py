"""Applies the ops that find, regroup, test and report on payload."""

from __future__ import annotations

import operator

from tierce import ir
from tierce.diagnostics import Error, remark
from tierce.dialect import IsolatedFromAbove
from tierce.ir.attributes import unit
from tierce.verifier import verify
from tierce_transform import schedule
from tierce_transform.dialects.transform import TransformOp
from tierce_transform.interpreter.state import Fatal, Payloads, State, applies, holder_of
from tierce_transform.interpreter.steps import integer_of


@applies("structured.match")
def _match(op: TransformOp, state: State) -> Payloads:
    found = schedule.match(
        state.one(op.target),
        *op.ops or (),
        interface=op.interface,
        attributes=dict(op.op_attrs.entries) if op.op_attrs else {},
        result_type=op.filter_result_type,
        operand_types=op.filter_operand_types,
    )
    # An empty list of names is not the lack of one: no op has a name in it.
    return [[] if op.ops == () else [each for each in found if each not in state.hidden]]


@applies("get_parent_op")
def _parent(op: TransformOp, state: State) -> Payloads:
    parents = []
    for target in state[op.target]:
        fitting = [
            each
            for each in target.ancestors()
            if op.op_name in (None, each.name) and (IsolatedFromAbove in each.traits or not op.isolated_from_above)
        ]
        if len(fitting) >= op.nth_parent:
            parents.append(fitting[op.nth_parent - 1])
        elif op.allow_empty_results:
            return [[]]
        else:
            raise target.error("has no parent that meets the requirements")
    return [list(dict.fromkeys(parents)) if op.deduplicate else parents]


def _pick(op: ir.Operation, values: tuple[ir.Value, ...], position: int, noun: str) -> ir.Value:
    if not -len(values) <= position < len(values):
        raise op.error(f"has no {noun} #{position}")
    return values[position]


def _producer(value: ir.Value) -> ir.Operation:
    if isinstance(value.owner, ir.Block):
        holder = holder_of(value)
        raise Error("the value is a block argument, so no op produces it", holder.location if holder else None)
    return value.owner


@applies("get_producer_of_operand")
def _producer_of_operand(op: TransformOp, state: State) -> Payloads:
    return [[_producer(_pick(each, each.operands, op.operand_number, "operand")) for each in state[op.target]]]


@applies("get_defining_op")
def _defining_op(op: TransformOp, state: State) -> Payloads:
    return [list(map(_producer, state[op.target]))]


@applies("get_consumers_of_result")
def _consumers(op: TransformOp, state: State) -> Payloads:
    if not state[op.target]:
        return [[]]
    target = state.one(op.target)
    users = _pick(target, target.results, op.result_number, "result").users
    return [[user for user in users if user not in state.hidden]]


@applies("get_operand", "get_result")
def _values(op: TransformOp, state: State) -> Payloads:
    noun, found = op.name.rpartition("_")[2], []
    for target in state[op.target]:
        values = getattr(target, f"{noun}s")
        listed = [_pick(target, values, position, noun) for position in op.raw_position_list]
        if op.is_all or op.is_inverted:
            skipped = {position % len(values) for position in op.raw_position_list}
            listed = [value for position, value in enumerate(values) if position not in skipped]
        found += listed
    return [found]


@applies("get_type")
def _type(op: TransformOp, state: State) -> Payloads:
    return [[ir.TypeAttr(ir.element_type(each.type) if op.elemental else each.type) for each in state[op.target]]]


@applies("select")
def _select(op: TransformOp, state: State) -> Payloads:
    return [[each for each in state[op.target] if each.name == op.op_name]]


@applies("cast", "merge_handles")
def _merge(op: TransformOp, state: State) -> Payloads:
    merged = [item for handle in op.operands for item in state[handle]]
    return [list(dict.fromkeys(merged)) if "deduplicate" in op.attributes else merged]


@applies("split_handle")
def _split(op: TransformOp, state: State) -> Payloads:
    items, count = state[op.handle], len(op.results)
    may_be_short = not op.fail_on_payload_too_small or (op.pass_through_empty_handle and not items)
    may_be_long = op.overflow_result is not None and 0 <= op.overflow_result < count
    if (len(items) < count and not may_be_short) or (len(items) > count and not may_be_long):
        raise Error(f"it expects a handle with {count} elements, but got one with {len(items)}")
    parts = [items[i : i + 1] for i in range(count)]
    if may_be_long:
        parts[op.overflow_result] += items[count:]
    return parts


@applies("num_associations")
def _count(op: TransformOp, state: State) -> Payloads:
    return [[ir.IntegerAttr.of(len(state[op.handle]), getattr(op.num.type, "type", ir.i64))]]


@applies("param.constant")
def _constant(op: TransformOp, state: State) -> Payloads:
    return [[op.value]]


@applies("verify")
def _verify(op: TransformOp, state: State) -> None:
    for target in state[op.target]:
        verify(target)


@applies("match.operation_empty")
def _is_empty(op: TransformOp, state: State) -> None:
    if state[op.target]:
        raise Error("the handle is not empty")


@applies("match.operation_name")
def _has_name(op: TransformOp, state: State) -> None:
    if (target := state.one(op.target)).name not in op.op_names:
        raise target.error("has none of the names that are asked for")


@applies("match.param.cmpi")
def _compare(op: TransformOp, state: State) -> None:
    given, references = (list(map(integer_of, state[handle])) for handle in op.operands)
    if len(given) != len(references) or not all(map(getattr(operator, op.predicate), given, references)):
        raise Error(f"it expects {given} to be '{op.predicate}' {references}")


@applies("annotate")
def _annotate(op: TransformOp, state: State) -> None:
    targets, values = state[op.target], state[op.param] if op.param else [unit]
    if len(values) not in (1, len(targets)):
        raise Error(f"it has {len(values)} attributes for {len(targets)} ops")
    for target, value in zip(targets, values * len(targets)):
        if op.key in target.definition.property_keys:
            field = next((each for each in target.definition.attributes.values() if each.key == op.key), None)
            if field is None or not field.kind.accepts(value):
                raise Fatal(f"{value} is no valid '{op.key}' of '{target.name}'")
        target.attributes[op.key] = value


@applies("print")
def _print(op: TransformOp, state: State) -> None:
    title = f" {op.title}" if op.title else ""
    print(f"[[[ IR printer:{title}{'' if op.target else ' top-level'} ]]]")
    for target in state[op.target] if op.target else [state.root]:
        print(str(target).partition("\n")[0] if op.skip_regions else target)


@applies("debug.emit_remark_at")
def _remark_at(op: TransformOp, state: State) -> None:
    for item in state[op.target]:
        remark(op.message, (holder_of(item) or op).location)


@applies("debug.emit_param_as_remark")
def _remark_param(op: TransformOp, state: State) -> None:
    message = " ".join(filter(None, [op.message, ", ".join(map(str, state[op.param]))]))
    for anchor in state[op.anchor] if op.anchor else [op]:
        remark(message, anchor.location)
