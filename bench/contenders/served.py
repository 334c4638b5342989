"""Peers in other interpreters.

Each runs as a server. It finds the problem in a folder of raw
arrays, with the matrix stored by columns, and prints "ready". For each tolerance on its standard
input it writes the weights to the file "result", and prints the seconds that they took.
"""

import subprocess
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import scipy.sparse

from bench import paths
from bench.contenders import Run, Solve
from bench.datasets import Vector
from bench.lasso_problem import LassoProblem
from bench.problem import Problem

SERVERS = paths.ROOT / "bench" / "served"
PYTHON = paths.CACHE / "lasso-venv" / "bin" / "python"


@dataclass(frozen=True)
class Served:
    peer: str
    variant: str = "plain"
    dense: bool = False  # even if the data set is sparse

    @property
    def name(self) -> str:
        details = [self.variant] * (self.variant != "plain") + ["made dense"] * self.dense
        return f"{self.peer} ({', '.join(details)})" if details else self.peer

    @property
    def first_exponent(self) -> int:
        """glmnet and adelie compare squared changes with their tolerance."""
        return {"glmnet": -7, "adelie": -7, "skglm": -4, "glum": -3}.get(self.peer, -2)

    def penalties(self, problem: Problem) -> Vector:
        return np.array(problem.l1s() if isinstance(problem, LassoProblem) else [problem.penalty])

    def _write(self, problem: Problem) -> Path:
        folder = paths.CACHE / f"served-{problem.data}{'-dense' * self.dense}"
        folder.mkdir(exist_ok=True)
        x, y = problem.arrays()
        self.penalties(problem).tofile(folder / "penalties")
        if (folder / "y").exists():
            return folder
        x = x.astype(np.float64)
        if scipy.sparse.issparse(x) and not self.dense:
            x = x.tocsc()
            x.data.tofile(folder / "values")
            x.indices.astype(np.int32).tofile(folder / "rows")
            x.indptr.astype(np.int32).tofile(folder / "starts")
        else:
            (x.toarray() if scipy.sparse.issparse(x) else x).T.copy().tofile(folder / "values")
        if (row_weights := problem.row_weights()) is not None:
            row_weights.tofile(folder / "weights")
        y.tofile(folder / "y")  # last, as the sign that the rest is whole
        return folder

    def prepare(self, problem: Problem) -> Solve:
        folder = self._write(problem)
        in_r = self.peer == "glmnet"
        program = ["Rscript", SERVERS / "serve.R"] if in_r else [PYTHON, SERVERS / "serve.py"]
        command = map(
            str, [*program, folder, problem.loss, self.peer, self.variant, problem.intercept]
        )
        server = subprocess.Popen(
            list(command), stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True
        )
        requests, answers = server.stdin, server.stdout
        if requests is None or answers is None or answers.readline().strip() != "ready":
            raise RuntimeError(f"{self.name} did not start")

        def solve(tolerance: float) -> Run:
            print(tolerance, file=requests, flush=True)
            return Run(float(answers.readline()), np.fromfile(folder / "result"))

        return solve
