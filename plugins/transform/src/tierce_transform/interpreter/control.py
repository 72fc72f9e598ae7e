"""Applies the ops that hold or call other transform ops."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

from tierce import ir
from tierce.diagnostics import Error
from tierce.dialect import IsolatedFromAbove
from tierce.ir.symbols import lookup
from tierce_transform.dialects import transform
from tierce_transform.dialects.transform import TransformOp
from tierce_transform.interpreter.state import Fatal, Payloads, State, applies


def _body(op: ir.Operation, name: str) -> ir.Block:
    callee = lookup(op, name)
    if not isinstance(callee, transform.NamedSequence) or callee.is_declaration:
        raise Fatal(f"@{name} is not a named sequence with a body")
    return callee.body.block


def _attempt(state: State, block: ir.Block, arguments: Payloads) -> Payloads | None:
    try:
        return state.run(block, arguments)
    except Fatal:
        raise
    except Error:
        return None


def _gather(handles: Iterable[ir.Value], rounds: Iterable[Payloads]) -> Payloads:
    gathered: list[list[Any]] = [[] for _ in handles]
    for payloads in rounds:
        if len(payloads) != len(gathered):
            raise Fatal(f"its sequence yields {len(payloads)} handles where {len(gathered)} are expected")
        for whole, part in zip(gathered, payloads, strict=True):
            whole += part
    return gathered


@applies("sequence", "include")
def _sequence(op: TransformOp, state: State) -> Payloads:
    block = op.body.block if op.regions else _body(op, op.target)
    arguments = [state[handle] for handle in op.operands]
    if op.regions and not arguments:  # a sequence at the top is given the whole payload
        arguments = [[state.root]]
    return state.run(block, arguments, suppress=op.failure_propagation_mode == "suppress")


@applies("foreach")
def _foreach(op: TransformOp, state: State) -> Payloads:
    payloads = [state[handle] for handle in op.operands]
    if len(set(map(len, payloads))) > 1 and not op.with_zip_shortest:
        raise Error(f"its targets have different sizes: {', '.join(str(len(each)) for each in payloads)}")
    return _gather(op.results, (state.run(op.body.block, [[item] for item in row]) for row in zip(*payloads)))


@applies("alternatives")
def _alternatives(op: TransformOp, state: State) -> Payloads:
    scopes = state[op.scope] if op.scope else [state.root]
    for scope in scopes:
        if IsolatedFromAbove not in scope.traits or scope.contains(op):
            raise Fatal("its scope must be isolated from above, and must not hold the script")
    for alternative in op.regions:
        copies: dict[Any, Any] = {}
        saved = [scope.clone(copies) for scope in scopes]
        for scope, copy in zip(scopes, saved, strict=True):
            state.hidden.update(new for old, new in zip(scope.walk(), copy.walk()) if old in state.hidden)
        if (payloads := _attempt(state, alternative.block, [scopes])) is not None:
            return payloads
        for scope, copy in zip(scopes, saved, strict=True):
            _restore(scope, copy)
    raise Error("all its alternatives failed")


def _restore(scope: ir.Operation, copy: ir.Operation) -> None:
    scope.attributes = copy.attributes
    for region, saved in zip(scope.regions, copy.regions, strict=True):
        for block in list(region.blocks):
            block.erase()
        for block in list(saved.take().blocks):
            region.insert(block)


@applies("collect_matching")
def _collect_matching(op: TransformOp, state: State) -> Payloads:
    matcher = _body(op, op.matcher)
    tried = (_attempt(state, matcher, [[each]]) for root in state[op.root] for each in state.inside(root))
    return _gather(op.results, (found for found in tried if found is not None))


@applies("foreach_match")
def _foreach_match(op: TransformOp, state: State) -> Payloads:
    pairs = [(_body(op, matcher), _body(op, action)) for matcher, action in zip(op.matchers, op.actions)]
    roots, forwarded, rounds = state[op.root], [state[handle] for handle in op.forwarded_inputs], []
    for root in roots:
        for each in [root] if op.restrict_root else state.inside(root)[:-1]:
            if each.parent is None and each is not root:  # an earlier action erased it
                continue
            for matcher, action in pairs:
                if (found := _attempt(state, matcher, [[each], *forwarded])) is not None:
                    rounds.append(state.run(action, found))
                    break
    if not op.flatten_results and any(len(payload) != 1 for payloads in rounds for payload in payloads):
        raise Fatal("without 'flatten_results', each handle that an action yields must have exactly one element")
    return [roots, *_gather(op.forwarded_outputs, rounds)]
