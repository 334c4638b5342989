"""SGD: the same number of epochs as the peer, to an objective no worse."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from bench.contenders import Contender
from bench.contenders.commands import SteadfitCommand
from bench.contenders.stochastic import ScikitSgd, SteadfitSgd, VowpalWabbit
from bench.problem import Problem
from bench.race import time_contender
from bench.table import Comparison, Timing


@dataclass(frozen=True)
class Epochs:
    name: str
    work: str
    problem: Problem
    ours: Contender
    peers: Sequence[Contender]
    target: float
    epochs: int = 5
    same_objective: bool = True

    def prepare(self) -> None:
        self.problem.arrays()

    def _time(self, contender: Contender) -> Timing:
        timing = time_contender(contender, self.problem, self.epochs)
        return replace(timing, name=contender.name, peak_bytes=None)

    def time_ours(self) -> Timing:
        return self._time(self.ours)

    def compare(self) -> Comparison:
        ours = self.time_ours()
        peers = [self._time(peer) for peer in self.peers]
        accurate = not self.same_objective or all(ours.gap <= peer.gap for peer in peers)
        fastest = min(peers, key=lambda peer: peer.seconds)
        return Comparison(self.work, replace(ours, accurate=accurate), fastest, self.target)


FASHION = Problem("fashion", "logistic", 1e-4)
IMDB = Problem("imdb", "logistic", 1e-5)
A9A = Problem("a9a", "logistic", 1e-4)

OPERATIONS: dict[str, dict[str, object]] = {
    "average": {"average": "uniform"},
    "proximal": {"proximal": "true"},
    "radius": {"radius": 3},
    "l1": {"l1": 1e-5},
    "clip": {"clip": 0.5},
    "truncate": {"clip": 0.05, "clipping": "truncate"},
    "drop": {"clip": 5, "clipping": "drop"},
    "dropout": {"dropout": 0.2},
    "gradient-dropout": {"gradient-dropout": 0.2},
    "batch": {"batch": 32},
}


def in_memory(problem: Problem, target: float, single: bool = False) -> Epochs:
    parts = [problem.loss, problem.data, *(["float"] if single else [])]
    work = f"sgd, {', '.join(parts)}"
    return Epochs("-".join(parts), work, problem, SteadfitSgd(single), [ScikitSgd(single)], target)


def whole(epochs: int) -> Epochs:
    work = f"sgd, whole command, imdb as text, {epochs} epoch{'s' * (epochs > 1)}"
    ours = SteadfitCommand(("--solver", "sgd"), setting="--epochs")
    peers = [VowpalWabbit(), VowpalWabbit("--sgd")]
    return Epochs(f"whole-{epochs}", work, replace(IMDB, from_text=True), ours, peers, 3, epochs)


def operations(problem: Problem) -> list[Epochs]:
    """Each beside the plain run, of which it should take at most twice the time."""
    variants = {name: SteadfitSgd(settings=settings) for name, settings in OPERATIONS.items()}
    variants["softmax"] = SteadfitSgd(classes=10)
    return [
        Epochs(
            f"with-{name}-{problem.data}",
            f"sgd with {name}, {problem.data}",
            problem,
            ours,
            [SteadfitSgd()],
            target=0.5,
            same_objective=False,
        )
        for name, ours in variants.items()
    ]


ROWS = [
    in_memory(FASHION, target=2.5),
    in_memory(FASHION, target=5, single=True),
    in_memory(IMDB, target=2),
    in_memory(A9A, target=2),
    in_memory(Problem("imdb", "hinge", 1e-5), target=2),
    in_memory(Problem("a9a", "hinge", 1e-4), target=2),
    whole(epochs=5),
    whole(epochs=1),
    *operations(FASHION),
    *operations(IMDB),
]
