"""steadfit beside peers that do the same job in their own way, judged by one figure."""

import time
import warnings
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any, TypeAlias

import numpy as np

from bench import worker
from bench.contenders import Run, Solve
from bench.problem import Problem
from bench.race import ENOUGH_SECONDS, FEWEST_RUNS, STEADY_SECONDS
from bench.table import Comparison, Timing

# Does the timed work on some rows and targets. Its result gives the figure, of which less is
# better, from the test rows and their targets.
Judge: TypeAlias = Callable[[Any, Any], float]
Work: TypeAlias = Callable[[Any, Any], Judge]


@dataclass(frozen=True)
class Job:
    name: str
    work: Work
    test_rows: int  # the data's last

    def prepare(self, problem: Problem) -> Solve:
        x, y = problem.arrays()
        cut = len(y) - self.test_rows
        train, test = (x[:cut], y[:cut]), (x[cut:], y[cut:])
        warnings.simplefilter("ignore")

        def solve(_: float) -> Run:
            start = time.perf_counter()
            judge = self.work(*train)
            return Run(time.perf_counter() - start, np.array([judge(*test)]))

        return solve


@dataclass(frozen=True)
class Duel:
    name: str
    title: str
    data: str
    test_rows: int
    ours: Work
    peers: Sequence[tuple[str, Work]]
    target: float
    figure: str = "log loss"
    slack: float = 0.01  # by which our figure may be worse, as a share
    longest_seconds: float = 120

    def prepare(self) -> None:
        self._problem().arrays()

    def _problem(self) -> Problem:
        """On two threads, scikit-learn takes up to ten times as long for these."""
        return Problem(self.data, "", 0, one_thread=True)

    def _time(self, name: str, work: Work) -> Timing:
        """The least of a few runs, of which the first pays for imports. Its `gap` is the figure."""
        runs: list[Run] = []
        try:
            with worker.start(Job(name, work, self.test_rows), self._problem()) as running:
                while not runs or (
                    runs[0].seconds < STEADY_SECONDS
                    and (len(runs) < FEWEST_RUNS or runs[-1].seconds * len(runs) < ENOUGH_SECONDS)
                ):
                    runs.append(running.solve(0, self.longest_seconds))
        except TimeoutError:
            return Timing(f"{name}, stopped", self.longest_seconds, np.nan, False)
        return Timing(name, min(run.seconds for run in runs), float(runs[0].weights[0]), True)

    def time_ours(self) -> Timing:
        return self._time("steadfit", self.ours)

    def compare(self) -> Comparison:
        ours = self.time_ours()
        peer = min((self._time(*peer) for peer in self.peers), key=lambda timing: timing.seconds)
        is_worse = ours.gap > peer.gap * (1 + self.slack)
        figures = f"{self.figure} {ours.gap:.3g}" + f", against {peer.gap:.3g}" * peer.accurate
        return Comparison(
            self.title,
            replace(ours, accurate=ours.accurate and not is_worse),
            replace(peer, name=f"{peer.name}; {figures}"),
            self.target,
        )
