"""The package beside threads, signals, forks and worker processes."""

import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest
import steadfit as package

pytestmark = pytest.mark.release_only

PRELUDE = """
import os, threading, time
import numpy as np
from steadfit import Classifier
random = np.random.default_rng(0)
x = random.normal(size=(4000, 60))
y = x[:, 0] + random.normal(size=4000) > 0
def fit(**parameters):
    return Classifier(alpha=1e-3, **parameters).fit(x, y)
def fit_for_ever():
    fit(solver="sgd", epochs=10**7)
"""


def start(code):
    folder = Path(package.__file__).parent.parent
    return subprocess.Popen(
        [sys.executable, "-c", PRELUDE + code],
        env=os.environ | {"PYTHONPATH": str(folder)},
        stdout=subprocess.PIPE,
        text=True,
    )


def output_of(code):
    with start(code) as process:
        try:
            return process.communicate(timeout=120)[0].split()
        finally:
            process.kill()


def test_other_threads_run_and_ctrl_c_stops_a_fit():
    code = """
import signal
signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job inherits SIG_IGN
threading.Timer(0.5, lambda: print("ran", flush=True)).start()
try:
    fit_for_ever()
except KeyboardInterrupt:
    print("stopped", fit().score(x, y) > 0.7)
"""
    with start(code) as process:
        try:
            assert process.stdout.readline() == "ran\n"
            time.sleep(0.1)
            process.send_signal(signal.SIGINT)
            assert process.communicate(timeout=30)[0] == "stopped True\n"
        finally:
            process.kill()


def test_a_forked_child_and_its_parent_both_go_on_with_threads():
    code = """
import signal
before = fit(n_jobs=2).coef_
x.T @ x
child = os.fork()
signal.alarm(60)
same = np.array_equal(fit(n_jobs=2).coef_, before)
if child == 0:
    os._exit(0 if same else 1)
print(same, os.waitpid(child, 0)[1])
"""
    assert output_of(code) == ["True", "0"]


def test_workers_and_thread_limits_are_obeyed():
    code = """
from joblib import Parallel, delayed, parallel_config
from threadpoolctl import threadpool_limits
def threads():
    return fit().report_["solver"]["threads"]
with parallel_config("loky", inner_max_num_threads=1):
    print(*Parallel(2)(delayed(threads)() for _ in range(2)))
with threadpool_limits(1):
    print(threads())
together = Parallel(3, prefer="threads")(delayed(fit)() for _ in range(6))
print(all(np.array_equal(one.coef_, together[0].coef_) for one in together))
"""
    assert output_of(code) == ["1", "1", "1", "True"]


@pytest.mark.parametrize("first", ["sklearn.linear_model", "steadfit"])
def test_binding_by_any_copy_of_openmp_hides_no_cpu(first, monkeypatch):
    code = """
from threadpoolctl import threadpool_limits
before = set(os.listdir("/proc/self/task"))
print(fit().report_["solver"]["threads"])
workers = set(os.listdir("/proc/self/task")) - before
print(*(len(os.sched_getaffinity(int(worker))) for worker in workers))
with threadpool_limits(1):
    print(fit().report_["solver"]["threads"])
"""
    monkeypatch.setitem(globals(), "PRELUDE", f"import {first}{PRELUDE}")
    unbound = output_of(code)
    monkeypatch.setenv("OMP_PROC_BIND", "true")
    assert output_of(code) == unbound
