"""Workers import this module for `Squarer`, so it imports no JAX."""

import itertools
import os
import signal
import subprocess
import sys
import time
from typing import NamedTuple

import numpy as np
import psutil
import pytest
from threadpoolctl import threadpool_info

from hygene_jax.errors import UserError
from hygene_jax.runtime.workers import results_in_order, workers_to_feed
from tests.conftest import ROOT


class Square(NamedTuple):
    values: np.ndarray
    pid: int
    threads: set
    has_jax: bool


class Squarer:
    def __init__(self, length):
        self.length = length

    def __call__(self, job):
        print("chatter", flush=True)
        if job < 0:
            raise UserError("no negative jobs")
        threads = {pool["num_threads"] for pool in threadpool_info()}
        return Square(np.full(self.length, job**2), os.getpid(), threads, "jax" in sys.modules)


def test_results_come_in_order_from_workers_with_one_thread_and_no_jax(monkeypatch):
    monkeypatch.setenv("OMP_NUM_THREADS", "2")
    jobs = itertools.count()
    with results_in_order(Squarer, [3], 2, jobs) as results:
        squares = list(itertools.islice(results, 7))
    assert [each.values.tolist() for each in squares] == [[job**2] * 3 for job in range(7)]
    assert next(jobs) == 7 + 2
    assert all(each.threads <= {1} and not each.has_jax for each in squares)
    assert [psutil.pid_exists(pid) for pid in {each.pid for each in squares}] == [False, False]


def test_a_users_mistake_comes_back_as_it_was():
    with results_in_order(Squarer, [1], 1, [2, -1]) as results:
        assert next(results).values == 4
        with pytest.raises(UserError, match="no negative jobs"):
            next(results)


@pytest.mark.parametrize("delay", [0, 0.02, 0.2])
def test_a_worker_that_dies_before_during_or_after_a_large_result_gives_a_message(delay):
    with results_in_order(Squarer, [2_500_000], 1, itertools.count()) as results:
        pid = next(results).pid
        time.sleep(delay)
        os.kill(pid, signal.SIGKILL)
        with pytest.raises(UserError, match="data worker died"):
            list(itertools.islice(results, 2))  # One may have arrived already.


UNGUARDED_SCRIPT = """
import itertools, os, signal
from hygene_jax.runtime.workers import results_in_order
from tests.test_workers import Squarer
with results_in_order(Squarer, [100_000], 1, itertools.count()) as results:
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: None)
        os.killpg(0, number)  # While the worker is still starting.
    print([next(results).pid for _ in range(3)][-1], flush=True)
    os.kill(os.getpid(), signal.SIGKILL)
"""


def test_workers_outlast_signals_to_the_group_but_not_the_trainer(tmp_path):
    (tmp_path / "script.py").write_text(UNGUARDED_SCRIPT)
    options = {"env": os.environ | {"PYTHONPATH": str(ROOT)}, "start_new_session": True, "timeout": 100}
    # The worker shares standard error, so this returns only once it has gone too.
    result = subprocess.run([sys.executable, tmp_path / "script.py"], capture_output=True, **options)
    assert (result.returncode, len(result.stdout.split())) == (-signal.SIGKILL, 1)
    assert b"Traceback" not in result.stderr


@pytest.mark.parametrize(
    ("platform", "devices", "cores", "expected"),
    [("cpu", 1, 16, 1), ("gpu", 1, 16, 15), ("gpu", 1, 64, 16), ("tpu", 8, 17, 2), ("gpu", 4, 2, 1)],
)
def test_idle_cores_feed_an_accelerator(monkeypatch, platform, devices, cores, expected):
    monkeypatch.setattr("os.process_cpu_count", lambda: cores)
    assert workers_to_feed(platform, devices) == expected
