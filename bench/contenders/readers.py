"""Readers of tables, and pipelines from a table to a tuned model."""

import json
import os
import subprocess
import weakref
from collections.abc import Callable
from ctypes import byref, c_int64, c_void_p
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.csv
import steadfit
from sklearn.compose import make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegressionCV, RidgeCV
from sklearn.metrics import log_loss, mean_squared_error
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

from bench import paths
from bench.contenders.library import Library

# What a user of pandas would drop by hand; steadfit has to find out.
USELESS = ["PassengerId", "Name", "id", "name"]


@dataclass(frozen=True)
class Work:
    run: Callable[[], Any]
    judge: Callable[[Any], float]  # a reader's rows, or a model's loss on the test file


Contender: TypeAlias = Callable[[Path, str], Work]


def test_path(train: Path) -> Path:
    return train.with_suffix(".test")


def steadfit_reader(path: Path, target: str) -> Work:
    """Reads, and also types and encodes, up to the matrix that a fit takes."""
    library = Library()
    library.c.steadfit_data_rows.restype = c_int64
    options = c_void_p(library.c.steadfit_options_create())
    library.call("options_set", options, b"target", target.encode())
    library.call("options_set", options, b"threads", os.environ["OMP_NUM_THREADS"].encode())

    def run() -> c_void_p:
        data = c_void_p()
        library.call("data_read", bytes(path), options, None, byref(data))
        weakref.finalize(data, library.c.steadfit_data_free, c_void_p(data.value))
        return data

    return Work(run, library.c.steadfit_data_rows)


def pandas_reader(path: Path, _: str) -> Work:
    return Work(lambda: pd.read_csv(path), len)


def pyarrow_reader(path: Path, _: str) -> Work:
    pa.set_cpu_count(int(os.environ["OMP_NUM_THREADS"]))
    return Work(lambda: pyarrow.csv.read_csv(path), len)


def polars_reader(path: Path, _: str) -> Work:
    return Work(lambda: pl.read_csv(path), len)


def steadfit_command(path: Path, target: str) -> Work:
    model = path.with_suffix(".model")
    threads = os.environ["OMP_NUM_THREADS"]
    command = [paths.PROGRAM, "fit", path, "--target", target, "--threads", threads, "-o", model]

    def judge(_: object) -> float:
        evaluate = [paths.PROGRAM, "eval", model, test_path(path), "--json"]
        report = json.loads(subprocess.check_output(list(map(str, evaluate))))
        return float(report["rmse"] ** 2 if "rmse" in report else report["loss"])

    return Work(lambda: subprocess.check_output(list(map(str, command))), judge)


def _load(path: Path, target: str) -> tuple[Any, Any]:
    x = pd.read_csv(path).drop(columns=USELESS, errors="ignore")
    if "date" in x:
        x["date"] = pd.to_datetime(x["date"]).astype("int64")
    return x, x.pop(target)


def steadfit_on_frame(path: Path, target: str) -> Work:
    def load(path: Path) -> tuple[Any, Any]:
        table = pl.read_csv(path, try_parse_dates=True).drop(USELESS, strict=False)
        return table.drop(target), table[target]

    def judge(model: Any) -> float:
        x, y = load(test_path(path))
        return float(log_loss(y, model.predict_proba(x)))

    rows = load(path)
    return Work(lambda: steadfit.Classifier().fit(*rows), judge)


def scikit_pipeline(path: Path, target: str, from_frame: bool = False) -> Work:
    """Python's start and imports are outside the clock."""
    loaded = _load(path, target) if from_frame else None

    def run() -> Any:
        x, y = loaded or _load(path, target)
        numbers = x.select_dtypes("number").columns
        encoder = make_column_transformer(
            (make_pipeline(SimpleImputer(add_indicator=True), StandardScaler()), numbers),
            remainder=OneHotEncoder(min_frequency=2, handle_unknown="infrequent_if_exist"),
        )
        if y.nunique() == 2:
            model = LogisticRegressionCV(
                scoring="neg_log_loss", l1_ratios=(0,), use_legacy_attributes=False
            )
        else:
            model = RidgeCV(np.logspace(-4, 4, 10))
        return make_pipeline(encoder, model).fit(x, y)

    def judge(model: Any) -> float:
        x, y = _load(test_path(path), target)
        if hasattr(model, "predict_proba"):
            return float(log_loss(y, model.predict_proba(x)))
        return float(mean_squared_error(y, model.predict(x)))

    return Work(run, judge)
