"""Limits on coefficients, against SciPy, scikit-learn and refits."""

import numpy as np
import pandas as pd
import pytest
import scipy.sparse
import steadfit as package
from scipy.optimize import lsq_linear, minimize, nnls
from scipy.special import expit
from sklearn.linear_model import ElasticNet, PoissonRegressor, lasso_path

INF = np.inf
LOW = np.array([0, -INF, -0.2, 0.1, -INF, 0.3, -1e9, -INF, 0, -2])
HIGH = np.array([INF, 0, 0.2, 0.5, -0.1, 0.3, 1e9, INF, 0.05, INF])
BOUNDS = list(zip(LOW, HIGH, strict=True))

LOSSES = {
    "squared": lambda s, y: ((s - y) ** 2 / 2, s - y),
    "logistic": lambda s, y: (np.logaddexp(0, -y * s), -y * expit(-y * s)),
    "squared-hinge": lambda s, y: ((1 - y * s).clip(0) ** 2, -2 * y * (1 - y * s).clip(0)),
}


def draw(seed, rows=150, columns=10, loss="squared"):
    random = np.random.default_rng(seed)
    x = random.normal(size=(rows, columns)) + random.normal(size=(rows, 1)) / 2
    x *= random.random(x.shape) < 0.7
    y = x @ random.normal(size=columns) / 2 + 1 + random.normal(size=rows)
    return x, y if loss == "squared" else np.sign(y - 1)


def fitted(x, y, loss="squared", sample_weight=None, **options):
    kind = package.Regressor if loss == "squared" else package.Classifier
    return kind(loss=loss, **options).fit(x, y, sample_weight=sample_weight)


def least_objective(x, y, loss, weights, l1, l2, factors):
    """L-BFGS-B on the positive and negative parts of the coefficients."""
    count = x.shape[1]

    def objective(parts):
        w = parts[:count] - parts[count:-1]
        values, slopes = LOSSES[loss](x @ w + parts[-1], y)
        slope = x.T @ (weights * slopes) + l2 * factors * w
        penalty = factors @ (l1 * (parts[:count] + parts[count:-1]) + l2 * w**2 / 2)
        gradient = np.r_[slope + l1 * factors, l1 * factors - slope, weights @ slopes]
        return weights @ values + penalty, gradient

    ends = np.c_[np.r_[LOW, -HIGH].clip(0), np.r_[HIGH, -LOW].clip(0)]
    options = {"ftol": 1e-16, "gtol": 1e-11, "maxiter": 5000}
    limits = [*ends, (None, None)]
    return minimize(objective, np.r_[ends[:, 0], 0], jac=True, bounds=limits, options=options).fun


@pytest.mark.parametrize("method", ["gram", "columns"])
@pytest.mark.parametrize("loss", LOSSES)
@pytest.mark.parametrize(("l1", "l2"), [(0, 0), (0.02, 0), (0, 0.05), (0.01, 0.01)])
def test_the_gap_bounds_the_distance_from_scipys_optimum(method, loss, l1, l2):
    for seed in range(4):
        x, y = draw(seed, loss=loss)
        weights = np.random.default_rng(seed).uniform(0.5, 2, len(y))
        factors = np.array([seed % 2, 1, 2, 1, 1, 1, 1, seed % 2, 1, 0.5])
        least = least_objective(x, y, loss, weights / weights.sum(), l1, l2, factors)
        for tolerance in (1e-2, 1e-9):
            model = fitted(
                scipy.sparse.csr_matrix(x) if seed > 1 else x, y, loss, weights, l1=l1, alpha=l2,
                bounds=BOUNDS, penalty_factors=factors, method=method, tol=tolerance,
            )  # fmt: skip
            report, w = model.report_, model.coef_.ravel()
            assert report["converged"]
            assert report["gap_kind"] == "duality gap"
            assert ((w >= LOW) & (w <= HIGH)).all()
            values = LOSSES[loss](x @ w + model.intercept_, y)[0]
            objective = np.average(values, weights=weights) + factors @ (
                l1 * abs(w) + l2 * w**2 / 2
            )
            assert objective == pytest.approx(report["objective"], rel=1e-11)
            assert -1e-8 <= 1 - least / objective <= report["optimality_gap"] + 1e-11


@pytest.mark.parametrize("method", ["gram", "columns"])
@pytest.mark.parametrize("kind", ["plain", "scales", "copies", "exact", "wide", "far"])
def test_non_negative_least_squares_is_scipys(method, kind):
    x, y = draw(1, *((20, 60) if kind == "wide" else (200, 25)))
    if kind == "scales":
        x *= np.geomspace(1e-4, 1e5, 25)
    elif kind == "copies":
        x[:, 12:24] = x[:, :12]
    elif kind == "exact":
        y = x @ (np.arange(25) % 3)
    elif kind == "far":
        x, y = x + 1000, y + 1e4
    intercept = kind == "far"
    model = fitted(x, y, alpha=0, non_negative=True, fit_intercept=intercept, method=method)
    assert model.report_["converged"]
    assert model.coef_.min() >= 0
    centred, level = x - intercept * x.mean(axis=0), intercept * y.mean()
    expected = centred @ nnls(centred, y - level)[0] + level
    np.testing.assert_allclose(model.predict(x), expected, atol=1e-6 * y.std())


@pytest.mark.parametrize("method", ["gram", "columns"])
def test_a_poisson_coefficient_that_is_held_is_an_exposure(method):
    x, _ = draw(9, columns=4)
    y = np.random.default_rng(0).poisson(np.exp(8 + x.sum(axis=1) / 10))
    options = {"alpha": 0, "bounds": {0: (0.3, None)}, "method": method}
    model = package.Regressor("poisson", **options).fit(x, y)
    exposure = np.exp(0.3 * x[:, 0])
    peer = PoissonRegressor(alpha=0, solver="newton-cholesky", tol=1e-10)
    peer.fit(x[:, 1:], y / exposure, exposure)
    assert model.report_["converged"]
    np.testing.assert_allclose(model.coef_, [0.3, *peer.coef_], atol=1e-8)


def test_the_positive_elastic_net_and_its_path_are_scikit_learns(steadfit):
    x, y = draw(2, 60, 90)
    peer = ElasticNet(alpha=0.1, l1_ratio=0.7, positive=True, tol=1e-13).fit(x, y)
    model = fitted(x, y, l1=0.07, alpha=0.03, non_negative=True, tol=1e-13)
    np.testing.assert_allclose(model.coef_, peer.coef_, atol=1e-6)

    x, y = draw(3)
    pd.DataFrame(x).add_prefix("x").assign(y=y).to_csv(steadfit.folder / "t.csv", index=False)
    run = ("path", "t.csv", "--target", "y", "--scale", "none", "--tol", 1e-13, "--path-points", 12)
    path = steadfit.json(*run, "--non-negative")["path"]
    l1s = [point["l1"] for point in path["points"]]
    x, y = x - x.mean(axis=0), y - y.mean()
    assert l1s[0] == pytest.approx((x.T @ y).max() / len(y), rel=1e-5)
    expected = lasso_path(x, y, alphas=l1s, positive=True, tol=1e-13)[1].T
    found = np.zeros_like(expected)
    found[:, path["positions"]] = [point["weights"] for point in path["points"]]
    np.testing.assert_allclose(found, expected, atol=1e-6)


@pytest.mark.parametrize("method", ["gram", "columns"])
def test_a_path_starts_as_near_to_0_as_the_bounds_allow(steadfit, method):
    x, y = draw(4)
    pd.DataFrame(x).add_prefix("x").assign(y=y).to_csv(steadfit.folder / "t.csv", index=False)
    bounds = ",".join(f"x{j}={low}:{high}" for j, (low, high) in enumerate(BOUNDS))
    run = ("path", "t.csv", "--target", "y", "--scale", "none", "--method", method)
    path = steadfit.json(*run, "--bounds", bounds, "--penalty-factors", "x2=0")["path"]
    factors = 1.0 * (np.arange(10) != 2)
    lines = np.zeros((100, 10))
    lines[:, path["positions"]] = [point["weights"] for point in path["points"]]
    assert (lines[0] == np.clip(0, LOW, HIGH))[factors > 0].all()
    assert (lines[1] != lines[0])[factors > 0].any()
    for point in path["points"][::20]:
        least = least_objective(x, y, "squared", np.full(150, 1 / 150), point["l1"], 0, factors)
        assert point["objective"] == pytest.approx(least, rel=2e-6)


def test_a_tables_bounds_are_in_its_own_units(steadfit):
    x, y = draw(5, columns=4)
    x = x * [1000, 0.003, 7, 1] + 50
    low, high = [1e-3 / 3, -INF, -0.01, -INF], [INF, -1234.5, 0.01, INF]
    table = pd.DataFrame(x, columns=list("abcd"))
    expected = lsq_linear(x - x.mean(axis=0), y - y.mean(), (low, high), "bvls", tol=1e-14)
    bounds = {"a": (low[0], None), "b": (None, high[1]), "c": (-0.01, 0.01)}
    model = fitted(table, y, alpha=0, bounds=bounds)
    np.testing.assert_allclose(model.coef_, expected.x, rtol=1e-8)
    held = expected.active_mask != 0
    assert held.sum() >= 2
    assert (model.coef_ == np.where(expected.active_mask < 0, low, high))[held].all()
    names = list(table.columns[held])
    assert model.report_["bounds"] == {"bounded": 3, "active": len(names), "features": names}
    table.assign(y=y).to_csv(steadfit.folder / "t.csv", index=False)
    summary = steadfit.run("fit", "t.csv", "--target", "y", "--bounds", "b=:-1234.5").stdout
    assert "held at a bound: b" in summary


def test_names_and_the_ends_that_are_left_out(steadfit):
    random = np.random.default_rng(0)
    a, b, c = random.normal(size=(3, 300))
    kind, gap = random.choice(["u", "v", "w"], 300), random.random(300) < 0.2
    y = np.where(gap, 4, 2 * a) - b - c + 3 * (kind == "u")
    table = pd.DataFrame({"a": np.where(gap, np.nan, a), "b": b, "c": c, "kind": kind})
    model = fitted(table, y, alpha=0.01, non_negative=True, bounds="a=:1,b=-inf:,kind=:0.5")
    w = model.coef_
    assert (w[0], w[3]) == (1, 0)
    assert w[1] > 2, "the mark of a missing number is not in the number's units"
    assert w[2] < -0.5
    assert (w[4:].min(), w[4:].max()) == (0, 0.5)


def test_each_of_several_targets_keeps_to_the_bounds():
    x, y = draw(10)
    both = fitted(x, np.c_[y, -y], non_negative=True)
    for found, target in zip(both.coef_, (y, -y), strict=True):
        assert found.min() == 0
        np.testing.assert_allclose(found, fitted(x, target, non_negative=True).coef_, atol=1e-5)


def test_a_constant_column_keeps_to_its_bounds():
    x, y = draw(6, columns=3)
    x[:, 1] = 5
    model = fitted(x, y, alpha=0, bounds={1: (2, 3)})
    assert model.coef_[1] == 2
    np.testing.assert_allclose(model.predict(x), fitted(x, y, alpha=0).predict(x), atol=1e-8)


def refitted_losses(x, y, l2):
    rows, columns = x.shape
    losses = []
    for row in range(rows):
        kept = np.arange(rows) != row
        centre, level = x[kept].mean(axis=0), y[kept].mean()
        stacked = np.r_[x[kept] - centre, np.sqrt(rows * l2) * np.eye(columns)]
        w = nnls(stacked, np.r_[y[kept] - level, np.zeros(columns)])[0]
        losses.append(((x[row] - centre) @ w + level - y[row]) ** 2 / 2)
    return np.mean(losses)


def test_held_out_figures_are_those_of_refits():
    x, y = draw(7, 200, 20)
    tuned = fitted(x, y, non_negative=True)
    assert 0 < tuned.report_["bounds"]["active"] < 20
    assert tuned.loo_["method"] == "approximate"
    truth = refitted_losses(x, y, tuned.report_["lambda"])
    optimism = truth - tuned.report_["train"]["loss"]
    assert abs(tuned.loo_["loss"] - truth) < 0.15 * optimism

    audit = package.audit(package.Regressor(alpha=0.1, non_negative=True), x, y)
    assert audit["loo"]["method"] == "exact"
    assert audit["loo"]["loss"] == pytest.approx(refitted_losses(x, y, 0.1), rel=1e-6)
    assert fitted(*draw(7, 40, 30), non_negative=True).loo_["method"] == "k-fold"


def test_bounds_decide_whether_separable_classes_have_a_fit():
    x = np.linspace(-1, 1, 20)[:, None]
    y = np.sign(x[:, 0])
    assert fitted(x, y, "logistic", alpha=0, bounds="0:3").coef_.item() == 3
    assert fitted(x, -y, "logistic", alpha=0, non_negative=True).coef_.item() == 0
    with pytest.raises((ValueError, RuntimeError), match="separable"):
        fitted(x, y, "logistic", alpha=0, non_negative=True)


def test_a_flag_that_separates_is_named_unless_a_bound_holds_it():
    x, y = draw(8, columns=3, loss="logistic")
    x[:, 0] = (y > 0) & (np.arange(len(y)) % 4 == 0)
    with pytest.warns(package.Caution, match="separat"):
        fitted(x, y, "logistic", alpha=0, non_negative=True)
    assert fitted(x, y, "logistic", alpha=0, bounds="0:2").report_["cautions"] == []


def test_guarantees_need_bounds_that_admit_0():
    x, y = draw(8, loss="logistic")

    def guarantees(**options):
        report = fitted(x, y, "logistic", alpha=0.5, **options).report_
        return {entry["name"]: entry for entry in report["guarantees"]}

    proven = guarantees(certify=2, non_negative=True)
    assert proven["rlm-stability"]["status"] == "proven"
    assert proven["rlm-smooth"]["status"] == "none"
    assert "keeps to the bounds" in proven["rlm-oracle"]["statement"]
    assert (
        "exclude 0"
        in guarantees(bounds={0: (1, 2)}, fit_intercept=False)["rlm-stability"]["reason"]
    )


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--bounds 1=3", "not of the form LOW:HIGH"),
        ("--bounds 1=nan:", "not of the form LOW:HIGH"),
        ("--bounds 1=2:1", "leaves no number"),
        ("--bounds 1=:-1 --non-negative", "from 0 up to -1"),
        ("--bounds 7=0:1", "no feature named '7'"),
        ("--bounds 0:1,0:1,0:1", "3 ranges, but there are 2"),
        ("--non-negative --solver sgd", "the exact solver"),
        ("--non-negative --loss hinge", "without a kink"),
        ("--non-negative --loss softmax", "one score"),
        ("--non-negative --lambda 1 --method newton", "or bounds"),
        ("--non-negative --loo-estimator alo", "without bounds"),
        ("--bounds 1=1:2 --certify 1", "excludes 0"),
    ],
)
def test_refusals(steadfit, options, message):
    rows = "1 1:1 2:3\n-1 1:2\n1 2:1\n-1 1:1 2:1\n"
    assert message in steadfit.refuses("fit", "-", *options.split(), input=rows, status=2)


@pytest.mark.parametrize("alpha", [None, "auto"])
def test_a_tuned_lasso_that_no_column_may_enter_is_empty(alpha):
    x = np.random.default_rng(0).normal(size=(100, 2))
    y = 5 - x.sum(axis=1)
    model = package.Regressor(l1="auto", alpha=alpha, non_negative=True).fit(x, y)
    assert model.coef_.tolist() == [0, 0]
    assert model.intercept_ == pytest.approx(y.mean())


def test_one_pair_bounds_every_column_as_in_scipy():
    x, y = draw(0, columns=2)[:2]
    model = package.Regressor(alpha=0, fit_intercept=False, bounds=(-0.1, 0.05)).fit(x, y)
    assert model.coef_ == pytest.approx(lsq_linear(x, y, (-0.1, 0.05)).x, abs=1e-6)


def test_a_cache_keeps_the_names_that_bounds_go_by(steadfit, tmp_path):
    x, y = draw(0, columns=3)
    pd.DataFrame(x, columns=list("abc")).assign(y=y).to_csv(tmp_path / "data.csv", index=False)
    steadfit.run("convert", "data.csv", "--target", "y", "-o", "cache")
    steadfit.run("fit", "cache", "--bounds", "b=2:3", "--lambda", 0, "-o", "model")
    limits = ([-INF, 2, -INF, -INF], [INF, 3, INF, INF])
    expected = lsq_linear(np.c_[x, np.ones(len(x))], y, limits).x[:3]
    assert np.ravel(steadfit.json("show", "model")["weights"]) == pytest.approx(expected, abs=1e-3)
