"""libsteadfit, called through ctypes."""

import ctypes
import json
import time
from ctypes import POINTER, byref, c_char, c_char_p, c_double, c_int, c_int64, c_void_p
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bench import paths
from bench.contenders import Run, Solve
from bench.datasets import Matrix, Vector
from bench.problem import Problem, joined

TYPE_CODES = {"float32": 1, "float64": 2, "int32": 3, "int64": 4}


class Error(ctypes.Structure):
    _fields_ = (("status", c_int), ("message", c_char * 1020))


def _typed(array: NDArray[Any]) -> tuple[int, c_void_p]:
    return TYPE_CODES[array.dtype.name], c_void_p(array.ctypes.data)


class Library:
    def __init__(self) -> None:
        self.c = ctypes.CDLL(str(paths.LIBRARY))
        self.c.steadfit_options_create.restype = c_void_p
        self.c.steadfit_report_json.restype = c_char_p
        self.c.steadfit_model_weights.restype = POINTER(c_double)
        self.c.steadfit_model_intercepts.restype = POINTER(c_double)

    def call(self, function: str, *arguments: object) -> None:
        error = Error()
        if getattr(self.c, f"steadfit_{function}")(*arguments, byref(error)) != 0:
            raise RuntimeError(error.message.decode())

    def borrow(
        self, x: Matrix, y: Vector, options: c_void_p | None, row_weights: Vector | None = None
    ) -> c_void_p:
        data = c_void_p()
        shape = map(c_int64, x.shape)
        if isinstance(x, np.ndarray):
            self.call("data_from_dense", *shape, *_typed(x), options, byref(data))
        else:
            parts = (*_typed(x.indptr), *_typed(x.indices), *_typed(x.data))
            self.call("data_from_csr", *shape, *parts, options, byref(data))
        self.call("data_set_targets", data, c_void_p(y.ctypes.data))
        if row_weights is not None:
            self.call("data_set_weights", data, c_void_p(row_weights.ctypes.data), False)
        return data

    def fit(
        self,
        x: Matrix,
        y: Vector,
        settings: dict[str, object],
        function: str = "fit",
        with_intercept: bool = False,
        outputs: int = 1,
        row_weights: Vector | None = None,
    ) -> Run:
        start = time.perf_counter()
        options = c_void_p(self.c.steadfit_options_create())
        for name, value in settings.items():
            self.call("options_set", options, name.encode(), str(value).encode())
        data = self.borrow(x, y, options, row_weights)
        model, report = c_void_p(), c_void_p()
        self.call(function, data, options, byref(model), byref(report))
        self.c.steadfit_data_free(data)
        seconds = time.perf_counter() - start

        shape = (outputs, x.shape[1])
        weights = np.ctypeslib.as_array(self.c.steadfit_model_weights(model), shape)
        intercepts = np.ctypeslib.as_array(self.c.steadfit_model_intercepts(model), (outputs,))
        weights = joined(weights, intercepts if with_intercept else None)
        entries = json.loads(self.c.steadfit_report_json(report))
        times = entries["seconds"]
        serial = times["one_thread"] / (times["fit"] + times.get("audit", 0))
        self.c.steadfit_report_free(report)
        self.c.steadfit_model_free(model)
        self.c.steadfit_options_free(options)
        return Run(seconds, weights, solver=entries["solver"], serial_share=serial)


@dataclass(frozen=True)
class SteadfitLibrary:
    name = "steadfit"

    def prepare(self, problem: Problem) -> Solve:
        library = Library()
        x, y = problem.arrays()
        settings = problem.settings()
        shape = ("fit", problem.intercept, problem.outputs(), problem.row_weights())
        return lambda tolerance: library.fit(x, y, settings | {"tol": tolerance}, *shape)
