"""Plugins that watch the pass manager through its hooks: IR printing and timing."""

import sys
import time
from collections import defaultdict
from collections.abc import Collection

from tierce.ir import Operation
from tierce.manifest import hookimpl
from tierce.text.printer import PrintOptions, to_text


class IRPrinter:
    """Prints the IR to standard error before and after the passes named; None names them all."""

    def __init__(
        self,
        options: PrintOptions,
        before: Collection[str] | None,
        after: Collection[str] | None,
        only_changes: bool = False,
        whole_module: bool = False,
    ) -> None:
        self.options = options
        self.only_changes, self.whole_module = only_changes, whole_module
        self._earlier: list[str] = []
        self.watched = {"Before": before, "After": after}

    def _print(self, when: str, name: str, op: Operation) -> None:
        names = self.watched[when]
        if names is None or name in names:
            text = to_text([op, *op.ancestors()][-1] if self.whole_module else op, self.options)
            print(f"// -----// IR Dump {when} {name} //----- //\n{text}\n", file=sys.stderr)

    @hookimpl
    def tierce_before_pass(self, name: str, op: Operation) -> None:
        self._print("Before", name, op)
        if self.only_changes:
            self._earlier.append(to_text(op))

    @hookimpl
    def tierce_after_pass(self, name: str, op: Operation) -> None:
        if not self.only_changes or self._earlier.pop() != to_text(op):
            self._print("After", name, op)


class PassTimer:
    """Adds up the seconds that each pass takes."""

    def __init__(self) -> None:
        self.seconds: defaultdict[str, float] = defaultdict(float)
        self._started: list[float] = []

    @hookimpl(trylast=True)
    def tierce_before_pass(self) -> None:
        self._started.append(time.perf_counter())

    @hookimpl(tryfirst=True)
    def tierce_after_pass(self, name: str) -> None:
        self.seconds[name] += time.perf_counter() - self._started.pop()

    def report(self) -> str:
        rows = [*self.seconds.items(), ("Total", sum(self.seconds.values()))]
        return "\n".join(f"{seconds:9.4f} s  {name}" for name, seconds in rows)
