"""How the time grows with the classes and with a category's levels."""

import timeit
import warnings
from collections.abc import Callable
from ctypes import byref, c_char_p, c_double, c_int32, c_int64, c_void_p, cast
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
import steadfit

from bench import paths
from bench.suites.truth.trial import Column, library


def with_classes(classes: int) -> Callable[[], object]:
    random = np.random.default_rng(0)
    y = np.arange(10_000) % classes
    x = random.normal(size=(classes, 10))[y] + random.normal(size=(len(y), 10)) / 2
    return lambda: steadfit.Classifier().fit(x, y)


def shops(levels: int) -> tuple[Any, Any]:
    random = np.random.default_rng(0)
    codes = np.repeat(np.arange(levels), 5)
    x = pd.DataFrame({"size": random.normal(size=len(codes)), "shop": [f"s{k}" for k in codes]})
    return x, x["size"] + random.normal(size=levels)[codes] > random.logistic(size=len(codes))


def with_levels(levels: int) -> Callable[[], object]:
    x, y = shops(levels)
    return lambda: steadfit.audit(steadfit.Classifier(), x, y)


def one_row(levels: int) -> Callable[[], object]:
    """From its cells to its score, in three calls whose time includes that of ctypes."""
    path = paths.CACHE / "shops.model"
    steadfit.Classifier(alpha=1e-3).fit(*shops(levels)).save(path)
    model, data, score = c_void_p(), c_void_p(), c_double()
    library().call("model_load", bytes(path), byref(model))
    cells = (c_double * 1)(0.5), (c_int32 * 1)(0), (c_char_p * 1)(b"s7")
    number, code, name = (cast(cell, c_void_p) for cell in cells)
    columns = (Column * 2)(Column(b"size", number), Column(b"shop", None, code, name, 1))
    c, rows = library().c, c_int64(1)

    def predict() -> object:
        failed = c.steadfit_data_from_columns(rows, 2, columns, None, model, byref(data), None)
        failed |= c.steadfit_predict(model, data, None, None, byref(score), None, None)
        c.steadfit_data_free(data)
        assert not failed
        return cells  # which the columns point into

    return predict


@dataclass(frozen=True)
class Grown:
    work: str
    seconds: dict[int, float]
    header = "| work | size | time | size | time |\n| --- | ---: | ---: | ---: | ---: |"

    def entry(self) -> dict[str, Any]:
        return {"line": str(self)}

    def __str__(self) -> str:
        cells = [
            f"{size:,} | " + (f"{time:.2f} s" if time > 0.01 else f"{1e6 * time:.1f} µs")
            for size, time in self.seconds.items()
        ]
        return f"| {self.work} | {' | '.join(cells)} |"


@dataclass(frozen=True)
class Growth:
    name: str
    work: str
    make: Callable[[int], Callable[[], object]]
    sizes: tuple[int, int]

    def prepare(self) -> None:
        paths.CACHE.mkdir(parents=True, exist_ok=True)

    def _time(self, size: int) -> float:
        timer = timeit.Timer(self.make(size))
        calls, seconds = timer.autorange()
        return min(seconds, *timer.repeat(2, calls)) / calls

    def compare(self) -> Grown:
        with warnings.catch_warnings(action="ignore", category=steadfit.Caution):
            return Grown(self.work, {size: self._time(size) for size in self.sizes})


ROWS = [
    Growth("classes", "classes, in a tuned fit of 10,000 x 10", with_classes, (100, 1000)),
    Growth("levels", "levels of five rows, in an `audit`", with_levels, (1000, 10_000)),
    Growth("one-row", "levels, as C predicts one row", one_row, (12, 12_000)),
]
