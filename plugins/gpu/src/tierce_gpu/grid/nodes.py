"""One invocation's work as scalar operations in structured control flow: the form that is vectorised."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from enum import IntEnum
from typing import Any, NamedTuple

from tierce import ir
from tierce.diagnostics import Location
from tierce_gpu.grid.primitives import FAILURE
from tierce_llvm.dialects import llvm
from tierce_llvm.dialects.llvm.arithmetic import IntegerPredicate

PHI, ARGUMENT, SHARED_MEMORY, PRIVATE_MEMORY = "phi", "argument", "shared_memory", "private_memory"
"""With the primitives' names, the kinds of node that are no op."""

_ELEMENTWISE = (llvm.IntegerBinary, llvm.FloatBinary, llvm.FNeg, llvm.ICmp, llvm.FCmp, llvm.Select, llvm.Freeze)
_NOT_ELEMENTWISE = ("mem", "powi", "ldexp", "trap", "debugtrap", "vp.", "matrix.", "vector.", "threadlocal", "frexp")
ARITHMETIC = frozenset(
    kind
    for kind in llvm.dialect.ops.values()
    if issubclass(kind, (*_ELEMENTWISE, llvm.Cast, llvm.GEP))
    or (issubclass(kind, llvm.Intrinsic) and not kind.intrinsic.removeprefix("llvm.").startswith(_NOT_ELEMENTWISE))
)
"""The ops that only compute, and do so lane by lane on vectors."""


class Level(IntEnum):
    """Among which invocations a value is the same. A gang is those that run as the lanes of one vector."""

    WORKGROUP = 0
    GANG = 1
    LANE = 2


class Memory(NamedTuple):
    """The `detail` of a node that stands for a workgroup's or an invocation's memory."""

    size: int
    interleaved: int = 0
    """If not 0, the lanes' copies lie side by side in pieces of so many bytes."""
    symbol: ir.Operation | None = None
    """The global that it is, which tells it from others of its size."""


Kind = type[ir.Operation] | str
"""An op's class, a primitive's name, or one of the names above."""
Detail = int | str | Memory | None
"""An axis or an argument's position, a reduction's kind, or memory."""


class Node:
    """An operation, and its result if it has a type. Constants, ids, arguments and memory are in no list of items."""

    __slots__ = ("attributes", "depth", "detail", "kind", "level", "location", "operands", "type")

    def __init__(
        self,
        kind: Kind,
        operands: Sequence[Node],
        type: Any,
        attributes: dict[str, ir.Attribute] | None = None,
        detail: Detail = None,
    ) -> None:
        self.kind, self.operands, self.type, self.attributes = kind, list(operands), type, attributes or {}
        self.detail = detail
        self.location: Location | None = None
        self.level = Level.WORKGROUP
        self.depth = 0
        """How long a chain of arithmetic computes it again, from values that all of a gang shares and from ids."""

    @property
    def position(self) -> int:
        assert isinstance(self.detail, int)
        return self.detail

    @property
    def reduction(self) -> str:
        assert isinstance(self.detail, str)
        return self.detail

    @property
    def memory(self) -> Memory:
        assert isinstance(self.detail, Memory)
        return self.detail

    @property
    def number(self) -> int | None:
        found = self.attributes["value"] if self.kind is llvm.Constant else None
        return found.value if isinstance(found, ir.IntegerAttr) else None

    @property
    def is_plain_access(self) -> bool:
        """Whether it is a load or store that is neither atomic nor volatile."""
        if self.kind not in (llvm.Load, llvm.Store) or "volatile_" in self.attributes:
            return False
        return not getattr(self.attributes.get("ordering"), "value", 0)

    @property
    def is_failure(self) -> bool:
        return self.kind is llvm.Call and getattr(self.attributes.get("callee"), "root", "").startswith(FAILURE)

    @property
    def root(self) -> Node:
        """The pointer that this one is an offset from."""
        node = self
        while node.kind is llvm.GEP:
            node = node.operands[0]
        return node


class Construct:
    """Control flow round two lists of items."""

    def __init__(self, condition: Node, arms: Sequence[list[Item]], phis: list[Node]) -> None:
        self.condition, self.arms, self.phis = condition, arms, phis
        self.exits: list[Node] = []
        """Only a loop has any."""
        self.has_barrier = False
        self.is_shared = False
        """Whether it can run once for a whole workgroup."""


class Branch(Construct):
    """Runs the first arm if the condition holds, else the second. A phi has an operand from each."""


class Loop(Construct):
    """Runs the first arm, and while the condition holds the second and the first again.

    A phi has its first value and its next. An exit holds its operand as that was when the invocation left.
    """


Item = Node | Branch | Loop


def vector_of(type: ir.Type, lanes: int) -> ir.VectorType:
    return ir.VectorType((lanes,), type)


def predicate_of(comparison: Node) -> str:
    return IntegerPredicate.unwrap(comparison.attributes["predicate"])


def walk(items: Iterable[Item]) -> Iterator[Item]:
    for item in items:
        yield item
        if not isinstance(item, Node):
            for arm in item.arms:
                yield from walk(arm)


def constructs_in(items: Iterable[Item]) -> list[Construct]:
    """Each before those inside it."""
    return [item for item in walk(items) if not isinstance(item, Node)]
