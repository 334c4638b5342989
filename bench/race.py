"""One row of the table: steadfit beside the fastest peer, at the same objective."""

import math
import statistics
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from bench import optimum, search, worker
from bench.contenders import Contender, Run
from bench.contenders.served import Served
from bench.problem import Problem
from bench.table import Comparison, Timing

FEWEST_RUNS = 3
MOST_RUNS = 31
ENOUGH_SECONDS = 1.0
STEADY_SECONDS = 5.0  # one run this long is timed well enough


def repeat(running: worker.Worker, tolerance: float, limit: float | None = None) -> list[Run]:
    runs = [running.solve(tolerance, limit)]
    fewest = FEWEST_RUNS if runs[0].seconds < STEADY_SECONDS else 1
    while len(runs) < fewest or (
        len(runs) < MOST_RUNS and sum(run.seconds for run in runs) < ENOUGH_SECONDS
    ):
        runs.append(running.solve(tolerance))
    return runs


def time_contender(contender: Contender, problem: Problem, tolerance: float) -> Timing:
    """The median time, with the worst gap, and the first run's memory if it is ours to see."""
    optimum.find(problem)
    with worker.start(contender, problem) as running:
        runs = repeat(running, tolerance)
    gap = max(problem.gap(run.weights) for run in (runs[0], runs[-1]))
    shares: list[Any] = [run.serial_share for run in runs]
    return Timing(
        name=f"{contender.name}, tolerance {tolerance:g}",
        seconds=statistics.median(run.seconds for run in runs),
        gap=gap,
        accurate=gap <= problem.tolerance,
        peak_bytes=None if isinstance(contender, Served) else runs[0].memory(),
        serial_share=None if problem.one_thread or None in shares else statistics.median(shares),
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

    def _finalists(self) -> list[search.Finalist]:
        return search.survey(self.problem, self.peers(self.problem), self.longest_seconds)

    def prepare(self) -> None:
        optimum.find(self.problem)
        self._finalists()

    def time_ours(self) -> Timing:
        return time_contender(self.ours, self.problem, self.problem.tolerance)

    def compare(self) -> Comparison:
        peers = [time_contender(f.peer, self.problem, f.tolerance) for f in self._finalists()]
        none = Timing(
            "none in that time: a lower bound", self.longest_seconds, math.nan, accurate=False
        )
        best = min(peers, key=lambda peer: peer.seconds, default=none)
        return Comparison(self.work, self.time_ours(), best, self.target)
