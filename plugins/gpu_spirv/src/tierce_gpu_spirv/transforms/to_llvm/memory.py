"""The rules for constants, variables, addresses, accesses and atomics."""

from __future__ import annotations

from typing import Any

from tierce import ir
from tierce.diagnostics import Error
from tierce.ir.symbols import fresh_name
from tierce.rewrite import Builder
from tierce_gpu.llvm_targets.conversion import WORKGROUP
from tierce_gpu_spirv.dialects import spirv
from tierce_gpu_spirv.dialects.spirv.types import length, part
from tierce_gpu_spirv.transforms.to_llvm.built_ins import read_built_in
from tierce_gpu_spirv.transforms.to_llvm.converter import Converter, rule
from tierce_gpu_spirv.transforms.to_llvm.types import convert_type, extent_of, offset_of, stride_of
from tierce_llvm.dialects import llvm
from tierce_llvm.transforms.expressions import Code, known


def _scalars(value: Any) -> list[Any]:
    if isinstance(value, ir.ArrayAttr):
        return [each for member in value.values for each in _scalars(member)]
    found = value.scalars() if isinstance(value, ir.DenseElementsAttr) else [value]
    return [ir.IntegerAttr.of(x.value, convert_type(x.type)) if isinstance(x, ir.IntegerAttr) else x for x in found]


def _literal(c: Converter, value: Any, type: Any) -> ir.Value:
    scalars = iter(_scalars(value))

    def build(type: Any) -> ir.Value:
        if isinstance(type, ir.VectorType):
            return c.put(llvm.Constant(ir.DenseElementsAttr.of(type, [next(scalars) for _ in range(type.size)]), type))
        if isinstance(type, llvm.ArrayType | llvm.StructType):
            members = type.elements if isinstance(type, llvm.StructType) else [type.element] * type.size
            return c.aggregate(type, map(build, members))
        return c.put(llvm.Constant(next(scalars), type))

    return build(convert_type(type))


def _default(c: Converter, name: str) -> ir.Attribute:
    symbol = c.sources[name]
    if isinstance(symbol, spirv.SpecConstant):
        return symbol.default_value
    if not isinstance(symbol, spirv.SpecConstantComposite):
        raise Error(f"starts as @{name}, which is no constant")
    return ir.ArrayAttr(tuple(_default(c, each) for each in symbol.constituents))


def _is_only_read(pointer: ir.Value) -> bool:
    chains = (spirv.AccessChain, spirv.PtrAccessChain, spirv.InBoundsPtrAccessChain)
    return all(isinstance(u, spirv.Load) or (isinstance(u, chains) and _is_only_read(u.result)) for u in pointer.users)


def _is_table(op: Any) -> bool:
    """Whether an op is a variable that only ever holds a constant array."""
    source = op.initializer.owner if isinstance(op, spirv.Variable) and op.initializer else None
    is_row = isinstance(source, spirv.Constant) and isinstance(source.result.type, spirv.ArrayType)
    return is_row and _is_packed(op.result.type.pointee) and _is_only_read(op.result)


def _is_packed(type: Any) -> bool:
    """Whether it is a number, or arrays of one kind of number without gaps."""
    if isinstance(type, spirv.ArrayType):
        return stride_of(type) == extent_of(type.element) and _is_packed(type.element)
    return isinstance(type, ir.IntegerType | ir.FloatType)


@rule("Constant")
def _constant(c: Converter, op: spirv.Constant) -> ir.Value:
    if op.result.users and all(map(_is_table, op.result.users)):
        return c.zero(ir.i1)  # each variable becomes a global, and never asks for this
    return _literal(c, op.value, op.result.type)


rule("mlir.referenceof")(lambda c, op: _literal(c, _default(c, op.symbol), op.result.type))


@rule("SpecConstantOperation")
def _wrapped(c: Converter, op: spirv.SpecConstantOperation) -> Any:
    c.emit(inner := op.body.block.ops[0])
    return c[inner.result]


def _storage(type: Any) -> Any:
    converted = convert_type(type)
    return converted if llvm.size_of(converted) == extent_of(type) else llvm.ArrayType(extent_of(type), ir.i8)


def _define_global(c: Converter, name: str, type: Any, value: ir.Attribute | None, linkage: str) -> llvm.Global:
    if value is not None:
        if not _is_packed(type):
            raise Error(f"starts with a value of type '{type}', but only arrays of numbers without gaps may")
        scalars = _scalars(value)
        table = ir.DenseElementsAttr.of(ir.TensorType((len(scalars),), scalars[0].type), scalars)
        type, value = spirv.ArrayType(len(scalars), scalars[0].type), table
    variable = llvm.Global.build(name, _storage(type), value, linkage=linkage, alignment=16)
    return Builder(c.symbols, c.symbols.first, c.b.location).insert(variable)


@rule("GlobalVariable")
def _global(c: Converter, op: spirv.GlobalVariable) -> None:
    """A buffer is left for whoever links the module to bind."""
    if not op.built_in:
        is_own = op.initializer or op.type.storage_class in ("Workgroup", "Private")
        value = _default(c, op.initializer) if op.initializer else None
        variable = _define_global(c, op.sym_name, op.type.pointee, value, "private" if is_own else "external")
        if op.type.storage_class == "Workgroup":
            variable.addr_space = WORKGROUP


def _allocate(c: Converter, type: Any) -> ir.Value:
    code = Code(Builder(c.entry, c.entry.first, c.b.location))
    return code.put(llvm.Alloca(code.constant(1, ir.i32), _storage(type)))


@rule("mlir.addressof")
def _address(c: Converter, op: Any) -> ir.Value:
    variable = c.sources[op.symbol]
    if variable.built_in:
        pointer = _allocate(c, variable.type.pointee)
        c.store(read_built_in(c, variable.built_in, convert_type(variable.type.pointee)), pointer)
        return pointer
    if variable.type.storage_class != "Workgroup":
        return c.put(llvm.AddressOf(op.symbol))
    return c.make(llvm.AddrSpaceCast, [c.put(llvm.AddressOf(op.symbol, llvm.PointerType(WORKGROUP)))], llvm.ptr)


@rule("Variable")
def _variable(c: Converter, op: Any, *initial: ir.Value) -> ir.Value:
    type = op.result.type.pointee
    if _is_table(op):
        name = fresh_name(c.target, "table")
        _define_global(c, name, type, op.initializer.owner.value, "private").constant = True
        return c.put(llvm.AddressOf(name))
    pointer = _allocate(c, type)
    for value in initial:
        _write(c, value, pointer, type)
    return pointer


def _step(c: Converter, pointer: ir.Value, type: Any, index: ir.Value) -> tuple[ir.Value, Any]:
    if isinstance(type, spirv.StructType):
        position = known(index) or 0
        return c.advance(pointer, offset_of(type, position)), part(type, position)
    is_tight = stride_of(type) == llvm.size_of(element := convert_type(type.element))
    return c.advance(pointer, index, element if is_tight else llvm.ArrayType(stride_of(type), ir.i8)), type.element


@rule("AccessChain PtrAccessChain InBoundsPtrAccessChain")
def _chain(c: Converter, op: Any, pointer: ir.Value, *indices: ir.Value) -> ir.Value:
    type = op.base.type.pointee
    type = type if isinstance(op, spirv.AccessChain) else spirv.RuntimeArrayType(type)
    for index in indices:
        pointer, type = _step(c, pointer, type, index)
    return pointer


def _parts(c: Converter, pointer: ir.Value, type: Any) -> list[tuple[ir.Value, Any]]:
    """Where the members of an array or a struct lie, if it is one."""
    if not isinstance(type, spirv.ArrayType | spirv.MatrixType | spirv.StructType):
        return []
    return [_step(c, pointer, type, c.constant(position)) for position in range(length(type) or 0)]


def _alignment(type: ir.Type) -> int:
    return llvm.size_of(ir.element_type(convert_type(type)))


def _read(c: Converter, pointer: ir.Value, type: Any, volatile: bool = False) -> ir.Value:
    if parts := _parts(c, pointer, type):
        return c.aggregate(convert_type(type), [_read(c, *each, volatile) for each in parts])
    return c.put(llvm.Load(pointer, _alignment(type), volatile, result=convert_type(type)))


def _write(c: Converter, value: ir.Value, pointer: ir.Value, type: Any, volatile: bool = False) -> None:
    for position, each in enumerate(parts := _parts(c, pointer, type)):
        _write(c, c.member(value, position), *each, volatile)
    if not parts:
        c.b.insert(llvm.Store(value, pointer, _alignment(type), volatile))


def _is_volatile(access: frozenset[str] | None) -> bool:
    return "Volatile" in (access or ())


rule("Load")(lambda c, op, pointer: _read(c, pointer, op.result.type, _is_volatile(op.memory_access)))
rule("Store")(lambda c, op, to, value: _write(c, value, to, op.value.type, _is_volatile(op.memory_access)))


@rule("CopyMemory")
def _copy(c: Converter, op: Any, target: ir.Value, source: ir.Value) -> None:
    """One access operand is that of both pointers."""
    type, access = op.source.type.pointee, op.memory_access
    source_access = access if op.source_memory_access is None else op.source_memory_access
    _write(c, _read(c, source, type, _is_volatile(source_access)), target, type, _is_volatile(access))


_UPDATES = {
    "AtomicAnd": "_and", "AtomicOr": "_or", "AtomicXor": "_xor", "AtomicIAdd": "add", "AtomicISub": "sub",
    "AtomicSMax": "max", "AtomicSMin": "min", "AtomicUMax": "umax", "AtomicUMin": "umin", "AtomicIIncrement": "add",
    "AtomicIDecrement": "sub", "AtomicExchange": "xchg", "EXT.AtomicFAdd": "fadd",
}  # fmt: skip


@rule(" ".join(_UPDATES))
def _update(c: Converter, op: Any, pointer: ir.Value, value: ir.Value | None = None) -> ir.Value:
    value = value or c.constant(1, convert_type(op.result.type))
    return c.put(llvm.AtomicRMW(pointer, value, _UPDATES[op.name.removeprefix("spirv.")], "seq_cst"))


@rule("AtomicCompareExchange AtomicCompareExchangeWeak")
def _swap(c: Converter, op: Any, pointer: ir.Value, value: ir.Value, expected: ir.Value) -> ir.Value:
    return c.member(c.put(llvm.AtomicCmpXchg(pointer, expected, value, "seq_cst", "seq_cst")), 0)
