"""Lasso problems, at one l1 or along a path, and a lower bound on their optima."""

import math
from dataclasses import dataclass, field

import numpy as np
from scipy.special import expit, xlogy

from bench import datasets
from bench.datasets import Matrix, Vector
from bench.problem import LOSSES, Problem

PATH_RATIO = 0.01
REFERENCE_GAP = 1e-8


@dataclass(frozen=True)
class LassoProblem(Problem):
    """Mean loss + l1 |w|_1, with an intercept. Weights are one line (w, b) for each l1."""

    penalty: float = 0
    intercept: bool = field(default=True, kw_only=True)
    divisor: int | None = None  # l1 is the empty model's over this; None for the whole path

    def arrays(self) -> tuple[Matrix, Vector]:
        x, y = datasets.arrays(self.data)
        return (x.toarray() if self.data == "colon-cancer" else x), y

    def l1s(self) -> Vector:
        x, y = self.arrays()
        top = abs(x.T @ (y - y.mean())).max() / len(y) / (2 if self.loss == "logistic" else 1)
        shares = [1 / self.divisor] if self.divisor else np.geomspace(1, PATH_RATIO, 100)
        return np.asarray(top * np.asarray(shares))

    def limits(self) -> dict[str, object]:
        """steadfit's options for any bounds on the weights."""
        return {}

    def mean_losses(self, scores: Vector) -> Vector:
        return np.asarray(LOSSES[self.loss](scores, self.arrays()[1]).mean(axis=1))

    def _scores_and_objectives(self, weights: Vector) -> tuple[Vector, Vector]:
        x = self.arrays()[0]
        lines = weights.reshape(-1, x.shape[1] + 1)
        scores = (x @ lines[:, :-1].T + lines[:, -1]).T
        penalties = self.l1s() * abs(lines[:, :-1]).sum(axis=1)
        return scores, self.mean_losses(scores) + penalties

    def _dual_values(self, scores: Vector) -> Vector:
        """Fenchel's lower bounds, at the residuals made feasible."""
        x, y = self.arrays()
        duals = y * expit(-y * scores) if self.loss == "logistic" else y - scores
        up, down = duals.clip(min=0), (-duals).clip(min=0)
        ratio = up.sum(axis=1, keepdims=True) / down.sum(axis=1, keepdims=True)
        duals = up * np.minimum(1, 1 / ratio) - down * np.minimum(1, ratio)
        duals *= np.minimum(1, self.l1s() * len(y) / abs(x.T @ duals.T).max(axis=0))[:, None]
        if self.loss == "logistic":
            chances = abs(duals)
            values = -xlogy(chances, chances) - xlogy(1 - chances, 1 - chances)
        else:
            values = duals * (y - duals / 2)
        return np.asarray(values.mean(axis=1))

    def optimum_near(self, weights: Vector) -> str:
        """Lower bounds, proven here in NumPy. steadfit only supplies a point to prove them at."""
        scores, objectives = self._scores_and_objectives(weights)
        bounds = self._dual_values(scores)
        if not (objectives - bounds <= REFERENCE_GAP * objectives).all():
            raise ValueError(f"no tight lower bound for {self}")
        return " ".join(map(repr, bounds.tolist()))

    def gap(self, weights: Vector) -> float:
        """The largest (F - F*) / F over the values of l1; infinite if a peer left some out."""
        bounds = np.loadtxt(self.optimum_path(), ndmin=1)
        if weights.size != len(bounds) * (self.arrays()[0].shape[1] + 1):
            return math.inf
        objectives = self._scores_and_objectives(weights)[1]
        return float(np.nan_to_num((objectives - bounds) / objectives, nan=math.inf).max())


@dataclass(frozen=True)
class UnprovenLasso(LassoProblem):
    """F* is the objective of the closer fit, as in Problem."""

    def optimum_near(self, weights: Vector) -> str:
        return " ".join(map(repr, self._scores_and_objectives(weights)[1].tolist()))

    def gap(self, weights: Vector) -> float:
        gap = super().gap(weights)
        if gap < -self.tolerance / 100:
            raise ValueError(f"a result is below the supposed optimum of {self}")
        return gap


@dataclass(frozen=True)
class NonNegativeProblem(UnprovenLasso):
    """Squared loss and no negative weight. Without a divisor there is no penalty."""

    def l1s(self) -> Vector:
        x, y = self.arrays()
        top = (x.T @ (y - y.mean())).max() / len(y)
        return np.array([top / self.divisor if self.divisor else 0.0])

    def limits(self) -> dict[str, object]:
        return {"non-negative": "true"}

    def gap(self, weights: Vector) -> float:
        return super().gap(weights) if weights[:-1].min() >= 0 else math.inf
