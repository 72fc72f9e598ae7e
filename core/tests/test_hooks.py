"""One plugin with every hook: each is documented, and each has its effect."""

from pathlib import Path

import pytest
import toy

import tierce
from tierce import plugins
from tierce.backend import Backend
from tierce.decisions import decided
from tierce.dialect import Dialect
from tierce.interfaces import Interface
from tierce.manifest import Entry, Extension, Hooks, Level, Lowering, hookimpl
from tierce.testing.commands import run_command

HOOKS = {name for name in vars(Hooks) if name.startswith("tierce_")}
PROGRAM = 'toy.func @main() {\n "spare.op"() : () -> ()\n return }'
spare = Dialect("spare")


@spare.op("op")
class Spare(tierce.ir.Operation):
    pass


def drop(op):
    for each in op.walk(Spare):
        decided("not fused", [each], "it is spare")
        each.erase()


def tidy():
    return "drop,cse"


class Counting(Backend):
    def load(self, module, entry, options):
        return lambda: len(module.walk())


def count(module, chip):
    return f"{len(module.walk())} ops on {chip}"


def greet(name: str):
    print(f"hello, {name}")


def read_capitals(refusal):
    return tierce.parse(refusal.text.lower()) if refusal.text.isupper() else None


def entry(name, thing):
    return [Entry(name, "", f"{__name__}:{thing}")]


class Everything:
    def __init__(self):
        self.seen = []

    tierce_dialects = hookimpl(lambda self: entry("spare", "spare"))
    tierce_passes = hookimpl(lambda self: entry("drop", "drop"))
    tierce_pipelines = hookimpl(lambda self: entry("tidy", "tidy"))
    tierce_backends = hookimpl(lambda self: entry("counting", "Counting"))
    tierce_targets = hookimpl(lambda self: entry("count", "count"))
    tierce_commands = hookimpl(lambda self: entry("greet", "greet"))
    tierce_readers = hookimpl(lambda self: entry("gone", "nothing") + entry("capitals", "read_capitals"))
    tierce_extensions = hookimpl(lambda self: [Extension("wanted", "spare", "no_such_module")])
    tierce_lowerings = hookimpl(lambda self: [Lowering("tidy", "spare", "")])
    tierce_levels = hookimpl(lambda self: [Level("toys", "builtin toy")])
    tierce_decode = hookimpl(lambda self, data: data[::-1].decode() if data.startswith(b"}") else None)
    tierce_before_compile = hookimpl(lambda self, options: self.seen.append(options.threads))
    tierce_decided = hookimpl(lambda self, reason: self.seen.append(reason))
    tierce_before_pass = hookimpl(lambda self, name: self.seen.append(f"before {name}"))
    tierce_after_pass = hookimpl(lambda self, name: self.seen.append(f"after {name}"))


@pytest.fixture(autouse=True)
def plugin():
    with plugins.registered(plugin := Everything()):
        yield plugin


def test_every_hook_is_documented_and_tested_here():
    manual = Path(__file__).parents[2].joinpath("docs", "plugins.md").read_text()
    assert all(getattr(Hooks, name).__doc__ and f"`{name}`" in manual for name in HOOKS)
    assert {name for name in vars(Everything) if name.startswith("tierce_")} == HOOKS


def test_a_back_end_gets_the_program_lowered(plugin):
    assert tierce.compile(PROGRAM, "counting", threads=7)() == 3
    assert plugin.seen == [7, "before drop", "it is spare", "after drop", "before cse", "after cse"]


def test_targets_and_levels():
    module = tierce.parse(PROGRAM)
    assert tierce.translate(module, "count", "paper") == "3 ops on paper"
    assert module.walk(Spare)
    assert tierce.lower_to(module, "toys") == ["tidy"]
    assert not module.walk(Spare) and module.walk(toy.Func)


def test_commands_and_binary_inputs():
    assert run_command(["tierce", "greet", "you"]).output == "hello, you\n"
    assert "did you mean 'greet'" in run_command(["tierce", "gret"]).errors
    assert run_command(["tierce", "opt"], "module @m {}"[::-1]).output.startswith("module @m")


def test_a_reader_takes_or_declines_refused_text_though_another_is_broken():
    assert str(tierce.parse("MODULE @M {}")) == str(tierce.parse("module @m {}"))
    with pytest.raises(tierce.Error, match="custom op 'modul' is unknown"):
        tierce.parse("modul {}")


def test_an_extension_is_imported_only_for_its_interface():
    assert Interface("other").of(Spare()) is None
    with pytest.raises(tierce.Error, match="cannot load no_such_module"):
        Interface("wanted").of(Spare())
