"""What is to be minimised, and the objective by which every contender is judged."""

import math
from collections.abc import Callable
from dataclasses import KW_ONLY, dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
from scipy.special import huber, logsumexp

from bench import datasets, paths
from bench.datasets import Matrix, Vector

HUBER_K = 1.35

LOSSES: dict[str, Callable[[Vector, Vector], Vector]] = {
    "logistic": lambda scores, y: np.logaddexp(0, -y * scores),
    "softmax": lambda scores, y: logsumexp(scores, 1) - scores[range(len(y)), y.astype(int)],
    "hinge": lambda scores, y: np.maximum(0, 1 - y * scores),
    "squared-hinge": lambda scores, y: np.maximum(0, 1 - y * scores) ** 2,
    "squared": lambda scores, y: (scores - y) ** 2 / 2,
    "huber": lambda scores, y: huber(HUBER_K, scores - y),
    "quantile": lambda scores, y: abs(scores - y) / 2,
}


def joined(weights: Any, intercepts: Any = None) -> Vector:
    """As a run returns them: for each output its weights, and then its intercept if it has one."""
    parts = [np.atleast_2d(weights), *([] if intercepts is None else [np.c_[intercepts]])]
    return np.hstack(parts, dtype=np.float64).ravel()


@dataclass(frozen=True)
class Problem:
    """Mean loss + (penalty / 2) |w|^2. An intercept is not penalised."""

    data: str
    loss: str
    penalty: float
    _: KW_ONLY
    from_text: bool = False
    intercept: bool = False
    one_thread: bool = False

    @property
    def tolerance(self) -> float:
        """Single-precision solvers get no closer than a kink lets the others."""
        return 1e-4 if self.loss in ("hinge", "quantile") or "float" in self.data else 1e-6

    def arrays(self) -> tuple[Matrix, Vector]:
        rounded = self.from_text and self.data == "fashion"
        return datasets.arrays("fashion-text" if rounded else self.data)

    def row_weights(self) -> Vector | None:
        return None

    def text(self) -> Path:
        return datasets.text(self.data)

    def outputs(self) -> int:
        return int(self.arrays()[1].max()) + 1 if self.loss == "softmax" else 1

    def data_bytes(self) -> int:
        return datasets.bytes_of(self.arrays()[0])

    def c(self) -> float:
        """The penalty as LIBLINEAR and scikit-learn's classifiers take it."""
        return 1 / (self.penalty * len(self.arrays()[1]))

    def settings(self) -> dict[str, object]:
        """As steadfit's options."""
        settings: dict[str, object] = {"loss": self.loss, "lambda": self.penalty}
        settings["no-intercept"] = "false" if self.intercept else "true"
        return settings | ({"huber-k": HUBER_K} if self.loss == "huber" else {})

    def objective(self, weights: Vector) -> float:
        x, y = self.arrays()
        lines = weights.reshape(self.outputs(), -1)
        penalised = lines[:, : x.shape[1]]
        scores = x @ penalised.T + (lines[:, -1] if self.intercept else 0)
        losses = LOSSES[self.loss](scores.squeeze(), y)
        return float(losses.mean() + self.penalty / 2 * (penalised**2).sum())

    def optimum_path(self) -> Path:
        """Where bench/optimum.py leaves F*."""
        return paths.CACHE / "optima" / repr(replace(self, one_thread=False))

    def gap(self, weights: Vector) -> float:
        """(F - F*) / F."""
        if weights.size != self.outputs() * (self.arrays()[0].shape[1] + self.intercept):
            return math.inf
        objective = self.objective(weights)
        gap = (objective - float(self.optimum_path().read_text())) / objective
        if gap < -self.tolerance / 100:
            raise ValueError(f"{objective!r} is below the supposed optimum of {self}")
        return math.inf if math.isnan(gap) else gap

    def optimum_near(self, weights: Vector) -> str:
        """The content of that file, given all but exact weights."""
        return repr(self.objective(weights))
