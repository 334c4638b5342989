"""Snap ML, Cyanure, glum, skglm and SciPy, each as its own documentation states the objective."""

import time
from dataclasses import dataclass
from typing import Any

import numpy as np
import scipy.optimize
import scipy.sparse

from bench import machine
from bench.contenders import Run, Solve
from bench.contenders.estimators import MOST_ITERATIONS, Fitting
from bench.datasets import Matrix, Vector
from bench.problem import HUBER_K, Problem, joined


def by_columns(x: Matrix) -> Matrix:
    return x.tocsc() if scipy.sparse.issparse(x) else np.asfortranarray(x)


@dataclass(frozen=True)
class SnapMl(Fitting):
    """It sums the losses, keeps the rows as floats, and penalises an intercept."""

    dual: bool = True
    first_exponent = -1

    @property
    def name(self) -> str:
        return f"Snap ML {'dual' if self.dual else 'primal'}"

    def inputs(self, problem: Problem) -> tuple[Matrix, Vector]:
        x, y = problem.arrays()
        return (x if self.dual else by_columns(x)).astype(np.float32), y

    def estimator(self, problem: Problem, tolerance: float) -> Any:
        import snapml

        common = {"regularizer": 1 / problem.c(), "tol": tolerance, "max_iter": MOST_ITERATIONS}
        common |= {"n_jobs": machine.threads(), "fit_intercept": problem.intercept}
        if "hinge" in problem.loss:
            return snapml.SupportVectorMachine(problem.loss.replace("-", "_"), **common)
        kind = snapml.LinearRegression if problem.loss == "squared" else snapml.LogisticRegression
        return kind(dual=self.dual, **common)


@dataclass(frozen=True)
class Cyanure(Fitting):
    solver: str
    eager: bool = False  # checks its gap every other epoch
    first_exponent = -1

    @property
    def name(self) -> str:
        return f"Cyanure {self.solver}{', eager' * self.eager}"

    def inputs(self, problem: Problem) -> tuple[Matrix, Vector]:
        x, y = problem.arrays()
        return x, y.astype(np.int32 if problem.loss == "softmax" else x.dtype)

    def estimator(self, problem: Problem, tolerance: float) -> Any:
        from cyanure import estimators

        halved = problem.loss == "squared-hinge"  # its loss is half of ours
        common = {
            "lambda_1": problem.penalty / (1 + halved),
            "fit_intercept": problem.intercept,
            "tol": tolerance,
            "solver": self.solver,
            "max_iter": MOST_ITERATIONS,
            "n_threads": machine.threads(),
            "verbose": False,
            "safe": False,
        }
        common |= {"duality_gap_interval": 2} if self.eager else {}
        if problem.loss == "squared":
            return estimators.Regression(**common)
        losses = {"softmax": "multiclass-logistic", "squared-hinge": "sqhinge"}
        return estimators.Classifier(losses.get(problem.loss, problem.loss), **common)

    def weights(self, fitted: Any, problem: Problem) -> Vector:
        lines = fitted.coef_.reshape(-1, problem.outputs()).T
        return joined(lines, np.ravel(fitted.intercept_) if problem.intercept else None)


@dataclass(frozen=True)
class Glum(Fitting):
    name = "glum"
    first_exponent = -3

    def inputs(self, problem: Problem) -> tuple[Matrix, Vector]:
        x, y = problem.arrays()
        return by_columns(x), ((y + 1) / 2 if problem.loss == "logistic" else y).astype(x.dtype)

    def estimator(self, problem: Problem, tolerance: float) -> Any:
        from glum import GeneralizedLinearRegressor

        return GeneralizedLinearRegressor(
            family="binomial" if problem.loss == "logistic" else "normal",
            alpha=problem.penalty,
            l1_ratio=0,
            fit_intercept=problem.intercept,
            gradient_tol=tolerance,
            max_iter=1000,
        )


@dataclass(frozen=True)
class Skglm(Fitting):
    """Huber and hinge loss, by coordinate descent."""

    name = "skglm"
    first_exponent = -2

    def inputs(self, problem: Problem) -> tuple[Matrix, Vector]:
        x, y = problem.arrays()
        return (x if problem.loss == "hinge" else by_columns(x)), y

    def estimator(self, problem: Problem, tolerance: float) -> Any:
        from skglm import GeneralizedLinearEstimator, LinearSVC, datafits, penalties, solvers

        common = {"tol": tolerance, "max_iter": 1000, "fit_intercept": problem.intercept}
        if problem.loss == "hinge":
            return LinearSVC(C=problem.c(), **common)
        ridge = penalties.L1_plus_L2(problem.penalty, 0.0)
        solver = solvers.AndersonCD(**common, p0=problem.arrays()[0].shape[1])
        return GeneralizedLinearEstimator(datafits.Huber(HUBER_K), ridge, solver)

    def prepare(self, problem: Problem) -> Solve:
        x, y = self.inputs(problem)
        few = x[:100].asformat(x.format) if scipy.sparse.issparse(x) else x[:100].copy("K")
        self.estimator(problem, 1e-2).fit(few, y[:100])  # compiles it outside the clock
        return super().prepare(problem)


@dataclass(frozen=True)
class ScipyHuber:
    """As scikit-learn's HuberRegressor works, but without the scale that it also fits."""

    name = "SciPy L-BFGS-B"
    first_exponent = -5

    def prepare(self, problem: Problem) -> Solve:
        x, y = problem.arrays()
        columns = x.shape[1]

        def objective(line: Vector) -> tuple[float, Vector]:
            w = line[:columns]
            residuals = x @ w + line[columns:].sum() - y
            slopes = residuals.clip(-HUBER_K, HUBER_K)
            value = slopes @ (residuals - slopes / 2) / len(y) + problem.penalty / 2 * w @ w
            gradient = x.T @ slopes / len(y) + problem.penalty * w
            return value, np.append(gradient, [slopes.mean()] * problem.intercept)

        def solve(tolerance: float) -> Run:
            start = time.perf_counter()
            options = {"ftol": tolerance, "gtol": 0}
            zeros = np.zeros(columns + problem.intercept)
            found = scipy.optimize.minimize(objective, zeros, (), "L-BFGS-B", True, options=options)
            return Run(time.perf_counter() - start, found.x)

        return solve
