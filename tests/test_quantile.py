"""Quantile loss through fit, tuning, audit and the guarantees."""

import json

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import QuantileRegressor
from sklearn.metrics import mean_pinball_loss
from tables import make_problem, write_csv, write_libsvm


def scores_of(steadfit, model, x):
    shown = steadfit.json("show", model)
    return x @ shown["weights"] + shown["intercept"]


@pytest.mark.parametrize("quantile", [0.1, 0.5, 0.9])
@pytest.mark.parametrize("unit", [1e-4, 1, 1e5])
def test_a_faint_penalty_gives_the_linear_programme(steadfit, tmp_path, quantile, unit):
    x, y = make_problem("squared", 300, 5)
    y += 100
    best = QuantileRegressor(quantile=quantile, alpha=0).fit(x, y)
    least = unit * mean_pinball_loss(y, best.predict(x), alpha=quantile)
    data, model = write_libsvm(tmp_path / "data", x, unit * y), tmp_path / "model"
    options = ["--loss", "quantile", "--quantile", quantile, "--lambda", 1e-7 / unit]
    report = steadfit.json("fit", data, *options, "-o", model)
    loss = mean_pinball_loss(unit * y, scores_of(steadfit, model, x), alpha=quantile)
    assert loss == pytest.approx(least, rel=1e-4)
    assert report["train"]["loss"] == pytest.approx(loss, rel=1e-9)
    assert steadfit.json("eval", model, data)["loss"] == pytest.approx(loss, rel=1e-9)


@pytest.mark.parametrize("solver", ["exact", "sgd"])
@pytest.mark.parametrize("unit", [1e-3, 1e5])
def test_defaults_find_the_quantile_in_any_unit(steadfit, tmp_path, solver, unit):
    x, y = make_problem("squared", 3000, 4)
    data, model = write_csv(tmp_path / "data.csv", x, unit * y), tmp_path / "model"
    options = ["--target", "y", "--loss", "quantile", "--quantile", 0.8, "--solver", solver]
    steadfit.json("fit", data, *options, "-o", model)
    scores = scores_of(steadfit, model, x) / unit
    best = QuantileRegressor(quantile=0.8, alpha=0).fit(x, y).predict(x)
    assert np.mean(y < scores) == pytest.approx(0.8, abs=0.02)
    assert mean_pinball_loss(y, scores, alpha=0.8) < 1.02 * mean_pinball_loss(y, best, alpha=0.8)


def test_held_out_scores_are_those_of_refits(steadfit, tmp_path):
    x, y = make_problem("squared", 30, 3)
    options = ["--loss", "quantile", "--quantile", 0.3, "--no-intercept"]
    data, rows = write_libsvm(tmp_path / "data", x, y), tmp_path / "rows.csv"
    report = steadfit.json("audit", data, *options, "--lambda", 0.1, "--rows", rows)
    assert report["loo"]["method"] == "exact"
    for row, score in pd.read_csv(rows)["loo_score"][:8].items():
        rest = write_libsvm(tmp_path / "rest", np.delete(x, row, 0), np.delete(y, row))
        exactly = ["--lambda", 0.1 * 30 / 29, "--tol", 1e-10, "-o", tmp_path / "model"]
        steadfit.json("fit", rest, *options, *exactly)
        assert score == pytest.approx(scores_of(steadfit, tmp_path / "model", x)[row], abs=1e-3)


def test_the_stability_bound_uses_the_steeper_side(steadfit, tmp_path):
    x, y = make_problem("squared", 200, 3)
    options = ["--loss", "quantile", "--quantile", 0.2, "--lambda", 0.5, "--no-intercept"]
    declared = ["--certify", 2, "--target-bound", 10, "--tol", 1e-12]
    report = steadfit.json("fit", write_libsvm(tmp_path / "data", x, y), *options, *declared)
    bound = next(entry for entry in report["guarantees"] if entry["name"] == "rlm-stability")
    assert bound["status"] == "proven"
    assert bound["value"] == pytest.approx(2 * (0.8 * 2) ** 2 / (0.5 * 200), rel=1e-3)


def test_a_setting_needs_its_own_loss(steadfit, tmp_path):
    data = write_libsvm(tmp_path / "data", *make_problem("squared", 20, 2))
    message = steadfit.refuses("fit", data, "--quantile", 0.9, status=2)
    assert "--quantile needs --loss quantile" in message


@pytest.mark.parametrize("quantile", [0, 1, 7])
def test_a_model_with_an_impossible_quantile_is_refused(steadfit, tmp_path, quantile):
    data = write_libsvm(tmp_path / "data", *make_problem("squared", 20, 2))
    model = tmp_path / "model"
    steadfit.json("fit", data, "--loss", "quantile", "--lambda", 0.1, "-o", model)
    model.write_text(json.dumps(json.loads(model.read_text()) | {"loss_parameter": quantile}))
    assert "out of range" in steadfit.refuses("eval", model, data)
