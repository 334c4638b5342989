"""scikit-learn's solvers."""

import time
import warnings
from dataclasses import dataclass
from typing import Any

from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.svm import LinearSVC

from bench.contenders import Run, Solve
from bench.problem import Problem


@dataclass(frozen=True)
class ScikitLearn:
    solver: str
    dual: bool = False

    @property
    def name(self) -> str:
        return f"scikit-learn {self.solver}{' dual' if self.dual else ''}"

    def estimator(self, problem: Problem, tolerance: float) -> Any:
        common = {"fit_intercept": False, "tol": tolerance, "max_iter": 100_000, "random_state": 0}
        if problem.loss == "logistic":
            return LogisticRegression(C=problem.c(), solver=self.solver, dual=self.dual, **common)
        if problem.loss == "hinge":
            return LinearSVC(C=problem.c(), loss="hinge", dual=self.dual, **common)
        return Ridge(alpha=1 / problem.c(), solver=self.solver, copy_X=False, **common)

    def prepare(self, problem: Problem) -> Solve:
        x, y = problem.arrays()
        warnings.simplefilter("ignore")  # convergence is judged by the objective

        def solve(tolerance: float) -> Run:
            estimator = self.estimator(problem, tolerance)
            start = time.perf_counter()
            estimator.fit(x, y)
            return Run(time.perf_counter() - start, estimator.coef_.ravel())

        return solve
