"""Multi-core LIBLINEAR's solvers, by default on data that is already in its own layout."""

import ctypes
import time
from dataclasses import dataclass
from typing import Any

import numpy as np
import scipy.sparse

from bench import machine
from bench.contenders import Run, Solve
from bench.problem import Problem

PRIMAL = (0, 2, 11)


@dataclass(frozen=True)
class Liblinear:
    solver: int
    threaded: bool = False
    converts: bool = False  # inside the clock, as a call from Python must

    @property
    def name(self) -> str:
        return f"LIBLINEAR -s {self.solver}{' -m' * self.threaded}{' from Python' * self.converts}"

    @property
    def first_exponent(self) -> int:
        return -3 if self.solver in PRIMAL else 0

    def prepare(self, problem: Problem) -> Solve:
        from liblinear import liblinear

        x, y = problem.arrays()

        def convert() -> Any:
            rows = scipy.sparse.csr_matrix(x, dtype=np.float64)
            return liblinear.problem(y, rows, bias=1 if problem.intercept else -1)

        converted = convert()
        # Its losses for numbers lack our factor of 1/2.
        options = f"-p 0 -c {problem.c() / 2}" if self.solver >= 11 else f"-c {problem.c()}"
        # The dual solvers penalise an intercept, which a weak penalty may hide.
        options += (" -B 1" + " -R" * (self.solver in PRIMAL)) * problem.intercept
        options += f" -m {machine.threads()}" * self.threaded

        def solve(tolerance: float) -> Run:
            settings = liblinear.parameter(f"-q -s {self.solver} {options} -e {tolerance}")
            liblinear.liblinear.set_print_string_function(settings.print_func)
            ctypes.CDLL(None).srand(1)  # the dual solvers shuffle with rand()
            start = time.perf_counter()
            given = convert() if self.converts else converted
            trained = liblinear.liblinear.train(given, settings)
            seconds = time.perf_counter() - start
            model = liblinear.toPyModel(trained)
            sign = model.label[0] if model.label else 1
            weights = np.ctypeslib.as_array(model.w, [x.shape[1] + problem.intercept])
            return Run(
                seconds,
                sign * weights,
            )

        return solve
