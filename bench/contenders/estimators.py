"""What contenders with scikit-learn's interface share."""

import time
import warnings
from abc import ABC, abstractmethod
from typing import Any

from bench.contenders import Run, Solve
from bench.datasets import Matrix, Vector
from bench.problem import Problem, joined

MOST_ITERATIONS = 100_000


class Fitting(ABC):
    @property
    @abstractmethod
    def name(self) -> str: ...

    @abstractmethod
    def estimator(self, problem: Problem, tolerance: float) -> Any: ...

    def inputs(self, problem: Problem) -> tuple[Matrix, Vector]:
        """The data in the form that it likes best. The conversion is not timed."""
        return problem.arrays()

    def weights(self, fitted: Any, problem: Problem) -> Vector:
        return joined(fitted.coef_, fitted.intercept_ if problem.intercept else None)

    def prepare(self, problem: Problem) -> Solve:
        x, y = self.inputs(problem)
        warnings.simplefilter("ignore")  # convergence is judged by the objective
        self.estimator(problem, 1)  # imports its package
        weighted = {} if problem.row_weights() is None else {"sample_weight": problem.row_weights()}

        def solve(tolerance: float) -> Run:
            estimator = self.estimator(problem, tolerance)
            start = time.perf_counter()
            estimator.fit(x, y, **weighted)
            seconds = time.perf_counter() - start
            return Run(seconds, self.weights(estimator, problem))

        return solve
