"""Drift, the figure for later rows, and --time."""

from itertools import pairwise

import numpy as np
import pandas as pd
import pytest
import steadfit as sf
from ranks import Ranks
from sklearn.datasets import load_breast_cancer
from sklearn.linear_model import Ridge
from sklearn.preprocessing import normalize, scale
from tables import make_problem, write_csv, write_libsvm

pytestmark = pytest.mark.filterwarnings("ignore::steadfit.Caution")


def drifting(rows=600, seed=0, drift=2.0):
    """One coefficient turns from -drift to +drift."""
    random = np.random.default_rng(seed)
    x = random.normal(size=(rows, 4))
    y = x @ [1, 1, 0, -1] + drift * np.linspace(-1, 1, rows) * x[:, 2] + random.normal(size=rows)
    return x, y


def codes(report):
    return [caution["code"] for caution in report["cautions"]]


def forward_losses(x, y, alpha):
    """The last four sixths, each from the rows before it, and by their mean."""
    cuts = [len(y) * k // 6 for k in range(2, 7)]
    errors, constant = [], []
    for start, end in pairwise(cuts):
        model = Ridge(alpha=alpha * len(y)).fit(x[:start], y[:start])
        errors += list(model.predict(x[start:end]) - y[start:end])
        constant += list(y[:start].mean() - y[start:end])
    return np.mean(np.square(errors)) / 2, np.mean(np.square(constant)) / 2


def test_the_order_of_rows_gives_a_figure_that_matches_refits():
    x, y = drifting()
    report = sf.Regressor().fit(x, y).report_
    later = report["later_rows"]
    loss, constant = forward_losses(x, y, report["lambda"])
    assert codes(report) == ["drift"]
    assert later["column"] is None
    assert later["loss"] == pytest.approx(loss, rel=1e-3)
    assert later["constant"]["loss"] == pytest.approx(constant, rel=1e-3)
    assert later["loss"] > 1.3 * report["loo"]["loss"]


def test_a_date_column_shows_drift_in_a_shuffled_file(steadfit):
    x, y = drifting()
    table = pd.DataFrame(x).assign(day=pd.date_range("2020-01-01", periods=len(y)), y=y)
    table.to_csv(steadfit.folder / "sorted.csv", index=False)
    table.sample(frac=1, random_state=0).to_csv(steadfit.folder / "shuffled.csv", index=False)
    ordered, shuffled = (
        steadfit.json("fit", name, "--target", "y") for name in ("sorted.csv", "shuffled.csv")
    )
    assert codes(shuffled) == ["drift"]
    assert shuffled["later_rows"]["column"] == "day"
    assert shuffled["later_rows"]["loss"] == pytest.approx(ordered["later_rows"]["loss"], rel=1e-3)
    assert "for later rows" in steadfit.run("fit", "shuffled.csv", "--target", "y").stdout


def test_drift_is_found_and_is_not_imagined():
    found = imagined = 0
    for seed in range(100):
        x, y = drifting(300, seed, drift=1.2)
        order = np.random.default_rng(seed).permutation(len(y))
        found += "drift" in codes(sf.Regressor().fit(x, y).report_)
        imagined += "drift" in codes(sf.Regressor().fit(x[order], y[order]).report_)
    assert found >= 95
    assert imagined <= 2


@pytest.mark.parametrize("loss", ["squared", "logistic", "softmax"])
def test_a_sorted_file_does_not_drift(loss):
    x, y = make_problem(loss, 600, 5)
    x[:, 0] += np.random.default_rng(0).normal(size=600)
    y = y + x[:, 0] ** 2 if loss == "squared" else y
    estimator = sf.Regressor() if loss == "squared" else sf.Classifier()
    two_parts = np.r_[np.argsort(y[:400]), 400 + np.argsort(y[400:])]
    for order in (np.argsort(y), np.argsort(-y), two_parts, np.argsort(x[:, 0])):
        report = estimator.fit(x[order], y[order]).report_
        assert "later_rows" not in report
        assert "drift" not in codes(report)


@pytest.mark.parametrize("kind", ["plain", "a column grows", "classes"])
def test_random_walks_have_no_skill_for_later_rows(kind):
    found = 0
    for seed in range(20):
        random = np.random.default_rng(seed)
        y, *columns = random.normal(size=(6, 300 if kind == "classes" else 100)).cumsum(1)
        if kind == "a column grows":
            columns[0] = random.random(len(y)).cumsum()
        model = sf.Classifier() if kind == "classes" else sf.Regressor()
        model.fit(np.transpose(columns), y > np.median(y) if kind == "classes" else y)
        found += "drift" in codes(model.report_)
    assert found >= 18


def test_like_residuals_alone_make_no_series():
    random = np.random.default_rng(0)
    grid = np.indices((7, 7, 7)).reshape(3, -1).T / 6
    curved = np.sin(6 * grid[:, 0]) + random.normal(0, 0.1, len(grid))
    assert "later_rows" not in sf.Regressor().fit(grid, curved).report_
    measured = 0
    for _ in range(20):
        x = random.normal(size=(400, 4))
        y = x[:, 0] + random.normal(size=100).repeat(4)
        measured += "later_rows" in sf.Regressor().fit(x, y).report_
    assert measured <= 2


def test_time_tunes_and_measures_forwards(steadfit):
    x, y = drifting()
    x = np.c_[x, np.arange(len(y)) / len(y)]
    order = np.random.default_rng(0).permutation(len(y))
    path = write_libsvm(steadfit.folder / "rows.svm", x[order], y[order])
    report = steadfit.json("fit", path, "--time", 5)
    assert report["loo"]["estimator"] == "forward"
    assert codes(report) == []
    assert report["later_rows"]["loss"] == report["loo"]["loss"]
    least = min(forward_losses(x, y, alpha)[0] for alpha in np.logspace(-5, 1, 13))
    assert report["loo"]["loss"] == pytest.approx(least, rel=0.02)
    for command in ("fit", "audit"):
        fixed = steadfit.json(command, path, "--time", 5, "--lambda", 0.1)
        assert fixed["loo"]["loss"] == pytest.approx(forward_losses(x, y, 0.1)[0], rel=1e-3)


@pytest.mark.parametrize(
    "options",
    [
        "--l1 auto",
        "--solver sgd --epochs 10",
        "--loss huber",
        "--loss quantile",
        "--count n",
        "--hold-back .2",
    ],
)
def test_time_goes_with_every_way_to_fit(steadfit, options):
    x, y = drifting()
    path = write_csv(steadfit.folder / "t.csv", x, y, step=np.arange(600), n=1 + np.arange(600) % 3)
    arguments = (path, "--target", "y", *options.split())
    timed = steadfit.json(
        "audit",
        *arguments,
        "--time",
        "step",
        "--html",
        "page.html",
        "--bootstrap",
        3,
        "--replace",
        3,
    )
    assert timed["loo"]["estimator"] == "forward"
    assert timed["loo"]["loss"] > 1.1 * steadfit.json("fit", *arguments)["loo"]["loss"]


def test_rows_of_one_time_stay_together_and_a_late_class_is_no_obstacle(steadfit):
    x, y = make_problem("softmax", 300, 3)
    y[-20:] = 3
    path = write_csv(steadfit.folder / "t.csv", x, y, year=np.arange(300) // 100)
    report = steadfit.json("fit", path, "--target", "y", "--loss", "softmax", "--time", "year")
    assert report["loo"]["folds"] == 2
    assert report["loo"]["loss"] < 2
    path = write_csv(steadfit.folder / "t.csv", x[:, 1:], x[:, 0], year=np.arange(300) // 200)
    report = steadfit.json("fit", path, "--target", "y", "--l1", "auto", "--time", "year")
    assert report["loo"]["folds"] == 1


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--time nothing", "has no column 'nothing'"),
        ("--time gaps", "has missing cells"),
        ("--time same", "is the same in every row"),
        ("--time x0 --ignore x0", "must be one that the model uses"),
        ("--time x0 --group g", "does not go with --group"),
        ("--time x0 --loo-estimator alo", "does not go with this --loo-estimator"),
        ("--loo-estimator forward", "needs --time"),
    ],
)
def test_a_time_that_cannot_be_followed_is_refused(steadfit, options, message):
    x, y = drifting(60)
    gaps = np.where(np.arange(60) == 7, np.nan, x[:, 1])
    path = write_csv(steadfit.folder / "t.csv", x, y, gaps=gaps, same=0 * y, g=np.arange(60) % 9)
    assert message in steadfit.refuses("fit", path, "--target", "y", *options.split(), status=2)


@pytest.mark.parametrize("options", ["", "--time step", "--hold-back 0.2"])
def test_ranks_agree_with_one_process(steadfit, options):
    x, y = drifting(4000)
    path = write_csv(steadfit.folder / "t.csv", x, y, step=np.arange(len(y)), leak=np.exp(y))
    arguments = ("fit", path, "--target", "y", "--penalty-factors", "leak=1e9", *options.split())
    alone, shared = steadfit.json(*arguments), Ranks(steadfit).json(3, *arguments)
    assert shared["cautions"] == alone["cautions"]
    assert "leak" in codes(alone)
    assert shared["later_rows"]["loss"] == pytest.approx(alone["later_rows"]["loss"], rel=1e-3)
    assert shared["guarantees"][-1]["value"] == pytest.approx(alone["guarantees"][-1]["value"])


@pytest.mark.parametrize("alpha", [0.001, 0.1])
def test_drift_that_costs_little_gets_a_figure_and_no_caution(alpha):
    x, y = load_breast_cancer(return_X_y=True)
    model = sf.Classifier(alpha=alpha, certify=1, fit_intercept=False)
    report = sf.audit(model, normalize(scale(x)), y)
    assert report["later_rows"]["loss"] > report["loo"]["loss"]
    assert "drift" not in codes(report)


def test_a_sample_of_many_rows_gives_nearly_the_figure_of_all():
    x, y = drifting(100_000)
    report = sf.Regressor().fit(x, y).report_
    loss, _ = forward_losses(x, y, report["lambda"])
    assert report["later_rows"]["loss"] == pytest.approx(loss, rel=0.04)
    (caution,) = report["cautions"]
    assert f"an RMSE of {np.sqrt(2 * report['later_rows']['loss']):.2f}" in caution["text"]
