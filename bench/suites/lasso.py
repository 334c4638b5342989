"""The lasso and L1 logistic regression: single fits, and paths of 100 points."""

from bench.contenders import Contender
from bench.contenders.lasso import LiblinearL1, SteadfitLasso
from bench.contenders.served import Served
from bench.lasso_problem import LassoProblem
from bench.race import Race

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


def race(data: str, loss: str, divisor: int | None) -> Race:
    problem = LassoProblem(data, loss, divisor=divisor)
    model = "lasso" if loss == "squared" else "logistic"
    work = f"{model}, {data}, {f'λ_max/{divisor}' if divisor else 'path'}"
    name = f"{loss}-{data}-{divisor or 'path'}"
    return Race(name, work, problem, SteadfitLasso(), peers_of, 2, LONGEST_SECONDS)


ROWS = [
    race(data, loss, divisor)
    for data in ("a9a", "colon-cancer", "imdb", "fashion")
    for loss in ("squared", "logistic")
    for divisor in (10, 100, None)
]
