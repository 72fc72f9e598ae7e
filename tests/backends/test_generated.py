"""Generated programs and damaged files, briefly. `tierce fuzz` runs the same for longer."""

from pathlib import Path

import pytest

import tierce
from tierce import plugins
from tierce.manifest import Entry, hookimpl
from tierce.testing.commands import run_command
from tierce.testing.upstream import mlir_opt, tool
from tierce_check.fuzzing.readers import read_corpus, try_readers
from tierce_check.fuzzing.targets import try_programs
from tierce_check.programs import KINDS, generate
from tierce_check.testing import assert_keeps_results
from tierce_interp.backend import Interpreter

ROOT = Path(__file__).parents[2]


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("first", [0, 8, 16])
def test_cpu_and_passes_agree_with_interp(kind, first):
    assert not try_programs(kind, range(first, first + 8), ["cpu", "passes"])


@pytest.mark.parametrize("backend", ["spirv-cpu", "rocdl-cpu"])
@pytest.mark.parametrize("kind", ["numbers", "faults", "graphs"])
def test_emulated_devices_agree_with_interp(kind, backend):
    assert not try_programs(kind, range(2, 8), [backend])


@pytest.mark.parametrize("kind", ["numbers", "buffers", "graphs"])
def test_interp_agrees_with_mlir_runner(kind):
    tool("mlir-runner")
    assert not try_programs(kind, range(2, 8), ["mlir-runner"])


@pytest.mark.parametrize("kind", KINDS)
def test_programs_are_valid_and_follow_from_their_seeds(kind):
    texts = [generate(kind, seed).text for seed in range(30)]
    assert texts == [generate(kind, seed).text for seed in range(30)] and len(set(texts)) == 30
    mlir_opt("\n// -----\n".join(texts), "--split-input-file")


@pytest.mark.parametrize("folder", ["tests/upstream/programs", "plugins/std/tests", "plugins/legacy/tests"])
def test_damaged_text_is_read_or_refused(folder):
    assert not try_readers(read_corpus([ROOT / folder, ROOT / "core/tests"]), range(300))


def test_damaged_spirv_is_read_or_refused():
    text = """gpu.module @m { gpu.func @k(%m: memref<8xf32>) kernel attributes {known_block_size = array<i32: 8, 1, 1>} {
      %i = gpu.thread_id x
      %x = memref.load %m[%i] : memref<8xf32>
      %y = arith.mulf %x, %x : f32
      memref.store %y, %m[%i] : memref<8xf32>
      gpu.return } }"""
    binary = plugins.listing("targets")["spirv"].load()(tierce.parse(text), None)
    assert not try_readers([binary], range(300))


def test_passes_down_to_llvm_are_checked_on_the_cpu():
    assert_keeps_results(generate("buffers", 3), "cpu-pipeline")


class Lazy(Interpreter):
    def pipeline(self, entry, options):
        return "cse,drop-stores,canonicalize"


def drop_stores(op):
    for each in op.walk():
        if each.name.endswith(".store"):
            each.erase()


class Planted:
    @hookimpl
    def tierce_passes(self):
        return [Entry("drop-stores", "Wrong", f"{__name__}:drop_stores")]

    @hookimpl
    def tierce_backends(self):
        return [Entry("lazy", "Wrong", f"{__name__}:Lazy")]


def test_the_command_blames_a_third_partys_back_end(tmp_path):
    words = ["tierce", "fuzz", "--kind", "buffers", "--count", "16", "--save", str(tmp_path), "--backend"]
    assert run_command([*words, "interp"])[:2] == (0, "16 inputs, 0 failures\n")
    with plugins.registered(Planted()):
        done = run_command([*words, "lazy"])
    assert done.status == 1 and "lazy: pass 2, 'drop-stores', changes the result" in done.output
    assert list(tmp_path.glob("buffers-*.mlir"))
