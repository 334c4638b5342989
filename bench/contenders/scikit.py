"""scikit-learn's solvers, and Intel's versions of them."""

import importlib
from dataclasses import dataclass
from typing import Any

from bench.contenders.estimators import MOST_ITERATIONS, Fitting
from bench.problem import Problem


@dataclass(frozen=True)
class ScikitLearn(Fitting):
    solver: str
    dual: bool = False
    intel: bool = False

    @property
    def name(self) -> str:
        return f"scikit-learn{'-intelex' * self.intel} {self.solver}{' dual' * self.dual}"

    @property
    def first_exponent(self) -> int:
        return 0 if self.dual else -3

    def estimator(self, problem: Problem, tolerance: float) -> Any:
        # Imported late: the process that times steadfit must not load scikit-learn's OpenMP.
        from sklearn.svm import LinearSVC, LinearSVR

        linear = importlib.import_module(f"sklearn{'ex' * self.intel}.linear_model")
        common = {"fit_intercept": problem.intercept, "tol": tolerance, "random_state": 0}
        common["max_iter"] = MOST_ITERATIONS
        c = problem.c()
        if problem.loss in ("logistic", "softmax"):
            return linear.LogisticRegression(C=c, solver=self.solver, dual=self.dual, **common)
        if "hinge" in problem.loss:
            return LinearSVC(C=c, loss=problem.loss.replace("-", "_"), dual=self.dual, **common)
        if problem.loss == "quantile":
            return LinearSVR(C=c / 2, **common)
        return linear.Ridge(alpha=1 / c, solver=self.solver, **common, copy_X=problem.intercept)
