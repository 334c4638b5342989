"""How many threads a fit takes, and what it does when it cannot have them."""

import json
import os
import re
import resource

import numpy as np
import pytest
from conftest import ROOT
from scipy import sparse
from steadfit import Classifier

FIT = ("fit", "data", "--target", "y", "--lambda", 1e-3)
BOUND = {"OMP_PROC_BIND": "true"}


@pytest.fixture
def data(tmp_path):
    random = np.random.default_rng(0)
    x = random.integers(0, 10, (5000, 100))
    y = x[:, 0] + 3 * random.normal(size=len(x)) > 4.5
    header = ",".join(["y", *(f"x{j}" for j in range(x.shape[1]))])
    np.savetxt(tmp_path / "data", np.c_[y, x], "%d", ",", header=header, comments="")


@pytest.mark.usefixtures("data")
def test_binding_by_openmp_keeps_the_default(steadfit):
    def threads(**options):
        return steadfit.json(*FIT, **options)["solver"]["threads"]

    one_cpu = {min(os.sched_getaffinity(0))}
    assert threads(env=BOUND) == threads()
    assert threads(env=BOUND | {"OMP_NUM_THREADS": "1"}) == 1
    assert threads(env=BOUND, preexec_fn=lambda: os.sched_setaffinity(0, one_cpu)) == 1


@pytest.mark.release_only
@pytest.mark.usefixtures("data")
def test_a_fit_is_the_same_when_no_thread_can_start(steadfit):
    def vast_stacks():
        resource.setrlimit(resource.RLIMIT_STACK, (1 << 36, 1 << 36))
        resource.setrlimit(resource.RLIMIT_AS, (1 << 35, 1 << 35))

    alone = steadfit.json(*FIT, "--threads", 4, preexec_fn=vast_stacks)
    assert alone["objective"] == steadfit.json(*FIT, "--threads", 4)["objective"]


@pytest.mark.usefixtures("data")
def test_more_threads_than_openblas_has_buffers(steadfit):
    done = steadfit.run("audit", *FIT[1:], "--bootstrap", 200, "--threads", 192, "--json")
    assert done.stderr == ""
    assert json.loads(done.stdout)["objective"] == pytest.approx(steadfit.json(*FIT)["objective"])


def test_no_loop_or_call_of_blas_goes_round_its_seam():
    for path in (ROOT / "src").rglob("*.[ch]"):
        text = path.read_text()
        assert not re.search(r"pragma omp (?!simd|declare simd)", text), path
        for statement in text.split(";"):
            if re.search(r"(cblas|LAPACK)_\w+\(", statement):
                assert "SF_BLAS(" in statement, path


def test_four_threads_take_few_more_dual_sweeps_than_two():
    random = np.random.default_rng(0)
    rows, columns, entries = 120_000, 30_000, 20
    places = (columns ** random.random(rows * entries)).astype(np.int32) - 1
    x = sparse.csr_array(
        (np.ones(len(places)), places, np.arange(rows + 1) * entries), (rows, columns)
    )
    x.sum_duplicates()
    x.data[:] = entries**-0.5
    y = 2 * (x @ random.normal(size=columns)) + random.logistic(size=rows) / 2 > 0
    solvers = [
        Classifier("squared-hinge", alpha=3e-5, fit_intercept=False, n_jobs=threads)
        .fit(x, y)
        .report_["solver"]
        for threads in (2, 4)
    ]
    assert solvers[0]["method"] == "dual-ascent"
    assert solvers[0]["iterations"] < solvers[1]["iterations"] <= 1.7 * solvers[0]["iterations"]


@pytest.mark.usefixtures("data")
def test_the_report_says_how_long_one_thread_ran(steadfit):
    alone, shared = (steadfit.json(*FIT, "--threads", threads)["seconds"] for threads in (1, 2))
    assert alone["one_thread"] == alone["fit"]
    assert 0 < shared["one_thread"] < shared["fit"]
