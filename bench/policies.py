"""French motor policies (freMTPL2), and the three models that an insurer fits to them.

Each target is a rate, with its denominator as the row's weight, which every peer can take.
"""

from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any

import numpy as np
import pandas as pd
import scipy.sparse
from scipy.special import xlogy

from bench import datasets, paths
from bench.datasets import Matrix, Vector
from bench.lasso_problem import PATH_RATIO, UnprovenLasso
from bench.problem import Problem

NUMBERS = ["VehPower", "VehAge", "DrivAge", "BonusMalus", "Density"]
CATEGORIES = ["Area", "VehBrand", "VehGas", "Region"]
TWEEDIE_POWER = 1.5


def _join() -> pd.DataFrame:
    """With the usual caps on claims, exposures and amounts, and the numbers standardised."""
    table = pd.read_csv(datasets.existing(paths.SHARED_DATA / "freMTPL2freq.csv.xz"))
    costs = pd.read_csv(datasets.existing(paths.SHARED_DATA / "freMTPL2sev.csv.xz"))
    claims = costs.ClaimAmount.clip(upper=100_000).groupby(costs.IDpol).agg(["sum", "size"])
    table = table.join(claims, on="IDpol").fillna(0)
    table["ClaimNb"], table["Exposure"] = table.ClaimNb.clip(upper=4), table.Exposure.clip(upper=1)
    table[NUMBERS] = (table[NUMBERS] - table[NUMBERS].mean()) / table[NUMBERS].std()
    return table.astype(dict.fromkeys(CATEGORIES, "category"))


@dataclass(frozen=True)
class Rows:
    frame: pd.DataFrame
    y: Vector
    weights: Vector
    x: Matrix  # the frame as CSR, with an indicator for every level


@lru_cache(maxsize=2)
def rows_of(name: str) -> Rows:
    """The name is a loss, and then "all", "train" or "test", which is every fifth row."""
    loss, part = name.split("-")
    table = datasets.remembered("policies", _join)
    amount, weight = {
        "poisson": ("ClaimNb", "Exposure"),
        "gamma": ("sum", "size"),
        "tweedie": ("sum", "Exposure"),
    }[loss]
    table = table[table[weight] > 0]
    if part != "all":
        table = table[(np.arange(len(table)) % 5 == 4) == (part == "test")]
    count, width = len(table), len(NUMBERS) + len(CATEGORIES)
    firsts = np.cumsum([len(NUMBERS), *(len(table[name].cat.categories) for name in CATEGORIES)])
    columns = np.tile(np.arange(width, dtype=np.int32), (count, 1))
    values = np.ones((count, width))
    values[:, : len(NUMBERS)] = table[NUMBERS]
    for k, name in enumerate(CATEGORIES):
        columns[:, len(NUMBERS) + k] = firsts[k] + table[name].cat.codes
    starts = np.arange(count + 1, dtype=np.int32) * width
    x = scipy.sparse.csr_matrix((values.ravel(), columns.ravel(), starts), (count, firsts[-1]))
    weights = table[weight].to_numpy(float, copy=True)
    return Rows(table[NUMBERS + CATEGORIES], table[amount].to_numpy(float) / weights, weights, x)


def half_deviances(loss: str, scores: Vector, y: Vector) -> Any:
    if loss == "poisson":
        return xlogy(y, y) - y * (scores + 1) + np.exp(scores)
    if loss == "gamma":
        return scores - np.log(y) + y * np.exp(-scores) - 1
    a, b = 2 - TWEEDIE_POWER, TWEEDIE_POWER - 1
    return np.exp(a * scores) / a + y * np.exp(-b * scores) / b - y**a / (a * b)


@dataclass(frozen=True)
class PolicyProblem(Problem):
    """Weighted mean of half the deviance + (penalty / 2) |w|^2, with an intercept."""

    intercept: bool = field(default=True, kw_only=True)

    def rows(self) -> Rows:
        return rows_of(self.data)

    def arrays(self) -> tuple[Matrix, Vector]:
        return self.rows().x, self.rows().y

    def row_weights(self) -> Vector:
        return self.rows().weights

    def mean_loss(self, weights: Vector) -> float:
        x, y = self.arrays()
        losses = half_deviances(self.loss, x @ weights[:-1] + weights[-1], y)
        return float(np.average(losses, weights=self.row_weights()))

    def objective(self, weights: Vector) -> float:
        return self.mean_loss(weights) + self.penalty / 2 * float(weights[:-1] @ weights[:-1])


@dataclass(frozen=True)
class PolicyPath(UnprovenLasso):
    """The Poisson lasso's path."""

    def arrays(self) -> tuple[Matrix, Vector]:
        return rows_of(self.data).x, rows_of(self.data).y

    def row_weights(self) -> Vector:
        return rows_of(self.data).weights

    def l1s(self) -> Vector:
        (x, y), shares = self.arrays(), self.row_weights() / self.row_weights().sum()
        top = abs(x.T @ (shares * (y - shares @ y))).max()
        return np.asarray(top * np.geomspace(1, PATH_RATIO, 100))

    def mean_losses(self, scores: Vector) -> Vector:
        y, weights = self.arrays()[1], self.row_weights()
        losses = (half_deviances(self.loss, line, y) for line in scores)
        return np.array([np.average(line, weights=weights) for line in losses])
