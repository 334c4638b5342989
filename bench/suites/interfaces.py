"""Each feature through the command, C and Python, from a table in a file to the result."""

import subprocess
import warnings
from collections.abc import Callable
from ctypes import byref, c_void_p
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
import steadfit

from bench import paths
from bench.contenders.library import Library
from bench.contenders.readers import Work
from bench.suites.tables import measure

SIZES = (1000, 300_000)
WORDS = np.array([f"w{k}" for k in range(5000)])

# The command, the target, and the options. Columns that a feature does not name are left out.
FEATURES: dict[str, tuple[str, str, dict[str, str]]] = {
    "logistic": ("fit", "late", {}),
    "softmax": ("fit", "grade", {}),
    "lasso": ("fit", "cost", {"l1": "auto"}),
    "poisson": ("fit", "visits", {"loss": "poisson"}),
    "curves": ("fit", "cost", {"curves": "auto", "pairs": "auto"}),
    "text": ("fit", "late", {"text": "remark"}),
    "sgd": ("fit", "late", {"solver": "sgd", "lambda": "0.001"}),
    "audit": ("audit", "late", {}),
}


def _table(rows: int) -> pl.DataFrame:
    """Deliveries, with skewed sizes, a gap and a category of many levels."""
    random = np.random.default_rng(rows)
    sizes = random.lognormal(size=(rows, 8))
    depot = random.zipf(1.5, rows) % 60
    words = random.zipf(1.3, (rows, 8)) % len(WORDS)
    score = np.log(sizes) @ np.cos(np.arange(8)) / 3 + np.sin(depot) + (words == 7).any(axis=1)
    noisy = score + random.logistic(size=rows)
    sizes[random.random(rows) < 0.1, 0] = np.nan
    columns: dict[str, Any] = {f"size{j}": sizes[:, j].round(3) for j in range(8)}
    columns |= {
        "depot": np.char.add("depot ", depot.astype(str)),
        "remark": [" ".join(line) for line in WORDS[words]],
        "late": (noisy > 1).astype(int),
        "grade": np.array(list("abcde"))[np.digitize(noisy, [-1, 0, 1, 2])],
        "cost": (100 + 10 * noisy).round(2),
        "visits": random.poisson(np.exp(score / 2)),
    }
    return pl.DataFrame(columns).fill_nan(None)


def _by_command(feature: str, path: Path, target: str) -> Work:
    command, _, options = FEATURES[feature]
    words = [f"--{name}={value}" for name, value in (options | {"target": target}).items()]
    line = [str(paths.PROGRAM), command, str(path), *words]
    return Work(lambda: subprocess.run(line, check=True, capture_output=True), lambda _: 0)


def _by_c(feature: str, path: Path, target: str) -> Work:
    command, _, given = FEATURES[feature]
    library = Library()
    options = c_void_p(library.c.steadfit_options_create())
    for name, value in (given | {"target": target}).items():
        library.call("options_set", options, name.encode(), value.encode())

    def run() -> None:
        data, model = c_void_p(), c_void_p()
        report = c_void_p()
        library.call("data_read", bytes(path), options, None, byref(data))
        library.call(command, data, options, byref(model), byref(report))
        library.c.steadfit_report_free(report)
        library.c.steadfit_model_free(model)
        library.c.steadfit_data_free(data)

    return Work(run, lambda _: 0)


def _by_python(feature: str, path: Path, target: str) -> Work:
    command, _, options = FEATURES[feature]
    parameters: dict[str, Any] = {k.replace("lambda", "alpha"): v for k, v in options.items()}
    kind = steadfit.Classifier if target in ("late", "grade") else steadfit.Regressor

    warnings.simplefilter("ignore")

    def run() -> Any:
        table = pl.read_csv(path)
        model = kind(**parameters)
        call = partial(steadfit.audit, model) if command == "audit" else model.fit
        return call(table.drop(target), table[target])

    return Work(run, lambda _: 0)


INTERFACES: dict[str, Callable[[str, Path, str], Work]] = {
    "command": _by_command,
    "C": _by_c,
    "Python": _by_python,
}
HEADINGS = [f"{name}, {rows:,} rows" for rows in SIZES for name in INTERFACES]


@dataclass(frozen=True)
class Times:
    feature: str
    seconds: list[float]
    header = f"| ms | {' | '.join(HEADINGS)} |\n| --- |{' ---: |' * len(HEADINGS)}"

    def __str__(self) -> str:
        return f"| {self.feature} | {' | '.join(f'{1e3 * own:,.0f}' for own in self.seconds)} |"

    def entry(self) -> dict[str, Any]:
        return {"header": self.header, "line": str(self)}


@dataclass(frozen=True)
class Feature:
    name: str

    def _path(self, rows: int) -> Path:
        _, target, options = FEATURES[self.name]
        path = paths.CACHE / f"deliveries-{self.name}-{rows}.csv"
        if not path.exists():
            path.parent.mkdir(parents=True, exist_ok=True)
            others = {"remark", "late", "grade", "cost", "visits"} - {target, *options.values()}
            _table(rows).drop(others).write_csv(path)
        return path

    def prepare(self) -> None:
        for rows in SIZES:
            self._path(rows)

    def compare(self) -> Times:
        target = FEATURES[self.name][1]
        return Times(
            self.name,
            [
                measure(partial(interface, self.name), self._path(rows), target)[0]
                for rows in SIZES
                for interface in INTERFACES.values()
            ],
        )


ROWS = [Feature(name) for name in FEATURES]
