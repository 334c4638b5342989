"""The exact solver, on data in memory."""

from bench.contenders import Contender
from bench.contenders.liblinear import Liblinear
from bench.contenders.library import SteadfitLibrary
from bench.contenders.scikit import ScikitLearn
from bench.problem import Problem
from bench.race import Race

PEERS: dict[str, list[Contender]] = {
    "logistic": [
        ScikitLearn("newton-cg"),
        Liblinear(7),
        Liblinear(0),
        ScikitLearn("lbfgs"),
        ScikitLearn("newton-cholesky"),
        ScikitLearn("liblinear"),
        ScikitLearn("liblinear", dual=True),
        ScikitLearn("sag"),
        ScikitLearn("saga"),
    ],
    "hinge": [Liblinear(3), ScikitLearn("liblinear", dual=True)],
    "squared": [
        ScikitLearn("cholesky"),
        ScikitLearn("lsqr"),
        ScikitLearn("sparse_cg"),
        ScikitLearn("sag"),
        Liblinear(11),
        Liblinear(12),
    ],
}


def race(problem: Problem, target: float) -> Race:
    loss = "ridge" if problem.loss == "squared" else problem.loss
    peers = PEERS[problem.loss]
    if problem.data == "imdb":  # its Hessian would take 45 GB
        peers = [peer for peer in peers if "cholesky" not in peer.name]
    work = f"{loss}, {problem.data}, λ = {problem.penalty:.0e}"
    return Race(f"{loss}-{problem.data}", work, problem, SteadfitLibrary(), peers, target)


ROWS = [
    race(Problem("fashion", "logistic", 1e-4, optimum=0.1118024312), target=10),
    race(Problem("imdb", "logistic", 1e-5, optimum=0.2353965113), target=3),
    race(Problem("a9a", "logistic", 1e-4, optimum=0.3245069247), target=3),
    race(Problem("w8a", "logistic", 1e-4, optimum=0.1423985907), target=3),
    race(Problem("imdb", "hinge", 1e-5, optimum=0.1037805), target=2),
    race(Problem("a9a", "hinge", 1e-4, optimum=0.3517618), target=2),
    race(Problem("fashion", "squared", 1e-4, optimum=0.1022741831), target=2.5),
]
