"""What is to be minimised, and the objective by which every contender is judged."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from bench import datasets
from bench.datasets import Matrix, Vector

LOSSES: dict[str, Callable[[Vector, Vector], Vector]] = {
    "logistic": lambda scores, y: np.logaddexp(0, -y * scores),
    "hinge": lambda scores, y: np.maximum(0, 1 - y * scores),
    "squared": lambda scores, y: (scores - y) ** 2 / 2,
}


@dataclass(frozen=True)
class Problem:
    """Mean loss + (penalty / 2) |w|^2, with no intercept."""

    data: str
    loss: str
    penalty: float
    optimum: float
    from_text: bool = False

    @property
    def tolerance(self) -> float:
        return 1e-4 if self.loss == "hinge" else 1e-6

    def arrays(self) -> tuple[Matrix, Vector]:
        rounded = self.from_text and self.data == "fashion"
        return datasets.arrays("fashion-text" if rounded else self.data)

    def text(self) -> Path:
        return datasets.text(self.data)

    def c(self) -> float:
        """The penalty as LIBLINEAR and scikit-learn's classifiers take it."""
        return 1 / (self.penalty * len(self.arrays()[1]))

    def objective(self, weights: Vector) -> float:
        x, y = self.arrays()
        losses = LOSSES[self.loss](x @ weights, y)
        return float(losses.mean() + self.penalty / 2 * weights @ weights)

    def gap(self, weights: Vector) -> float:
        """(F - F*) / F."""
        objective = self.objective(weights)
        gap = (objective - self.optimum) / objective
        if gap < -self.tolerance / 100:
            raise ValueError(f"{objective!r} is below the stated optimum of {self}")
        return gap
