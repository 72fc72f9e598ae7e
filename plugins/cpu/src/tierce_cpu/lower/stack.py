"""The pass `cpu-bound-stack`: after it, no function's stack grows with its loops or its arguments.

Small static allocas move to the start of their function, and all others to the heap. Recursive functions check
that there is stack left.
"""

from tierce.declare.functions import FunctionLike
from tierce.declare.traits import Loop, Terminator
from tierce.ir import (
    ComplexType,
    FloatType,
    IndexType,
    IntegerType,
    MemRefType,
    Operation,
    UnrankedMemRefType,
    Value,
    VectorType,
    bit_width,
    i8,
    i64,
)
from tierce.rewrite import Builder
from tierce_cpu.lower.functions import back_edges, call_graph, declare, definitions, reachable
from tierce_llvm.dialects import llvm
from tierce_std.dialects import cf, memref

_FRAME_BYTES = 1 << 20
_RECURSIVE_FRAME_BYTES = 32 << 10


def bound_stack(op: Operation) -> None:
    calls = call_graph(op)
    for function in definitions(op):
        recursive = function.sym_name in reachable(calls, calls[function.sym_name])
        room = _RECURSIVE_FRAME_BYTES if recursive else _FRAME_BYTES
        for alloca in function.walk(memref.Alloca):
            room -= _place(alloca, function, room)
        if recursive:
            _check_depth(function)


def _bytes_of(type: MemRefType) -> int | None:
    """An upper bound on a buffer's size."""
    element, lanes = type.element, 1
    if isinstance(element, VectorType):
        lanes, element = 1 << (element.size - 1).bit_length(), element.element
    if not type.is_static or type.layout:
        return None
    if isinstance(element, IntegerType | IndexType | FloatType | ComplexType):
        return type.size * lanes * max(1, (1 << (bit_width(element) - 1).bit_length()) // 8)
    return type.size * lanes * 8 * (3 + 2 * getattr(element, "rank", 0))


def _escapes(buffer: Value, scope: Operation | None) -> bool:
    """Whether a buffer may be used after the block that defines it, or the body of the loop `scope`, has ended."""
    pending, seen = [buffer], {buffer}
    while pending:
        value = pending.pop()
        for user in value.users:
            aliases = [*user.results, *(each for region in user.regions for each in region.block.arguments)]
            if Terminator in user.traits:
                parent = user.parent_op
                if user.successors or parent is None or parent is scope or isinstance(parent, FunctionLike):
                    return True
                aliases = [*parent.results, *(each for region in parent.regions for each in region.block.arguments)]
            elif (
                isinstance(user, memref.ExtractAlignedPointerAsIndex)
                or user.name.endswith("conversion_cast")
                or (isinstance(user, memref.Store) and user.value is value)
            ):
                return True
            fresh = {each for each in aliases if isinstance(each.type, MemRefType | UnrankedMemRefType)} - seen
            seen |= fresh
            pending += fresh
    return False


def _place(alloca: memref.Alloca, function: FunctionLike, room: int) -> int:
    """Move an alloca to where it belongs, and give the stack that it takes."""
    entry, block, size = function.body.block, alloca.parent, _bytes_of(alloca.result.type)
    assert block is not None and block.parent is not None
    loop = next((each for each in alloca.ancestors() if Loop in each.traits), None)
    if size is not None and size <= room:
        once = alloca.ancestor_in(entry) is not None and loop is None
        if once or not (loop or back_edges(function)) or not _escapes(alloca.result, loop):
            if entry.first and entry.first is not alloca:
                alloca.move_before(entry.first)
            return size
    b = Builder.ahead_of(alloca)
    buffer = b.insert(memref.Alloc.create(alloca.operands, [alloca.result.type], alloca.attributes)).result
    alloca.result.replace_uses(buffer)
    alloca.erase()
    # What cannot be freed here is freed when the call ends.
    if len(block.parent.blocks) == 1 and not _escapes(buffer, block.parent_op):
        with b.before(block.terminator):
            b.insert(memref.Dealloc(buffer))
    return 0


def _check_depth(function: FunctionLike) -> None:
    stack_left = llvm.Func.build("tierce_stack_left", [llvm.ptr], i64, declaration=True)
    declare(function, [stack_left])
    entry = function.body.block
    # The allocas stay first: past the check's branch, LLVM would not give them fixed places.
    b = Builder(entry, next(op for op in entry.ops if not isinstance(op, memref.Alloca)), function.location)
    one = b.insert(llvm.Constant.build(1, i64)).result
    # Letting an address escape also keeps LLVM from turning endless recursion into an endless loop.
    left = b.insert(llvm.Call.build(stack_left, [b.insert(llvm.Alloca(one, i8)).result])).result
    enough = b.insert(llvm.ICmp(left, one, "sge")).result
    b.insert(cf.Assert(enough, f"the stack is exhausted by recursive calls of @{function.sym_name}"))
