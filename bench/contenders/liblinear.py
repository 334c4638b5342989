"""LIBLINEAR's solvers, on data that is already in its own layout."""

import ctypes
import time
from dataclasses import dataclass

import numpy as np
import scipy.sparse
from liblinear import liblinear

from bench.contenders import Run, Solve
from bench.problem import Problem


@dataclass(frozen=True)
class Liblinear:
    solver: int

    @property
    def name(self) -> str:
        return f"LIBLINEAR -s {self.solver}"

    def prepare(self, problem: Problem) -> Solve:
        x, y = problem.arrays()
        converted = liblinear.problem(y, scipy.sparse.csr_matrix(x))
        # Its squared loss lacks our factor of 1/2.
        cost = f"-p 0 -c {problem.c() / 2}" if problem.loss == "squared" else f"-c {problem.c()}"

        def solve(tolerance: float) -> Run:
            settings = liblinear.parameter(f"-q -s {self.solver} {cost} -e {tolerance}")
            liblinear.liblinear.set_print_string_function(settings.print_func)
            ctypes.CDLL(None).srand(1)  # the dual solvers shuffle with rand()
            start = time.perf_counter()
            trained = liblinear.liblinear.train(converted, settings)
            seconds = time.perf_counter() - start
            model = liblinear.toPyModel(trained)
            sign = model.label[0] if model.label else 1
            return Run(seconds, sign * np.ctypeslib.as_array(model.w, x.shape[1:]))

        return solve
