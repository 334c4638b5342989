"""The lasso suite's contenders.

A peer that needs another interpreter runs as a server. It finds the problem in a folder of raw
arrays, with the matrix stored by columns, and prints "ready". For each tolerance on its standard
input it writes the weights to the file "result", and prints the seconds that they took.
"""

import ctypes
import json
import subprocess
import time
from ctypes import byref, c_char_p, c_void_p
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import scipy.sparse

from bench import paths
from bench.contenders import Run, Solve
from bench.contenders.library import Library
from bench.lasso_problem import PATH_RATIO, LassoProblem
from bench.problem import Problem

SERVERS = paths.ROOT / "bench" / "lasso_peers"
PYTHON = paths.CACHE / "lasso-venv" / "bin" / "python"


@dataclass(frozen=True)
class SteadfitLasso:
    name = "steadfit"

    def prepare(self, problem: Problem) -> Solve:
        assert isinstance(problem, LassoProblem)
        library = Library()
        library.c.steadfit_report_json.restype = c_char_p
        x, y = problem.arrays()
        first_l1 = problem.l1s()[0]

        def fit(tolerance: float) -> Run:
            settings = {"loss": problem.loss, "l1": first_l1, "tol": tolerance}
            return library.fit(x, y, settings, with_intercept=True)

        def trace(tolerance: float) -> Run:
            settings = {"loss": problem.loss, "path-ratio": PATH_RATIO, "path-check": "none"}
            start = time.perf_counter()
            options, report = c_void_p(library.c.steadfit_options_create()), c_void_p()
            for name, value in (settings | {"tol": tolerance}).items():
                library.call("options_set", options, name.encode(), str(value).encode())
            data = library.borrow(x, y, options)
            library.call("path", data, options, byref(report))
            library.c.steadfit_data_free(data)
            seconds = time.perf_counter() - start

            path = json.loads(library.c.steadfit_report_json(report))["path"]
            library.c.steadfit_report_free(report)
            library.c.steadfit_options_free(options)
            weights = np.zeros((len(path["points"]), x.shape[1] + 1))
            weights[:, path["positions"]] = [point["weights"] for point in path["points"]]
            weights[:, -1] = [point["intercept"] for point in path["points"]]
            return Run(seconds, weights.ravel())

        return fit if problem.divisor else trace


@dataclass(frozen=True)
class LiblinearL1:
    """It has no warm start for this solver, so a path is one fit after another."""

    name = "LIBLINEAR -s 6"
    first_exponent = -2

    def prepare(self, problem: Problem) -> Solve:
        from liblinear import liblinear

        assert isinstance(problem, LassoProblem)
        x, y = problem.arrays()
        converted = liblinear.problem(y, scipy.sparse.csr_matrix(x), bias=1)
        costs = 1 / (problem.l1s() * len(y))

        def solve(tolerance: float) -> Run:
            seconds, lines = 0.0, []
            for cost in costs:
                settings = liblinear.parameter(f"-q -s 6 -B 1 -R -c {cost} -e {tolerance}")
                liblinear.liblinear.set_print_string_function(settings.print_func)
                ctypes.CDLL(None).srand(1)  # it shuffles with rand()
                start = time.perf_counter()
                trained = liblinear.liblinear.train(converted, settings)
                seconds += time.perf_counter() - start
                model = liblinear.toPyModel(trained)
                lines.append(model.label[0] * np.ctypeslib.as_array(model.w, [x.shape[1] + 1]))
            return Run(seconds, np.ravel(lines))

        return solve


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

    def _write(self, problem: LassoProblem) -> Path:
        folder = paths.CACHE / f"lasso-{problem.data}{'-dense' * self.dense}"
        folder.mkdir(exist_ok=True)
        x, y = problem.arrays()
        problem.l1s().tofile(folder / "l1s")
        if (folder / "y").exists():
            return folder
        if scipy.sparse.issparse(x) and not self.dense:
            x = x.tocsc()
            x.data.tofile(folder / "values")
            x.indices.astype(np.int32).tofile(folder / "rows")
            x.indptr.astype(np.int32).tofile(folder / "starts")
        else:
            (x.toarray() if scipy.sparse.issparse(x) else x).T.copy().tofile(folder / "values")
        y.tofile(folder / "y")  # last, as the sign that the rest is whole
        return folder

    def prepare(self, problem: Problem) -> Solve:
        assert isinstance(problem, LassoProblem)
        folder = self._write(problem)
        in_r = self.peer == "glmnet"
        program = ["Rscript", SERVERS / "serve.R"] if in_r else [PYTHON, SERVERS / "serve.py"]
        command = map(str, [*program, folder, problem.loss, self.peer, self.variant])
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
