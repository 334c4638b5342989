"""What makes training stable: each choice's measured effect, beside its bound.

Each line fits pairs of models on data that differ in one row. `distance` is how far apart their
weights end up, and `overfit` how much higher a row's loss is under the model that has not seen it.
Both are means over the pairs. Stability has a price, which the training loss shows.

The data is the Wisconsin breast-cancer table (Wolberg, Street and Mangasarian; UCI Machine Learning
Repository), which comes with scikit-learn.
"""

from collections.abc import Iterator
from typing import Any, NamedTuple

import steadfit
from sklearn.datasets import load_breast_cancer
from sklearn.preprocessing import normalize, scale

PAIRS = 200

# Rows have length 1, which `certify` enforces, so the bounds need nothing from the data.
COMMON: dict[str, Any] = {"certify": 1, "fit_intercept": False}
SGD: dict[str, Any] = {
    "solver": "sgd",
    "schedule": "constant",
    "step": 0.1,
    "epochs": 5,
    "alpha": 0,
    "average": "none",
}

# A title, the settings to start from, and the one that varies.
EXPERIMENTS: list[tuple[str, dict[str, Any], str, list[Any]]] = [
    ("lambda", {"solver": "exact"}, "alpha", [0.001, 0.01, 0.1]),
    ("step size", SGD, "step", [0.5, 0.1, 0.02]),
    ("epochs", SGD, "epochs", [25, 5, 1]),
    ("decay", SGD, "alpha", [0, 0.01, 0.1]),
    ("clipping", SGD, "clip", [None, 0.3, 0.1]),
    ("dropout", SGD, "dropout", [None, 0.2, 0.5]),
    ("averaging", SGD, "average", ["none", "tail", "uniform"]),
]


class Line(NamedTuple):
    title: str
    value: Any
    distance: float
    distance_bound: float
    overfit: float
    overfit_bound: float
    training_loss: float
    worst_share: float  # of its own bound that any one pair reached


def measure() -> Iterator[Line]:
    X, y = load_breast_cancer(return_X_y=True)
    X = normalize(scale(X))
    for title, settings, name, values in EXPERIMENTS:
        for value in values:
            model = steadfit.Classifier(**COMMON | settings | {name: value})
            report = steadfit.audit(model, X, y, replace=PAIRS)
            distance = report["replace"]["distance"]
            bounds = {bound["name"]: bound["value"] for bound in report.guarantees}
            yield Line(
                title,
                "none" if value is None else value,
                distance["mean"],
                distance["mean_bound"],
                report["replace"]["gap"]["value"],
                bounds["expected-gap"],
                report["train"]["loss"],
                distance["share_of_bound"],
            )


def main() -> None:
    print(f"{'':18}{'distance':>10}{'bound':>8}{'overfit':>10}{'bound':>8}{'training loss':>15}")
    for line in measure():
        print(
            f"{line.title:10}{line.value:>8}{line.distance:10.4f}{line.distance_bound:8.3f}"
            f"{line.overfit:10.4f}{line.overfit_bound:8.3f}{line.training_loss:15.3f}"
        )


if __name__ == "__main__":
    main()
