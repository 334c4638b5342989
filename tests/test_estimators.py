"""Each held-out estimator, forced, against refits that numpy makes."""

import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from ranks import Ranks
from scipy.special import expit
from tables import write_csv

LAMBDA = 0.05
PLAIN = ("--target", "y", "--scale", "none", "--lambda", LAMBDA)


def make_rows(loss, rows, columns):
    random = np.random.default_rng(rows)
    x = random.normal(size=(rows, columns)).round(3)
    signal = x[:, :3] @ [1, -1, 0.5] + random.logistic(size=rows)
    return x, (signal > 0).astype(float) if loss == "logistic" else signal.round(3)


def fitted(loss, z, y, ridge):
    w = np.zeros(z.shape[1])
    for _ in range(15 if loss == "logistic" else 1):
        mean = expit(z @ w) if loss == "logistic" else z @ w
        curvature = mean * (1 - mean) if loss == "logistic" else 1
        w -= np.linalg.solve((z.T * curvature) @ z + np.diag(ridge), z.T @ (mean - y) + ridge * w)
    return w


def own_and_held_out(loss, x, y, factors=1):
    z = np.c_[x, np.ones(len(y))]
    ridge = len(y) * LAMBDA * np.r_[np.ones(x.shape[1]) * factors, 0]
    others = ~np.eye(len(y), dtype=bool)
    held_out = [
        row @ fitted(loss, z[rest], y[rest], ridge) for row, rest in zip(z, others, strict=True)
    ]
    return z @ fitted(loss, z, y, ridge), np.array(held_out)


def audit(steadfit, x, y, *options):
    data = write_csv(steadfit.folder / "data.csv", x, y)
    loo = steadfit.json("audit", data, *PLAIN, "--rows", "rows.csv", *options)["loo"]
    return loo, pd.read_csv(steadfit.folder / "rows.csv")["loo_score"].to_numpy()


def error_of(scores, own, truth):
    """As a share of how far holding out moves the scores."""
    return np.linalg.norm(scores - truth) / np.linalg.norm(own - truth)


def factors_option(factors):
    return "--penalty-factors", ",".join(map(str, factors))


@pytest.mark.parametrize(
    ("loss", "estimator", "method", "error"),
    [
        ("logistic", "refit", "exact", 1e-4),
        ("logistic", "refined-alo", "bracketed", 0.03),
        ("logistic", "alo", "approximate", 0.03),
        ("logistic", "support-alo", "approximate", 0.03),
        ("logistic", "sampled-alo", "approximate", 0.45),
        ("logistic", "hutchinson", "approximate", 0.45),
        ("squared", "refit", "exact", 1e-4),
        ("squared", "alo", "exact", 1e-4),
        ("squared", "sampled-alo", "approximate", 0.45),
    ],
)
@pytest.mark.parametrize("factors", [[1] * 6, [9, 0.1, 1, 30, 1, 2], [0, 9, 1, 0, 1, 2]])
def test_an_estimator_is_as_good_as_its_label(steadfit, loss, estimator, method, error, factors):
    x, y = make_rows(loss, 150, 6)
    penalty = factors_option(factors) if set(factors) != {1} else ()
    loo, scores = audit(steadfit, x, y, "--loss", loss, "--loo-estimator", estimator, *penalty)
    own, truth = own_and_held_out(loss, x, y, factors)
    assert (loo["estimator"], loo["method"]) == (estimator, method)
    assert error_of(scores, own, truth) < error
    if method == "bracketed":
        low, high = loo["loss_bracket"]
        assert low <= np.logaddexp(0, (1 - 2 * y) * truth).mean() <= high <= 1.01 * low
        assert loo["errors"] == ((truth > 0) != y).sum()


@pytest.mark.parametrize(("loss", "least"), [("squared", 0), ("squared", 0.2), ("logistic", 0.2)])
def test_penalty_factors_in_the_kernel_form(steadfit, loss, least):
    x, y = make_rows(loss, 30, 200)
    factors = [least, least, *np.linspace(0.5, 8, 198).round(2)]
    loo, scores = audit(steadfit, x, y, "--loss", loss, *factors_option(factors))
    assert loo["method"] == "exact"
    assert error_of(scores, *own_and_held_out(loss, x, y, factors)) < 1e-4


@pytest.mark.parametrize("loss", ["squared", "logistic"])
def test_a_row_that_alone_holds_an_unpenalised_column_is_not_called_exact(steadfit, loss):
    """Without it, squared loss has many optima, and for logistic the column separates the rest."""
    x, y = make_rows(loss, 60, 4)
    x[:, 3] = 0
    x[[0] if loss == "squared" else [0, 1, 2], 3] = 1
    y[:3] = (40, 0, 0) if loss == "squared" else (1, 0, 0)
    loo, scores = audit(steadfit, x, y, "--loss", loss, *factors_option([1, 1, 1, 0]))
    assert loo["method"] == "approximate"
    assert scores[0] < (10 if loss == "squared" else -5)


@pytest.mark.parametrize(
    "estimator", ["refit", "refined-alo", "alo", "sampled-alo", "hutchinson", "k-fold"]
)
def test_the_search_for_lambda_uses_the_forced_estimator(steadfit, estimator):
    data = write_csv(steadfit.folder / "data.csv", *make_rows("logistic", 120, 12))
    usual = steadfit.json("fit", data, "--target", "y")["loo"]
    forced = steadfit.json("fit", data, "--target", "y", "--loo-estimator", estimator)["loo"]
    assert forced["estimator"] == estimator
    assert forced["loss"] == pytest.approx(usual["loss"], rel=0.1)


@pytest.mark.parametrize(
    "estimator",
    ["refit", "refined-alo", "alo", "sampled-alo", "support-alo", "hutchinson", "k-fold"],
)
def test_processes_agree(steadfit, estimator):
    data = write_csv(steadfit.folder / "data.csv", *make_rows("logistic", 90, 4))
    command = ("audit", data, *PLAIN, *factors_option([0, 3, 1, 1]), "--loo-estimator", estimator)
    shared, alone = Ranks(steadfit).json(2, *command)["loo"], steadfit.json(*command)["loo"]
    assert (shared["method"], shared["errors"]) == (alone["method"], alone["errors"])
    assert shared["loss"] == pytest.approx(alone["loss"], rel=1e-4)


def test_folds_say_how_many_were_fitted(steadfit):
    data = write_csv(steadfit.folder / "data.csv", *make_rows("logistic", 2000, 3))
    for more, fitted_folds, words in [
        (("--loo-estimator", "k-fold"), 5, "5-fold cross-validation"),
        (("--solver", "sgd", "--epochs", 2), 1, "holding out 1 row in 5"),
    ]:
        command = ("fit", data, "--target", "y", *more)
        loo = steadfit.json(*command)["loo"]
        assert (loo["folds"], loo["folds_fitted"]) == (5, fitted_folds)
        assert words in steadfit.run(*command).stdout


@pytest.mark.parametrize(
    ("estimator", "more", "need"),
    [
        ("alo", ("--loss", "hinge"), "without a kink"),
        ("hutchinson", ("--loss", "hinge"), "without a kink"),
        ("refined-alo", ("--l1", 0.01), "without l1"),
        ("hutchinson", ("--group", "site"), "single rows"),
        ("support-alo", ("--group", "site"), "single rows"),
        ("refit", ("--solver", "sgd", "--epochs", 2), "the exact solver"),
    ],
)
def test_a_refusal_names_estimators_that_work(steadfit, estimator, more, need):
    x, y = make_rows("logistic", 40, 3)
    data = write_csv(steadfit.folder / "data.csv", x, y, site=np.arange(40) // 2)
    command = ("audit", data, *PLAIN, *more, "--loo-estimator")
    message = steadfit.refuses(*command, estimator, status=2)
    assert need in message
    for name in re.search(r"what works here: (.*)", message)[1].split(", "):
        assert steadfit.json(*command, name)["loo"]["estimator"] == name


def test_an_estimator_that_is_unknown_or_would_be_ignored_is_refused(steadfit):
    data = write_csv(steadfit.folder / "data.csv", *make_rows("logistic", 40, 3))
    command = ("fit", data, *PLAIN, "--loo-estimator")
    assert "hutchinson" in steadfit.refuses(*command, "guess", status=2)
    assert "--lambda auto" in steadfit.refuses(*command, "alo", status=2)


def test_no_estimator_asks_the_model_of_cycles():
    sources = list((Path(__file__).parents[1] / "src" / "validate").iterdir())
    calls = {call for path in sources for call in re.findall(r"\w+_cost\(", path.read_text())}
    assert sources
    assert not calls
