"""Claim frequency, severity and pure premium: at one penalty, tuned, and along a lasso's path."""

import statistics
from dataclasses import dataclass

from bench import race, worker
from bench.contenders import Contender
from bench.contenders.insurers import Glum, GlumSearch, ScikitLearnGlm, SteadfitTuned
from bench.contenders.lasso import SteadfitLasso
from bench.contenders.library import SteadfitLibrary
from bench.contenders.served import Served
from bench.policies import PolicyPath, PolicyProblem
from bench.problem import Problem
from bench.table import Comparison, Timing

# Of the test deviance. All that the columns explain is a few hundredths of it.
LOSS_TOLERANCE = 1e-3


def peers_of(problem: Problem) -> list[Contender]:
    if isinstance(problem, PolicyPath):
        return [Served("glmnet"), Glum()]
    return [
        Glum(),
        ScikitLearnGlm("newton-cholesky", dense=True),
        ScikitLearnGlm("newton-cholesky"),
        ScikitLearnGlm("lbfgs"),
    ]


@dataclass(frozen=True)
class Tuning:
    """Both learn from four rows in five. A gap is the excess over the peer's loss on the rest."""

    loss: str
    target: float

    @property
    def name(self) -> str:
        return f"{self.loss}-tuned"

    def _part(self, name: str) -> PolicyProblem:
        return PolicyProblem(f"{self.loss}-{name}", self.loss, 0)

    def prepare(self) -> None:
        self._part("train").arrays()

    def _measure(self, contender: Contender) -> tuple[float, float]:
        self.prepare()
        with worker.start(contender, self._part("train")) as running:
            runs = race.repeat(running, 0)
        seconds = statistics.median(run.seconds for run in runs)
        return seconds, self._part("test").mean_loss(runs[0].weights)

    def time_ours(self) -> Timing:
        return Timing("steadfit", self._measure(SteadfitTuned())[0], 0, accurate=True)

    def compare(self) -> Comparison:
        seconds, loss = self._measure(SteadfitTuned())
        peer_seconds, peer_loss = self._measure(GlumSearch())
        gap = loss / peer_loss - 1
        ours = Timing("steadfit", seconds, gap, accurate=gap <= LOSS_TOLERANCE)
        peer = Timing(GlumSearch.name, peer_seconds, 0, accurate=True)
        return Comparison(f"{self.loss}, freMTPL2, tuned", ours, peer, self.target)


def at_one_penalty(loss: str, penalty: float, target: float) -> race.Race:
    problem = PolicyProblem(f"{loss}-all", loss, penalty)
    work = f"{loss}, freMTPL2, λ = {penalty:g}"
    return race.Race(loss, work, problem, SteadfitLibrary(), peers_of, target)


ROWS = [
    at_one_penalty("poisson", 1e-4, 4),
    at_one_penalty("gamma", 1e-2, 2),
    at_one_penalty("tweedie", 1e-1, 2),
    Tuning("poisson", 30),
    Tuning("gamma", 20),
    Tuning("tweedie", 20),
    race.Race(
        "poisson-path",
        "poisson lasso, freMTPL2, path",
        PolicyPath("poisson-all", "poisson"),
        SteadfitLasso(),
        peers_of,
        2,
    ),
]
