"""The lasso and L1 logistic regression: single fits, and paths of 100 points."""

from dataclasses import dataclass

from bench import search
from bench.contenders import Contender
from bench.contenders.lasso import LiblinearL1, Served, SteadfitLasso
from bench.lasso_problem import LassoProblem
from bench.race import Race, time_contender
from bench.table import Comparison, Timing

LONGEST_SECONDS = 15.0


def peers_of(problem: LassoProblem) -> list[Contender]:
    tall, small = problem.data in ("a9a", "fashion"), problem.data in ("a9a", "colon-cancer")
    peers: list[Contender] = []
    if problem.loss == "squared" and tall:
        dense = problem.data == "a9a"
        peers += [Served("scikit-learn", "LARS", dense), Served("scikit-learn", "Gram", dense)]
    if problem.loss == "squared" and problem.data != "imdb":
        peers.append(Served("glmnet", "covariance"))
    peers += [Served("adelie", "plain" if small else "threads"), Served("glmnet")]
    if problem.loss == "logistic":
        peers.append(LiblinearL1())
    peers += [Served("scikit-learn"), Served("skglm")]
    if problem.data != "imdb":  # glum's Hessian there would take 45 GB
        peers.append(Served("glum"))
    likely_winner = {"colon-cancer": "skglm", "imdb": "glmnet"}.get(problem.data)
    return sorted(peers, key=lambda peer: peer.name != likely_winner)


@dataclass(frozen=True)
class LassoRace(Race):
    """A race that gives up on the peers after LONGEST_SECONDS."""

    def finalists(self) -> list[search.Finalist]:
        try:
            return search.finalists(self.problem, self.peers, LONGEST_SECONDS)
        except search.NoPeerError:
            return []

    def prepare(self) -> None:
        assert isinstance(self.problem, LassoProblem)
        self.problem.lower_bounds()
        self.finalists()

    def compare(self) -> Comparison:
        peers = [time_contender(f.peer, self.problem, f.tolerance) for f in self.finalists()]
        none = Timing("none in time: a lower bound", LONGEST_SECONDS, float("nan"), accurate=False)
        best = min(peers, key=lambda peer: peer.seconds, default=none)
        return Comparison(self.work, self.time_ours(), best, self.target)


def race(data: str, loss: str, divisor: int | None) -> LassoRace:
    problem = LassoProblem(data, loss, divisor=divisor)
    model = "lasso" if loss == "squared" else "logistic"
    work = f"{model}, {data}, {f'λ_max/{divisor}' if divisor else 'path'}"
    name = f"{loss}-{data}-{divisor or 'path'}"
    return LassoRace(name, work, problem, SteadfitLasso(), peers_of(problem), target=2)


ROWS = [
    race(data, loss, divisor)
    for data in ("a9a", "colon-cancer", "imdb", "fashion")
    for loss in ("squared", "logistic")
    for divisor in (10, 100, None)
]
