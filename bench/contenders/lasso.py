"""The lasso suite's contenders."""

import ctypes
import json
import time
from ctypes import byref, c_void_p
from dataclasses import dataclass

import numpy as np
import scipy.sparse

from bench.contenders import Run, Solve
from bench.contenders.library import Library
from bench.lasso_problem import PATH_RATIO, LassoProblem
from bench.problem import Problem


@dataclass(frozen=True)
class SteadfitLasso:
    name = "steadfit"

    def prepare(self, problem: Problem) -> Solve:
        assert isinstance(problem, LassoProblem)
        library = Library()
        x, y = problem.arrays()
        l1s = problem.l1s()

        def fit(tolerance: float) -> Run:
            settings = {"loss": problem.loss, "l1": l1s[0], "tol": tolerance} | problem.limits()
            return library.fit(x, y, settings, with_intercept=True)

        def trace(tolerance: float) -> Run:
            settings = {"loss": problem.loss, "path-ratio": PATH_RATIO, "path-check": "none"}
            start = time.perf_counter()
            options, report = c_void_p(library.c.steadfit_options_create()), c_void_p()
            for name, value in (settings | {"tol": tolerance}).items():
                library.call("options_set", options, name.encode(), str(value).encode())
            data = library.borrow(x, y, options, problem.row_weights())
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

        return fit if len(l1s) == 1 else trace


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
