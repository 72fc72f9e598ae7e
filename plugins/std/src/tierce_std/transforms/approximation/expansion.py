"""`math-polynomial-approximation`: math ops on scalars and vectors in, plain arithmetic out.

Every result is within 4 ULP, with NaN, infinities, signed zeros and subnormals as the C library has them. Types
narrower than f32 are computed in f32. An op that has no formula for its type stays, for a library to provide.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import NamedTuple

from tierce import ir
from tierce.ir.symbols import fresh_name, nearest_table, symbols_of
from tierce.rewrite import Builder, constant_of
from tierce_std.dialects import arith, func, math
from tierce_std.dialects.arith.evaluation import uniform_float, uniform_integer
from tierce_std.transforms.approximation import doubles, exponential, logarithmic, powers, trigonometric
from tierce_std.transforms.approximation.precision import DOUBLE, SINGLE, WIDENED, Precision
from tierce_std.transforms.arith.formulas import Emitter, Term


class _Function(NamedTuple):
    formula: Callable[..., Term]
    single: Precision
    """What the formula takes for f32."""
    without_library: Callable[..., Term] | None = None
    """Given if f64 is better left to the C library: the formula for the targets that have none."""


_FUNCTIONS: dict[type[ir.Operation], _Function] = {
    math.Exp: _Function(exponential.exp, SINGLE),
    math.Exp2: _Function(exponential.exp2, SINGLE),
    math.ExpM1: _Function(exponential.expm1, SINGLE),
    math.Tanh: _Function(exponential.tanh, SINGLE),
    math.Erf: _Function(exponential.erf, SINGLE),
    math.Erfc: _Function(exponential.erfc, WIDENED, doubles.erfc),
    math.Sinh: _Function(exponential.sinh, WIDENED, doubles.sinh),
    math.Cosh: _Function(exponential.cosh, WIDENED, doubles.cosh),
    math.Log: _Function(logarithmic.log, SINGLE),
    math.Log2: _Function(logarithmic.log2, SINGLE),
    math.Log1p: _Function(logarithmic.log1p, SINGLE),
    math.Log10: _Function(logarithmic.log10, WIDENED, logarithmic.log10),
    math.Asinh: _Function(logarithmic.asinh, WIDENED, doubles.asinh),
    math.Acosh: _Function(logarithmic.acosh, WIDENED, doubles.acosh),
    math.Atanh: _Function(logarithmic.atanh, WIDENED, logarithmic.atanh),
    math.Cbrt: _Function(logarithmic.cbrt, WIDENED, doubles.cbrt),
    math.PowF: _Function(powers.powf, WIDENED, doubles.powf),
    math.FPowI: _Function(powers.fpowi, WIDENED, doubles.fpowi),
    math.Sin: _Function(trigonometric.sin, WIDENED, doubles.sin),
    math.Cos: _Function(trigonometric.cos, WIDENED, doubles.cos),
    math.Tan: _Function(trigonometric.tan, WIDENED, doubles.tan),
    math.Atan: _Function(trigonometric.atan, SINGLE, trigonometric.atan),
    math.Atan2: _Function(trigonometric.atan2, WIDENED, trigonometric.atan2),
    math.Asin: _Function(trigonometric.asin, WIDENED, trigonometric.asin),
    math.Acos: _Function(trigonometric.acos, WIDENED, trigonometric.acos),
}
_EXPANDED = {*_FUNCTIONS, math.Rsqrt, math.IPowI, math.Sincos}


def approximate_math(
    op: ir.Operation, *, outline: bool = False, ldexp: bool = False, all_doubles: bool = False
) -> None:
    """`outline` calls one private function for each op and type, which keeps the IR small. `ldexp` scales vectors
    with `llvm.ldexp`, which pays where that is one instruction, as with AVX-512. Both need an enclosing module.
    `all-doubles` leaves no function of f64 to a library."""
    expander = _Expander(outline, ldexp, all_doubles)
    for each in op.walk():
        if type(each) in _EXPANDED and _is_supported(each.results[0].type):
            expander.expand(each)


def _is_supported(type: ir.Type) -> bool:
    element = type.element if isinstance(type, ir.VectorType) else type
    return isinstance(element, ir.FloatType | ir.IntegerType | ir.IndexType) and element.width <= 64


def _suffix(type: ir.Type) -> str:
    """As in the names of LLVM's intrinsics: v16f32."""
    if not isinstance(type, ir.VectorType):
        return str(type)
    sizes = (f"{'nx' * (dim in type.scalable)}v{size}" for dim, size in enumerate(type.shape))
    return f"{''.join(sizes) or 'v'}{type.element}"


def _in_type(element: ir.Type, terms: Sequence[Term], formula: Callable[..., Term | None]) -> Term | None:
    """Apply a formula to floats converted to `element`, and convert the result back."""
    value = formula(*[term.resized(element) if term.is_float else term for term in terms])
    return value and value.resized(terms[0].element)


class _Expander:
    def __init__(self, outline: bool, ldexp: bool, all_doubles: bool) -> None:
        self.all_doubles = all_doubles
        self.outline = outline
        self.ldexp = ldexp
        self.table: ir.Operation | None = None
        self.emitters: dict[ir.Block | None, Emitter] = {}
        self.functions: dict[tuple[ir.Operation, str], func.Func] = {}

    def expand(self, op: ir.Operation) -> None:
        b = Builder.ahead_of(op)
        emit = self.emitters.setdefault(op.parent, Emitter(b))
        emit.b, self.table = b, nearest_table(op)
        terms = [Term(emit, value) for value in op.operands]
        if isinstance(op, math.Sincos):
            found = [self.apply(kind, terms) for kind in (math.Sin, math.Cos)]
        else:
            found = [self.shortcut(op, terms) or self.apply(type(op), terms)]
        if all(found):
            for result, term in zip(op.results, filter(None, found), strict=True):
                result.replace_uses(term.value)
            op.erase()

    def shortcut(self, op: ir.Operation, terms: Sequence[Term]) -> Term | None:
        """The few ops that do the work, where there are such."""
        x = terms[0]
        working = ir.f32 if x.is_float and x.element.width < 32 else x.element
        if isinstance(op, math.Rsqrt):
            return _in_type(working, terms, lambda x: 1.0 / x.sqrt())
        if len(terms) == 1 or isinstance(op, math.Atan2):
            return None
        known = constant_of(op.operands[1])
        exponent = uniform_float(known) if terms[1].is_float else uniform_integer(known)
        found = None if exponent is None else _in_type(working, [x], lambda x: powers.constant_power(x, exponent))
        n = terms[1]
        if found is None and x.element is ir.f64 and isinstance(n.element, ir.IntegerType) and n.element.width <= 32:
            # The error of `llvm.powi` grows with the exponent, and that of the library's pow does not.
            return None if self.all_doubles else x.apply(math.PowF, n.cast(arith.SIToFP, ir.f64))
        return found

    def apply(self, kind: type[ir.Operation], terms: Sequence[Term]) -> Term | None:
        """The op's value, inline or through a call, or None if it is left to a library."""
        if terms[0].element is ir.f64 and _FUNCTIONS[kind].without_library and not self.all_doubles:
            return None
        if not (self.outline and self.table):
            return self.compute(kind, terms)
        types = [term.value.type for term in terms]
        name = "_".join(["tierce", kind.name.removeprefix("math."), *map(_suffix, dict.fromkeys(types))])
        if (function := self.functions.get((self.table, name))) is None:
            function = func.Func.build(fresh_name(self.table, name), types, types[:1], private=True)
            self.add(name, function, terms[0])
            emit = Emitter(Builder(function.body.block, None, function.location))
            value = self.compute(kind, [Term(emit, argument) for argument in function.arguments])
            emit.b.insert(func.Return([value.value]))
        return _call(function, terms)

    def compute(self, kind: type[ir.Operation], terms: Sequence[Term]) -> Term:
        if kind is math.IPowI:
            return powers.ipowi(*terms)
        formula, precision, without_library = _FUNCTIONS[kind]
        if terms[0].element is ir.f64:
            formula, precision = without_library or formula, DOUBLE
        type = terms[0].value.type
        # Other shapes would become a library call for each element.
        fills_registers = isinstance(type, ir.VectorType) and type.shape in ((4,), (8,), (16,), (32,), (64,))
        if self.ldexp and self.table and fills_registers and not type.scalable and not precision.is_widened:
            precision = precision._replace(ldexp=self.scale)
        value = _in_type(precision.type, terms, lambda *arguments: formula(*arguments, precision))
        assert value is not None
        return value

    def scale(self, value: Term, exponent: Term) -> Term:
        assert self.table is not None
        types = [value.value.type, exponent.value.type]
        name = ".".join(["llvm.ldexp", *map(_suffix, types)])
        function = self.functions.get((self.table, name)) or symbols_of(self.table).get(name)
        if not isinstance(function, func.Func):
            self.add(name, function := func.Func.build(name, types, types[:1], declaration=True), value)
        return _call(function, [value, exponent])

    def add(self, name: str, function: func.Func, user: Term) -> None:
        assert self.table is not None
        block = self.table.regions[0].block
        self.functions[self.table, name] = Builder(block, block.first, user.emit.b.location).insert(function)


def _call(function: func.Func, terms: Sequence[Term]) -> Term:
    values = [term.value for term in terms]
    return terms[0].emit(func.Call(values, function.sym_name, outputs=function.signature.results))
