"""The ops that work on each component: arithmetic, logic, comparisons, bits and extended instructions."""

from __future__ import annotations

from typing import Any

from tierce import ir
from tierce.dialect import (
    Constraint,
    Directive,
    Parser,
    Printer,
    Variable,
    any_of,
    operand,
    result,
)
from tierce_gpu_spirv.dialects.spirv import types
from tierce_gpu_spirv.dialects.spirv.families import (
    Bools,
    Floats,
    Integers,
    family,
    mismatch,
    or_matrix,
    prefixed,
)
from tierce_gpu_spirv.dialects.spirv.types import (
    AnySpirv,
    Composite,
    Integer,
    PointerType,
    StructType,
    component,
    length,
    or_vector,
    vector_of,
)

_SHORT_FLOATS = or_vector(any_of(ir.f16, ir.f32, description="16/32-bit float"))
_WORD = Constraint("32-bit integer", lambda type: Integer[type] and type.width == 32)
_INSTRUCTION = "The instruction {}, on each component."


def _uniform(names: str, allowed: Constraint, fields: str, *, attributes_last: bool = False) -> None:
    """Ops whose operands, named by `fields`, have the type of their result."""
    same = Variable(allowed)
    ending = "`:` type($result) attr-dict" if attributes_last else "attr-dict `:` type($result)"
    family(names, _INSTRUCTION, f"{_listed(fields)} {ending}", **_operands(fields, same), result=result(same))


def _unary(names: str, allowed: Constraint) -> None:
    _uniform(names, allowed, "source", attributes_last=True)


def _predicate(names: str, allowed: Constraint, fields: str) -> None:
    """Ops that give a truth value for each component of their operands."""
    same = Variable(allowed)
    format = f"{_listed(fields)} `:` type(${fields.split()[0]}) attr-dict"
    truths = same.derive(lambda type: ir.with_element(type, ir.i1))
    family(names, _INSTRUCTION, format, **_operands(fields, same), result=result(truths))


def _listed(fields: str) -> str:
    return " `,` ".join(f"${name}" for name in fields.split())


def _operands(fields: str, type: Variable) -> dict[str, Any]:
    return {name: operand(type) for name in fields.split()}


_uniform("IAdd ISub IMul SDiv UDiv", or_matrix(Integers), "lhs rhs")
_uniform("SMod SRem UMod BitwiseAnd BitwiseOr BitwiseXor", Integers, "lhs rhs")
_uniform("FAdd FSub FMul FDiv", or_matrix(Floats), "lhs rhs")
_uniform("FMod FRem GL.Cross GL.FMax GL.FMin GL.Reflect CL.atan2 CL.fmax CL.fmin CL.pow", Floats, "lhs rhs")
_uniform("GL.SMax GL.SMin GL.UMax GL.UMin CL.s_max CL.s_min CL.u_max CL.u_min", Integers, "lhs rhs")
_uniform("GL.Pow", _SHORT_FLOATS, "lhs rhs")
_uniform("SNegate", or_matrix(Integers), "source")
_uniform("FNegate", or_matrix(Floats), "source")
_uniform("GL.FClamp GL.Fma CL.fma CL.mix", Floats, "x y z")
_uniform("GL.SClamp GL.UClamp", Integers, "x y z")
_unary("BitCount BitReverse Not CL.s_abs GL.FindILsb GL.SAbs GL.SSign", Integers)
_unary("GL.FindSMsb GL.FindUMsb", or_vector(_WORD))
_unary(prefixed("GL.", "Ceil FAbs FSign Floor Fract InverseSqrt Normalize RoundEven Round Sqrt"), Floats)
_unary(prefixed("GL.", "Acos Acosh Asin Asinh Atan Atanh Cos Cosh Exp Exp2 Log Log2 Sin Sinh Tan Tanh"), _SHORT_FLOATS)
_unary(prefixed("CL.", "acos acosh asin asinh atan atanh ceil cos cosh erf exp fabs floor log"), Floats)
_unary(prefixed("CL.", "rint round rsqrt sin sinh sqrt tan tanh"), Floats)
_unary("LogicalNot", Bools)
_uniform("LogicalAnd LogicalOr LogicalEqual LogicalNotEqual", Bools, "lhs rhs", attributes_last=True)

_RELATIONS = {
    "eq": "Equal", "ne": "NotEqual", "lt": "LessThan", "le": "LessThanEqual", "gt": "GreaterThan",
    "ge": "GreaterThanEqual",
}  # fmt: skip
INTEGER_COMPARISONS = {"eq": "IEqual", "ne": "INotEqual"} | {
    sign + order: sign.upper() + _RELATIONS[order] for sign in "su" for order in ("lt", "le", "gt", "ge")
}
"""The ops' names, by the predicates that arith and LLVM have for them."""
FLOAT_COMPARISONS = {
    letter + short: prefix + relation
    for letter, prefix in (("o", "FOrd"), ("u", "FUnord"))
    for short, relation in _RELATIONS.items()
}
_predicate(" ".join(INTEGER_COMPARISONS.values()), Integers, "lhs rhs")
_predicate(" ".join([*FLOAT_COMPARISONS.values(), "Ordered Unordered"]), Floats, "lhs rhs")
_predicate("IsFinite IsInf IsNan", Floats, "source")

T, F = Variable(Integers), Variable(Floats)

family(
    "ShiftLeftLogical ShiftRightArithmetic ShiftRightLogical", _INSTRUCTION,
    "$lhs `,` $rhs attr-dict `:` type($lhs) `,` type($rhs)",
    lambda op: length(op.lhs.type) != length(op.rhs.type) and "requires the same shape for both operands",
    lhs=operand(T), rhs=operand(Integers), result=result(T),
)  # fmt: skip
family(
    "BitFieldInsert", "Replaces a run of bits.",
    "$base `,` $insert `,` $offset `,` $count attr-dict `:` type($base) `,` type($offset) `,` type($count)",
    base=operand(T), insert=operand(T), offset=operand(Integer), count=operand(Integer), result=result(T),
)  # fmt: skip
family(
    "BitFieldSExtract BitFieldUExtract", "Extracts and extends a run of bits.",
    "$base `,` $offset `,` $count attr-dict `:` type($base) `,` type($offset) `,` type($count)",
    base=operand(T), offset=operand(Integer), count=operand(Integer), result=result(T),
)  # fmt: skip


def _parse_pair(parser: Parser) -> ir.Type:
    type = parser.type()
    if not isinstance(type, StructType) or len(type.members) != 2 or type.members[0] is not type.members[1]:
        raise parser.error("expected spirv.struct type with two members of one type", parser.position - 1)
    return type.members[0].type


def _print_pair(printer: Printer, member: ir.Type) -> None:
    printer.write(printer.show(StructType.of(member, member)))


family(
    "IAddCarry ISubBorrow SMulExtended UMulExtended", "Gives the low half of the result, and what overflowed.",
    "attr-dict $lhs `,` $rhs `:` custom<Pair>(type($lhs))",
    directives=[Directive("Pair", _parse_pair, _print_pair)],
    lhs=operand(T), rhs=operand(T), result=result(T.derive(lambda type: StructType.of(type, type))),
)  # fmt: skip


def _select(op: Any) -> str | bool:
    fits = op.condition.type is ir.i1 or (
        types.Vector[op.result.type] and length(op.result.type) == op.condition.type.size
    )
    return not fits and "result should be a vector with the same number of elements as the condition"


_CHOSEN = Variable(any_of(types.Scalar, Composite, PointerType))
family(
    "Select", "Chooses between two values.",
    "$condition `,` $true_value `,` $false_value attr-dict `:` type($condition) `,` type($result)", _select,
    condition=operand(Bools), true_value=operand(_CHOSEN), false_value=operand(_CHOSEN), result=result(_CHOSEN),
)  # fmt: skip


def _frexp(op: Any) -> str | bool:
    members = [member.type for member in op.result.type.members]
    fits = len(members) == 2 and members[0] is op.source.type and _WORD[component(members[1])]
    return (
        not (fits and length(members[0]) == length(members[1])) and "must give the operand's type and 32-bit exponents"
    )


_SINGLE = Constraint("f32", lambda type: type is ir.f32)
_FUNCTIONS: list[tuple[Any, ...]] = [
    ("GL.FrexpStruct", Floats, StructType, _frexp),
    ("GL.Length", Floats, types.Float, lambda op: mismatch("the result", op.result.type, component(op.source.type))),
    ("GL.PackHalf2x16", vector_of(_SINGLE, (2,)), _WORD, None),
    ("GL.PackSnorm4x8", vector_of(_SINGLE, (4,)), _WORD, None),
    ("GL.UnpackHalf2x16", _WORD, vector_of(_SINGLE, (2,)), None),
    ("GL.UnpackSnorm4x8", _WORD, vector_of(_SINGLE, (4,)), None),
]
for _names, _from, _to, _rule in _FUNCTIONS:
    family(
        _names, "The instruction {}.", "$source attr-dict `:` type($source) `->` type($result)", _rule,
        source=operand(_from), result=result(_to),
    )  # fmt: skip

family(
    "GL.FMix", "Blends x and y linearly.",
    "attr-dict $x `:` type($x) `,` $y `:` type($y) `,` $a `:` type($a) `->` type($result)",
    x=operand(F), y=operand(F), a=operand(F), result=result(F),
)  # fmt: skip
family(
    "GL.Ldexp", "Multiplies by a power of two.", "attr-dict $x `:` type($x) `,` $exp `:` type($exp) `->` type($result)",
    lambda op: length(op.x.type) != length(op.exp.type) and "operands must have the same number of elements",
    x=operand(F), exp=operand(Integers), result=result(F),
)  # fmt: skip
family("Undef", "A value that may be anything.", "attr-dict `:` type($result)", result=result(AnySpirv))
family(
    "KHR.AssumeTrue", "Promises that a condition holds.", "$condition attr-dict", traits=(), condition=operand(ir.i1)
)
