"""Matrix products, convolutions and poolings, each declared by an einsum-like row.

A row names the loops in order, then each operand's indices. Loops that the init lacks are reductions. A capital
slides a window: `H` is `h * stride + y * dilation`, and likewise `D` with `z` and `W` with `x`.
"""

from __future__ import annotations

from functools import cache
from typing import Any, ClassVar

from tierce import ir
from tierce.dialect import Kind, optional_attribute, template
from tierce.ir import AffineDim, AffineExpr, AffineMap, Value
from tierce_linalg.dialects.linalg.base import Maps, dialect
from tierce_linalg.dialects.linalg.named import Named, Remappable, TypeFn
from tierce_linalg.dialects.linalg.scalars import Scalars

_PRODUCTS = {
    "dot": "k: k,k->",
    "matvec": "mk: mk,k->m",
    "vecmat": "nk: k,kn->n",
    "batch_matvec": "bmk: bmk,bk->bm",
    "batch_vecmat": "bnk: bk,bkn->bn",
    "mmt4d": "mnkijl: mkil,nkjl->mnij",
    "batch_mmt4d": "bmnkijl: bmkil,bnkjl->bmnij",
    "quantized_matmul": "mnk: mk,kn,,->mn",
    "quantized_batch_matmul": "bmnk: bmk,bkn,,->bmn",
    "conv_1d": "wx: W,x->w",
    "conv_2d": "hwyx: HW,yx->hw",
    "conv_3d": "dhwzyx: DHW,zyx->dhw",
}
_CONVOLUTIONS = {
    "conv_1d_nwc_wcf": "nwfxc: nWc,xcf->nwf",
    "conv_1d_ncw_fcw": "nfwcx: ncW,fcx->nfw",
    "conv_2d_nhwc_hwcf": "nhwfyxc: nHWc,yxcf->nhwf",
    "conv_2d_nhwc_fhwc": "nhwfyxc: nHWc,fyxc->nhwf",
    "conv_2d_nchw_fchw": "nfhwcyx: ncHW,fcyx->nfhw",
    "conv_2d_ngchw_fgchw": "ngfhwcyx: ngcHW,fgcyx->ngfhw",
    "conv_2d_ngchw_gfchw": "ngfhwcyx: ngcHW,gfcyx->ngfhw",
    "conv_2d_nhwgc_gfhwc": "nhwgfyxc: nHWgc,gfyxc->nhwgf",
    "conv_3d_ndhwc_dhwcf": "ndhwfzyxc: nDHWc,zyxcf->ndhwf",
    "conv_3d_ncdhw_fcdhw": "nfdhwczyx: ncDHW,fczyx->nfdhw",
    "depthwise_conv_1d_nwc_wc": "nwcx: nWc,xc->nwc",
    "depthwise_conv_1d_ncw_cw": "nwcx: ncW,cx->ncw",
    "depthwise_conv_1d_nwc_wcm": "nwcmx: nWc,xcm->nwcm",
    "depthwise_conv_2d_nhwc_hwc": "nhwcyx: nHWc,yxc->nhwc",
    "depthwise_conv_2d_nchw_chw": "nhwcyx: ncHW,cyx->nchw",
    "depthwise_conv_2d_nhwc_hwcm": "nhwcmyx: nHWc,yxcm->nhwcm",
    "depthwise_conv_3d_ndhwc_dhwc": "ndhwzyxc: nDHWc,zyxc->ndhwc",
    "depthwise_conv_3d_ncdhw_cdhw": "ndhwzyxc: ncDHW,czyx->ncdhw",
    "depthwise_conv_3d_ndhwc_dhwcm": "ndhwmzyxc: nDHWc,zyxcm->ndhwcm",
}
_QUANTIZED = (
    "conv_2d_nhwc_hwcf", "conv_2d_nhwc_fhwc", "conv_2d_nchw_fchw", "conv_2d_ngchw_gfchw", "conv_2d_nhwgc_gfhwc",
    "conv_3d_ndhwc_dhwcf", "depthwise_conv_2d_nhwc_hwc", "depthwise_conv_2d_nhwc_hwcm",
)  # fmt: skip
_POOLINGS = {
    "nwc": ("nwcx: nWc,x->nwc", "sum max min max_unsigned min_unsigned"),
    "ncw": ("ncwx: ncW,x->ncw", "sum max"),
    "nhwc": ("nhwcyx: nHWc,yx->nhwc", "sum max min max_unsigned min_unsigned"),
    "nchw": ("nchwyx: ncHW,yx->nchw", "sum max"),
    "ndhwc": ("ndhwczyx: nDHWc,zyx->ndhwc", "sum max min"),
}
_POOLED_BY = {"sum": "add", "max": "max_signed", "min": "min_signed"}
_WINDOW = {"D": "z", "H": "y", "W": "x"}


def _factors(attribute: Any) -> tuple[int, ...]:
    return tuple(each.value for each in attribute.scalars())


@cache
def _row_maps(row: str, strides: ir.Attribute | None = None, dilations: ir.Attribute | None = None) -> Maps:
    loops, operands = row.split(": ")
    sliding = [letter for letter in _WINDOW if letter in operands]
    steps, gaps = (_factors(each) if each else [1] * len(sliding) for each in (strides, dilations))
    index: dict[str, AffineExpr] = {letter: AffineDim(position) for position, letter in enumerate(loops)}
    for letter, step, gap in zip(sliding, steps, gaps, strict=True):
        index[letter] = index[letter.lower()] * step + index[_WINDOW[letter]] * gap
    listed = operands.replace("->", ",").split(",")
    return tuple(AffineMap.of(len(loops), [index[letter] for letter in indices]) for indices in listed)


def _row_members(row: str) -> dict[str, Any]:
    loops, init = row.partition(":")[0], row.partition("->")[2]
    iterators = tuple("parallel" if letter in init else "reduction" for letter in loops)
    return {"row": row, "arity": row.count(",") + 1, "iterator_types": iterators}


def multiply_accumulate(op: Named, scalars: Scalars, *arguments: Value) -> Value:
    """`total + a * b` in the type of `total`. In quantized ops each factor first has its zero point taken off."""
    *inputs, total = arguments
    factors = []
    for position, value in enumerate(inputs[:2]):
        factor = scalars.cast(value, total.type)
        if inputs[2:]:
            factor = scalars.apply("sub", factor, scalars.cast(inputs[2 + position], total.type))
        factors.append(factor)
    return scalars.apply("add", total, scalars.apply("mul", *factors))


@template()
class Product(Named):
    """A sum of products whose maps are fixed by its row."""

    row: ClassVar[str]
    compute = multiply_accumulate

    @property
    def indexing_maps(self) -> Maps:
        return _row_maps(self.row)


@template()
class Windowed(Product):
    """A convolution or pooling. `strides` and `dilations` read as tuples, or as None where they are all 1."""

    @property
    def indexing_maps(self) -> Maps:
        return _row_maps(self.row, self.attributes.get("strides"), self.attributes.get("dilations"))


@template()
class Pooling(Windowed):
    """Combines the elements under a window, whose shape is that of the second input."""

    function: ClassVar[str]

    @property
    def casts_unsigned(self) -> bool:
        return self.function.endswith("unsigned")

    def compute(self, scalars: Scalars, *arguments: Value) -> Value:
        element, _, total = arguments
        return scalars.apply(self.function, total, scalars.cast(element, total.type))


@cache
def _factor_kind(count: int) -> Kind[tuple[int, ...]]:
    type = ir.TensorType((count,), ir.i64)

    def accepts(attribute: ir.Attribute) -> bool:
        if not isinstance(attribute, ir.DenseElementsAttr):
            return False
        return attribute.type.shape == type.shape and attribute.type.element is type.element

    return Kind(f"dense elements of {type}", accepts, _factors, lambda values: ir.DenseElementsAttr.of(type, values))


def _declare_windowed(base: type[Windowed], name: str, row: str, summary: str, **members: Any) -> None:
    kind = _factor_kind(sum(letter in row for letter in _WINDOW))
    fields = {"strides": optional_attribute(kind), "dilations": optional_attribute(kind)}
    dialect.derive(base, name, summary=f"{summary} `{row}`.", **_row_members(row), **fields, **members)


def _declare_rows() -> None:
    for name, row in _PRODUCTS.items():
        dialect.derive(Product, name, summary=f"Accumulates the products `{row}`.", **_row_members(row))
    for name, row in _CONVOLUTIONS.items():
        _declare_windowed(Windowed, name, row, "Accumulates the convolution")
        if name in _QUANTIZED:
            _declare_windowed(Windowed, f"{name}_q", row.replace("->", ",,->"), "With two zero points, the convolution")
    for layout, (row, kinds) in _POOLINGS.items():
        for kind in kinds.split():
            function = _POOLED_BY.get(kind, kind)
            _declare_windowed(Pooling, f"pooling_{layout}_{kind}", row, f"Pools by {kind}", function=function)


_declare_rows()


@template()
class MatmulLike(Remappable):
    """A matrix product whose maps may transpose and broadcast its inputs."""

    cast = optional_attribute(TypeFn)
    compute = multiply_accumulate
    row: ClassVar[str]
    broadcasts: ClassVar[tuple[str, str]]
    """For each input, the shorter lists of indices that it may have."""

    @property
    def default_maps(self) -> Maps:
        return _row_maps(self.row)

    def verify(self) -> None:
        maps, defaults, loops = self.indexing_maps, self.default_maps, self.row.partition(":")[0]
        if maps != defaults and len(maps) == len(defaults):
            for number, (map, default) in enumerate(zip(maps[:2], defaults, strict=False)):
                if not set(map.results) <= set(default.results) or len(map.results) > len(default.results):
                    raise self.error(f"indexing_map #{number} may only pick among the results of {default}")
                indices = "".join(loops[min(expr.used_dims())] for expr in map.results)
                if len(indices) < len(default.results):
                    if indices not in self.broadcasts[number].split():
                        raise self.error(f"indexing_map #{number} asks for an invalid broadcast")
                elif loops[0] == "b" and indices[0] != "b":
                    raise self.error(f"indexing_map #{number} must begin with the batch dimension")
            if loops[0] == "b" and maps[2] is not defaults[2]:
                raise self.error(f"expected the init's indexing map to be {defaults[2]}")
        super().verify()


def _declare_matmul(name: str, row: str, *broadcasts: str) -> type[MatmulLike]:
    summary = f"Accumulates the products `{row}`. Its maps may transpose and broadcast the inputs."
    return dialect.derive(MatmulLike, name, summary=summary, broadcasts=broadcasts, **_row_members(row))


Matmul = _declare_matmul("matmul", "mnk: mk,kn->mn", "k", "k")
BatchMatmul = _declare_matmul("batch_matmul", "bmnk: bmk,bkn->bmn", "k bk mk", "k bk kn")
BatchReduceMatmul = _declare_matmul("batch_reduce_matmul", "bmnk: bmk,bkn->mn", "k bk mk", "k bk kn")


@dialect.op()
class Contract(Remappable):
    """Accumulates the products of two inputs, summed over the loops that the init's map lacks."""

    cast = optional_attribute(TypeFn)
    compute = multiply_accumulate

    @property
    def default_maps(self) -> None:
        return None

    @property
    def iterator_types(self) -> tuple[str, ...]:
        last = self.indexing_maps[-1:]
        return tuple("parallel" if i in map.used_dims() else "reduction" for map in last for i in range(map.dims))

    def verify(self) -> None:
        for number, map in enumerate(self.indexing_maps):
            if map.positions() is None:
                raise self.error(f"indexing_map #{number} is not a projected permutation")
        super().verify()
        if not self.reduction_dims:
            raise self.error("has indexing maps that specify no contracting dimension")
        for loop in self.reduction_dims:
            if not all(loop in map.used_dims() for map in self.indexing_maps[:2]):
                raise self.error(f"loop {loop} is neither parallel nor contracting: it indexes only one input")
