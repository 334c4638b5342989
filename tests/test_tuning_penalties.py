"""Tuning lambda with penalty factors and beside --l1, against refits in NumPy and scikit-learn."""

from dataclasses import replace

import numpy as np
import pytest
from lasso_cases import make_case
from scipy.special import expit
from sklearn.linear_model import ElasticNet

FACTORS = np.array([0, 0.1, 1, 1, 5, 30, 30, 100])


def tune(steadfit, case, *options, command="fit"):
    return steadfit.json(command, *replace(case, l2="auto").arguments(steadfit), *options)


def newton_fit(case, weights, strength):
    """The minimiser of sum(weights * losses) + strength * sum(factors * w^2) / 2."""
    z = np.column_stack([case.x, np.ones(len(case.y))])
    penalty = np.diag(strength * np.append(case.factors, 0))
    w = np.zeros(z.shape[1])
    for _ in range(1 if case.loss == "squared" else 15):
        scores = z @ w
        slopes = case.losses_and_slopes(scores[:, None])[1][:, 0]
        curvatures = 1 if case.loss == "squared" else expit(scores) * expit(-scores)
        hessian = z.T * (weights * curvatures) @ z + penalty
        w -= np.linalg.solve(hessian, z.T @ (weights * slopes) + penalty @ w)
    return w


def ridge_losses(case, l2):
    """Each row's loss under the fit without it, with n lambda held fixed."""
    rows = len(case.y)
    fits = np.array([newton_fit(case, np.arange(rows) != row, rows * l2) for row in range(rows)])
    scores = (case.x * fits[:, :-1]).sum(axis=1) + fits[:, -1]
    return case.losses_and_slopes(scores[:, None])[0]


@pytest.mark.parametrize(
    ("loss", "shape", "tolerance"),
    [("squared", (60, 8), 1e-7), ("squared", (20, 40), 1e-6), ("logistic", (120, 8), 0.01)],
)
def test_the_curve_with_factors_is_that_of_real_refits(steadfit, loss, shape, tolerance):
    case = make_case(loss, 4, *shape)
    case.factors = np.append(FACTORS, np.full(shape[1] - 8, 20))
    report = tune(steadfit, case, "-o", "model")
    for point in report["tuning"]["curve"]:
        losses = ridge_losses(case, point["lambda"])
        assert point["loo_loss"] == pytest.approx(losses.mean(), rel=tolerance)
        error = losses.std(ddof=1) / np.sqrt(shape[0])
        assert point["standard_error"] == pytest.approx(error, rel=5 * tolerance)
    chosen = ridge_losses(case, report["lambda"]).mean()
    assert report["loo"]["loss"] == pytest.approx(chosen, rel=tolerance)
    assert report["loo"]["method"] == ("exact" if loss == "squared" else "approximate")
    assert chosen <= 1.01 * min(ridge_losses(case, l2).mean() for l2 in np.logspace(-5, 1, 25))
    expected = newton_fit(case, np.ones(shape[0]), shape[0] * report["lambda"])
    assert steadfit.json("show", "model")["weights"] == pytest.approx(expected[:-1], abs=1e-6)


@pytest.mark.parametrize("scale", [1e-8, 1e8])
def test_the_range_follows_the_size_of_the_factors(steadfit, scale):
    case = make_case("logistic", 4, 120, 8)
    plain = tune(steadfit, replace(case, factors=FACTORS))
    scaled = tune(steadfit, replace(case, factors=scale * FACTORS))
    assert plain["tuning"]["edge"] is None
    assert scaled["lambda"] * scale == pytest.approx(plain["lambda"])
    assert scaled["loo"]["loss"] == pytest.approx(plain["loo"]["loss"], rel=1e-6)


def test_with_every_factor_0_any_lambda_gives_least_squares(steadfit):
    case = make_case("squared", 4, 60, 8)
    case.factors = np.zeros(8)
    assert tune(steadfit, case)["loo"]["loss"] == pytest.approx(ridge_losses(case, 0).mean())


def elastic_net(case, kept, l1, l2):
    peer = ElasticNet(l1 + l2, l1_ratio=l1 / (l1 + l2), tol=1e-10, max_iter=100_000)
    return peer.fit(case.x[kept], case.y[kept])


def elastic_net_losses(case, l1, l2, units=None):
    """Each row's loss under the fit without its unit, with l1 and lambda held fixed."""
    units = np.arange(len(case.y)) if units is None else units
    scores = np.zeros(len(case.y))
    for unit in np.unique(units):
        held = units == unit
        scores[held] = elastic_net(case, ~held, l1, l2).predict(case.x[held])
    return (scores - case.y) ** 2 / 2


def correlated_case(rows):
    """Three noisy copies of each of four causes, which the elastic net is made for."""
    random = np.random.default_rng(2)
    causes = random.normal(size=(rows, 4))
    copies = causes.repeat(3, axis=1) + 0.3 * random.normal(size=(rows, 12))
    x = np.column_stack([copies, random.normal(size=(rows, 6))])
    y = causes.sum(axis=1) + random.normal(size=rows)
    return replace(make_case("squared", 0), x=x, y=y)


def write_table(steadfit, case, name, column):
    header = ",".join([name, "y", *(f"x{j}" for j in range(case.x.shape[1]))])
    table = np.column_stack([column, case.y, case.x])
    np.savetxt(steadfit.folder / "table", table, "%.17g", ",", header=header, comments="")
    return ["table", "--target", "y", "--scale", "none"]


def test_lambda_beside_a_given_l1_is_that_of_real_refits(steadfit):
    """Five groups are five known folds. These keep n l1 and n lambda fixed."""
    case, groups = correlated_case(25), np.arange(25) % 5
    data = [*write_table(steadfit, case, "g", groups), "--group", "g"]
    report = steadfit.json("fit", *data, "--l1", 0.01, "--lambda", "auto", "-o", "model")

    def held_out(l2):
        return elastic_net_losses(case, 0.01 * 5 / 4, l2 * 5 / 4, groups).mean()

    for point in report["tuning"]["curve"]:
        assert point["loo_loss"] == pytest.approx(held_out(point["lambda"]), rel=0.01)
    assert report["l1"] == 0.01
    assert held_out(report["lambda"]) <= 1.01 * min(map(held_out, np.logspace(-4, 2, 25)))
    assert held_out(report["lambda"]) < 0.97 * held_out(0)
    expected = elastic_net(case, slice(None), 0.01, report["lambda"]).coef_
    assert steadfit.json("show", "model")["weights"] == pytest.approx(expected, abs=1e-3)


BOTH = ["--l1", "auto", "--path-points", 6, "--path-ratio", 0.01]


def test_both_penalties_are_chosen_as_real_refits_would(steadfit):
    """With a fold for each row, the folds are known."""
    case = correlated_case(30)
    report = tune(steadfit, case, *BOTH, "--path-folds", 30, "--tol", 1e-12, "-o", "model")
    l1s = [point["l1"] for point in report["path"]["points"]]
    truth = {}
    for point in report["tuning"]["curve"]:
        l2 = point["lambda"]
        losses = {(l1, l2): elastic_net_losses(case, l1, l2).mean() for l1 in l1s}
        assert point["loo_loss"] == pytest.approx(min(losses.values()), rel=1e-4)
        truth |= losses
    l1, l2 = min(truth, key=truth.get)
    assert (report["l1"], report["lambda"]) == (l1, l2)
    assert report["tuning"]["edge"] is None
    assert report["loo"]["loss"] == pytest.approx(truth[l1, l2], rel=1e-4)
    expected = elastic_net(case, slice(None), l1, l2).coef_
    assert steadfit.json("show", "model")["weights"] == pytest.approx(expected, abs=1e-5)


def test_with_both_one_standard_error_is_spent_on_l1_alone(steadfit):
    case = correlated_case(100)
    best = tune(steadfit, case, *BOTH)
    simple = tune(steadfit, case, *BOTH, "--one-se")
    assert best["path"]["method"] == "approximate"
    refitted = elastic_net_losses(case, best["l1"] * 100 / 99, best["lambda"] * 100 / 99)
    assert best["loo"]["loss"] == pytest.approx(refitted.mean(), rel=0.02)
    assert simple["lambda"] == best["lambda"] > 0
    assert simple["l1"] == best["path"]["one_se"] > best["l1"]
    assert (simple["tuning"]["rule"], simple["path"]["rule"]) == ("best", "one-se")
    text = steadfit.run("fit", *replace(case, l2="auto").arguments(steadfit), *BOTH, "-v").stdout
    assert " ".join(text.split()).count("within a standard error") == 1


def test_the_bootstrap_chooses_both_again(steadfit):
    report = tune(steadfit, correlated_case(40), *BOTH, "--bootstrap", 12, command="audit")
    for penalty in ("lambda", "l1"):
        assert report["bootstrap"][penalty]["low"] < report["bootstrap"][penalty]["high"]


def test_a_path_keeps_lambda_fixed(steadfit):
    arguments = replace(correlated_case(30), l2="auto").arguments(steadfit)
    assert "give --lambda a number" in steadfit.refuses("path", *arguments, status=2)


@pytest.mark.parametrize("unit", ["row", "weight", "count", "group"])
def test_a_folded_path_s_standard_error_is_the_one_that_is_reported(steadfit, unit):
    """--one-se goes by the same standard error as `loo`, and as lambda's curve."""
    case = correlated_case(200)
    column = np.arange(200) % (23 if unit == "group" else 3) + 1
    data = write_table(steadfit, case, "u", column)
    data += ["--ignore" if unit == "row" else f"--{unit}", "u"]
    report = steadfit.json("fit", *data, *BOTH, "--path-folds", 4, "--tol", 1e-12)
    chosen = next(point for point in report["path"]["points"] if point["l1"] == report["l1"])
    error = report["loo"]["standard_error"]
    # `loo` scores a counted row in one of its folds, and the path in all of them.
    assert chosen["standard_error"] == pytest.approx(error, rel=0.05 if unit == "count" else 1e-4)
