"""The result of an audit."""

import html
from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING, Any

import numpy as np

from steadfit import _layout, _native, _plots
from steadfit._estimator import Array, Estimator
from steadfit._handles import parse

if TYPE_CHECKING:
    from matplotlib.axes import Axes

Table = dict[str, Array]

CLASS_COLUMNS = ("target", "prediction", "loo_prediction", "class")
LINES_SHOWN = 5


def _named(positions: Array, names: Array) -> Array:
    """Positions as what they stand for, with None for NaN."""
    missing = np.isnan(positions)
    named: Array = names[np.where(missing, 0, positions).astype(np.intp)]
    return np.where(missing, np.array(None), named.astype(object)) if missing.any() else named


def _table(report: object, name: str, estimator: Estimator) -> Table:
    table: Table = {
        column: np.frombuffer(cells) for column, cells in _native.report_table(report, name)
    }
    if hasattr(estimator, "classes_"):
        table |= {c: _named(table[c], estimator.classes_) for c in CLASS_COLUMNS if c in table}
    if "feature" in table:
        table["feature"] = _named(
            table["feature"], np.array([*estimator.coef_names_, "(intercept)"], object)
        )
    if "row" in table:
        table["row"] = table["row"].astype(np.intp)
    return table


def _cell(value: object) -> str:
    return f"{value:.4g}" if isinstance(value, float) else str(value)


class Report(Mapping[str, Any]):
    """What `steadfit audit --json` prints, by key, and its tables.

    A table maps column names to arrays, so `pandas.DataFrame(report.rows)` makes it a frame.

    Attributes: `estimator` (fitted), `summary` (the entries that it prints), `rows`,
    `coefficients`, `resamples`.
    """

    def __init__(self, estimator: Estimator, report: object) -> None:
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
        """Training and held-out loss along the penalty that was tuned; empty if none was."""
        points = self.get("path", {}).get("points") or self.get("tuning", {}).get("curve", [])
        return {
            key: np.array([point[key] for point in points], float)
            for key in (points[0] if points else ())
        }

    def plot_path(self, ax: "Axes | None" = None) -> "Axes":
        """Fit against stability along the penalty."""
        if not self.path:
            raise ValueError("no penalty was tuned, so there is no path")
        penalty = "l1" if "l1" in self.path else "lambda"
        return _plots.path(self.path, penalty, self[penalty], ax)

    def plot_coefficients(self, count: int = 20, ax: "Axes | None" = None) -> "Axes":
        """The largest effects, with their bootstrap intervals if there are any."""
        return _plots.coefficients(self.coefficients, count, ax)

    def plot_rows(self, count: int = 5, ax: "Axes | None" = None) -> "Axes":
        """Leverage against held-out loss, with the most influential rows named."""
        return _plots.rows(self.rows, count, ax)

    def _summary(self) -> list[tuple[str, str]]:
        loo = self.loo
        penalty = f"alpha = {self['lambda']:.4g}"
        if self.get("l1"):
            penalty += f", l1 = {self['l1']:.4g}"
        lines = [("Model", f"{self['loss']} loss, {penalty}, {self['rows']} rows")]
        for key in ("error", "loss"):
            if loo.get(key) is not None:
                ends = " to ".join(map(_cell, loo["intervals"][key] or ["?", "?"]))
                train, constant = _cell(self["train"][key]), _cell(loo["constant"][key])
                others = f"training {train}; constant guess {constant}"
                lines.append((f"Held-out {key}", f"{_cell(loo[key])} (95%: {ends}); {others}"))
        lines.append(("Method", f"{loo['method']}: {loo['how']}"))
        for bound in self.guarantees:
            if bound["status"] != "none":
                status = bound["status"] + ", vacuous" * bound["vacuous"]
                lines.append((bound["name"], f"{_cell(bound['value'])} ({status})"))
        return lines

    def _highlights(self) -> Iterator[tuple[str, list[list[str]]]]:
        weights = self.coefficients["feature"] != "(intercept)"
        for title, table, ranks, columns in (
            (
                "Largest effects",
                self.coefficients,
                np.abs(self.coefficients["effect"]) * weights,
                ("feature", "class", "coefficient", "effect", "low", "high"),
            ),
            (
                "Most influential rows",
                self.rows,
                self.rows["influence"],
                ("row", "id", "target", "loo_prediction", "loo_loss", "influence"),
            ),
        ):
            shown = [column for column in columns if column in table]
            order = np.argsort(-ranks, kind="stable")[:LINES_SHOWN]
            yield title, [shown, *([_cell(table[column][k]) for column in shown] for k in order)]

    def text(self, verbose: bool = False, explain: bool = False) -> str:
        """What `steadfit audit` prints, with `--verbose` and `--explain` if they are true."""
        shown = {"summary": True, "detail": verbose, "guarantee": explain}
        return _layout.text(entry for entry in self.summary if shown[entry["level"]])

    def __repr__(self) -> str:
        return self.text()

    def _repr_html_(self) -> str:
        def table(title: str, lines: list[Any]) -> str:
            rows = ("".join(f"<td>{html.escape(cell)}</td>" for cell in line) for line in lines)
            return f"<table><caption>{title}</caption><tr>{'</tr><tr>'.join(rows)}</tr></table>"

        return table("steadfit audit", self._summary()) + "".join(
            table(*part) for part in self._highlights()
        )
