"""The ops that compute indices."""

from __future__ import annotations

import operator
from collections.abc import Sequence
from itertools import accumulate

from tierce import ir
from tierce.dialect import I64Array, Pure, attribute, flag, operand, result, template, variadic_operand, variadic_result
from tierce.ir.affine import as_expr
from tierce_std.dialects.affine.base import Applied, dialect, verify_input_count
from tierce_std.dialects.affine.validity import KeepsDims, Validity
from tierce_std.dialects.mixed import Size, index_list, merge


@template(traits=[Pure], format="custom<Applied>($map, $map_operands) attr-dict", directives=[Applied])
class MapOp(ir.Operation):
    """The base of `apply`, `min` and `max`."""

    map_operands, map, result = variadic_operand(ir.index), attribute(ir.AffineMap), result(ir.index)

    def verify(self) -> None:
        verify_input_count(self, self.map, self.operands)
        if not self.map.results:
            raise self.error("affine map expects at least one result")


@dialect.op(traits=[KeepsDims])
class Apply(MapOp):
    """The value of an affine expression."""

    def verify(self) -> None:
        map = self.map
        verify_input_count(self, map, self.operands)
        if len(map.results) != 1:
            raise self.error("mapping must produce one value")
        if map.symbols and any(Validity(self.parent).is_only_dim(value) for value in self.operands[map.dims :]):
            raise self.error("dimensional operand cannot be used as a symbol")


@dialect.op()
class Min(MapOp):
    """The least of a map's results."""


@dialect.op()
class Max(MapOp):
    """The greatest of a map's results."""


_BASIS = " custom<Basis>($dynamic_basis, $static_basis) attr-dict `:` type(results)"


@template(traits=[Pure, KeepsDims], directives=[index_list("Basis", "(", ")")])
class MixedRadix(ir.Operation):
    """The base of the ops that go between one index and its digits. The outermost radix may be left out."""

    dynamic_basis: Sequence[ir.Value]
    static_basis: tuple[int, ...]
    multi_index: Sequence[ir.Value]

    @property
    def basis(self) -> list[Size]:
        return merge(self.static_basis, self.dynamic_basis)

    @property
    def inner_basis(self) -> list[Size]:
        """The radix of each digit but the first."""
        return self.basis[len(self.static_basis) + 1 - len(self.multi_index) :]

    def as_map(self) -> tuple[ir.AffineMap, list[Size]]:
        """The results as a map of dims alone, in which the radices multiply and divide, and its operands."""
        radices, splits = self.inner_basis, isinstance(self, DelinearizeIndex)
        indices = self.operands[:1] if splits else self.multi_index
        operands: list[Size] = [*indices, *radices]
        dims = [ir.AffineDim(position) for position in range(len(operands))]
        factors = [radix if isinstance(radix, int) else dim for radix, dim in zip(radices, dims[len(indices) :])]
        weights = list(accumulate(reversed(factors), operator.mul, initial=1))[::-1]
        if splits:
            quotients = [dims[0] // weight for weight in weights]
            results = [quotients[0], *map(operator.mod, quotients[1:], factors)][: len(self.results)]
        else:
            results = [sum(map(operator.mul, dims, weights), start=as_expr(0))]
        return ir.AffineMap.of(len(operands), results), operands

    def verify(self) -> None:
        if len(self.multi_index) - len(self.static_basis) not in (0, 1):
            raise self.error("should have an index for each basis element and up to one extra index")
        if self.static_basis.count(ir.DYNAMIC) != len(self.dynamic_basis):
            raise self.error("mismatch between dynamic and static basis")


@dialect.op(format="$linear_index `into`" + _BASIS)
class DelinearizeIndex(MixedRadix):
    """The digits of an index in a mixed radix."""

    linear_index, dynamic_basis = operand(ir.index), variadic_operand(ir.index)
    static_basis, multi_index = attribute(I64Array), variadic_result(ir.index)

    def verify(self) -> None:
        super().verify()
        if any(ir.DYNAMIC < radix <= 0 for radix in self.static_basis):
            raise self.error("no basis element may be statically non-positive")


@dialect.op(format="(`disjoint` $disjoint^)? ` ` `[` $multi_index `]` `by`" + _BASIS)
class LinearizeIndex(MixedRadix):
    """The index that has these digits in a mixed radix. `disjoint` promises that each is below its radix."""

    multi_index, dynamic_basis = variadic_operand(ir.index), variadic_operand(ir.index)
    static_basis, disjoint, linear_index = attribute(I64Array), flag(), result(ir.index)
