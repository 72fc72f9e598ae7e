"""`Export` for the ops of the llvm dialect that sit in functions."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

from tierce.ir import Attribute, FloatType, Operation, Value, element_type, type_of
from tierce.ir.attributes import quote
from tierce_llvm.dialects import llvm
from tierce_llvm.export import limits
from tierce_llvm.export.annotations import (
    argument_attributes,
    calling_convention,
    flags,
    function_attributes,
)
from tierce_llvm.export.emitter import Emitter, Export
from tierce_llvm.export.metadata import branch_metadata
from tierce_llvm.export.spelling import spell_constant, spell_result_type, spell_symbol, spell_type

_PREFIX = len("llvm.")


@Export.register(llvm.Constant)
def _constant(op: llvm.Constant, emitter: Emitter) -> None:
    emitter.names[op.result] = spell_constant(op.value, op.result.type)


@Export.register(llvm.KeywordConstant)
def _keyword_constant(op: llvm.KeywordConstant, emitter: Emitter) -> None:
    emitter.names[op.result] = op.keyword


@Export.register(llvm.AddressOf)
def _address_of(op: llvm.AddressOf, emitter: Emitter) -> None:
    emitter.names[op.result] = spell_symbol(op.global_name)


@Export.register(llvm.IntegerBinary, llvm.FloatBinary)
def _binary(op: Operation, emitter: Emitter) -> None:
    (lhs, rhs), names = op.operands, emitter.names
    emitter.write(op, f"{op.name[_PREFIX:]} {flags(op)}{spell_type(lhs.type)} {names[lhs]}, {names[rhs]}")


@Export.register(llvm.FNeg, llvm.Freeze, llvm.ExtractElement, llvm.InsertElement)
def _plain(op: Operation, emitter: Emitter) -> None:
    emitter.write(op, f"{op.name[_PREFIX:]} {flags(op)}{emitter.typed_all(op.operands)}")


def _float_flags(op: Operation) -> str:
    """LLVM refuses fast-math flags on a select or call that gives no floats."""
    return flags(op) if op.results and isinstance(element_type(op.results[0].type), FloatType) else ""


@Export.register(llvm.Select)
def _select(op: llvm.Select, emitter: Emitter) -> None:
    emitter.write(op, f"select {_float_flags(op)}{emitter.typed_all(op.operands)}")


@Export.register(llvm.ICmp, llvm.FCmp)
def _compare(op: llvm.ICmp | llvm.FCmp, emitter: Emitter) -> None:
    operands = f"{emitter.typed(op.lhs)}, {emitter.names[op.rhs]}"
    emitter.write(op, f"{op.name[_PREFIX:]} {flags(op)}{op.predicate.lstrip('_')} {operands}")


@Export.register(llvm.Cast)
def _cast(op: llvm.Cast, emitter: Emitter) -> None:
    limits.check_cast(op, emitter.triple)
    emitter.write(op, f"{op.name[_PREFIX:]} {flags(op)}{emitter.typed(op.source)} to {spell_type(op.result.type)}")


@Export.register(llvm.ExtractValue, llvm.InsertValue)
def _member(op: llvm.ExtractValue | llvm.InsertValue, emitter: Emitter) -> None:
    if position := ", ".join(map(str, op.position)):
        emitter.write(op, f"{op.name[_PREFIX:]} {emitter.typed_all(op.operands)}, {position}")
    else:
        emitter.names[op.result] = emitter.names[op.operands[-1]]


@Export.register(llvm.ShuffleVector)
def _shuffle(op: llvm.ShuffleVector, emitter: Emitter) -> None:
    mask = op.mask
    lanes = f"<{', '.join([f'i32 {lane}' if lane >= 0 else 'i32 poison' for lane in mask])}>" if any(mask) else None
    emitter.write(
        op, f"shufflevector {emitter.typed_all(op.operands)}, <{len(mask)} x i32> {lanes or 'zeroinitializer'}"
    )


def spell_address(op: llvm.GEP, emitter: Emitter) -> tuple[str, str]:
    """The flags of a GEP, and all that follows them."""
    indices = "".join([f", i32 {i}" if isinstance(i, int) else f", {emitter.typed(i)}" for i in op.indices])
    words = "".join([f"{flag} " for flag in sorted(op.no_wrap_flags)])
    return words, f"{spell_type(op.elem_type)}, {emitter.typed(op.base)}{indices}"


@Export.register(llvm.GEP)
def _address(op: llvm.GEP, emitter: Emitter) -> None:
    emitter.write(op, "getelementptr " + "".join(spell_address(op, emitter)))


def _align(alignment: int | None) -> str:
    return f", align {alignment}" if alignment else ""


def _orderings(scope: str | None, *orderings: str) -> str:
    return (f" syncscope({quote(scope)}) " if scope else " ") + " ".join(orderings)


@Export.register(llvm.Alloca)
def _alloca(op: llvm.Alloca, emitter: Emitter) -> None:
    space = op.result.type.address_space
    text = f"alloca {'inalloca ' * op.inalloca}{spell_type(op.elem_type)}, {emitter.typed(op.array_size)}"
    emitter.write(op, text + _align(op.alignment) + (f", addrspace({space})" if space else ""))


@Export.register(llvm.Load, llvm.Store)
def _access(op: llvm.Load | llvm.Store, emitter: Emitter) -> None:
    operands = emitter.typed_all(op.operands)
    text = f"{'volatile ' * op.volatile}{f'{spell_type(op.results[0].type)}, ' if op.results else ''}{operands}"
    if op.ordering != "not_atomic":
        text = f"atomic {text}{_orderings(op.syncscope, op.ordering)}"
    text += _align(op.alignment)
    if op.nontemporal:
        text += f", !nontemporal {emitter.node(['i32 1'])}"
    if isinstance(op, llvm.Load) and op.invariant:
        text += f", !invariant.load {emitter.node([])}"
    emitter.write(op, f"{op.name[_PREFIX:]} {text}")


@Export.register(llvm.AtomicRMW)
def _atomic_update(op: llvm.AtomicRMW, emitter: Emitter) -> None:
    limits.check_atomic(op)
    text = f"atomicrmw {'volatile ' * op.volatile}{op.bin_op.lstrip('_')} {emitter.typed_all(op.operands)}"
    emitter.write(op, text + _orderings(op.syncscope, op.ordering) + _align(op.alignment))


@Export.register(llvm.AtomicCmpXchg)
def _compare_exchange(op: llvm.AtomicCmpXchg, emitter: Emitter) -> None:
    text = f"cmpxchg {'weak ' * op.weak}{'volatile ' * op.volatile}{emitter.typed_all(op.operands)}"
    emitter.write(op, text + _orderings(op.syncscope, op.success_ordering, op.failure_ordering) + _align(op.alignment))


@Export.register(llvm.Fence)
def _fence(op: llvm.Fence, emitter: Emitter) -> None:
    emitter.write(op, "fence" + _orderings(op.syncscope, op.ordering))


@Export.register(llvm.Br)
def _branch(op: llvm.Br, emitter: Emitter) -> None:
    emitter.write(op, f"br {emitter.edge(op.dest, op.operands)}{branch_metadata(op, emitter)}")


@Export.register(llvm.CondBr)
def _conditional_branch(op: llvm.CondBr, emitter: Emitter) -> None:
    edges = (
        f"{emitter.edge(op.true_dest, op.true_dest_operands)}, {emitter.edge(op.false_dest, op.false_dest_operands)}"
    )
    emitter.write(op, f"br {emitter.typed(op.condition)}, {edges}{branch_metadata(op, emitter)}")


@Export.register(llvm.Switch)
def _switch(op: llvm.Switch, emitter: Emitter) -> None:
    default, *edges = (emitter.edge(to, [op.operands[i] for i in op.passed(n)]) for n, to in enumerate(op.successors))
    cases: dict[int, str] = {}
    for case, edge in zip(op.cases, edges):
        if cases.setdefault(case.value, text := f"{spell_type(case.type)} {case.value}, {edge}") is not text:
            raise op.error(f"has more than one case for {case.value}")
    listed = "".join(f"\n    {text}" for text in cases.values())
    emitter.write(op, f"switch {emitter.typed(op.value)}, {default} [{listed}\n  ]{branch_metadata(op, emitter)}")


@Export.register(llvm.Return)
def _return(op: llvm.Return, emitter: Emitter) -> None:
    emitter.write(op, f"ret {emitter.typed_all(op.operands) or 'void'}")


Export.register(llvm.Unreachable)(lambda op, emitter: emitter.write(op, "unreachable"))


def _arguments(values: Sequence[Value], attributes: Attribute | None, emitter: Emitter) -> str:
    if attributes is None:
        return emitter.typed_all(values)
    spelled = enumerate((spell_type(value.type), emitter.names[value]) for value in values)
    return ", ".join(f"{type} {argument_attributes(attributes, i)}{name}" for i, (type, name) in spelled)


def _bundles(op: llvm.Bundled, emitter: Emitter) -> str:
    listed = ", ".join(f"{quote(tag)}({emitter.typed_all(values)})" for tag, values in op.bundles)
    return f" [{listed}]" if listed else ""


def _tail(kind: str) -> str:
    return "" if kind == "none" else f"{kind} "


@Export.register(llvm.Call)
def _call(op: llvm.Call, emitter: Emitter) -> None:
    if op.callee and op.callee.startswith("llvm."):
        limits.check_intrinsic(op, op.callee, emitter.triple)
    callee = emitter.names[op.operands[0]] if op.callee is None else spell_symbol(op.callee)
    type = spell_type(op.var_callee_type) if op.var_callee_type else spell_result_type(op)
    before = calling_convention(op.calling_convention) + argument_attributes(op.attributes.get("res_attrs"), 0)
    arguments = _arguments(op.arguments, op.attributes.get("arg_attrs"), emitter)
    after = function_attributes(op) + _bundles(op, emitter)
    emitter.write(op, f"{_tail(op.tail_call_kind)}call {_float_flags(op)}{before}{type} {callee}({arguments}){after}")


@Export.register(llvm.CallIntrinsic)
def _call_intrinsic(op: llvm.CallIntrinsic, emitter: Emitter) -> None:
    arguments = _arguments(op.values, op.attributes.get("arg_attrs"), emitter)
    emitter.call_intrinsic(op, op.intrin, arguments, _float_flags(op), _bundles(op, emitter))


@Export.register(llvm.InlineAsm)
def _inline_assembly(op: llvm.InlineAsm, emitter: Emitter) -> None:
    options = "sideeffect " * op.has_side_effects + "alignstack " * op.is_align_stack
    options += "inteldialect " * (op.asm_dialect == "intel")
    text = f"asm {options}{quote(op.asm_string)}, {quote(op.constraints)}"
    arguments = _arguments(op.operands, op.operand_attrs, emitter)
    emitter.write(op, f"{_tail(op.tail_call_kind)}call {spell_result_type(op)} {text}({arguments})")


def _immediates(attributes: Iterable[Attribute]) -> str:
    typed = ((attribute, type) for attribute in attributes if (type := type_of(attribute)))
    return "".join(f", {spell_type(type)} {spell_constant(attribute, type)}" for attribute, type in typed)


@Export.register(llvm.Intrinsic)
def _intrinsic(op: llvm.Intrinsic, emitter: Emitter) -> None:
    llvm.check_signature(op)
    arguments = _arguments(op.operands, op.attributes.get("arg_attrs"), emitter)
    if op.immediates:
        arguments += _immediates(op.attributes[key] for key in op.immediates)
    emitter.call_intrinsic(op, op.intrinsic, arguments, _float_flags(op) if op.attributes else "")


@Export.register(llvm.MaskedRead, llvm.MaskedWrite)
def _masked_access(op: llvm.MaskedRead | llvm.MaskedWrite, emitter: Emitter) -> None:
    address = f"{spell_type(op.address.type)} align {op.alignment or 1} {emitter.names[op.address]}"
    if isinstance(op, llvm.MaskedWrite):
        arguments = f"{emitter.typed(op.value)}, {address}, {emitter.typed(op.mask)}"
    else:
        others = emitter.names[op.pass_thru] if op.pass_thru else "poison"
        arguments = f"{address}, {emitter.typed(op.mask)}, {spell_result_type(op)} {others}"
    emitter.call_intrinsic(op, op.intrinsic, arguments)


@Export.register(llvm.Assume)
def _assume(op: llvm.Assume, emitter: Emitter) -> None:
    emitter.call_intrinsic(op, op.intrinsic, emitter.typed(op.cond), suffix=_bundles(op, emitter))
