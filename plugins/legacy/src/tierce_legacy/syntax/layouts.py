"""Turns a memref's layout, as old MLIR held it, into the strided layout that ops infer today."""

from __future__ import annotations

from tierce import ir


def with_strided_layout(type: ir.MemRefType) -> ir.MemRefType:
    """The same type with `strided<...>`; or itself, if its layout is not strided or has symbols in another order."""
    layout, strided = type.layout, type.strided()
    if strided is None:
        return type
    if strided == ir.StridedLayout((1,)):  # this was the identity map, and so no layout at all
        return type.with_layout(None)
    if not isinstance(layout, ir.AffineMap):
        return type
    # `memref.alloc` binds symbols by position: today the offset's first, then those of the strides.
    parts = [strided.offset, *strided.strides]
    if parts.count(ir.DYNAMIC) != layout.symbols:
        return type
    symbols = iter(range(layout.symbols))
    offset, *strides = (ir.AffineSymbol(next(symbols)) if part == ir.DYNAMIC else part for part in parts)
    wanted = sum((ir.AffineDim(i) * stride for i, stride in enumerate(strides)), ir.AffineConstant(0) + offset)
    # Products have no canonical form, so the maps are compared at a point where each symbol's part shows on its own.
    probe = [1009**i for i in range(1, layout.dims + 1)] + [2 + i for i in range(layout.symbols)]
    same = ir.AffineMap(layout.dims, layout.symbols, (wanted,)).evaluate(probe) == layout.evaluate(probe)
    return type.with_layout(strided) if same else type
