"""The passes that convert to the llvm dialect: everything at once, or one dialect's share at a time.

Ops that have no lowering stay, joined to the converted ones by casts.
"""

from __future__ import annotations

from collections.abc import Callable, Collection
from typing import Literal

from tierce import ir, plugins
from tierce.diagnostics import Error, suggestion
from tierce.dialect import SymbolTable
from tierce.pipeline import ignores
from tierce_llvm.transforms.lowering import LLVMConverter, Options
from tierce_llvm.transforms.lowering.c_interface import C_INTERFACE
from tierce_llvm.transforms.to_llvm.memref.scopes import inline_scopes
from tierce_std.dialects import func, math


def convert(root: ir.Operation, dialects: Collection[str] | None, options: Options, index_bitwidth: int = 0) -> None:
    """Convert the ops of some dialects inside `root`, or those of all."""
    if index_bitwidth not in (0, ir.index.width):
        raise Error(f"tierce lowers index to {ir.index.width} bits, not to {index_bitwidth}")
    converter = LLVMConverter(options._replace(whole_module=SymbolTable in root.traits), dialects)
    if converter.converts("memref"):
        inline_scopes(root)
    converter.run(root, converter.lowerings)


def _convert_chosen(root: ir.Operation, is_chosen: Callable[[ir.Operation], bool], options: Options) -> None:
    """Convert some ops of math, and whatever their lowerings make."""
    converter = LLVMConverter(options, ["math"])
    converter.run(root, lambda op: converter.lowerings(op) if is_chosen(op) or not converter.is_given(op) else ())


@ignores("allow-pattern-rollback dynamic")
def convert_to_llvm(
    op: ir.Operation, *, allocate: str = "", free: str = "free", filter_dialects: tuple[str, ...] = ()
) -> None:
    """`allocate` names a function `ptr(i64 size, i64 alignment)` to call in place of malloc."""
    known = plugins.listing("dialects")
    for name in filter_dialects:
        if name not in known:
            raise Error(f"filter-dialects names the unknown dialect '{name}'{suggestion(name, known)}")
    convert(op, filter_dialects or None, Options(allocate, free))


def convert_arith(op: ir.Operation, *, index_bitwidth: int = 0) -> None:
    convert(op, ["arith"], Options(), index_bitwidth)


def convert_index(op: ir.Operation, *, index_bitwidth: int = 0) -> None:
    convert(op, ["index"], Options(), index_bitwidth)


def convert_ub(op: ir.Operation, *, index_bitwidth: int = 0) -> None:
    convert(op, ["ub"], Options(), index_bitwidth)


def convert_cf(op: ir.Operation, *, index_bitwidth: int = 0) -> None:
    convert(op, ["cf"], Options(), index_bitwidth)


def convert_func(op: ir.Operation, *, index_bitwidth: int = 0, use_bare_ptr_memref_call_conv: bool = False) -> None:
    convert(op, ["func"], Options(bare_pointers=use_bare_ptr_memref_call_conv), index_bitwidth)


@ignores("approximate-log1p")
def convert_math(op: ir.Operation) -> None:
    """`log1p` is never approximated: it calls the C library."""
    convert(op, ["math"], Options())


def convert_math_to_libm(op: ir.Operation) -> None:
    from tierce_llvm.transforms.to_llvm.math import LIBM

    _convert_chosen(op, lambda inner: type(inner) in LIBM, Options(prefer_libm=True))


def convert_math_to_funcs(
    op: ir.Operation, *, min_width_of_fpowi_exponent: int = 1, convert_ctlz: bool = False
) -> None:
    """They go straight to the llvm dialect, where upstream first makes functions of them."""

    def is_chosen(inner: ir.Operation) -> bool:
        if isinstance(inner, math.FPowI):
            return ir.bit_width(inner.operands[1].type) >= min_width_of_fpowi_exponent
        return isinstance(inner, math.IPowI) or (convert_ctlz and isinstance(inner, math.CountLeadingZeros))

    _convert_chosen(op, is_chosen, Options(software_ctlz=True))


def finalize_memref(
    op: ir.Operation, *, index_bitwidth: int = 0, use_aligned_alloc: bool = False, use_generic_functions: bool = False
) -> None:
    prefix = "_mlir_memref_to_llvm_" if use_generic_functions else ""
    options = Options(
        malloc=f"{prefix}alloc" if use_generic_functions else "malloc",
        aligned_alloc=f"{prefix}aligned_alloc" if use_aligned_alloc else "",
        free=f"{prefix}free",
    )
    convert(op, ["memref"], options, index_bitwidth)


@ignores("enable-amx enable-arm-bf16 enable-arm-i8mm enable-arm-neon enable-arm-sve enable-x86vector")
@ignores("force-32bit-vector-indices")
def convert_vector(
    op: ir.Operation,
    *,
    reassociate_fp_reductions: bool = False,
    use_vector_alignment: bool = False,
    vector_contract_lowering: Literal["dot", "outerproduct", "parallelarith"] = "dot",
    vector_transpose_lowering: Literal["eltwise", "shuffle1d", "shuffle16x16"] = "eltwise",
) -> None:
    """The last two options choose among upstream's intermediate steps, and change nothing here.

    Their value `llvmintr` is refused, since it promises matrix intrinsics.
    """
    from tierce_vector.transforms.lower import lower_vector

    lower_vector(op)
    options = Options(reassociate_reductions=reassociate_fp_reductions, vector_alignment=use_vector_alignment)
    convert(op, ["vector"], options)


def request_c_wrappers(op: ir.Operation) -> None:
    for function in op.walk(func.Func):
        function.attributes[C_INTERFACE] = ir.unit
