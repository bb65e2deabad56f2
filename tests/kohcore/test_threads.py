import os
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from kohcore import SOM
from kohcore.threads import parallel_for, thread_count


@pytest.fixture(autouse=True)
def two_threads(monkeypatch):
    monkeypatch.setenv("NUMBA_NUM_THREADS", "2")


@pytest.mark.parametrize(
    ("count", "expected"), [(0, []), (3, [(0, 3)]), (9, [(0, 4), (4, 8), (8, 9)])]
)
def test_each_chunk_runs_once(count, expected):
    chunks = []
    parallel_for(lambda *chunk: chunks.append(chunk), count, 4)
    assert sorted(chunks) == expected


def test_chunks_run_side_by_side_and_a_helpers_error_reaches_the_caller():
    both, caller = threading.Barrier(2, timeout=20), threading.current_thread()

    def task(start, stop):
        both.wait()
        if threading.current_thread() is not caller:
            raise ZeroDivisionError

    with pytest.raises(ZeroDivisionError):
        parallel_for(task, 2, 1)


def test_nested_calls_finish():
    chunks = []
    parallel_for(lambda *_: parallel_for(lambda *chunk: chunks.append(chunk), 20, 1), 20, 1)
    assert len(chunks) == 400


@pytest.mark.skipif(not hasattr(os, "sched_setaffinity"), reason="no CPU affinity here")
def test_the_thread_count_follows_the_variable_and_then_affinity(monkeypatch):
    cores = os.sched_getaffinity(0)
    os.sched_setaffinity(0, [min(cores)])
    try:
        assert thread_count() == 2
        monkeypatch.delenv("NUMBA_NUM_THREADS")
        assert thread_count() == 1
    finally:
        os.sched_setaffinity(0, cores)


def test_maps_train_in_several_threads_at_once():
    samples = np.random.default_rng(0).normal(size=(5000, 10))
    with ThreadPoolExecutor(4) as pool:
        maps = list(pool.map(lambda _: SOM().fit(samples).weights_, range(4)))
    np.testing.assert_array_equal(maps, [SOM().fit(samples).weights_] * 4)


@pytest.mark.skipif(not hasattr(os, "fork"), reason="no fork here")
def test_work_is_done_after_a_fork_and_after_the_main_thread_ends():
    code = """
import os, threading
from kohcore.threads import parallel_for

def meet():
    both = threading.Barrier(2, timeout=20)
    parallel_for(lambda *_: both.wait(), 2, 1)

def late():
    threading.main_thread().join()
    parallel_for(print, 2, 1)

meet()
if os.fork() == 0:
    meet()
    os._exit(0)
print(os.wait()[1])
threading.Thread(target=late).start()
"""
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True)
    assert done.stdout.splitlines() == ["0", "0 1", "1 2"]
