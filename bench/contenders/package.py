"""steadfit's Python package, as the build lays it out."""

import timeit
from dataclasses import dataclass
from typing import Any

import steadfit

from bench.contenders import Run, Solve
from bench.contenders.estimators import Fitting
from bench.problem import HUBER_K, Problem


@dataclass(frozen=True)
class SteadfitPackage(Fitting):
    name = "steadfit from Python"

    def estimator(self, problem: Problem, tolerance: float) -> Any:
        numbers = problem.loss in ("squared", "huber", "quantile")
        kind: Any = steadfit.Regressor if numbers else steadfit.Classifier
        return kind(
            problem.loss,
            alpha=problem.penalty,
            fit_intercept=problem.intercept,
            tol=tolerance,
            **({"huber_k": HUBER_K} if problem.loss == "huber" else {}),
        )


@dataclass(frozen=True)
class Predicting:
    """Fits once, and times `predict` on the first rows."""

    fitting: Fitting
    rows: int

    @property
    def name(self) -> str:
        return self.fitting.name

    def prepare(self, problem: Problem) -> Solve:
        x, y = self.fitting.inputs(problem)
        fitted = self.fitting.estimator(problem, 1e-3).fit(x, y)
        weights, rows = self.fitting.weights(fitted, problem), x[: self.rows]
        calls = 200 if self.rows < 1000 else 1
        timer = timeit.Timer(lambda: fitted.predict(rows))
        return lambda _: Run(timer.timeit(calls) / calls, weights)
