"""Thunks: functions of an array of words, through which the runtime calls a program's own, whatever their types."""

from collections.abc import Sequence
from functools import cache
from typing import NamedTuple

from tierce import Error, ir
from tierce.backend import COLD, PREPARE, EntryPoint
from tierce.builtin import Module
from tierce.ir.symbols import symbols_of
from tierce.rewrite import Builder
from tierce_cpu import marks
from tierce_cpu.calls.signature import field_count, item_dtype, place
from tierce_cpu.jit.words import WordBuilder, leaves_of
from tierce_cpu.lower.functions import declare
from tierce_cpu.lower.renaming import renamed
from tierce_llvm.dialects import llvm


class _Source(NamedTuple):
    """Where an argument, or one field of it, is read from."""

    words: ir.Value
    start: int
    type: ir.Type
    """The argument's type before lowering."""


def add_thunks(module: Module, entry: EntryPoint) -> llvm.Func | None:
    """Add those of `marks.THUNKS` that the program needs, and give its prepare function if it has one."""
    symbols = symbols_of(module)

    def find(name: str) -> llvm.Func:
        function = symbols.get(renamed(name)) or symbols.get(name)
        if not isinstance(function, llvm.Func) or function.is_declaration:
            raise Error(f"the lowered program does not define @{name}", entry.location)
        return function

    for name in symbols.keys() & {*marks.THUNKS, marks.BOUND}:
        raise symbols[name].error(f"takes the name @{name}, which belongs to the CPU runtime")
    function, constants = find(entry.name), sorted(entry.constants)
    _check_signature(entry)
    block = module.regions[0].block
    Builder(block, None, entry.location).insert(llvm.Global.build(marks.BOUND, ir.i64, linkage="external"))
    named = function.attributes.get(PREPARE)
    prepare = find(named.root) if isinstance(named, ir.SymbolRefAttr) else None
    _add_entry_thunk(function, entry.signature, constants, prepare)
    if prepare:
        _add_prepare_thunk(prepare, [entry.signature.inputs[position] for position in constants])
    _add_sequence_thunk([find(name) for name in _take_listed(block, llvm.GlobalCtors)], marks.START)
    _add_sequence_thunk([find(name) for name in reversed(_take_listed(block, llvm.GlobalDtors))], marks.FINISH)
    return prepare


def prepared_words(prepare: llvm.Func) -> list[ir.Type]:
    return [leaf for type in prepare.type.results for _, leaf in leaves_of(type)]


def _check_signature(entry: EntryPoint) -> None:
    try:
        for type in (*entry.signature.inputs, *entry.signature.results):
            item_dtype(type)
    except Error as error:
        raise Error(f"@{entry.name} cannot be called from Python: {error.message}", entry.location) from None


def _take_listed(block: ir.Block, kind: type[llvm.GlobalCtors | llvm.GlobalDtors]) -> list[str]:
    """Erase the lists of constructors or destructors, and give their functions in order of priority."""
    lists = [op for op in block.ops if isinstance(op, kind)]
    pairs = sorted((pair for op in lists for pair in zip(op.priorities, op.functions)), key=lambda pair: pair[0])
    for op in lists:
        op.erase()
    return [name for _, name in pairs]


def _start(function: llvm.Func, name: str) -> tuple[WordBuilder, ir.Value]:
    thunk = llvm.Func.build(name, [llvm.ptr, ir.i64, ir.i64])
    Builder(function.parent, None, function.location).insert(thunk)
    return WordBuilder(thunk.body.block, None, function.location), thunk.arguments[0]


def _stored_row(row: ir.Type, type: ir.VectorType) -> ir.Type:
    """A vector's last dimension as numpy holds it."""
    element = type.element
    wide = ir.IntegerType(8 * item_dtype(type).itemsize) if isinstance(element, ir.IntegerType) else None
    return ir.with_element(row, wide or ir.element_type(row))


def _row_address(b: WordBuilder, data: ir.Value, row: ir.Type, number: int) -> ir.Value:
    assert isinstance(row, ir.VectorType)
    return b(llvm.GEP.build(data, [number * row.size], row.element))


def _read_vector(b: WordBuilder, words: ir.Value, start: int, type: ir.VectorType, lowered: ir.Type) -> ir.Value:
    data, vector = b.read(words, start + 1, llvm.ptr), b(llvm.Poison(lowered))
    for number, (position, row) in enumerate(leaves_of(lowered)):
        stored = _stored_row(row, type)
        value = b.resize(b(llvm.Load(_row_address(b, data, stored, number), 1, result=stored)), row)
        vector = b(llvm.InsertValue(vector, value, position)) if position else value
    return vector


def _write_vector(b: WordBuilder, words: ir.Value, start: int, type: ir.VectorType, vector: ir.Value) -> None:
    allocate = llvm.Func.build("tierce_allocate", [ir.i64, ir.i64], llvm.ptr, declaration=True)
    data = b(llvm.Call.build(allocate, [b.number(type.size * item_dtype(type).itemsize), b.number(0)]))
    assert isinstance(data.owner, ir.Operation)
    declare(data.owner, [allocate])
    for number, row in enumerate(b.leaves(vector)):
        stored = _stored_row(row.type, type)
        b.insert(llvm.Store(b.resize(row, stored), _row_address(b, data, stored, number), 1))
    numbers = (0, *type.shape, *ir.row_major_strides(type.shape))
    for position, field in enumerate([data, data, *map(b.number, numbers)], start):
        b.write(words, position, field)


def _fields(function: llvm.Func, sources: Sequence[_Source]) -> list[_Source]:
    """The word of each parameter of the lowered function."""
    fields = [_Source(words, start + i, type) for words, start, type in sources for i in range(field_count(type))]
    if len(fields) != len(function.type.inputs) or function.type.variadic:
        raise Error(f"@{function.sym_name} cannot be called from Python with this signature", function.location)
    return fields


def _read_field(b: WordBuilder, field: _Source, lowered: ir.Type) -> ir.Value:
    if isinstance(field.type, ir.VectorType):
        return _read_vector(b, field.words, field.start, field.type, lowered)
    return b.read(field.words, field.start, lowered)


def _call(b: WordBuilder, function: llvm.Func, sources: Sequence[_Source]) -> ir.Operation:
    """What the function does not use, which is most of a static buffer's descriptor, is not read."""
    zero = cache(lambda type: b(llvm.Zero(type)))
    arguments = [
        _read_field(b, field, argument.type) if argument.users else zero(argument.type)
        for field, argument in zip(_fields(function, sources), function.arguments)
    ]
    return b.insert(llvm.Call.build(function, arguments))


def _add_entry_thunk(
    function: llvm.Func, signature: ir.FunctionType, constants: Sequence[int], prepare: llvm.Func | None
) -> None:
    """The words hold the arguments that are not constants, and then room for the results."""
    b, words = _start(function, marks.ENTER)
    bound, inputs = b(llvm.AddressOf(marks.BOUND)), signature.inputs
    free = [position for position in range(len(inputs)) if position not in constants]
    starts = place([*(inputs[position] for position in free), *signature.results])
    sources = {position: _Source(words, start, inputs[position]) for position, start in zip(free, starts)}
    if prepare is None:
        places = zip(constants, place([inputs[position] for position in constants]))
        sources |= {position: _Source(bound, start, inputs[position]) for position, start in places}
    prepared = [_Source(bound, i, type) for i, type in enumerate(prepared_words(prepare) if prepare else ())]
    returned = _call(b, function, [sources[position] for position in sorted(sources)] + prepared)
    for i, (start, type) in enumerate(zip(starts[len(free) :], signature.results)):
        value = b(llvm.ExtractValue(returned.result, [i])) if len(signature.results) > 1 else returned.result
        if isinstance(type, ir.VectorType):
            _write_vector(b, words, start, type, value)
        else:
            b.write(words, start, value, signed=item_dtype(type).kind == "i")
    b.insert(llvm.Return(None))


def _add_prepare_thunk(prepare: llvm.Func, constants: Sequence[ir.Type]) -> None:
    """The words hold the constants, and each field of the results goes to one of the bound words.

    The thunk has a copy of the function's body. A call would pass thousands of fields, and return as many.
    """
    b, words = _start(prepare, marks.PREPARE)
    thunk = b.block.parent_op if b.block else None
    assert isinstance(thunk, llvm.Func)
    thunk.attributes |= {key: value for key, value in prepare.attributes.items() if key == COLD}
    first, *others = prepare.body.clone().blocks
    sources = [_Source(words, start, type) for start, type in zip(place(constants), constants)]
    for argument, field in zip(first.arguments, _fields(prepare, sources)):
        if argument.users:
            argument.replace_uses(_read_field(b, field, argument.type))
    for op in first.ops:
        op.detach()
        b.insert(op)
    for block in others:
        thunk.body.insert(block)
    for returning in thunk.walk(llvm.Return):
        with b.at(returning.parent, returning):
            bound = b(llvm.AddressOf(marks.BOUND))
            for position, leaf in enumerate(leaf for result in returning.operands for leaf in b.leaves(result)):
                b.write(bound, position, leaf)
            b.insert(llvm.Return(None))
        returning.erase()
    for op in reversed(thunk.walk(llvm.InsertValue)):
        if not op.result.users:
            op.erase()


def _add_sequence_thunk(functions: Sequence[llvm.Func], name: str) -> None:
    if not functions:
        return
    b, _ = _start(functions[0], name)
    for function in functions:
        _call(b, function, [])
    b.insert(llvm.Return(None))
