"""The amdgpu dialect's accesses to memrefs through buffer descriptors, and its barriers."""

from __future__ import annotations

from collections.abc import Sequence

from tierce import ir
from tierce.dialect import (
    I32,
    AnyMemRef,
    Bool,
    Constraint,
    Dialect,
    Pure,
    StridedMemRef,
    Variable,
    any_of,
    attribute,
    flag,
    operand,
    optional_attribute,
    optional_operand,
    result,
    variadic_operand,
)
from tierce.interfaces import Effect, Effects
from tierce_gpu.dialects import gpu

dialect = Dialect("amdgpu")

SCHEDULING_CLASSES = (
    "non_mem_non_sideffect", "valu", "salu", "mfma_wmma", "all_vmem", "vmem_read", "vmem_write", "all_ds", "ds_read",
    "ds_write", "transcendental",
)  # fmt: skip
"""In the order of their bits in the mask of `rocdl.sched.barrier`."""
_Classes = dialect.flags("sched_barrier_opt", SCHEDULING_CLASSES, {"none": ()}, separator="|")

AddressSpace = dialect.enum("address_space", ["fat_raw_buffer", "buffer_rsrc", "fat_structured_buffer"])
FAT_RAW_BUFFER = AddressSpace.wrap("fat_raw_buffer")

_PLACE = "$memref `[` $indices `]` (`sgprOffset` $sgpr_offset^)? `:`"
_TYPES = "type($memref) (`,` type($indices)^)?"
_WRITE = f"attr-dict $value `->` {_PLACE} type($value) `->` {_TYPES}"
_HALF_PAIRS = [ir.VectorType((2,), half) for half in (ir.f16, ir.bf16)]
_Word = Constraint("i32", lambda type: type is ir.i32)
_T = Variable()


def is_global(type: ir.AnyMemRefType) -> bool:
    """Whether a memref's memory space is one that a buffer descriptor can point into."""
    space = type.memory_space
    return space is None or space is gpu.GLOBAL or (isinstance(space, ir.IntegerAttr) and space.value in (0, 1))


class BufferAccess(ir.Operation):
    """An access at `indices` plus both offsets, all in elements. Beyond the memref it reads 0 and writes nothing."""

    memref: ir.Value
    indices: Sequence[ir.Value]
    sgpr_offset: ir.Value | None
    value: ir.Value
    bounds_check = attribute(Bool, default=True, key="boundsCheck")
    index_offset = optional_attribute(I32, key="indexOffset")

    def verify(self) -> None:
        type = self.memref.type
        if ir.element_type(self.value.type) is not type.element:
            raise self.error("failed to verify that all of {value, memref} have same element type")
        if not is_global(type):
            raise self.error("must operate on a memref in global memory")
        if not isinstance(type, ir.MemRefType):
            raise self.error("cannot meaningfully address an unranked memref")
        if len(self.indices) != type.rank:
            raise self.error(f"expected {type.rank} indices to memref")


@dialect.op(format=f"attr-dict {_PLACE} {_TYPES} `->` type($value)")
class RawBufferLoad(BufferAccess):
    """Reads an element or a vector of them, or zeros beyond the memref."""

    memref, indices, sgpr_offset = operand(AnyMemRef), variadic_operand(_Word), optional_operand(ir.i32)
    value = result()


def _writer(name: str, summary: str, allowed: Constraint | ir.Type) -> type[BufferAccess]:
    fields = {"value": operand(allowed), "memref": operand(AnyMemRef), "indices": variadic_operand(_Word)}
    body = {"__doc__": summary, **fields, "sgpr_offset": optional_operand(ir.i32)}
    return dialect.op(name, format=_WRITE)(type(name.title().replace("_", ""), (BufferAccess,), body))


RawBufferStore = _writer("raw_buffer_store", "Writes an element or a vector of them, unless beyond the memref.", _T)
ATOMICS = {
    _writer(f"raw_buffer_atomic_{kind}", f"{summary} in one indivisible step, unless beyond the memref.", allowed): kind
    for kind, summary, allowed in (
        ("fadd", "Adds to an element", any_of(ir.f32, *_HALF_PAIRS)),
        ("fmax", "Keeps the greater float", any_of(ir.f32, ir.f64)),
        ("smax", "Keeps the greater signed integer", ir.i32),
        ("umin", "Keeps the lesser unsigned integer", ir.i32),
    )
}
"""The atomic updates, each with the end of its intrinsic's name."""


@dialect.op(format=f"attr-dict $src `,` $cmp `->` {_PLACE} type($value) `->` {_TYPES}")
class RawBufferAtomicCmpswap(BufferAccess):
    """Stores `src` if the element has the bits of `cmp`, and gives what it held."""

    src, cmp, memref, indices = operand(_T), operand(_T), operand(AnyMemRef), variadic_operand(_Word)
    sgpr_offset, value = optional_operand(ir.i32), result(_T)


@dialect.op(
    traits=[Pure],
    format="""$source oilist(`validBytes` `(` $valid_bytes `)` | `cacheSwizzleStride` `(` $cache_swizzle_stride `)`
        | `boundsCheck` `(` $bounds_check `)` | `resetOffset` $reset_offset)
        attr-dict `:` type($source) `to` type($result)""",
)
class FatRawBufferCast(ir.Operation):
    """The same memref, but accessed through a buffer descriptor. `resetOffset` moves its offset into that."""

    source, valid_bytes = operand(StridedMemRef), optional_operand(ir.i64)
    cache_swizzle_stride, result = optional_operand(ir.IntegerType(14)), result(StridedMemRef)
    bounds_check, reset_offset = attribute(Bool, default=True, key="boundsCheck"), flag(key="resetOffset")

    def verify(self) -> None:
        source, found = self.source.type, self.result.type
        layout = source.strided()
        wanted = source.shape, source.element, layout.strides, 0 if self.reset_offset else layout.offset
        if (found.shape, found.element, found.strided().strides, found.strided().offset) != wanted:
            raise self.error(f"expected a result type with the shape, elements and layout of {source}")
        if found.memory_space is not FAT_RAW_BUFFER:
            raise self.error(f"expected a result type in {FAT_RAW_BUFFER}")


@dialect.op("lds_barrier", format="attr-dict")
class LDSBarrier(ir.Operation):
    """Waits for the workgroup, and makes its writes to workgroup memory visible to it."""


@dialect.op(format="`allow` `=` $opts attr-dict")
class SchedBarrier(ir.Operation):
    """Lets the compiler move only instructions of some classes past it."""

    opts = attribute(_Classes)


Effects.register(RawBufferLoad)(lambda op: [Effect("read", op.memref)])
Effects.register(RawBufferStore)(lambda op: [Effect("write", op.memref)])
Effects.register(*ATOMICS, RawBufferAtomicCmpswap)(lambda op: [Effect("read", op.memref), Effect("write", op.memref)])
