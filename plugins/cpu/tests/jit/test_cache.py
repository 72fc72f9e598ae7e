"""The compile cache, through `tierce.compile`."""

import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import tierce
from tierce import plugins
from tierce.backend.cache import installation, programs, store
from tierce.diagnostics import handle_remarks, remark
from tierce.pipeline.instruments import PassTimer
from tierce_cpu.backend import CPU

LAYER = """func.func @main(%x: tensor<64x96xf32>, %w: tensor<96x?xf32>, %b: tensor<64x?xf32>) -> tensor<64x?xf32> {
  %y = linalg.matmul ins(%x, %w : tensor<64x96xf32>, tensor<96x?xf32>) outs(%b : tensor<64x?xf32>) -> tensor<64x?xf32>
  return %y : tensor<64x?xf32>
}"""
LOOK_UP = """func.func @main(%t: tensor<4xf32>, %i: index) -> f32 {
  %v = tensor.extract %t[%i] : tensor<4xf32>
  return %v : f32
}"""


@pytest.fixture
def builds(tmp_path, monkeypatch):
    """A cache of the test's own, and the list of the compiles that missed it."""
    monkeypatch.setenv("TIERCE_CACHE", str(tmp_path))
    monkeypatch.setattr(installation, "digest", lambda: "fixed")
    monkeypatch.setattr(programs, "_first_digest", lambda: installation.digest())
    missed, build = [], CPU.build
    monkeypatch.setattr(CPU, "build", lambda *arguments: missed.append(1) or build(*arguments))
    return missed


def operands(seed, columns=512):
    generator = np.random.default_rng(seed)
    return [generator.integers(-4, 5, shape).astype(np.float32) for shape in ((64, 96), (96, columns), (64, columns))]


@pytest.mark.parametrize("read", [str, tierce.parse])
def test_a_hit_binds_other_weights_and_copies_them(builds, read):
    for seed, order in ((0, "C"), (1, "C"), (2, "F")):
        x, w, b = operands(seed)
        expected, w = x @ w + b, np.asarray(w, order=order)
        function = tierce.compile(read(LAYER), constants={1: w, 2: b})
        w[...] = b[...] = np.nan
        np.testing.assert_array_equal(function(x), expected)
    assert len(builds) == 1
    assert "tierce_prepare" in function.assembly()


def test_whatever_affects_the_code_misses(builds, monkeypatch):
    _, w, b = operands(0)
    text = LAYER + LAYER.replace("@main", "@other")
    changes = [
        {},
        {"entry": "other"},
        {"constants": {1: w, 2: b}},
        {"constants": {1: operands(0, 8)[1]}},
        {"strict_fp": True},
        {"unchecked": True},
        {"precision": "bf16"},
        {"cpu": "cortex-a53"},
        {"program": LAYER},
    ]
    for change in changes * 2:
        tierce.compile(**{"program": text, "constants": {1: w}} | change)
    assert len(builds) == len(changes)
    monkeypatch.setattr(installation, "digest", lambda: "upgraded")
    tierce.compile(text, constants={1: w})
    assert len(builds) == len(changes) + 1


def test_a_hit_still_checks_the_constants(builds):
    tierce.compile(LOOK_UP, constants={0: np.ones(4, np.float32)})
    with pytest.raises(tierce.Error, match=r"<input>:1:1: .* dtype is float64"):
        tierce.compile(LOOK_UP, constants={0: np.ones(4)})


def test_faults_point_into_the_text_at_hand(builds):
    moved = tierce.parse("\n\n" + LOOK_UP, name="moved.mlir")
    for program, place in [(LOOK_UP, "<input>:2")] * 2 + [
        (tierce.parse(LOOK_UP), "<input>:2"),
        (moved, "moved.mlir:4"),
    ]:
        with pytest.raises(tierce.Error, match=rf"{place}:\d+: error: .*\n.*tensor.extract"):
            tierce.compile(program)(np.ones(4, np.float32), 9)
    assert len(builds) == 2


def test_large_literals_are_kept_and_told_apart(builds):
    for step in (1, 2, 1):
        data = (np.arange(5000, dtype=np.float32) * step).tobytes().hex()
        text = f"""func.func @main(%i: index) -> f32 {{
          %t = arith.constant dense_resource<blob> : tensor<5000xf32>
          %v = tensor.extract %t[%i] : tensor<5000xf32>
          return %v : f32
        }}
        {{-# dialect_resources: {{builtin: {{blob: "0x04000000{data}"}}}} #-}}"""
        assert tierce.compile(tierce.parse(text))(4321) == 4321 * step
    assert len(builds) == 2


@pytest.mark.parametrize("plugin", [PassTimer(), object()])
def test_a_registered_plugin_bypasses_it(builds, plugin):
    for _ in range(2):
        with plugins.registered(plugin):
            tierce.compile(LOOK_UP)
        tierce.compile(LOOK_UP)
    assert len(builds) == 3


def test_remarks_are_given_every_time(builds, monkeypatch):
    pipeline, heard = CPU.pipeline, []
    monkeypatch.setattr(CPU, "pipeline", lambda *arguments: remark("note") or pipeline(*arguments))
    with handle_remarks(lambda message, _: heard.append(message)):
        for _ in range(2):
            tierce.compile(LOOK_UP)
    assert heard == ["note", "note"]


def test_damage_and_an_unwritable_folder_only_cost_time(builds, tmp_path, monkeypatch):
    assert [store.cached(b"key", lambda made=made: made) for made in (b"one", b"two")] == [b"one", b"one"]
    (path,) = tmp_path.iterdir()
    for damaged in (path.read_bytes()[:-1], b""):
        path.write_bytes(damaged)
        assert store.cached(b"key", lambda: b"three") == b"three"
    monkeypatch.setenv("TIERCE_CACHE", str(path / "not a folder"))
    assert tierce.compile(LOOK_UP)(np.arange(4, dtype=np.float32), 3) == 3


def test_the_least_recently_used_goes_and_other_files_stay(builds, tmp_path, monkeypatch):
    monkeypatch.setenv("TIERCE_CACHE_MEGABYTES", "1")
    (other := tmp_path / "notes").write_bytes(bytes(2 << 20))
    for key in (b"a", b"b", b"a", b"c"):
        store.cached(key, lambda: bytes(400_000))
    store.write(b"huge", bytes(2 << 20))
    assert [store.read(key) is not None for key in (b"a", b"b", b"c", b"huge")] == [True, False, True, False]
    assert other.exists()


def test_readers_see_only_whole_entries(builds, tmp_path):
    store.write(b"key", bytes(100_000))

    def work(number):
        store.write(b"key", bytes([number]) * 100_000)
        return len(set(store.read(b"key")))

    with ThreadPoolExecutor(4) as pool:
        assert set(pool.map(work, range(40))) == {1}
    assert len(list(tmp_path.iterdir())) == 1


def test_the_digest_follows_every_file_of_an_editable_plugin(tmp_path, monkeypatch):
    (source := tmp_path / "factors.txt").touch()
    files = installation._files
    monkeypatch.setattr(installation, "_files", lambda root: files(str(tmp_path)))
    monkeypatch.setattr("importlib.metadata.PathDistribution.locate_file", lambda *_: None)
    digests = []
    for time in (1, 1, 2, plugins.STARTED + 10**10):
        os.utime(source, ns=(time, time))
        digests.append(installation.digest())
    assert digests[0] == digests[1] != digests[2] and digests[3] is None


def test_a_hit_in_another_process_imports_no_dialect(tmp_path):
    script = f"""import sys, numpy, tierce, tierce.backend.cache.installation
tierce.backend.cache.installation.digest = lambda: "fixed"
print(tierce.compile({LOOK_UP!r}, constants={{0: numpy.arange(4, dtype="f")}})(3))
print(any(".dialects" in name or ".schedule" in name for name in sys.modules))"""
    environment = {**os.environ, "TIERCE_CACHE": str(tmp_path)}
    outputs = [subprocess.check_output([sys.executable, "-c", script], env=environment, text=True) for _ in range(2)]
    assert outputs == ["3.0\nTrue\n", "3.0\nFalse\n"]


def test_a_memref_constant_beside_prepared_weights(builds):
    text = """func.func @main(%m: memref<f32>, %x: tensor<64x96xf32>, %w: tensor<96x512xf32>, %k: f32, %b: tensor<64x512xf32>)
        -> (tensor<64x512xf32>, f32) {
      %y = linalg.matmul ins(%x, %w : tensor<64x96xf32>, tensor<96x512xf32>) outs(%b : tensor<64x512xf32>) -> tensor<64x512xf32>
      %v = memref.load %m[] : memref<f32>
      %s = arith.addf %v, %k : f32
      return %y, %s : tensor<64x512xf32>, f32
    }"""
    for seed in range(2):
        x, w, b = operands(seed)
        y, s = tierce.compile(text, constants={0: np.array(seed, np.float32), 2: w, 3: 0.5})(x, b)
        assert (y == x @ w + b).all() and s == seed + 0.5
