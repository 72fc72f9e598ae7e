"""A recording in; a plan out, which repeats its launches on any stream with any arguments of the same layouts.

Every buffer is an offset from one of a few bases: the arguments, the results, one workspace that all the
intermediates share, and zero for constants.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from tierce_cuda.runtime.card.device import Block
from tierce_cuda.runtime.card.driver import Context
from tierce_cuda.runtime.card.launches import Launch
from tierce_cuda.runtime.plans.checks import CheckLogs
from tierce_cuda.runtime.plans.recording import Recording, Step
from tierce_cuda.runtime.plans.stretches import LEAST_FOR_GRAPH, WORKSPACE, ZERO, Place, PlacedLaunch, Stretch
from tierce_cuda.runtime.plans.workspace import lifetimes, pack


class CopiedResult(NamedTuple):
    """A result that no kernel can write in place, since it is part of a block that has other uses."""

    base: int
    source: Block
    offset: int
    size: int


class _Copy(NamedTuple):
    target: Place
    source: Place
    size: int


class Plan:
    """`given` says where the blocks of the arguments and of the other results are."""

    def __init__(
        self, context: Context, recording: Recording, given: dict[Block, Place], copied: Sequence[CopiedResult]
    ) -> None:
        self.context, steps, contents = context, recording.steps, recording.contents
        self._kept = [*contents.values(), *(result.source for result in copied)]
        """Only their addresses are used, but they are freed with their last reference."""
        written = {block for step in steps for block in step.written}
        constants = {block: kept for block, kept in contents.items() if block not in written and block not in given}
        sources = {result.source for result in copied}
        places = given | {block: Place(ZERO, kept.address) for block, kept in constants.items()}
        places |= {block: Place(ZERO, block.address) for block in sources if block not in places and block.address}
        used = lifetimes(steps, filled=contents, kept=sources)
        offsets, self.workspace_bytes = pack({block: each for block, each in used.items() if block not in places})
        places |= {block: Place(WORKSPACE, offset) for block, offset in offsets.items()}

        self._before = [
            _Copy(places[block], Place(ZERO, kept.address), block.size)
            for block, kept in contents.items()
            if block not in constants and block in places
        ]
        self._after = [
            _Copy(Place(base, 0), Place(places[source].base, places[source].offset + offset), size)
            for base, source, offset, size in copied
            if source in places
        ]
        checked = [step for step in steps if step.checks]
        self._logs = CheckLogs(context, checked) if checked else None
        launches = self._launches(steps, places)
        # The host waits only for the kernels that check, while those after them run on.
        checks_end = max((number for number, step in enumerate(steps, 1) if step.checks), default=0)
        self._checking, self._rest = Stretch(context, launches[:checks_end]), Stretch(context, launches[checks_end:])
        needs_more = self.workspace_bytes or checked or self._before or self._after
        self.is_simple = not needs_more and len(steps) < LEAST_FOR_GRAPH
        """Whether `run_simply` will do."""
        self._bases: Sequence[int] = ()

    def _launches(self, steps: Sequence[Step], places: dict[Block, Place]) -> list[PlacedLaunch]:
        launches, logs = [], iter(self._logs.addresses if self._logs else ())
        for step in steps:
            dispatch, buffers = step.dispatch, [places[block] for block in step.dispatch.buffers]
            if step.checks:
                dispatch = dispatch._replace(buffers=(*dispatch.buffers, Block(0)))
                buffers.append(Place(ZERO, next(logs)))
            launches.append(PlacedLaunch(Launch(step.code, dispatch), buffers))
        return launches

    def _copy(self, copies: Sequence[_Copy], bases: Sequence[int], stream: int) -> None:
        for target, source, size in copies:
            addresses = bases[target.base] + target.offset, bases[source.base] + source.offset
            self.context.call("cuMemcpyDtoDAsync", *addresses, size, stream)

    def run_simply(self, bases: Sequence[int], stream: int) -> None:
        for launch, places in self._rest.launches:
            if bases != self._bases:
                self._bases = ()
                launch.bind([bases[base] + offset for base, offset in places])
            launch.start(stream)
        self._bases = bases

    def run(self, bases: Sequence[int], stream: int, is_captured: bool) -> None:
        """The context must be current. A stream that is being captured cannot be waited for, so checks go unread."""
        logs = self._logs
        if bases != self._bases:
            self._bases = ()
            self._rest.bind(bases)
            if logs:
                self._checking.bind(bases)
            self._bases = bases
        if self._before:
            self._copy(self._before, bases, stream)
        if logs:
            logs.clear()
            self._checking.start(stream, is_captured)
            if not is_captured:
                logs.mark_written(stream)
        self._rest.start(stream, is_captured)
        if self._after:
            self._copy(self._after, bases, stream)
        if logs and not is_captured:
            logs.raise_first_failure()
