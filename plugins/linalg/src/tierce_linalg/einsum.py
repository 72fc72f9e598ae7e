"""Subscripts such as `ik,kj->ij` and tensors or memrefs in; one linalg.generic out."""

from __future__ import annotations

import re
from functools import reduce

from tierce import Error, ir
from tierce.rewrite import Builder
from tierce_linalg.transforms.building import filled, generic
from tierce_std.dialects import arith, indexing
from tierce_tensor.dialects import tensor


def _read(subscripts: str, count: int) -> tuple[list[str], str]:
    """The letters of each operand and of the result, which by default are those that appear once, in order."""
    match = re.fullmatch(r"([a-zA-Z,]*)(?:->([a-zA-Z]*))?", subscripts.replace(" ", ""))
    if match is None:
        raise Error(f"cannot read the subscripts '{subscripts}'; write a letter for each dimension, as in 'ik,kj->ij'")
    given, output = match[1], match[2]
    if output is None:
        output = "".join(sorted(letter for letter in given if letter != "," and given.count(letter) == 1))
    if len(inputs := given.split(",")) != count:
        raise Error(f"the subscripts '{subscripts}' are for {len(inputs)} operands, but {count} were given")
    if len(set(output)) < len(output) or not set(output) <= set(given):
        raise Error(f"in '{subscripts}', each letter of the result must appear once there, and in some operand")
    return inputs, output


def _check(terms: list[str], values: list[ir.Value]) -> None:
    extents: dict[str, int] = {}
    for term, value in zip(terms, values):
        if not isinstance(value.type, ir.TensorType | ir.MemRefType) or value.type.rank != len(term):
            raise Error(f"the subscript '{term}' needs a tensor or memref of rank {len(term)}, not {value.type}")
        if value.type.element is not values[0].type.element:
            raise Error(f"einsum needs one element type, but was given {values[0].type} and {value.type}")
        for letter, size in zip(term, value.type.shape):
            if size != ir.DYNAMIC and extents.setdefault(letter, size) != size:
                raise Error(f"the subscript '{letter}' stands for both {extents[letter]} and {size} elements")


def einsum(b: Builder, subscripts: str, *operands: ir.Value, add_to: ir.Value | None = None) -> ir.Value:
    """A sum of products, as numpy's `einsum` without `...`. A memref `add_to` is updated in place, and given back."""
    inputs, output = _read(subscripts, len(operands))
    _check([*inputs, output], [*operands, *filter(None, [add_to])])
    element = operands[0].type.element
    is_float = isinstance(element, ir.FloatType)
    multiply: type[ir.Operation]
    add: type[ir.Operation]
    multiply, add = (arith.MulF, arith.AddF) if is_float else (arith.MulI, arith.AddI)
    if element is ir.i1:
        multiply, add = arith.AndI, arith.OrI
    loops = list(dict.fromkeys(output + "".join(inputs)))
    sums = add_to is not None or len(loops) > len(output)
    if add_to is None:
        if not all(isinstance(value.type, ir.TensorType) for value in operands):
            raise Error("einsum on memrefs needs add_to, a memref for the result")
        places = [(letter, value, i) for term, value in zip(inputs, operands) for i, letter in enumerate(term)]
        source = {letter: (value, i) for letter, value, i in places}
        source |= {letter: (value, i) for letter, value, i in places if value.type.shape[i] != ir.DYNAMIC}
        sizes = [indexing.dim(b, *source[letter]) for letter in output]
        add_to = filled(b, arith.constant(b, 0, element), sizes) if sums else b(tensor.Empty.build(sizes, element))
    maps = [ir.AffineMap.projection(len(loops), map(loops.index, term)) for term in (*inputs, output)]

    def body(*elements: ir.Value) -> ir.Value:
        *factors, total = elements
        product = reduce(lambda left, right: b(multiply(left, right)), factors)
        return b(add(total, product)) if sums else product

    op = generic(b, operands, add_to, maps, body)
    return op.results[0] if op.results else add_to
