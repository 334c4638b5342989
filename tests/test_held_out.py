"""Held-out figures: known values, and data on which a shortcut would mislead."""

import numpy as np
import pandas as pd
import pytest
from tables import LOSSES, make_problem, write_csv, write_libsvm


def test_heart_scale_has_its_known_figures(steadfit, shared_data):
    data = shared_data("heart_scale.svm")
    loo = steadfit.json("audit", data, "--lambda", 1e-2, "--no-intercept")["loo"]
    assert (loo["method"], loo["errors"]) == ("exact", 47)
    assert loo["loss"] == pytest.approx(0.392209, abs=1e-6)


def test_a9a_has_its_known_figures(steadfit, shared_data):
    data = shared_data("a9a.svm.xz")
    loo = steadfit.json("audit", data, "--lambda", 1e-4, "--no-intercept")["loo"]
    assert (loo["method"], loo["errors"]) == ("bracketed", 4959)
    assert loo["loss"] == pytest.approx(0.32562, abs=2e-5)
    low, high = loo["loss_bracket"]
    assert low < 0.32562 < high <= 1.01 * low


@pytest.mark.parametrize("loss", ["squared", "huber", "squared-hinge"])
def test_an_unpenalised_refit_forgets_the_row(steadfit, tmp_path, loss):
    x, _ = make_problem(loss, 20, 50, seed=1)
    _, y = make_problem(loss, 20, 50, seed=2)
    options = ["--loss", loss, "--lambda", 0, *(["--huber-k", 1] * (loss == "huber"))]
    loo = steadfit.json("audit", write_libsvm(tmp_path / "data", x, y), *options)["loo"]
    assert loo["loss"] > loo["constant"]["loss"] / 2
    assert not loo["has_skill"]


def test_least_squares_cannot_predict_a_row_from_its_own_column(steadfit, tmp_path):
    x, y = make_problem("squared", 30, 3)
    x[:, 0] = np.arange(30) == 0
    y[0] += 50
    data = write_libsvm(tmp_path / "data", x, y)
    steadfit.run("audit", data, "--lambda", 0, "--no-intercept", "--rows", "rows.csv")
    without = np.linalg.lstsq(x[1:], y[1:], rcond=None)[0]
    assert pd.read_csv(tmp_path / "rows.csv")["loo_score"][0] == pytest.approx(x[0] @ without)


def test_a_rare_class_does_not_make_its_whole_group_wrong(steadfit, tmp_path):
    y = np.arange(60) % 2
    x = (y + np.linspace(0, 0.1, 60))[:, None]
    site = np.arange(60) // 10
    y[0] = 7
    y[[1, 11]] = 8  # in two groups, each of which takes another class with it
    y[10] = 9
    data = write_csv(tmp_path / "data", x, y, site=site)
    options = ("--target", "y", "--group", "site", "--loss", "softmax", "--lambda", 0.01)
    loo = steadfit.json("audit", data, *options)["loo"]
    assert loo["alone"] == {"rows": 2, "classes": ["7", "9"]}
    assert (loo["errors"], loo["error"]) == (4, pytest.approx(4 / 60))


def test_a_few_large_groups_are_tuned_by_refits(steadfit, tmp_path):
    random = np.random.default_rng(0)
    x = random.normal(size=(40, 3))
    y = x @ [1, -1, 0.5] + random.normal(size=40) > 0
    data = write_csv(tmp_path / "data", x, y, site=np.arange(40) % 2)
    options = (data, "--target", "y", "--group", "site", "--loss", "squared-hinge")
    tuned, audited = (steadfit.json(command, *options)["loo"] for command in ("fit", "audit"))
    assert audited["method"] == "exact"
    assert tuned["loss"] == pytest.approx(audited["loss"], rel=0.05)


def test_one_group_cannot_be_audited(steadfit, tmp_path):
    data = write_csv(tmp_path / "data", *make_problem("squared", 20, 2), site=np.zeros(20))
    assert "two groups" in steadfit.refuses("audit", data, "--target", "y", "--group", "site")


def test_balanced_counts_have_the_intervals_of_their_copies(steadfit, tmp_path):
    x, y = make_problem("logistic", 40, 3)
    x = 1.0 * (x > 0)  # so that the repeats may be chance
    counts = np.where(y > 0, 1, 12)
    counted = write_csv(tmp_path / "counted", x, y, n=counts)
    copied = write_csv(tmp_path / "copied", x.repeat(counts, 0), y.repeat(counts))
    options = ("--target", "y", "--class-weight", "balanced", "--lambda", 0.1)
    first = steadfit.json("audit", counted, "--count", "n", *options)["loo"]["intervals"]
    second = steadfit.json("audit", copied, *options)["loo"]["intervals"]
    for figure in ("loss", "error"):
        assert first[figure] == pytest.approx(second[figure], rel=1e-4)


@pytest.mark.parametrize("loss", LOSSES)
@pytest.mark.parametrize("options", [(), ("--no-intercept",)])
def test_no_columns_have_no_skill(steadfit, tmp_path, loss, options):
    data = write_libsvm(tmp_path / "data", np.empty((40, 0)), 1.0 * (np.arange(40) < 19))
    report = steadfit.json("audit", data, "--loss", loss, *options)
    assert not report["loo"]["has_skill"]


def test_sgd_tunes_a_small_table_on_all_of_its_rows(steadfit, tmp_path):
    data = write_libsvm(tmp_path / "data", *make_problem("logistic", 40, 3))
    loo = steadfit.json("fit", data, "--solver", "sgd")["loo"]
    assert loo["errors"] == pytest.approx(40 * loo["error"])
    assert loo["errors"] > 0


@pytest.mark.parametrize("penalty", [1e-9, 1e-12, 1e-15])
def test_wide_ridge_matches_refits_at_a_negligible_penalty(steadfit, tmp_path, penalty):
    x, y = make_problem("squared", 20, 60)
    y += 1000
    data = write_libsvm(tmp_path / "data", x, y)
    steadfit.run("audit", data, "--lambda", penalty, "--rows", "rows.csv")

    def interpolate(row):
        rest, targets = np.delete(x, row, 0), np.delete(y, row)
        weights = np.linalg.lstsq(rest - rest.mean(0), targets - targets.mean(), rcond=1e-10)[0]
        return targets.mean() + (x[row] - rest.mean(0)) @ weights

    scores = pd.read_csv(tmp_path / "rows.csv")["loo_score"].to_numpy()
    assert scores == pytest.approx([interpolate(row) for row in range(20)], abs=1e-4)
