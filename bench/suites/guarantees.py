"""What the guarantees add to a fit: the same fit with and without them, in turns."""

import statistics
from dataclasses import dataclass

from bench import optimum, worker
from bench.contenders import Solve
from bench.contenders.library import Library
from bench.problem import Problem
from bench.suites.sgd import A9A, FASHION, IMDB
from bench.table import Comparison, Timing

PAIRS = 15
TARGET = 0.953  # at most 5% slower


@dataclass(frozen=True)
class EitherWay:
    """Its tolerance is 1 for a fit with guarantees, and 0 for one without."""

    settings: dict[str, object]
    asked: dict[str, object]
    name = "steadfit"

    def prepare(self, problem: Problem) -> Solve:
        library = Library()
        x, y = problem.arrays()
        common = {"loss": problem.loss, "lambda": problem.penalty, "no-intercept": "true"}
        common |= {"tol": problem.tolerance} if "solver" not in self.settings else {}
        bare: dict[str, object] = {"no-guarantees": "true"}
        return lambda on: library.fit(x, y, common | self.settings | (self.asked if on else bare))


@dataclass(frozen=True)
class Overhead:
    name: str
    problem: Problem
    fit: EitherWay

    def prepare(self) -> None:
        self.problem.arrays()

    def time_ours(self) -> Timing:
        return self.compare().ours

    def compare(self) -> Comparison:
        optimum.find(self.problem)
        with worker.start(self.fit, self.problem) as running:
            turns = [(1, 0) if pair % 2 else (0, 1) for pair in range(PAIRS)]
            pairs = [{on: running.solve(on) for on in turn} for turn in turns]
        bare = statistics.median(pair[0].seconds for pair in pairs)
        ratio = statistics.median(pair[1].seconds / pair[0].seconds for pair in pairs)
        gaps = [self.problem.gap(pairs[0][on].weights) for on in (0, 1)]
        return Comparison(
            f"guarantees, {self.name}",
            Timing("steadfit", bare * ratio, gaps[1], accurate=True),
            Timing(f"--no-guarantees: they add {ratio - 1:.1%}", bare, gaps[0], accurate=True),
            TARGET,
        )


SGD: dict[str, object] = {"solver": "sgd", "precondition": "off"}

ROWS = [
    Overhead("exact-fashion", FASHION, EitherWay({}, {})),
    Overhead("exact-imdb", IMDB, EitherWay({}, {})),
    Overhead("sgd-imdb", IMDB, EitherWay(SGD | {"epochs": 15}, {})),
    Overhead("sgd-a9a", A9A, EitherWay(SGD | {"epochs": 80}, {})),
    Overhead("sgd-a9a-one-thread", A9A, EitherWay(SGD | {"epochs": 80, "threads": 1}, {})),
    # Just below the longest row, so that the rows are copied and the problem hardly changes.
    Overhead("certify-fashion", FASHION, EitherWay({}, {"certify": 22.5})),
]
