"""The nodes of the IR: values, operations, blocks and regions."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import TYPE_CHECKING, Any, ClassVar, Generic, Self, TypeVar, overload

from tierce.diagnostics import Error, Location, Note
from tierce.ir.interning import Attribute, Type

if TYPE_CHECKING:
    from inspect import Signature

    from tierce.declare.dialect import Definition
    from tierce.declare.traits import Trait
    from tierce.text.parser import Parser
    from tierce.text.printer import Printer

_T_co = TypeVar("_T_co", bound=Type, covariant=True)
_Op = TypeVar("_Op", bound="Operation")
_ORDER_GAP = 1 << 20


class TypedValue(Generic[_T_co]):
    """An SSA value: result `index` of an op, or argument `index` of a block. Annotate one as `Value`."""

    __slots__ = ("index", "owner", "type", "users")

    def __init__(self, type: _T_co, owner: Operation | Block, index: int) -> None:
        self.type = type
        self.owner = owner
        self.index = index
        self.users: dict[Operation, None] = {}
        """The ops that use this value, each once, in the order they began to."""

    @property
    def block(self) -> Block | None:
        """The block in which the value is defined."""
        return self.owner if isinstance(self.owner, Block) else self.owner.parent

    def uses(self) -> list[tuple[Operation, int]]:
        """Each user with the position of the operand."""
        return [(op, i) for op in self.users for i, value in enumerate(op.operands) if value is self]

    def replace_uses(self, new: Value, where: Callable[[Operation], bool] | None = None) -> None:
        """Make every user, or those that `where` accepts, use `new` instead."""
        if new is self:
            return
        for op in list(self.users):
            if where is None or where(op):
                op.operands = tuple([new if value is self else value for value in op.operands])
                del self.users[op]
                new.users[op] = None

    def __repr__(self) -> str:
        source = f"argument {self.index}" if isinstance(self.owner, Block) else f"{self.owner.name}#{self.index}"
        return f"<Value {source} : {self.type}>"


if TYPE_CHECKING:
    # Which kind of type a value has follows from the verifier's rules, which type checkers cannot see.
    Value = TypedValue[Any]
else:
    Value = TypedValue


def types_of(values: Iterable[Value]) -> list[Type]:
    return [value.type for value in values]


ValueMap = dict[Any, Any]
"""From old values and blocks to their replacements."""


class _ConstructorSignature:
    """Lets `help`, notebooks and `inspect` show an op's own fields in place of `*fields`."""

    def __get__(self, op: object, cls: type[Operation]) -> Signature | None:
        is_generated = cls.__init__ is Operation.__init__ and hasattr(cls, "definition")
        return cls.definition.signature if is_generated else None


class Operation:
    """An op. Subclasses are declared with `Dialect.op`, which derives their constructor from their fields.

    `operands` changes only through `set_operands`, `set_operand` or a field, which keep `Value.users` true.
    """

    __slots__ = (
        "attributes", "location", "next", "operands", "order", "parent", "previous", "regions", "results", "successors",
    )  # fmt: skip

    name: ClassVar[str]
    traits: ClassVar[frozenset[Trait]] = frozenset()
    definition: ClassVar[Definition]
    default_dialect: ClassVar[str] = ""
    """The dialect whose prefix may be left out inside this op's regions."""

    operands: tuple[Value, ...]
    results: tuple[Value, ...]
    attributes: dict[str, Attribute]
    regions: tuple[Region, ...]
    successors: tuple[Block, ...]
    location: Location | None
    parent: Block | None
    previous: Operation | None
    next: Operation | None
    order: int

    __signature__ = _ConstructorSignature()

    def __init__(self, *fields: Any, **named: Any) -> None:
        """Build from the fields in order: operands, attributes, result types, successors, regions."""
        try:
            self.definition.initialize(self, *fields, **named)
        except (AttributeError, KeyError, TypeError):
            from tierce.declare.misuse import check_constructor_call

            check_constructor_call(self, fields, named)
            raise

    def populate(
        self,
        operands: Iterable[Value],
        result_types: Iterable[Type],
        attributes: dict[str, Attribute],
        regions: Sequence[Region] = (),
        successors: Sequence[Block] = (),
    ) -> None:
        """Fill in a new op. For constructors only."""
        self.operands = operands = tuple(operands)
        for value in operands:
            value.users[self] = None
        results: list[Value] = []
        for type in result_types:  # a comprehension would cost a call
            results.append(TypedValue(type, self, len(results)))
        self.results = tuple(results)
        self.attributes = attributes
        self.regions = tuple(regions)
        for region in regions:
            region.parent = self
        self.successors = tuple(successors)
        self.parent = self.previous = self.next = self.location = None

    @classmethod
    def create(
        cls,
        operands: Iterable[Value] = (),
        result_types: Iterable[Type] = (),
        attributes: dict[str, Attribute] | None = None,
        regions: Sequence[Region] = (),
        successors: Sequence[Block] = (),
    ) -> Self:
        """Build from flat lists, as the generic form spells an op. It keeps `attributes` without copying."""
        op = object.__new__(cls)
        op.populate(operands, result_types, {} if attributes is None else attributes, regions, successors)
        return op

    # What a declaration may override.

    def verify(self) -> None:
        """Raise `self.error(...)` if a rule is broken. Fields, traits and nested ops are already checked."""

    def infer_result_types(self) -> Sequence[Type] | None:
        """The result types that follow from the rest of the op, where its constraints do not give them."""
        return None

    def result_name(self) -> str | None:
        """What to call the results in text, in place of a number."""
        return None

    def argument_names(self, region: Region) -> Sequence[str]:
        """What to call the arguments of a region's entry block in text."""
        return ()

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        """Read the custom form, after the op's name."""
        op: Self = cls.definition.parse(parser)
        return op

    def print(self, printer: Printer) -> None:
        """Write the custom form, after the op's name."""
        self.definition.print(self, printer)

    # Looking around.

    @property
    def result(self) -> Value:
        """The only result."""
        (result,) = self.results
        return result

    @property
    def parent_op(self) -> Operation | None:
        return self.parent.parent_op if self.parent else None

    def ancestors(self) -> Iterator[Operation]:
        """The enclosing ops, innermost first."""
        op = self.parent_op
        while op:
            yield op
            op = op.parent_op

    def enclosing(self, kind: type[_Op]) -> _Op | None:
        return next((op for op in self.ancestors() if isinstance(op, kind)), None)

    def ancestor_in(self, block: Block | None) -> Operation | None:
        """This op or the one enclosing it that sits directly in `block`."""
        op: Operation | None = self
        while op and op.parent is not block:
            op = op.parent_op
        return op

    def contains(self, other: Operation) -> bool:
        """Whether `other` is this op or lies inside it."""
        return other is self or self in other.ancestors()

    def defines(self, value: Value) -> bool:
        """Whether `value` is defined inside this op's regions."""
        holder = value.block.parent_op if value.block else None
        return holder is not None and self.contains(holder)

    def is_before(self, other: Operation) -> bool:
        """Whether this op comes before another of the same block."""
        assert self.parent is not None
        if not self.parent.ordered:
            self.parent.renumber()
        return self.order < other.order

    @overload
    def walk(self, *, post_order: bool = False) -> list[Operation]: ...
    @overload
    def walk(self, kind: type[_Op], *, post_order: bool = False) -> list[_Op]: ...
    def walk(self, kind: type[Operation] | None = None, *, post_order: bool = False) -> Sequence[Operation]:
        """This op and all inside it. The list is a snapshot: an op erased since has no `parent`."""
        found: list[Operation] = []
        _collect(self, found, post_order)
        return found if kind is None else [op for op in found if isinstance(op, kind)]

    def captures(self) -> list[Value]:
        """The values from outside that this op's regions use."""
        inner = self.walk()
        blocks = {block for op in inner for region in op.regions for block in region.blocks}
        return list({value: None for op in inner[1:] for value in op.operands if value.block not in blocks})

    def error(self, message: str, notes: Sequence[Note] = ()) -> Error:
        """An error about this op, to raise."""
        location = self.location or next((op.location for op in self.ancestors() if op.location), None)
        return Error(f"'{self.name}' op {message}", location, notes)

    # Changing.

    def set_operands(self, operands: Iterable[Value]) -> None:
        old, self.operands = self.operands, tuple(operands)
        for value in set(old).difference(self.operands):
            del value.users[self]
        for value in self.operands:
            value.users[self] = None

    def set_operand(self, position: int, value: Value) -> None:
        self.set_operands((*self.operands[:position], value, *self.operands[position + 1 :]))

    def remap_operands(self, mapping: ValueMap) -> None:
        if not mapping.keys().isdisjoint(self.operands):
            self.set_operands([mapping.get(value, value) for value in self.operands])

    def detach(self) -> None:
        """Take the op out of its block, keeping its uses."""
        block = self.parent
        if block is None:
            return
        if self.previous:
            self.previous.next = self.next
        else:
            block.first = self.next
        if self.next:
            self.next.previous = self.previous
        else:
            block.last = self.previous
        self.parent = self.previous = self.next = None

    def erase(self) -> None:
        """Remove the op and all inside it. Its results should have no users left."""
        self.detach()
        for op in self.walk() if self.regions else (self,):
            for value in op.operands:
                value.users.pop(op, None)
            op.parent = None

    def move_before(self, other: Operation) -> None:
        assert other.parent is not None
        self.detach()
        other.parent.insert(self, other)

    def move_after(self, other: Operation) -> None:
        assert other.parent is not None
        self.detach()
        other.parent.insert(self, other.next)

    def clone(self, mapping: ValueMap | None = None) -> Self:
        """A deep copy whose operands go through `mapping`, which gains all that the copy defines."""
        mapping = {} if mapping is None else mapping
        get = mapping.get
        copy = self.create(
            [get(value, value) for value in self.operands],
            [result.type for result in self.results],
            dict(self.attributes),
            [region.clone(mapping) for region in self.regions],
            [get(block, block) for block in self.successors],
        )
        copy.location = self.location
        mapping.update(zip(self.results, copy.results, strict=True))
        return copy

    def __str__(self) -> str:
        from tierce.text.printer import to_text

        return to_text(self)

    def __repr__(self) -> str:
        return f"<{self.name}>"

    def _repr_html_(self) -> str:
        """What notebooks show."""
        from tierce.text.highlight import for_notebook

        return for_notebook(self)


def _collect(op: Operation, found: list[Operation], post_order: bool) -> None:
    if not post_order:
        found.append(op)
    for region in op.regions:
        for block in region.blocks:
            inner = block.first
            while inner:
                if inner.regions:
                    _collect(inner, found, post_order)
                else:
                    found.append(inner)
                inner = inner.next
    if post_order:
        found.append(op)


class Block:
    """A list of ops, with arguments."""

    __slots__ = ("arguments", "first", "last", "ordered", "parent")

    def __init__(self, argument_types: Iterable[Type] = ()) -> None:
        self.arguments: list[Value] = [TypedValue(type, self, i) for i, type in enumerate(argument_types)]
        self.first: Operation | None = None
        self.last: Operation | None = None
        self.parent: Region | None = None
        self.ordered = False

    @property
    def ops(self) -> list[Operation]:
        """A snapshot of the ops."""
        found, op = [], self.first
        while op:
            found.append(op)
            op = op.next
        return found

    @property
    def terminator(self) -> Operation:
        assert self.last is not None
        return self.last

    @property
    def parent_op(self) -> Operation | None:
        return self.parent.parent if self.parent else None

    def add_argument(self, type: Type, position: int | None = None) -> Value:
        """By default at the end."""
        self.arguments.append(added := TypedValue(type, self, len(self.arguments)))
        if position is not None:
            self.set_arguments([*self.arguments[:position], added, *self.arguments[position:-1]])
        return added

    def set_arguments(self, arguments: Iterable[Value]) -> None:
        """Reorder, drop or adopt arguments."""
        self.arguments = list(arguments)
        for i, argument in enumerate(self.arguments):
            argument.owner, argument.index = self, i

    def insert(self, op: Operation, before: Operation | None = None) -> None:
        """Put a detached op before another, or at the end."""
        previous = before.previous if before else self.last
        op.parent, op.previous, op.next = self, previous, before
        if previous:
            previous.next = op
        else:
            self.first = op
        if before:
            before.previous = op
        else:
            self.last = op
        if self.ordered:
            low = previous.order if previous else 0
            op.order = (low + before.order) // 2 if before else low + _ORDER_GAP
            self.ordered = op.order > low

    def renumber(self) -> None:
        for position, op in enumerate(self.ops, 1):
            op.order = position * _ORDER_GAP
        self.ordered = True

    def split(self, before: Operation | None) -> Block:
        """Move `before` and all after it to a new block that follows this one."""
        assert self.parent is not None
        rest = Block()
        self.parent.insert(rest, after=self)
        while before:
            op, before = before, before.next
            op.detach()
            rest.insert(op)
        return rest

    def erase(self) -> None:
        for op in self.ops:
            op.erase()
        if self.parent:
            self.parent.blocks.remove(self)
            self.parent = None


class Region:
    """A list of blocks, of which the first is entered."""

    __slots__ = ("blocks", "parent")

    def __init__(self, *blocks: Block) -> None:
        self.blocks = list(blocks)
        self.parent: Operation | None = None
        for block in blocks:
            block.parent = self

    @property
    def block(self) -> Block:
        """The entry block."""
        return self.blocks[0]

    def insert(self, block: Block, after: Block | None = None) -> Block:
        """Put a detached block after another, or at the end."""
        block.parent = self
        at_end = after is None or after is self.blocks[-1]
        self.blocks.insert(len(self.blocks) if at_end or after is None else self.blocks.index(after) + 1, block)
        return block

    def take(self) -> Region:
        """A new region with this one's blocks, which leaves this one empty."""
        blocks, self.blocks = self.blocks, []
        return Region(*blocks)

    def clone(self, mapping: ValueMap | None = None) -> Region:
        mapping = {} if mapping is None else mapping
        copy = Region(*[Block([argument.type for argument in block.arguments]) for block in self.blocks])
        pairs = list(zip(self.blocks, copy.blocks, strict=True))
        for old, new in pairs:
            mapping[old] = new
            mapping.update(zip(old.arguments, new.arguments, strict=True))
        for old, new in pairs:
            for op in old.ops:
                new.insert(op.clone(mapping))
        if len(pairs) > 1:  # a use may come before its definition in the order of the blocks
            for inner in (inner for block in copy.blocks for op in block.ops for inner in op.walk()):
                inner.remap_operands(mapping)
        return copy
