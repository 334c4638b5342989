"""Fitting ridge on California and giving 5,000 intervals, beside MAPIE around one fixed ridge."""

from dataclasses import dataclass
from time import perf_counter
from typing import Any

import numpy as np
import steadfit
from sklearn.linear_model import Ridge
from sklearn.model_selection import KFold, LeaveOneOut

from bench import datasets
from bench.table import Comparison, Timing

NEW_ROWS = 5000
LEVEL = 0.9
REPEATS = 9


@dataclass(frozen=True)
class Intervals:
    """Ours are accurate if they are no wider, and cover 85% to 95% of each fifth by prediction."""

    name: str
    rows: int
    folds: int | None  # None for the jackknife+
    target: float

    def prepare(self) -> None:
        datasets.arrays("california")

    def _data(self) -> tuple[Any, Any, Any, Any]:
        x, y = datasets.arrays("california")
        order = np.random.default_rng(0).permutation(len(y))
        old, new = order[: self.rows], order[-NEW_ROWS:]
        return x[old], y[old], x[new], y[new]

    def _judge(self, predictions: Any, ends: Any) -> tuple[float, bool, str]:
        y = self._data()[3]
        hits = ((ends[:, 0] <= y) & (y <= ends[:, 1]))[np.argsort(predictions)]
        fifths, width = hits.reshape(5, -1).mean(axis=1), float(np.diff(ends).mean())
        words = f"{fifths.min():.1%} to {fifths.max():.1%} by fifths, width {width:,.0f}"
        return width, bool((abs(fifths - LEVEL) <= 0.05).all()), words

    def _ours(self) -> tuple[float, Any, Any]:
        x, y, new, _ = self._data()
        seconds = []
        for _ in range(REPEATS):
            start = perf_counter()
            model = steadfit.Regressor().fit(x, y)
            ends = model.predict_interval(new, LEVEL)
            seconds.append(perf_counter() - start)
        return float(np.median(seconds)), model.predict(new), ends

    def time_ours(self) -> Timing:
        return Timing("steadfit", self._ours()[0], 0, True)

    def compare(self) -> Comparison:
        from mapie.regression import CrossConformalRegressor

        seconds, predictions, ends = self._ours()
        width, is_even, words = self._judge(predictions, ends)
        x, y, new, _ = self._data()
        folds = KFold(self.folds) if self.folds else LeaveOneOut()
        start = perf_counter()
        peer = CrossConformalRegressor(Ridge(), LEVEL, method="plus", cv=folds)
        predictions, ends = peer.fit_conformalize(x, y).predict_interval(new)
        peer_seconds = perf_counter() - start
        peer_width, _, peer_words = self._judge(predictions, ends[:, :, 0])
        method = f"{self.folds}-fold CV+" if self.folds else "jackknife+"
        return Comparison(
            f"{self.rows:,} rows: {words}",
            Timing("steadfit", seconds, width / peer_width - 1, is_even and width <= peer_width),
            Timing(f"MAPIE {method}: {peer_words}", peer_seconds, 0, True),
            self.target,
        )


ROWS = [Intervals("jackknife", 2000, None, 100), Intervals("folds", 15_000, 10, 50)]
