"""Finds each problem's least objective, from a fit a thousand times closer than the others."""

from bench import worker
from bench.contenders import Contender
from bench.contenders.lasso import SteadfitLasso
from bench.contenders.library import SteadfitLibrary
from bench.lasso_problem import LassoProblem
from bench.problem import Problem


def find(problem: Problem) -> None:
    path = problem.optimum_path()
    if path.exists():
        return
    problem.arrays()
    ours: Contender = SteadfitLasso() if isinstance(problem, LassoProblem) else SteadfitLibrary()
    with worker.start(ours, problem) as running:
        optimum = problem.optimum_near(running.solve(problem.tolerance / 1000).weights)
    path.parent.mkdir(exist_ok=True)
    path.write_text(optimum)
