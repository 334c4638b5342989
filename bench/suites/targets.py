"""Ridge on many targets, with a penalty tuned for each."""

from dataclasses import dataclass
from time import perf_counter
from typing import Any

import numpy as np
import steadfit
from sklearn.linear_model import RidgeCV

from bench.table import Comparison, Timing

ROWS_TO_TEST = 5000
REPEATS = 2
TOLERANCE = 1e-3  # on the test loss, as a share of the peer's


@dataclass(frozen=True)
class ManyTargets:
    """Correlated columns, and targets from nearly clean to nearly all noise."""

    name: str
    rows: int
    columns: int
    targets: int = 100

    def prepare(self) -> None:
        """The data takes less time to make than to load."""

    def _data(self) -> tuple[Any, Any]:
        random = np.random.default_rng(0)
        rows = self.rows + ROWS_TO_TEST
        x = random.normal(size=(rows, 8)) @ random.normal(size=(8, self.columns)) / 3
        x += random.normal(size=x.shape)
        signal = x @ random.normal(size=(self.columns, self.targets))
        noise = random.normal(size=signal.shape) * np.geomspace(0.1, 10, self.targets)
        return x, signal / signal.std(axis=0) + noise

    def _race(self, estimator: Any) -> tuple[float, Any]:
        """The least time, and each target's test loss."""
        x, y = self._data()
        seconds = np.inf
        for _ in range(REPEATS):
            start = perf_counter()
            estimator.fit(x[: self.rows], y[: self.rows])
            seconds = min(seconds, perf_counter() - start)
        return seconds, np.mean((estimator.predict(x[self.rows :]) - y[self.rows :]) ** 2, axis=0)

    def time_ours(self) -> Timing:
        return Timing("steadfit", self._race(steadfit.Regressor())[0], 0, True)

    def compare(self) -> Comparison:
        seconds, losses = self._race(steadfit.Regressor())
        # Half decades, over just the range in which these targets' best values lie.
        peer = RidgeCV(np.logspace(0, 6, 13), alpha_per_target=True)
        peer_seconds, peer_losses = self._race(peer)
        excess = float(np.mean(losses / peer_losses) - 1)
        return Comparison(
            f"ridge, {self.rows:,} x {self.columns:,}, {self.targets} targets, tuned for each",
            Timing("steadfit", seconds, excess, excess <= TOLERANCE),
            Timing("scikit-learn RidgeCV, 13 values", peer_seconds, 0, True),
            target=2,
        )


ROWS = [ManyTargets("ridge", 20_000, 500)]
