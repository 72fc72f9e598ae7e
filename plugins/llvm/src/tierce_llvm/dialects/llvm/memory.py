"""Addresses, stack allocation, loads, stores and atomics."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import Self

from tierce.dialect import (
    Directive,
    I32Array,
    Parser,
    Printer,
    Pure,
    SignlessInteger,
    String,
    Variable,
    any_of,
    attribute,
    flag,
    integer_enum,
    operand,
    optional_attribute,
    result,
    type_attribute,
    variadic_operand,
)
from tierce.interfaces import Effect, Effects
from tierce.ir import FloatType, IntegerType, Operation, Type, TypeAttr, Value, VectorType, element_type, i1, i32, unit
from tierce_llvm.dialects.llvm.attributes import Alignment, NoWrap, Ordering
from tierce_llvm.dialects.llvm.base import dialect
from tierce_llvm.dialects.llvm.layout import bits_of
from tierce_llvm.dialects.llvm.types import (
    AnyPointer,
    AnyValue,
    ArrayType,
    Integers,
    Pointers,
    PointerType,
    StructType,
    ptr,
)

DYNAMIC_INDEX = -(2**31)
"""In a GEP's constant indices, stands for its next operand."""
_LARGEST_CONSTANT_INDEX = 2**28  # upstream packs them into 29 bits

ElementType = type_attribute(Type).where("that LLVM has values of", AnyValue.__getitem__)
_SCOPE = "(`syncscope` `(` $syncscope^ `)`)?"
_ATOMIC = f"(`atomic` {_SCOPE} $ordering^)?"
_GROUP = "(`invariant_group` $invariant_group^)?"


@dialect.op()
class Alloca(Operation):
    """Room on the stack for some elements, until the function returns."""

    array_size = operand(SignlessInteger)
    elem_type, alignment, inalloca = attribute(ElementType), optional_attribute(Alignment), flag()
    result = result(AnyPointer)

    def infer_result_types(self) -> Sequence[Type] | None:
        return None if self.results else [ptr]

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        inalloca, size = parser.accept("inalloca"), parser.operand()
        parser.times()
        attributes = parser.closing(parser.attribute_dict({"elem_type": TypeAttr(parser.type())}), ":")
        signature = parser.function_type()
        op = cls.create(parser.resolve([size], signature.inputs), signature.results, attributes)
        if inalloca:
            attributes["inalloca"] = unit
        if Alignment.wrap(0) is attributes.get("alignment"):
            op.alignment = None
        return op

    def print(self, printer: Printer) -> None:
        printer.write(f"{' inalloca' * self.inalloca} {printer.name(self.array_size)} x {printer.show(self.elem_type)}")
        printer.write(printer.attribute_dict(self, ["elem_type", "inalloca"]))
        printer.write(f" : {printer.functional_type(self.operands, self.results)}")


def _split(indices: Iterable[int | Value]) -> tuple[list[Value], list[int]]:
    listed = list(indices)
    return [i for i in listed if not isinstance(i, int)], [i if isinstance(i, int) else DYNAMIC_INDEX for i in listed]


def _merge(dynamic: Iterable[Value], constant: Iterable[int]) -> list[int | Value]:
    values = iter(dynamic)
    return [next(values) if number == DYNAMIC_INDEX else number for number in constant]


def _parse_indices(parser: Parser) -> tuple[list[Value], list[int]]:
    def index() -> int | Value:
        return parser.operand() if parser.token.startswith("%") else parser.integer_of(i32)

    return _split([] if parser.token == "]" else parser.comma_list(index))


def _print_indices(printer: Printer, dynamic: Sequence[Value], constant: Sequence[int]) -> None:
    printer.write(", ".join(str(i) if isinstance(i, int) else printer.name(i) for i in _merge(dynamic, constant)))


@dialect.op(
    "getelementptr",
    traits=[Pure],
    format="""($no_wrap_flags^)? $base `[` custom<Indices>($dynamic_indices, $raw_constant_indices) `]` attr-dict
        `:` functional-type(operands, results) `,` $elem_type""",
    directives=[Directive("Indices", _parse_indices, _print_indices)],
)
class GEP(Operation):
    """The address of an element of an array at `base`, or of a member nested in that element."""

    base, dynamic_indices = operand(Pointers), variadic_operand(Integers)
    raw_constant_indices, elem_type = attribute(I32Array, key="rawConstantIndices"), attribute(ElementType)
    no_wrap_flags = attribute(NoWrap, default=frozenset(), key="noWrapFlags")
    result = result(Pointers)

    @classmethod
    def build(cls, base: Value, indices: Iterable[int | Value], element: Type, *, inbounds: bool = False) -> Self:
        """Integers among the indices must be ones that `holds` accepts."""
        dynamic, constant = _split(indices)
        lanes = next((value.type for value in dynamic if isinstance(value.type, VectorType)), None)
        type = lanes.with_element(element_type(base.type)) if lanes else base.type
        return cls(base, dynamic, constant, element, {"inbounds"} if inbounds else None, type)

    @staticmethod
    def holds(index: int) -> bool:
        """Whether an index can be kept in the op, without an operand."""
        return -_LARGEST_CONSTANT_INDEX <= index < _LARGEST_CONSTANT_INDEX

    @property
    def indices(self) -> list[int | Value]:
        return _merge(self.dynamic_indices, self.raw_constant_indices)

    def verify(self) -> None:
        if self.raw_constant_indices.count(DYNAMIC_INDEX) != len(self.dynamic_indices):
            raise self.error("expected as many dynamic indices as specified in 'rawConstantIndices'")
        type = self.elem_type
        for number, index in enumerate(self.indices[1:], 1):
            if isinstance(type, ArrayType | VectorType):
                type = type.element
            elif not isinstance(type, StructType):
                raise self.error(f"type {type} cannot be indexed (index #{number})")
            elif not isinstance(index, int):
                raise self.error(f"expected index {number} indexing a struct to be constant")
            elif not 0 <= index < len(type.elements):
                raise self.error(f"index {number} indexing a struct is out of bounds")
            else:
                type = type.elements[index]


def _is_atomic_type(type: Type) -> bool:
    bits = bits_of(type)
    return isinstance(type, IntegerType | FloatType | PointerType) and bits >= 8 and not bits & (bits - 1)


def _verify_access(op: Load | Store, type: Type, forbidden: str) -> None:
    if op.ordering == "not_atomic":
        if op.syncscope is not None:
            raise op.error("expected syncscope to be null for non-atomic access")
    elif not _is_atomic_type(type):
        raise op.error(f"unsupported type {type} for atomic access")
    elif op.ordering in (forbidden, "acq_rel"):
        raise op.error(f"unsupported ordering '{op.ordering}'")
    elif op.alignment is None:
        raise op.error("expected alignment for atomic access")


def _verify_read_modify_write(op: Operation, *orderings: str) -> None:
    if {"not_atomic", "unordered"}.intersection(orderings):
        raise op.error("expected at least 'monotonic' ordering")


@dialect.op(
    format=f"""(`volatile` $volatile^)? $addr {_ATOMIC} (`invariant` $invariant^)? {_GROUP} attr-dict
        `:` type($addr) `->` type($result)"""
)
class Load(Operation):
    """Reads a value from memory."""

    addr = operand(AnyPointer)
    alignment, volatile, nontemporal = optional_attribute(Alignment), flag(key="volatile_"), flag()
    invariant, invariant_group = flag(), flag(key="invariantGroup")
    ordering, syncscope = attribute(Ordering, default="not_atomic"), optional_attribute(String)
    result = result(AnyValue)

    def verify(self) -> None:
        _verify_access(self, self.result.type, "release")


@dialect.op(
    format=f"(`volatile` $volatile^)? $value `,` $addr {_ATOMIC} {_GROUP} attr-dict `:` type($value) `,` type($addr)"
)
class Store(Operation):
    """Writes a value to memory."""

    value, addr = operand(AnyValue), operand(AnyPointer)
    alignment, volatile, nontemporal = optional_attribute(Alignment), flag(key="volatile_"), flag()
    invariant_group = flag(key="invariantGroup")
    ordering, syncscope = attribute(Ordering, default="not_atomic"), optional_attribute(String)

    def verify(self) -> None:
        _verify_access(self, self.value.type, "acquire")


@Effects.register(Load, Store)
def _access_effects(op: Load | Store) -> list[Effect]:
    if op.volatile or op.ordering not in ("not_atomic", "unordered"):
        return [Effect("read"), Effect("write")]
    return [Effect("read" if isinstance(op, Load) else "write", op.addr)]


Effects.register(Alloca)(lambda op: [Effect("allocate", op.result)])

_T, _Word = Variable(AnyValue), Variable(any_of(SignlessInteger, AnyPointer))
_UPDATES = (
    "xchg add sub _and nand _or _xor max min umax umin fadd fsub fmax fmin uinc_wrap udec_wrap usub_cond usub_sat "
    "fmaximum fminimum"
)


@dialect.op(
    "atomicrmw",
    format=f"(`volatile` $volatile^)? $bin_op $ptr `,` $val {_SCOPE} $ordering attr-dict `:` type($ptr) `,` type($val)",
)
class AtomicRMW(Operation):
    """Combines a value with memory in one indivisible step, and gives what was there."""

    ptr, val = operand(AnyPointer), operand(_T)
    bin_op, ordering = attribute(integer_enum(_UPDATES.split())), attribute(Ordering)
    syncscope, alignment, volatile = optional_attribute(String), optional_attribute(Alignment), flag(key="volatile_")
    result = result(_T)

    def verify(self) -> None:
        type = self.val.type
        if self.bin_op.startswith("f"):
            if not isinstance(element_type(type), FloatType):
                raise self.error("expected LLVM IR floating point type")
        elif not _is_atomic_type(type) or not (self.bin_op == "xchg" or isinstance(type, IntegerType)):
            raise self.error(f"unexpected LLVM IR type {type} for '{self.bin_op}'")
        _verify_read_modify_write(self, self.ordering)


@dialect.op(
    "cmpxchg",
    format=f"""(`weak` $weak^)? (`volatile` $volatile^)? $ptr `,` $cmp `,` $val {_SCOPE} $success_ordering
        $failure_ordering attr-dict `:` type($ptr) `,` type($val)""",
)
class AtomicCmpXchg(Operation):
    """Stores `val` if memory holds `cmp`, and gives what was there and whether it did."""

    ptr, cmp, val = operand(AnyPointer), operand(_Word), operand(_Word)
    success_ordering, failure_ordering = attribute(Ordering), attribute(Ordering)
    syncscope, alignment = optional_attribute(String), optional_attribute(Alignment)
    weak, volatile = flag(), flag(key="volatile_")
    result = result(_Word.derive(lambda type: StructType((type, i1))))

    def verify(self) -> None:
        if not _is_atomic_type(self.val.type):
            raise self.error(f"unexpected LLVM IR type {self.val.type}")
        _verify_read_modify_write(self, self.success_ordering, self.failure_ordering)
        if self.failure_ordering in ("release", "acq_rel"):
            raise self.error("failure ordering cannot be 'release' or 'acq_rel'")


@dialect.op(format=f"{_SCOPE} $ordering attr-dict")
class Fence(Operation):
    """Orders the memory accesses before it against those after it."""

    ordering, syncscope = attribute(Ordering), optional_attribute(String)

    def verify(self) -> None:
        if self.ordering in ("not_atomic", "unordered", "monotonic"):
            raise self.error("can be given only acquire, release, acq_rel, and seq_cst orderings")
