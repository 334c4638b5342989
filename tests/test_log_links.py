"""Poisson, gamma and Tweedie losses, against scikit-learn and against refits."""

import re

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import TweedieRegressor
from sklearn.metrics import mean_tweedie_deviance
from tables import make_amounts, write_csv, write_libsvm

POWERS = {"poisson": 1, "gamma": 2, "tweedie": 1.5}
every_family = pytest.mark.parametrize("loss", POWERS)


def coefficients(steadfit, model):
    shown = steadfit.json("show", model)
    return np.array(shown["weights"]), shown["intercept"]


def reference(power, penalty, x, y, weights=None, **options):
    peer = TweedieRegressor(
        power=power, link="log", alpha=penalty, solver="newton-cholesky", tol=1e-11, **options
    )
    return peer.fit(x, y, weights)


def half_deviance(power, y, means, weights=None):
    return mean_tweedie_deviance(y, means, power=power, sample_weight=weights) / 2


@pytest.mark.parametrize("power", [1, 1.01, 1.5, 1.99, 2])
@pytest.mark.parametrize("method", ["newton", "newton-cg"])
def test_the_fit_is_that_of_scikit_learn_in_any_unit(steadfit, tmp_path, power, method):
    loss = {1: "poisson", 2: "gamma"}.get(power, "tweedie")
    x, y = make_amounts(loss, 300, 5)
    weights = np.random.default_rng(1).uniform(0.2, 3, 300)
    best = reference(power, 0.01, x, y, weights)
    options = ["--target", "y", "--weight", "w", "--scale", "none", "--loss", loss, "-o", "model"]
    options += ["--method", method] + (["--tweedie-power", power] if loss == "tweedie" else [])
    for unit in [1e-9, 1, 1e12]:
        data = write_csv(tmp_path / "data.csv", x, unit * y, w=weights)
        size = unit ** (2 - power)
        report = steadfit.json("fit", data, *options, "--lambda", 0.01 * size, "--tol", 1e-11)
        slopes, intercept = coefficients(steadfit, "model")
        assert report["converged"]
        assert report["gap_kind"] == "duality gap"
        assert slopes == pytest.approx(best.coef_, abs=2e-5)
        assert intercept - np.log(unit) == pytest.approx(best.intercept_, abs=2e-5)
        least = half_deviance(power, y, best.predict(x), weights)
        assert report["train"]["loss"] / size == pytest.approx(least, rel=1e-6)


@every_family
@pytest.mark.parametrize("unit", [1e-6, 1e9])
def test_a_start_far_from_the_targets_converges(steadfit, tmp_path, loss, unit):
    x, y = make_amounts(loss, 200, 3)
    data = write_libsvm(tmp_path / "data", np.column_stack([x, np.ones(200)]), unit * y)
    steadfit.json("fit", data, "--loss", loss, "--lambda", 0, "--no-intercept", "-o", "model")
    slopes = coefficients(steadfit, "model")[0][:3]
    assert slopes == pytest.approx(reference(POWERS[loss], 0, x, y).coef_, abs=1e-3)


@every_family
@pytest.mark.parametrize("method", ["gram", "columns"])
def test_the_lasso_meets_its_optimality_conditions(steadfit, tmp_path, loss, method):
    x, y = make_amounts(loss, 200, 12)
    data, power = write_libsvm(tmp_path / "data", x, y), POWERS[loss]
    options = ["--loss", loss, "--l1", 0.2, "--method", method, "--tol", 1e-11, "-o", "model"]
    assert steadfit.json("fit", data, *options)["converged"]
    slopes, intercept = coefficients(steadfit, "model")
    means = np.exp(x @ slopes + intercept)
    gradient = x.T @ ((means - y) * means ** (1 - power)) / len(y)
    assert 0 < np.count_nonzero(slopes) < 12
    assert gradient[slopes != 0] == pytest.approx(-0.2 * np.sign(slopes[slopes != 0]), abs=1e-5)
    assert np.all(np.abs(gradient[slopes == 0]) <= 0.2)


@every_family
def test_the_bracket_holds_the_loss_of_real_refits(steadfit, tmp_path, loss):
    rows, power = 120, POWERS[loss]
    x, y = make_amounts(loss, rows, 6)
    refit = [
        reference(power, 0.02 * rows / (rows - 1), np.delete(x, i, 0), np.delete(y, i))
        for i in range(rows)
    ]
    means = np.array([fit.predict(x[[i]])[0] for i, fit in enumerate(refit)])
    data = write_libsvm(tmp_path / "data", x, y)
    options = ["--loss", loss, "--lambda", 0.02, "--rows", "rows.csv"]
    held_out = steadfit.json("audit", data, *options)["loo"]
    assert held_out["loss"] == pytest.approx(half_deviance(power, y, means), rel=1e-6)
    assert pd.read_csv(tmp_path / "rows.csv")["loo_prediction"].values == pytest.approx(means, 1e-4)


@every_family
@pytest.mark.parametrize("solver", ["sgd", "gd"])
@pytest.mark.parametrize("unit", [1e-3, 1e5])
def test_gradient_methods_need_no_step_in_any_unit(steadfit, tmp_path, loss, solver, unit):
    x, y = make_amounts(loss, 500, 4)
    data = write_csv(tmp_path / "data.csv", x, unit * y)
    options = ["--target", "y", "--loss", loss, "--lambda", 0.01 * unit ** (2 - POWERS[loss])]
    least = steadfit.json("fit", data, *options)["objective"]
    report = steadfit.json("fit", data, *options, "--solver", solver, "--epochs", 200)
    assert least <= report["objective"] * (1 + 1e-6) <= 1.003 * least


@every_family
@pytest.mark.parametrize("tuned", [[], ["--l1", "auto"], ["--group", "site"]])
def test_tuning_predicts_new_rows_as_it_says(steadfit, tmp_path, loss, tuned):
    x, y = make_amounts(loss, 4000, 8)
    train = write_csv(tmp_path / "train.csv", x[:1000], y[:1000], site=np.arange(1000) // 20)
    test = write_csv(tmp_path / "test.csv", x[1000:], y[1000:])
    ignored = [] if "site" in tuned else ["--ignore", "site"]
    options = ["--target", "y", "--loss", loss, *tuned, *ignored, "-o", "model"]
    held_out = steadfit.json("fit", train, *options)["loo"]["loss"]
    best = half_deviance(
        POWERS[loss], y[1000:], reference(POWERS[loss], 0, x[:1000], y[:1000]).predict(x[1000:])
    )
    found = steadfit.json("eval", "model", test)["loss"]
    assert found < 1.02 * best
    assert held_out == pytest.approx(found, rel=0.15)


@pytest.mark.parametrize(
    ("loss", "target", "fault"),
    [("poisson", -1, "-1 is negative"), ("gamma", 0, "0 is not positive")],
)
def test_a_target_outside_the_domain_is_named_by_its_line(steadfit, tmp_path, loss, target, fault):
    x, y = make_amounts(loss, 30, 2)
    options = ["--target", "y", "--loss", loss]
    steadfit.json("fit", write_csv(tmp_path / "good.csv", x, y), *options, "-o", "model")
    y[6] = target
    data = write_csv(tmp_path / "data.csv", x, y)
    assert f"line 8: the target {fault}" in steadfit.refuses("fit", data, *options)
    assert f"line 8: the target {fault}" in steadfit.refuses("eval", "model", data)
    unweighted = write_csv(tmp_path / "weights.csv", x, y, w=np.arange(30) != 6)
    assert np.isfinite(steadfit.json("fit", unweighted, *options, "--weight", "w")["loo"]["loss"])


def test_targets_that_are_all_zero_are_refused(steadfit, tmp_path):
    data = write_libsvm(tmp_path / "data", np.eye(4), np.zeros(4))
    assert "every target is 0" in steadfit.refuses("fit", data, "--loss", "poisson")


def test_the_stability_bound_takes_the_slope_on_the_ball(steadfit, tmp_path):
    data = write_libsvm(tmp_path / "data", *make_amounts("poisson", 200, 3))
    options = ["--lambda", 4, "--no-intercept", "--certify", 1, "--target-bound", 2]
    report = steadfit.json("fit", data, "--loss", "poisson", *options, "--tol", 1e-13)
    bounds = {entry["name"]: entry for entry in report["guarantees"]}
    assert bounds["rlm-stability"]["status"] == "proven"
    assert bounds["rlm-stability"]["value"] == pytest.approx(2 * 2**2 / (4 * 200), rel=1e-3)
    assert bounds["rlm-smooth"]["status"] == "none"
    assert "gamma" in steadfit.refuses("fit", data, "--loss", "gamma", *options, status=2)


def test_a_plan_takes_the_slope_on_the_ball(steadfit):
    goal = ["--row-norm", 1, "--weight-norm", 2, "--target-bound", 5, "--epsilon", 0.1]
    assert f"{np.ceil((2 * np.exp(2) / 0.1) ** 2):,.0f}" in (
        steadfit.run("plan", "--loss", "poisson", *goal).stdout
    )


# ---- The summary ---------------------------------------------------------------------------------


@every_family
def test_eval_speaks_of_deviance_and_totals(steadfit, tmp_path, loss):
    power, years = POWERS[loss], np.random.default_rng(0).uniform(0.2, 2, 1000)
    x, y = make_amounts(loss, 1000, 3, exposure=years)
    data = write_csv(tmp_path / "data.csv", x, y, years=years)
    options = ["--target", "y", "--loss", loss, "--exposure", "years", "-o", "model"]
    fitted = steadfit.json("fit", data, *options)
    means = np.array(steadfit.json("predict", "model", data)["predictions"])
    judged = steadfit.json("eval", "model", data)
    rate = np.average(y / years, weights=years ** (2 - power))
    constant = half_deviance(power, y, rate * years)
    assert judged["deviance"] == pytest.approx(2 * half_deviance(power, y, means))
    assert judged["deviance_explained"] == pytest.approx(1 - judged["loss"] / constant)
    assert fitted["loo"]["deviance_explained"] == pytest.approx(
        judged["deviance_explained"], abs=0.02
    )
    for figures in [judged, fitted["train"]]:
        assert (figures["observed"], figures["expected"]) == pytest.approx((y.sum(), means.sum()))
        assert figures["dispersion"] == pytest.approx(np.mean((y - means) ** 2 / means**power))
    order = np.argsort(means / years)
    lowest = order[np.cumsum(years[order]) - years[order] < years.sum() / 5]
    assert len(judged["bands"]) == 5
    assert judged["bands"][0] == pytest.approx(
        {"observed": y[lowest].sum(), "expected": means[lowest].sum()}
    )
    assert "deviance explained" in steadfit.run("show", "model").stdout


@pytest.mark.parametrize("shape", [2, 1e9])
@pytest.mark.parametrize("as_rates", [False, True])
def test_only_overdispersed_counts_are_called_so(steadfit, tmp_path, shape, as_rates):
    random = np.random.default_rng(0)
    x, years = random.normal(size=(500, 2)), random.uniform(1, 5, 500)
    y = random.poisson(years * np.exp(x[:, 0] / 2) * random.gamma(shape, 1 / shape, 500))
    data = write_csv(tmp_path / "data.csv", x, y / years if as_rates else y, years=years)
    role = "--weight" if as_rates else "--exposure"
    printed = steadfit.run("fit", data, "--target", "y", "--loss", "poisson", role, "years").stdout
    assert ("overdispersed" in printed) == (shape == 2)


@pytest.mark.parametrize(("loss", "name"), [("poisson", "rate"), ("logistic", "odds")])
def test_a_level_has_its_ratio_to_the_base(steadfit, tmp_path, loss, name):
    rows = ["a,0"] * 10 + ["a,1"] * 30 + ["b,0"] * 40 + ["b,1"] * 20
    (tmp_path / "data.csv").write_text("\n".join(["arm,y", *rows, ""]))
    options = ["--target", "y", "--loss", loss, "--lambda", 1e-8, "--tol", 1e-12, "-o", "model"]
    leader = steadfit.json("audit", "data.csv", *options)["leading_columns"][0]
    shown = steadfit.json("show", "model")
    ratio = (3 / 4) / (1 / 3) if loss == "poisson" else 3 / (1 / 2)
    found = dict(zip(shown["features"], shown[f"{name}_ratios"], strict=True))
    assert found == pytest.approx({"arm=a": ratio, "arm=b": 1}, rel=1e-4)
    assert leader[f"{name}_ratio"] == pytest.approx(ratio, rel=1e-4)
    assert f"{name} ratio" in steadfit.run("show", "model").stdout
    printed = steadfit.run("fit", "data.csv", *options).stdout
    assert re.search(rf"(rate ratio\s.* |odds x){ratio:.2f}", printed)


def test_squared_loss_hints_at_counts_and_at_nothing_else(steadfit, tmp_path):
    x, counts = make_amounts("poisson", 300, 3)
    random = np.random.default_rng(0)
    for y, is_hinted in [
        (counts, True),
        (counts * (random.random(300) < 0.3) / random.uniform(0.1, 1, 300), True),
        (counts - 1, False),
        (1000 + 50 * counts, False),
        (random.binomial(4, 0.6, 300), False),
        (random.exponential(size=300), False),
    ]:
        data = write_csv(tmp_path / "data.csv", x, y)
        notes = steadfit.json("fit", data, "--target", "y", "--loss", "squared")["notes"]
        assert any("--loss poisson" in note for note in notes) == is_hinted


def test_a_column_in_small_units_has_its_ratio_for_a_small_step(steadfit, tmp_path):
    x, y = make_amounts("poisson", 2000, 1)
    data = write_csv(tmp_path / "data.csv", x / 500, y)
    printed = steadfit.run("fit", data, "--target", "y", "--loss", "poisson", "-o", "model").stdout
    slope = abs(coefficients(steadfit, "model")[0][0])
    ratio, step = map(float, re.search(r"([\d.]+) per ([\d.]+)", printed).groups())
    assert ratio == pytest.approx(np.exp(slope * step), rel=0.01)
    assert ratio < 1000
