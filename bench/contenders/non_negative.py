"""The peers for least squares and the lasso without negative weights."""

import time
from dataclasses import dataclass
from typing import Any

import numpy as np
import scipy.optimize

from bench.contenders import Run, Solve
from bench.contenders.estimators import MOST_ITERATIONS, Fitting
from bench.datasets import Matrix, Vector
from bench.lasso_problem import NonNegativeProblem
from bench.problem import Problem


@dataclass(frozen=True)
class SciPyNnls:
    """It has no tolerance and no intercept. `LinearRegression(positive=True)` calls it too."""

    by_gram: bool = False  # on a Cholesky factor of the normal equations

    @property
    def name(self) -> str:
        return f"SciPy nnls{' (Gram)' * self.by_gram}"

    def prepare(self, problem: Problem) -> Solve:
        x, y = problem.arrays()

        def solve(_: float) -> Run:
            start = time.perf_counter()
            means, centred = x.mean(axis=0), y - y.mean()
            if self.by_gram:
                # All in NumPy, since SciPy's BLAS has threads of its own that would compete.
                factor = np.linalg.cholesky(x.T @ x - len(y) * np.outer(means, means))
                weights = scipy.optimize.nnls(factor.T, np.linalg.solve(factor, x.T @ centred))[0]
            else:
                weights = scipy.optimize.nnls(x - means, centred)[0]
            intercept = y.mean() - means @ weights
            return Run(time.perf_counter() - start, np.append(weights, intercept))

        return solve


@dataclass(frozen=True)
class PositiveLasso(Fitting):
    by_gram: bool = False
    first_exponent = -2

    @property
    def name(self) -> str:
        return f"scikit-learn{' (Gram)' * self.by_gram}"

    def inputs(self, problem: Problem) -> tuple[Matrix, Vector]:
        x, y = problem.arrays()
        return np.asfortranarray(x) if isinstance(x, np.ndarray) else x.tocsc(), y

    def estimator(self, problem: Problem, tolerance: float) -> Any:
        from sklearn.linear_model import Lasso

        assert isinstance(problem, NonNegativeProblem)
        return Lasso(
            problem.l1s()[0],
            positive=True,
            precompute=self.by_gram,
            tol=tolerance,
            max_iter=MOST_ITERATIONS,
        )
