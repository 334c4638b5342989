"""The result of an audit."""

import html
import os
from collections.abc import Iterator, Mapping
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from steadfit import _layout, _native, _plots
from steadfit._classifier import Classifier
from steadfit._estimator import Array, Estimator
from steadfit._handles import parse

if TYPE_CHECKING:
    from matplotlib.axes import Axes

Table = dict[str, Array]

CLASS_COLUMNS = ("target", "prediction", "loo_prediction", "class")


def _named(positions: Array, names: Array) -> Array:
    """Positions as what they stand for, with None for NaN."""
    missing = np.isnan(positions)
    named: Array = names[np.where(missing, 0, positions).astype(np.intp)]
    return np.where(missing, np.array(None), named.astype(object)) if missing.any() else named


def _table(report: object, name: str, estimator: Estimator) -> Table:
    table: Table = {
        column: np.frombuffer(cells) for column, cells in _native.report_table(report, name)
    }
    if isinstance(estimator, Classifier):
        classes = estimator._library_classes()
        table |= {c: _named(table[c], classes) for c in CLASS_COLUMNS if c in table}
    if "feature" in table:
        features = estimator._model.describe()["features"]
        table["feature"] = _named(table["feature"], np.array([*features, "(intercept)"], object))
    if "row" in table:
        table["row"] = table["row"].astype(np.intp)
    return table


class Report(Mapping[str, Any]):
    """What `steadfit audit --json` prints, by key, and its tables.

    A table maps column names to arrays, so `pandas.DataFrame(report.rows)` makes it a frame.

    Attributes: `estimator` (fitted), `summary` (the entries that it prints), `rows`,
    `coefficients`, `resamples`.
    """

    def __init__(self, estimator: Estimator, report: object, command: str) -> None:
        self._handle = report
        self._command = command
        self.estimator = estimator
        self.summary: list[dict[str, Any]] = parse(_native.report_summary(report))["entries"]
        self.rows = _table(report, "rows", estimator)
        self.coefficients = _table(report, "coefficients", estimator)
        self.resamples = _table(report, "resamples", estimator)

    def __getitem__(self, key: str) -> Any:
        return self.estimator.report_[key]

    def __iter__(self) -> Iterator[str]:
        return iter(self.estimator.report_)

    def __len__(self) -> int:
        return len(self.estimator.report_)

    @property
    def loo(self) -> dict[str, Any]:
        figures: dict[str, Any] = self["loo"]
        return figures

    @property
    def guarantees(self) -> list[dict[str, Any]]:
        return self.estimator.guarantees_

    @property
    def path(self) -> Table:
        """Training and held-out loss along the penalty, if it was tuned or the audit was full."""
        traced = self.get("sweep") or self.get("path", {})
        points = traced.get("points") or self.get("tuning", {}).get("curve", [])
        return {
            key: np.array([point[key] for point in points], float)
            for key in (points[0] if points else ())
        }

    def plot_path(self, ax: "Axes | None" = None) -> "Axes":
        """Fit against stability along the penalty."""
        if not self.path:
            raise ValueError("no penalty was tuned, so a path needs full=True")
        penalty = "l1" if "l1" in self.path else "lambda"
        return _plots.path(self.path, penalty, self[penalty], ax)

    def plot_coefficients(self, count: int = 20, ax: "Axes | None" = None) -> "Axes":
        """The largest effects, with their bootstrap intervals if there are any."""
        return _plots.coefficients(self.coefficients, count, ax)

    def plot_rows(self, count: int = 5, ax: "Axes | None" = None) -> "Axes":
        """Leverage against held-out loss, with the most influential rows named."""
        return _plots.rows(self.rows, count, ax)

    def text(self, verbose: bool = False, explain: bool = False) -> str:
        """What `steadfit audit` prints, with `--verbose` and `--explain` if they are true."""
        shown = {"summary": True, "detail": verbose, "guarantee": explain}
        return _layout.text(entry for entry in self.summary if shown[entry["level"]])

    def __repr__(self) -> str:
        return self.text()

    @cached_property
    def _page(self) -> str:
        return _native.report_html(self._handle, self._command.encode(errors="replace"))

    def __getstate__(self) -> dict[str, Any]:
        """The library's report cannot be pickled, so its page goes in its place."""
        return self.__dict__ | {"_page": self._page, "_handle": None}

    def to_html(self, path: str | os.PathLike[str] | None = None) -> str:
        """The page of `steadfit audit --html`, which also replaces the file at `path`, if given.

        It has every chart if the audit had `full=True`.
        """
        if path is not None:
            _native.replace_file(os.fsencode(path), self._page)
        return self._page

    def _repr_html_(self) -> str:
        """In a frame, which keeps the page's style from the notebook's."""
        return (
            f'<iframe title="steadfit audit" sandbox="allow-scripts" width="100%" height="640" '
            f'style="border: 0" srcdoc="{html.escape(self._page)}"></iframe>'
        )
