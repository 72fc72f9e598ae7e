"""The kernel argument convention: flat buffers first, then scalars of 32 or 64 bits. See docs/gpu.md."""

from __future__ import annotations

from collections.abc import Collection, Iterator
from itertools import product

from tierce import ir
from tierce.dialect import Terminator
from tierce.rewrite import Builder
from tierce_gpu.dialects import gpu
from tierce_gpu.transforms.device_code import kernels
from tierce_llvm.dialects import llvm
from tierce_llvm.transforms.lowering.types import convert_type
from tierce_std.dialects import arith, func, memref
from tierce_std.dialects.memref.metadata import contiguous_strides
from tierce_std.dialects.mixed import Size, as_value
from tierce_vector.dialects import vector

_NUMBERS = ir.IntegerType | ir.IndexType | ir.FloatType | ir.VectorType | ir.ComplexType
_VIEWS = (
    memref.SubView, memref.Cast, memref.ExpandShape, memref.CollapseShape, memref.Transpose, memref.MemorySpaceCast,
    memref.AssumeAlignment, memref.ReinterpretCast,
)  # fmt: skip


def word_type(type: ir.Type, index_width: int) -> ir.Type | None:
    """The type in which a scalar is passed, if it can be."""
    if type is ir.index:
        return ir.IntegerType(index_width)
    if isinstance(type, ir.FloatType) and type.width <= 64:
        return ir.f64 if type is ir.f64 else ir.f32
    if isinstance(type, ir.IntegerType) and not type.signedness and type.width <= 64:
        return ir.i32 if type.width <= 32 else ir.i64
    return None


def widen(b: Builder, value: ir.Value, word: ir.Type) -> ir.Value:
    if value.type is word:
        return value
    extend = arith.ExtF if isinstance(word, ir.FloatType) else arith.ExtUI if value.type is ir.i1 else arith.ExtSI
    return b((arith.IndexCast if value.type is ir.index else extend)(value, result=word))


def _narrow(b: Builder, word: ir.Value, type: ir.Type) -> ir.Value:
    if word.type is type:
        return word
    truncate = arith.TruncF if isinstance(type, ir.FloatType) else arith.TruncI
    return b((arith.IndexCast if type is ir.index else truncate)(word, result=type))


def positions(type: ir.Type) -> Iterator[tuple[int, ...]]:
    """Those of a vector's elements; a scalar has the empty one."""
    return product(*map(range, type.shape if isinstance(type, ir.VectorType) else ()))


def is_buffer_view(type: ir.Type) -> bool:
    """Whether it is a strided memref of numbers, which a buffer on a device can stand for."""
    return isinstance(type, ir.MemRefType) and type.strided() is not None and isinstance(type.element, _NUMBERS)


def element_bytes(type: ir.MemRefType) -> int:
    """The distance between neighbouring elements, as the host lays them out."""
    return llvm.size_of(convert_type(type.element))


def check_passable(op: ir.Operation, types: Collection[ir.Type]) -> None:
    for position, type in enumerate(types):
        scalar = type.element if isinstance(type, ir.VectorType) else type
        if not is_buffer_view(type) and word_type(scalar, 64) is None:
            reason = "a kernel takes strided memrefs of numbers, vectors, and signless scalars of up to 64 bits"
            raise op.error(f"has a {type} as kernel argument {position}, but {reason}")


def passed_fields(type: ir.MemRefType) -> list[int]:
    """Which of a memref's offset, sizes and strides, numbered in that order, are passed as scalars."""
    layout = type.strided() if type.layout else None
    fields = (layout.offset, *type.shape, *layout.strides) if layout else (0, *type.shape)
    return [position for position, field in enumerate(fields) if field == ir.DYNAMIC]


def flatten_arguments(op: ir.Operation, *, index_width: int = 64) -> None:
    """Give each kernel the arguments that devices pass."""
    if index_width not in (32, 64):
        raise op.error(f"cannot have an index-width of {index_width}, only 32 or 64")
    for kernel in kernels.kernels_in(op):
        kernels.refuse_launched(kernel)
        flatten(kernel, index_width)


def flatten(kernel: gpu.Func, index_width: int, shifted: Collection[int] = ()) -> None:
    """A memref among `shifted`, by its binding, has one more scalar: the element of the buffer at its base pointer."""
    check_passable(kernel, kernel.signature.inputs)
    b, buffers, words = kernels.at_start(kernel), list[ir.Value](), list[ir.Value]()

    def receive(type: ir.Type) -> ir.Value:
        word = word_type(type, index_width)
        assert word is not None
        words.append(kernels.new_argument(kernel, word))
        return _narrow(b, words[-1], type)

    memrefs = [value for value in kernel.arguments if isinstance(value.type, ir.MemRefType)]
    for value in kernel.arguments:
        if value not in memrefs:
            parts = [receive(ir.element_type(value.type)) for _ in positions(value.type)]
            is_vector = isinstance(value.type, ir.VectorType)
            value.replace_uses(b(vector.FromElements(parts, result=value.type)) if is_vector else parts[0])
    for binding, value in enumerate(memrefs):
        type, layout = value.type, value.type.strided()
        buffers.append(
            kernels.new_argument(kernel, ir.MemRefType((ir.DYNAMIC,), type.element, None, type.memory_space))
        )
        fields: list[Size] = [layout.offset, *type.shape, *layout.strides]
        for position in passed_fields(type):
            fields[position] = receive(ir.index)
        sizes = fields[1 : 1 + type.rank]
        strides = fields[1 + type.rank :] if type.layout else contiguous_strides(b, sizes)
        view = b.insert(memref.ReinterpretCast.build(buffers[-1], fields[0], sizes, strides, type))
        value.replace_uses(view.result)
        if binding in shifted:
            with b.before(view):
                _shift(view, receive(ir.index))
    kernel.arg_attrs = None
    kernels.set_arguments(kernel, buffers + words)


def _shift(view: ir.Operation, shift: ir.Value) -> None:
    """Move a view, and all that is derived from it, `shift` elements into its buffer."""
    b, value = Builder.ahead_of(view), view.results[0]
    old = value.type
    if not isinstance(old, ir.MemRefType) or (layout := old.strided()) is None:
        raise view.error("cannot be applied to a kernel argument that starts inside another buffer")
    if not isinstance(view, memref.ExtractStridedMetadata):
        value.type = old.with_layout(ir.StridedLayout(layout.strides, ir.DYNAMIC))
    if isinstance(view, memref.AssumeAlignment):
        view.alignment = 1
    elif isinstance(view, memref.ReinterpretCast):
        offset = b(arith.AddI(as_value(b, view.offsets[0]), shift))
        view.dynamic_offsets, view.static_offsets = [offset], (ir.DYNAMIC,)
    elif isinstance(view, memref.ExtractStridedMetadata):
        with b.after(view):
            restored = b.insert(arith.SubI(view.offset, shift))
        view.offset.replace_uses(restored.result, lambda user: user is not restored)
    for user in list(value.users):
        if not isinstance(user, memref.AssumeAlignment):
            user.attributes.pop("alignment", None)  # it held for the host's address
        passes_on = Terminator in user.traits or isinstance(user, func.Call | memref.View | arith.Select)
        if isinstance(user, (*_VIEWS, memref.ExtractStridedMetadata)):
            _shift(user, shift)
        elif value.type is not old and (passes_on or any(result.type is old for result in user.results)):
            advice = "give its type a dynamic offset"
            raise user.error(f"passes on a kernel argument of type {old} that starts inside another buffer; {advice}")
