"""Least squares and the lasso without negative weights."""

from bench.contenders import Contender
from bench.contenders.lasso import SteadfitLasso
from bench.contenders.non_negative import PositiveLasso, SciPyNnls
from bench.contenders.served import Served
from bench.lasso_problem import NonNegativeProblem
from bench.race import Race

LONGEST_SECONDS = 15.0


def peers_of(problem: NonNegativeProblem) -> list[Contender]:
    peers: list[Contender] = [Served("glmnet", "non-negative")]
    if problem.divisor:
        peers.append(PositiveLasso())
    if problem.data == "sensors":
        peers.insert(0, Served("glmnet", "covariance, non-negative"))
        peers.insert(0, PositiveLasso(by_gram=True) if problem.divisor else SciPyNnls(by_gram=True))
        peers += [] if problem.divisor else [SciPyNnls()]
    return peers


def race(data: str, divisor: int | None) -> Race:
    problem = NonNegativeProblem(data, "squared", divisor=divisor)
    model = f"lasso, {data}, λ_max/{divisor}" if divisor else f"least squares, {data}"
    name = f"{'lasso' if divisor else 'squared'}-{data}"
    work = f"non-negative {model}"
    return Race(name, work, problem, SteadfitLasso(), peers_of, 2, LONGEST_SECONDS)


ROWS = [race("sensors", None), race("a9a", None), race("sensors", 100), race("imdb", 100)]
