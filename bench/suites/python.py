"""The Python package: what it adds to C, and predictions."""

from dataclasses import dataclass, replace

from bench.contenders.estimators import Fitting
from bench.contenders.library import SteadfitLibrary
from bench.contenders.package import Predicting, SteadfitPackage
from bench.contenders.rivals import SnapMl
from bench.contenders.scikit import ScikitLearn
from bench.problem import Problem
from bench.race import time_contender
from bench.table import Comparison, Timing

HEART = Problem("heart_scale-dense", "logistic", 1e-2)
FASHION = Problem("fashion", "logistic", 1e-4)
PREDICTORS: list[Fitting] = [ScikitLearn("newton-cg"), ScikitLearn("lbfgs", intel=True), SnapMl()]


@dataclass(frozen=True)
class Overhead:
    """The package beside the C library that it calls."""

    name = "overhead-fashion"

    def prepare(self) -> None:
        FASHION.arrays()

    def time_ours(self) -> Timing:
        return time_contender(SteadfitPackage(), FASHION, FASHION.tolerance)

    def compare(self) -> Comparison:
        ours = self.time_ours()
        share = (ours.peak_bytes or 0) / FASHION.data_bytes()
        work = f"logistic, fashion, from Python beside C; adds {share:.1%} to the data's memory"
        library = time_contender(SteadfitLibrary(), FASHION, FASHION.tolerance)
        return Comparison(work, replace(ours, peak_bytes=None), library, target=0.95)


@dataclass(frozen=True)
class Prediction:
    """`predict` on a data set's first rows."""

    name: str
    problem: Problem
    rows: int
    target: float

    def prepare(self) -> None:
        self.problem.arrays()

    def _time(self, contender: Fitting) -> Timing:
        timing = time_contender(Predicting(contender, self.rows), self.problem, 0)
        return replace(timing, name=contender.name, peak_bytes=None, accurate=True)

    def time_ours(self) -> Timing:
        return self._time(SteadfitPackage())

    def compare(self) -> Comparison:
        work = f"predict, {self.problem.data}, {self.rows:,} row{'s' * (self.rows > 1)}, Python"
        fastest = min(map(self._time, PREDICTORS), key=lambda peer: peer.seconds)
        return Comparison(work, self.time_ours(), fastest, self.target)


ROWS = [
    Prediction("predict-one", HEART, 1, target=3),
    Prediction("predict-batch", HEART, 270, target=2),
    Prediction("predict-fashion", FASHION, 60_000, target=2),
    Prediction("predict-imdb", Problem("imdb", "logistic", 1e-5), 25_000, target=2),
    Overhead(),
]
