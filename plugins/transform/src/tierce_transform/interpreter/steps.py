"""What the transform ops that call a step of `schedule` share: the loop over their targets, and their sizes."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

from tierce import ir
from tierce.diagnostics import Error
from tierce_std.dialects.mixed import Size, as_size, merge
from tierce_transform.dialects.transform import TransformOp
from tierce_transform.interpreter.state import Fatal, Payloads, State, applies, consumed_operands


def integer_of(attribute: object) -> int:
    if not isinstance(attribute, ir.IntegerAttr):
        raise Error(f"it expects an integer parameter, but got {attribute}")
    return attribute.value


def refuse_options(op: TransformOp, *names: str) -> None:
    """Fail if an op sets one of these, which ask for a form of IR that tierce does not make."""
    for name in names:
        if getattr(op, name):
            raise Fatal(f"tierce does not support '{name}'")


class Step(NamedTuple):
    """A transform op at work on one op of its target."""

    op: TransformOp
    state: State
    targets: Sequence[ir.Operation]
    position: int

    @property
    def target(self) -> ir.Operation:
        return self.targets[self.position]

    def size(self, given: Size) -> Size:
        """A number, or what a handle has for this target: it has one element, or one for each target."""
        if isinstance(given, int):
            return given
        items = self.state[given]
        if len(items) not in (1, len(self.targets)):
            raise Error(f"it has {len(self.targets)} targets, but a handle with {len(items)} sizes")
        return self._size_of(items[self.position % len(items)])

    def _size_of(self, item: ir.Attribute | ir.Operation | ir.Value) -> Size:
        if isinstance(item, ir.Attribute):
            return integer_of(item)
        values = item.results if isinstance(item, ir.Operation) else [item]
        if len(values) != 1 or values[0].type is not ir.index:
            raise Error("a size must be a parameter, an index, or an op with one index result")
        value, user = values[0], self.target.ancestor_in(values[0].block)
        if user is None or (isinstance(value.owner, ir.Operation) and not value.owner.is_before(user)):
            raise self.target.error("comes before the definition of a size that is given for it")
        return as_size(value)

    def sizes(self, name: str) -> list[Size]:
        """The op's list `name`, from its fields `name` and `static_name`, or all from the handle `packed_name`."""
        if any(getattr(self.op, "scalable_sizes", ())):
            raise Error("scalable sizes are not supported")
        if packed := getattr(self.op, f"packed_{name}", None):
            return list(map(self._size_of, self.state[packed]))
        return list(map(self.size, merge(getattr(self.op, f"static_{name}"), getattr(self.op, name))))

    def integers(self, name: str) -> list[int]:
        """As `sizes`, for a list that must be known now."""
        sizes = self.sizes(name)
        known = [size for size in sizes if isinstance(size, int)]
        if len(known) != len(sizes):
            raise Error(f"its {name} must be constants")
        return known


def steps_of(op: TransformOp, state: State) -> Iterator[Step]:
    """A step for each op of the target, in turn."""
    targets = state[op.target]
    if consumed_operands(op) and len(set(targets)) != len(targets):
        raise Fatal("it consumes a handle that points to the same op more than once")
    for position, target in enumerate(targets):
        if target.parent is None and target is not state.root:
            raise Fatal("one op of its target was erased while it worked on another")
        yield Step(op, state, targets, position)


Given = Sequence[ir.Operation | Sequence[ir.Operation] | None]
"""What one step adds to each result of its op."""

_Apply = Callable[[TransformOp, ir.Operation, Step], Given | None]


def for_each(*names: str) -> Callable[[_Apply], _Apply]:
    """Register `apply(op, target, step)` for the ops `transform.NAME`, to be called for each op of their target."""

    def register(apply: _Apply) -> _Apply:
        @applies(*names)
        def apply_all(op: TransformOp, state: State) -> Payloads:
            payloads = [list[ir.Operation | None]() for _ in op.results]
            for step in steps_of(op, state):
                given = apply(op, step.target, step) or ()
                if len(given) != len(payloads):
                    raise step.target.error(f"gives {len(given)} handles, but there are {len(payloads)} results")
                for payload, part in zip(payloads, given, strict=True):
                    payload += part if isinstance(part, Sequence) else [part]
            return payloads

        return apply

    return register


def without_options(name: str, function: Callable[[ir.Operation], Any]) -> None:
    """Register a step that takes just its target, and gives the op's one result if it has one."""

    @for_each(name)
    def apply(op: TransformOp, target: ir.Operation, step: Step) -> Given:
        given = function(target)
        return [given] if op.results else []
