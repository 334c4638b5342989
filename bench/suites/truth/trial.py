"""One sample of a setting. Each thing that a measure may ask of it is computed once, if at all."""

import json
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from ctypes import Structure, byref, c_char_p, c_int32, c_int64, c_void_p
from functools import cache, cached_property
from typing import Any

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from bench.contenders.library import Library
from bench.datasets import Vector
from bench.suites.truth.sources import Deal, Rows

FOLDS = 10
LOG_LINKS = ("poisson", "gamma", "tweedie")
Report = dict[str, Any]
library = cache(Library)


class Column(Structure):
    _fields_ = (
        ("name", c_char_p),
        ("numbers", c_void_p),
        ("codes", c_void_p),
        ("levels", c_void_p),
        ("level_count", c_int32),
    )


def losses_of(report: Report, scores: NDArray[np.float64], y: Vector) -> Vector:
    """Each row's loss, from the manual's formulas and not from the library."""
    score, loss = scores[:, 0], report["loss"]
    margin, residual = np.where(y > 0, score, -score), y - score
    if loss == "softmax":
        return np.asarray(np.logaddexp.reduce(scores, 1) - scores[range(len(y)), y.astype(int)])
    if loss == "huber":
        inside = np.minimum(abs(residual), report["huber_k"])
        return np.asarray(inside * (abs(residual) - inside / 2))
    formulas = {
        "logistic": lambda: np.log1p(np.exp(-abs(margin))) - np.minimum(margin, 0),
        "hinge": lambda: np.maximum(1 - margin, 0),
        "squared-hinge": lambda: np.maximum(1 - margin, 0) ** 2,
        "squared": lambda: residual**2 / 2,
        "quantile": lambda: residual * (report["quantile"] - (residual < 0)),
        "poisson": lambda: np.exp(score) - y + y * (np.log(np.maximum(y, 1e-300)) - score),
        "gamma": lambda: score - np.log(y) + y * np.exp(-score) - 1,
        "tweedie": lambda: 2 * np.exp(-score / 2) * (np.exp(score / 2) - np.sqrt(y)) ** 2,
    }
    return np.asarray(formulas[loss]())  # type: ignore[no-untyped-call]


class Model:
    """A fit or an audit by the library. A `table` goes through the typing that files do."""

    def __init__(self, command: str, rows: Rows, settings: dict[str, object], table: bool) -> None:
        self.table, self.handle, self.owned = table, c_void_p(), ExitStack()
        self.options = c_void_p(library().c.steadfit_options_create())
        self.owned.callback(library().c.steadfit_options_free, self.options)
        for name, value in ({"scale": "standard", "threads": 1} | settings).items():
            library().call("options_set", self.options, name.encode(), str(value).encode())
        with self.data(rows) as data:
            self.report = self.ask(command, data, self.options, byref(self.handle))
        self.owned.callback(library().c.steadfit_model_free, self.handle)

    def __del__(self) -> None:
        self.owned.close()

    @staticmethod
    def ask(function: str, *arguments: object) -> Report:
        report = c_void_p()
        library().call(function, *arguments, byref(report))
        answer: Report = json.loads(library().c.steadfit_report_json(report))
        library().c.steadfit_report_free(report)
        return answer

    @contextmanager
    def data(self, rows: Rows) -> Iterator[c_void_p]:
        options = None if self.handle else self.options
        if self.table:
            data, numbers = c_void_p(), np.ascontiguousarray(rows.x.T)
            named = [Column(f"x{j}".encode(), cells.ctypes.data) for j, cells in enumerate(numbers)]
            columns = (Column * len(named))(*named)
            shape = c_int64(len(rows.y)), len(named)
            library().call("data_from_columns", *shape, columns, options, self.handle, byref(data))
            library().call("data_set_targets", data, c_void_p(rows.y.ctypes.data))
        else:
            data = library().borrow(rows.x, rows.y, options)
        try:
            if rows.groups is not None:
                library().call("data_set_groups", data, c_void_p(rows.groups.ctypes.data))
            yield data
        finally:
            library().c.steadfit_data_free(data)

    def evaluate(self, rows: Rows) -> Report:
        with self.data(rows) as data:
            return self.ask("evaluate", self.handle, data, None)

    def scores(self, rows: Rows) -> NDArray[np.float64]:
        outputs = len(self.report["classes"]) if self.report["loss"] == "softmax" else 1
        scores = np.empty((len(rows.y), outputs))
        with self.data(rows) as data:
            out = c_void_p(scores.ctypes.data)
            library().call("predict", self.handle, data, None, None, out, None)
        return scores

    def by_row(self, rows: Rows) -> dict[str, Vector]:
        """Each row's "loss", and for classes its "error"."""
        scores = self.scores(rows)
        figures = {"loss": losses_of(self.report, scores, rows.y)}
        if scores.shape[1] > 1:
            figures["error"] = 1.0 * (scores.argmax(axis=1) != rows.y)
        elif "classes" in self.report:
            figures["error"] = 1.0 * ((scores[:, 0] > 0) != (rows.y > 0))
        return figures


class Trial:
    def __init__(self, deal: Deal, options: dict[str, object], table: bool, random: Generator):
        self.deal, self.options, self.table, self.random = deal, options, table, random

    @cached_property
    def fit(self) -> Model:
        return Model("fit", self.deal.train, self.options, self.table)

    @cached_property
    def audit(self) -> Report:
        """Its model is the fit's."""
        return Model("audit", self.deal.train, self.options, self.table).report

    @cached_property
    def evaluation(self) -> Report:
        return self.fit.evaluate(self.deal.test)

    @cached_property
    def truth(self) -> dict[str, float]:
        figures = self.fit.by_row(self.deal.population)
        return {name: float(rows[self.deal.unseen].mean()) for name, rows in figures.items()}

    @cached_property
    def typical_error(self) -> float:
        """The true median distance of a regression's prediction from the target."""
        rows = self.deal.population
        scores = self.fit.scores(rows)[:, 0]
        predictions = np.exp(scores) if self.options["loss"] in LOG_LINKS else scores
        return float(np.median(abs(predictions - rows.y)[self.deal.unseen]))

    @cached_property
    def nested(self) -> dict[str, Vector]:
        """Each row's figures from a whole fit, tuning and all, to the other folds."""
        train = self.deal.train
        size = len(train.y)
        # One parameter for all folds, or their losses would not be the fit's.
        learned = {"huber-k": self.fit.report["huber_k"]} if "huber_k" in self.fit.report else {}
        if train.groups is not None:
            folds = np.unique(train.groups, return_inverse=True)[1] % FOLDS
        else:
            strata = train.y if "classes" in self.fit.report else np.zeros(size)
            folds = np.lexsort((self.random.random(size), strata)).argsort() % FOLDS
        figures = {name: np.empty(size) for name in self.truth}
        for fold in np.unique(folds):
            model = Model("fit", train.take(folds != fold), self.options | learned, self.table)
            for name, values in model.by_row(train.take(folds == fold)).items():
                figures[name][folds == fold] = values
        return figures
