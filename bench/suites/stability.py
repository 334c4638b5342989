"""Tuning, leave-one-out and the bootstrap, judged by the loss on each data set's test rows."""

import math
import statistics
import sys
from collections.abc import Sequence
from dataclasses import dataclass

from bench import datasets, race, search, worker
from bench.contenders import Contender
from bench.contenders.auditor import SteadfitCall, SteadfitTunedCommand
from bench.contenders.validators import (
    Bbai,
    BootstrapLoop,
    GlmnetCV,
    GlumCV,
    LiblinearSearch,
    LogisticCV,
    OneFit,
    RidgeLeaveOneOut,
)
from bench.datasets import Vector
from bench.problem import LOSSES, Problem
from bench.table import Comparison, Timing

RESAMPLES = 200
LOSS_DIGITS = 4


@dataclass(frozen=True)
class Tested(Timing):
    """Its gap is the share of its test loss that the other side does without."""

    loss: float = math.nan

    def __str__(self) -> str:
        return f"{super().__str__()}, test loss {self.loss:.{LOSS_DIGITS}f}"


def loss_on_test_rows(problem: Problem, weights: Vector) -> float:
    x, y = datasets.arrays(f"{problem.data.removesuffix('-dense')}.t")
    scores = x @ weights[: x.shape[1]] + weights[-1]
    return round(float(LOSSES[problem.loss](scores, y).mean()), LOSS_DIGITS)


def measure(
    contender: Contender, problem: Problem, limit: float | None = None
) -> tuple[float, float]:
    """The median time, and the test loss."""
    try:
        with worker.start(contender, problem) as running:
            runs = race.repeat(running, math.nan, limit)
    except TimeoutError:
        return math.inf, math.nan
    seconds = statistics.median(run.seconds for run in runs)
    return seconds, loss_on_test_rows(problem, runs[0].weights)


def measure_once(peer: Contender, problem: Problem, limit: float | None) -> tuple[float, float]:
    seconds, loss = search.remembered(
        f"{problem}; {peer.name}", lambda: measure(peer, problem, limit)
    )
    print(f"  {peer.name}: {seconds:.3g} s, test loss {loss}", file=sys.stderr)
    return seconds, loss


def beside(name: str, seconds: float, loss: float, other_loss: float) -> Tested:
    return Tested(name, seconds, max(1 - other_loss / loss, 0), loss <= other_loss, loss=loss)


@dataclass(frozen=True)
class Contest:
    name: str
    work: str
    problem: Problem
    ours: Contender
    peers: Sequence[Contender]
    target: float

    def fastest_peer(self) -> tuple[tuple[float, float], Contender]:
        trials: list[tuple[tuple[float, float], Contender]] = []
        for peer in self.peers:
            limit = min((1 + search.CLEARLY_SLOWER * best for (best, _), _ in trials), default=None)
            trials.append((measure_once(peer, self.problem, limit), peer))
        return min(trials, key=lambda trial: trial[0])

    def prepare(self) -> None:
        self.problem.arrays()
        self.fastest_peer()

    def time_ours(self) -> Timing:
        (_, peer_loss), _ = self.fastest_peer()
        return beside(self.ours.name, *measure(self.ours, self.problem), peer_loss)

    def compare(self) -> Comparison:
        _, peer = self.fastest_peer()
        ours, theirs = measure(self.ours, self.problem), measure(peer, self.problem)
        return Comparison(
            self.work,
            beside(self.ours.name, *ours, theirs[1]),
            beside(peer.name, *theirs, ours[1]),
            self.target,
        )


def tuning(data: str, loss: str, peers: Sequence[Contender], target: float) -> Contest:
    name = "ridge" if loss == "squared" else loss
    problem = Problem(data, loss, 0)
    return Contest(
        f"tune-{name}-{data}", f"tune {name}, {data}", problem, SteadfitCall("fit"), peers, target
    )


def command(data: str) -> Contest:
    problem = Problem(data, "logistic", 0, from_text=True)
    work = f"whole command, tuned, {data} as text"
    return Contest(f"whole-{data}", work, problem, SteadfitTunedCommand(), [LiblinearSearch()], 15)


WITHOUT_HESSIANS: list[Contender] = [LogisticCV(True), LogisticCV(False), GlmnetCV()]
CROSS_VALIDATORS = [*WITHOUT_HESSIANS, GlumCV()]

ROWS = [
    tuning("fashion", "logistic", CROSS_VALIDATORS, 10),
    tuning("a9a", "logistic", CROSS_VALIDATORS, 10),
    tuning("imdb", "logistic", WITHOUT_HESSIANS, 4),
    command("imdb"),
    command("a9a"),
    tuning("fashion", "squared", [RidgeLeaveOneOut(), GlmnetCV(), GlumCV()], 10),
    tuning("a9a-dense", "logistic", [Bbai(), *CROSS_VALIDATORS], 2),
    Contest(
        "leave-one-out-fashion",
        "fit and exact leave-one-out error, fashion",
        Problem("fashion", "logistic", 1e-4),
        SteadfitCall("audit"),
        [OneFit("newton-cg"), OneFit("lbfgs")],
        1,
    ),
    Contest(
        "bootstrap-a9a",
        f"{RESAMPLES} bootstrap fits, a9a",
        Problem("a9a", "logistic", 1e-4),
        SteadfitCall("audit", RESAMPLES),
        [BootstrapLoop(solver, RESAMPLES) for solver in ("newton-cholesky", "newton-cg", "lbfgs")],
        10,
    ),
]
