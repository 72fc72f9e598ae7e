"""Compiled functions in other processes."""

import multiprocessing
import pickle
import signal
import subprocess
import sys
from functools import partial
from pathlib import Path

import numpy as np
import pytest

import tierce
from tierce.isolation import isolated
from tierce_gpu.testing import require_device

ADD = """func.func @main(%x: tensor<?xf32>, %y: tensor<?xf32>) -> tensor<?xf32> {
  %sum = arith.addf %x, %y : tensor<?xf32>
  return %sum : tensor<?xf32>
}"""
ONES = np.ones(3, np.float32)


@pytest.mark.parametrize("backend", ["cpu", "interp", "gpu-interp"])
def test_a_pickle_holds_the_program_and_constants_as_they_were(backend):
    module, weights = tierce.parse(ADD), ONES * 2
    function = tierce.compile(module, backend, constants={1: weights})
    weights[:] = 0
    module.body.block.ops[0].erase()
    again = pickle.loads(pickle.dumps(pickle.loads(pickle.dumps(function))))
    assert again(ONES).tolist() == [3, 3, 3]


def test_a_process_compiles_once_and_for_its_own_processor(monkeypatch):
    data, options = pickle.dumps(tierce.compile(ADD)), []
    monkeypatch.setattr(tierce, "compile", lambda *given, **named: options.append(named["cpu"]) or np.add)
    copies = [pickle.loads(data) for _ in range(3)]
    assert options == []
    assert [copy(1, 2) for copy in copies] == [3, 3, 3]
    assert options == [None]


def test_large_constants_are_kept_only_on_request():
    large = np.ones(5_000_000, np.float32)
    with pytest.raises(TypeError, match="keep_constants=True"):
        pickle.dumps(tierce.compile(ADD, constants={1: large}))
    function = pickle.loads(pickle.dumps(tierce.compile(ADD, constants={1: large}, keep_constants=True)))
    assert (function(large) == 2).all()


@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
@pytest.mark.parametrize("method", ["spawn", "fork"])
def test_multiprocessing_gives_results_and_located_errors(method):
    function = tierce.compile(ADD, constants={1: ONES})
    with multiprocessing.get_context(method).Pool(1) as pool:
        assert [each[0] for each in pool.map_async(function, [ONES, ONES * 5]).get(120)] == [2, 6]
        with pytest.raises(tierce.Error, match="<input>:2"):
            pool.apply_async(function, [ONES[:2]]).get(120)


def test_the_dask_example():
    example = Path(__file__).parents[2] / "examples" / "dask_blocks.py"
    done = subprocess.run([sys.executable, example], capture_output=True, text=True, timeout=300)
    assert done.stdout == "7 blocks agree with numpy\n", done.stderr


@pytest.mark.parametrize("backend", ["opencl", "vulkan"])
def test_a_fork_refuses_a_device_that_its_parent_opened(backend):
    require_device(backend)
    function = tierce.compile(ADD, backend)

    def refusal(function):
        signal.alarm(60)
        with pytest.raises(tierce.Error) as caught:
            function(ONES, ONES)
        return caught.value.message

    for each in (function, pickle.loads(pickle.dumps(function))):
        assert "get_context('spawn')" in isolated(partial(refusal, each)).value
    assert function(ONES, ONES).tolist() == [2, 2, 2]


def test_a_module_may_hold_attributes_that_no_plugin_registers():
    module = tierce.parse(f"module attributes {{my.note = #my.note<1>}} {{ {ADD} }}", allow_unregistered=True)
    assert pickle.loads(pickle.dumps(tierce.compile(module, "interp")))(ONES, ONES).tolist() == [2, 2, 2]
