"""A module and a goal in; the module lowered by the passes that its ops call for, and those passes, out.

Plugins declare `Lowering`s, each with the ops that it consumes and produces. A route is a chain of them that ends in
what the goal takes. The next step is chosen again after each one, so only those that have work to do are run.
"""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import NamedTuple

from tierce import plugins
from tierce.declare.traits import Terminator
from tierce.diagnostics import Error, suggestion
from tierce.ir import Operation, TensorType, UnrankedTensorType
from tierce.manifest import Level, Lowering
from tierce.pipeline.hiding import hidden
from tierce.pipeline.manager import run_pipeline
from tierce.verifier import verify

_ON_TENSORS = "<tensor>"


class _Form(NamedTuple):
    """An op's name or a dialect's, and whether it works on tensors."""

    name: str
    on_tensors: bool

    def within(self, other: _Form) -> bool:
        return f"{self.name}.".startswith(f"{other.name}.") and self.on_tensors >= other.on_tensors

    def __str__(self) -> str:
        return f"'{self.name}'{' on tensors' * self.on_tensors}"


def _forms(text: str) -> list[_Form]:
    return [_Form(word.removesuffix(_ON_TENSORS), word.endswith(_ON_TENSORS)) for word in text.split()]


def _present(ops: Iterable[Operation]) -> dict[_Form, Operation]:
    """The first op of each form."""
    found: dict[_Form, Operation] = {}
    for op in ops:
        arguments = [value for region in op.regions for block in region.blocks for value in block.arguments]
        types = [value.type for value in (*op.operands, *op.results, *arguments)]
        if signature := getattr(op, "function_type", None):
            types += [*getattr(signature, "inputs", ()), *getattr(signature, "results", ())]
        found.setdefault(_Form(op.name, any(isinstance(type, TensorType | UnrankedTensorType) for type in types)), op)
    return found


class _NoRouteError(Exception):
    """Its argument says what is missing."""


class _Router:
    def __init__(self, goal: str, takes: Callable[[_Form], bool], interfaces: Collection[str]) -> None:
        self.goal, self.takes = goal, takes
        self.extended = [each.dialect for each in plugins.extensions() if each.interface in interfaces]
        """The dialects that have ops which the goal converts by itself, through one of `interfaces`."""
        self.settled: list[_Form] = []
        """What lowerings that have run both consume and produce: they have done all that they can for it."""
        self.usable = [each for each in plugins.lowerings() if not each.only or goal in each.only.split()]

    def candidates(self, form: _Form) -> list[Lowering]:
        """The lowerings that consume a form: first those meant for this goal, then those that name it most closely."""
        ranked = [
            ((bool(lowering.only), consumed.on_tensors, len(consumed.name)), lowering)
            for lowering in self.usable
            for consumed in _forms(lowering.consumes)
            if form.within(consumed)
        ]
        return [lowering for _, lowering in sorted(ranked, key=lambda pair: pair[0], reverse=True)]

    def route(self, form: _Form, path: tuple[Lowering, ...] = ()) -> list[Lowering]:
        """The lowerings that a form may need, each after all of those that it makes work for."""
        if self.takes(form) or _covers(self.settled, form):
            return []
        reasons, installed = [], plugins.listing("dialects")
        for lowering in self.candidates(form):
            if lowering in path:
                reasons.append(f"'{lowering.pipeline}' would have to run again, without end")
                continue
            # No op of a dialect that is not installed can appear.
            made = [each for each in _forms(lowering.produces) if each.name.partition(".")[0] in installed]
            made = [each for each in made if each not in _kept(lowering)]
            try:
                return [*(step for each in made for step in self.route_of_product(each, (*path, lowering))), lowering]
            except _NoRouteError as error:
                reasons.append(f"'{lowering.pipeline}' takes {form} part of the way, but {error}")
        raise _NoRouteError(reasons[0] if reasons else f"no installed plugin lowers {form} towards {self.goal}")

    def route_of_product(self, form: _Form, path: tuple[Lowering, ...]) -> list[Lowering]:
        """A plugin that produces a dialect which only works on tensors need not say so."""
        is_only_on_tensors = not self.takes(form) and not self.candidates(form)
        on_tensors = form._replace(on_tensors=True)
        return self.route(on_tensors if is_only_on_tensors and self.candidates(on_tensors) else form, path)

    def next_step(self, present: dict[_Form, Operation]) -> tuple[Lowering, Operation] | None:
        """A lowering that has work to do, for which no other can make more; and an op that it consumes."""
        routes, stranded = [], []
        for form, op in present.items():
            try:
                if route := self.route(form):
                    routes.append((route, op))
            except _NoRouteError as error:
                stranded.append((op, op.error(f"cannot be lowered to {self.goal}: {error}")))
        for op, failure in stranded:
            if not routes or Terminator not in op.traits:  # a terminator may go with the op that holds it
                raise failure
        later = {step for route, _ in routes for step in route[:-1]}
        ready = [(route[-1], op) for route, op in routes]
        return min(ready, key=lambda pair: (bool(pair[0].only), pair[0] in later), default=None)

    def run(self, module: Operation, wanted: Callable[[Operation], bool], verify_each: bool) -> list[str]:
        done: list[str] = []
        seen = set()
        while step := self.next_step(present := _present(filter(wanted, module.walk()))):
            lowering, op = step
            if (state := (lowering, frozenset(present))) in seen:
                if op.name.partition(".")[0] not in self.extended:
                    raise op.error(f"cannot be lowered to {self.goal}: '{lowering.pipeline}' should, but leaves it")
                self.settled += [form for form, first in present.items() if first is op]
                continue
            seen.add(state)
            spared = _spared(module, lowering, wanted)
            with hidden(module, spared):
                run_pipeline(module, lowering.pipeline, verify_each=verify_each and not spared)
            if verify_each and spared:
                verify(module)
            done.append(lowering.pipeline)
            self.settled += _kept(lowering)
        return done


def _spared(module: Operation, lowering: Lowering, wanted: Callable[[Operation], bool]) -> list[Operation]:
    """The ops that a lowering would take though the goal keeps them. Those of a dialect's own types cannot stay."""
    consumed = _forms(lowering.consumes)
    ops = [op for op in module.walk() if not wanted(op) and any(map(_Form(op.name, True).within, consumed))]
    return [op for op in ops if not any("!" in str(value.type) for value in op.operands + op.results)]


def _kept(lowering: Lowering) -> list[_Form]:
    return [form for form in _forms(lowering.produces) if form in _forms(lowering.consumes)]


def _covers(listed: list[_Form], form: _Form) -> bool:
    return any(form.within(each) and form.on_tensors == each.on_tensors for each in listed)


def _among(names: str) -> Callable[[_Form], bool]:
    return partial(_covers, _forms(names))


def find_level(name: str) -> Level:
    levels = plugins.levels()
    if name not in levels:
        listed = f"; the installed plugins lower to {', '.join(sorted(levels)) or 'nothing'}"
        hint = plugins.absent_package("levels", name) or suggestion(name, levels) or listed
        raise Error(f"unknown level '{name}'{hint}")
    return levels[name]


def lower_to(module: Operation, name: str, *, verify_each: bool = True) -> list[str]:
    """Lower a module to a level, in place. Gives the pipelines that were run."""
    if not isinstance(module, Operation):
        raise Error(f"passes run on a module or op, as tierce.parse gives, not on a {type(module).__name__}")
    level = find_level(name)
    router = _Router(name, _among(level.takes), [level.interface])
    extended = [dialect for dialect in router.extended if not router.candidates(_Form(dialect, False))]
    taken = _among(" ".join([level.takes, *extended]))
    singled_out = {form for each in router.usable for form in _forms(each.consumes) if "." in form.name}
    router.takes = lambda form: taken(form) and form not in singled_out
    done = router.run(module, lambda op: True, verify_each)
    if level.pipeline:
        run_pipeline(module, level.pipeline, verify_each=verify_each)
        done.append(level.pipeline)
    may_stay = _among(level.leaves)
    for form, op in _present(module.walk()).items() if level.leaves else ():
        if not may_stay(form) and not op.name.startswith("builtin."):
            raise op.error(f"cannot be lowered to {name}: '{level.pipeline}' has no conversion for it")
    return done


def lower_for(module: Operation, goal: str, keeps: Callable[[Operation], bool] = lambda op: False) -> list[str]:
    """Run the lowerings that serve a back end or a target, whose own pipeline is left to deal with all other ops."""
    router = _Router(
        goal, lambda form: not router.candidates(form), [each.interface for each in plugins.levels().values()]
    )
    if not router.usable:
        return []
    names = {op.name for op in module.walk()}
    consumed = [form._replace(on_tensors=False) for each in router.usable for form in _forms(each.consumes)]
    if not any(_Form(name, False).within(form) for name in names for form in consumed):
        return []
    return router.run(module, lambda op: not keeps(op), verify_each=True)


@contextmanager
def naming_absent_lowerings() -> Iterator[None]:
    """To an error about a third party's op that no `Lowering` consumes, add that this is the likely cause."""
    try:
        yield
    except Error as error:
        name = error.message.partition("' op ")[0].removeprefix("'")
        listed = plugins.listing("dialects").get(name.partition(".")[0])
        consumed = [form for each in plugins.lowerings() for form in _forms(each.consumes)]
        if listed and not plugins.is_ours(listed.plugin) and not any(map(_Form(name, True).within, consumed)):
            error.notes.append((f"no plugin's tierce_lowerings has a Lowering that consumes '{name}'", None))
        raise
