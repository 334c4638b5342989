"""One row of the table: steadfit beside the fastest peer, at the same objective."""

import math
import statistics
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

from bench import optimum, search, worker
from bench.contenders import Contender, Run
from bench.problem import Problem
from bench.table import Comparison, Timing

FEWEST_RUNS = 3
MOST_RUNS = 31
ENOUGH_SECONDS = 1.0
STEADY_SECONDS = 5.0  # one run this long is timed well enough


def repeat(running: worker.Worker, tolerance: float) -> list[Run]:
    runs = [running.solve(tolerance)]
    fewest = FEWEST_RUNS if runs[0].seconds < STEADY_SECONDS else 1
    while len(runs) < fewest or (
        len(runs) < MOST_RUNS and sum(run.seconds for run in runs) < ENOUGH_SECONDS
    ):
        runs.append(running.solve(tolerance))
    return runs


def time_contender(contender: Contender, problem: Problem, tolerance: float) -> Timing:
    """The median time, with the worst gap, and the first run's memory."""
    optimum.find(problem)
    with worker.start(contender, problem) as running:
        runs = repeat(running, tolerance)
    gap = max(problem.gap(run.weights) for run in (runs[0], runs[-1]))
    return Timing(
        name=f"{contender.name}, tolerance {tolerance:g}",
        seconds=statistics.median(run.seconds for run in runs),
        gap=gap,
        accurate=gap <= problem.tolerance,
        peak_bytes=runs[0].memory(problem),
    )


@dataclass(frozen=True)
class Race:
    name: str
    work: str
    problem: Problem
    ours: Contender
    peers: Callable[[Any], Sequence[Contender]]  # of the problem; the likely winner first
    target: float
    longest_seconds: float = 40  # for a peer
    weighs_memory: bool = True

    def _field(self) -> search.Field:
        return search.survey(self.problem, self.peers(self.problem), self.longest_seconds)

    def prepare(self) -> None:
        optimum.find(self.problem)
        self._field()

    def time_ours(self) -> Timing:
        timing = time_contender(self.ours, self.problem, self.problem.tolerance)
        return timing if self.weighs_memory else replace(timing, peak_bytes=None)

    def compare(self) -> Comparison:
        field = self._field()
        peers = [time_contender(f.peer, self.problem, f.tolerance) for f in field.finalists]
        none = Timing(
            "none in that time: a lower bound", self.longest_seconds, math.nan, accurate=False
        )
        best = min(peers, key=lambda peer: peer.seconds, default=none)
        leanest = field.least_memory if self.weighs_memory else None
        return Comparison(
            self.work, self.time_ours(), replace(best, peak_bytes=leanest), self.target
        )
