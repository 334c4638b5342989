"""steadfit's Python package, as the build lays it out."""

import importlib
import sys
import time
from dataclasses import dataclass
from typing import Any

from bench import paths
from bench.contenders import Run, Solve
from bench.problem import Problem


def estimator_for(problem: Problem, tolerance: float) -> Any:
    if (folder := str(paths.ROOT / "build" / "python")) not in sys.path:
        sys.path.insert(0, folder)
    package = importlib.import_module("steadfit")
    kind = package.Regressor if problem.loss == "squared" else package.Classifier
    return kind(problem.loss, alpha=problem.penalty, fit_intercept=False, tol=tolerance)


@dataclass(frozen=True)
class SteadfitPackage:
    name = "steadfit from Python"

    def prepare(self, problem: Problem) -> Solve:
        x, y = problem.arrays()

        def solve(tolerance: float) -> Run:
            estimator = estimator_for(problem, tolerance)
            start = time.perf_counter()
            estimator.fit(x, y)
            return Run(time.perf_counter() - start, estimator.coef_.ravel())

        return solve
