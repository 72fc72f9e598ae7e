"""Transfers: reads and writes of n-D vectors with permutations, broadcasts, masks and bounds."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Self

from tierce import ir
from tierce.diagnostics import Error
from tierce.dialect import (
    Bool,
    Parser,
    Printer,
    RankedTensor,
    array_of,
    attribute,
    operand,
    optional_operand,
    optional_result,
    result,
    variadic_operand,
)
from tierce_vector.dialects.vector.base import (
    AnyVector,
    Dim,
    Maskable,
    MaskVector,
    dialect,
    dims_of,
    from_dims,
    shape_of,
)
from tierce_vector.dialects.vector.memory import Access, Buffer, Read, Write, check_indices, check_written

_Flags = array_of(Bool)
_ZERO = ir.AffineConstant(0)


def _default_map(base: ir.ShapedType, vector: ir.VectorType) -> ir.AffineMap:
    """The map of a transfer that names none: the vector lies along the last dimensions."""
    if base.rank == 0 and vector.shape == (1,) and not isinstance(base.element, ir.VectorType):
        return ir.AffineMap.of(0, [0])
    rank = vector.rank - len(shape_of(base.element))
    if rank > base.rank:
        raise Error(f"expected a permutation_map, as {vector} has more dimensions than {base}")
    return ir.AffineMap.minor_identity(base.rank, max(rank, 0))


def _base_dims(permutation: ir.AffineMap) -> list[int | None]:
    dims = [each.position if isinstance(each, ir.AffineDim) else None for each in permutation.results]
    if any(dim is None and each is not _ZERO for dim, each in zip(dims, permutation.results)):
        raise Error("requires a permutation_map in which each result is a dimension or the constant 0")
    if len(permutation.used_dims()) != len(dims) - dims.count(None):
        raise Error("requires a permutation_map that uses no dimension more than once")
    return dims


def _mask_type(vector: ir.VectorType, permutation: ir.AffineMap) -> ir.VectorType:
    """A transfer's mask has its dimensions in the order of the base's, and none for broadcasts."""
    pairs = [(position, dim) for position, dim in zip(_base_dims(permutation), dims_of(vector)) if position is not None]
    return from_dims([dim for _, dim in sorted(pairs)] or [Dim(1)], ir.i1)


class Transfer(Access, Maskable):
    """What reads and writes share."""

    indices: Sequence[ir.Value]
    mask: ir.Value | None
    permutation_map: ir.AffineMap
    in_bounds: tuple[bool, ...]

    @property
    def base_dims(self) -> list[int | None]:
        """The dimension of the base that each of the map's results runs along; None for a broadcast."""
        return _base_dims(self.permutation_map)

    @property
    def has_minor_identity(self) -> bool:
        found = self.permutation_map
        return len(found.results) <= found.dims and found is ir.AffineMap.minor_identity(found.dims, len(found.results))

    def mask_type(self) -> ir.VectorType:
        return _mask_type(self.vector_type, self.permutation_map)

    def verify(self) -> None:
        base, vector, permutation = self.base.type, self.vector_type, self.permutation_map
        check_indices(self, self.indices)
        if "masked" in self.attributes:
            raise self.error("has the attribute 'masked', which 'in_bounds' has replaced")
        inner = shape_of(base.element)
        if vector.element is not ir.element_type(base.element) or inner:
            row, unit = ((shape_of(each) or (1,))[-1] * ir.bit_width(each) for each in (vector, base.element))
            if not unit or row % unit:
                raise self.error("requires a row of the vector to have a whole multiple of the bits of a base element")
        if len(permutation.results) != vector.rank - len(inner):
            raise self.error(f"requires a permutation_map with a result for each dimension that {vector} transfers")
        if self.mask and isinstance(base.element, ir.VectorType):
            raise self.error("does not support masks with vector element types")
        if permutation.symbols or permutation.dims != base.rank:
            raise self.error(f"requires a permutation_map with {base.rank} dimensions and no symbols")
        if len(self.in_bounds) != len(permutation.results):
            raise self.error("requires an in_bounds flag for each result of the permutation_map")
        expected = self.mask_type()
        if self.mask and self.mask.type is not expected:
            raise self.error(f"expected a mask of type {expected}, but got {self.mask.type}")

    def _suffix(self, printer: Printer, *types: ir.Type) -> str:
        is_default = {"permutation_map": self.has_minor_identity, "in_bounds": not any(self.in_bounds)}
        elided = [key for key in is_default if is_default[key]]
        mask = f", {printer.name(self.mask)}" if self.mask else ""
        return f"{mask}{printer.attribute_dict(self, elided)} : {printer.show_all(types)}"


def _parse_access(parser: Parser) -> tuple[ir.Value, list[ir.Value]]:
    return parser.operand(), parser.delimited("[", "]", parser.index_operand)


def _parse_rest(
    parser: Parser, base: ir.Value, reading: bool
) -> tuple[ir.VectorType, ir.Value | None, dict[str, ir.Attribute]]:
    """From the mask onwards. Gives the vector's type, the mask, and the attributes with their defaults."""
    mask = parser.operand() if parser.accept(",") else None
    attributes = parser.closing(parser.attribute_dict(), ":")
    if len(types := parser.types()) != 2:
        raise Error("requires two types: the base's and the vector's")
    buffer, vector = types if reading else reversed(types)
    if not isinstance(buffer, ir.MemRefType | ir.TensorType):
        raise Error(f"requires a memref or ranked tensor type, but got {buffer}")
    if not isinstance(vector, ir.VectorType):
        raise Error(f"requires a vector type, but got {vector}")
    parser.resolve_one(base, buffer)
    permutation = attributes.get("permutation_map") or _default_map(buffer, vector)
    if not isinstance(permutation, ir.AffineMap):
        raise Error("requires an affine map for 'permutation_map'")
    attributes["permutation_map"] = permutation
    attributes.setdefault("in_bounds", _Flags.wrap([False] * len(permutation.results)))
    if mask:
        if len(permutation.results) != vector.rank:
            raise Error("with a mask, requires a permutation_map with a result for each dimension of the vector")
        parser.resolve_one(mask, _mask_type(vector, permutation))
    return vector, mask, attributes


@dialect.op()
class TransferRead(Read, Transfer):
    """Reads a vector from a memref or tensor. Lanes that are out of bounds or masked off are `padding`."""

    base, indices, padding = operand(Buffer), variadic_operand(ir.index), operand()
    mask = optional_operand(MaskVector)
    permutation_map, in_bounds = attribute(ir.AffineMap), attribute(_Flags)
    result = result(AnyVector)

    @classmethod
    def build(
        cls,
        base: ir.Value,
        indices: Sequence[ir.Value],
        padding: ir.Value,
        type: ir.VectorType,
        permutation_map: ir.AffineMap | None = None,
        in_bounds: Sequence[bool] | None = None,
        mask: ir.Value | None = None,
    ) -> Self:
        permutation = permutation_map or _default_map(base.type, type)
        return cls(base, indices, padding, mask, permutation, in_bounds or [False] * len(permutation.results), type)

    def verify(self) -> None:
        super().verify()
        if self.padding.type is not self.base.type.element:
            raise self.error(f"requires padding of the base's element type, {self.base.type.element}")

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        base, indices = parser.closing(_parse_access(parser), ",")
        padding = parser.operand()
        vector, mask, attributes = _parse_rest(parser, base, reading=True)
        op = cls(base, indices, parser.resolve_one(padding, base.type.element), mask, result=vector)
        op.attributes |= attributes
        return op

    def print(self, printer: Printer) -> None:
        access = f" {printer.name(self.base)}[{printer.names(self.indices)}], {printer.name(self.padding)}"
        printer.write(access + self._suffix(printer, self.base.type, self.result.type))


@dialect.op()
class TransferWrite(Write, Transfer):
    """Writes a vector to a memref, or into a copy of a tensor, bar the lanes that are out of bounds or masked off."""

    value, base, indices = operand(AnyVector), operand(Buffer), variadic_operand(ir.index)
    mask = optional_operand(MaskVector)
    permutation_map, in_bounds = attribute(ir.AffineMap), attribute(_Flags)
    output = optional_result(RankedTensor)

    @classmethod
    def build(
        cls,
        value: ir.Value,
        base: ir.Value,
        indices: Sequence[ir.Value],
        permutation_map: ir.AffineMap | None = None,
        in_bounds: Sequence[bool] | None = None,
        mask: ir.Value | None = None,
    ) -> Self:
        permutation = permutation_map or _default_map(base.type, value.type)
        output = base.type if isinstance(base.type, ir.TensorType) else None
        return cls(value, base, indices, mask, permutation, in_bounds or [False] * len(permutation.results), output)

    def verify(self) -> None:
        super().verify()
        if None in self.base_dims:
            raise self.error("cannot have broadcast dimensions")
        check_written(self)

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        value = parser.closing(parser.operand(), ",")
        base, indices = _parse_access(parser)
        vector, mask, attributes = _parse_rest(parser, base, reading=False)
        op = cls.build(parser.resolve_one(value, vector), base, indices, ir.AffineMap.identity(0), mask=mask)
        op.attributes |= attributes
        return op

    def print(self, printer: Printer) -> None:
        access = f" {printer.name(self.value)}, {printer.name(self.base)}[{printer.names(self.indices)}]"
        printer.write(access + self._suffix(printer, self.value.type, self.base.type))
