"""One row of the table: steadfit beside the fastest peer, at the same objective."""

import statistics
from collections.abc import Sequence
from dataclasses import dataclass

from bench import search, worker
from bench.contenders import Contender
from bench.problem import Problem
from bench.table import Comparison, Timing

FEWEST_RUNS = 3
MOST_RUNS = 31
ENOUGH_SECONDS = 2.0


def time_contender(contender: Contender, problem: Problem, tolerance: float) -> Timing:
    """The median time, with the worst gap and memory."""
    with worker.start(contender, problem) as running:
        runs = [running.solve(tolerance) for _ in range(FEWEST_RUNS)]
        while len(runs) < MOST_RUNS and sum(run.seconds for run in runs) < ENOUGH_SECONDS:
            runs.append(running.solve(tolerance))
    gap = max(problem.gap(run.weights) for run in runs)
    return Timing(
        name=f"{contender.name}, tolerance {tolerance:g}",
        seconds=statistics.median(run.seconds for run in runs),
        gap=gap,
        accurate=gap <= problem.tolerance,
        peak_bytes=max(run.peak_bytes or 0 for run in runs) or None,
    )


@dataclass(frozen=True)
class Race:
    name: str
    work: str
    problem: Problem
    ours: Contender
    peers: Sequence[Contender]  # the likely winner first, which shortens the search
    target: float

    def prepare(self) -> None:
        self.problem.arrays()
        search.finalists(self.problem, self.peers)

    def time_ours(self) -> Timing:
        return time_contender(self.ours, self.problem, self.problem.tolerance)

    def compare(self) -> Comparison:
        ours = self.time_ours()
        peers = [
            time_contender(finalist.peer, self.problem, finalist.tolerance)
            for finalist in search.finalists(self.problem, self.peers)
        ]
        return Comparison(self.work, ours, min(peers, key=lambda peer: peer.seconds), self.target)
