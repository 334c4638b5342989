"""Which solvers of which peers can take a problem."""

from dataclasses import replace

import numpy as np

from bench.contenders import Contender
from bench.contenders.liblinear import Liblinear
from bench.contenders.rivals import Cyanure, Glum, ScipyHuber, Skglm, SnapMl
from bench.contenders.scikit import ScikitLearn
from bench.contenders.served import Served
from bench.problem import Problem

# With more coefficients, a dense Hessian takes gigabytes.
MOST_FOR_A_HESSIAN = 5000

INTEL_NEWTON, INTEL_LBFGS = (ScikitLearn(solver, intel=True) for solver in ("newton-cg", "lbfgs"))
CYANURE = [
    *map(Cyanure, ["qning-miso", "catalyst-miso", "qning-ista"]),
    *(Cyanure(solver, eager=True) for solver in ("qning-miso", "catalyst-miso")),
]
GLMNET = Served("glmnet", "ridge")

SOLVERS: dict[str, list[Contender]] = {
    "logistic": [
        Liblinear(7),
        Liblinear(0, threaded=True),
        Liblinear(0),
        *map(ScikitLearn, ["newton-cholesky", "newton-cg", "lbfgs", "sag"]),
        INTEL_NEWTON,
        INTEL_LBFGS,
        SnapMl(),
        SnapMl(dual=False),
        *CYANURE,
        Glum(),
        GLMNET,
    ],
    "softmax": [
        *CYANURE,
        *map(ScikitLearn, ["newton-cg", "newton-cholesky", "lbfgs"]),
        INTEL_NEWTON,
        INTEL_LBFGS,
        GLMNET,
        Served("glmnet", "ridge path"),
    ],
    "hinge": [
        Liblinear(3),
        Liblinear(3, threaded=True),
        ScikitLearn("liblinear", dual=True),
        SnapMl(),
        Skglm(),
    ],
    "squared-hinge": [
        Liblinear(2, threaded=True),
        Liblinear(2),
        Liblinear(1),
        Liblinear(1, threaded=True),
        SnapMl(),
        *CYANURE,
    ],
    "squared": [
        *map(ScikitLearn, ["cholesky", "lsqr", "sparse_cg"]),
        ScikitLearn("auto", intel=True),
        Liblinear(11, threaded=True),
        Liblinear(11),
        Liblinear(12),
        SnapMl(),
        SnapMl(dual=False),
        *CYANURE,
        Glum(),
        GLMNET,
    ],
    "huber": [ScipyHuber(), Skglm()],
    "quantile": [Liblinear(13), ScikitLearn("liblinear", dual=True)],
}


def _can_take(peer: Contender, problem: Problem) -> bool:
    rows, columns = problem.arrays()[0].shape
    by_rows = isinstance(peer, ScikitLearn) and peer.solver in ("cholesky", "auto")
    factors = by_rows or isinstance(peer, Glum) or "cholesky" in peer.name
    size = min(rows, columns) if by_rows and not peer.name.endswith("auto") else columns
    if factors and size * problem.outputs() > MOST_FOR_A_HESSIAN:
        return False
    return not (isinstance(peer, Liblinear) and peer.threaded and problem.one_thread)


def peers_for(problem: Problem, from_python: bool = False) -> list[Contender]:
    """The likely winner first, which shortens the search."""
    peers = [
        replace(peer, converts=from_python) if isinstance(peer, Liblinear) else peer
        for peer in SOLVERS[problem.loss]
        if _can_take(peer, problem)
    ]
    dense = isinstance(problem.arrays()[0], np.ndarray)
    return sorted(peers, key=lambda peer: not (dense and peer == INTEL_LBFGS))
