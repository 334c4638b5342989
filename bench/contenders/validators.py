"""Peers that tune or resample. Each run's weights end with the intercept."""

import re
import subprocess
import time
import warnings
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from joblib import Parallel, delayed, parallel_config
from sklearn.linear_model import LogisticRegression, LogisticRegressionCV, RidgeCV
from threadpoolctl import threadpool_limits

from bench.contenders import Run, Solve
from bench.contenders.commands import LiblinearCommand
from bench.contenders.served import Served
from bench.datasets import Matrix, Vector
from bench.machine import threads
from bench.problem import Problem


def _fitting(estimator: Any, problem: Problem, negative: int = -1) -> Solve:
    x, y = problem.arrays()
    y = np.where(y == -1, negative, y)
    warnings.simplefilter("ignore")  # the result is judged by its test loss

    def solve(_: float) -> Run:
        start = time.perf_counter()
        estimator.fit(x, y)
        return Run(time.perf_counter() - start, np.append(estimator.coef_, estimator.intercept_))

    return solve


@dataclass(frozen=True)
class LogisticCV:
    side_by_side: bool

    @property
    def name(self) -> str:
        return f"LogisticRegressionCV{', one process per core' if self.side_by_side else ''}"

    def prepare(self, problem: Problem) -> Solve:
        jobs = threads() if self.side_by_side else None
        if self.side_by_side:
            _start_pool()
        return _fitting(LogisticRegressionCV(scoring="neg_log_loss", n_jobs=jobs), problem)


@dataclass(frozen=True)
class RidgeLeaveOneOut:
    name = "RidgeCV"

    def prepare(self, problem: Problem) -> Solve:
        return _fitting(RidgeCV(alphas=np.logspace(-4, 4, 10)), problem)


def penalties_to_try(problem: Problem) -> Vector:
    """LogisticRegressionCV's ten, from the strongest."""
    return np.logspace(4, -4, 10) / len(problem.arrays()[1])


@dataclass(frozen=True)
class GlumCV:
    name = "glum's search"

    def prepare(self, problem: Problem) -> Solve:
        from glum import GeneralizedLinearRegressorCV

        is_logistic = problem.loss == "logistic"
        search = GeneralizedLinearRegressorCV(
            family="binomial" if is_logistic else "normal",
            l1_ratio=0,
            alphas=penalties_to_try(problem),
            cv=5,
        )
        return _fitting(search, problem, negative=0 if is_logistic else -1)


@dataclass(frozen=True)
class GlmnetCV(Served):
    peer: str = "glmnet"
    variant: str = "ridge search"

    @property
    def name(self) -> str:
        return "cv.glmnet"

    def penalties(self, problem: Problem) -> Vector:
        return penalties_to_try(problem)

    def prepare(self, problem: Problem) -> Solve:
        solve = super().prepare(replace(problem, intercept=True))
        return lambda _: solve(1e-7)  # its default


@dataclass(frozen=True)
class Bbai:
    name = "bbai"

    def prepare(self, problem: Problem) -> Solve:
        from bbai.glm import LogisticRegression as Tuned  # importing it starts its engine

        return _fitting(Tuned(), problem, negative=0)


@dataclass(frozen=True)
class OneFit:
    solver: str

    @property
    def name(self) -> str:
        return f"one scikit-learn fit, {self.solver}"

    def prepare(self, problem: Problem) -> Solve:
        return _fitting(LogisticRegression(C=problem.c(), solver=self.solver), problem)


@dataclass(frozen=True)
class LiblinearSearch:
    """The search saves no model. The fit at its choice is left out of the time."""

    name = "liblinear-train -s 0 -C"

    def prepare(self, problem: Problem) -> Solve:
        text, rows = problem.text(), len(problem.arrays()[1])

        def solve(_: float) -> Run:
            start = time.perf_counter()
            output = subprocess.check_output(["liblinear-train", "-s", "0", "-C", text], text=True)
            seconds = time.perf_counter() - start
            c = float(re.findall(r"Best C = (\S+)", output)[0])
            chosen = Problem(problem.data, problem.loss, 1 / (c * rows))
            return Run(seconds, np.append(LiblinearCommand(0).prepare(chosen)(0.01).weights, 0))

        return solve


def _refit(estimator: Any, x: Matrix, y: Vector, seed: int) -> Any:
    warnings.simplefilter("ignore")
    counts = np.bincount(np.random.default_rng(seed).integers(len(y), size=len(y)), None, len(y))
    drawn = counts > 0
    return estimator.fit(x[drawn], y[drawn], counts[drawn]).decision_function(x)


def _start_pool() -> None:
    """Starts joblib's processes outside the clock, each with one thread so that none competes."""
    parallel_config("loky", inner_max_num_threads=1)
    threadpool_limits(1)
    Parallel(threads())(delayed(LogisticRegression)() for _ in range(8 * threads()))


@dataclass(frozen=True)
class BootstrapLoop:
    solver: str
    resamples: int

    @property
    def name(self) -> str:
        return f"scikit-learn {self.solver}, one process per core"

    def prepare(self, problem: Problem) -> Solve:
        x, y = problem.arrays()
        estimator = LogisticRegression(C=problem.c(), solver=self.solver)
        whole = _fitting(estimator, problem)
        _start_pool()

        def solve(tolerance: float) -> Run:
            start = time.perf_counter()
            weights = whole(tolerance).weights
            refits = (delayed(_refit)(estimator, x, y, seed) for seed in range(self.resamples))
            Parallel(threads())(refits)
            return Run(time.perf_counter() - start, weights)

        return solve
