"""The Python package: the exact solver's rows again, what it adds to C, and small calls."""

import re
import timeit
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass, replace
from multiprocessing import get_context
from pathlib import Path
from typing import Any

import numpy as np

from bench.contenders.library import SteadfitLibrary
from bench.contenders.package import SteadfitPackage, estimator_for
from bench.contenders.scikit import ScikitLearn
from bench.problem import Problem
from bench.race import Race, time_contender
from bench.suites import exact
from bench.table import Comparison, Timing

HEART = Problem("heart_scale", "logistic", 1e-2, optimum=0.3787752433)
FASHION = exact.ROWS[0].problem


def _resident(field: str) -> int:
    status = Path("/proc/self/status").read_text()
    return 1024 * int(re.findall(rf"{field}:\s+(\d+)", status)[0])


def _added_memory(problem: Problem) -> float:
    """The rise of peak memory during a fit, as a share of the data."""
    x, y = problem.arrays()
    estimator = estimator_for(problem, problem.tolerance)
    Path("/proc/self/clear_refs").write_text("5")  # resets the peak
    before = _resident("VmRSS")
    estimator.fit(x, y)
    return float((_resident("VmHWM") - before) / x.nbytes)


@dataclass(frozen=True)
class Overhead:
    """The package beside the C library that it calls."""

    name = "overhead-fashion"

    def prepare(self) -> None:
        FASHION.arrays()

    def time_ours(self) -> Timing:
        return time_contender(SteadfitPackage(), FASHION, FASHION.tolerance)

    def compare(self) -> Comparison:
        with ProcessPoolExecutor(1, get_context("spawn")) as pool:
            share = pool.submit(_added_memory, FASHION).result()
        work = f"logistic, fashion, from Python beside C; adds {share:.1%} to the data's memory"
        library = time_contender(SteadfitLibrary(), FASHION, FASHION.tolerance)
        return Comparison(work, self.time_ours(), library, target=0.95)


@dataclass(frozen=True)
class Prediction:
    """`predict` on the first rows of heart_scale, as a dense array."""

    name: str
    rows: int
    target: float

    def prepare(self) -> None:
        HEART.arrays()

    def _time(self, name: str, estimator: Any) -> Timing:
        x, y = HEART.arrays()
        x = x.toarray()
        rows = x[: self.rows]
        gap = HEART.gap(estimator.fit(x, y).coef_.ravel())
        seconds = timeit.repeat(lambda: estimator.predict(rows), number=200, repeat=15)
        return Timing(name, float(np.median(seconds)) / 200, gap, gap <= HEART.tolerance)

    def time_ours(self) -> Timing:
        return self._time("steadfit", estimator_for(HEART, HEART.tolerance))

    def compare(self) -> Comparison:
        peer = self._time("scikit-learn", ScikitLearn("liblinear").estimator(HEART, 1e-4))
        return Comparison(
            f"predict, heart_scale, {self.rows} row(s)", self.time_ours(), peer, self.target
        )


SCIKIT_LEARN = [peer for peer in exact.PEERS["logistic"] if isinstance(peer, ScikitLearn)]

ROWS = [
    Race(
        "fit-heart", "logistic, heart_scale, λ = 1e-02", HEART, SteadfitPackage(), SCIKIT_LEARN, 3
    ),
    Prediction("predict-one", 1, target=3),
    Prediction("predict-batch", 270, target=2),
    Overhead(),
    *(replace(row, work=f"{row.work}, from Python", ours=SteadfitPackage()) for row in exact.ROWS),
]
