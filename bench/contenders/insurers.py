"""The contenders on the motor policies."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from bench.contenders import Solve
from bench.contenders.estimators import MOST_ITERATIONS, Fitting
from bench.contenders.library import Library
from bench.datasets import Matrix, Vector
from bench.policies import TWEEDIE_POWER, PolicyPath, rows_of
from bench.problem import Problem


class Glum(Fitting):
    """It gets tabmat's matrix, which holds each category as its codes."""

    name = "glum"
    first_exponent = -3

    def inputs(self, problem: Problem) -> tuple[Matrix, Vector]:
        import tabmat

        rows = rows_of(problem.data)
        return tabmat.from_pandas(rows.frame, cat_threshold=1, cat_position="end"), rows.y

    def family(self, problem: Problem) -> str:
        return f"tweedie ({TWEEDIE_POWER})" if problem.loss == "tweedie" else problem.loss

    def estimator(self, problem: Problem, tolerance: float) -> Any:
        from glum import GeneralizedLinearRegressor

        penalty: dict[str, Any] = {"alpha": problem.penalty, "l1_ratio": 0}
        if isinstance(problem, PolicyPath):
            penalty = {"alpha": list(problem.l1s()), "l1_ratio": 1, "alpha_search": True}
        return GeneralizedLinearRegressor(
            family=self.family(problem), link="log", gradient_tol=tolerance, **penalty
        )

    def weights(self, fitted: Any, problem: Problem) -> Vector:
        if isinstance(problem, PolicyPath):
            return np.column_stack([fitted.coef_path_, fitted.intercept_path_]).ravel()
        return super().weights(fitted, problem)


class GlumSearch(Glum):
    name = "glum, 10 values and 5 folds"

    def estimator(self, problem: Problem, tolerance: float) -> Any:
        from glum import GeneralizedLinearRegressorCV

        del tolerance  # it keeps its default
        return GeneralizedLinearRegressorCV(
            family=self.family(problem), link="log", l1_ratio=0, n_alphas=10, cv=5
        )


@dataclass(frozen=True)
class ScikitLearnGlm(Fitting):
    solver: str
    dense: bool = False
    first_exponent = -3

    @property
    def name(self) -> str:
        return f"scikit-learn {self.solver}{' (made dense)' * self.dense}"

    def inputs(self, problem: Problem) -> tuple[Matrix, Vector]:
        x, y = problem.arrays()
        return x.toarray() if self.dense else x, y

    def estimator(self, problem: Problem, tolerance: float) -> Any:
        from sklearn import linear_model

        common = {"alpha": problem.penalty, "solver": self.solver, "tol": tolerance}
        common["max_iter"] = MOST_ITERATIONS
        if problem.loss == "tweedie":
            return linear_model.TweedieRegressor(power=TWEEDIE_POWER, link="log", **common)
        return getattr(linear_model, f"{problem.loss.title()}Regressor")(**common)


@dataclass(frozen=True)
class SteadfitTuned:
    name = "steadfit"

    def prepare(self, problem: Problem) -> Solve:
        library, (x, y) = Library(), problem.arrays()
        settings: dict[str, object] = {"loss": problem.loss}
        weights = problem.row_weights()
        return lambda _: library.fit(x, y, settings, with_intercept=True, row_weights=weights)
