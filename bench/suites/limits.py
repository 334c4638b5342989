"""The large exact fits, beside the time that the hardware needs for their passes alone."""

import time
from dataclasses import dataclass

import numpy as np

from bench import race, worker
from bench.contenders import Run, Solve
from bench.contenders.library import SteadfitLibrary
from bench.problem import Problem
from bench.suites import exact
from bench.table import Comparison, Timing

LARGE_SETS = ("fashion", "tall", "wide", "clicks", "imdb")
SIDE = 2500


@dataclass(frozen=True)
class Peak:
    """OpenBLAS's seconds for a byte of a 500 MB matrix-vector product, or for a multiply-add."""

    of_arithmetic: bool
    name = "the hardware"

    def prepare(self, problem: Problem) -> Solve:
        left = np.ones((SIDE if self.of_arithmetic else 10 * SIDE, SIDE))
        right = left.copy() if self.of_arithmetic else np.ones(SIDE)
        units = SIDE**3 if self.of_arithmetic else left.nbytes

        def solve(_: float) -> Run:
            start = time.perf_counter()
            left @ right
            return Run((time.perf_counter() - start) / units, np.zeros(0))

        return solve


@dataclass(frozen=True)
class Limit:
    name: str
    work: str
    problem: Problem

    def prepare(self) -> None:
        self.problem.arrays()

    def _peak(self, of_arithmetic: bool) -> float:
        with worker.start(Peak(of_arithmetic), self.problem) as running:
            return min(running.solve(0).seconds for _ in range(3))

    def time_ours(self) -> Timing:
        return self.compare().ours

    def compare(self) -> Comparison:
        with worker.start(SteadfitLibrary(), self.problem) as running:
            runs = race.repeat(running, self.problem.tolerance)
        solver, (rows, columns) = runs[0].solver, self.problem.arrays()[0].shape
        # One more pass checks the rows. Dual ascent's passes count costs, and not reads.
        passes = 1 + solver["iterations" if solver["method"] == "dual-ascent" else "passes"]
        if solver["method"] == "row-space":
            seconds, limit = rows * rows * columns / 2 * self._peak(True), "arithmetic"
        elif (outputs := self.problem.outputs()) > 1:
            seconds, limit = passes * 2 * rows * columns * outputs * self._peak(True), "arithmetic"
        else:
            seconds, limit = passes * self.problem.data_bytes() * self._peak(False), "bandwidth"
        ours = Timing("steadfit", float(np.median([run.seconds for run in runs])), 0, accurate=True)
        name = f"{solver['method']}, {passes} passes: {seconds / ours.seconds:.0%} of peak {limit}"
        return Comparison(self.work, ours, Timing(name, seconds, 0, accurate=True), target=0.7)


ROWS = [
    Limit(row.name, row.work, row.problem)
    for row in exact.ROWS
    if row.problem.data.startswith(LARGE_SETS) and row.problem.loss in ("logistic", "softmax")
]
