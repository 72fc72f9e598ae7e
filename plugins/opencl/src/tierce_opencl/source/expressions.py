"""The instructions that compute on each component, as expressions that have no undefined behaviour of their own."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from tierce import ir
from tierce_opencl.source.spelling import lanes_suffix, signed_name, type_name


class Form(NamedTuple):
    template: str
    signed: bool = False
    """Whether the operands are read as signed. The result must then be converted back."""
    promoted: bool = False
    """Whether narrow scalars, which C makes `int`, could overflow that."""


_ORDERS = {"LessThan": "<", "LessThanEqual": "<=", "GreaterThan": ">", "GreaterThanEqual": ">="}
_OPPOSITES = {"<": ">=", "<=": ">", ">": "<=", ">=": "<"}
_OPERATORS = {
    "IAdd": "+", "ISub": "-", "UDiv": "/", "UMod": "%", "FAdd": "+", "FSub": "-", "FMul": "*", "FDiv": "/",
    "BitwiseAnd": "&", "BitwiseOr": "|", "BitwiseXor": "^", "ShiftRightLogical": ">>",
    "LogicalAnd": "&", "LogicalOr": "|", "LogicalEqual": "==", "LogicalNotEqual": "!=",
    "IEqual": "==", "INotEqual": "!=", "FOrdEqual": "==", "FUnordNotEqual": "!=",
    **{kind + order: sign for kind in ("U", "FOrd") for order, sign in _ORDERS.items()},
}  # fmt: skip
_SIGNED_OPERATORS = {"SDiv": "/", "SRem": "%", "ShiftRightArithmetic": ">>"}
_SIGNED_OPERATORS |= {f"S{order}": sign for order, sign in _ORDERS.items()}
_FUNCTIONS = {
    "FRem": "fmod", "BitCount": "popcount", "IsNan": "isnan", "IsInf": "isinf", "IsFinite": "isfinite",
    "Ordered": "isordered", "Unordered": "isunordered", "CL.u_max": "max", "CL.u_min": "min",
}  # fmt: skip

_FORMS = {
    **{name: Form(f"{{0}} {sign} {{1}}") for name, sign in _OPERATORS.items()},
    **{name: Form(f"{{0}} {sign} {{1}}", signed=True) for name, sign in _SIGNED_OPERATORS.items()},
    **{name: Form(f"{function}({{all}})") for name, function in _FUNCTIONS.items()},
    **{f"CL.s_{name}": Form(f"{name}({{all}})", signed=True) for name in ("max", "min", "abs")},
    **{f"FUnord{order}": Form(f"!({{0}} {_OPPOSITES[sign]} {{1}})") for order, sign in _ORDERS.items()},
    "FOrdNotEqual": Form("({0} < {1}) | ({0} > {1})"),
    "FUnordEqual": Form("!(({0} < {1}) | ({0} > {1}))"),
    "IMul": Form("{0} * {1}", promoted=True),
    "ShiftLeftLogical": Form("{0} << {1}", promoted=True),
    "Not": Form("~{0}"),
    "LogicalNot": Form("!{0}"),
    "SNegate": Form("-{0}"),
    "FNegate": Form("-{0}"),
    **dict.fromkeys(("UConvert", "FConvert", "ConvertUToF", "ConvertFToU"), Form("convert_{type}({0})")),
    **dict.fromkeys(("SConvert", "ConvertSToF"), Form("convert_{type}({0})", signed=True)),
    "ConvertFToS": Form("as_{type}(convert_{signed}({0}))"),
}


def form_of(name: str) -> Form | None:
    """`name` is an op's, without the dialect. OpenCL's own instructions have the names of its functions."""
    return _FORMS.get(name) or (Form(f"{name.removeprefix('CL.')}({{all}})") if name.startswith("CL.") else None)


class Halves:
    """Computes with f16 in a wider type. `definitions` gathers the functions that convert."""

    def __init__(self) -> None:
        self.definitions: dict[str, str] = {}

    def widened(self, text: str, type: ir.Type) -> str:
        lanes = lanes_suffix(type)
        name, body = f"float{lanes}_of_half", f"return vload_half{lanes}(0, (const half *)&bits);"
        self.definitions[name] = f"float{lanes} {name}(any_ushort{lanes} bits) {{ {body} }}"
        return f"{name}({text})"

    def narrowed(self, text: str, working: ir.Type) -> str:
        lanes, source = lanes_suffix(working), type_name(working)
        name = f"half_of_{source}"
        body = f"any_ushort{lanes} bits; vstore_half{lanes}_rte(x, 0, (half *)&bits); return bits;"
        self.definitions[name] = f"ushort{lanes} {name}({source} x) {{ {body} }}"
        return f"{name}({text})"


def expression(op: ir.Operation, form: Form, texts: Sequence[str], halves: Halves, has_doubles: bool) -> str:
    """What gives an op's result when it is assigned to a variable of its type."""
    result, source = op.result.type, op.operands[0].type
    rounds = ir.element_type(result) is ir.f16
    # Rounding twice is harmless for one operation on halves, but not for a fused one, nor from a double.
    exact = ir.element_type(source) is ir.f64 or (has_doubles and op.name == "spirv.CL.fma")
    working = ir.with_element(result, ir.f64 if exact else ir.f32) if rounds else result

    def operand(text: str, type: ir.Type) -> str:
        if ir.element_type(type) is ir.f16:
            text = halves.widened(text, type)
            return f"convert_{type_name(working)}({text})" if rounds and exact else text
        if form.signed:
            return f"as_{signed_name(type)}({text})"
        return f"(uint){text}" if form.promoted and type in (ir.i8, ir.i16) else text

    operands = [operand(text, value.type) for text, value in zip(texts, op.operands)]
    text = form.template.format(
        *operands, all=", ".join(operands), type=type_name(working), signed=signed_name(working)
    )
    if rounds:
        return halves.narrowed(text, working)
    differs = form.signed or (ir.element_type(result) is ir.i1 and signed_name(source) != signed_name(result))
    if differs and lanes_suffix(result) and "{type}" not in form.template:  # C converts only scalars by itself
        return f"convert_{type_name(result)}({text})"
    return text
