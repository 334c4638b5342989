"""Problems on which a solver could overflow, or claim an optimum that it has not reached."""

import numpy as np
import pytest
from tables import make_problem, write_libsvm


@pytest.mark.parametrize("method", ["newton", "newton-cg"])
@pytest.mark.parametrize("penalty", [0, 1e-6])
def test_huber_follows_targets_far_from_zero(steadfit, tmp_path, method, penalty):
    random = np.random.default_rng(0)
    x = random.normal(size=(60, 3))
    y = x.sum(1) + random.normal(size=60)
    options = ["--loss", "huber", "--huber-k", 1, "--lambda", penalty, "--method", method]
    near = steadfit.json("fit", write_libsvm(tmp_path / "near", x, y), *options)
    far = steadfit.json("fit", write_libsvm(tmp_path / "far", x, y + 1e9), *options)
    assert far["objective"] == pytest.approx(near["objective"], rel=1e-5)


def test_huber_fits_a_small_column_whose_only_row_is_an_outlier(steadfit, tmp_path):
    random = np.random.default_rng(0)
    x = np.column_stack([random.normal(size=500), np.zeros(500)])
    y = x[:, 0] + random.normal(size=500)
    x[0], y[0] = (0, 1e-3), 500
    data = write_libsvm(tmp_path / "data", x, y)
    options = ["--loss", "huber", "--huber-k", 1, "--lambda", 0, "--no-intercept"]
    steadfit.json("fit", data, *options, "-o", "model")
    assert steadfit.json("show", "model")["weights"][1] == pytest.approx(5e5, rel=1e-3)


def test_conjugate_gradients_survive_an_intercept_without_curvature(steadfit, tmp_path):
    for seed in range(12):
        random = np.random.default_rng(seed)
        x = random.normal(size=(11, 3))
        data = write_libsvm(tmp_path / "data", x, np.where(np.arange(11) < 5, 1, -1))
        options = ["--loss", "hinge", "--lambda", 1, "--method"]
        ours = steadfit.json("fit", data, *options, "newton-cg")
        other = steadfit.json("fit", data, *options, "dual-ascent")
        assert ours["objective"] == pytest.approx(other["objective"], rel=2e-4)


def test_one_stiff_column_does_not_hide_the_others(steadfit, tmp_path):
    x = np.random.default_rng(0).normal(size=(4, 12))
    x[:, 0] = 1e9 + 1e3 * np.arange(4) ** 2
    data = write_libsvm(tmp_path / "data", x, np.array([1, -1, 1, -1]))
    options = ["--loss", "squared-hinge", "--lambda", 0, "--no-intercept", "--method", "newton-cg"]
    assert steadfit.json("fit", data, *options)["objective"] < 1e-9


def test_a_constant_column_meets_the_tolerance_as_an_intercept_does(steadfit, tmp_path):
    random = np.random.default_rng(0)
    x = random.normal(size=(200, 300))
    y = x.sum(1) + random.normal(size=200)
    data = write_libsvm(tmp_path / "data", np.column_stack([x, np.full(200, 1e4)]), y + 1e9)
    options = ["--lambda", 1e-10, "--no-intercept", "--method"]
    best = steadfit.json("fit", data, *options, "qr")["objective"]
    ours = steadfit.json("fit", data, *options, "newton-cg")["objective"]
    assert ours == pytest.approx(best, rel=2e-6)


def test_the_gap_stays_a_bound_at_the_floor_for_rounding(steadfit):
    arguments = ["fit", "-", "--lambda", 1e-20]
    rows = "1 1:1\n-1 1:-1\n"
    reachable = np.log1p(np.exp(-42)) + 1e-20 / 2 * 42**2
    report = steadfit.json(*arguments, input=rows)
    assert report["converged"]
    assert 1 - reachable / report["objective"] <= report["optimality_gap"] <= 1
    assert "floor for rounding" in steadfit.run(*arguments, "-v", input=rows).stdout


@pytest.mark.parametrize("loss", ["logistic", "softmax"])
def test_a_sample_that_misses_a_class_or_a_column_is_only_a_start(steadfit, tmp_path, loss):
    x, y = make_problem(loss, 20_000, 4)
    x[5:, 3] = 0
    rare = np.arange(len(y)) % 7000 == 1
    y = rare if loss == "logistic" else np.where(rare, 3, y)
    data = write_libsvm(tmp_path / "data", x, y.astype(float))
    options = ["--loss", loss, "--lambda", 1e-6, "--tol", 1e-9, "--method"]
    sampled, plain = (steadfit.json("fit", data, *options, m) for m in ("newton", "newton-cg"))
    assert sampled["objective"] == pytest.approx(plain["objective"], rel=1e-8)


def test_very_tall_data_takes_few_passes(steadfit, tmp_path):
    data = write_libsvm(tmp_path / "data", *make_problem("logistic", 40_000, 5))
    assert steadfit.json("fit", data, "--lambda", 1e-3)["solver"]["passes"] <= 6


@pytest.mark.parametrize("intercept", [[], ["--no-intercept"]])
@pytest.mark.parametrize(("loss", "like"), [("hinge", "hinge"), ("quantile", "squared")])
def test_duals_placed_by_a_sample_reach_the_same_minimum(steadfit, tmp_path, loss, like, intercept):
    x, y = make_problem(like, 17_000, 3)
    order = np.argsort(y)
    data = write_libsvm(tmp_path / "data", x[order], y[order])
    options = ["--loss", loss, "--lambda", 1e-2, "--tol", 1e-6, *intercept, "--method"]
    duals, primal = (steadfit.json("fit", data, *options, m) for m in ("dual-ascent", "newton"))
    assert duals["objective"] == pytest.approx(primal["objective"], rel=1e-6)


@pytest.mark.parametrize("weight", [1, 1000])
@pytest.mark.parametrize("loss", ["logistic", "hinge"])
def test_the_duals_intercept_keeps_pace_under_a_strong_penalty(steadfit, tmp_path, loss, weight):
    random = np.random.default_rng(0)
    x = random.normal(size=(2000, 2))
    table = np.c_[x, x[:, 0] + random.normal(size=2000) > 1, weight * random.integers(1, 3, 2000)]
    np.savetxt(tmp_path / "data.csv", table, "%g", ",", header="a,b,y,w", comments="")
    fit = ["fit", "data.csv", "--target", "y", "--weight", "w", "--scale", "none", "--loss", loss]
    fit += ["--lambda", 10, "--method"]
    duals, primal = (steadfit.json(*fit, method) for method in ("dual-ascent", "newton"))
    assert duals["objective"] == pytest.approx(primal["objective"], rel=1e-4)
    assert duals["solver"]["iterations"] <= 40


def test_a_column_that_varies_in_one_row_of_many_is_kept(steadfit, tmp_path):
    x, y = make_problem("squared", 17_000, 2)
    x[:, 1] = 5
    x[100, 1] = 6
    y[100] += 1000
    data = write_libsvm(tmp_path / "data", x, y)
    steadfit.json("fit", data, "--lambda", 0, "-o", "model")
    assert steadfit.json("show", "model")["weights"][1] == pytest.approx(1000, abs=5)
