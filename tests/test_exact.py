"""The exact solver's optima, against other solvers and exact arithmetic."""

from fractions import Fraction

import numpy as np
import pytest
from scipy import linalg, optimize
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.svm import SVC, LinearSVC
from tables import LOSSES, make_problem, write_csv, write_libsvm

HUBER_K = 0.5


def mean_loss(loss, scores, y, weights):
    if loss == "softmax":
        losses = np.logaddexp.reduce(scores, 1) - scores[np.arange(len(y)), y.astype(int)]
    else:
        margins, residuals = y * scores[:, 0], np.abs(scores[:, 0] - y)
        capped = np.minimum(residuals, HUBER_K)
        losses = {
            "logistic": np.logaddexp(0, -margins),
            "hinge": np.maximum(0, 1 - margins),
            "squared-hinge": np.maximum(0, 1 - margins) ** 2,
            "squared": residuals**2 / 2,
            "huber": capped * (residuals - capped / 2),
        }[loss]
    return np.average(losses, weights=weights)


def objective(loss, x, y, weights, penalty, w, b):
    w = np.atleast_2d(w)
    return mean_loss(loss, x @ w.T + b, y, weights) + penalty / 2 * np.sum(w**2)


def other_solvers_optimum(loss, x, y, weights, penalty, intercept):
    c = 1 / (penalty * weights.sum())
    if loss in ("huber", "squared-hinge"):
        return optimize.minimize(
            lambda v: objective(loss, x, y, weights, penalty, v[1:], v[0] * intercept),
            np.zeros(x.shape[1] + 1),
            jac="3-point",
            tol=1e-9,
        ).fun
    if loss == "squared":
        peer = Ridge(1 / c, fit_intercept=intercept)
    elif loss != "hinge":
        peer = LogisticRegression(C=c, fit_intercept=intercept, solver="newton-cg", tol=1e-10)
    elif intercept:
        peer = SVC(C=c, kernel="linear", tol=1e-9)
    else:
        peer = LinearSVC(C=c, loss="hinge", fit_intercept=False, tol=1e-9, max_iter=10**6)
    peer.fit(x, y, sample_weight=weights)
    return objective(loss, x, y, weights, penalty, peer.coef_, peer.intercept_)


def fitted(steadfit, *arguments):
    report = steadfit.json("fit", *arguments, "-o", "model")
    model = steadfit.json("show", "model")
    return report, np.array(model["weights"]), np.array(model["intercept"])


@pytest.mark.parametrize("loss", LOSSES)
@pytest.mark.parametrize("intercept", [True, False])
@pytest.mark.parametrize("shape", ["sparse", "wide", "standardised"])
def test_optimum_matches_other_solvers(steadfit, tmp_path, loss, intercept, shape):
    x, y = make_problem(loss, *((20, 30) if shape == "wide" else (120, 6)))
    weights, spreads = np.ones(len(y)), np.ones(x.shape[1])
    source = [write_libsvm(tmp_path / "data", x, y)]
    if shape == "standardised":
        weights = 0.5 + np.arange(len(y)) % 3
        spreads = np.sqrt(np.cov(x.T, aweights=weights, ddof=0).diagonal())
        source = [write_csv(tmp_path / "data", x, y, w=weights), "--target", "y", "--weight", "w"]
    best = other_solvers_optimum(loss, x / spreads, y, weights, 0.05, intercept)
    options = ["--loss", loss, "--lambda", 0.05, "--tol", 1e-8]
    options += ["--huber-k", HUBER_K] * (loss == "huber") + ["--no-intercept"] * (not intercept)
    for kernels in ([], ["--kernels", "portable"]):
        report, w, b = fitted(steadfit, *source, *options, *kernels)
        ours = objective(loss, x / spreads, y, weights, 0.05, w * spreads, b)
        assert report["objective"] == pytest.approx(ours, rel=1e-10)
        assert ours == pytest.approx(best, rel=1e-5 if loss == "hinge" else 1e-7)
        assert ours - best <= (report["optimality_gap"] + 1e-12) * ours


@pytest.mark.parametrize(
    ("name", "loss", "penalty", "optimum"),
    [
        ("heart_scale.svm", "logistic", 1e-2, 0.3787752433),
        ("a9a.svm.xz", "logistic", 1e-4, 0.3245069247),
        ("w8a.svm.xz", "logistic", 1e-4, 0.1423985907),
        ("a9a.svm.xz", "hinge", 1e-4, 0.3517618),
        pytest.param("imdb.svm.xz", "logistic", 1e-5, 0.2353965113, marks=pytest.mark.release_only),
        pytest.param("imdb.svm.xz", "hinge", 1e-5, 0.1037805, marks=pytest.mark.release_only),
    ],
)
def test_known_optima(steadfit, shared_data, name, loss, penalty, optimum):
    report = steadfit.json(
        "fit", shared_data(name), "--loss", loss, "--lambda", penalty, "--no-intercept"
    )
    excess = 1 - optimum / report["objective"]
    rounding = (5e-8 if loss == "hinge" else 5e-11) / optimum  # of the optimum's last digit
    assert -rounding <= excess <= report["optimality_gap"] + rounding
    assert report["optimality_gap"] <= report["tolerance"]


@pytest.mark.parametrize("penalty", [1e-8, 1e-4, 1])
@pytest.mark.parametrize(
    ("name", "loss"), [("cpusmall", "squared"), ("cpusmall", "huber"), ("pendigits", "softmax")]
)
def test_unscaled_data_reaches_a_duality_gap(steadfit, shared_data, name, loss, penalty):
    report = steadfit.json(
        "fit", shared_data(f"{name}.svm.xz"), "--loss", loss, "--lambda", penalty
    )
    assert report["gap_kind"] == "duality gap"
    assert report["optimality_gap"] <= 1e-6


def exact_least_squares(a, y):
    """The normal equations in rational arithmetic."""
    rows = np.array([[Fraction(v) for v in row] for row in np.column_stack([a, y]).tolist()])
    system = rows[:, :-1].T @ rows
    for k in range(len(system)):
        system[k] /= system[k, k]
        for i in range(len(system)):
            if i != k:
                system[i] -= system[i, k] * system[k]
    return system[:, -1].astype(float)


@pytest.mark.parametrize(("low", "high", "degree"), [(0, 20, 5), (-9, -3, 10), (0, 1, 13)])
def test_least_squares_is_as_accurate_as_householder(steadfit, tmp_path, low, high, degree):
    t = np.linspace(low, high, 82)
    a = t[:, None] ** np.arange(degree + 1)
    y = np.sin(3 * t / (high - low)) + 0.003 * np.random.default_rng(1).normal(size=len(t))
    truth = exact_least_squares(a, y)
    q, r = linalg.qr(a, mode="economic")
    householder = linalg.solve_triangular(r, q.T @ y)
    _, w, b = fitted(steadfit, write_libsvm(tmp_path / "data", a[:, 1:], y), "--lambda", 0)

    def error(coefficients):
        return np.max(np.abs(coefficients / truth - 1))

    assert error(np.append(b, w)) <= 10 * error(householder) + 1e-12


@pytest.mark.parametrize(("rows", "columns"), [(50, 5), (8, 20), (40, 400)])
def test_dependent_columns_get_the_shortest_solution(steadfit, tmp_path, rows, columns):
    x, y = make_problem("squared", rows, columns)
    x = np.column_stack([x, 100 * x[:, 0], x[:, 1] + x[:, 2], np.full(rows, 7.0)])
    _, w, _ = fitted(steadfit, write_libsvm(tmp_path / "data", x, y), "--lambda", 0)
    expected = np.linalg.pinv(x - x.mean(0), 1e-12) @ (y - y.mean())
    np.testing.assert_allclose(w, expected, atol=1e-9)


def test_huber_k_follows_the_residuals_and_not_the_outliers(steadfit, tmp_path):
    random = np.random.default_rng(2)
    x = random.normal(size=(2000, 2))
    y = x @ [30, -10] + 0.2 * random.normal(size=2000)
    y[:20] = 1e7
    report, w, b = fitted(
        steadfit, write_libsvm(tmp_path / "data", x, y), "--loss", "huber", "--lambda", 0
    )
    robust_deviation = np.median(np.abs(y - x @ w - b)) / 0.67449
    assert report["huber_k"] == pytest.approx(1.35 * robust_deviation, rel=0.03)
    assert report["huber_k"] == pytest.approx(1.35 * 0.2, rel=0.15)


def test_separable_classes_need_a_penalty(steadfit):
    message = steadfit.refuses("fit", "-", "--lambda", 0, input="1 1:1\n1 1:2\n-1 1:-1\n")
    assert "separable" in message
