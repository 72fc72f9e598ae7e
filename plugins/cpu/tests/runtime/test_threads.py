"""The thread pool under concurrent callers, faults and forks."""

import os
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import tierce
from tierce_cpu.runtime.cpus import usable_cpus

# Each task adds to its own cell, so one that runs twice or never shows. Task `bad` fails with memory in hand.
VISIT = """func.func @main(%out: memref<?x?xi64>, %bad: index) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %rows = memref.dim %out, %c0 : memref<?x?xi64>
  %columns = memref.dim %out, %c1 : memref<?x?xi64>
  scf.forall (%i, %j) in (%rows, %columns) {
    %number = affine.apply affine_map<()[i, j, n] -> (i * n + j)>()[%i, %j, %columns]
    %local = memref.alloca() : memref<1xindex>
    %scratch = memref.alloc() : memref<100000xindex>
    memref.store %number, %local[%c0] : memref<1xindex>
    memref.store %number, %scratch[%c0] : memref<100000xindex>
    %good = arith.cmpi ne, %number, %bad : index
    cf.assert %good, "a bad task"
    %a = memref.load %local[%c0] : memref<1xindex>
    %b = memref.load %scratch[%c0] : memref<100000xindex>
    memref.dealloc %scratch : memref<100000xindex>
    %sum = arith.addi %a, %b : index
    %added = arith.index_cast %sum : index to i64
    %old = memref.load %out[%i, %j] : memref<?x?xi64>
    %new = arith.addi %old, %added : i64
    memref.store %new, %out[%i, %j] : memref<?x?xi64>
  }
  return
}"""


@pytest.fixture(scope="module")
def visit():
    return tierce.compile(VISIT, threads=4)


def visits_all(function, rows, columns):
    function(out := np.ones((rows, columns), np.int64), -1)
    return np.array_equal(out.ravel(), 1 + 2 * np.arange(out.size))


def test_every_task_runs_once(visit):
    assert all(visits_all(visit, rows, columns) for rows in (0, 1, 2, 3, 5, 64) for columns in (0, 1, 7, 101))


def test_more_tasks_than_a_share_can_number():
    function = tierce.compile(
        """func.func @main(%out: memref<?xi8>, %n: index) {
      %one = arith.constant 1 : i8
      scf.forall (%i) in (%n) {
        %old = memref.load %out[%i] : memref<?xi8>
        %new = arith.addi %old, %one : i8
        memref.store %new, %out[%i] : memref<?xi8>
      }
      return
    }""",
        threads=3,
    )
    function(out := np.zeros(2**24 + 11, np.int8), out.size - 1)
    assert (out[:-1] == 1).all()
    assert out[-1] == 0


def test_a_loop_that_prints_through_a_pointer_keeps_its_order(capsys):
    module = tierce.parse("""func.func private @show(%i: index) { vector.print %i : index  return }
    func.func @main() {
      %show = func.constant @show : (index) -> ()
      scf.forall (%i) in (2000) { func.call_indirect %show(%i) : (index) -> () }
      return
    }""")
    tierce.compile(module, threads=4, pipeline="cpu-lower")()
    assert capsys.readouterr().out.split() == [str(i) for i in range(2000)]


def test_a_fault_in_any_task(visit):
    for bad in range(0, 4000, 97):
        with pytest.raises(tierce.Error, match="a bad task") as caught:
            visit(np.zeros((40, 100), np.int64), bad)
        assert caught.value.location.line == 13
        assert visits_all(visit, 9, 9)


def test_eight_callers_at_once(visit):
    def work(seed):
        for _ in range(20):
            with pytest.raises(tierce.Error, match="a bad task"):
                visit(np.zeros((9, 9), np.int64), seed)
        return all(visits_all(visit, 1 + seed, columns) for columns in range(300))

    with ThreadPoolExecutor(8) as threads:
        assert all(threads.map(work, range(8)))


@pytest.mark.filterwarnings("ignore:.*fork")
def test_fork_while_another_thread_calls(visit):
    running = True

    def keep_busy():
        while running:
            assert visits_all(visit, 50, 50)

    with ThreadPoolExecutor(1) as threads:
        busy, statuses = threads.submit(keep_busy), []
        for _ in range(8):
            if not (child := os.fork()):
                try:
                    signal.alarm(30)
                    os._exit(not (visits_all(visit, 50, 50) and len(os.listdir("/proc/self/task")) == 4))
                finally:
                    os._exit(2)
            statuses.append(os.waitpid(child, 0)[1])
        running = False
        busy.result()
    assert statuses == [0] * 8


def test_workers_start_lazily_and_do_not_block_exit():
    script = f"""
import os, numpy as np, tierce
def started(threads, tasks):
    before = len(os.listdir("/proc/self/task"))
    tierce.compile({VISIT!r}, threads=threads)(np.zeros((tasks, 1), np.int64), -1)
    return len(os.listdir("/proc/self/task")) - before
print(started(1, 100), started(8, 1), started(3, 100), started(2, 100), started(5, 100))
"""
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True, timeout=60)
    assert done.stdout.split() == ["0", "0", "2", "0", "2"]


def test_the_default_thread_count_keeps_within_a_quota(tmp_path, monkeypatch):
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: set(range(64)))
    assert usable_cpus(tmp_path) == 64
    for quota, expected in (("max", 64), ("250000", 3), ("99000000", 64)):
        (tmp_path / "cpu.max").write_text(f"{quota} 100000\n")
        assert usable_cpus(tmp_path) == expected
