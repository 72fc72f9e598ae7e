"""Pipeline text, the options of passes, and the hooks round each pass."""

from typing import TYPE_CHECKING, Literal

import pytest

import tierce
from tierce import plugins
from tierce.manifest import Entry, hookimpl
from tierce.pipeline import spell_pipeline

if TYPE_CHECKING:
    from tierce import ir

PROGRAM = "toy.func @f(%x: i32) {\n  %0 = add %x, %x : i32\n  return\n}\n"
given = []


def typed(op: "ir.Operation", *, times: "int" = 1, names: tuple[str, ...] = (), mode: Literal["a", "b"] = "a"):
    given.append((times, names, mode))


def untyped(op, *, needed, scale=1.0, sizes=(8,), very_gently=False):
    given.append((needed, scale, sizes, very_gently))


def loose(op, *, sizes: list = (1,), limit: None | int = None, either: int | str = 0):  # noqa: RUF036
    given.append((sizes, limit))


def breaks(op):
    op.walk()[-1].erase()


class Plugin:
    def __init__(self):
        self.calls = []

    @hookimpl
    def tierce_passes(self):
        return [Entry(name, "", f"{__name__}:{name}") for name in ("typed", "untyped", "loose", "breaks")]

    @hookimpl
    def tierce_before_pass(self, name, op):
        self.calls.append(("before", name, op.name))

    @hookimpl
    def tierce_after_pass(self, name, op):
        self.calls.append(("after", name, op.name))


@pytest.fixture(autouse=True)
def plugin():
    given.clear()
    with plugins.registered(plugin := Plugin()):
        yield plugin


def test_hooks_follow_nesting(plugin):
    tierce.run_pipeline(tierce.parse(PROGRAM), "toy.func(typed),cse")
    steps = [("typed", "toy.func"), ("cse", "builtin.module")]
    assert plugin.calls == [(when, *step) for step in steps for when in ("before", "after")]


@pytest.mark.parametrize(
    ("pipeline", "wanted"),
    [
        ("typed{times=3 names=a,'b c' mode=b}", (3, ("a", "b c"), "b")),
        ("loose{sizes=8,16 limit=3}", ((8, 16), 3)),
        ("untyped{needed=x scale=2 sizes=4,2 very_gently}", ("x", 2.0, (4, 2), True)),
    ],
)
def test_options_take_their_types_and_survive_printing(pipeline, wanted):
    tierce.run_pipeline(tierce.parse(PROGRAM), pipeline)
    tierce.run_pipeline(tierce.parse(PROGRAM), spell_pipeline([pipeline]))
    assert repr(given) == repr([wanted, wanted])


@pytest.mark.parametrize(
    ("pipeline", "message"),
    [
        ("untyped", "needs the option 'needed'"),
        ("typed{mode=c}", "which takes `a` or `b`"),
        ("typed{tims=2}", "did you mean 'times'"),
        ("untyped{needed}", "needs a value"),
        ("loose{either=3}", "must have one type"),
        ("breaks", "the pass 'breaks' left this invalid IR"),
        (["cse"], "a pipeline is one str"),
    ],
)
def test_faults_are_named(pipeline, message):
    with pytest.raises(tierce.Error, match=message):
        tierce.run_pipeline(tierce.parse(PROGRAM), pipeline)
