"""The base of named ops, whose bodies follow from their operands' types, and those that work element by element."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cache
from typing import Any, ClassVar, Self

from tierce import ir
from tierce.diagnostics import Error
from tierce.dialect import Parser, Printer, Trait, attribute, optional_attribute, template
from tierce.ir import AffineMap, Value
from tierce_linalg.dialects.linalg.base import (
    Index,
    Maps,
    Yield,
    body_for,
    dialect,
    is_array,
    parse_operands,
    scalar_type,
    shape_of,
    tensor_types,
)
from tierce_linalg.dialects.linalg.generic import MEMOIZED_MAPS, IndexingMaps, Segmented
from tierce_linalg.dialects.linalg.scalars import ARITY, BINARY, UNARY, Scalars

TypeFn = dialect.enum("type_fn", ["cast_signed", "cast_unsigned"])
ElementwiseKind = dialect.enum("elementwise_kind", list(ARITY))
for _name, _cases in (("unary_fn", UNARY), ("binary_fn", BINARY), ("ternary_fn", ["select"])):
    dialect.enum(_name, list(_cases))


def _check_counts(op: Any) -> None:
    if (len(op.inputs), len(op.inits)) != (op.arity, 1):
        raise op.error(f"expects {op.arity} inputs and 1 init, but has {len(op.inputs)} and {len(op.inits)}")


@template(traits=[Trait("NamedOperands", _check_counts)])
class Named(Segmented):
    """A structured op with one init, whose body is implied and left out of its custom form."""

    arity: ClassVar[int] = 2
    """The number of inputs."""

    @property
    def casts_unsigned(self) -> bool:
        return self.attributes.get("cast") is TypeFn.wrap("cast_unsigned")

    def compute(self, scalars: Scalars, *arguments: Value) -> Value:
        """Write the body for these elements of the operands, and give the new element of the init."""
        raise NotImplementedError

    @classmethod
    def of(cls, inputs: Sequence[Value], init: Value, **fields: Any) -> Self:
        """The op with its body. `fields` are its attributes, as Python values."""
        attributes: dict[str, ir.Attribute] = {}
        for name, value in fields.items():
            cls.definition.attributes[name].store(attributes, value)
        return cls.assemble(inputs, [init], tensor_types([init]), attributes, body_for([*inputs, init])).complete()

    def complete(self) -> Self:
        """Fill in what the custom form leaves out."""
        _check_counts(self)
        block = self.body.block
        block.insert(Yield([self.compute(Scalars(block, self.casts_unsigned), *block.arguments)]))
        return self

    @classmethod
    def parse_leading(cls, parser: Parser) -> dict[str, ir.Attribute]:
        """What comes between the op's name and its attribute dictionary."""
        return {}

    def print_leading(self, printer: Printer) -> tuple[str, ...]:
        """The inverse of `parse_leading`. Gives the names of the attributes that it has dealt with."""
        return ()

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        location = parser.location(parser.position - 1)
        attributes = cls.parse_leading(parser)
        inputs, inits = parse_operands(parser, attributes)
        parser.attribute_dict(attributes)
        op = cls.assemble(inputs, inits, parser.arrow_types(), attributes, body_for(inputs + inits)).complete()
        for inner in op.body.block.ops:
            inner.location = location
        return op

    def print(self, printer: Printer) -> None:
        printer.write(printer.attribute_dict(self, (MEMOIZED_MAPS, *self.print_leading(printer))))
        self.print_operands(printer)
        self.print_results(printer)


@template()
class Remappable(Named):
    """A named op whose indexing maps may be given, in place of those that it has by default."""

    given_maps = optional_attribute(IndexingMaps, key="indexing_maps")

    @property
    def default_maps(self) -> Maps | None:
        raise NotImplementedError

    @property
    def indexing_maps(self) -> Maps:
        return self.given_maps or self.default_maps or ()

    def complete(self) -> Self:
        super().complete()
        if "indexing_maps" not in self.attributes:
            if self.default_maps is None:
                raise self.error("expected an 'indexing_maps' attribute")
            self.given_maps = self.default_maps
        return self

    @classmethod
    def parse_leading(cls, parser: Parser) -> dict[str, ir.Attribute]:
        if not parser.accept("indexing_maps"):
            return {}
        parser.expect("=")
        start, maps = parser.position, parser.attribute()
        if not IndexingMaps.accepts(maps) or not IndexingMaps.unwrap(maps):
            raise parser.error("expected an array of affine maps", start)
        return {"indexing_maps": maps}

    def print_leading(self, printer: Printer) -> tuple[str, ...]:
        if self.indexing_maps != self.default_maps:
            printer.write(f" indexing_maps = [{printer.show_all(self.indexing_maps)}]")
        return ("indexing_maps",)


@cache
def _pointwise_maps(ranks: tuple[int, ...]) -> Maps:
    return tuple(AffineMap.projection(ranks[-1], range(ranks[-1] if rank else 0)) for rank in ranks)


@template()
class Pointwise(Named):
    """A named op with a parallel loop for each dimension of its init. Scalar inputs are broadcast."""

    function: ClassVar[str]

    @property
    def indexing_maps(self) -> Maps:
        return _pointwise_maps(tuple([len(shape_of(value)) for value in self.operands]))

    @property
    def iterator_types(self) -> tuple[str, ...]:
        return ("parallel",) * len(shape_of(self.operands[-1]))

    def compute(self, scalars: Scalars, *arguments: Value) -> Value:
        return scalars.apply(self.function, *arguments[:-1])


for _name in (*UNARY, "add", "sub", "mul", "div", "div_unsigned", "max", "min", "powf", "select"):
    _function = f"{_name}_signed" if _name in ("max", "min") else _name
    _summary = f"Applies {_name} to each element, with no casts."
    dialect.derive(Pointwise, _name, summary=_summary, function=_function, arity=ARITY[_function])


@dialect.op()
class Copy(Pointwise):
    """Copies its input, converting each element to the init's type."""

    cast = optional_attribute(TypeFn)
    arity = 1

    @classmethod
    def build(cls, source: Value, init: Value) -> Self:
        return cls.of([source], init)

    def compute(self, scalars: Scalars, *arguments: Value) -> Value:
        return scalars.cast(arguments[0], arguments[1].type)


@dialect.op()
class Fill(Pointwise):
    """Sets every element to one value."""

    arity = 1

    @classmethod
    def build(cls, value: Value, init: Value) -> Self:
        return cls.of([value], init)

    @property
    def value(self) -> Value:
        return self.operands[0]

    def compute(self, scalars: Scalars, *arguments: Value) -> Value:
        if (type := arguments[0].type) is not (wanted := scalar_type(self.operands[1])):
            raise Error(f"'linalg.fill' op expected the value's type ('{type}') to be the element type ('{wanted}')")
        return arguments[0]

    def verify(self) -> None:
        if is_array(self.value):
            raise self.error("expected a scalar input")
        super().verify()


@dialect.op("fill_rng_2d")
class FillRng2D(Named):
    """Fills a matrix with pseudo-random numbers between a minimum and a maximum, from a seed."""

    arity = 3
    indexing_maps = _pointwise_maps((0, 0, 0, 2))
    iterator_types = ("parallel", "parallel")

    def compute(self, scalars: Scalars, *arguments: Value) -> Value:
        low, high, state, element = arguments
        apply, cast = scalars.apply, scalars.cast

        def number(value: int, type: ir.Type) -> Value:
            return cast(scalars.constant(value, ir.i64), type)

        half = number(2**31 - 1, ir.f64)
        column, row = (cast(scalars.append(Index(dim)), ir.i32) for dim in (1, 0))
        for position in (row, column):  # two rounds of a linear congruential generator
            product = apply("mul", apply("add", position, state), number(1103515245, ir.i32))
            state = apply("add", product, number(12345, ir.i32))
        draw = apply("add", half, cast(state, ir.f64))
        scale = apply("mul", apply("sub", high, low), scalars.constant(2.3283064e-10, ir.f64))
        return cast(apply("add", apply("mul", draw, scale), low), element.type)


@dialect.op()
class Elementwise(Remappable):
    """Applies the function named by `kind` to each element. Its maps may transpose and broadcast."""

    kind = attribute(ElementwiseKind)

    @property
    def arity(self) -> int:  # type: ignore[override]
        return ARITY[self.kind]

    @property
    def default_maps(self) -> Maps:
        return (AffineMap.identity(len(self.iterator_types)),) * len(self.operands)

    @property
    def iterator_types(self) -> tuple[str, ...]:
        return ("parallel",) * len(shape_of(self.operands[-1]))

    def compute(self, scalars: Scalars, *arguments: Value) -> Value:
        return scalars.apply(self.kind, *arguments[:-1])

    @classmethod
    def parse_leading(cls, parser: Parser) -> dict[str, ir.Attribute]:
        parser.expect("kind", "=")
        start, kind = parser.position, parser.attribute()
        if not ElementwiseKind.accepts(kind):
            raise parser.error("expected a '#linalg.elementwise_kind'", start)
        return {"kind": kind, **super().parse_leading(parser)}

    def print_leading(self, printer: Printer) -> tuple[str, ...]:
        printer.write(f" kind={printer.show(self.attributes['kind'])}")
        return ("kind", *super().print_leading(printer))
