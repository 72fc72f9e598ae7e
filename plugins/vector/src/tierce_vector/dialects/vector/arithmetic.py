"""The ops that compute: contractions, products, reductions and scans."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Self

from tierce import ir
from tierce.diagnostics import Error
from tierce.dialect import (
    I64,
    Bool,
    Elementwise,
    I64Array,
    Parser,
    Printer,
    Pure,
    Variable,
    array_of,
    attribute,
    container_of,
    operand,
    optional_operand,
    result,
)
from tierce_std.dialects import arith
from tierce_vector.dialects.vector.base import (
    AnyVector,
    Dim,
    IteratorType,
    Maskable,
    RankedVector,
    check_same_element,
    dialect,
    dims_of,
    from_dims,
    mask_for,
    shape_of,
    vector_or_scalar,
)
from tierce_vector.dialects.vector.kinds import CombiningKind, check_kind

_Accumulator = Variable()
_Floats = Variable(container_of(AnyVector, ir.FloatType))
_Scanned, _Initial = Variable(RankedVector), Variable(AnyVector)
_CONTRACTION_KEYS = ("indexing_maps", "iterator_types", "kind")


@dialect.op("contract", traits=[Pure])
class Contraction(Maskable):
    """Combines the products of `lhs` and `rhs` into `acc`, over an iteration space that three maps index."""

    lhs, rhs, acc = operand(RankedVector), operand(RankedVector), operand(_Accumulator)
    indexing_maps = attribute(array_of(ir.AffineMap))
    iterator_types = attribute(array_of(IteratorType))
    kind = attribute(CombiningKind, default="add")
    result = result(_Accumulator)

    def positions(self) -> list[tuple[int, ...]]:
        """For `lhs`, `rhs` and `acc`, the iterator that indexes each dimension."""
        return [each.positions() or () for each in self.indexing_maps]

    def extents(self) -> dict[int, Dim]:
        """The size of each iterator."""
        found: dict[int, Dim] = {}
        for positions, value in zip(self.positions()[:2], self.operands):
            for position, dim in zip(positions, dims_of(value.type)):
                if found.setdefault(position, dim).size != dim.size:
                    raise self.error(f"gives iterator {position} the sizes {found[position].size} and {dim.size}")
        return found

    def mask_type(self) -> ir.VectorType:
        return from_dims((dim for _, dim in sorted(self.extents().items())), ir.i1)

    def verify(self) -> None:
        check_same_element(self, self.lhs, self.rhs)
        if ir.has_sign(self.lhs.type.element):
            raise self.error("only supports signless integer types")
        self._verify_maps()
        lhs, rhs, acc = self.positions()
        contracted = {i for i in lhs if i in rhs and self.iterator_types[i] == "reduction"}
        if not contracted:
            raise self.error("expected at least one contracting dimension pair")
        extents = self.extents()
        if len(extents) != len(self.iterator_types):
            raise self.error("expected every iterator to index a dimension of lhs or rhs")
        is_vector, should_be_vector = isinstance(self.acc.type, ir.VectorType), len(contracted) < len(extents)
        if is_vector != should_be_vector or shape_of(self.acc.type) != tuple(extents[i].size for i in acc):
            raise self.error(f"has an accumulator and result of type {self.acc.type}, whose shape the maps do not give")
        check_kind(self, self.kind, self.acc.type)

    def _verify_maps(self) -> None:
        if len(self.indexing_maps) != 3:
            raise self.error("expected an indexing map for each vector operand")
        for number, (each, value) in enumerate(zip(self.indexing_maps, self.operands)):
            if each.symbols:
                raise self.error(f"expected indexing map {number} to have no symbols")
            if each.dims != len(self.iterator_types):
                raise self.error(f"expected indexing map {number} to have {len(self.iterator_types)} inputs")
            if len(each.results) != len(shape_of(value.type)):
                raise self.error(f"expected indexing map {number} to have {len(shape_of(value.type))} results")
            if each.positions() is None:
                raise self.error(f"expected indexing map {number} to be a projected permutation of its inputs")

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        description = parser.attribute()
        if not isinstance(description, ir.DictionaryAttr):
            raise Error("expected a dictionary with the indexing maps and iterator types")
        attributes = dict(description.entries)
        iterators = attributes.get("iterator_types")
        if not isinstance(iterators, ir.ArrayAttr):
            raise Error("expected 'iterator_types', an array attribute")
        names = [getattr(each, "value", each) for each in iterators.values]
        if unknown := [name for name in names if name not in IteratorType.cases]:
            raise Error(f"unexpected iterator type '{unknown[0]}'")
        attributes["iterator_types"] = array_of(IteratorType).wrap(names)
        operands = parser.operands()
        parser.attribute_dict(attributes)
        parser.expect(":")
        types = parser.closing(parser.types(), "into")
        types.append(parser.type())
        return cls.create(parser.resolve(operands, types), types[-1:], attributes)

    def print(self, printer: Printer) -> None:
        iterators = ", ".join(f'"{each}"' for each in self.iterator_types)
        printer.write(
            f" {{indexing_maps = [{printer.show_all(self.indexing_maps)}], iterator_types = [{iterators}],"
            f" kind = #vector.kind<{self.kind}>}} {printer.names(self.operands)}"
            f"{printer.attribute_dict(self, _CONTRACTION_KEYS)}"
            f" : {printer.types_of(self.operands[:2])} into {printer.show(self.result.type)}"
        )


@dialect.op("outerproduct", traits=[Pure])
class OuterProduct(Maskable):
    """The product of each element of `lhs` with `rhs`, a vector or a scalar, combined into `acc` if there is one."""

    lhs, rhs, acc = operand(RankedVector), operand(), optional_operand(RankedVector)
    kind = attribute(CombiningKind, default="add")
    result = result(RankedVector)

    def infer_result_types(self) -> Sequence[ir.Type]:
        return [from_dims(dims_of(self.lhs.type) + dims_of(self.rhs.type), self.lhs.type.element)]

    def mask_type(self) -> ir.VectorType:
        return mask_for(self.result.type)

    def verify(self) -> None:
        check_same_element(self, self.lhs, self.rhs, self.result)
        for number, value in enumerate((self.lhs, self.rhs)):
            if isinstance(value.type, ir.VectorType) and value.type.rank != 1:
                raise self.error(f"expected a 1-D vector for operand #{number}")
        if self.lhs.type.scalable and isinstance(self.rhs.type, ir.VectorType) and not self.rhs.type.scalable:
            raise self.error("expected either both vectors or only the second to be scalable")
        if self.acc and self.acc.type is not self.result.type:
            raise self.error("expected the accumulator to have the type of the result")
        check_kind(self, self.kind, self.result.type)

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        operands, attributes = parser.operands(), parser.attribute_dict()
        parser.expect(":")
        lhs, rhs = parser.closing(parser.type_of_class(ir.VectorType), ","), parser.type()
        if len(operands) not in (2, 3):
            raise Error(f"expected 2 or 3 operands, but found {len(operands)}")
        product = from_dims(dims_of(lhs)[:1] + dims_of(rhs)[:1], lhs.element)
        return cls.create(parser.resolve(operands, [lhs, rhs, product][: len(operands)]), [product], attributes)

    def print(self, printer: Printer) -> None:
        printer.write(
            f" {printer.names(self.operands)}{printer.attribute_dict(self)} : {printer.types_of(self.operands[:2])}"
        )


@dialect.op("fma", traits=[Pure, Elementwise], format="$lhs `,` $rhs `,` $acc attr-dict `:` type($lhs)")
class FMA(ir.Operation):
    """`lhs * rhs + acc` in each element, rounded once."""

    lhs, rhs, acc, result = operand(_Floats), operand(_Floats), operand(_Floats), result(_Floats)


@dialect.op(
    traits=[Pure],
    format="""$kind `,` $vector (`,` $acc^)? (`fastmath` `` $fastmath^)? attr-dict
        `:` type($vector) `into` type($result)""",
)
class Reduction(Maskable):
    """Combines the elements of a 0-D or 1-D vector, and `acc` if there is one, into a scalar."""

    vector, acc = operand(AnyVector), optional_operand(_Accumulator)
    kind = attribute(CombiningKind)
    fastmath = attribute(arith.FastMath, default=frozenset())
    result = result(_Accumulator)

    def infer_result_types(self) -> Sequence[ir.Type]:
        return [self.vector.type.element]

    def mask_type(self) -> ir.VectorType:
        return mask_for(self.vector.type)

    def verify(self) -> None:
        if self.vector.type.rank > 1:
            raise self.error(f"does not support a reduction of rank {self.vector.type.rank}")
        check_kind(self, self.kind, self.vector.type)


@dialect.op(
    "multi_reduction",
    traits=[Pure],
    format="$kind `,` $source `,` $acc attr-dict $reduction_dims `:` type($source) `to` type($result)",
)
class MultiDimReduction(Maskable):
    """Combines a vector's elements along `reduction_dims` into `acc`."""

    source, acc = operand(RankedVector), operand(_Accumulator)
    kind, reduction_dims = attribute(CombiningKind), attribute(I64Array)
    result = result(_Accumulator)

    def infer_result_types(self) -> Sequence[ir.Type]:
        kept = (dim for i, dim in enumerate(dims_of(self.source.type)) if i not in self.reduction_dims)
        return [vector_or_scalar(kept, self.source.type.element)]

    def mask_type(self) -> ir.VectorType:
        return mask_for(self.source.type)


@dialect.op(
    traits=[Pure], format="$kind `,` $source `,` $initial_value attr-dict `:` type($source) `,` type($initial_value)"
)
class Scan(ir.Operation):
    """The running combination along one dimension, and its last slice."""

    source, initial_value = operand(_Scanned), operand(_Initial)
    kind, reduction_dim, inclusive = attribute(CombiningKind), attribute(I64), attribute(Bool)
    dest, accumulated_value = result(_Scanned), result(_Initial)

    def verify(self) -> None:
        shape, dim = self.source.type.shape, self.reduction_dim
        if not 0 <= dim < len(shape):
            raise self.error(f"reduction dimension {dim} has to be less than {len(shape)}, and not negative")
        if self.initial_value.type.shape != (expected := shape[:dim] + shape[dim + 1 :]):
            raise self.error(f"expected an initial value of shape {list(expected)}")
        check_kind(self, self.kind, self.source.type)
